//! Reads Codex's tool calls and the events for their ends, in the shapes of all its versions.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use super::script;
use crate::clients::transcript::json::{self, Json};
use crate::clients::transcript::tools::{emit_end, emit_patch, emit_todos, mcp_use};
use crate::clients::transcript::{CallEnd, EventSink, ToolUse, TranscriptEvent};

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
        "apply_patch" => emit_patch(id, &arguments.get("input").string()?, sink),
        "update_plan" => emit_todos(arguments.get("plan"), "step", sink),
        "update_goal" if arguments.get("status").word() == "complete" => {
            sink(TranscriptEvent::GoalCleared);
        }
        _ => begin(mcp_use(name, arguments)?),
    }
    Some(())
}

/// Reads a call whose input is plain text. `has_events` says that the transcript has a separate
/// event for each command that a script runs, so they need not be found in its source.
pub fn custom_call(payload: Json<'_>, has_events: bool, sink: EventSink<'_>) -> Option<()> {
    let (id, input) = (payload.get("call_id").string()?, payload.get("input"));
    match payload.get("name").word() {
        "apply_patch" => emit_patch(&id, &input.string()?, sink),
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
            emit_patch(id, patch, sink);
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
    // `file:///C:/a` is the path `C:/a`.
    let rest = rest.strip_prefix('/').filter(|_| has_drive).unwrap_or(rest);
    percent_decode_str(rest)
        .decode_utf8_lossy()
        .into_owned()
        .into()
}

/// Reads the event for a command's end. It emits the call too, because a command that another
/// tool started has no record of its own.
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
pub fn command_exit(code: i64) -> CallEnd<'static> {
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
    let end = if is_applied {
        CallEnd::Succeeded
    } else {
        CallEnd::Stopped
    };
    emit_end(&id, end, sink);
    Some(())
}
