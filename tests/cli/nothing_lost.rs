//! A save that cannot go ahead keeps its notes, or hands them back.

use std::fs::File;

use rstest::rstest;
use serde_json::json;
use test_forge::OWNER;

use crate::support::Backend::{self, GitHub, Local};
use crate::support::{Agent, Rig, Run, Sandbox, secret, text};

/// It parses, but is too large to compile.
const HUGE_PATTERN: &str = r"redact.patterns = ['acme_\w{32,256}']";

fn is_handed_back(run: &Run, note: &str) -> bool {
    run.stderr
        .split_once("unsaved notes")
        .is_some_and(|(_, notes)| notes.contains(note))
}

#[rstest]
#[case::local(Local, "save", HUGE_PATTERN)]
#[case::remote(GitHub, "save", HUGE_PATTERN)]
#[case::complete(GitHub, "complete", HUGE_PATTERN)]
#[case::beside_a_broken_line(Local, "save", &format!("timeout_seconds = soon\n{HUGE_PATTERN}"))]
fn notes_that_cannot_be_masked_are_handed_back(
    #[case] backend: Backend,
    #[case] command: &str,
    #[case] config: &str,
) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a"]);
    rig.repo.write(".ckpt-issue.toml", config);
    let step = format!("Revoke {}", secret::with_prefix("acme_"));
    let run = rig
        .repo
        .run(&[command, &step, "--context", "Only-copy"])
        .exits(2);
    assert_eq!(rig.comments(&saved).len(), 1);
    secret::assert_not_stored(&rig.repo);
    assert!(
        is_handed_back(&run, "Revoke") && is_handed_back(&run, "Only-copy"),
        "{run}"
    );
    run.says("too large");
}

#[test]
fn a_hook_stores_no_transcript_text_that_it_cannot_mask() {
    let repo = Sandbox::new();
    repo.write(".ckpt-issue.toml", HUGE_PATTERN);
    let agent = Agent::new(&repo, "a");
    agent.is_asked(&format!("Revoke {}", secret::with_prefix("acme_")));
    let answer = agent.compact();
    secret::assert_not_stored(&repo);
    assert_ne!(answer.notice, "");
}

/// Runs a command while this process holds one of the store's locks.
fn while_locked(repo: &Sandbox, lock: &str, args: &[&str]) -> Run {
    let name = format!(".git/ckpt-issue/locks/{lock}");
    repo.write(&name, "");
    let file = File::options().write(true).open(repo.path(&name)).unwrap();
    file.lock().unwrap();
    repo.with("CKPT_ISSUE_TIMEOUT_SECONDS", "1").run(args)
}

#[rstest]
#[case::local(Local, &["save"])]
#[case::remote(GitHub, &["save"])]
#[case::complete(Local, &["complete"])]
#[case::commit(Local, &["save", "--commit"])]
fn notes_for_a_named_issue_outlast_a_held_lock(
    #[case] backend: Backend,
    #[case] command: &[&str],
    #[values("choose", "sessions")] lock: &str,
) {
    let rig = Rig::new(backend);
    let named = rig.repo.save(&["a"]);
    let held = rig.repo.save(&["b", "--new"]);
    let args = [command, &["Only-copy", "--issue", text(&named, "issue")]].concat();
    let run = while_locked(&rig.repo, lock, &args);
    rig.repo.run(&["sync"]).ok();
    assert!(
        rig.has_comment(&named, "Only-copy") || is_handed_back(&run, "Only-copy"),
        "the notes are gone after\n{run}"
    );
    assert!(rig.is_open(&held) && !rig.has_comment(&held, "Only-copy"));
}

#[rstest]
fn notes_for_a_new_issue_outlast_a_held_lock(#[values("choose", "sessions")] lock: &str) {
    let rig = Rig::new(Local);
    let held = rig.repo.save(&["a"]);
    let run = while_locked(&rig.repo, lock, &["save", "Only-copy", "--new"]);
    rig.repo.run(&["sync"]).ok();
    assert!(
        rig.has_comment(&rig.repo.json(&["recall"]), "Only-copy")
            || is_handed_back(&run, "Only-copy"),
        "the notes are gone after\n{run}"
    );
    assert!(!rig.has_comment(&held, "Only-copy"));
}

#[test]
fn notes_for_a_server_that_cannot_be_identified_are_kept_for_it() {
    let rig = Rig::new(GitHub);
    let held = rig.repo.save(&["a"]);
    let named = rig.forge().project().add_issue(OWNER, "Bug", "");
    rig.forge().stop();
    let url = rig.forge().issue_url(named);
    let run = rig
        .repo
        .before_init()
        .run(&["save", "Only-copy", "--issue", &url]);
    assert_eq!(rig.repo.files(".git/ckpt-issue/outbox").len(), 1, "{run}");

    rig.forge().restart();
    rig.repo.run(&["sync"]).ok();
    assert!(
        !rig.has_comment(&held, "Only-copy"),
        "the notes went to the held issue"
    );
    assert!(rig.has_comment(&json!({ "issue": named.to_string() }), "Only-copy"));
}
