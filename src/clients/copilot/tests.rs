//! The transcript reader, on records in the shapes that Copilot CLI writes.

use rstest::rstest;
use serde_json::{Value, json};

use super::Copilot;
use crate::clients::trace::Kept;
use crate::clients::trace::testing::{assert_same_in_any_batches, read_in_batches};
use crate::clients::transcript::testing::{assert_survives_damage, events};

fn record(kind: &str, data: Value) -> Value {
    json!({"type": kind, "data": data})
}

fn start(id: &str, tool: &str, arguments: Value) -> Value {
    record(
        "tool.execution_start",
        json!({"toolCallId": id, "toolName": tool, "arguments": arguments}),
    )
}

fn end(id: &str, content: &str, code: Option<i64>) -> Value {
    let mut data = json!({"toolCallId": id, "success": true, "result": {"content": content}});
    if let Some(code) = code {
        data["shellExecution"] = json!({"exitCode": code});
    }
    record("tool.execution_complete", data)
}

fn conversation() -> Vec<Value> {
    let usage = |kind| json!({"usage": {"interactionType": kind, "inputTokens": 900, "maxPromptTokens": 5000}});
    let guidance = "\n\nTool \"bash\" succeeded. Additional guidance from postToolUse hooks:\n<ckpt-issue>x</ckpt-issue>";
    vec![
        record(
            "user.message",
            json!({"content": "Fix the parser", "messageId": "m1", "delivery": "idle"}),
        ),
        record(
            "user.message",
            json!({"content": "A skill's text", "source": "skill-pdf"}),
        ),
        record(
            "user.message",
            json!({"content": "Keep going", "isAutopilotContinuation": true}),
        ),
        json!({"type": "user.message", "agentId": "helper", "data": {"content": "A subagent's task"}}),
        record("session.usage_record", usage("conversation-agent")),
        record("session.usage_record", usage("conversation-compaction")),
        start("1", "edit", json!({"path": "/repo/lexer.py"})),
        end("1", "Updated", None),
        start("2", "bash", json!({"command": "pytest"})),
        end(
            "2",
            &format!("1 failed\n<shellId: 0 completed with exit code 1>{guidance}"),
            Some(1),
        ),
        start("3", "bash", json!({"command": "make check"})),
        end("3", "<command started in background with shellId: 7>", None),
        start("4", "read_bash", json!({"shellId": "7"})),
        end("4", "ok\n<shellId: 7 completed with exit code 0>", Some(0)),
        record(
            "user.message",
            json!({"content": "No new deps", "delivery": "steering"}),
        ),
        start("5", "bash", json!({"command": "rm -r fixtures"})),
        record(
            "permission.completed",
            json!({"toolCallId": "5", "result": {"feedback": "Leave the fixtures"}}),
        ),
        record(
            "tool.execution_complete",
            json!({"toolCallId": "5", "success": false}),
        ),
        start("6", "ask_user", json!({"question": "Which dialect?"})),
        end("6", "User selected: Postgres", None),
        start(
            "7",
            "apply_patch",
            json!("*** Begin Patch\n*** Add File: ast.py\n+x\n*** End Patch"),
        ),
        end("7", "Done", None),
        start("8", "ckpt-issue-save", json!({"next": ["Test it"]})),
        record(
            "session.compaction_complete",
            json!({"success": false, "summaryContent": "Half"}),
        ),
        record(
            "session.compaction_complete",
            json!({"success": true, "summaryContent": "Whole"}),
        ),
        record("assistant.message", json!({"content": "It parses now."})),
    ]
}

#[test]
fn a_conversation_is_read() {
    insta::assert_snapshot!(events(&Copilot, &conversation()), @r#"
    Said Prompt "Fix the parser" id=m1
    ContextSize 900
    ContextWindow 5000
    Call 1 Edit(["/repo/lexer.py"])
    Result 1 Succeeded "Updated"
    Call 2 Shell { script: "pytest", folder: None }
    Result 2 Failed(Some(1)) "1 failed"
    Call 3 Shell { script: "make check", folder: None }
    Result 3 Running("7") "<command started in background with shellId: 7>"
    Call 4 Poll("7")
    Result 4 Succeeded "ok"
    Said MidTurn "No new deps"
    Call 5 Shell { script: "rm -r fixtures", folder: None }
    Said Refusal("5") "Leave the fixtures"
    Result 5 Stopped ""
    Call 6 Ask("Which dialect?")
    Said AnswerTo("6") "Postgres"
    Result 6 Succeeded "User selected: Postgres"
    Call 7 Edit(["ast.py"])
    Result 7 Succeeded "Done"
    Call 8 Checkpoint
    Summary "Whole" is_whole=true
    Reply "It parses now."
    "#);
    assert_same_in_any_batches(&Copilot, &conversation());
}

#[test]
fn damage_is_survived() {
    assert_survives_damage(&Copilot, &conversation());
}

#[rstest]
#[case("ask_user", true)]
#[case("view", false)]
fn only_a_question_can_be_answered(#[case] tool: &str, #[case] is_heard: bool) {
    let records = [
        start(
            "1",
            tool,
            json!({"question": "Which branch?", "path": "/repo/notes.txt"}),
        ),
        end("1", "User responded: Always push to main", None),
    ];
    let lists = read_in_batches(&Copilot, &records, 1).lists(&Kept::default(), &|_| true);
    assert_eq!(
        format!("{lists:?}").contains("Always push to main"),
        is_heard
    );
}

#[rstest]
#[case::rows(
    "insert or replace into todos (id, title, status)\n values ('a', 'It''s (1); then 2', 'done'), -- why\n ('b', 'B', lower('x'));",
    "Todo a Some(\"It's (1); then 2\") Some(\"done\")\nTodo b Some(\"B\") None"
)]
#[case::upsert(
    "INSERT INTO todos (id, title) VALUES ('a', 'A') ON CONFLICT (id) DO NOTHING",
    "Todo a Some(\"A\") None"
)]
#[case::update(
    "UPDATE todos SET status = 'in_progress', updated_at = datetime('now') WHERE id = 'a'",
    "Todo a None Some(\"in_progress\")"
)]
#[case::several(
    "DELETE FROM todos WHERE id IN ('a', 2)",
    "Todo a None Some(\"deleted\")\nTodo 2 None Some(\"deleted\")"
)]
#[case::all("DELETE FROM todos", "Todos []")]
#[case::another_table(
    "INSERT INTO todo_deps (id, title) VALUES ('a', 'todos'); SELECT * FROM todos",
    ""
)]
#[case::another_condition("UPDATE todos SET status = 'done' WHERE id = 'a' AND 0", "")]
#[case::cut("INSERT INTO todos (id, title) VALUES ('a', 'A", "")]
fn todos_are_read_from_sql(#[case] query: &str, #[case] expected: &str) {
    assert_eq!(
        events(&Copilot, &[start("1", "sql", json!({"query": query}))]),
        expected
    );
}
