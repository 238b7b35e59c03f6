//! An issue that a person named is renamed only by a `--title` that was meant for it.

use rstest::rstest;
use test_forge::{OWNER, TEAMMATE};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::{Rig, Sandbox};

const TITLE: &str = "Tokens expire too soon";
const BODY: &str = "Users are signed out every hour.";

/// Leaves a person's issue 7 released, with a checkpoint from the branch `feat`.
fn rig_with_released_issue(backend: Backend) -> Rig {
    let rig = Rig::new(backend);
    let project = rig.forge().project();
    for _ in 1..7 {
        project.add_issue(TEAMMATE, "Other", "");
    }
    project.add_issue(TEAMMATE, TITLE, BODY);
    rig.repo.git(&["checkout", "-qb", "feat"]);
    rig.repo.save(&["First-step", "--issue", "7"]);
    rig.repo.run(&["release"]).ok();
    rig
}

/// Returns another clone that has saved locally on `branch`, and then run `init`.
fn clone_with_local_issue(rig: &Rig, backend: Backend, branch: &str, more: &[&str]) -> Sandbox {
    let clone = rig.elsewhere().before_init();
    clone.git(&["checkout", "-qB", branch]);
    let saved = clone.save(&[&["Local-step", "--context", "Local-fact"], more].concat());
    assert_eq!(saved["delivery"], "local");
    let tracker = if backend == GitHub {
        "github"
    } else {
        "gitlab"
    };
    clone
        .run(&[
            "init",
            "--tracker",
            tracker,
            "--api-url",
            &rig.forge().api_url(),
        ])
        .ok();
    clone
}

#[track_caller]
fn assert_issue(rig: &Rig, number: u64, title: &str, notes: &[&str]) {
    let project = rig.forge().project();
    let comments: String = project
        .comments(number)
        .into_iter()
        .map(|comment| comment.body)
        .collect();
    for note in notes {
        assert!(comments.contains(note), "no {note} in\n{comments}");
    }
    assert_eq!(project.issue(number).title, title);
}

#[rstest]
#[case::title_from_a_step(&[])]
#[case::summary(&["--summary", "Local summary."])]
#[case::title(&["--title", "Local title"])]
fn a_local_issue_that_joins_a_persons_leaves_its_text_alone(
    #[case] local: &[&str],
    #[values(GitHub, GitLab)] backend: Backend,
) {
    let rig = rig_with_released_issue(backend);
    clone_with_local_issue(&rig, backend, "feat", local).save(&["--done", "Later-work"]);
    assert_issue(&rig, 7, TITLE, &["Local-step", "Local-fact", "Later-work"]);
    assert_eq!(rig.forge().project().issue(7).body, BODY);
}

#[test]
fn a_local_issue_that_joins_a_persons_from_the_outbox_leaves_its_text_alone() {
    let rig = rig_with_released_issue(GitHub);
    let clone = clone_with_local_issue(&rig, GitHub, "feat", &["--summary", "Local summary."]);
    clone.save(&["--done", "Later-work", "--offline"]);
    clone.run(&["sync"]).ok();
    assert_issue(&rig, 7, TITLE, &["Local-fact", "Later-work"]);
    assert_eq!(rig.forge().project().issue(7).body, BODY);
}

#[test]
fn a_title_on_the_save_that_joins_a_persons_issue_renames_it() {
    let rig = rig_with_released_issue(GitHub);
    let clone = clone_with_local_issue(&rig, GitHub, "feat", &["--summary", "Local summary."]);
    clone.save(&["--title", "Renamed"]);
    assert_issue(&rig, 7, "Renamed", &["Local-fact"]);
    assert_eq!(rig.forge().project().issue(7).body, BODY);
}

#[test]
fn a_local_issue_that_fits_no_other_gives_the_new_one_its_title_and_summary() {
    let rig = rig_with_released_issue(GitHub);
    let local = ["--title", "Local title", "--summary", "Local summary."];
    clone_with_local_issue(&rig, GitHub, "other", &local).save(&["--done", "Later-work"]);
    assert_issue(&rig, 8, "Local title", &["Local-fact", "Later-work"]);
    assert!(
        rig.forge()
            .project()
            .issue(8)
            .body
            .starts_with("Local summary.")
    );
    assert_issue(&rig, 7, TITLE, &[]);
}

/// Has issue 1, held or closed, refuse notes that carry a title. Issue 2 is a person's.
fn rig_with_refused_title(is_closed: bool) -> Rig {
    let rig = Rig::new(GitHub);
    let project = rig.forge().project();
    project.add_issue(OWNER, "Refusing", "");
    project.add_issue(TEAMMATE, TITLE, BODY);
    if is_closed {
        project.close(1);
    } else {
        rig.repo.session("rival").run(&["claim", "1"]).ok();
    }
    rig.repo
        .run(&[
            "save",
            "--issue",
            "1",
            "--title",
            "Refused title",
            "--context",
            "Refused-fact",
        ])
        .exits(if is_closed { 3 } else { 5 });
    rig
}

#[rstest]
fn refused_notes_do_not_rename_the_issue_that_they_follow_the_session_to(
    #[values(false, true)] is_closed: bool,
) {
    let rig = rig_with_refused_title(is_closed);
    rig.repo.save(&["Later-step", "--issue", "2"]);
    assert_issue(&rig, 2, TITLE, &["Refused-fact", "Later-step"]);
}

#[rstest]
#[case::their_own_issue_after_a_takeover(&["--issue", "1", "--takeover"], 1)]
#[case::a_new_issue(&["--new"], 3)]
fn refused_notes_keep_their_title_for(#[case] args: &[&str], #[case] number: u64) {
    let rig = rig_with_refused_title(false);
    rig.repo.save(args);
    assert_issue(&rig, number, "Refused title", &["Refused-fact"]);
}
