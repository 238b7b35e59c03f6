//! A request made while the config is broken does what it asked for once the config is mended.

use std::fs;
use std::path::Path;

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::Backend::{self, GitHub, Local};
use crate::support::{Agent, Rig, Run, secret, text};

const CONFIG: &str = ".ckpt-issue.toml";
const OUTBOX: &str = ".git/ckpt-issue/outbox";
const KEPT: &str = "your notes are kept";
const SYNC: &[&str] = &["sync"];
const NEXT_SAVE: &[&str] = &["save", "--context", "Later-fact"];

/// Two open issues: the session holds one, and nobody holds the other.
struct TwoIssues {
    rig: Rig,
    held: Value,
    free: Value,
}

impl TwoIssues {
    fn new(backend: Backend) -> Self {
        let rig = Rig::new(backend);
        let other = rig.repo.session("other");
        let free = other.save(&["Free-step", "--title", "Free"]);
        other.run(&["release"]).ok();
        let held = rig.repo.save(&["Held-step", "--title", "Held"]);
        Self { rig, held, free }
    }

    /// Breaks the config, runs a command that must fail for that reason, and mends the config.
    #[track_caller]
    fn while_broken(&self, args: &[&str]) -> Run {
        let repo = &self.rig.repo;
        repo.write(CONFIG, "timeout_seconds = soon");
        let run = repo.run(args).exits(2).says(CONFIG);
        fs::remove_file(repo.path(CONFIG)).unwrap();
        run
    }

    #[track_caller]
    fn assert_held_issue_is_untouched(&self) {
        assert!(self.rig.is_open(&self.held), "the held issue was closed");
        assert_eq!(self.rig.title(&self.held), "Held");
        assert!(
            !self.rig.has_comment(&self.held, "Kept-"),
            "the notes went to the held issue"
        );
    }
}

#[rstest]
fn complete_closes_the_issue_that_it_named(
    #[values(Local, GitHub)] backend: Backend,
    #[values(SYNC, NEXT_SAVE)] delivery: &[&str],
) {
    let issues = TwoIssues::new(backend);
    let TwoIssues { rig, free, .. } = &issues;
    issues
        .while_broken(&[
            "complete",
            "--issue",
            text(free, "issue"),
            "--done",
            "Kept-work",
        ])
        .says(KEPT);
    rig.repo.run(delivery).ok();
    issues.assert_held_issue_is_untouched();
    assert!(!rig.is_open(free));
    assert!(rig.has_comment(free, "Kept-work"));
}

#[rstest]
fn complete_without_notes_closes_the_issue_that_it_named(
    #[values(Local, GitHub)] backend: Backend,
    #[values(SYNC, NEXT_SAVE)] delivery: &[&str],
) {
    let issues = TwoIssues::new(backend);
    let TwoIssues { rig, free, .. } = &issues;
    issues.while_broken(&["complete", "--issue", text(free, "issue")]);
    rig.repo.run(delivery).ok();
    issues.assert_held_issue_is_untouched();
    assert!(!rig.is_open(free), "the named issue is still open");
}

#[rstest]
fn a_save_goes_to_the_issue_that_it_named(
    #[values(Local, GitHub)] backend: Backend,
    #[values(SYNC, NEXT_SAVE)] delivery: &[&str],
) {
    let issues = TwoIssues::new(backend);
    let TwoIssues { rig, free, .. } = &issues;
    issues
        .while_broken(&[
            "save",
            "Kept-step",
            "--issue",
            text(free, "issue"),
            "--title",
            "Renamed",
        ])
        .says(KEPT);
    rig.repo.run(delivery).ok();
    issues.assert_held_issue_is_untouched();
    assert_eq!(rig.title(free), "Renamed");
    let own = rig.repo.json(&["recall"]);
    assert_eq!(own["issue"], free["issue"]);
    assert_eq!(own["checkpoint"]["next"], json!(["Kept-step"]));
}

#[rstest]
fn a_takeover_takes_the_issue_that_it_named(#[values(Local, GitHub)] backend: Backend) {
    let issues = TwoIssues::new(backend);
    let TwoIssues { rig, free, .. } = &issues;
    let id = text(free, "issue");
    rig.repo.session("other").run(&["claim", id]).ok();
    issues
        .while_broken(&["save", "Kept-step", "--issue", id, "--takeover"])
        .says(KEPT);
    rig.repo.run(SYNC).ok();
    issues.assert_held_issue_is_untouched();
    assert!(rig.has_comment(free, "Kept-step"));
}

#[rstest]
fn a_save_with_new_starts_a_new_issue(
    #[values(Local, GitHub)] backend: Backend,
    #[values(SYNC, NEXT_SAVE)] delivery: &[&str],
) {
    let issues = TwoIssues::new(backend);
    let rig = &issues.rig;
    issues
        .while_broken(&["save", "Kept-step", "--new", "--title", "Fresh"])
        .says(KEPT);
    rig.repo.run(delivery).ok();
    issues.assert_held_issue_is_untouched();
    let own = rig.repo.json(&["recall"]);
    assert_eq!((rig.issue_count(), text(&own, "title")), (3, "Fresh"));
    assert_eq!(own["checkpoint"]["next"], json!(["Kept-step"]));
}

#[rstest]
fn a_plain_save_follows_the_one_before_it_to_a_new_issue(
    #[values(Local, GitHub)] backend: Backend,
    #[values(SYNC, NEXT_SAVE)] delivery: &[&str],
) {
    let issues = TwoIssues::new(backend);
    let rig = &issues.rig;
    issues.while_broken(&["save", "Kept-step", "--new", "--title", "Fresh"]);
    issues
        .while_broken(&["save", "--done", "Kept-work"])
        .says(KEPT);
    rig.repo.run(delivery).ok();
    issues.assert_held_issue_is_untouched();
    let own = rig.repo.json(&["recall"]);
    assert_eq!((rig.issue_count(), text(&own, "title")), (3, "Fresh"));
    assert_eq!(own["checkpoint"]["next"], json!(["Kept-step"]));
    assert_eq!(own["checkpoint"]["done"], json!(["Kept-work"]));
}

#[rstest]
fn a_later_save_with_new_leaves_kept_notes_on_the_issue_that_they_named(
    #[values(Local, GitHub)] backend: Backend,
) {
    let issues = TwoIssues::new(backend);
    let TwoIssues { rig, free, .. } = &issues;
    issues.while_broken(&["save", "Kept-step", "--issue", text(free, "issue")]);
    let new = rig.repo.save(&["Another task", "--new"]);
    assert!(
        !rig.has_comment(&new, "Kept-step"),
        "the notes went to the new issue"
    );
    assert!(rig.has_comment(free, "Kept-step"));
}

#[rstest]
fn a_created_issue_is_listed(
    #[values(Local, GitHub)] backend: Backend,
    #[values(SYNC, NEXT_SAVE)] delivery: &[&str],
) {
    let issues = TwoIssues::new(backend);
    let TwoIssues { rig, held, free } = &issues;
    let id = text(free, "issue");
    issues
        .while_broken(&["save", "Kept-step", "--created", id])
        .says(KEPT);
    rig.repo.run(delivery).ok();
    let checkpoint = rig.repo.checkpoint(held);
    assert_eq!(checkpoint["next"], json!(["Kept-step"]));
    let opened = checkpoint["opened"].to_string();
    assert!(opened.contains(&format!("{id} Free")), "{opened}");
}

#[rstest]
fn credentials_in_an_issue_url_are_not_stored(
    #[values("--issue", "--created")] flag: &str,
    #[values("owner:", "")] user: &str,
) {
    let issues = TwoIssues::new(GitHub);
    let rig = &issues.rig;
    let credentials = format!("://{}@", secret::with_prefix(user));
    let url = rig.forge().issue_url(1).replace("://", &credentials);
    issues
        .while_broken(&["save", "Kept-step", flag, &url])
        .says(KEPT)
        .never_says(secret::START);
    secret::assert_not_stored(&rig.repo);
    rig.repo.run(SYNC).ok().never_says(secret::START);
    secret::assert_not_stored(&rig.repo);
    let named = if flag == "--issue" {
        &issues.free
    } else {
        &issues.held
    };
    assert!(
        rig.has_comment(named, "Kept-step"),
        "the notes went elsewhere"
    );
}

fn copy_outbox(rig: &Rig, fixture: &str) {
    for file in rig
        .repo
        .files(Path::new(env!("CARGO_MANIFEST_DIR")).join(fixture))
    {
        let name = file.file_name().unwrap().to_str().unwrap();
        rig.repo
            .write(&format!("{OUTBOX}/{name}"), fs::read(&file).unwrap());
    }
}

/// Gives the sessions `own` and `fresh` an issue each, then delivers what version 1 kept for them.
fn sync_version_1_entries(rig: &Rig) -> [Value; 2] {
    let held = ["own", "fresh"].map(|session| {
        rig.repo
            .session(session)
            .save(&["Old-step", "--title", "Old"])
    });
    copy_outbox(rig, "tests/fixtures/v1/parked/outbox");
    rig.repo.run(SYNC).ok();
    held
}

#[rstest]
fn a_plain_save_that_version_1_kept_goes_to_the_sessions_issue(
    #[values(Local, GitHub)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let [own, _] = sync_version_1_entries(&rig);
    let checkpoint = rig.repo.checkpoint(&own);
    assert_eq!(checkpoint["next"], json!(["Parked-step"]));
    assert_eq!(checkpoint["context"], json!(["Parked-fact"]));
    assert_eq!(rig.title(&own), "Old");
}

/// Version 1 did not store `--new`, so nothing tells this entry from a plain save.
#[rstest]
fn a_save_that_version_1_kept_renames_no_issue(#[values(Local, GitHub)] backend: Backend) {
    let rig = Rig::new(backend);
    let [_, old] = sync_version_1_entries(&rig);
    assert!(rig.has_comment(&old, "Fresh-step"));
    assert_eq!(rig.title(&old), "Old");
}

#[test]
fn a_request_that_version_2_kept_is_delivered() {
    let rig = Rig::new(GitHub);
    let held = rig.repo.session("kept").save(&["Held-step"]);
    rig.repo.session("other").save(&["Other-step"]);
    rig.repo.session("other").run(&["release"]).ok();
    copy_outbox(&rig, "tests/fixtures/v2/outbox");
    rig.repo.run(SYNC).ok();
    let named = json!({"issue": "2"});
    assert!(rig.has_comment(&named, "Kept-work") && !rig.is_open(&named));
    assert!(rig.is_open(&held));
}

#[rstest]
#[case::complete(&["complete"], 2, false)]
#[case::complete_with_notes(&["complete", "--done", "Kept-work"], 2, false)]
#[case::new(&["save", "--new", "Kept-step"], 3, true)]
fn a_command_that_is_typed_again_takes_effect_once(
    #[case] args: &[&str],
    #[case] count: usize,
    #[case] stays_open: bool,
) {
    let issues = TwoIssues::new(GitHub);
    let TwoIssues { rig, held, free } = &issues;
    issues.while_broken(args);
    rig.repo.run(args).ok();
    assert_eq!((rig.issue_count(), rig.is_open(held)), (count, stays_open));
    assert!(rig.is_open(free) && rig.repo.files(OUTBOX).is_empty());
}

#[rstest]
fn a_complete_that_is_typed_again_closes_its_issue_once(
    #[values("Kept-work", "Other-words")] done: &str,
) {
    let issues = TwoIssues::new(GitHub);
    let TwoIssues { rig, free, .. } = &issues;
    let complete = ["complete", "--issue", text(free, "issue"), "--done"];
    issues.while_broken(&[&complete[..], &["Kept-work"]].concat());
    rig.repo.run(&[&complete[..], &[done]].concat()).ok();
    assert!(!rig.is_open(free) && rig.has_comment(free, "Kept-work"));
    issues.assert_held_issue_is_untouched();
}

#[test]
fn a_session_that_goes_on_working_is_not_completed_by_surprise() {
    let issues = TwoIssues::new(GitHub);
    issues.while_broken(&["complete", "--done", "Kept-work"]);
    let saved = issues.rig.repo.save(&["More-work"]);
    assert_eq!(saved["issue"], issues.held["issue"]);
    assert!(issues.rig.is_open(&saved) && issues.rig.has_comment(&saved, "Kept-work"));
}

#[test]
fn a_kept_complete_does_not_close_an_issue_that_is_recalled_later() {
    let issues = TwoIssues::new(GitHub);
    let TwoIssues { rig, free, .. } = &issues;
    rig.repo.run(&["release"]).ok();
    issues.while_broken(&["complete", "--done", "Kept-work"]);
    rig.repo.resume(free, &[]).ok();
    rig.repo.run(SYNC).ok();
    assert!(rig.is_open(free));
}

#[test]
fn a_complete_behind_an_issue_that_cannot_be_looked_up_waits() {
    let issues = TwoIssues::new(GitHub);
    issues.while_broken(&[
        "save",
        "--issue",
        "http://127.0.0.1:1/a/b/issues/3",
        "Kept-step",
    ]);
    issues.while_broken(&["complete", "--done", "Kept-work"]);
    issues.rig.repo.run(&["--offline", "sync"]).exits(7);
    issues
        .rig
        .repo
        .run(&["--offline", "save", "Kept-too"])
        .exits(1)
        .says("`--issue`");
    issues.assert_held_issue_is_untouched();
}

#[test]
fn kept_notes_are_recalled_under_their_own_issue_and_the_next_turn_delivers_them() {
    let issues = TwoIssues::new(GitHub);
    let TwoIssues { rig, free, .. } = &issues;
    let id = text(free, "issue");
    issues.while_broken(&["save", "--issue", id, "Kept-step"]);
    let recall = rig.repo.run(&["recall"]).ok();
    recall
        .says(&format!("Issue {id}:"))
        .says("Kept-step")
        .never_says("Held");
    let session = rig.repo.json(&["status"])["session"].take();
    Agent::new(&rig.repo, session.as_str().unwrap()).on("Stop");
    assert!(rig.has_comment(free, "Kept-step"));
    issues.assert_held_issue_is_untouched();
}

#[test]
fn a_second_queued_complete_closes_no_other_issue() {
    let TwoIssues { rig, held, free } = TwoIssues::new(GitHub);
    rig.repo.run(&["--offline", "complete"]).ok();
    rig.repo.run(&["complete"]).exits(3).says("is closed");
    assert!(!rig.is_open(&held) && rig.is_open(&free));
}
