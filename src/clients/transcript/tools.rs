//! What the clients' tools have in common.

use super::json::Json;
use super::{CallEnd, EventSink, TranscriptEvent};

/// Whether an MCP tool with this name and these arguments opens an issue.
pub fn creates_issue(name: &str, arguments: Json<'_>) -> bool {
    name.ends_with("create_issue")
        || (name.ends_with("issue_write") && arguments.get("method").word() == "create")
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

/// Gives a whole todo list, whose items have their text under `text_key`.
pub fn give_todos(list: Json<'_>, text_key: &str, sink: EventSink<'_>) {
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

/// Gives the result of a call whose output is not recorded.
pub fn give_end(id: &str, end: CallEnd<'_>, sink: EventSink<'_>) {
    sink(TranscriptEvent::Result {
        id,
        end,
        output: &String::new,
    });
}
