//! Reads the calls in the JavaScript that Codex's `exec` tool runs.
//!
//! A rollout with numbered records has an event for each command in a script. An older one
//! has only the script, from which we take the arguments that are plain literals.

use crate::clients::transcript::json::unescape;
use crate::clients::transcript::{EventSink, ToolUse, TranscriptEvent};

/// The script's commands become one call, as the script has one result.
pub fn commands(id: &str, script: &str, sink: EventSink<'_>) -> Option<()> {
    let mut begin = |tool: ToolUse<'_>| sink(TranscriptEvent::Call { id, tool });
    if script.contains("tools.exec_command(") {
        let commands: Vec<_> = literals(script, "cmd").collect();
        let folder = literals(script, "workdir").next();
        if !commands.is_empty() {
            begin(ToolUse::Shell {
                script: &commands.join("\n"),
                folder: folder.as_deref(),
            });
        }
    } else if script.contains("tools.write_stdin(") {
        begin(ToolUse::Poll(&literals(script, "session_id").next()?));
    }
    Some(())
}

pub fn todos(script: &str, sink: EventSink<'_>) -> Option<()> {
    let (_, call) = script.rsplit_once("tools.update_plan(")?;
    let items: Vec<_> = literals(call, "step")
        .zip(literals(call, "status"))
        .collect();
    let pairs: Vec<_> = items
        .iter()
        .map(|(text, status)| (&**text, &**status))
        .collect();
    if !pairs.is_empty() {
        sink(TranscriptEvent::Todos(&pairs));
    }
    Some(())
}

/// Returns each string or integer that an object in `script` has under `key`.
fn literals(script: &str, key: &str) -> impl Iterator<Item = String> {
    let mut tokens = tokens(script);
    let mut previous = ["", ""];
    std::iter::from_fn(move || {
        loop {
            let token = tokens.next()?;
            let [name, colon] = previous;
            previous = [colon, token];
            if colon != ":" || name.trim_matches(QUOTES) != key {
                continue;
            }
            let is_computed = token.starts_with('`') && token.contains("${");
            if token.starts_with(QUOTES) && !is_computed {
                return Some(unescape(&token.as_bytes()[1..token.len() - 1]).into_owned());
            } else if token.parse::<u64>().is_ok() {
                return Some(token.to_owned());
            }
        }
    })
}

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Splits `script` into strings with their quotes, comments, words and single marks.
fn tokens(mut script: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        script = script.trim_start();
        let first = script.chars().next()?;
        let length = if QUOTES.contains(&first) {
            let mut is_escaped = false;
            2 + script[1..].find(|c| {
                let is_end = c == first && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                is_end
            })?
        } else if script.starts_with("//") {
            script.find('\n')?
        } else {
            let word = script.find(|c: char| !c.is_alphanumeric() && c != '_');
            word.unwrap_or(script.len()).max(first.len_utf8())
        };
        let (token, rest) = script.split_at(length);
        script = rest;
        Some(token)
    })
}
