//! What a handover never sends, never restores, and never loses.

use rstest::rstest;
use serde_json::json;
use test_forge::{STRANGER, Visibility};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::{Sandbox, Team, secret, text};

#[test]
fn secrets_large_files_ignored_files_and_repositories_stay_and_are_named() {
    let team = Team::new(GitHub);
    let (sender, token) = (&team.sender, secret::token());
    sender.commit("config.py", "DEBUG = True\n");
    sender.write("config.py", format!("TOKEN = '{token}'\n"));
    sender.write("staged.txt", &token);
    sender.git(&["add", "staged.txt"]);
    sender.write("staged.txt", "clean now, but not in the index");
    let utf_16 = format!("\u{feff}key: {token}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    sender.write("windows.txt", utf_16);
    sender.write("binary.db", format!("\0\0{token}\0"));
    sender.write("signing.p12", "\0");
    sender.write("dump.sql", vec![b'x'; 10_000_001]);
    sender.write(".git/info/exclude", "merger-plan.txt\n");
    sender.write("merger-plan.txt", "private words");
    sender.git(&["init", "-q", "vendor/lib"]);
    sender.write("vendor/lib/a.rs", "nested words");
    sender.write("image.png", b"\0pw=8f$Kq2xL\0");

    let run = sender
        .run(&["handoff", "Go on"])
        .ok()
        .never_says(secret::START);
    let received = team.receiver("elsewhere");
    let resumed = received.run(&["resume", "1"]).ok().never_says("merger");
    for run in [&run, &resumed] {
        for file in [
            "config.py",
            "staged.txt",
            "windows.txt",
            "binary.db",
            "signing.p12",
        ] {
            assert!(
                run.stderr
                    .contains(&format!("{file} seems to hold a secret")),
                "{run}"
            );
        }
        assert!(
            run.stderr.contains("dump.sql is over 10 MB")
                && run.stderr.contains("vendor/lib is another repository"),
            "{run}"
        );
    }
    run.says("merger-plan.txt is ignored by git");
    for private in [
        secret::START,
        "merger",
        "private words",
        "nested words",
        "xxxxxxxx",
    ] {
        assert!(!team.has_pushed(private), "{private}");
    }
    assert_eq!(received.git(&["status", "--short"]), "?? image.png");
}

#[test]
fn a_secret_that_origin_has_already_holds_nothing_back() {
    let team = Team::new(GitHub);
    let line = format!("FAKE = '{}'\n", secret::token());
    team.sender.write("fixtures.py", &line);
    team.sender.write("old.py", format!("# Moved\n{line}"));
    team.sender.git(&["add", "."]);
    team.sender.git(&["commit", "-qm", "Add fixtures"]);
    team.sender.git(&["push", "-q", "origin", "fix"]);
    team.sender
        .write("fixtures.py", format!("{line}MORE = 1\n"));
    team.sender.git(&["mv", "old.py", "new.py"]);
    assert_eq!(
        team.sender.json(&["handoff", "Go on"])["code"]["left_out"],
        json!([])
    );
}

fn removed_again(repo: &Sandbox) {
    repo.write("key.txt", secret::token());
    repo.git(&["add", "."]);
    repo.git(&["commit", "-qm", "Add a key"]);
    repo.commit("key.txt", "Remove the key");
}

fn in_a_message(repo: &Sandbox) {
    repo.git(&[
        "commit",
        "-q",
        "--allow-empty",
        "-m",
        "Log in",
        "-m",
        &secret::token(),
    ]);
}

fn added_by_a_merge(repo: &Sandbox) {
    repo.commit("a.txt", "On fix");
    repo.git(&["switch", "-qc", "side", "main"]);
    repo.commit("b.txt", "On side");
    repo.git(&["merge", "-q", "--no-commit", "fix"]);
    repo.write("b.txt", secret::token());
    repo.git(&["commit", "-qam", "Merge"]);
}

fn too_large(repo: &Sandbox) {
    repo.write("dump.sql", vec![b'x'; 10_000_001]);
    repo.git(&["add", "."]);
    repo.git(&["commit", "-qm", "Add a dump"]);
}

fn in_a_rebase(repo: &Sandbox) {
    repo.commit("a.txt", "On fix");
    repo.git(&[
        "-c",
        "sequence.editor=echo break >",
        "rebase",
        "-qi",
        "main",
    ]);
}

fn refused_by_a_hook(repo: &Sandbox) {
    repo.start_work();
    repo.script(
        ".git/hooks/pre-push",
        "echo 'the linter says no' >&2; exit 1",
    );
}

#[rstest]
#[case(
    removed_again,
    "has key.txt, which seems to hold a secret (GitHub token, line 1)"
)]
#[case(in_a_message, "seems to have a secret in its message")]
#[case(added_by_a_merge, "has b.txt, which seems to hold a secret")]
#[case(too_large, "has dump.sql, which is over 10 MB")]
#[case(in_a_rebase, "`git rebase` is under way")]
#[case(refused_by_a_hook, "the linter says no")]
fn when_nothing_can_be_pushed_the_notes_are_saved_and_the_issue_stays(
    #[case] work: fn(&Sandbox),
    #[case] cause: &str,
) {
    let team = Team::new(GitHub);
    work(&team.sender);
    let run = team
        .sender
        .run(&["handoff", "Finish lex()"])
        .exits(1)
        .says(cause);
    run.says("issue 1 is not released")
        .says("--no-code")
        .never_says(secret::START);
    assert!(team.refs().is_empty() && !team.has_pushed(secret::START));
    let listed = team.sender.json(&["list"]);
    assert_eq!(
        (text(&listed[0], "state"), text(&listed[0], "next")),
        ("working", "Finish lex()")
    );
    team.sender.run(&["handoff", "--no-code"]).ok();
    assert_eq!(team.sender.json(&["list"])[0]["state"], "free");
}

#[test]
fn a_server_that_takes_only_branches_gets_one() {
    let team = Team::new(GitHub);
    team.origin.script(
        "hooks/update",
        "case $1 in refs/heads/*) ;; *) echo 'branches only' >&2; exit 1; esac",
    );
    team.sender.start_work();
    team.sender
        .run(&["handoff", "Go on"])
        .exits(1)
        .says("branches only")
        .says("handoff --branch NAME");
    team.sender
        .run(&["handoff", "--branch", "main"])
        .exits(2)
        .says("default branch");
    for edit in ["first", "second"] {
        team.sender.write("lexer.rs", edit);
        team.sender
            .run(&["handoff", "--branch", "wip"])
            .ok()
            .says("refs/heads/wip");
    }
    let receiver = team.receiver("elsewhere");
    receiver.run(&["resume", "1"]).ok();
    assert_eq!(receiver.tree_state(), team.sender.tree_state());

    receiver.git(&["commit", "-qam", "Someone else's commit"]);
    receiver.git(&["push", "-qf", "origin", "HEAD:wip"]);
    receiver.run(&["release"]).ok();
    team.sender.write("lexer.rs", "third");
    team.sender
        .run(&["handoff", "--branch", "wip"])
        .exits(1)
        .says("name a new one");
    assert_eq!(
        team.origin.git(&["rev-parse", "wip"]),
        receiver.git(&["rev-parse", "HEAD"])
    );
}

#[rstest]
fn a_repository_that_may_be_public_needs_consent(#[values(GitHub, GitLab)] backend: Backend) {
    let team = Team::new(backend);
    team.sender.start_work();
    team.forge().add_project("acme/notes");
    team.forge().project().set_visibility(Visibility::Public);
    let sender = team.sender.with("CKPT_ISSUE_PROJECT", "acme/notes");
    sender
        .run(&["handoff", "Go on"])
        .exits(4)
        .says("`origin` is public")
        .says("is saved");

    team.forge().project().set_visibility(Visibility::Private);
    sender.git(&[
        "remote",
        "set-url",
        "--push",
        "origin",
        &team.origin.dir().display().to_string(),
    ]);
    sender
        .run(&["handoff"])
        .exits(4)
        .says("does not say who can read `origin`");
    assert_eq!(team.refs(), [""; 0]);
    sender
        .with("CKPT_ISSUE_ALLOW_PUBLIC", "1")
        .run(&["handoff"])
        .ok();
    assert_eq!(team.refs().len(), 1);
}

#[test]
fn only_the_hash_in_a_trusted_checkpoint_is_restored() {
    let team = Team::new(GitHub);
    team.sender.start_work();
    let (state, sent) = (
        team.sender.tree_state(),
        team.sender.json(&["handoff", "Go on"]),
    );
    team.sender.write("lexer.rs", "other code");
    let other = team
        .sender
        .session("other")
        .json(&["handoff", "Another task", "--new"]);
    let (ours, theirs) = (&sent["code"], &other["code"]);
    let copy = team.rig.comments(&other)[0].replace(" sum=", " takeover sum=");
    team.forge().project().set_visibility(Visibility::Public);
    team.forge().project().add_comment(1, STRANGER, &copy);
    team.forge().project().set_visibility(Visibility::Private);
    team.origin
        .git(&["update-ref", "refs/kept", text(ours, "commit")]);
    team.origin
        .git(&["update-ref", text(ours, "ref"), text(theirs, "commit")]);

    let receiver = team.receiver("elsewhere");
    receiver.run(&["resume", "1"]).ok();
    assert_eq!(receiver.tree_state(), state);

    team.origin.git(&["update-ref", "-d", "refs/kept"]);
    team.origin.git(&["gc", "-q", "--prune=now"]);
    let late = team.receiver("late");
    let before = late.tree_state();
    late.run(&["resume", "1", "--takeover"])
        .exits(1)
        .says("has other code now")
        .says("--no-code");
    assert_eq!(late.tree_state(), before);
}

#[test]
fn a_plain_save_takes_no_snapshot() {
    let team = Team::new(GitHub);
    team.sender.configure("[share]\ncode = true");
    team.sender.start_work();
    let objects = team.sender.git(&["count-objects"]);
    team.sender.save(&["Go on"]);
    assert_eq!(
        (team.sender.git(&["count-objects"]), team.refs()),
        (objects, Vec::new())
    );
}

#[test]
fn the_installer_approves_no_push() {
    let repo = Sandbox::new();
    repo.run(&["init", "--client", "claude"]).ok();
    assert!(
        repo.read(".claude/skills/checkpoint/SKILL.md")
            .contains("ckpt-issue handoff")
    );
    assert!(
        repo.read(".claude/skills/recall/SKILL.md")
            .contains("ckpt-issue resume")
    );
    for file in repo.files(".claude") {
        let content = std::fs::read_to_string(file).unwrap();
        let mut approvals = content.lines().filter(|line| line.contains("Bash("));
        assert!(
            approvals.all(|line| line.contains(" save:*") || line.contains(" recall:*")),
            "{content}"
        );
    }
}
