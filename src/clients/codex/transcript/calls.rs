//! Reads Codex's tool calls and their results, in the shapes of all its versions.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use super::script;
use crate::clients::transcript::json::{self, Json};
use crate::clients::transcript::markup::starts_with_any;
use crate::clients::transcript::tools::{exit_code, give_end, give_patch, give_todos, mcp_use};
use crate::clients::transcript::{CallEnd, EventSink, Route, ToolUse, TranscriptEvent, Utterance};

/// The line between a result's header and what the tool printed.
const OUTPUT: &str = "Output:\n";
/// The id of a process or of a script follows these.
const RUNNING: &[&str] = &[
    "Process running with session ID ",
    "Script running with cell ID ",
];
/// How the results start that have no exit code, and are not errors.
const SUCCESSES: &[&str] = &["Success", "Wall time", "{", "[", "http"];

pub fn function_call(payload: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let (id, name) = (payload.get("call_id").string()?, payload.get("name").word());
    // An MCP server's tools are in a namespace of their own.
    let server = Some(payload.get("namespace").word()).filter(|name| name.starts_with("mcp"));
    let name = server.map_or(Cow::from(name), |server| format!("{server}__{name}").into());
    json::each_object(payload.get("arguments").string()?.as_bytes(), |arguments| {
        call(&id, &name, arguments, sink);
    });
    Some(())
}

fn call(id: &str, name: &str, arguments: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let mut begin = |tool: ToolUse<'_>| sink(TranscriptEvent::Call { id, tool });
    match name {
        "exec_command" | "shell_command" | "shell" | "container.exec" => {
            shell_call(id, arguments, sink)?
        }
        "write_stdin" => begin(ToolUse::Poll(&arguments.get("session_id").id()?)),
        "wait" => begin(ToolUse::Poll(&arguments.get("cell_id").id()?)),
        "read_file" => begin(ToolUse::Read(&arguments.get("file_path").string()?)),
        "apply_patch" => give_patch(id, &arguments.get("input").string()?, sink),
        "update_plan" => give_todos(arguments.get("plan"), "step", sink),
        "update_goal" if arguments.get("status").word() == "complete" => {
            sink(TranscriptEvent::GoalCleared);
        }
        _ => begin(mcp_use(name, arguments)?),
    }
    Some(())
}

/// Reads a call whose input is plain text. `has_events` says that each command has an event.
pub fn custom_call(payload: Json<'_>, has_events: bool, sink: EventSink<'_>) -> Option<()> {
    let (id, input) = (payload.get("call_id").string()?, payload.get("input"));
    match payload.get("name").word() {
        "apply_patch" => give_patch(&id, &input.string()?, sink),
        "exec" => {
            let source = input.string()?;
            script::todos(&source, sink);
            if !has_events {
                script::commands(&id, &source, sink);
            }
        }
        _ => {}
    }
    Some(())
}

/// Reads a command given as one string, or as the arguments of a program.
pub fn shell_call(id: &str, arguments: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let command = arguments.get("cmd").or(arguments.get("command"));
    let words: Vec<_> = command.items().filter_map(Json::string).collect();
    let script = match words.as_slice() {
        [] => command.string()?,
        [program, patch] if program == "apply_patch" => {
            give_patch(id, patch, sink);
            return Some(());
        }
        [_, flags @ .., flag, script]
            if matches!(&**flag, "-c" | "-lc" | "-Command")
                && flags.iter().all(|flag| flag.starts_with('-')) =>
        {
            Cow::Borrowed(&**script)
        }
        _ => shlex::try_join(words.iter().map(|word| &**word))
            .ok()?
            .into(),
    };
    let folder = arguments
        .get("workdir")
        .or(arguments.get("cwd"))
        .or(arguments.get("working_directory"));
    let folder = folder
        .string()
        .filter(|folder| !folder.is_empty())
        .map(local_path);
    sink(TranscriptEvent::Call {
        id,
        tool: ToolUse::Shell {
            script: &script,
            folder: folder.as_deref(),
        },
    });
    Some(())
}

/// Newer versions write a path as a `file:` address.
fn local_path(path: Cow<'_, str>) -> Cow<'_, str> {
    let Some(rest) = path.strip_prefix("file://") else {
        return path;
    };
    let has_drive = rest.get(2..3) == Some(":");
    let rest = rest.strip_prefix('/').filter(|_| has_drive).unwrap_or(rest);
    percent_decode_str(rest)
        .decode_utf8_lossy()
        .into_owned()
        .into()
}

/// Reads the event for a command's end. It gives the call too, which has no record of its
/// own if another tool made it.
pub fn command_end(event: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    if matches!(
        event.get("source").word(),
        "user_shell" | "unified_exec_interaction"
    ) {
        return None;
    }
    let id = event.get("call_id").or(event.get("id")).string()?;
    shell_call(&id, event, sink);
    let end = match event.get("status").word() {
        "declined" => CallEnd::Stopped,
        _ => command_exit(event.get("exit_code").number()?),
    };
    sink(TranscriptEvent::Result {
        id: &id,
        end,
        output: &|| event.get("aggregated_output").joined_text(),
    });
    Some(())
}

/// The client reports -1 for a command that it killed, or could not start.
fn command_exit(code: i64) -> CallEnd<'static> {
    if code == -1 {
        CallEnd::Stopped
    } else {
        CallEnd::of_exit_code(code)
    }
}

/// Reads the event for a patch's end, as a call and its result.
pub fn patch_end(event: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let id = event.get("call_id").or(event.get("id")).string()?;
    let changes = event.get("changes").fields();
    let paths = changes.flat_map(|(path, change)| [path, change.get("move_path")]);
    let paths: Vec<_> = paths.filter_map(Json::string).map(local_path).collect();
    let paths: Vec<_> = paths.iter().map(|path| &**path).collect();
    sink(TranscriptEvent::Call {
        id: &id,
        tool: ToolUse::Edit(&paths),
    });
    let is_applied = event.get("success").is_true() || event.get("status").word() == "completed";
    give_end(
        &id,
        if is_applied {
            CallEnd::Succeeded
        } else {
            CallEnd::Stopped
        },
        sink,
    );
    Some(())
}

/// Reads a result as the model saw it.
pub fn output(payload: Json<'_>, sink: EventSink<'_>) -> Option<()> {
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
                sink(TranscriptEvent::Said(Utterance::new(
                    &parts.join("; "),
                    Route::Answer(&question),
                )));
            }
        }
    });
    has_ended
}
