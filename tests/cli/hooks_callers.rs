//! Cursor, on the payloads that its documentation describes, and clients that run others' hooks.

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Backend, Rig, Sandbox, secret, text};

/// One conversation in Cursor, which runs each of `hooks` at every event.
struct Conversation {
    repo: Sandbox,
    id: &'static str,
    hooks: &'static [&'static str],
}

impl Conversation {
    /// Returns the replies that are not empty.
    #[track_caller]
    fn send(&self, event: &str, mut fields: Value) -> Vec<Value> {
        fields["hook_event_name"] = event.into();
        fields["conversation_id"] = self.id.into();
        fields["generation_id"] = format!("generation-{}", fastrand::u64(..)).into();
        fields["cursor_version"] = "3.0.0".into();
        fields["workspace_roots"] = json!([self.repo.dir()]);
        fields["user_email"] = "owner@private.example".into();
        fields["transcript_path"] = Value::Null;
        // A user's hooks run in Cursor's own folder.
        let elsewhere = self.repo.at("../home");
        let runs = self.hooks.iter().map(|hook| {
            elsewhere
                .run_with_stdin(&["hook", hook], fields.to_string())
                .ok()
        });
        runs.filter(|run| !run.stdout.is_empty())
            .map(|run| run.json())
            .collect()
    }

    #[track_caller]
    fn send_unanswered(&self, event: &str, fields: Value) {
        assert_eq!(self.send(event, fields), [Value::Null; 0]);
    }

    fn shell(&self, command: &str, code: i32, printed: &str) -> Vec<Value> {
        let output = json!({"exitCode": code, "stdout": printed}).to_string();
        let input = json!({"command": command});
        self.send("postToolUse", json!({"tool_name": "Shell", "tool_use_id": command, "tool_input": input, "tool_output": output}))
    }

    fn agents_shell(&self) -> Sandbox {
        self.repo.with("CURSOR_CONVERSATION_ID", self.id)
    }

    fn work(&self) {
        self.send_unanswered("sessionStart", json!({"session_id": self.id}));
        let prompt = format!("Never touch the schema. The key is {}", secret::token());
        self.send_unanswered("beforeSubmitPrompt", json!({"prompt": prompt}));
        self.repo.write("lexer.py", "pass");
        self.send_unanswered(
            "afterFileEdit",
            json!({"file_path": self.repo.path("lexer.py")}),
        );
        assert!(self.shell("pytest", 1, "FAILED test_quotes").is_empty());
        self.send_unanswered("afterAgentResponse", json!({"text": "Quotes still fail."}));
        self.send_unanswered("stop", json!({"status": "completed", "loop_count": 0}));
    }
}

const WORK: [&str; 5] = [
    "Never touch the schema",
    "- lexer.py",
    "`pytest`",
    "test_quotes",
    "Quotes still fail.",
];

#[track_caller]
fn only_context(replies: &[Value]) -> &str {
    let [reply] = replies else {
        panic!("{replies:#?}")
    };
    assert_eq!(reply.as_object().unwrap().len(), 1, "{reply}");
    text(reply, "additional_context")
}

#[rstest]
#[case::its_own(&["cursor"])]
#[case::anothers(&["claude"])]
#[case::both(&["cursor", "claude"])]
fn cursor_is_restored_once_at_the_first_event_that_can(#[case] hooks: &'static [&'static str]) {
    let repo = Sandbox::new();
    let chat = Conversation {
        repo: repo.clone(),
        id: "chat-1",
        hooks,
    };
    chat.work();
    chat.agents_shell().save(&["Escape the quotes"]);
    chat.send_unanswered(
        "preCompact",
        json!({"trigger": "auto", "context_window_size": 128_000}),
    );
    chat.send_unanswered("beforeSubmitPrompt", json!({"prompt": "Go on"}));
    chat.send_unanswered(
        "postToolUseFailure",
        json!({"tool_name": "Read", "failure_type": "error"}),
    );

    let replies = chat.shell("ls", 0, "lexer.py");
    let restore = only_context(&replies);
    for fact in WORK.iter().chain(&["Escape the quotes"]) {
        assert!(restore.contains(fact), "no {fact} in {restore}");
    }
    assert!(chat.shell("pwd", 0, "").is_empty());
    assert_eq!(repo.json(&["list"]).as_array().unwrap().len(), 1);
    secret::assert_not_stored(&repo);
    for file in repo.files(".git/ckpt-issue") {
        assert!(
            !std::fs::read_to_string(file)
                .unwrap()
                .contains("private.example")
        );
    }
}

#[rstest]
fn a_new_conversation_gets_the_work_of_one_that_never_ended(#[values(true, false)] has_git: bool) {
    let repo = if has_git {
        Sandbox::new()
    } else {
        Sandbox::without_git()
    };
    let chat = |id| Conversation {
        repo: repo.clone(),
        id,
        hooks: &["cursor"],
    };
    chat("chat-1").work();

    let next = chat("chat-2");
    let replies = next.send("sessionStart", json!({}));
    let issue = only_context(&replies)
        .rsplit_once("recall ")
        .unwrap()
        .1
        .replace("</ckpt-issue>", "");
    WORK.iter().fold(
        next.agents_shell().run(&["recall", &issue]).ok(),
        |run, fact| run.says(fact),
    );
}

#[test]
fn cursor_hears_a_comment_once() {
    let rig = Rig::new(Backend::GitHub);
    rig.repo
        .write(".ckpt-issue.toml", "hooks.poll_seconds = 3600");
    let chat = Conversation {
        repo: rig.repo.clone(),
        id: "chat-1",
        hooks: &["cursor", "claude"],
    };
    let saved = chat.agents_shell().save(&["Export the names"]);
    let number = text(&saved, "issue").parse().unwrap();
    rig.forge()
        .project()
        .add_comment(number, test_forge::TEAMMATE, "Sort by surname");

    chat.send_unanswered("beforeSubmitPrompt", json!({"prompt": "Go on"}));
    assert!(only_context(&chat.shell("ls", 0, "")).contains("Sort by surname"));
    assert!(chat.shell("pwd", 0, "").is_empty());
}

#[test]
fn cursor_shows_a_warning_at_the_one_event_that_can() {
    let repo = Sandbox::new();
    repo.configure("tracker = ");
    let chat = Conversation {
        repo,
        id: "chat-1",
        hooks: &["cursor"],
    };
    chat.send_unanswered("beforeSubmitPrompt", json!({"prompt": "Fix the parser"}));
    let replies = chat.send("preCompact", json!({}));
    assert!(
        text(&replies[0], "user_message").contains("config.toml"),
        "{replies:?}"
    );
}

#[test]
fn a_subagents_id_counts_as_its_parents_only_if_there_is_one_to_choose() {
    let repo = Sandbox::new();
    let chat = |id| Conversation {
        repo: repo.clone(),
        id,
        hooks: &["cursor"],
    };
    let session = || chat("helper").agents_shell().json(&["status"])["session"].take();
    crate::support::Agent::new(&repo, "another-clients").start("startup");
    assert_eq!(session(), "helper");
    chat("chat-1").send("sessionStart", json!({}));
    assert_eq!(session(), "chat-1");
    let copilot = repo.with("COPILOT_AGENT_SESSION_ID", "older");
    let start = json!({"hook_event_name": "SessionStart", "session_id": "newer"});
    repo.run_with_stdin(&["hook", "copilot"], start.to_string())
        .ok();
    assert_eq!(copilot.json(&["status"])["session"], "newer");
    repo.write("../home/.copilot/session-state/older/events.jsonl", "");
    assert_eq!(copilot.json(&["status"])["session"], "older");
    chat("chat-2").send("sessionStart", json!({}));
    assert_eq!(session(), "helper");
}

/// Its variables reach a client that it starts, so only its payload's `timestamp` shows that it is the caller.
#[rstest]
#[case::copilot(json!("2026-01-01T00:00:00Z"), true)]
#[case::claude_code_below_it(Value::Null, false)]
fn the_reply_has_the_callers_shape(#[case] timestamp: Value, #[case] is_copilots: bool) {
    let repo = Sandbox::new();
    repo.session("earlier").save(&["Escape the quotes"]);
    let repo = repo
        .with("COPILOT_CLI", "1")
        .with("COPILOT_PROJECT_DIR", repo.dir().to_str().unwrap());
    let payload =
        json!({"hook_event_name": "SessionStart", "session_id": "s", "timestamp": timestamp});
    let reply = repo
        .run_with_stdin(&["hook", "claude"], payload.to_string())
        .ok()
        .json();
    assert!(text(&reply["hookSpecificOutput"], "additionalContext").contains("Escape the quotes"));
    assert_eq!(reply["additionalContext"].is_string(), is_copilots);
}

#[test]
fn a_summary_that_never_comes_holds_nothing_else_up() {
    let rig = Rig::new(Backend::GitHub);
    let send = |event: &str, second: u8| {
        let time = format!("2026-01-01T00:00:0{second}Z");
        let payload = json!({"hook_event_name": event, "session_id": "s", "timestamp": time});
        rig.repo
            .run_with_stdin(&["hook", "copilot"], payload.to_string())
            .ok()
    };
    let saved = rig
        .repo
        .with("COPILOT_AGENT_SESSION_ID", "s")
        .save(&["Export the names"]);
    send("PreCompact", 1);
    send("PostToolUse", 2).says("Export the names");
    let number = text(&saved, "issue").parse().unwrap();
    rig.forge()
        .project()
        .add_comment(number, test_forge::TEAMMATE, "Sort by surname");
    send("PostToolUse", 3)
        .says("Sort by surname")
        .never_says("Export the names");
}
