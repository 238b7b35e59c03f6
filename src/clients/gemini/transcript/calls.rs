//! Reads Gemini CLI's tool calls. A record holds each with its result.

use crate::clients::transcript::json::{self, Json};
use crate::clients::transcript::markup::{starts_with_any, unwrapped};
use crate::clients::transcript::tools::{emit_end, emit_input, emit_todos, exit_code, mcp_use};
use crate::clients::transcript::{CallEnd, EventSink, Route, ToolUse, TranscriptEvent};

/// How the lines start that the client adds after a command's output.
const FOOTER: &[&str] = &[
    EXIT_CODE,
    SIGNAL,
    "Background PIDs: ",
    "Process Group PGID: ",
];
const EXIT_CODE: &str = "Exit Code: ";
const SIGNAL: &str = "Signal: ";
/// How the result starts of a command that has not ended.
const IN_BACKGROUND: &[&str] = &[
    "Command moved to background",
    "Command is running in background",
];

pub fn read(call: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let (name, arguments) = (call.get("name").word(), call.get("args"));
    let end = match call.get("status").word() {
        "success" => CallEnd::Succeeded,
        "error" | "cancelled" => CallEnd::Stopped,
        _ => return None,
    };
    let id = &call
        .get("id")
        .string()
        .unwrap_or_else(|| String::from_utf8_lossy(call.source()));
    let string = |key| arguments.get(key).string();
    let output = || response(call);
    let mut begin = |tool: ToolUse<'_>| sink(TranscriptEvent::Call { id, tool });
    match name {
        "run_shell_command" => {
            let folder = arguments
                .get("dir_path")
                .or(arguments.get("directory"))
                .string();
            begin(ToolUse::Shell {
                script: &string("command")?,
                folder: folder.as_deref(),
            });
            shell_result(id, end, &output(), sink);
            return Some(());
        }
        "read_file" => begin(ToolUse::Read(
            &string("file_path").or_else(|| string("absolute_path"))?,
        )),
        "write_file" | "replace" => begin(ToolUse::Edit(&[&string("file_path")?])),
        "write_todos" if end == CallEnd::Succeeded => {
            emit_todos(arguments.get("todos"), "description", sink);
            return Some(());
        }
        "ask_user" => {
            answers(arguments.get("questions"), &output(), sink);
            return Some(());
        }
        "exit_plan_mode" => return plan_result(id, &output(), sink),
        _ => begin(mcp_use(name, arguments)?),
    }
    sink(TranscriptEvent::Result {
        id,
        end,
        output: &output,
    });
    Some(())
}

/// Returns what the model was told, without the client's wrappers.
fn response(call: Json<'_>) -> String {
    let parts = call.get("result").items().filter_map(|part| {
        let response = part.get("functionResponse").get("response");
        response
            .get("output")
            .or(response.get("error"))
            .or(part.get("text"))
            .string()
    });
    let text = unwrapped(&parts.collect::<Vec<_>>().join("\n"), &["hook_context"]);
    let inside = text
        .strip_prefix("<untrusted_context>")
        .and_then(|rest| rest.rsplit_once("</untrusted_context>"));
    inside
        .map_or(&*text, |(inside, _)| inside.trim())
        .to_owned()
}

fn shell_result(id: &str, mut end: CallEnd<'_>, response: &str, sink: EventSink<'_>) {
    let mut printed = response;
    // The client reports an exit code only when it is not zero.
    while let Some((before, line)) = printed
        .rsplit_once('\n')
        .filter(|(_, line)| starts_with_any(line, FOOTER))
    {
        printed = before;
        if let Some((code, _)) = exit_code(line, EXIT_CODE) {
            end = CallEnd::of_exit_code(code);
            break;
        } else if exit_code(line, SIGNAL).is_some_and(|(signal, _)| signal != 0) {
            end = CallEnd::Failed(None);
        }
    }
    if starts_with_any(response, IN_BACKGROUND) {
        let process = response
            .split(|c: char| !c.is_ascii_digit())
            .find(|digits| !digits.is_empty());
        return emit_end(id, CallEnd::Running(process.unwrap_or(id)), sink);
    } else if response.starts_with("Command was cancelled") {
        end = CallEnd::Stopped;
    } else if response.starts_with("Command was automatically cancelled") {
        end = CallEnd::Failed(None);
    }
    let printed = printed
        .split_once("Output: ")
        .map_or(printed, |(_, text)| text);
    sink(TranscriptEvent::Result {
        id,
        end,
        output: &|| printed.to_owned(),
    });
}

/// The response gives each answer under the index of its question.
fn answers(questions: Json<'_>, response: &str, sink: EventSink<'_>) {
    json::each_object(response.as_bytes(), |response| {
        for (index, question) in questions.items().enumerate() {
            let answer = response.get("answers").get(&index.to_string()).string();
            if let Some((question, answer)) = question.get("question").string().zip(answer) {
                emit_input(&answer, Route::Answer(&question), sink);
            }
        }
    });
}

/// The plan is in a file, and the record holds only its path.
fn plan_result(id: &str, response: &str, sink: EventSink<'_>) -> Option<()> {
    let (before, path) = response.rsplit_once("plan is stored at: ")?;
    let plan = format!("The plan in {}", path.lines().next()?);
    sink(TranscriptEvent::Call {
        id,
        tool: ToolUse::ProposePlan(&plan),
    });
    if let Some(feedback) = before.strip_prefix("Plan rejected. User feedback: ") {
        let words = feedback.strip_suffix("The ").unwrap_or(feedback).trim();
        emit_input(words, Route::Refusal(id), sink);
    }
    let is_approved = before.starts_with("Plan approved");
    let end = if is_approved {
        CallEnd::Succeeded
    } else {
        CallEnd::Stopped
    };
    emit_end(id, end, sink);
    Some(())
}
