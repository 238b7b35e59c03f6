//! The reader, on records in the shapes that the plugin sends.

use serde_json::{Value, json};

use super::OpenCode;
use crate::clients::trace::testing::assert_same_in_any_batches;
use crate::clients::transcript::testing::{assert_survives_damage, events};

fn prompt(id: &str, text: &str) -> Value {
    let added = json!({"type": "text", "text": "A file's text", "synthetic": true});
    json!({"type": "prompt", "messageID": id, "parts": [{"type": "text", "text": text}, added]})
}

fn tool(id: &str, name: &str, input: Value, mut state: Value) -> Value {
    state["input"] = input;
    state["time"] = json!({"start": 1, "end": 2});
    json!({"type": "tool", "callID": id, "tool": name, "state": state})
}

fn done(output: &str, metadata: Value) -> Value {
    json!({"status": "completed", "output": output, "metadata": metadata})
}

fn conversation() -> Vec<Value> {
    let refusal = "The user rejected permission to use this specific tool call with the following feedback: Keep it";
    let mut pruned = tool(
        "0",
        "read",
        json!({"filePath": "/repo/old.py"}),
        done("", json!({})),
    );
    pruned["state"]["time"]["compacted"] = 3.into();
    let tokens = json!({"input": 100, "output": 5, "cache": {"read": 900, "write": 0}});
    vec![
        prompt("m1", r#""Fix the \"lexer\" now""#),
        json!({"type": "text", "text": "The prompt again, as a part"}),
        json!({"type": "tool", "callID": "1", "tool": "bash", "state": {"status": "running", "input": {"command": "pytest"}}}),
        tool(
            "1",
            "bash",
            json!({"command": "pytest", "workdir": "api"}),
            done("1 failed\n\n<ckpt-issue>x</ckpt-issue>", json!({"exit": 1})),
        ),
        tool(
            "2",
            "bash",
            json!({"command": "make"}),
            done("User aborted the command", json!({"exit": null})),
        ),
        tool(
            "3",
            "edit",
            json!({"filePath": "/repo/lexer.py"}),
            done("", json!({})),
        ),
        tool(
            "4",
            "write",
            json!({"filePath": "/repo/schema.sql"}),
            json!({"status": "error", "error": refusal}),
        ),
        tool(
            "5",
            "question",
            json!({"questions": [{"question": "Which?"}]}),
            done("", json!({"answers": [["A", "B"]]})),
        ),
        tool(
            "6",
            "todowrite",
            json!({"todos": [{"content": "Test", "status": "pending"}]}),
            done("", json!({})),
        ),
        tool("7", "ckpt-issue_recall", json!({}), done("", json!({}))),
        pruned,
        json!({"type": "step-finish", "tokens": tokens}),
        prompt("m2", r#""a" or "b""#),
        json!({"type": "message.removed", "messageID": "m2"}),
        json!({"type": "text", "text": "So far", "summary": true, "time": {"end": 2}}),
        json!({"type": "step-finish", "tokens": tokens, "summary": true}),
        json!({"type": "text", "text": "It par", "time": {"start": 1}}),
        json!({"type": "text", "text": "It parses.", "time": {"end": 2}}),
    ]
}

#[test]
fn a_conversation_is_read() {
    insta::assert_snapshot!(events(&OpenCode, &conversation()), @r#"
    Said Prompt "Fix the \"lexer\" now" id=m1
    Call 1 Shell { script: "pytest", folder: Some("api") }
    Result 1 Failed(Some(1)) "1 failed"
    Call 2 Shell { script: "make", folder: None }
    Result 2 Stopped "User aborted the command"
    Call 3 Edit(["/repo/lexer.py"])
    Result 3 Succeeded ""
    Call 4 Edit(["/repo/schema.sql"])
    Said Refusal("4") "Keep it"
    Result 4 Stopped ""
    Said Answer("Which?") "A, B"
    Result 5 Succeeded ""
    Todos [("Test", "pending")]
    Result 6 Succeeded ""
    Call 7 Checkpoint
    Result 7 Succeeded ""
    ContextSize 1000
    Said Prompt "\"a\" or \"b\"" id=m2
    TakenBack From("m2")
    Summary "So far" is_whole=true
    Reply "It parses."
    "#);
    assert_same_in_any_batches(&OpenCode, &conversation());
}

#[test]
fn damage_is_survived() {
    assert_survives_damage(&OpenCode, &conversation());
}
