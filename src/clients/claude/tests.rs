//! The transcript reader, on records in the shapes that Claude Code writes.

use serde_json::{Value, json};

use super::Claude;
use crate::clients::transcript::testing::{assert_survives_damage, read_in_batches, shown};

fn user(content: impl Into<Value>) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content.into()}})
}

fn call(id: &str, name: &str, input: Value, is_error: bool, output: &str) -> [Value; 2] {
    let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
    let result = if is_error {
        json!({"type": "tool_result", "content": output, "is_error": true, "tool_use_id": id})
    } else {
        json!({"tool_use_id": id, "type": "tool_result", "content": output})
    };
    [
        json!({"message": {"role": "assistant", "content": [call]}, "type": "assistant"}),
        user(json!([result])),
    ]
}

fn session() -> Vec<Value> {
    let mut records = vec![
        json!({"type": "api-request-blob", "message": {"role": "user", "content": "a copy"}}),
        user("Add login; the password is hunter2"),
        json!({"type": "user", "isMeta": true, "message": {"content": "a skill's text"}}),
        json!({"type": "user", "isCompactSummary": true, "message": {"content": "a summary"}}),
        json!({"type": "user", "isSidechain": true, "message": {"content": "a subagent's task"}}),
        json!({"attachment": {"type": "hook_additional_context", "content": ["restored"]}}),
        json!({"attachment": {"type": "queued_command", "prompt": "Never log tokens"}}),
    ];
    let calls = [
        call(
            "t1",
            "Write",
            json!({"file_path": "/repo/a.py"}),
            false,
            "ok",
        ),
        call(
            "t2",
            "Edit",
            json!({"file_path": "/repo/refused.py"}),
            true,
            "no match",
        ),
        call(
            "t3",
            "Edit",
            json!({"file_path": "/elsewhere/b.py"}),
            false,
            "ok",
        ),
        call(
            "t4",
            "TaskCreate",
            json!({}),
            false,
            "Task #1 created successfully: model",
        ),
        call(
            "t5",
            "TaskCreate",
            json!({}),
            false,
            "Task #2 created successfully: routes",
        ),
        call(
            "t6",
            "TaskUpdate",
            json!({"taskId": "1", "status": "completed"}),
            false,
            "",
        ),
        call(
            "t7",
            "Bash",
            json!({"command": "pytest"}),
            true,
            "Exit code 1\n2 failed",
        ),
        call(
            "t8",
            "Bash",
            json!({"command": "rm x"}),
            true,
            "The user doesn't want to",
        ),
        call(
            "t9",
            "Bash",
            json!({"command": "gh issue create"}),
            false,
            "https://example.com/a/b/issues/57",
        ),
        call(
            "t10",
            "Bash",
            json!({"command": "gh issue view 3"}),
            false,
            "https://example.com/a/b/issues/3",
        ),
    ];
    records.extend(calls.into_iter().flatten());
    records.push(
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}}),
    );
    records
}

#[test]
fn a_session_becomes_a_trace() {
    insta::assert_snapshot!(shown(&Claude, &session()), @r"
    User's first request: Add login; the password is ***
    User's later requests: Never log tokens
    Todo list: routes
    Last failing command: pytest (exit 1): 2 failed
    Edited files: a.py
    Created issues: https://example.com/a/b/issues/57
    Last reply: Done.
    Todo items done: model
    ");
}

#[test]
fn a_command_that_passes_later_is_no_longer_failing() {
    let run = |id, failed| {
        call(
            id,
            "Bash",
            json!({"command": "make"}),
            failed,
            "Exit code 2",
        )
    };
    assert_eq!(
        shown(&Claude, &run("a", true)),
        "Last failing command: make (exit 2)"
    );
    assert_eq!(
        shown(&Claude, &[run("a", true), run("b", false)].concat()),
        ""
    );
}

#[test]
fn a_long_session_keeps_its_goal_and_constraints_in_a_small_trace() {
    let mut records = vec![user("Build the importer"), user("Never touch the schema")];
    for n in 0..300 {
        records.push(user(format!("Now do step {n}. {}", "detail ".repeat(300))));
        records.extend(call(
            "t",
            "Write",
            json!({"file_path": format!("f{n}")}),
            false,
            "",
        ));
    }
    let trace = read_in_batches(&Claude, &records, 50);
    let lists = trace.lists();
    assert_eq!(
        [&lists[0].lines[0], &lists[1].lines[0]],
        ["Build the importer", "Never touch the schema"]
    );
    assert!(
        lists[1]
            .lines
            .last()
            .unwrap()
            .starts_with("Now do step 299.")
    );
    assert!(serde_json::to_string(&trace).unwrap().len() < 16 * 1024);
}

#[test]
fn a_damaged_record_does_not_affect_the_others() {
    assert_survives_damage(&Claude, &session());
}
