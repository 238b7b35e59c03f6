//! Work that is handed over more than once, and a `handoff` or `resume` that could mean several things.

use rstest::rstest;

use crate::handoff::handed_over;
use crate::support::Backend::GitHub;
use crate::support::{Agent, Sandbox, Team};

/// Returns a team whose receiver has resumed issue 1.
fn resumed() -> (Team, Sandbox) {
    let team = handed_over();
    let receiver = team.receiver("elsewhere");
    receiver.run(&["resume", "1"]).ok();
    (team, receiver)
}

fn commit_and_push(repo: &Sandbox) {
    repo.write("lexer.rs", "finished");
    repo.git(&["add", "."]);
    repo.git(&["commit", "-qm", "Finish the lexer"]);
    repo.git(&["push", "-qf", "origin", "HEAD:fix"]);
}

#[test]
fn work_comes_back_to_the_tree_that_it_left() {
    let team = handed_over();
    let receiver = team.receiver("elsewhere");
    receiver.run(&["resume", "1"]).ok();
    receiver.write("lexer.rs", "finished");
    receiver.git(&["commit", "-qam", "Finish the lexer"]);
    std::fs::remove_file(receiver.path("docs/new.md")).unwrap();
    receiver.write("parser.rs", "begun");
    receiver.run(&["handoff", "Finish parse()"]).ok();

    team.sender.write("lexer.rs", "edited after the handoff");
    team.sender
        .run(&["resume", "1"])
        .exits(1)
        .says("in the way: lexer.rs");
    team.sender.write("lexer.rs", "staged, then edited");
    team.sender
        .run(&["resume", "1"])
        .ok()
        .says("Finish parse()");
    assert_eq!(team.sender.tree_state(), receiver.tree_state());
}

#[rstest]
#[case::pushed(true, "finished")]
#[case::never_pushed(false, "staged, then edited")]
fn later_commits_win_over_older_code_if_they_can_be_had(
    #[case] is_pushed: bool,
    #[case] arrives: &str,
) {
    let team = handed_over();
    let (second, third) = (team.receiver("second"), team.receiver("third"));
    second.run(&["resume", "1"]).ok();
    second.write("lexer.rs", "finished");
    second.git(&["add", "."]);
    second.git(&["commit", "-qm", "Finish the lexer"]);
    if is_pushed {
        second.git(&["push", "-q", "origin", "fix"]);
    }
    second.save(&["Open a pull request"]);
    second.run(&["release"]).ok();
    let run = third.run(&["resume", "1"]).ok();
    assert_eq!(
        run.stderr.contains("the newest commits were never pushed"),
        !is_pushed,
        "{run}"
    );
    assert_eq!(third.read("lexer.rs"), arrives);
}

#[rstest]
fn work_comes_back_as_pushed_commits(#[values("handoff", "release")] command: &str) {
    let (team, receiver) = resumed();
    commit_and_push(&receiver);
    receiver.save(&["Open a pull request"]);
    receiver.run(&[command]).ok();
    team.sender.run(&["resume", "1"]).ok();
    assert_eq!(team.sender.tree_state(), receiver.tree_state());
}

#[test]
fn a_file_that_the_receiver_has_come_to_ignore_is_not_deleted() {
    let (team, receiver) = resumed();
    receiver.write(".gitignore", "docs/\nlexer.rs\n");
    receiver.git(&["rm", "-qf", "--cached", "lexer.rs"]);
    receiver.run(&["handoff", "Go on"]).ok();
    team.sender
        .run(&["resume", "1"])
        .ok()
        .says("docs/new.md is ignored by git");
    assert_eq!(team.sender.tree_state(), receiver.tree_state());
}

#[test]
fn modes_come_back_where_the_file_system_has_none() {
    let team = Team::new(GitHub);
    team.sender.git(&["config", "core.fileMode", "false"]);
    team.sender.write("run.sh", "first");
    team.sender.git(&["add", "--chmod=+x", "run.sh"]);
    team.sender.run(&["handoff", "Go on"]).ok();
    let receiver = team.receiver("elsewhere");
    receiver.run(&["resume", "1"]).ok();
    receiver.write("run.sh", "second");
    receiver.run(&["handoff"]).ok();
    team.sender.run(&["resume", "1"]).ok();
    assert_eq!(team.sender.tree_state(), receiver.tree_state());
}

#[test]
fn work_that_was_done_anew_and_pushed_replaces_the_older_code() {
    let team = handed_over();
    let second = team.receiver("second");
    second.run(&["resume", "1", "--no-code"]).ok();
    second.git(&["switch", "-qc", "fix"]);
    commit_and_push(&second);
    second
        .run(&["handoff", "Review"])
        .ok()
        .says("this replaces the code of an earlier handover");
    let third = team.receiver("third");
    third.run(&["resume", "1"]).ok();
    assert_eq!(third.tree_state(), second.tree_state());
    third.run(&["release"]).ok();
    team.sender
        .run(&["resume", "1"])
        .exits(1)
        .says("branch fix has 1 commit here");
}

#[rstest]
fn a_stale_clone_does_not_hand_over_again(
    #[values("elsewhere", "desktop/auth-service")] folder: &str,
) {
    let team = handed_over();
    let receiver = team.receiver(folder).on(team.forge(), test_forge::OWNER);
    for args in [["resume", "1"], ["handoff", "Newer step"]] {
        receiver.write("newer.rs", "newer");
        receiver.run(&args).ok();
        let (refs, comments) = (team.refs(), team.forge().project().comments(1).len());
        team.sender
            .run(&["handoff", "Stale step"])
            .exits(5)
            .says("ckpt-issue resume 1")
            .says("Stale step");
        assert_eq!(
            (team.refs(), team.forge().project().comments(1).len()),
            (refs, comments)
        );
    }
    assert_eq!(team.rig.issue_count(), 1);
}

#[test]
fn the_sender_may_tidy_up_and_add_a_note() {
    let team = handed_over();
    let work = team.sender.tree_state();
    team.sender.git(&["stash", "-q"]);
    team.sender.run(&["resume", "1"]).ok();
    assert_eq!(team.sender.tree_state(), work);

    let team = handed_over();
    team.sender.git(&["stash", "-qu"]);
    team.sender
        .save(&["--issue", "1", "--context", "One more thing"]);
    team.sender.run(&["release"]).ok();
    let receiver = team.receiver("elsewhere");
    receiver.run(&["resume", "1"]).ok().says("One more thing");
    assert_eq!(receiver.tree_state().files, work.files);
}

#[test]
fn a_ticket_moves_no_branch_and_says_which_issue_it_replaces() {
    let team = Team::new(GitHub);
    team.sender.commit("wip.rs", "Unrelated");
    team.sender.write("notes.txt", "mine");
    team.sender.save(&["Go on"]);
    team.forge()
        .project()
        .add_issue(test_forge::OWNER, "A ticket", "");
    let main = team.sender.git(&["rev-parse", "main"]);
    let run = team.sender.run(&["resume", "2", "--branch", "main"]).ok();
    run.says("this releases issue 1").says("1 uncommitted file");
    assert_eq!(
        team.sender.git(&["rev-parse", "main", "HEAD"]),
        format!("{main}\n{main}")
    );
}

#[test]
fn an_agent_hands_over_the_worktree_that_it_resumed_in() {
    let team = handed_over();
    let shell = Agent::new(&team.receiver("elsewhere"), "agent").shell();
    shell.run(&["resume", "1", "--worktree", "../second"]).ok();
    shell
        .run(&["handoff", "Go on"])
        .exits(2)
        .says("put this session's work in");
    shell
        .at("../second")
        .run(&["handoff", "Go on"])
        .ok()
        .says("3 changed files");
}

#[test]
fn a_persons_handoff_takes_the_work_of_this_branch_and_never_guesses() {
    let team = Team::new(GitHub);
    team.receiver("elsewhere")
        .run(&["handoff", "Their step"])
        .ok();
    let agents = ["first", "second"].map(|name| Agent::new(&team.sender, name));
    for agent in &agents {
        agent.start("startup");
        agent.shell().save(&["Our step", "--new"]);
    }
    team.sender
        .run(&["handoff"])
        .exits(2)
        .says("are both at work here");
    for agent in &agents {
        agent.on("SessionEnd");
    }
    team.sender.run(&["recall", "1"]).ok();
    assert_eq!(team.sender.json(&["handoff"])["issue"], "3");
}

#[test]
fn a_persons_resume_leaves_a_busy_agent_its_issue() {
    let team = handed_over();
    let receiver = team.receiver("elsewhere");
    let agent = Agent::new(&receiver, "busy");
    agent.start("startup");
    agent.shell().save(&["Other work"]);
    assert_eq!(
        receiver.json(&["resume", "1", "--no-code"])["session"],
        "elsewhere"
    );
    assert_eq!(receiver.json(&["list"])[0]["holder"]["session"], "busy");
}

#[test]
fn a_refused_handoff_pushes_nothing() {
    let (team, _receiver) = resumed();
    let refs = team.refs();
    team.sender.write("lexer.rs", "later");
    team.sender
        .run(&["handoff", "Go on", "--issue", "1"])
        .exits(5)
        .says("your notes are kept");
    assert_eq!(team.refs(), refs);
}

#[test]
fn a_branch_that_was_deleted_on_the_server_is_sent() {
    let team = Team::new(GitHub);
    commit_and_push(&team.sender);
    team.origin.git(&["branch", "-D", "fix"]);
    team.sender
        .run(&["handoff", "Go on"])
        .ok()
        .says("refs/ckpt-issue/1/");
    let receiver = team.receiver("elsewhere");
    receiver.run(&["resume", "1"]).ok();
    assert_eq!(receiver.tree_state(), team.sender.tree_state());
}

#[test]
fn code_in_a_fork_comes_from_any_remote() {
    let team = Team::new(GitHub);
    let receiver = team.receiver("elsewhere");
    team.forge().add_project("acme/fork");
    team.origin
        .git(&["clone", "-q", "--bare", ".", "../fork.git"]);
    team.sender
        .git(&["remote", "set-url", "origin", "git@127.0.0.1:acme/fork.git"]);
    team.sender.start_work();
    team.sender.run(&["handoff", "Go on"]).ok();
    receiver
        .run(&["resume", "1"])
        .exits(1)
        .says("git remote add");
    receiver.git(&["remote", "add", "theirs", "git@127.0.0.1:acme/fork.git"]);
    receiver.run(&["resume", "1"]).ok();
    assert_eq!(receiver.tree_state(), team.sender.tree_state());
}

#[test]
fn a_submodule_that_an_unpushed_commit_moves_is_named() {
    let team = Team::new(GitHub);
    let own = team.sender.dir().display().to_string();
    team.sender.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        &own,
        "lib",
    ]);
    team.sender.git(&["commit", "-qm", "Add a submodule"]);
    team.sender
        .run(&["handoff", "Go on"])
        .ok()
        .says("lib is another repository");
    let receiver = team.receiver("elsewhere");
    receiver
        .run(&["resume", "1"])
        .ok()
        .says("lib is another repository");
    assert_eq!(receiver.git(&["status", "--short"]), "");
}

#[test]
fn between_worktrees_each_keeps_its_branch() {
    let repo = Sandbox::new();
    repo.write("a.rs", "first");
    let sent = repo.json(&["handoff", "Go on"]);
    repo.resume(&sent, &["--worktree", "../other"]).ok();
    let other = repo.at("../other");
    other.write("a.rs", "second");
    other.run(&["handoff"]).ok();
    assert_eq!(
        repo.resume(&sent, &["--json"]).ok().json()["branch"],
        "main"
    );
    assert_eq!(repo.read("a.rs"), "second");

    repo.configure("[local]\ndir = 'notes'");
    let sent = repo.json(&["handoff", "--new", "Go on"]);
    repo.resume(&sent, &["--worktree", "../third"])
        .exits(2)
        .says("commit that folder");
    assert!(!repo.path("../third").exists());
}
