//! `init` and `doctor` say ok only where a save can work.

use rstest::rstest;
use serde_json::Value;
use test_forge::{Project, READER, Visibility};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::{Rig, Sandbox, text};

const INIT: &[&str] = &["init", "--yes"];

/// Returns `doctor`'s check of this name as `status: detail`, having checked the exit code.
#[track_caller]
fn diagnosis(repo: &Sandbox, name: &str, code: i32) -> String {
    let report = repo.run(&["--json", "doctor"]).exits(code).json();
    let is_it = |check: &&Value| check["name"] == name;
    let check = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(is_it)
        .unwrap();
    format!("{}: {}", text(check, "status"), text(check, "detail"))
}

#[rstest]
#[case(|project: &Project| project.set_issues_enabled(false), "has its issues turned off")]
#[case(|project: &Project| project.set_archived(true), "is archived")]
fn a_project_that_takes_no_issues_is_named(
    #[values(GitHub, GitLab)] backend: Backend,
    #[case] shut: fn(&Project),
    #[case] cause: &str,
) {
    let rig = Rig::new(backend);
    let project = rig.forge().project();
    shut(&project);

    rig.repo.run(INIT).exits(3).says(cause);
    rig.repo
        .run(&["init", "--allow-public"])
        .exits(3)
        .says(cause);

    assert!(!rig.repo.path(".git/ckpt-issue/config.toml").exists());
    let expected = format!("fail: project {} {cause}", project.path());
    assert_eq!(diagnosis(&rig.repo, "destination", 1), expected);
}

#[rstest]
fn a_read_only_token_is_named(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let repo = rig
        .repo
        .with("CKPT_ISSUE_TOKEN", &rig.forge().read_only_token());

    repo.run(INIT)
        .ok()
        .says("but not write its issues")
        .says("Set up, but");

    let token = diagnosis(&repo, "token", 1);
    assert!(
        token.starts_with("fail: ") && token.ends_with("not write its issues"),
        "{token}"
    );
}

#[test]
fn a_public_project_that_is_read_with_no_token_is_not_ready() {
    let rig = Rig::new(GitHub);
    rig.forge().project().set_visibility(Visibility::Public);
    let repo = rig.repo.without("CKPT_ISSUE_TOKEN");
    repo.run(&["init", "--allow-public"])
        .ok()
        .says("there is no token");
}

#[rstest]
fn the_checks_leave_nothing_on_the_tracker(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    rig.repo.run(INIT).ok().never_says("warning");
    rig.forge().project().rename("acme/renamed");
    assert!(diagnosis(&rig.repo, "token", 0).starts_with("ok: "));
    assert_eq!(rig.issue_count(), 0);
}

#[rstest]
fn an_account_that_others_would_ignore_is_warned(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    rig.forge().project().set_visibility(Visibility::Internal);
    rig.forge().project().set_role(READER, None);
    let token = diagnosis(&rig.repo.on(rig.forge(), READER), "token", 0);
    assert!(
        token.starts_with("warn: ") && token.contains("others ignore"),
        "{token}"
    );
}

#[test]
fn a_folder_of_local_issues_that_cannot_be_made_fails() {
    let repo = Sandbox::new();
    repo.configure("local.dir = 'README.md/issues'");
    assert!(diagnosis(&repo, "destination", 1).starts_with("fail: cannot write"));
}

#[cfg(target_os = "linux")]
#[rstest]
#[case("y", 0)]
#[case("n", 4)]
fn on_a_terminal_init_asks_about_an_internal_project(#[case] answer: &str, #[case] code: i32) {
    let rig = Rig::new(GitLab);
    rig.forge().project().set_visibility(Visibility::Internal);
    rig.repo.write("../answer", format!("{answer}\n"));
    let init = format!(
        "'{}' init --tracker gitlab --client none",
        rig.repo.binary().display()
    );
    // util-linux's `script` gives the command a terminal.
    let mut script = rig.repo.program("script");
    script.args(["--quiet", "--return", "--command", &init, "/dev/null"]);
    script.stdin(std::fs::File::open(rig.repo.path("../answer")).unwrap());

    let run = crate::support::Run::from(script.output().unwrap());

    run.exits(code).says("anyone with an account").says("[y/N]");
    assert_eq!(
        rig.repo.path(".git/ckpt-issue/config.toml").exists(),
        code == 0
    );
}

#[rstest]
#[case(&["recall", "PROJ-123"], 3)]
#[case(&["save", "--issue", "ENG2-7", "a step"], 3)]
#[case(&["recall", "https://tickets.example/browse/PROJ-123"], 2)]
#[case(&["init", "--tracker", "jira"], 2)]
#[case(&["--json", "init", "--tracker", "linear"], 2)]
fn another_kind_of_tracker_is_said_to_be_unsupported(
    #[case] arguments: &[&str],
    #[case] code: i32,
) {
    let run = Sandbox::new().run(&[&["--offline"], arguments].concat());
    run.exits(code).says("not supported").never_says("similar");
}

#[test]
fn a_local_issue_may_still_have_such_a_name() {
    let repo = Sandbox::new();
    repo.write(".git/ckpt-issue/issues/PROJ-123/issue.md", "# Ticket\n");
    assert_eq!(
        repo.save(&["--issue", "PROJ-123", "a step"])["issue"],
        "PROJ-123"
    );
}
