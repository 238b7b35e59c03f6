//! Reads Claude Code's transcript.
//!
//! Most records are not messages, and many `user` records are not the user: tool
//! results, summaries, skill texts and notices.

mod calls;
mod prompt;

use crate::clients::transcript::json::Json;
use crate::clients::transcript::{EventSink, Rewind, Route, TranscriptEvent, UserInput};

pub fn read(record: Json<'_>, sink: EventSink<'_>) {
    if record.get("isSidechain").is_true() {
        return;
    }
    match record.get("type").word() {
        "assistant" => assistant(record, sink),
        "user" => user(record, sink),
        "queue-operation" => queue_operation(record, sink),
        _ => attachment(record.get("attachment"), sink),
    }
}

fn assistant(record: Json<'_>, sink: EventSink<'_>) {
    let message = record.get("message");
    if message.get("model").word() == "<synthetic>" || record.get("isApiErrorMessage").is_true() {
        return;
    }
    let usage = message.get("usage");
    let parts = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ];
    let parts = parts.iter().filter_map(|key| usage.get(key).number());
    let tokens = parts.fold(0, u64::saturating_add);
    if tokens > 0 {
        sink(TranscriptEvent::ContextSize(tokens));
    }
    let content = message.get("content");
    content
        .texts()
        .for_each(|text| sink(TranscriptEvent::Reply(&text)));
    for block in blocks(content, "tool_use") {
        calls::call(block, record, sink);
    }
}

fn user(record: Json<'_>, sink: EventSink<'_>) {
    let content = record.get("message").get("content");
    // Text beside a result is what the user added when they allowed the call.
    let mut route = Route::Prompt;
    for block in blocks(content, "tool_result") {
        calls::result(block, record, sink);
        route = Route::MidTurn;
    }
    let text = content.joined_text();
    if text.is_empty() {
        return;
    }
    if record.get("isCompactSummary").is_true() {
        return sink(TranscriptEvent::Summary {
            text: &text,
            is_whole: true,
        });
    }
    message(&text, route, record, sink);
}

/// Reads the queue of what the user typed while the agent was working. Some versions
/// record such a message nowhere else.
fn queue_operation(record: Json<'_>, sink: EventSink<'_>) {
    let text = record.get("content").joined_text();
    match record.get("operation").word() {
        // A command is recorded again when it runs, in a form that shows what kind it is.
        "enqueue" if !prompt::is_command(&text) => message(&text, Route::MidTurn, record, sink),
        // The user took the message back into the editor.
        "popAll" | "popOne" => {
            if let Some((text, _)) = prompt::typed(&text, Route::MidTurn) {
                sink(TranscriptEvent::TakenBack(Rewind::Queued(&text)));
            }
        }
        _ => {}
    }
}

fn attachment(attachment: Json<'_>, sink: EventSink<'_>) {
    if attachment.get("type").word() == "queued_command" {
        message(
            &attachment.get("prompt").joined_text(),
            Route::MidTurn,
            attachment,
            sink,
        );
    }
}

/// Reads a text that `record` holds in the user's name.
fn message(text: &str, route: Route<'static>, record: Json<'_>, sink: EventSink<'_>) {
    calls::task_notification(text, sink);
    let is_typed = !record.get("isMeta").is_true()
        && matches!(record.get("origin").get("kind").word(), "" | "human")
        && matches!(record.get("commandMode").word(), "" | "prompt");
    if !is_typed {
        return;
    }
    if let Some((text, route)) = prompt::typed(text, route) {
        let id = record.get("uuid").string();
        // Two messages with one parent mean that the user rewound. But the results of parallel calls
        // may share a parent too, so we pass the parent on only for a prompt.
        let parent = record
            .get("parentUuid")
            .string()
            .filter(|_| route == Route::Prompt);
        sink(TranscriptEvent::Said(UserInput {
            id: id.as_deref(),
            parent: parent.as_deref(),
            ..UserInput::new(&text, route)
        }));
    }
}

fn blocks<'a>(content: Json<'a>, kind: &str) -> impl Iterator<Item = Json<'a>> {
    content
        .items()
        .filter(move |block| block.get("type").word() == kind)
}
