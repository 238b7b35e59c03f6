//! Finds the user's own words in a message of Codex's.

use crate::clients::transcript::json::{self, Json};
use crate::clients::transcript::markup::{
    element, opening_tag, runs_our_skill, starts_with_any, unwrapped,
};
use crate::clients::transcript::{EventSink, Route, TranscriptEvent, UserInput};

/// Elements that the client adds to a message.
const WRAPPERS: &[&str] = &[
    "agent_message_board_notification",
    "codex_delegation",
    "codex_internal_context",
    "environment_context",
    "goal_context",
    "heartbeat",
    "hook_prompt",
    "ide_selection",
    "in-app-browser-context",
    "recommended_plugins",
    "skill",
    "subagent_notification",
    "turn_aborted",
    "user_action",
    "user_instructions",
    "user_shell_command",
];

/// How the notices start that have no wrapper.
const NOTICES: &[&str] = &[
    "# AGENTS.md instructions",
    "Another language model started to solve this problem",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
];

/// An IDE or the app puts its context first, and the user's words under one of these.
const REQUEST_HEADINGS: &[&str] = &["## My request for Codex:", "## My request:"];
/// Holds the answers to questions that the agent asked without waiting, as JSON.
const ANSWERS: &str = "send_user_message_question_reply";
/// What the client sends when the user approves the plan that was proposed last.
const PLAN_APPROVAL: &str = "Implement the plan.";
/// How the first line starts of a message that carries an approved plan.
const PLAN_PREAMBLES: &[&str] = &[
    "PLEASE IMPLEMENT THIS PLAN:",
    "A previous agent produced the plan below",
];

/// Returns the parts of a message with the role `user` that the client did not write.
pub fn user_text(message: Json<'_>) -> String {
    let mut kinds = message
        .get("internal_chat_message_metadata_passthrough")
        .get("content_item_kinds")
        .items();
    let parts = message.get("content").items().filter_map(|part| {
        let kind = kinds.next().map(Json::word);
        let text = part.get("text").string()?;
        let is_typed = kind.map_or_else(|| !is_markup(text.trim()), |kind| kind == "user.text");
        let is_notice = starts_with_any(text.trim_start(), NOTICES) || is_image_label(&text);
        (is_typed && !is_notice).then_some(text)
    });
    parts.collect::<Vec<_>>().join("\n")
}

/// Whether `text` is one element. If the user typed it, a `user_message` event gives it too.
fn is_markup(text: &str) -> bool {
    opening_tag(text).is_some_and(|name| name != ANSWERS && text.ends_with(&format!("</{name}>")))
}

fn is_image_label(text: &str) -> bool {
    text == "</image>" || (opening_tag(text) == Some("image") && text.ends_with('>'))
}

/// Emits what the user said in `message`.
pub fn read(message: &str, ordinal: Option<u64>, sink: EventSink<'_>) {
    let text = unwrapped(message, WRAPPERS);
    let text = without_ide_context(&text);
    let mut say = |text: &str, route: Route<'_>| {
        sink(TranscriptEvent::Said(UserInput {
            ordinal,
            ..UserInput::new(text, route)
        }));
    };
    if opening_tag(text) == Some(ANSWERS)
        && let Some(answers) = element(text, ANSWERS)
    {
        // The element holds one object or a list of them, and our parser starts only at an object.
        json::each_object(format!(r#"{{"answers":{answers}}}"#).as_bytes(), |reply| {
            let answers = reply.get("answers");
            for answer in answers.items().chain([answers]) {
                if let Some((question, text)) = answer
                    .get("question")
                    .string()
                    .zip(answer.get("answer").string())
                {
                    say(&text, Route::Answer(&question));
                }
            }
        });
    } else if starts_with_any(text, PLAN_PREAMBLES)
        && let Some((_, plan)) = text.split_once('\n')
    {
        // The approval begins a turn, and a rollback counts turns, so it is emitted as a prompt too.
        say(PLAN_APPROVAL, Route::Prompt);
        say(plan.trim(), Route::Plan);
    } else if !text.is_empty() && !starts_with_any(text, NOTICES) && !runs_our_skill(text) {
        say(text, Route::Prompt);
        if text == PLAN_APPROVAL {
            sink(TranscriptEvent::PlanApproved);
        }
    }
}

/// Reads the event that repeats a message. The trace ignores a repeat only if it equals the last
/// message. A plan's approval is recorded as two messages, so its repeat is skipped here.
pub fn read_copy(message: &str, ordinal: Option<u64>, sink: EventSink<'_>) {
    if message.trim() != PLAN_APPROVAL && !starts_with_any(message, PLAN_PREAMBLES) {
        read(message, ordinal, sink);
    }
}

fn without_ide_context(text: &str) -> &str {
    let request = REQUEST_HEADINGS
        .iter()
        .find_map(|heading| text.rsplit_once(heading));
    request
        .filter(|_| text.starts_with('#'))
        .map_or(text, |(_, request)| request.trim())
}
