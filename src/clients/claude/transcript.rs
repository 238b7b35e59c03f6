//! Reads Claude Code's transcript.
//!
//! Most records are not messages, and many `user` records are not the user: tool
//! results, summaries, skill texts and notices.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::clients::trace::{Call, CallEnd, ShellCommand, Trace, command};
use crate::clients::transcript::json::{self, Str, TodoItem, quoted};

#[derive(Deserialize)]
struct TypedRecord<'a> {
    #[serde(borrow)]
    r#type: Str<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct ContentBlock<'a> {
    text: Option<Str<'a>>,
    id: Str<'a>,
    name: Str<'a>,
    input: ToolInput<'a>,
    tool_use_id: Str<'a>,
    is_error: Option<bool>,
    content: Option<&'a RawValue>,
}

/// The arguments that matter, left unparsed because another tool may give them any type.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct ToolInput<'a> {
    command: Option<&'a RawValue>,
    file_path: Option<&'a RawValue>,
    notebook_path: Option<&'a RawValue>,
    todos: Option<&'a RawValue>,
    plan: Option<&'a RawValue>,
    #[serde(rename = "taskId")]
    task_id: Option<&'a RawValue>,
    subject: Option<&'a RawValue>,
    status: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
}

pub fn read(line: &[u8], trace: &mut Trace) -> Option<()> {
    let head = json::head(line);
    // These hold copies of messages: whole requests, and a subagent's steps.
    let first_type: Str = json::field(line, quoted!("type"))?;
    if first_type.starts_with("api-")
        || &*first_type == "progress"
        || json::is_true(head, quoted!("isSidechain"))
    {
        return None;
    }
    if &*first_type == "queued_command" {
        return queued_request(line, trace);
    }
    let message = json::after_key(line, quoted!("message"))?;
    let role = match json::field(message, quoted!("role")) {
        Some(role) => role,
        None if matches!(&*first_type, "user" | "assistant") => first_type,
        // The first `type` belonged to a content block. That is rare, so parse the whole record.
        None => json::value::<TypedRecord>(line)?.r#type,
    };
    let is = |flag| json::is_true(line, flag);
    match &*role {
        "assistant" if !is(quoted!("isApiErrorMessage")) => assistant(message, trace)?,
        "user" if json::has(message, quoted!("tool_result")) => results(message, trace)?,
        "user" if !is(quoted!("isMeta")) && !is(quoted!("isCompactSummary")) => {
            trace.request(&json::text(json::field(message, quoted!("content"))?)?);
        }
        _ => {}
    }
    Some(())
}

/// Reads what the user typed while the agent was working.
fn queued_request(line: &[u8], trace: &mut Trace) -> Option<()> {
    let mode: Option<Str> = json::field(line, quoted!("commandMode"));
    if mode.is_none_or(|mode| &*mode == "prompt") && !json::is_true(line, quoted!("isMeta")) {
        trace.request(&json::text(json::field(line, quoted!("prompt"))?)?);
    }
    Some(())
}

fn assistant(message: &[u8], trace: &mut Trace) -> Option<()> {
    if let Some(usage) = json::after_key(message, quoted!("usage")) {
        let keys = [
            quoted!("input_tokens"),
            quoted!("cache_creation_input_tokens"),
            quoted!("cache_read_input_tokens"),
        ];
        let parts = keys.into_iter().filter_map(|key| json::field(usage, key));
        trace.context_size(parts.fold(0, u64::saturating_add));
    }
    let content = json::after_key(message, quoted!("content"))?;
    if content.starts_with(b"\"") {
        trace.reply(&json::value::<Str>(content)?);
        return Some(());
    }
    for block in json::value::<Vec<ContentBlock>>(content)? {
        if let Some(text) = &block.text {
            trace.reply(text);
        } else if let Some(call) = tool_use(&block.name, &block.input, trace) {
            trace.begin(&block.id, call);
        }
    }
    Some(())
}

/// Records what a call shows by itself, and returns it if its result matters too.
fn tool_use<'a>(name: &str, input: &ToolInput<'a>, trace: &mut Trace) -> Option<Call> {
    let string = |value: Option<&'a RawValue>| json::parse::<Str>(value?);
    match name {
        "Bash" | "PowerShell" => {
            return Some(Call::Shell(ShellCommand::new(&string(input.command)?)));
        }
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
            return trace.edit(&string(input.file_path.or(input.notebook_path))?);
        }
        "TaskCreate" => return Some(Call::NewTodo),
        "TaskUpdate" => {
            let (text, status) = (string(input.subject), string(input.status));
            trace.update_todo(&string(input.task_id)?, text.as_deref(), status.as_deref());
        }
        "TodoWrite" => {
            let items: Vec<TodoItem> = json::parse(input.todos?)?;
            trace.set_todos(items.iter().map(TodoItem::pair));
        }
        "ExitPlanMode" => trace.plan(&string(input.plan)?),
        _ => {}
    }
    command::tool_creates_issue(name, string(input.method).as_deref()).then_some(Call::NewIssue)
}

/// Finishes the calls that a record answers. A plain success, the usual case, is not parsed.
fn results(message: &[u8], trace: &mut Trace) -> Option<()> {
    let mut rest = message;
    while trace.awaits_result()
        && let Some(value) = json::after_key(rest, quoted!("tool_use_id"))
    {
        rest = value;
        let answered: Str = json::value(value)?;
        let Some(call) = trace.take_call(&answered) else {
            continue;
        };
        if !call.needs_output() && !json::is_true(message, quoted!("is_error")) {
            trace.finish(call, CallEnd::Succeeded, "");
            continue;
        }
        let blocks: Vec<ContentBlock> = json::field(message, quoted!("content"))?;
        let block = blocks
            .iter()
            .find(|block| *block.tool_use_id == *answered)?;
        let output = block.content.and_then(json::text).unwrap_or_default();
        finish(call, block.is_error == Some(true), &output, trace);
    }
    Some(())
}

fn finish(call: Call, is_error: bool, output: &str, trace: &mut Trace) {
    if !is_error {
        let created = output
            .strip_prefix("Task #")
            .and_then(|rest| rest.split_once(" created successfully: "));
        match (call, created) {
            (Call::NewTodo, Some((id, text))) => trace.add_todo(Some(id), text, "pending"),
            (call, _) => trace.finish(call, CallEnd::Succeeded, output),
        }
    } else if let Some((_, code, output)) = command::exit_code(output, "Exit code ") {
        trace.finish(call, CallEnd::Failed(Some(code)), output);
    } else if output.starts_with("The user doesn't want") || output.contains("ermission to use") {
        trace.finish(call, CallEnd::Refused, output);
    } else {
        trace.finish(call, CallEnd::Failed(None), output);
    }
}
