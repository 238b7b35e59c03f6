//! The transcript reader, on records in the shapes that Codex writes.

use serde_json::{Value, json};

use super::Codex;
use crate::clients::transcript::testing::{assert_survives_damage, shown};

fn session() -> Vec<Value> {
    let item = |payload| json!({"type": "response_item", "payload": payload});
    let message =
        |role, text| item(json!({"type": "message", "role": role, "content": [{"text": text}]}));
    let call = |id, name, arguments: Value| {
        item(
            json!({"type": "function_call", "name": name, "arguments": arguments.to_string(), "call_id": id}),
        )
    };
    let output =
        |id, text| item(json!({"type": "function_call_output", "call_id": id, "output": text}));
    let event =
        |item| json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}});
    let mut summary = message("assistant", "a summary");
    summary["metadata"] = json!({"compaction_output": true});
    vec![
        message("developer", "restored"),
        message("user", "<environment_context>here</environment_context>"),
        message("user", "Add login"),
        item(
            json!({"type": "custom_tool_call", "call_id": "c1", "name": "apply_patch", "input": "*** Add File: a.py\n+x\n"}),
        ),
        event(json!({"type": "FileChange", "changes": {"/repo/a.py": {}}, "status": "completed"})),
        output("c1", "Exit code: 0\nOutput:\nSuccess."),
        call(
            "c2",
            "update_plan",
            json!({"plan": [{"step": "routes", "status": "in_progress"}]}),
        ),
        call("c3", "exec_command", json!({"cmd": "gh issue create"})),
        output(
            "c3",
            "Process exited with code 0\nOutput:\nhttps://example.com/a/b/issues/57",
        ),
        call("c4", "exec_command", json!({"cmd": "pytest"})),
        output("c4", "Process running with session ID 9\nOutput:\n"),
        event(
            json!({"type": "CommandExecution", "id": "c4", "command": ["bash", "-lc", "pytest"], "aggregated_output": "2 failed", "exit_code": 1}),
        ),
        message("assistant", "Done."),
        summary,
        json!({"type": "compacted", "payload": {"history": [{"type": "message", "role": "user", "content": "old"}]}}),
    ]
}

#[test]
fn a_session_becomes_a_trace() {
    insta::assert_snapshot!(shown(&Codex, &session()), @r"
    User's first request: Add login
    Todo list: routes (in progress)
    Last failing command: pytest (exit 1): 2 failed
    Edited files: a.py
    Created issues: https://example.com/a/b/issues/57
    Last reply: Done.
    ");
}

#[test]
fn a_damaged_record_does_not_affect_the_others() {
    assert_survives_damage(&Codex, &session());
}
