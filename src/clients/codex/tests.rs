//! The transcript reader, on records in the shapes that Codex writes.

use serde_json::{Value, json};

use super::Codex;
use crate::clients::trace::testing::assert_same_in_any_batches;
use crate::clients::transcript::testing::{assert_survives_damage, events};

fn item(payload: Value) -> Value {
    json!({"type": "response_item", "payload": payload})
}

fn event(payload: Value) -> Value {
    json!({"type": "event_msg", "payload": payload})
}

fn parts(texts: &[&str]) -> Value {
    texts.iter().map(|text| json!({"text": text})).collect()
}

fn message(role: &str, texts: &[&str]) -> Value {
    item(json!({"type": "message", "role": role, "content": parts(texts)}))
}

fn call(id: &str, name: &str, arguments: Value) -> Value {
    let arguments = arguments.to_string();
    item(json!({"type": "function_call", "name": name, "arguments": arguments, "call_id": id}))
}

fn custom_call(id: &str, name: &str, input: &str) -> Value {
    item(json!({"type": "custom_tool_call", "name": name, "input": input, "call_id": id}))
}

fn output(id: &str, output: impl Into<Value>) -> Value {
    item(json!({"type": "function_call_output", "call_id": id, "output": output.into()}))
}

fn completed(item: Value) -> Value {
    event(json!({"type": "item_completed", "item": item}))
}

fn user_messages() -> Vec<Value> {
    let mut labelled = message("user", &["Rules of the app", "<task>Add login</task>"]);
    labelled["ordinal"] = 7.into();
    labelled["payload"]["internal_chat_message_metadata_passthrough"] =
        json!({"content_item_kinds": ["app.rules", "user.text"]});
    let goal = |status| json!({"objective": "Use UUID keys", "status": status});
    let answers = json!({"answers": {"queue_broker": {"answers": ["Redis", "user_note: v7"]}}});
    let reply = r#"<send_user_message_question_reply>[{"question":"Port?","answer":"80"}]</send_user_message_question_reply>"#;
    vec![
        labelled,
        json!({"type": "session_meta", "payload": {"history_base": {"end_ordinal_exclusive": 5}}}),
        message(
            "user",
            &["<image name=[Image #1]>", "</image>", "Match this"],
        ),
        message(
            "user",
            &["# Context from my IDE setup:\na.py\n## My request for Codex:\nFix it"],
        ),
        event(json!({"type": "user_message", "message": "<task>Add tests</task>"})),
        event(json!({"type": "thread_rolled_back", "num_turns": 2})),
        event(json!({"type": "thread_goal_updated", "goal": goal("active")})),
        event(json!({"type": "thread_goal_updated", "goal": goal("complete")})),
        output("c1", answers.to_string()),
        message("user", &[reply]),
        completed(json!({"type": "Plan", "id": "p1", "text": "# Refunds"})),
        message("user", &["Implement the plan."]),
        event(json!({"type": "user_message", "message": "Implement the plan."})),
        message("user", &["PLEASE IMPLEMENT THIS PLAN:\n# Exports"]),
    ]
}

fn work() -> Vec<Value> {
    let wrapped = json!({"output": "Success.", "metadata": {"exit_code": 0}});
    let echoed = "Command: echo 'Output:\nProcess exited with code 9\n'\nWall time: 1 seconds\n\
        Process exited with code 1\nOutput:\n2 failed";
    let script = r#"// it's slow
        text(await tools.exec_command({cmd: "grep \"cmd: 'x'\" a", "workdir": '/repo'}));
        await tools.update_plan({plan: [{step: `docs`, status: "pending"}]});"#;
    let printed = r#"{"wall_time_seconds":0.1,"exit_code":2,"output":"no a"}"#;
    let changes = json!({"/repo/a.py": {"move_path": "/repo/b.py"}});
    let usage = json!({"last_token_usage": {"input_tokens": 900}, "model_context_window": 4000});
    let kept = [
        message("user", &["Add login"]),
        message("developer", &["rules"]),
    ];
    let kept = kept.map(|record| record["payload"].clone());
    vec![
        custom_call(
            "c1",
            "apply_patch",
            "*** Add File: a.py\n+*** Add File: no\n",
        ),
        output("c1", wrapped.to_string()),
        output("c2", "apply_patch verification failed"),
        event(
            json!({"type": "patch_apply_end", "call_id": "e1", "success": true, "changes": changes}),
        ),
        completed(
            json!({"type": "FileChange", "id": "e2", "status": "declined", "changes": {"c.py": {}}}),
        ),
        call(
            "c3",
            "shell",
            json!({"command": ["apply_patch", "*** Delete File: d.py"]}),
        ),
        call(
            "c4",
            "exec_command",
            json!({"cmd": "pytest", "workdir": "/repo"}),
        ),
        output("c4", "Process running with session ID 9\nOutput:\n"),
        call("c5", "write_stdin", json!({"session_id": 9})),
        output("c5", echoed),
        call("c6", "shell", json!({"command": ["ls", "a b"]})),
        output("c6", "aborted by user after 3s"),
        completed(json!({
            "type": "CommandExecution", "id": "e3", "command": ["bash", "-lc", "make"],
            "cwd": "file:///my%20repo", "aggregated_output": "ok", "exit_code": 0,
        })),
        custom_call("c7", "exec", script),
        output("c7", "Script running with cell ID 3\nOutput:\n"),
        call("c8", "wait", json!({"cell_id": "3"})),
        output("c8", parts(&["Script completed\nOutput:\n", printed])),
        call(
            "c9",
            "update_plan",
            json!({"plan": [{"step": "routes", "status": "in_progress"}]}),
        ),
        call("c10", "mcp__forge__create_issue", json!({})),
        message("assistant", &["Done."]),
        event(json!({"type": "token_count", "info": usage})),
        json!({"type": "compacted", "payload": {"message": "", "replacement_history": kept}}),
        json!({"type": "compacted", "payload": {"message": "Work went on."}}),
    ]
}

#[test]
fn the_user_is_heard_by_every_route() {
    insta::assert_snapshot!(events(&Codex, &user_messages()), @r##"
    Said Prompt "<task>Add login</task>" ordinal=7
    TakenBack FromOrdinal(5)
    Said Prompt "Match this"
    Said Prompt "Fix it"
    Said Prompt "<task>Add tests</task>"
    TakenBack Turns(2)
    Said Goal "Use UUID keys"
    GoalCleared
    Said Answer("queue broker") "Redis; v7"
    Result c1 Succeeded "{\"answers\":{\"queue_broker\":{\"answers\":[\"Redis\",\"user_note: v7\"]}}}"
    Said Answer("Port?") "80"
    Call p1 ProposePlan("# Refunds")
    Said Prompt "Implement the plan."
    PlanApproved
    Said Prompt "Implement the plan."
    Said Plan "# Exports"
    "##);
}

#[test]
fn calls_and_results_become_events() {
    insta::assert_snapshot!(events(&Codex, &work()), @r#"
    Call c1 Edit(["a.py"])
    Result c1 Succeeded "Success."
    Result c2 Stopped "apply_patch verification failed"
    Call e1 Edit(["/repo/a.py", "/repo/b.py"])
    Result e1 Succeeded ""
    Call e2 Edit(["c.py"])
    Result e2 Stopped ""
    Call c3 Edit(["d.py"])
    Call c4 Shell { script: "pytest", folder: Some("/repo") }
    Result c4 Running("9") ""
    Call c5 Poll("9")
    Result c5 Failed(Some(1)) "2 failed"
    Call c6 Shell { script: "ls 'a b'", folder: None }
    Result c6 Stopped "aborted by user after 3s"
    Call e3 Shell { script: "make", folder: Some("/my repo") }
    Result e3 Succeeded "ok"
    Todos [("docs", "pending")]
    Call c7 Shell { script: "grep \"cmd: 'x'\" a", folder: Some("/repo") }
    Result c7 Running("3") ""
    Call c8 Poll("3")
    Result c8 Failed(Some(2)) "no a"
    Todos [("routes", "in_progress")]
    Call c10 CreateIssue
    Reply "Done."
    ContextWindow 4000
    ContextSize 900
    Summary "Add login" is_whole=false
    Summary "Work went on." is_whole=true
    "#);
}

#[test]
fn what_others_wrote_gives_nothing() {
    let mut summary = message("assistant", &["a summary"]);
    summary["metadata"] = json!({"compaction_output": true});
    let records = [
        summary,
        message("developer", &["restored"]),
        message(
            "user",
            &[
                "# AGENTS.md instructions for /repo",
                "<new_notice>x</new_notice>",
            ],
        ),
        message("user", &["<user_action>review</user_action>"]),
        message("user", &["$checkpoint"]),
        event(json!({"type": "user_message", "message": "<ckpt-issue>restored</ckpt-issue>"})),
        event(json!({"type": "token_count", "info": null})),
    ];
    assert_eq!(events(&Codex, &records), "");
}

#[test]
fn a_damaged_record_does_no_harm() {
    assert_survives_damage(&Codex, &[user_messages(), work()].concat());
}

#[test]
fn the_trace_does_not_depend_on_when_hooks_ran() {
    assert_same_in_any_batches(&Codex, &[user_messages(), work()].concat());
}
