//! The transcript reader, on records in the shapes that Gemini CLI writes.

use serde_json::{Value, json};

use super::Gemini;
use crate::clients::trace::testing::{assert_same_in_any_batches, read_in_batches};
use crate::clients::transcript::testing::{assert_survives_damage, events};

fn message(id: &str, kind: &str, text: &str) -> Value {
    json!({"id": id, "type": kind, "content": [{"text": text}]})
}

fn call(id: &str, name: &str, args: Value, status: &str, output: &str) -> Value {
    let result = json!([{"functionResponse": {"response": {"output": output}}}]);
    json!({"id": id, "name": name, "args": args, "status": status, "result": result})
}

fn conversation() -> Vec<Value> {
    let hint =
        "User steering update:\n<user_input>\nNo new deps\n</user_input>\nInternal instruction";
    let thinking = json!([{"text": "Hmm", "thought": true}, {"text": "Done."}]);
    vec![
        message(
            "1",
            "user",
            "<hook_context>restored</hook_context>\n\nAdd login",
        ),
        json!({"id": "2", "type": "user", "content": "Audit it all", "displayContent": "/audit"}),
        json!({"$rewindTo": "2"}),
        message(
            "3",
            "user",
            "Fix @a.py\n--- Content from referenced files ---\npass",
        ),
        json!({"id": "4", "type": "user", "content": [{"functionResponse": {}}, {"text": hint}]}),
        message(
            "5",
            "user",
            "System: Potential loop detected. Details: a repeated call.",
        ),
        json!({"id": "6", "type": "gemini", "content": thinking, "tokens": {"input": 900}}),
        message("7", "user", "<state_snapshot>a summary</state_snapshot>"),
        message("8", "gemini", "Got it. Thanks for the additional context!"),
        json!({"$patch": {"removeIds": ["1", "3"]}}),
        json!({"$patch": {"updates": [], "removeIds": ["4"]}}),
        json!({"$set": {"messages": [message("1", "user", "a copy")]}}),
    ]
}

fn work() -> Vec<Value> {
    let shell = |id, status, output| {
        call(
            id,
            "run_shell_command",
            json!({"command": "make", "dir_path": "api"}),
            status,
            output,
        )
    };
    let failed = "<untrusted_context>\nOutput: 2 failed\nExit Code: 1\nProcess Group PGID: 7\n\
        </untrusted_context><hook_context>restored</hook_context>";
    let file = || json!({"file_path": "a.py"});
    let todos = json!({"todos": [{"description": "routes", "status": "pending"}]});
    let questions = json!({"questions": [{"question": "Port?"}, {"question": "Broker?"}]});
    let rejected =
        "Plan rejected. User feedback: Too big\n\nThe plan is stored at: p.md\nRevise it.";
    let approved =
        "Plan approved.\n\nThe approved implementation plan is stored at: p.md\nRead it.";
    let calls = [
        call("c1", "read_file", file(), "success", ""),
        call("c2", "write_file", file(), "cancelled", ""),
        call("c3", "replace", file(), "executing", ""),
        shell("c4", "success", failed),
        shell("c5", "success", "Output: a log\nExit Code: 1\nthat goes on"),
        shell(
            "c6",
            "success",
            "Command moved to background (PID: 41). Output hidden.",
        ),
        shell("c7", "error", "Denied by policy"),
        call("c8", "write_todos", todos, "success", ""),
        call(
            "c9",
            "ask_user",
            questions,
            "success",
            r#"{"answers":{"1":"Redis"}}"#,
        ),
        call("c10", "exit_plan_mode", json!({}), "success", rejected),
        call("c11", "exit_plan_mode", json!({}), "success", approved),
        call(
            "c12",
            "create_issue",
            json!({}),
            "success",
            "https://example.com/a/b/issues/5",
        ),
    ];
    vec![json!({"id": "m", "type": "gemini", "content": "", "toolCalls": calls})]
}

#[test]
fn messages_become_events() {
    insta::assert_snapshot!(events(&Gemini, &conversation()), @r#"
    Message 1
    Said Prompt "Add login" id=1
    Message 2
    Said Prompt "/audit" id=2
    TakenBack From("2")
    Message 3
    Said Prompt "Fix @a.py" id=3
    Message 4
    Said MidTurn "No new deps" id=4
    Message 5
    Message 6
    Reply "Done."
    ContextSize 900
    Message 7
    Summary "<state_snapshot>a summary</state_snapshot>" is_whole=true
    Message 8
    LastWasSummary
    Dropped ["1", "3"] is_repair=false
    Dropped ["4"] is_repair=true
    "#);
}

#[test]
fn calls_and_results_become_events() {
    insta::assert_snapshot!(events(&Gemini, &work()), @r#"
    Message m
    Call c1 Read("a.py")
    Result c1 Succeeded ""
    Call c2 Edit(["a.py"])
    Result c2 Stopped ""
    Call c4 Shell { script: "make", folder: Some("api") }
    Result c4 Failed(Some(1)) "2 failed"
    Call c5 Shell { script: "make", folder: Some("api") }
    Result c5 Succeeded "a log\nExit Code: 1\nthat goes on"
    Call c6 Shell { script: "make", folder: Some("api") }
    Result c6 Running("41") ""
    Call c7 Shell { script: "make", folder: Some("api") }
    Result c7 Stopped "Denied by policy"
    Todos [("routes", "pending")]
    Said Answer("Broker?") "Redis"
    Call c10 ProposePlan("The plan in p.md")
    Said Refusal("c10") "Too big"
    Result c10 Stopped ""
    Call c11 ProposePlan("The plan in p.md")
    Result c11 Succeeded ""
    Call c12 CreateIssue
    Result c12 Succeeded "https://example.com/a/b/issues/5"
    "#);
}

#[test]
fn a_damaged_record_does_no_harm() {
    assert_survives_damage(&Gemini, &[conversation(), work()].concat());
}

#[test]
fn the_trace_does_not_depend_on_when_hooks_ran() {
    assert_same_in_any_batches(&Gemini, &[conversation(), work()].concat());
}

#[test]
fn only_some_of_what_gemini_removes_is_a_compaction() {
    let is_compaction = |records: usize, patch: Value| {
        let mut records = conversation()[..records].to_vec();
        records.push(json!({ "$patch": patch }));
        let loss = read_in_batches(&Gemini, &records, 1).context().loss;
        loss.map(|loss| loss.is_compaction)
    };
    let (before_summary, after_summary) = (7, 9);
    let repair = json!({"updates": [], "removeIds": ["1"]});
    assert_eq!(
        is_compaction(after_summary, json!({"removeIds": ["1", "3"]})),
        Some(true)
    );
    assert_eq!(is_compaction(after_summary, repair.clone()), Some(true));
    assert_eq!(is_compaction(before_summary, repair), Some(false));
    let undone_turn = json!({"removeIds": ["6"]});
    assert_eq!(is_compaction(before_summary, undone_turn), None);
}
