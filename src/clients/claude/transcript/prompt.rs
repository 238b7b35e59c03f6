//! Finds the user's own words in a message of Claude Code's.

use crate::clients::transcript::Route;
use crate::clients::transcript::markup::{element, runs_our_skill, starts_with_any, unwrapped};

/// Elements that the client or an IDE adds to a message.
const WRAPPERS: &[&str] = &[
    "bash-input",
    "bash-stderr",
    "bash-stdout",
    "ide_diagnostics",
    "ide_opened_file",
    "ide_selection",
    "local-command-caveat",
    "local-command-stderr",
    "local-command-stdout",
    "system-reminder",
    "user-prompt-submit-hook",
];

/// How the messages start that are the client's or another agent's from start to end.
const NOTICES: &[&str] = &[
    "<agent-message",
    "<agent-notification>",
    "<bash-notification>",
    "<cross-session-message",
    "<task-notification>",
    "<teammate-message",
    "<tick>",
    "Another Claude session sent a message",
    "Base directory for this skill:",
    "Caveat: The messages below were generated",
    "Operation stopped by hook",
    "Stop hook feedback:",
    "This session is being continued from a previous conversation",
];

/// These may stand before the user's next words, in the same message.
const INTERRUPTIONS: &[&str] = &[
    "[Request interrupted by user]",
    "[Request interrupted by user for tool use]",
];

const PLAN_PREAMBLE: &str = "Implement the following plan:";
const PLAN_POSTSCRIPTS: &[&str] = &[
    "\nIf you need specific details from before exiting plan mode",
    "\nIf this plan can be broken down into multiple independent tasks",
];
/// Comes after the postscripts.
const PLAN_FEEDBACK: &str = "\nUser feedback on this plan: ";

/// Returns the user's words, with `route` unless the message shows another.
pub fn typed(message: &str, route: Route<'static>) -> Option<(String, Route<'static>)> {
    let text = unwrapped(message, WRAPPERS);
    let text = INTERRUPTIONS
        .iter()
        .find_map(|notice| text.strip_prefix(notice))
        .unwrap_or(&text)
        .trim_start();
    if text.starts_with("<command-") {
        return command(text, route);
    }
    if let Some(plan) = text.strip_prefix(PLAN_PREAMBLE) {
        return Some((approved_plan(plan), Route::Plan));
    }
    let is_notice = text.is_empty()
        || starts_with_any(text, NOTICES)
        || runs_our_skill(text)
        || text == "/compact";
    (!is_notice).then(|| (text.to_owned(), route))
}

/// Whether `text` starts with a slash command, and not with a path.
pub fn is_command(text: &str) -> bool {
    let name = text
        .strip_prefix('/')
        .and_then(|rest| rest.split_whitespace().next());
    name.is_some_and(|name| !name.contains(['/', '.']))
}

fn command(text: &str, route: Route<'static>) -> Option<(String, Route<'static>)> {
    let name = element(text, "command-name")?.trim_start_matches('/');
    let arguments = element(text, "command-args").unwrap_or_default();
    // A command that becomes a prompt has its message first. One that the client
    // handles by itself, such as `/model`, has its name first.
    let is_local = text.starts_with("<command-name>")
        && (text.contains("<command-message>") || arguments.is_empty());
    let line = format!("/{name} {arguments}").trim_end().to_owned();
    match (name, arguments) {
        ("goal", "") | ("plan", "" | "open") => None,
        ("goal", "clear" | "stop" | "off" | "reset" | "none" | "cancel") => {
            Some((String::new(), Route::Goal))
        }
        ("goal", _) => Some((arguments.to_owned(), Route::Goal)),
        ("plan", _) => Some((line, route)),
        _ => (!is_local && !runs_our_skill(&line)).then_some((line, route)),
    }
}

fn approved_plan(text: &str) -> String {
    let Some(end) = PLAN_POSTSCRIPTS
        .iter()
        .filter_map(|start| text.rfind(start))
        .min()
    else {
        return text.trim().to_owned();
    };
    let feedback = text[end..]
        .find(PLAN_FEEDBACK)
        .map_or("", |at| &text[end + at..]);
    format!("{}\n{feedback}", text[..end].trim())
        .trim_end()
        .to_owned()
}
