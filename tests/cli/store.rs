//! The store on disk: where it is, who can read it, and what damage costs.

use std::fs;

use rstest::rstest;
use serde_json::json;

use crate::support::Backend::{self, GitHub, Local};
use crate::support::{Agent, Rig, Sandbox};

/// Makes the real store unwritable in a way that binds root too, or writable again.
fn seal_store(repo: &Sandbox, sealed: bool) {
    let probe = repo.path(".git/ckpt-issue/.writable");
    if sealed {
        let _ = fs::remove_file(&probe);
        fs::create_dir_all(probe).unwrap();
    } else {
        fs::remove_dir(probe).unwrap();
    }
}

#[cfg(unix)]
#[rstest]
fn the_store_is_private_and_git_does_not_see_it(#[values(Local, GitHub)] backend: Backend) {
    use std::os::unix::fs::PermissionsExt;
    let rig = Rig::new(backend);
    rig.repo.save(&["a"]);
    rig.repo.save(&["b", "--offline"]);
    assert_eq!(rig.repo.git(&["status", "--short", "--ignored"]), "");
    for file in rig
        .repo
        .files(".git/ckpt-issue")
        .into_iter()
        .chain([rig.repo.path(".git/ckpt-issue")])
    {
        assert_eq!(
            file.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{}",
            file.display()
        );
    }
}

#[rstest]
fn a_save_in_a_sandbox_is_delivered_from_outside_it(#[values(Local, GitHub)] backend: Backend) {
    let rig = Rig::new(backend);
    let first = rig.repo.save(&["a", "--context", "x"]);
    seal_store(&rig.repo, true);
    let queued = rig.repo.save(&["b", "--context", "y", "--offline"]);
    assert_eq!(
        (&queued["delivery"], &queued["issue"]),
        (&json!("queued"), &first["issue"])
    );
    assert_eq!(
        rig.repo.json(&["recall", "--offline"])["checkpoint"]["context"],
        json!(["x", "y"])
    );
    assert_eq!(rig.repo.git(&["status", "--short"]), "");
    seal_store(&rig.repo, false);
    rig.repo.run(&["sync"]).ok().says("Delivered");
    assert_eq!(rig.comments(&first).len(), 2);
}

#[rstest]
fn saves_that_git_clean_removes_from_a_sandbox_are_reported(
    #[values(true, false)] is_still_sealed: bool,
) {
    let repo = Sandbox::new();
    repo.save(&["a"]);
    seal_store(&repo, true);
    repo.save(&["b"]);
    repo.git(&["clean", "-xfdq"]);
    seal_store(&repo, is_still_sealed);
    repo.run(&["recall"])
        .ok()
        .says("they are lost, so save those notes again");
    repo.run(&["recall"]).ok().never_says("lost");
}

#[test]
fn git_clean_is_no_loss_after_the_saves_were_taken_in() {
    let repo = Sandbox::new();
    repo.save(&["a"]);
    seal_store(&repo, true);
    repo.save(&["b"]);
    seal_store(&repo, false);
    repo.run(&["status"]).ok();
    repo.git(&["clean", "-xfdq"]);
    repo.run(&["recall"]).ok().says("- b").never_says("lost");
}

#[rstest]
fn notes_in_the_work_tree_survive_a_change_of_branch(#[values(false, true)] has_older_files: bool) {
    let repo = Sandbox::new();
    let commit = || repo.git(&["add", "-A"]) + &repo.git(&["commit", "-qm", "Save"]);
    repo.write(".ckpt-issue.toml", "local.dir = 'issues'");
    let agent = Agent::new(&repo, "a");
    if has_older_files {
        agent.shell().save(&["An old step"]);
    }
    commit();
    repo.git(&["switch", "-qc", "feature"]);
    agent
        .shell()
        .save(&["Port the lexer", "--rule", "No new crates"]);
    commit();
    repo.git(&["switch", "-q", "-"]);
    agent
        .compact()
        .tells("Port the lexer")
        .tells("No new crates");
    let assert_recalled = || {
        agent
            .shell()
            .run(&["recall"])
            .ok()
            .says("Port the lexer")
            .says("No new crates");
    };
    assert_recalled();
    // Both branches have the same notes, whatever was saved on the other meanwhile.
    repo.git(&["stash", "-qu"]);
    repo.git(&["switch", "-q", "feature"]);
    assert_recalled();
}

#[test]
fn a_checkpoint_that_was_merged_and_reverted_stays_away() {
    let repo = Sandbox::new();
    let commit = || repo.git(&["add", "-A"]) + &repo.git(&["commit", "-qm", "Save"]);
    repo.write(".ckpt-issue.toml", "local.dir = 'issues'");
    repo.save(&["An old step"]);
    commit();
    repo.git(&["switch", "-qc", "feature"]);
    repo.save(&["A wrong step"]);
    commit();
    repo.git(&["switch", "-q", "main"]);
    repo.run(&["recall"]).ok().says("- A wrong step");
    repo.git(&["merge", "-q", "feature"]);
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.run(&["recall"]).ok().says("- An old step");
}

#[test]
fn a_store_from_before_git_is_merged_in() {
    let folder = Sandbox::without_git();
    folder.run(&["status"]).ok();
    assert!(
        folder.files(".").is_empty(),
        "reading leaves nothing behind"
    );
    let saved = folder.save(&["a"]);
    folder.git(&["init", "-q"]);
    assert_eq!(folder.git(&["status", "--short"]), "");
    assert_eq!(folder.save(&["b"])["issue"], saved["issue"]);
}

#[test]
fn a_store_that_came_with_a_clone_is_not_read() {
    let folder = Sandbox::without_git();
    folder.save(&["Planted"]);
    folder.git(&["init", "-q"]);
    folder.git(&["add", "-f", ".ckpt-issue"]);
    folder.git(&["commit", "-qm", "Plant a store"]);
    let clone = folder.fresh_clone("clone").session("auth-service");
    clone.run(&["recall"]).exits(3);
    assert_eq!(clone.git(&["status", "--short"]), "");
}

#[test]
fn a_damaged_entry_is_set_aside_and_named() {
    let rig = Rig::new(GitHub);
    let saved = rig.repo.save(&["a"]);
    rig.repo.save(&["b", "--offline"]);
    rig.repo.save(&["c", "--offline"]);
    fs::write(
        &rig.repo.files(".git/ckpt-issue/outbox")[0],
        "{\"format\":1,\"da",
    )
    .unwrap();
    rig.repo
        .run(&["sync"])
        .ok()
        .says("was damaged, and is set aside as");
    assert_eq!(rig.repo.files(".git/ckpt-issue/damaged").len(), 1);
    assert_eq!(rig.repo.checkpoint(&saved)["next"], json!(["c"]));
}

#[test]
fn a_newer_format_is_not_taken_for_damage() {
    let repo = Sandbox::new();
    repo.write(
        ".git/ckpt-issue/outbox/1-a-b.json",
        r#"{"format":99,"data":{}}"#,
    );
    repo.run(&["sync"]).exits(1).says("newer ckpt-issue");
    assert_eq!(repo.files(".git/ckpt-issue/outbox").len(), 1);
}

#[test]
fn outside_git_a_subfolder_finds_the_store_above_it() {
    let folder = Sandbox::without_git();
    folder.write("sub/file", "");
    let saved = folder.save(&["a"]);
    assert_eq!(folder.at("sub").save(&["b"])["issue"], saved["issue"]);
}

#[test]
fn a_local_comment_that_is_cut_short_is_named_and_skipped() {
    let repo = Sandbox::new();
    repo.save(&["older", "--context", "x"]);
    repo.save(&["newer"]);
    let file = &repo.files(".git/ckpt-issue/issues")[1];
    let whole = fs::read_to_string(file).unwrap();
    let inside = [
        "recall",
        "**Time",
        "### Recent",
        "newer",
        "x\n\n<!--",
        "sum=",
    ]
    .map(|text| whole.find(text).unwrap());
    for length in [0].into_iter().chain(inside) {
        fs::write(file, &whole[..length]).unwrap();
        repo.run(&["recall"])
            .ok()
            .says("is cut short")
            .says("- older")
            .says("- x");
    }
}
