//! Reads Cursor's hook events as the records of a transcript.

use crate::clients::transcript::json::{self, Json};
use crate::clients::transcript::markup::runs_our_skill;
use crate::clients::transcript::tools::{emit_input, mcp_use};
use crate::clients::transcript::{CallEnd, EventSink, Route, ToolUse, TranscriptEvent};

pub fn read(event: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    match event.get("hook_event_name").word() {
        "beforeSubmitPrompt" => {
            let text = event.get("prompt").string()?;
            if !runs_our_skill(&text) {
                emit_input(&text, Route::Prompt, sink);
            }
        }
        "afterAgentResponse" => sink(TranscriptEvent::Reply(&event.get("text").string()?)),
        "afterFileEdit" => {
            let path = &*event.get("file_path").string()?;
            emit_call(path, ToolUse::Edit(&[path]), CallEnd::Succeeded, "", sink);
        }
        "postToolUse" => {
            let (end, output) = outcome(&event.get("tool_output").string().unwrap_or_default());
            call(event, end, &output, sink)?;
        }
        "postToolUseFailure" => {
            let is_stopped = event.get("is_interrupt").is_true()
                || event.get("failure_type").word() == "permission_denied";
            let end = if is_stopped {
                CallEnd::Stopped
            } else {
                CallEnd::Failed(None)
            };
            call(event, end, &event.get("error_message").joined_text(), sink)?;
        }
        _ => {}
    }
    Some(())
}

/// A tool's output is JSON inside a string. A shell's has the exit code and what was printed.
fn outcome(output: &str) -> (CallEnd<'static>, String) {
    let mut of_shell = None;
    json::each_object(output.as_bytes(), |result| {
        let streams = ["output", "stdout", "stderr"].map(|key| result.get(key).string());
        let printed: Vec<_> = streams.into_iter().flatten().collect();
        let code = result.get("exitCode").number();
        of_shell = code.map(|code| (CallEnd::of_exit_code(code), printed.join("\n")));
    });
    of_shell.unwrap_or_else(|| (CallEnd::Succeeded, output.to_owned()))
}

fn call(event: Json<'_>, end: CallEnd<'_>, output: &str, sink: EventSink<'_>) -> Option<()> {
    let (id, input) = (event.get("tool_use_id").string()?, event.get("tool_input"));
    let path = || input.get("file_path").or(input.get("path")).string();
    let mut emit = |tool: ToolUse<'_>| emit_call(&id, tool, end, output, sink);
    match event.get("tool_name").word() {
        "Shell" => {
            let folder = input.get("working_directory").or(event.get("cwd")).string();
            emit(ToolUse::Shell {
                script: &input.get("command").string()?,
                folder: folder.as_deref().filter(|folder| !folder.is_empty()),
            });
        }
        "Read" => emit(ToolUse::Read(&path()?)),
        // Another client's hooks, which Cursor also runs, get no `afterFileEdit`.
        "Write" => emit(ToolUse::Edit(&[&path()?])),
        name => emit(mcp_use(name, input)?),
    }
    Some(())
}

fn emit_call(id: &str, tool: ToolUse<'_>, end: CallEnd<'_>, output: &str, sink: EventSink<'_>) {
    sink(TranscriptEvent::Call { id, tool });
    sink(TranscriptEvent::Result {
        id,
        end,
        output: &|| output.to_owned(),
    });
}
