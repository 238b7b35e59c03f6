//! Reads Codex's transcript, which it calls a rollout.
//!
//! A `response_item` is what the model saw or said, and every version writes those.
//! An `event_msg` adds the end of a command that outlived its call, and the edits
//! and commands made from inside another tool.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::clients::trace::{Call, CallEnd, ShellCommand, Trace, command};
use crate::clients::transcript::json::{self, Str, TodoItem, needle, quoted};

pub fn read(line: &[u8], trace: &mut Trace) -> Option<()> {
    // A compaction's record repeats old messages inside its payload, so only the
    // payload's own type counts.
    let payload = json::after_key(line, quoted!("payload"))?;
    if json::has(&line[..line.len() - payload.len()], quoted!("compacted")) {
        return None;
    }
    let kind: Str = json::field(json::head(payload), quoted!("type"))?;
    match &*kind {
        "message" => message(payload, trace)?,
        "user_message" => trace.request(&json::field::<Str>(payload, quoted!("message"))?),
        "function_call" | "custom_tool_call" => {
            let id: Str = json::field(payload, quoted!("call_id"))?;
            let call = tool_call(payload, trace)?;
            trace.begin(&id, call);
        }
        "function_call_output" | "custom_tool_call_output" => tool_output(payload, trace)?,
        "item_completed" => item(json::after_key(payload, quoted!("item"))?, trace)?,
        "token_count" => {
            trace.window_size(json::field(payload, quoted!("model_context_window")));
            let usage = json::after_key(payload, quoted!("last_token_usage"))?;
            trace.context_size(json::field(usage, quoted!("input_tokens"))?);
        }
        _ => {}
    }
    Some(())
}

fn message(payload: &[u8], trace: &mut Trace) -> Option<()> {
    let text = || json::text(json::field(payload, quoted!("content"))?);
    let kinds = || json::field::<Vec<Str>>(payload, quoted!("content_item_kinds"));
    match &*json::field::<Str>(payload, quoted!("role"))? {
        "user"
            if kinds().is_none_or(|kinds| kinds.iter().any(|kind| kind.starts_with("user."))) =>
        {
            trace.request(&text()?);
        }
        "assistant" if !json::is_true(payload, quoted!("compaction_output")) => {
            trace.reply(&text()?)
        }
        _ => {}
    }
    Some(())
}

/// Records what a call shows by itself, and returns it if its result matters too.
fn tool_call(payload: &[u8], trace: &mut Trace) -> Option<Call> {
    let name: Str = json::field(payload, quoted!("name"))?;
    if &*name == "apply_patch" {
        let patch: Str = json::field(payload, quoted!("input"))?;
        let mut edits: Vec<_> = patched_files(&patch)
            .filter_map(|path| trace.edit(path))
            .collect();
        return edits.pop();
    }
    let arguments: Str = json::field(payload, quoted!("arguments"))?;
    let arguments = arguments.as_bytes();
    match &*name {
        "exec_command" | "shell_command" | "shell" => {
            let command = json::field(arguments, quoted!("cmd"))
                .or_else(|| json::field(arguments, quoted!("command")));
            Some(Call::Shell(shell_command(command?)?))
        }
        "update_plan" => {
            let items: Vec<TodoItem> = json::field(arguments, quoted!("plan"))?;
            trace.set_todos(items.iter().map(TodoItem::pair));
            None
        }
        name => {
            let method: Option<Str> = json::field(arguments, quoted!("method"));
            command::tool_creates_issue(name, method.as_deref()).then_some(Call::NewIssue)
        }
    }
}

fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    const HEADERS: [&str; 4] = [
        "*** Add File: ",
        "*** Update File: ",
        "*** Delete File: ",
        "*** Move to: ",
    ];
    patch
        .lines()
        .filter_map(|line| HEADERS.iter().find_map(|header| line.strip_prefix(header)))
}

/// Reads a command given as one string, or as the arguments of a shell.
fn shell_command(value: &RawValue) -> Option<ShellCommand> {
    if let Some(text) = json::parse::<Str>(value) {
        return Some(ShellCommand::new(&text));
    }
    let words: Vec<String> = json::parse(value)?;
    Some(match words.as_slice() {
        [_, flag, script] if matches!(flag.as_str(), "-c" | "-lc" | "-Command") => {
            ShellCommand::new(script)
        }
        _ => ShellCommand::new(&words.join(" ")),
    })
}

fn tool_output(payload: &[u8], trace: &mut Trace) -> Option<()> {
    let answered: Str = json::field(payload, quoted!("call_id"))?;
    let call = trace.take_call(&answered)?;
    let start = json::head(json::after_key(payload, quoted!("output"))?);
    if !call.needs_output()
        && (json::has(start, needle!(r"exited with code 0\n"))
            || json::has(start, needle!(r"Exit code: 0\n")))
    {
        trace.finish(call, CallEnd::Succeeded, "");
        return Some(());
    }
    let output = json::text(json::field(payload, quoted!("output"))?)?;
    let (header, body) = output.split_once("Output:\n").unwrap_or((&output, &output));
    let code = ["Process exited with code ", "Exit code: "]
        .iter()
        .find_map(|label| command::exit_code(header, label));
    let outcome = match (code, &call) {
        (Some((_, code, _)), _) => CallEnd::of_exit_code(code),
        (None, Call::NewIssue) => CallEnd::Succeeded,
        (None, Call::FirstEdit(_)) if output.starts_with("Success") => CallEnd::Succeeded,
        // Refused, or still running, in which case an event will tell how it ended.
        (None, _) => CallEnd::Refused,
    };
    trace.finish(call, outcome, body);
    Some(())
}

fn item(item: &[u8], trace: &mut Trace) -> Option<()> {
    match &*json::field::<Str>(json::head(item), quoted!("type"))? {
        "CommandExecution" => {
            let id: Str = json::field(item, quoted!("id"))?;
            let outcome = CallEnd::of_exit_code(json::field(item, quoted!("exit_code"))?);
            let call = Call::Shell(shell_command(json::field(item, quoted!("command"))?)?);
            let is_needed = outcome != CallEnd::Succeeded || call.needs_output();
            let output: Option<Str> = is_needed
                .then(|| json::field(item, quoted!("aggregated_output")))
                .flatten();
            trace.take_call(&id);
            trace.finish(call, outcome, &output.unwrap_or_default());
        }
        "FileChange" if &*json::field::<Str>(item, quoted!("status"))? == "completed" => {
            let changes: BTreeMap<String, IgnoredAny> = json::field(item, quoted!("changes"))?;
            for path in changes.keys() {
                trace.edit(path);
            }
        }
        "Plan" => trace.plan(&json::field::<Str>(item, quoted!("text"))?),
        _ => {}
    }
    Some(())
}
