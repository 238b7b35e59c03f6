//! Reads the results of Codex's tool calls, which are text with a header, or JSON.

use std::borrow::Cow;

use super::calls::command_exit;
use crate::clients::transcript::json::{self, Json};
use crate::clients::transcript::markup::starts_with_any;
use crate::clients::transcript::tools::{emit_input, exit_code};
use crate::clients::transcript::{CallEnd, EventSink, Route, TranscriptEvent};

/// The line between a result's header and what the tool printed.
const OUTPUT: &str = "Output:\n";
/// The id of a process or of a script follows these.
const RUNNING: &[&str] = &[
    "Process running with session ID ",
    "Script running with cell ID ",
];
/// How the results start that have no exit code, and are not errors.
const SUCCESSES: &[&str] = &["Success", "Wall time", "{", "[", "http"];

/// Reads a result as the model saw it.
pub fn read(payload: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let (id, content) = (payload.get("call_id").string()?, payload.get("output"));
    let mut start = content.text_start(400);
    if start.starts_with('{') && json_output(&id, &content.joined_text(), sink) {
        return Some(());
    }
    if start.starts_with("Script completed") {
        script_output(&id, content, sink);
        return Some(());
    }
    if start.starts_with("Command: ") && !start.contains("\nOriginal token count") {
        start = content.joined_text().into();
    }
    let (header, _) = split_header(&start);
    let end = header.lines().find_map(|line| {
        if let Some(process) = RUNNING.iter().find_map(|start| line.strip_prefix(start)) {
            return Some(CallEnd::Running(process));
        }
        let (code, _) =
            exit_code(line, "Process exited with code ").or(exit_code(line, "Exit code: "))?;
        Some(command_exit(code))
    });
    let is_success = starts_with_any(&start, SUCCESSES) && !start.contains("\naborted by user");
    let end = end.unwrap_or(if is_success {
        CallEnd::Succeeded
    } else {
        CallEnd::Stopped
    });
    sink(TranscriptEvent::Result {
        id: &id,
        end,
        output: &|| split_header(&content.joined_text()).1.to_owned(),
    });
    Some(())
}

/// Reads the result of `exec`. It shows how a command ended only if the script printed that.
fn script_output(id: &str, content: Json<'_>, sink: EventSink<'_>) {
    let (mut printed, mut failure, mut process) = (Vec::new(), None, None);
    for part in content.texts() {
        let part = if printed.is_empty() {
            split_header(&part).1
        } else {
            &part
        };
        let mut output = None;
        json::each_object(part.as_bytes(), |command| {
            if command.get("wall_time_seconds").exists() {
                failure = failure.or(command.get("exit_code").number().filter(|&code| code != 0));
                process = command.get("session_id").id().map(Cow::into_owned);
                output = Some(command.get("output").joined_text());
            }
        });
        printed.push(output.unwrap_or_else(|| part.to_owned()));
    }
    let end = match (failure, &process) {
        (None, Some(process)) => CallEnd::Running(process),
        _ => command_exit(failure.unwrap_or(0)),
    };
    sink(TranscriptEvent::Result {
        id,
        end,
        output: &|| printed.join("\n").trim().to_owned(),
    });
}

/// Returns the header of a result, and what the tool printed.
fn split_header(result: &str) -> (&str, &str) {
    // Some versions repeat the command first, and it may hold any text.
    let after_command = result
        .strip_prefix("Command: ")
        .and_then(|rest| rest.split_once("\nWall time: "));
    let result = after_command.map_or(result, |(_, rest)| rest);
    result.split_once(OUTPUT).unwrap_or((result, result))
}

/// Reads a result that is JSON. Returns whether it told how the call ended.
fn json_output(id: &str, text: &str, sink: EventSink<'_>) -> bool {
    let mut has_ended = false;
    json::each_object(text.as_bytes(), |result| {
        if let Some(code) = result.get("metadata").get("exit_code").number() {
            has_ended = true;
            sink(TranscriptEvent::Result {
                id,
                end: command_exit(code),
                output: &|| result.get("output").joined_text(),
            });
        }
        // The result of `request_user_input` names each question by a short id, such as `queue_broker`.
        for (question, answer) in result.get("answers").fields() {
            let parts: Vec<_> = answer
                .get("answers")
                .items()
                .filter_map(Json::string)
                .collect();
            let parts: Vec<_> = parts
                .iter()
                .map(|part| part.trim_start_matches("user_note: "))
                .collect();
            if !parts.is_empty() {
                let question = question.word().replace('_', " ");
                emit_input(&parts.join("; "), Route::Answer(&question), sink);
            }
        }
    });
    has_ended
}
