//! Reads Gemini CLI's transcript.
//!
//! A message is written again under its id each time it changes, so a tool call is
//! read once it has a result. A compaction shows only here: as a summary in the
//! user's name, a fixed answer to it, and a patch that removes the old messages.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::clients::trace::{Call, CallEnd, ShellCommand, Trace, command};
use crate::clients::transcript::json::{self, Str, TodoItem, needle, quoted};

/// What the client has the model say after a summary.
const SUMMARY_ANSWER: &str = "Got it. Thanks for the additional context!";

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct ToolCall<'a> {
    name: Str<'a>,
    status: Str<'a>,
    args: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
}

pub fn read(line: &[u8], trace: &mut Trace) -> Option<()> {
    if line.starts_with(br#"{"$patch""#) {
        let ids: Vec<Str> = json::field(line, quoted!("removeIds"))?;
        trace.dropped(&ids, json::has(line, quoted!("updates")));
    }
    if line.starts_with(br#"{"$"#) {
        return None;
    }
    trace.message(&json::field::<Str>(line, quoted!("id"))?);
    let text = |key| json::text(json::field(line, key)?);
    match &*json::field::<Str>(line, quoted!("type"))? {
        // A tool's result is also recorded as a user message. We read it from the model's message.
        "user" if !json::has(line, quoted!("functionResponse")) => {
            // If the client added to the prompt, `displayContent` is what the user typed.
            trace.request(&text(quoted!("displayContent")).or_else(|| text(quoted!("content")))?);
        }
        "gemini" => {
            match text(quoted!("content")).as_deref() {
                Some(SUMMARY_ANSWER) => trace.summarised(),
                reply => trace.reply(reply.unwrap_or_default()),
            }
            let tokens = json::after_key(line, quoted!("tokens"));
            trace.context_size(
                tokens
                    .and_then(|tokens| json::field(tokens, quoted!("input")))
                    .unwrap_or(0),
            );
            tool_calls(json::after_key(line, quoted!("toolCalls"))?, trace)?;
        }
        _ => {}
    }
    Some(())
}

fn tool_calls(calls: &[u8], trace: &mut Trace) -> Option<()> {
    let has_ended = json::has(calls, quoted!("success")) || json::has(calls, quoted!("error"));
    let followed = [
        quoted!("run_shell_command"),
        needle!("\"write_"),
        quoted!("replace"),
        needle!("issue"),
    ];
    if has_ended && followed.iter().any(|name| json::has(calls, name)) {
        for call in json::value::<Vec<ToolCall>>(calls)? {
            tool_call(&call, trace);
        }
    }
    Some(())
}

fn tool_call(call: &ToolCall, trace: &mut Trace) -> Option<()> {
    let arguments = call.args?.get().as_bytes();
    let string = |key| json::field::<Str>(arguments, key);
    let result = call
        .result
        .map_or(&[][..], |result| result.get().as_bytes());
    let output = || json::field::<Str>(result, quoted!("output"));
    match (&*call.name, &*call.status) {
        ("write_file" | "replace", "success") => drop(trace.edit(&string(quoted!("file_path"))?)),
        ("write_todos", "success") => {
            let items: Vec<TodoItem> = json::field(arguments, quoted!("todos"))?;
            trace.set_todos(items.iter().map(TodoItem::pair));
        }
        ("run_shell_command", "success" | "error") => {
            let shell = Call::Shell(ShellCommand::new(&string(quoted!("command"))?));
            // The client reports an exit code only when it is not zero.
            let is_needed = shell.needs_output() || json::has(result, needle!("Exit Code: "));
            let output = is_needed.then(output).flatten().unwrap_or_default();
            let (outcome, printed) = match command::exit_code(&output, "\nExit Code: ") {
                Some((printed, code, _)) => (CallEnd::of_exit_code(code), printed),
                None if &*call.status == "error" => (CallEnd::Refused, ""),
                None => (CallEnd::Succeeded, &*output),
            };
            trace.finish(
                shell,
                outcome,
                printed
                    .split_once("Output: ")
                    .map_or(printed, |(_, text)| text),
            );
        }
        (name, "success")
            if command::tool_creates_issue(name, string(quoted!("method")).as_deref()) =>
        {
            trace.finish(Call::NewIssue, CallEnd::Succeeded, &output()?);
        }
        _ => {}
    }
    Some(())
}
