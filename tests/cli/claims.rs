//! One issue a session, one session an issue.

use std::time::Duration;

use rstest::rstest;
use serde_json::json;
use test_forge::{OWNER, TEAMMATE};

use crate::support::Backend::{self, GitHub, GitLab, Local};
use crate::support::{Rig, at_once, text};

#[rstest]
fn a_held_issue_needs_a_takeover(#[values(Local, GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let (a, b) = (rig.repo.session("a"), rig.elsewhere().session("b"));
    let saved = a.save(&["--context", "from a"]);
    let id = text(&saved, "issue");
    b.run(&["claim", id])
        .exits(5)
        .says("held by session a (owner)");
    b.run(&["save", "--issue", id, "--context", "from b"])
        .exits(5)
        .says("your notes are kept")
        .says(&format!("claim {id} --takeover"));
    assert_eq!(rig.comments(&saved).len(), 1);

    b.run(&["claim", id, "--takeover"]).ok();
    assert_eq!(b.checkpoint(&saved)["context"], json!(["from a", "from b"]));
    a.run(&["save", "late"]).exits(5).says("held by session b");
    assert_eq!(a.json(&["list"])[0]["holder"]["session"], "b");
}

#[test]
fn a_hint_says_to_repeat_the_session_flag() {
    let rig = Rig::new(Local);
    let saved = rig.repo.session("a").save(&["first"]);
    let save = ["save", "second", "--issue", text(&saved, "issue")];
    let run_as_named = |args: &[&str]| rig.repo.run(&[args, &["--session", "my review"]].concat());
    let reminder = "save --new`; keep `--session 'my review'` on each command that you run";

    run_as_named(&save).exits(5).says(reminder);
    let refusal = run_as_named(&[&save[..], &["--json"]].concat()).json();
    assert!(text(&refusal["error"], "hint").ends_with(reminder));

    // This hint has no command that acts as a session.
    run_as_named(&["save", "--from", "absent.md"])
        .says("hint:")
        .never_says("--session");
    // A variable lasts from one command to the next.
    let by_variable = rig.repo.session("b").run(&save);
    by_variable.exits(5).never_says("--session");
}

#[rstest]
fn a_released_issue_goes_to_whoever_recalls_it(#[values(Local, GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a"]);
    rig.repo.run(&["release"]).ok().says("Released issue");
    assert_eq!(rig.repo.json(&["list"])[0]["holder"], json!(null));
    if backend != Local {
        let issue = rig.forge().project().issue(1);
        assert_eq!(
            json!([issue.labels, issue.assignees]),
            json!([["ckpt-issue"], []])
        );
    }
    let next = rig.elsewhere();
    next.resume(&saved, &[]).ok();
    assert_eq!(next.save(&["b"])["issue"], saved["issue"]);
}

#[rstest]
fn complete_writes_a_last_checkpoint_and_closes(#[values(Local, GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a"]);
    rig.repo
        .run(&["complete", "--done", "Shipped"])
        .ok()
        .says("issue closed");
    rig.repo
        .resume(&saved, &[])
        .ok()
        .says("The issue is closed")
        .says("Shipped")
        .never_says("Held by");
    assert_eq!(rig.repo.json(&["list"]), json!([]));
    assert_ne!(rig.repo.save(&["b"])["issue"], saved["issue"]);
}

#[rstest]
fn a_race_has_one_winner_and_the_losers_keep_their_notes(
    #[values(Local, GitHub, GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let saved = rig.repo.save(&["a"]);
    rig.repo.run(&["release"]).ok();
    if backend != Local {
        // Everyone reads before anyone has written.
        rig.forge().set_delay(Duration::from_millis(150));
    }
    let racer = |n| rig.repo.session(&format!("s{n}"));
    let runs = at_once(4, |n| {
        racer(n).run(&[
            "save",
            "--issue",
            text(&saved, "issue"),
            "--context",
            &format!("from s{n}"),
        ])
    });
    let winners: Vec<_> = (0..4).filter(|&n| runs[n].code == Some(0)).collect();
    let [winner] = winners[..] else {
        panic!("winners: {winners:?}")
    };
    assert_eq!(
        rig.repo.checkpoint(&saved)["context"],
        json!([format!("from s{winner}")])
    );
    assert_eq!(
        rig.comments(&saved).len(),
        3,
        "the losers' comments are withdrawn"
    );
    for (n, run) in runs.into_iter().enumerate().filter(|(n, _)| *n != winner) {
        run.exits(5).says("save --new");
        assert_eq!(
            racer(n).checkpoint(&racer(n).save(&["--new"]))["context"],
            json!([format!("from s{n}")])
        );
    }
}

#[rstest]
fn two_first_saves_of_one_session_end_on_one_issue(
    #[values(GitHub, GitLab)] backend: Backend,
    #[values(true, false)] same_clone: bool,
) {
    let rig = Rig::new(backend);
    let clones = [
        rig.repo.clone(),
        if same_clone {
            rig.repo.clone()
        } else {
            rig.elsewhere()
        },
    ];
    rig.forge().lag_issue_lists(true);
    let saves = at_once(2, |n| clones[n].session("s").save(&[&format!("step {n}")]));
    assert_eq!(saves[0]["issue"], saves[1]["issue"]);
    assert_eq!(rig.comments(&saves[0]).len(), 2);
    assert_eq!(
        rig.forge()
            .project()
            .issues()
            .iter()
            .filter(|issue| !issue.closed)
            .count(),
        1
    );
}

#[rstest]
fn silence_frees_an_issue_only_for_its_own_account(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    rig.forge().set_clock_offset(-5 * 3600);
    rig.repo.session("yesterday").save(&["a"]);
    rig.forge().set_clock_offset(0);
    let clone = rig.elsewhere();
    clone
        .on(rig.forge(), TEAMMATE)
        .run(&["claim", "1"])
        .exits(5)
        .says("5 hours ago");
    clone.run(&["claim", "1"]).ok().says("Claimed issue 1");
    clone.run(&["claim", "1"]).ok().says("already holds");
    clone
        .on(rig.forge(), TEAMMATE)
        .run(&["claim", "1", "--takeover"])
        .ok();
    assert_eq!(rig.forge().project().issue(1).assignees, [TEAMMATE]);
}

#[rstest]
#[case::task_branch("feat/x", true)]
#[case::default_branch("main", false)]
fn an_available_issue_is_picked_up_by_its_branch(
    #[values(Local, GitHub)] backend: Backend,
    #[case] branch: &str,
    #[case] is_picked_up: bool,
) {
    let rig = Rig::new(backend);
    rig.repo.git(&["checkout", "-qB", branch]);
    let first = rig.repo.session("a").save(&["a"]);
    assert_ne!(
        rig.repo.session("parallel").save(&["b"])["issue"],
        first["issue"]
    );
    rig.repo.session("a").run(&["release"]).ok();
    assert_eq!(
        rig.repo.session("later").save(&["c"])["issue"] == first["issue"],
        is_picked_up
    );
}

#[rstest]
fn a_branchs_number_names_an_issue_assigned_to_me(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let project = rig.forge().project();
    for assignee in [OWNER, TEAMMATE] {
        project.assign(project.add_issue(TEAMMATE, "Bug", ""), assignee);
    }
    for (branch, issue) in [("fix/1-crash", "1"), ("2-theirs", "3"), ("2026-plans", "4")] {
        rig.repo.git(&["checkout", "-qb", branch]);
        assert_eq!(rig.repo.session(branch).save(&["a"])["issue"], issue);
    }
}

#[test]
fn a_token_without_an_account_keeps_its_issue() {
    let rig = Rig::new(GitHub);
    let repo = rig
        .repo
        .with("CKPT_ISSUE_TOKEN", &rig.forge().installation_token());
    let number = rig
        .forge()
        .project()
        .add_issue(OWNER, "Bug", "")
        .to_string();
    let saved = repo.save(&["--issue", &number, "--context", "x"]);
    repo.save(&["--context", "y"]);
    assert_eq!(repo.checkpoint(&saved)["context"], json!(["x", "y"]));
}

#[test]
fn list_and_log_are_plain_in_a_pipe() {
    let rig = Rig::new(GitHub);
    let first = rig.repo.save(&["Fix\tthe lexer", "--title", "Parser"]);
    rig.repo.commit("a", "Fix the lexer");
    let second = rig.repo.save(&["Ship", "--decision", "a: b"]);
    assert_eq!(
        rig.repo.run(&["list"]).ok().stdout,
        "1\tParser\tauth-service (owner)\tjust now\tjust now\tShip\tworking\t-\n"
    );
    assert_eq!(
        rig.repo.run(&["log"]).ok().stdout,
        format!(
            "{}\tjust now\tauth-service\tnext: Ship; decisions +1; 1 new commit\t+ next: Ship; + decisions: a: b\n{}\tjust now\tauth-service\tnext: Fix the lexer\t+ next: Fix the lexer\n",
            text(&second, "checkpoint"),
            text(&first, "checkpoint")
        )
    );
    assert_eq!(
        rig.repo.json(&["log", "1"])[1]["checkpoint"],
        first["checkpoint"]
    );
}

#[test]
fn worktrees_of_the_same_name_are_different_sessions() {
    let repo = Rig::new(Local).repo;
    let sessions = [
        "../a/auth-service",
        "../b/auth-service",
        "../a/wt",
        "../b/wt",
    ]
    .map(|folder| {
        repo.git(&["worktree", "add", "-q", "--detach", folder]);
        repo.at(folder).json(&["status"])["session"].take()
    });
    assert_eq!(
        sessions,
        [
            "auth-service-linked",
            "auth-service1-linked",
            "wt",
            "wt1-linked"
        ]
    );
}

#[test]
fn complete_brings_along_the_notes_that_a_closed_issue_refused() {
    let rig = Rig::new(GitHub);
    let saved = rig.repo.save(&["a"]);
    rig.forge().project().close(1);
    rig.repo.run(&["save", "--context", "x"]).exits(3);
    rig.repo.run(&["complete", "--done", "Merged"]).ok();
    assert_eq!(rig.repo.checkpoint(&saved)["context"], json!(["x"]));
    assert_eq!(rig.repo.json(&["status"])["outbox"], json!([]));
}
