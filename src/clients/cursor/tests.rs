//! The reader, on events with the fields that Cursor's documentation lists.

use serde_json::{Value, json};

use super::CursorAgent;
use crate::clients::trace::testing::assert_same_in_any_batches;
use crate::clients::transcript::testing::{assert_survives_damage, events};

fn shell(event: &str, id: &str, command: &str, mut rest: Value) -> Value {
    rest["hook_event_name"] = event.into();
    rest["tool_name"] = "Shell".into();
    rest["tool_use_id"] = id.into();
    rest["tool_input"] = json!({"command": command});
    rest["cwd"] = "/repo".into();
    rest
}

fn conversation() -> Vec<Value> {
    let output = json!({"exitCode": 2, "stdout": "1 failed", "stderr": "KeyError"}).to_string();
    vec![
        json!({"hook_event_name": "beforeSubmitPrompt", "prompt": "Fix the parser"}),
        json!({"hook_event_name": "beforeSubmitPrompt", "prompt": "/checkpoint"}),
        json!({"hook_event_name": "postToolUse", "tool_name": "Read", "tool_use_id": "1", "tool_input": {"file_path": "/repo/ast.py"}}),
        json!({"hook_event_name": "afterFileEdit", "file_path": "/repo/lexer.py", "edits": []}),
        shell("postToolUse", "2", "pytest", json!({"tool_output": output})),
        shell(
            "postToolUseFailure",
            "3",
            "make",
            json!({"error_message": "Timed out", "failure_type": "timeout"}),
        ),
        shell(
            "postToolUseFailure",
            "4",
            "make clean",
            json!({"failure_type": "permission_denied"}),
        ),
        shell(
            "postToolUseFailure",
            "5",
            "make all",
            json!({"failure_type": "error", "is_interrupt": true}),
        ),
        json!({"hook_event_name": "afterAgentResponse", "text": "It parses now."}),
    ]
}

#[test]
fn a_conversation_is_read() {
    insta::assert_snapshot!(events(&CursorAgent, &conversation()), @r#"
    Said Prompt "Fix the parser"
    Call 1 Read("/repo/ast.py")
    Result 1 Succeeded ""
    Call /repo/lexer.py Edit(["/repo/lexer.py"])
    Result /repo/lexer.py Succeeded ""
    Call 2 Shell { script: "pytest", folder: Some("/repo") }
    Result 2 Failed(Some(2)) "1 failed\nKeyError"
    Call 3 Shell { script: "make", folder: Some("/repo") }
    Result 3 Failed(None) "Timed out"
    Call 4 Shell { script: "make clean", folder: Some("/repo") }
    Result 4 Stopped ""
    Call 5 Shell { script: "make all", folder: Some("/repo") }
    Result 5 Stopped ""
    Reply "It parses now."
    "#);
    assert_same_in_any_batches(&CursorAgent, &conversation());
}

#[test]
fn damage_is_survived() {
    assert_survives_damage(&CursorAgent, &conversation());
}
