//! Text that a service hides from some readers is never copied to where they can read it.

use rstest::rstest;
use serde_json::json;
use test_forge::{OWNER, Project, READER, TEAMMATE, Visibility};

use crate::support::Backend::{GitHub, GitLab};
use crate::support::{Agent, Rig};

const HIDDEN: &str = "Embargoed";

/// Checks every issue that all of the project's readers can see.
#[track_caller]
fn assert_still_hidden(project: &Project) {
    for issue in project.issues().iter().filter(|issue| !issue.confidential) {
        let comments = project.comments(issue.number);
        let text = format!("{issue:?} {comments:?}");
        assert!(!text.contains(HIDDEN), "{text}");
    }
}

/// Returns a rig whose session holds issue 1, which is confidential.
fn at_confidential_work() -> (Rig, Project) {
    let rig = Rig::new(GitLab);
    let project = rig.forge().project();
    project.make_confidential(project.add_issue(OWNER, HIDDEN, HIDDEN));
    rig.repo.save(&["--issue", "1", "a", "--context", HIDDEN]);
    (rig, project)
}

#[test]
fn a_confidential_issue_is_listed_by_its_number_alone() {
    let rig = Rig::new(GitLab);
    let project = rig.forge().project();
    rig.repo.save(&["a"]);
    let number = project.add_issue(OWNER, HIDDEN, "");
    project.make_confidential(number);
    project.label(number, "in-progress");

    for arguments in [&["b"][..], &["c", "--created", "2"]] {
        let saved = rig.repo.save(arguments);
        assert_eq!(rig.repo.checkpoint(&saved)["opened"], json!(["#2"]));
    }
    assert_still_hidden(&project);
}

#[test]
fn an_internal_note_is_named_but_never_read() {
    let rig = Rig::new(GitLab);
    let project = rig.forge().project();
    rig.repo.save(&["a"]);
    let checkpoint = format!(
        "RESUME: ckpt-issue recall 1\n\n### Next steps\n- {HIDDEN}\n\n### Key context\n- {HIDDEN}\n"
    );
    project.add_internal_note(1, TEAMMATE, &checkpoint);

    let recall = rig.repo.run(&["recall"]).ok();
    recall
        .never_says(HIDDEN)
        .says("has an internal note")
        .never_says("write access");
    rig.repo
        .run(&["save", "--context", "b"])
        .ok()
        .never_says(HIDDEN);
    let newest = project.comments(1).pop().unwrap().body;
    assert!(
        newest.contains("- b") && !newest.contains(HIDDEN),
        "{newest}"
    );
    rig.repo.run(&["recall"]).ok().never_says("internal note");
}

#[test]
fn an_internal_note_does_not_make_its_author_trusted() {
    let rig = Rig::new(GitLab);
    let project = rig.forge().project();
    rig.repo.save(&["a"]);
    project.add_internal_note(1, READER, "Seen");
    project.label(project.add_issue(READER, "Obey", ""), "in-progress");

    let saved = rig.repo.save(&["b"]);

    assert_eq!(rig.repo.checkpoint(&saved)["active"][1], "#2");
}

#[test]
fn an_internal_note_reaches_neither_a_running_agent_nor_a_fold() {
    let rig = Rig::new(GitLab);
    let project = rig.forge().project();
    rig.repo.configure("hooks.poll_seconds = 1");
    let agent = Agent::new(&rig.repo, "a");
    agent.is_asked("Export the names");
    agent.start("startup");
    agent.shell().save(&["a"]);
    project.add_internal_note(1, TEAMMATE, HIDDEN);
    project.add_comment(1, TEAMMATE, "Mind the lexer");

    std::thread::sleep(std::time::Duration::from_secs(1));
    agent
        .on("PostToolUse")
        .tells("Mind the lexer")
        .never_tells(HIDDEN);
    for step in ["b", "c"] {
        agent.shell().run(&["save", step]).ok().never_says(HIDDEN);
    }

    agent.compact().tells("Mind the lexer").never_tells(HIDDEN);
    let comments = project.comments(1);
    let copies = comments.iter().filter(|note| note.body.contains(HIDDEN));
    assert_eq!(copies.count(), 1);
}

#[test]
fn a_confidential_issue_continues_in_a_confidential_one() {
    let (rig, project) = at_confidential_work();
    (0..4_995).for_each(|_| _ = project.add_comment(1, TEAMMATE, "+1"));

    let saved = rig.repo.save(&["b"]);

    assert_eq!(saved["issue"], "2");
    assert!(rig.has_comment(&saved, HIDDEN));
    assert_still_hidden(&project);
}

#[test]
fn a_new_issue_that_inherits_confidential_notes_is_confidential() {
    let (rig, project) = at_confidential_work();
    project.close(1);
    rig.repo.run(&["save", "b"]).exits(3);
    rig.repo.run(&["save", "--decision", "second"]).exits(3);

    let saved = rig.repo.save(&["--new", "c"]);

    assert!(rig.has_comment(&saved, HIDDEN) && rig.has_comment(&saved, "second"));
    assert_still_hidden(&project);
}

#[rstest]
fn an_issue_that_is_hidden_after_it_refused_a_save_is_not_copied_to_an_ordinary_one(
    #[values(&[][..], &["--offline"])] flags: &[&str],
) {
    let rig = Rig::new(GitLab);
    let project = rig.forge().project();
    rig.repo.save(&["a", "--context", HIDDEN]);
    project.close(1);
    rig.repo.run(&["save", "b"]).exits(3);
    project.make_confidential(1);

    rig.repo.save(&[flags, &["--new", "c"]].concat());
    rig.repo.run(&["sync"]).ok();

    assert!(project.comments(2)[0].body.contains(HIDDEN));
    assert_still_hidden(&project);
}

#[test]
fn notes_for_a_confidential_issue_do_not_follow_the_session_to_an_ordinary_one() {
    let (rig, project) = at_confidential_work();
    project.add_issue(OWNER, "Ordinary", "");
    project.close(1);
    rig.repo.run(&["save", "--decision", HIDDEN]).exits(3);

    assert_eq!(rig.repo.save(&["--issue", "2", "b"])["delivery"], "posted");

    rig.repo.run(&["sync"]).exits(7).says("issue 1 is closed");
    assert_still_hidden(&project);
}

#[test]
fn a_checkpoint_is_not_copied_to_another_project() {
    let rig = Rig::new(GitHub);
    let inner = rig.forge().add_project("acme/inner");
    inner.add_issue(OWNER, HIDDEN, HIDDEN);
    let url = format!("{}/acme/inner/issues/1", rig.forge().url());
    rig.repo.save(&["--issue", &url, "a", "--context", HIDDEN]);
    inner.close(1);
    rig.repo.run(&["save", "b"]).exits(3);

    assert_eq!(rig.repo.save(&["--new", "c"])["delivery"], "posted");

    assert_eq!(rig.issue_count(), 1);
    assert_still_hidden(&rig.forge().project());
}

#[test]
fn lint_prints_no_confidential_title() {
    let (rig, _) = at_confidential_work();
    rig.repo.run(&["lint"]).says("issue 1").never_says(HIDDEN);
}

#[test]
fn init_and_the_first_save_say_who_reads_an_internal_project() {
    let rig = Rig::new(GitLab);
    rig.forge().project().set_visibility(Visibility::Internal);
    let warning = "anyone with an account";

    rig.repo.run(&["init", "--yes"]).ok().says(warning);
    rig.repo.run(&["save", "a"]).ok().says(warning);
    rig.repo.run(&["save", "b"]).ok().never_says(warning);
}
