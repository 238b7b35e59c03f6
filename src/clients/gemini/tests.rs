//! The transcript reader, on records in the shapes that Gemini CLI writes.

use serde_json::{Value, json};

use super::Gemini;
use crate::clients::transcript::testing::{assert_survives_damage, read_in_batches, shown};

fn message(id: &str, kind: &str, text: &str) -> Value {
    json!({"id": id, "type": kind, "content": [{"text": text}]})
}

fn session() -> Vec<Value> {
    let call = |name, args, status, output| {
        let result = json!([{"functionResponse": {"response": {"output": output}}}]);
        json!({"id": "m", "type": "gemini", "content": "", "toolCalls": [{"name": name, "args": args, "status": status, "result": result}]})
    };
    let failed = "<untrusted_context>\nOutput: 2 failed\nExit Code: 1\n</untrusted_context><hook_context>restored</hook_context>";
    vec![
        message(
            "1",
            "user",
            "<hook_context>restored</hook_context>\n\nAdd login",
        ),
        call(
            "write_file",
            json!({"file_path": "refused.py"}),
            "cancelled",
            "",
        ),
        call("write_file", json!({"file_path": "a.py"}), "success", ""),
        call(
            "write_todos",
            json!({"todos": [{"description": "routes", "status": "pending"}]}),
            "success",
            "",
        ),
        call(
            "run_shell_command",
            json!({"command": "pytest"}),
            "success",
            failed,
        ),
        message("2", "gemini", "Done."),
        message("3", "user", "Use bcrypt"),
        message("4", "user", "a summary with no wrapper"),
        message("5", "gemini", "Got it. Thanks for the additional context!"),
        message("6", "user", "<state_snapshot>a summary</state_snapshot>"),
        message("7", "gemini", "Got it. Thanks for the additional context!"),
    ]
}

#[test]
fn a_session_becomes_a_trace() {
    insta::assert_snapshot!(shown(&Gemini, &session()), @r"
    User's first request: Add login
    User's later requests: Use bcrypt
    Todo list: routes
    Last failing command: pytest (exit 1): 2 failed
    Edited files: a.py
    Last reply: Done.
    ");
}

#[test]
fn only_some_of_what_gemini_removes_is_a_compaction() {
    let is_compaction = |records: usize, patch: Value| {
        let mut records = session()[..records].to_vec();
        records.push(json!({ "$patch": patch }));
        read_in_batches(&Gemini, &records, 1)
            .loss()
            .map(|loss| loss.is_compaction)
    };
    let (before_summary, after_summary) = (7, 9);
    let repair = json!({"updates": [], "removeIds": ["1"]});
    assert_eq!(
        is_compaction(after_summary, json!({"removeIds": ["1", "2"]})),
        Some(true)
    );
    assert_eq!(is_compaction(after_summary, repair.clone()), Some(true));
    assert_eq!(is_compaction(before_summary, repair), Some(false));
    assert_eq!(
        is_compaction(before_summary, json!({"removeIds": ["3"]})),
        None,
        "an undone turn"
    );
}

#[test]
fn a_damaged_record_does_not_affect_the_others() {
    assert_survives_damage(&Gemini, &session());
}
