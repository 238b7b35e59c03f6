//! What the clients' tools have in common.

use super::json::Json;
use super::{CallEnd, EventSink, Route, ToolUse, TranscriptEvent, UserInput};

/// Returns what an MCP tool with this name and these arguments does, if the trace cares.
pub fn mcp_use(name: &str, arguments: Json<'_>) -> Option<ToolUse<'static>> {
    let creates_issue = name.ends_with("create_issue")
        || (name.ends_with("issue_write") && arguments.get("method").word() == "create");
    if creates_issue {
        Some(ToolUse::CreateIssue)
    } else {
        is_our_tool(name).then_some(ToolUse::Checkpoint)
    }
}

/// Whether this is a client's name for the `save` or `recall` of our MCP server.
pub fn is_our_tool(name: &str) -> bool {
    let server = name.strip_suffix("save").or(name.strip_suffix("recall"));
    server.is_some_and(|server| {
        let server = server.trim_end_matches(['_', '-']);
        server.ends_with("ckpt-issue") || server.ends_with("ckpt_issue")
    })
}

/// Emits a call that applies a patch in the `*** Begin Patch` format.
pub fn emit_patch(id: &str, patch: &str, sink: EventSink<'_>) {
    let paths: Vec<_> = patched_files(patch).collect();
    sink(TranscriptEvent::Call {
        id,
        tool: ToolUse::Edit(&paths),
    });
}

/// Returns the files that a patch in the `*** Begin Patch` format changes.
pub fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    const HEADERS: [&str; 4] = [
        "*** Add File: ",
        "*** Update File: ",
        "*** Delete File: ",
        "*** Move to: ",
    ];
    let paths = patch
        .lines()
        .filter_map(|line| HEADERS.iter().find_map(|header| line.strip_prefix(header)));
    paths.map(str::trim)
}

/// Reads the exit code on the first line of `text`, and returns it with the lines after.
pub fn exit_code<'a>(text: &'a str, label: &str) -> Option<(i64, &'a str)> {
    let rest = text.strip_prefix(label)?;
    let (code, after) = rest.split_once('\n').unwrap_or((rest, ""));
    Some((code.trim().parse().ok()?, after))
}

/// Emits a whole todo list, whose items have their text under `text_key`.
pub fn emit_todos(list: Json<'_>, text_key: &str, sink: EventSink<'_>) {
    // Only a real list may clear the one before it.
    if !list.source().starts_with(b"[") {
        return;
    }
    let items = list
        .items()
        .filter_map(|item| Some((item.get(text_key).string()?, item.get("status").word())));
    let items: Vec<_> = items.collect();
    let pairs: Vec<_> = items
        .iter()
        .map(|(text, status)| (&**text, *status))
        .collect();
    sink(TranscriptEvent::Todos(&pairs));
}

/// Emits words of the user's that have no message id, such as an answer or a refusal.
pub fn emit_input(text: &str, route: Route<'_>, sink: EventSink<'_>) {
    sink(TranscriptEvent::Said(UserInput::new(text, route)));
}

/// Emits the result of a call whose output is not recorded.
pub fn emit_end(id: &str, end: CallEnd<'_>, sink: EventSink<'_>) {
    sink(TranscriptEvent::Result {
        id,
        end,
        output: &String::new,
    });
}
