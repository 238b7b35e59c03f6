//! Issues that fill up or move, and projects that are renamed.

use rstest::rstest;
use serde_json::json;
use test_forge::{TEAMMATE, Visibility};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::Rig;

#[rstest]
#[case(GitHub, 2_500)]
#[case(GitLab, 5_000)]
fn a_full_issue_continues_in_a_new_one(#[case] backend: Backend, #[case] cap: usize) {
    let rig = Rig::new(backend);
    // A debug build takes seconds to read so many comments.
    rig.repo.configure("timeout_seconds = 120");
    let project = rig.forge().project();
    let first = rig
        .repo
        .save(&["a", "--context", "x", "--title", "Long task"]);
    (0..cap - 5).for_each(|_| _ = project.add_comment(1, TEAMMATE, "+1"));
    assert_eq!(rig.repo.save(&["b"])["issue"], "2");
    assert!(
        project.issue(1).closed
            && project
                .comments(1)
                .last()
                .unwrap()
                .body
                .contains("continues in #2")
    );
    assert_eq!(rig.repo.save(&["c"])["issue"], "2");

    let clone = rig.elsewhere();
    let recalled = clone.resume(&first, &["--json"]).ok().json();
    let checkpoint = &recalled["checkpoint"];
    assert_eq!(
        json!([
            recalled["issue"],
            recalled["title"],
            checkpoint["next"],
            checkpoint["context"]
        ]),
        json!(["2", "Long task", ["c"], ["x"]])
    );
    assert_eq!(clone.json(&["log", "1"]).as_array().unwrap().len(), 3);
}

#[rstest]
fn a_transferred_issue_is_followed_if_its_new_home_is_allowed(
    #[values(GitHub, GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let first = rig.repo.save(&["a", "--context", "x"]);
    let other = rig.forge().add_project("acme/other");
    other.add_issue(TEAMMATE, "Takes number 1", "");
    let number = rig.forge().project().transfer(1, &other);
    other.set_visibility(Visibility::Public);
    rig.repo
        .run(&["save", "b"])
        .exits(4)
        .says("acme/other is public");
    other.set_visibility(Visibility::Private);
    rig.repo.run(&["save", "c"]).ok().says("acme/other");
    assert_eq!(
        other
            .comments(number)
            .iter()
            .filter(|comment| comment.body.contains("RESUME"))
            .count(),
        3
    );
    let checkpoint = rig.elsewhere().checkpoint(&first);
    assert_eq!(
        json!([checkpoint["next"], checkpoint["context"]]),
        json!([["c"], ["x"]])
    );
}

#[rstest]
fn a_renamed_project_is_followed(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let first = rig.repo.save(&["a"]);
    rig.forge().project().rename("acme/renamed");
    rig.repo.save(&["b"]);
    assert_eq!(rig.elsewhere().checkpoint(&first)["next"], json!(["b"]));
    rig.repo.resume(&first, &["--offline"]).ok().says("- b");
    assert_eq!(rig.repo.save(&["c", "--new"])["issue"], "2");
}
