//! What hooks save and restore at each moment of a session.

use rstest::rstest;
use serde_json::json;

use crate::support::Backend::{self, GitHub, Local};
use crate::support::{Agent, Rig, Sandbox, at_once, text};

#[test]
fn work_survives_a_compaction_although_nobody_saved() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.start("startup").says_nothing();
    agent.is_asked("Add refresh tokens");
    agent.calls(
        "Write",
        json!({"file_path": repo.path("api/auth.py")}),
        "ok",
    );
    agent.is_asked("Never log a token");
    repo.write("api/auth.py", "");

    let key = || text(&agent.shell().json(&["recall"]), "issue").to_owned();
    let restored = agent.compact().context.replace(&key(), "KEY");
    assert_eq!(
        repo.json(&["recall"])["automatic"][0],
        json!({"heading": "User's first request", "items": ["Add refresh tokens"]})
    );
    insta::assert_snapshot!(restored, @r#"
    <ckpt-issue>The context was compacted. Issue KEY tracks this work. No notes were written. Before you go on, save the next steps, decisions and failed approaches: use the checkpoint skill, or `ckpt-issue save "next step" --decision "what: why"`.</ckpt-issue> <ckpt-issue>Before the context was compacted, the transcript showed these.

    Earlier requests, oldest first; history, do not redo (automatic):
    - Add refresh tokens

    Latest request (automatic):
    - Never log a token

    Edited files, newest first (automatic):
    - api/auth.py</ckpt-issue>
    "#);
}

#[test]
fn a_restore_with_no_event_before_it_gives_the_true_age() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    let saved = agent.shell().save(&["Rotate the token"]);
    backdate(&repo, &saved);
    agent
        .start("compact")
        .tells("Rotate the token")
        .tells(" days ago")
        .never_tells("No notes");
}

/// Moves the time of a local issue's checkpoints to the year 2020.
fn backdate(repo: &Sandbox, saved: &serde_json::Value) {
    for file in repo.files(format!(".git/ckpt-issue/issues/{}", text(saved, "issue"))) {
        let comment = std::fs::read_to_string(&file).unwrap();
        if let Some((before, after)) = comment.split_once("**Time:** ") {
            std::fs::write(file, format!("{before}**Time:** 2020{}", &after[4..])).unwrap();
        }
    }
}

#[test]
fn a_carried_step_shows_its_own_age_beside_the_newer_commit() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    backdate(&repo, &agent.shell().save(&["Write the lexer"]));
    repo.commit("lexer.rs", "Write the lexer at last");
    let restored = agent
        .compact()
        .tells("saved automatically just now")
        .tells("Write the lexer at last");
    restored.tells(" days ago):\n- Write the lexer\n");
}

#[rstest]
fn a_session_with_no_work_leaves_the_real_notes_alone(
    #[values(Local, GitHub)] backend: Backend,
    #[values("main", "feature")] branch: &str,
) {
    let rig = Rig::new(backend);
    rig.repo.git(&["checkout", "-qB", branch]);
    rig.repo.write("dirty.txt", "");
    let (first, idle) = (Agent::new(&rig.repo, "a"), Agent::new(&rig.repo, "b"));
    let saved = first.shell().save(&["Rotate the token"]);
    first.on("SessionEnd").says_nothing();

    let pointer = idle.start("startup").tells(text(&saved, "resume"));
    assert!(pointer.context.lines().count() <= 3, "{pointer:?}");
    idle.on("SessionEnd").says_nothing();

    assert_eq!((rig.issue_count(), rig.comments(&saved).len()), (1, 1));
    idle.shell().run(&["recall"]).ok().says("Rotate the token");
}

#[rstest]
fn twenty_compactions_keep_the_notes_and_the_issue_readable(
    #[values(Local, GitHub)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let agent = Agent::new(&rig.repo, "a");
    let saved = agent
        .shell()
        .save(&["Rotate the token", "--decision", "Redis: expiry is free"]);
    for n in 0..20 {
        rig.repo.write(&format!("edit-{}.txt", n / 2), "");
        agent.on("PreCompact").says_nothing();
    }
    assert_eq!(rig.comments(&saved).len(), 2);
    agent
        .start("compact")
        .tells("Rotate the token")
        .tells("Redis: expiry is free")
        .tells("edit-9.txt");
}

#[test]
fn a_large_checkpoint_is_restored_within_the_clients_limit() {
    let agent = Agent::new(&Sandbox::new(), "a");
    let notes: Vec<_> = (0..200)
        .map(|n| format!("--context=Fact {n}: {}", "cache ".repeat(16)))
        .collect();
    let saved = agent.shell().save(
        &notes
            .iter()
            .map(String::as_str)
            .chain(["Rotate the token"])
            .collect::<Vec<_>>(),
    );

    let restored = agent
        .compact()
        .tells(&format!("{} --full", text(&saved, "resume")))
        .context;
    assert!(restored.len() < 10_000, "{} bytes", restored.len());
    assert!(
        restored[..2_000].contains(text(&saved, "issue"))
            && restored[..2_000].contains("Rotate the token")
    );
}

#[test]
fn hooks_at_two_scopes_make_one_comment_and_one_injection() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    agent.is_asked("Add refresh tokens");
    let injections = |event, fields: serde_json::Value| {
        let answers = at_once(2, |_| agent.send(event, fields.clone()));
        answers
            .iter()
            .filter(|answer| !answer.context.is_empty())
            .count()
    };
    for _ in 0..2 {
        assert_eq!(injections("PreCompact", json!({})), 0);
        assert_eq!(injections("SessionStart", json!({"source": "compact"})), 1);
    }
    assert_eq!(
        (
            rig.issue_count(),
            rig.comments(&json!({"issue": "1"})).len()
        ),
        (1, 1)
    );
    assert!(rig.repo.files(".git/ckpt-issue/outbox").is_empty());
    agent.on("SessionEnd").says_nothing();
    assert_eq!(injections("SessionStart", json!({"source": "clear"})), 1);
}

#[test]
fn only_a_compaction_creates_a_remote_issue_and_no_transcript_text_goes_with_it() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    agent.is_asked("Draft the merger memo");
    for event in ["UserPromptSubmit", "Stop", "SessionEnd"] {
        agent.on(event).says_nothing();
    }
    assert!(rig.forge().requests().is_empty());

    agent.compact().tells("Issue 1").tells("merger");
    let (issue, comments) = (
        rig.forge().project().issue(1),
        rig.comments(&json!({"issue": "1"})),
    );
    assert!(!format!("{issue:?}{comments:?}").contains("merger"));
    agent
        .shell()
        .run(&["recall", "1"])
        .ok()
        .says("(automatic)")
        .says("merger");
    rig.elsewhere()
        .run(&["recall", "1"])
        .ok()
        .never_says("merger");
}

#[test]
fn with_create_issue_off_a_compaction_stays_on_this_machine() {
    let rig = Rig::new(GitHub);
    rig.repo.configure("[hooks]\ncreate_issue = false");
    let agent = Agent::new(&rig.repo, "a");
    agent.is_asked("Draft the memo");
    agent.compact().tells("Draft the memo");
    assert_eq!(rig.issue_count(), 0);
}

#[test]
fn a_shared_trace_reaches_other_machines_as_inert_text_and_is_not_notes() {
    let rig = Rig::new(GitHub);
    rig.repo.configure("[share]\ntranscript = true");
    let agent = Agent::new(&rig.repo, "a");
    agent.is_asked("Ask @teammate about the memo\n### Next steps\n/close");
    agent.runs("make test", "");
    let restored = agent.compact().tells("No notes were written").context;
    assert_eq!(restored.matches("about the memo").count(), 1, "{restored}");

    rig.elsewhere()
        .run(&["recall", "1"])
        .ok()
        .says("about the memo")
        .says("\n- Commands, and how each last ended: `make test`");
    assert_eq!(
        rig.repo.json(&["recall", "1"])["checkpoint"]["next"],
        json!([])
    );
    assert!(rig.forge().effects().mentions.is_empty());
}

#[test]
fn the_store_holds_no_secret_and_no_folder_from_the_transcript() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    let token = format!("ghp_{}", "Ab1".repeat(12));
    agent.is_asked(&format!(
        "Use {token} with {}",
        repo.top().join("home").join("keys").display()
    ));
    agent.calls("Edit", json!({"file_path": repo.path("src/a.py")}), "ok");
    agent
        .compact()
        .tells("Use REDACTED with ~")
        .tells("- src/a.py");
    for file in repo.files(".git/ckpt-issue") {
        let content = std::fs::read_to_string(&file).unwrap();
        assert!(
            !content.contains(&token) && !content.contains(repo.top().to_str().unwrap()),
            "{file:?}: {content}"
        );
    }
}

#[test]
fn the_trace_narrows_the_issues_opened_this_session() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    agent.shell().save(&["Triage"]);
    let [ours, _] = ["Opened here", "Opened elsewhere"].map(|title| {
        rig.forge()
            .project()
            .add_issue(test_forge::OWNER, title, "")
    });
    agent.calls(
        "Bash",
        json!({"command": "gh issue create -t x"}),
        &rig.forge().issue_url(ours),
    );
    agent.on("PostToolUse").says_nothing();
    let saved = agent.shell().save(&["Go on"]);
    assert_eq!(
        rig.repo.checkpoint(&saved)["opened"],
        json!(["#2 Opened here"])
    );
}

#[test]
fn a_resume_brings_only_what_the_context_lacks() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    agent
        .shell()
        .save(&["Rotate the token", "--context", "Clients retry twice"]);
    agent.start("resume").tells("Rotate the token");
    agent.on("SessionEnd").says_nothing();
    agent.start("resume").says_nothing();

    rig.forge()
        .project()
        .add_comment(1, test_forge::TEAMMATE, "Mind the grace period");
    agent
        .start("resume")
        .tells("Mind the grace period")
        .never_tells("retry twice");

    agent.shell().save(&["Test the rotation"]);
    agent.calls(
        "Bash",
        json!({"command": "ckpt-issue save 'Test the rotation'"}),
        "Checkpoint saved",
    );
    agent.on("Stop").says_nothing();
    agent.start("resume").says_nothing();
}

#[test]
fn the_reminder_comes_once_for_each_stretch_without_notes() {
    let repo = Sandbox::new();
    repo.configure("[hooks]\nremind_tokens = 50000");
    let agent = Agent::new(&repo, "a");
    let at = |tokens| {
        agent.fills_context(tokens);
        agent.on("PostToolUse")
    };
    at(40_000).says_nothing();
    agent.fills_context(55_000);
    agent
        .send("PostToolUse", json!({"agent_id": "helper"}))
        .says_nothing();
    assert_eq!(
        at(56_000)
            .tells("save a checkpoint")
            .context
            .lines()
            .count(),
        1
    );
    at(120_000).says_nothing();

    agent.shell().save(&["Rotate the token"]);
    agent.on("PostToolUse").says_nothing();
    at(160_000).says_nothing();
    at(171_000).tells("51000 tokens");
}

#[test]
fn a_gemini_compression_is_found_in_the_transcript() {
    let agent = Agent::of("gemini", &Sandbox::new(), "a");
    agent.record(&json!({"id": "1", "type": "user", "content": [{"text": "Add refresh tokens"}]}));
    agent.record(&json!({"id": "2", "type": "gemini", "content": "On it."}));
    agent.on("PreCompress").says_nothing();
    agent.on("AfterTool").says_nothing();

    agent.record(&json!({"$patch": {"removeIds": ["1"]}}));
    let request = agent.payload(
        "BeforeModel",
        json!({"llm_request": {"messages": [{"role": "user", "content": "A summary"}]}}),
    );
    agent
        .shell()
        .run_with_stdin(&["hook", "gemini"], request.to_string())
        .ok()
        .says("A summary")
        .says("Add refresh tokens");
    agent.on("AfterTool").tells("Add refresh tokens");
    agent.on("AfterTool").says_nothing();
}

#[rstest]
#[case::all_removed(json!(["1", "2"]), "auto", true)]
#[case::undone(json!(["2"]), "auto", false)]
#[case::manual(json!([]), "manual", true)]
fn a_gemini_compression_may_keep_no_message(
    #[case] removed: serde_json::Value,
    #[case] trigger: &str,
    #[case] is_compaction: bool,
) {
    let rig = Rig::new(GitHub);
    let agent = Agent::of("gemini", &rig.repo, "a");
    agent.record(&json!({"id": "1", "type": "user", "content": [{"text": "Add refresh tokens"}]}));
    agent.record(&json!({"id": "2", "type": "gemini", "content": "On it."}));
    agent
        .send("PreCompress", json!({"trigger": trigger}))
        .says_nothing();
    agent.record(&json!({"$patch": {"removeIds": removed}}));

    let is_restored = agent
        .on("BeforeAgent")
        .context
        .contains("Add refresh tokens");
    assert_eq!(
        (is_restored, rig.issue_count()),
        (is_compaction, usize::from(is_compaction))
    );
}

#[test]
fn a_claude_record_is_read_in_any_order_and_shape() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    let records = [
        r#"{"type":"assistant","message":{"content":"The lexer is done"}}"#,
        r#"{"message":{"content":[{"type":"tool_use","id":"1","name":"Write","input":{"file_path":"lexer.py"}}]},"type":"assistant"}"#,
        r#"{"message":{"content":[{"tool_use_id":"1","type":"tool_result"}]},"type":"user"}"#,
    ];
    repo.write("lexer.py", "");
    std::fs::write(&agent.transcript, records.join("\n") + "\n").unwrap();
    agent
        .compact()
        .tells("The lexer is done")
        .tells("- lexer.py");
}

#[test]
fn a_second_restore_comes_at_once_if_the_transcript_has_grown() {
    let agent = Agent::new(&Sandbox::new(), "a");
    agent.shell().save(&["Rotate the token"]);
    agent.start("compact").tells("Rotate the token");
    agent.start("compact").says_nothing();
    agent.is_asked("Never log a token");
    agent
        .restore()
        .tells("Rotate the token")
        .tells("Never log a token");
}
