//! `recall --json` holds every caution that the text gives.

use std::fs;

use rstest::rstest;
use serde_json::{Value, json};
use test_forge::{Fault, On};

use crate::support::Backend::{self, GitHub, Local};
use crate::support::{Agent, Rig, Sandbox, text};

/// Indexing would give null for a missing key too.
#[track_caller]
fn field<'a>(object: &'a Value, key: &str) -> &'a Value {
    object
        .get(key)
        .unwrap_or_else(|| panic!("no `{key}` in {object}"))
}

#[rstest]
fn a_released_issue_has_nothing_to_caution_about(#[values(Local, GitHub)] backend: Backend) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a"]);
    rig.repo.run(&["release"]).ok();
    let recalled = rig.repo.resume(&saved, &["--json"]).ok().json();
    assert_eq!(field(&recalled, "open"), true);
    for key in ["holder", "refusal", "unreachable"] {
        assert_eq!(field(&recalled, key), &Value::Null, "{key}");
    }
    assert_eq!(field(&recalled["checkpoint"], "automatic"), false);
}

#[rstest]
fn the_holder_is_given_as_in_list(
    #[values(Local, GitHub)] backend: Backend,
    #[values(false, true)] has_ended: bool,
) {
    let rig = Rig::new(backend);
    let agent = Agent::new(&rig.repo, "a");
    let saved = agent.shell().save(&["a"]);
    if has_ended {
        rig.repo.commit("a.txt", "Later work");
        agent.on("SessionEnd");
    }
    let reader = rig.elsewhere();
    let mut listed = reader.json(&["list"])[0]["holder"].take();
    assert_eq!(
        json!([listed["session"], listed["stale"]]),
        json!(["a", has_ended])
    );
    // A recall reads only the recent comments, so it cannot say when the claim began.
    listed.as_object_mut().unwrap().remove("since").unwrap();
    let recalled = reader.resume(&saved, &["--json"]).ok().json();
    assert_eq!(field(&recalled, "holder"), &listed);
}

#[rstest]
fn a_completed_issue_is_not_open(#[values(Local, GitHub)] backend: Backend) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a"]);
    rig.repo.run(&["complete"]).ok();
    let recalled = rig.repo.resume(&saved, &["--json"]).ok().json();
    assert_eq!(field(&recalled, "open"), false);
    assert_eq!(field(&recalled, "holder"), &Value::Null);
}

/// Checks that `key` holds a reason which the text gives too.
#[track_caller]
fn assert_gives_reason(repo: &Sandbox, key: &str) {
    let recalled = repo.json(&["recall"]);
    let reason = field(&recalled, key).as_str().unwrap();
    assert!(!reason.is_empty());
    repo.run(&["recall"]).ok().says(reason);
}

#[rstest]
fn a_refusal_by_a_held_issue_is_given(#[values(Local, GitHub)] backend: Backend) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a"]);
    rig.repo
        .session("rival")
        .run(&["claim", text(&saved, "issue"), "--takeover"])
        .ok();
    rig.repo.run(&["save", "b"]).exits(5);
    let recalled = rig.repo.json(&["recall"]);
    assert!(text(&recalled, "refusal").contains("rival"), "{recalled}");
    assert_eq!(recalled["holder"]["session"], "rival");
}

#[test]
fn a_refusal_by_a_closed_issue_is_given() {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["a"]);
    rig.forge().project().close(1);
    rig.repo.run(&["save", "b"]).exits(3);
    assert_gives_reason(&rig.repo, "refusal");
    assert_eq!(field(&rig.repo.json(&["recall"]), "open"), false);
}

#[rstest]
fn an_answer_from_the_journal_says_why(#[values(true, false)] is_down: bool) {
    let rig = Rig::new(GitHub);
    rig.repo.save(&["a"]);
    if is_down {
        rig.forge().stop();
    } else {
        rig.forge().inject(On::Any, Fault::Fail(401), usize::MAX);
    }
    assert_eq!(rig.repo.json(&["recall"])["source"], "journal");
    assert_gives_reason(&rig.repo, "unreachable");
}

#[rstest]
fn an_older_checkpoint_counts_the_newer_ones(#[values(Local, GitHub)] backend: Backend) {
    let rig = Rig::new(backend);
    let saves = ["a", "b", "c"].map(|step| rig.repo.save(&[step]));
    for (saved, newer) in saves.iter().zip([2, 1, 0]) {
        let recalled = rig
            .repo
            .json(&["recall", "--checkpoint", text(saved, "checkpoint")]);
        assert_eq!(field(&recalled, "newer"), newer);
    }
}

#[test]
fn a_hooks_checkpoint_is_automatic() {
    let agent = Agent::new(&Sandbox::new(), "a");
    agent.is_asked("Add refresh tokens");
    agent.compact();
    let recalled = agent.shell().json(&["recall"]);
    assert_eq!(field(&recalled["checkpoint"], "automatic"), true);
    assert!(recalled["automatic"].is_array(), "the trace keeps its key");
}

#[test]
fn a_note_that_was_carried_over_has_the_time_when_it_was_written() {
    let repo = Sandbox::new();
    let saved = repo.save(&["a", "--blocked", "b: why", "--done", "c"]);
    for file in repo.files(format!(".git/ckpt-issue/issues/{}", text(&saved, "issue"))) {
        let comment = fs::read_to_string(&file).unwrap();
        if let Some((before, after)) = comment.split_once("**Time:** ") {
            fs::write(
                file,
                format!("{before}**Time:** 2021-03-01{}", &after[10..]),
            )
            .unwrap();
        }
    }
    let then = repo.checkpoint(&saved)["time"].take();
    assert!(then.as_str().unwrap().starts_with("2021"));
    repo.save(&["--done", "d"]);
    let written = repo.checkpoint(&saved)["written"].take();
    let then = json!([then.as_str().unwrap().replace("+00:00", "Z")]);
    assert_eq!([&written["next"], &written["blocked"]], [&then, &then]);
    assert_ne!(written["done"], then);
}
