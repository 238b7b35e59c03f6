//! Reads Claude Code's tool calls and their results.

use crate::clients::transcript::json::Json;
use crate::clients::transcript::markup::{element, starts_with_any, unwrapped};
use crate::clients::transcript::tools::{emit_end, emit_input, emit_todos, exit_code, mcp_use};
use crate::clients::transcript::{CallEnd, EventSink, Route, ToolUse, TranscriptEvent};

const EXIT_CODE: &str = "Exit code ";
const REFUSALS: &[&str] = &[
    "The user doesn't want to",
    "Permission for this tool use was denied",
];
/// In a refusal, the user's words follow one of these. The terminal writes the first, and an IDE
/// the second.
const BEFORE_FEEDBACK: &[&str] = &["the user said:", "reason for the rejection:"];
const AFTER_FEEDBACK: &str = "\n\nNote: The user's next message";

/// Reads a `tool_use` block of `record`.
pub fn call(block: Json<'_>, record: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let (id, input) = (block.get("id").string()?, block.get("input"));
    let string = |key| input.get(key).string();
    let task = || {
        input
            .get("task_id")
            .or(input.get("bash_id"))
            .or(input.get("shell_id"))
            .id()
    };
    let mut begin = |tool: ToolUse<'_>| sink(TranscriptEvent::Call { id: &id, tool });
    match block.get("name").word() {
        "Bash" | "PowerShell" => begin(ToolUse::Shell {
            script: &string("command")?,
            folder: record.get("cwd").string().as_deref(),
        }),
        "Read" => begin(ToolUse::Read(&string("file_path")?)),
        "Edit" | "MultiEdit" | "Write" => begin(ToolUse::Edit(&[&string("file_path")?])),
        "NotebookEdit" => begin(ToolUse::Edit(&[&string("notebook_path")?])),
        "ExitPlanMode" => begin(ToolUse::ProposePlan(&string("plan").unwrap_or_default())),
        "TaskOutput" | "BashOutput" => begin(ToolUse::Poll(&task()?)),
        "TaskStop" | "KillShell" | "KillBash" => {
            begin(ToolUse::Poll(&task()?));
            emit_end(&id, CallEnd::Stopped, sink);
        }
        "TodoWrite" => emit_todos(input.get("todos"), "content", sink),
        "TaskUpdate" => sink(TranscriptEvent::Todo {
            id: &input.get("taskId").id()?,
            text: string("subject").as_deref(),
            status: string("status").as_deref(),
        }),
        name => begin(mcp_use(name, input)?),
    }
    Some(())
}

/// Reads a `tool_result` block of `record`.
pub fn result(block: Json<'_>, record: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let (id, content) = (block.get("tool_use_id").string()?, block.get("content"));
    // The client's own account of the same result.
    let details = record.get("toolUseResult");
    if block.get("is_error").is_true() {
        if let Some(words) = feedback(content, record) {
            emit_input(&words, Route::Refusal(&id), sink);
        }
        error(&id, content, details, sink);
        return Some(());
    }
    let task = details.get("task").or(details);
    let background = details.get("backgroundTaskId").id();
    let polled = task.get("task_id").or(task.get("shellId")).id();
    let end = match (&background, &polled) {
        (Some(process), _) => CallEnd::Running(process),
        (_, Some(process)) => task_end(
            process,
            task.get("status").word(),
            task.get("exitCode").number(),
        ),
        _ if details.get("interrupted").is_true() => CallEnd::Stopped,
        _ => CallEnd::Succeeded,
    };
    let printed = if polled.is_some() {
        task.get("output").or(content)
    } else {
        content
    };
    sink(TranscriptEvent::Result {
        id: &id,
        end,
        output: &|| printed.joined_text(),
    });

    answers(details, sink);
    // The user may have edited the plan, and some versions leave it out of the call.
    if details.get("isAgent").exists()
        && let Some(plan) = details.get("plan").string()
    {
        emit_input(plan.trim(), Route::Plan, sink);
    }
    created_task(content, sink)
}

/// Emits the todo item that a result announces, as only the result has the new item's id.
fn created_task(content: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    const START: &str = "Task #";
    if content.text_start(START.len()) != START {
        return None;
    }
    let text = content.joined_text();
    let (id, subject) = text
        .strip_prefix(START)?
        .split_once(" created successfully: ")?;
    sink(TranscriptEvent::Todo {
        id,
        text: subject.lines().next(),
        status: Some("pending"),
    });
    Some(())
}

/// Returns what the user typed, if this error is their refusal of the call.
fn feedback(content: Json<'_>, record: Json<'_>) -> Option<String> {
    let has_preamble = starts_with_any(&content.text_start(100), REFUSALS);
    // A program that drives the client may pass the words on with nothing around them.
    let is_bare = record.get("holdsPersonsWords").is_true()
        && record.get("permissionDecision").get("source").word() == "user_reject";
    if !has_preamble && !is_bare {
        return None;
    }
    let text = unwrapped(&content.joined_text(), &["system-reminder"]);
    let words = if has_preamble {
        let splits = BEFORE_FEEDBACK
            .iter()
            .filter_map(|end| text.split_once(end));
        splits.min_by_key(|(preamble, _)| preamble.len())?.1
    } else {
        &text
    };
    let words = words.split(AFTER_FEEDBACK).next()?.trim();
    (!words.is_empty()).then(|| words.to_owned())
}

/// A command that ran reports its exit code. Any other error is a call that did nothing:
/// it was refused, cancelled, blocked by a hook, or malformed.
fn error(id: &str, content: Json<'_>, details: Json<'_>, sink: EventSink<'_>) {
    let start = content.text_start(100);
    let end = match exit_code(&start, EXIT_CODE) {
        _ if details.get("interrupted").is_true() => CallEnd::Stopped,
        Some((_, rest)) if rest.starts_with("[Request interrupted") => CallEnd::Stopped,
        Some((code, _)) => CallEnd::Failed(Some(code)),
        None if start.starts_with("Command timed out") => CallEnd::Failed(None),
        None => CallEnd::Stopped,
    };
    let output = || {
        let text = content.joined_text();
        exit_code(&text, EXIT_CODE)
            .map_or(&*text, |(_, printed)| printed)
            .to_owned()
    };
    sink(TranscriptEvent::Result {
        id,
        end,
        output: &output,
    });
}

/// Emits the answers to `AskUserQuestion`, each with the notes that the user added to it.
fn answers(details: Json<'_>, sink: EventSink<'_>) {
    for (question, answer) in details.get("answers").fields() {
        let mut annotations = details.get("annotations").fields();
        let annotation = annotations.find(|(about, _)| about.source() == question.source());
        let notes = annotation.map(|(_, annotation)| annotation.get("notes"));
        let parts = [answer].into_iter().chain(answer.items()).chain(notes);
        let mut parts: Vec<_> = parts
            .filter_map(Json::string)
            .filter(|part| !part.is_empty())
            .collect();
        parts.dedup();
        if let Some(question) = question.string().filter(|_| !parts.is_empty()) {
            emit_input(&parts.join("; "), Route::Answer(&question), sink);
        }
    }
}

/// Reads the notice that a background task has ended, as a poll of that task and its result.
pub fn task_notification(text: &str, sink: EventSink<'_>) -> Option<()> {
    let notice = text.trim_start().strip_prefix("<task-notification>")?;
    let (task, status) = (element(notice, "task-id")?, element(notice, "status")?);
    let code = element(notice, "summary").and_then(|summary| {
        let (_, code) = summary.rsplit_once("exit code ")?;
        code.trim_end_matches(')').parse().ok()
    });
    sink(TranscriptEvent::Call {
        id: task,
        tool: ToolUse::Poll(task),
    });
    emit_end(task, task_end(task, status, code), sink);
    Some(())
}

fn task_end<'a>(task: &'a str, status: &str, code: Option<i64>) -> CallEnd<'a> {
    match status {
        "running" | "pending" => CallEnd::Running(task),
        "completed" => CallEnd::of_exit_code(code.unwrap_or(0)),
        "failed" => CallEnd::Failed(code),
        _ => CallEnd::Stopped,
    }
}
