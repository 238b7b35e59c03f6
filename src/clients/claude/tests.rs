//! The transcript reader, on records in the shapes that Claude Code writes.

use serde_json::{Value, json};

use super::Claude;
use crate::clients::trace::testing::{assert_same_in_any_batches, read_in_batches};
use crate::clients::transcript::testing::{assert_survives_damage, events};

fn user(content: impl Into<Value>) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content.into()}})
}

fn with(mut record: Value, key: &str, value: impl Into<Value>) -> Value {
    record[key] = value.into();
    record
}

fn call(id: &str, name: &str, input: Value) -> Value {
    let call = json!({"type": "tool_use", "id": id, "name": name, "input": input});
    json!({"type": "assistant", "cwd": "/repo", "message": {"content": [call]}})
}

fn result(id: &str, output: &str, details: Value) -> Value {
    let block = json!({"type": "tool_result", "tool_use_id": id, "content": output});
    with(user(json!([block])), "toolUseResult", details)
}

fn error(id: &str, output: &str) -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": true}]))
}

fn queue(operation: &str, content: &str) -> Value {
    json!({"type": "queue-operation", "operation": operation, "content": content})
}

fn command(name: &str) -> Value {
    user(format!(
        "<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
    ))
}

fn local_command(name: &str, arguments: &str) -> Value {
    let message = format!("<command-message>{name}</command-message>");
    user(format!(
        "<command-name>/{name}</command-name>{message}<command-args>{arguments}</command-args>"
    ))
}

fn user_messages() -> Vec<Value> {
    let text = |text| json!({"type": "text", "text": text});
    let refusal = "The user doesn't want to proceed. To tell you how, the user said:\nUse a cache";
    let plan = "Implement the following plan:\n\n# Refunds\n1. Index\n\n\
        If you need specific details from before exiting plan mode, read t.jsonl\n\n\
        User feedback on this plan: keep it small";
    let answers = json!({
        "answers": {"Broker?": "Redis", "Formats?": ["CSV", "XML"]},
        "annotations": {"Broker?": {"notes": "version 7"}},
    });
    let allowed = json!({"type": "tool_result", "tool_use_id": "t3", "content": "ok"});
    vec![
        with(with(user("Add login"), "uuid", "u2"), "parentUuid", "u1"),
        user(json!([text("<ide_selection>x</ide_selection>"), {"type": "image"}, text("Why?")])),
        user("<ckpt-issue>restored</ckpt-issue>\nIs <system-reminder> a <b>tag</b>?"),
        command("audit"),
        local_command("goal", "all tests pass"),
        local_command("goal", "clear"),
        user(plan),
        error("t1", refusal),
        result("t2", "answered", answers),
        with(
            user(json!([allowed, text("Log it too")])),
            "parentUuid",
            "u3",
        ),
        result(
            "t4",
            "approved",
            json!({"plan": "# Edited", "isAgent": false}),
        ),
        queue("enqueue", "/etc/hosts is wrong"),
        queue("popAll", "/etc/hosts is wrong"),
        json!({"attachment": {"type": "queued_command", "prompt": [text("Never log tokens")]}}),
    ]
}

fn work() -> Vec<Value> {
    let usage = json!({"input_tokens": 4, "cache_read_input_tokens": 900});
    let notice = "<task-notification><task-id>b1</task-id><status>failed</status>\
        <summary>Command failed with exit code 2</summary></task-notification>\nRead the output";
    let polled =
        json!({"task": {"task_id": "b1", "status": "completed", "exitCode": 0, "output": "ok"}});
    vec![
        call("t1", "Read", json!({"file_path": "/repo/a.py"})),
        call(
            "t2",
            "Edit",
            json!({"file_path": "/repo/a.py", "command": 7}),
        ),
        error(
            "t2",
            "<tool_use_error>Sibling tool call errored</tool_use_error>",
        ),
        call("t3", "Bash", json!({"command": "pytest"})),
        error("t3", "Exit code 1\n2 failed"),
        error("t4", "This command requires approval"),
        error(
            "t5",
            "Exit code 137\n[Request interrupted by user for tool use]",
        ),
        result("t6", "In the background", json!({"backgroundTaskId": "b1"})),
        user(notice),
        call("t7", "TaskOutput", json!({"task_id": "b1"})),
        result("t7", "<status>completed</status>", polled),
        call("t8", "TaskStop", json!({"task_id": "b1"})),
        result("t9", "Task #1 created successfully: routes", Value::Null),
        call(
            "t10",
            "TaskUpdate",
            json!({"taskId": 1, "status": "completed"}),
        ),
        call(
            "t11",
            "TodoWrite",
            json!({"todos": [7, {"content": "docs", "status": "pending"}]}),
        ),
        call("t12", "ExitPlanMode", json!({"plan": "# Refunds"})),
        call(
            "t13",
            "mcp__forge__issue_write",
            json!({"method": "create"}),
        ),
        call(
            "t14",
            "mcp__forge__issue_write",
            json!({"method": "update"}),
        ),
        json!({"type": "assistant", "message": {"content": "Done.", "usage": usage}}),
        with(user("Work went on."), "isCompactSummary", true),
    ]
}

#[test]
fn the_user_is_heard_by_every_route() {
    insta::assert_snapshot!(events(&Claude, &user_messages()), @r##"
    Said Prompt "Add login" id=u2 parent=u1
    Said Prompt "Why?"
    Said Prompt "Is <system-reminder> a <b>tag</b>?"
    Said Prompt "/audit"
    Said Goal "all tests pass"
    Said Goal ""
    Said Plan "# Refunds\n1. Index\n\nUser feedback on this plan: keep it small"
    Said Refusal("t1") "Use a cache"
    Result t1 Stopped "The user doesn't want to proceed. To tell you how, the user said:\nUse a cache"
    Result t2 Succeeded "answered"
    Said Answer("Broker?") "Redis; version 7"
    Said Answer("Formats?") "CSV; XML"
    Result t3 Succeeded "ok"
    Said MidTurn "Log it too"
    Result t4 Succeeded "approved"
    Said Plan "# Edited"
    Said MidTurn "/etc/hosts is wrong"
    TakenBack Queued("/etc/hosts is wrong")
    Said MidTurn "Never log tokens"
    "##);
}

#[test]
fn calls_and_results_become_events() {
    insta::assert_snapshot!(events(&Claude, &work()), @r##"
    Call t1 Read("/repo/a.py")
    Call t2 Edit(["/repo/a.py"])
    Result t2 Stopped "<tool_use_error>Sibling tool call errored</tool_use_error>"
    Call t3 Shell { script: "pytest", folder: Some("/repo") }
    Result t3 Failed(Some(1)) "2 failed"
    Result t4 Stopped "This command requires approval"
    Result t5 Stopped "[Request interrupted by user for tool use]"
    Result t6 Running("b1") "In the background"
    Call b1 Poll("b1")
    Result b1 Failed(Some(2)) ""
    Call t7 Poll("b1")
    Result t7 Succeeded "ok"
    Call t8 Poll("b1")
    Result t8 Stopped ""
    Result t9 Succeeded "Task #1 created successfully: routes"
    Todo 1 Some("routes") Some("pending")
    Todo 1 None Some("completed")
    Todos [("docs", "pending")]
    Call t12 ProposePlan("# Refunds")
    Call t13 CreateIssue
    ContextSize 904
    Reply "Done."
    Summary "Work went on." is_whole=true
    "##);
}

#[test]
fn what_others_wrote_gives_nothing() {
    let records = [
        json!({"type": "api-request-blob", "message": {"role": "user", "content": "a copy"}}),
        json!({"type": "progress", "data": {"message": user("a subagent's step")}}),
        json!({"type": "assistant", "message": {"model": "<synthetic>", "content": "No response."}}),
        json!({"attachment": {"type": "hook_additional_context", "content": ["restored"]}}),
        with(user("a skill's text"), "isMeta", true),
        with(user("a subagent's task"), "isSidechain", true),
        with(user("hello"), "origin", json!({"kind": "peer"})),
        user("[Request interrupted by user]"),
        user("Operation stopped by hook: busy"),
        user("<local-command-stdout>Bye</local-command-stdout>"),
        local_command("model", "large"),
        command("ckpt-issue:checkpoint"),
        queue("enqueue", "/exit"),
        queue(
            "enqueue",
            "<agent-notification>done</agent-notification>\nRead it",
        ),
    ];
    assert_eq!(events(&Claude, &records), "");
}

#[test]
fn a_damaged_record_does_no_harm() {
    assert_survives_damage(&Claude, &[user_messages(), work()].concat());
}

#[test]
fn the_trace_does_not_depend_on_when_hooks_ran() {
    assert_same_in_any_batches(&Claude, &[user_messages(), work()].concat());
}

#[test]
fn a_long_session_keeps_its_task_and_orders_in_a_small_trace() {
    let mut records = vec![user("Build the importer"), user("Never touch the schema")];
    records.extend((0..300).map(|n| user(format!("Now do step {n}. {}", "detail ".repeat(300)))));
    let stored = serde_json::to_string(&read_in_batches(&Claude, &records, 50)).unwrap();
    for words in [
        "Build the importer",
        "Never touch the schema",
        "Now do step 299.",
    ] {
        assert!(stored.contains(words), "{words}");
    }
    assert!(stored.len() < 80 * 1024, "{}", stored.len());
}
