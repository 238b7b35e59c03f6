//! Reads Gemini CLI's transcript.
//!
//! A message is written again under its id each time it changes. A compaction shows only
//! here: as a summary in the user's name, a fixed answer to it, and a patch that removes
//! the old messages.

mod calls;

use crate::clients::transcript::json::Json;
use crate::clients::transcript::markup::{element, runs_our_skill, starts_with_any, unwrapped};
use crate::clients::transcript::{EventSink, Rewind, Route, TranscriptEvent, UserInput};

/// What the client has the model say after a summary.
const SUMMARY_ANSWER: &str = "Got it. Thanks for the additional context!";
/// Elements that the client adds to a message.
const WRAPPERS: &[&str] = &["hook_context", "session_context"];
/// How the notices start that have no wrapper.
const NOTICES: &[&str] = &[
    "Background execution update:",
    "Here is a summary of changes in the user's editor context",
    "Here is the user's editor context",
    "I ran the following shell command:",
    "System: Please continue",
    "System: Potential loop detected",
    "[System: ",
];
/// How a message starts that carries what the user typed while the agent was working.
const HINTS: &[&str] = &["User steering update:", "User hints:"];
/// The text of the files that a prompt names with `@` follows this line.
const REFERENCED_FILES: &str = "--- Content from referenced files ---";

pub fn read(record: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    if let Some(id) = record.get("$rewindTo").string() {
        sink(TranscriptEvent::TakenBack(Rewind::From(&id)));
    }
    patch(record.get("$patch"), sink);
    let id = record.get("id").string()?;
    sink(TranscriptEvent::Message(&id));
    match record.get("type").word() {
        "user" => user(&id, record, sink),
        "gemini" => model(record, sink),
        _ => {}
    }
    Some(())
}

fn patch(patch: Json<'_>, sink: EventSink<'_>) {
    let ids: Vec<_> = patch
        .get("removeIds")
        .items()
        .filter_map(Json::string)
        .collect();
    let ids: Vec<_> = ids.iter().map(|id| &**id).collect();
    if !ids.is_empty() {
        sink(TranscriptEvent::Dropped {
            ids: &ids,
            is_repair: patch.get("updates").exists(),
        });
    }
}

fn user(id: &str, record: Json<'_>, sink: EventSink<'_>) {
    let content = record.get("content");
    let mut say = |text: &str, route| {
        sink(TranscriptEvent::Said(UserInput {
            id: Some(id),
            ..UserInput::new(text, route)
        }))
    };
    // A hint is a part of its own, often beside the results of tools.
    let mut has_hint = false;
    for part in content.texts().filter(|part| starts_with_any(part, HINTS)) {
        if let Some(hint) = element(&part, "user_input") {
            say(hint, Route::MidTurn);
            has_hint = true;
        }
    }
    // We read a tool's result from the model's message.
    if has_hint
        || content
            .items()
            .any(|part| part.get("functionResponse").exists())
    {
        return;
    }
    // If the client added to the prompt, `displayContent` is what the user typed.
    let text = unwrapped(
        &record.get("displayContent").or(content).joined_text(),
        WRAPPERS,
    );
    let text = text
        .split_once(REFERENCED_FILES)
        .map_or(&*text, |(typed, _)| typed.trim_end());
    if starts_with_any(text, &["<state_snapshot>", "<scratchpad>"])
        && text.ends_with("</state_snapshot>")
    {
        sink(TranscriptEvent::Summary {
            text,
            is_whole: true,
        });
    } else if !text.is_empty() && !starts_with_any(text, NOTICES) && !runs_our_skill(text) {
        say(text, Route::Prompt);
    }
}

fn model(record: Json<'_>, sink: EventSink<'_>) {
    let content = record.get("content");
    let parts = content
        .items()
        .filter(|part| !part.get("thought").is_true());
    let texts = parts
        .map(|part| part.get("text"))
        .chain([content])
        .filter_map(Json::string);
    match &*texts.collect::<String>() {
        "" => {}
        SUMMARY_ANSWER => sink(TranscriptEvent::LastWasSummary),
        reply => sink(TranscriptEvent::Reply(reply)),
    }
    if let Some(tokens @ 1..) = record.get("tokens").get("input").number() {
        sink(TranscriptEvent::ContextSize(tokens));
    }
    for call in record.get("toolCalls").items() {
        calls::read(call, sink);
    }
}
