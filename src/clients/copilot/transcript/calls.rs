//! Reads Copilot CLI's tool calls and their results. A result does not name its tool.

use super::todos;
use crate::clients::transcript::json::Json;
use crate::clients::transcript::tools::{emit_end, emit_input, emit_patch, mcp_use};
use crate::clients::transcript::{CallEnd, EventSink, Route, ToolUse, TranscriptEvent};

/// What stands before the user's words in the result of a question.
const ANSWERS: [&str; 3] = [
    "User responded:",
    "User selected:",
    "Plan not approved. User feedback:",
];
/// How many bytes of a result to decode in order to recognise one of [`ANSWERS`].
const START: usize = 64;

pub fn start(call: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let (id, arguments) = (&call.get("toolCallId").string()?, call.get("arguments"));
    let string = |key| arguments.get(key).string();
    let mut begin = |tool: ToolUse<'_>| sink(TranscriptEvent::Call { id, tool });
    match call.get("toolName").word() {
        "bash" | "powershell" => begin(ToolUse::Shell {
            script: &string("command")?,
            folder: None,
        }),
        "read_bash" | "read_powershell" => begin(ToolUse::Poll(&arguments.get("shellId").id()?)),
        "view" => begin(ToolUse::Read(&string("path")?)),
        "create" | "edit" => begin(ToolUse::Edit(&[&string("path")?])),
        "apply_patch" => emit_patch(id, &arguments.get("input").or(arguments).string()?, sink),
        "ask_user" => begin(ToolUse::Ask(
            &string("question").or_else(|| string("message"))?,
        )),
        "exit_plan_mode" => begin(ToolUse::Ask("Do you approve the plan?")),
        "sql" => todos::read(&string("query")?, sink),
        name => begin(mcp_use(name, arguments)?),
    }
    Some(())
}

pub fn end(call: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let id = &call.get("toolCallId").string()?;
    if !call.get("success").is_true() {
        emit_end(id, CallEnd::Stopped, sink);
        return Some(());
    }
    let content = call.get("result").get("content");
    let output = || without_guidance(&content.joined_text()).to_owned();
    let start = content.text_start(START);
    if let Some(label) = ANSWERS.iter().find(|&label| start.starts_with(label)) {
        let text = output();
        let words = text.strip_prefix(label)?.trim();
        emit_input(words, Route::AnswerTo(id), sink);
    }
    if let Some(code) = call.get("shellExecution").get("exitCode").number() {
        sink(TranscriptEvent::Result {
            id,
            end: CallEnd::of_exit_code(code),
            output: &|| split_status(&output()).0.to_owned(),
        });
        return Some(());
    }
    // Only a shell's result has this, so no other needs decoding.
    let is_shell = memchr::memmem::find(content.source(), b"shellId: ").is_some();
    let text = if is_shell { output() } else { String::new() };
    sink(TranscriptEvent::Result {
        id,
        end: split_status(&text)
            .1
            .map_or(CallEnd::Succeeded, CallEnd::Running),
        output: &output,
    });
    Some(())
}

/// Removes what hooks added to a result, and the line with which the client introduced that.
fn without_guidance(result: &str) -> &str {
    result
        .split_once("\" succeeded. Additional guidance from")
        .and_then(|(before, _)| before.rsplit_once("\n\nTool \""))
        .map_or(result, |(result, _)| result)
}

/// Returns what a command printed, and the id of the shell that the client names in a last line.
fn split_status(result: &str) -> (&str, Option<&str>) {
    let (printed, last) = result.rsplit_once('\n').unwrap_or(("", result));
    let shell = last
        .strip_prefix('<')
        .and_then(|status| status.split_once("shellId: "))
        .and_then(|(_, rest)| rest.split([' ', '>']).next());
    (if shell.is_some() { printed } else { result }, shell)
}
