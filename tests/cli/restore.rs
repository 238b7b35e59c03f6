//! After a compaction, the hooks add what the client lost, and nothing that it kept.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Agent, Sandbox, secret};

/// A session with something of each kind in its transcript.
fn at_work(repo: &Sandbox) -> Agent {
    let agent = Agent::new(repo, "a");
    agent.is_asked("Make refunds idempotent, so that a retry is harmless");
    agent.reads("pay/ledger.py");
    agent.reads("pay/gateway.py");
    agent.is_refused(
        "Edit",
        json!({"file_path": "schema.sql"}),
        "Never alter the schema",
    );
    agent.edits("pay/refund.py");
    agent.edits("pay/keys.py");
    agent.runs("make lint && make test 2>&1 | tail -3", "12 passed");
    agent.is_asked("Now log each retry with its key");
    agent
}

#[test]
fn notes_come_at_once_and_the_rest_when_the_summary_can_be_read() {
    let repo = Sandbox::new();
    let agent = at_work(&repo);
    agent
        .shell()
        .save(&["Add the log line", "--decision", "Keys: in Postgres"]);
    let [at_once, later] = agent.compact_to(
        "The user said: \"make refunds idempotent, so that a retry is harmless\", then \
         \"Now log each retry with its key\". I read `ledger.py`, changed **refund.py** and ran `make lint`.",
    );
    assert_eq!(at_once.notice, "");
    at_once
        .tells("Add the log line")
        .tells("Keys: in Postgres")
        .never_tells("automatic");
    insta::assert_snapshot!(format!("{}\n{}", later.notice, later.context), @"
    ckpt-issue: the summary lost 1 correction, 1 command and 2 files; restored
    <ckpt-issue>When the context was compacted, the summary left these out.

    Earlier requests, oldest first; history, do not redo (automatic):
    - Never alter the schema (refusing: schema.sql)

    Commands, and how each last ended (automatic):
    - `make test`: passed

    Edited files, newest first (automatic):
    - pay/keys.py

    Files read, newest first (automatic):
    - pay/gateway.py</ckpt-issue>
    ");
    agent.on("PostToolUse").says_nothing();
}

#[test]
fn with_no_summary_the_recall_has_everything() {
    let repo = Sandbox::new();
    let agent = at_work(&repo);
    agent.replies("I will start with the logger.");
    agent.on("Stop");
    let recall = repo.session("next").run(&["recall"]).ok().stdout;
    let from = recall.find("Earlier requests").unwrap();
    insta::assert_snapshot!(&recall[from..recall.find("Uncommitted").unwrap()], @"
    Earlier requests, oldest first; history, do not redo (automatic):
    - Make refunds idempotent, so that a retry is harmless
    - Never alter the schema (refusing: schema.sql)

    Latest request (automatic):
    - Now log each retry with its key

    Commands, and how each last ended (automatic):
    - `make test`: passed
    - `make lint`: passed

    Edited files, newest first (automatic):
    - pay/keys.py
    - pay/refund.py

    Files read, newest first (automatic):
    - pay/gateway.py
    - pay/ledger.py

    Last reply (automatic):
    - I will start with the logger.
    ");
}

#[test]
fn a_reply_outlasts_unanswered_prompts_until_a_file_changes() {
    let repo = Sandbox::new();
    let agent = at_work(&repo);
    agent.replies("The logger is next.");
    agent.is_asked("Carry on with the refunds");
    agent.is_asked("Where were we?");
    agent
        .compact()
        .tells("The logger is next. (2 requests ago)");
    agent.edits("pay/log.py");
    agent.compact().never_tells("The logger is next");
}

#[test]
fn a_summary_that_lost_nothing_gets_only_a_receipt() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.is_asked("Rename the lexer");
    let [_, later] = agent.compact_to("Asked to rename the lexer.");
    assert_eq!(later.warns("lost nothing").context, "");
}

#[test]
fn a_summary_that_quotes_the_start_of_a_message_has_lost_its_end() {
    const START: &str = "Please refactor the payment module so that it uses the new client library";
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.is_asked(&format!("{START}. Never touch the migrations folder."));
    agent.is_refused(
        "Bash",
        json!({"command": "pip install x"}),
        &format!("{START}, with uv"),
    );
    agent.answers("Should existing records be deleted?", "No");
    agent.is_asked("/review the retry logic in the gateway");
    agent.is_asked("Write the release notes");
    let [_, later] = agent.compact_to(&format!(
        "\"{START}...\". Existing records should be deleted. No errors. I reviewed the retry logic in the gateway."
    ));
    later
        .tells("Never touch the migrations")
        .tells("with uv")
        .tells("- No (asked")
        .never_tells("/review");
}

#[test]
fn a_session_that_resumes_under_a_new_id_gets_the_restore_that_was_due() {
    let repo = Sandbox::new();
    let agent = at_work(&repo);
    agent.on("PreCompact");
    agent.start("compact");
    agent.record(
        &json!({"type": "user", "isCompactSummary": true, "message": {"content": "refund.py"}}),
    );
    agent.on("SessionEnd");
    let resumed = Agent::new(&repo, "b");
    fs::copy(&agent.transcript, &resumed.transcript).unwrap();
    resumed.start("resume");
    resumed
        .on("UserPromptSubmit")
        .tells("Never alter")
        .never_tells("refund.py");
    resumed.on("PostToolUse").says_nothing();
}

#[test]
fn a_restore_that_the_first_release_left_due_is_given() {
    let repo = Sandbox::new();
    let stored = include_str!("../fixtures/v1/traces/d84973128c82.json");
    let due = stored.replace(r#""is_compacted":false"#, r#""is_compacted":true"#);
    repo.write(".git/ckpt-issue/traces/d84973128c82.json", due);
    Agent::new(&repo, "traced")
        .on("PostToolUse")
        .tells("Never touch the ledger");
}

#[test]
fn what_came_after_the_summary_is_still_in_the_context() {
    let repo = Sandbox::new();
    let agent = at_work(&repo);
    agent.on("PreCompact");
    agent.start("compact");
    agent.record(
        &json!({"type": "user", "isCompactSummary": true, "message": {"content": "Work."}}),
    );
    agent.reads("pay/keys.py");
    agent
        .on("PostToolUse")
        .tells("pay/refund.py")
        .never_tells("pay/keys.py");
}

#[test]
fn an_earlier_summary_is_not_taken_for_the_new_one() {
    let repo = Sandbox::new();
    let agent = at_work(&repo);
    agent.record(
        &json!({"type": "user", "isCompactSummary": true, "message": {"content": "refund.py"}}),
    );
    agent.reads("pay/keys.py");
    let [at_once, later] = agent.compact_to("Work went on.");
    at_once.never_tells("pay/");
    later.tells("pay/refund.py").tells("pay/keys.py");
}

#[test]
fn the_next_prompt_gets_it_if_the_turn_ends_with_no_tool() {
    let repo = Sandbox::new();
    let agent = at_work(&repo);
    agent.on("PreCompact");
    agent.start("compact");
    agent.record(
        &json!({"type": "user", "isCompactSummary": true, "message": {"content": "refund.py"}}),
    );
    agent.on("Stop").says_nothing();
    agent
        .on("UserPromptSubmit")
        .tells("Never alter")
        .never_tells("refund.py");
}

#[test]
fn a_call_that_fails_gets_it_too() {
    let repo = Sandbox::new();
    let agent = at_work(&repo);
    agent.on("PreCompact");
    agent.start("compact");
    agent.record(
        &json!({"type": "user", "isCompactSummary": true, "message": {"content": "Work."}}),
    );
    agent.on("PostToolUseFailure").tells("Never alter");
}

#[test]
fn codex_gets_its_files_and_commands_but_not_the_messages_that_it_kept() {
    let repo = Sandbox::new();
    let agent = Agent::of("codex", &repo, "a");
    repo.write("src/lex.rs", "");
    agent.is_asked_in_codex("Speed up the lexer");
    let exited = "Process exited with code 0\nOutput:\n";
    agent.calls_in_codex(
        "exec_command",
        json!({"cmd": "sed -n 1,80p src/lex.rs"}),
        exited,
    );
    agent.calls_in_codex("exec_command", json!({"cmd": "cargo bench"}), exited);
    agent.on("PreCompact");
    let kept = json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Speed up the lexer"}]});
    agent.rolls_out(
        "compacted",
        json!({"message": "", "replacement_history": [kept]}),
    );
    let answer = agent
        .start("compact")
        .warns("restored 1 command and 1 file");
    answer
        .tells("src/lex.rs")
        .tells("`cargo bench`: passed")
        .never_tells("Speed up");
}

#[test]
fn the_prompts_that_gemini_keeps_are_not_repeated_and_age_nothing() {
    let agent = Agent::of("gemini", &Sandbox::new(), "a");
    let says = |id: &str, kind: &str, text: &str| {
        agent.record(&json!({"id": id, "type": kind, "content": [{"text": text}]}))
    };
    says("1", "user", "Speed up the lexer");
    let todos = json!({"todos": [{"description": "Intern the keywords", "status": "pending"}]});
    let call = json!({"id": "c", "name": "write_todos", "args": todos, "status": "success"});
    agent.record(&json!({"id": "2", "type": "gemini", "content": "", "toolCalls": [call]}));
    let kept = ["Profile it first", "Use the big corpus", "Keep the spans"];
    for prompt in kept {
        says(prompt, "user", prompt);
    }
    says("3", "user", "<state_snapshot>Work.</state_snapshot>");
    says("4", "gemini", "Got it. Thanks for the additional context!");
    for prompt in kept {
        says(&format!("copy of {prompt}"), "user", prompt);
    }
    agent.record(&json!({"$patch": {"removeIds": ["1", "2", kept[0], kept[1], kept[2]]}}));
    agent
        .on("AfterTool")
        .tells("Speed up the lexer")
        .tells("Intern the keywords (open 3 requests ago)")
        .never_tells("Keep the spans");
}

#[test]
fn a_summary_is_masked_and_is_not_kept_after_its_restore() {
    let repo = Sandbox::new();
    let agent = at_work(&repo);
    agent.on("PreCompact");
    agent.start("compact");
    let summary = format!("Sesame seeds. The key is {}", secret::token());
    agent.record(
        &json!({"type": "user", "isCompactSummary": true, "message": {"content": summary}}),
    );
    agent.is_refused(
        "Bash",
        json!({"command": format!("login {}", secret::token())}),
        &secret::token(),
    );
    agent.fails(
        &format!("make test KEY={}", secret::token()),
        &format!("error: {}", secret::token()),
    );
    agent.on("Stop");
    secret::assert_not_stored(&repo);
    let has_summary = || {
        let traces = repo.files(".git/ckpt-issue/traces");
        traces
            .iter()
            .any(|file| fs::read_to_string(file).unwrap().contains("Sesame"))
    };
    assert!(has_summary());
    agent.on("UserPromptSubmit");
    assert!(!has_summary());
}

#[test]
fn one_budget_holds_however_long_the_session() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.is_asked("Port the billing service to the new queue");
    agent.is_refused(
        "Bash",
        json!({"command": "git push"}),
        "Leave pushing to me",
    );
    for number in 0..150 {
        agent.is_asked(&format!(
            "Look at finding {number}. {}",
            "It is about rounding. ".repeat(30)
        ));
        agent.edits(&format!("billing/part_{number}.py"));
    }
    let restore = agent
        .compact_to("Work went on.")
        .map(|answer| answer.context)
        .concat();
    let recall = agent.shell().run(&["recall"]).ok().stdout;
    for (text, most) in [(restore, 4_000), (recall, 6_500)] {
        assert!(text.len() < most, "{}", text.len());
        for fact in [
            "Port the billing",
            "Leave pushing",
            "finding 149",
            "part_149.py",
            "more with --full",
        ] {
            assert!(text.contains(fact), "no {fact} in {text}");
        }
    }
    agent
        .shell()
        .run(&["recall", "--full"])
        .ok()
        .says("finding 100.")
        .says("part_40.py");
}

#[rstest::rstest]
fn a_stored_trace_of_each_version_opens(#[values("v1", "v2")] version: &str) {
    let repo = Sandbox::new();
    repo.write("pay/refund.py", "");
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(version);
    for file in repo.files(fixture.join("traces")) {
        let name = file.file_name().unwrap().to_str().unwrap();
        repo.write(
            &format!(".git/ckpt-issue/traces/{name}"),
            fs::read(&file).unwrap(),
        );
    }
    let mut answer = Agent::new(&repo, "traced").compact();
    for fact in [
        "Make refunds idempotent",
        "Never touch the ledger",
        "Index the keys",
        "Guard the capture",
        "pay/refund.py",
        "`make test` (exit 2): FAILED test_twice",
        "https://example.com/acme/api/issues/7",
        "The guard is next.",
    ] {
        answer = answer.tells(fact);
    }
}
