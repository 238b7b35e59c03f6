//! Every place where people work: a save there recalls, and agrees with `git`.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Backend, Rig, Sandbox, text};

const STEP: &str = "Rotate the token in api/auth.py";

/// Saves in `here`, checks the commits and changes against git at `root`, and returns the branch.
#[track_caller]
fn agreed(here: &Sandbox, root: &Sandbox) -> String {
    let saved = here.session("places").save(&[STEP]);
    let recalled = root.resume(&saved, &["--json"]).ok().json();
    let checkpoint = &recalled["checkpoint"];
    let lines = |args: &[&str]| Value::from_iter(root.git(args).lines());
    let log = ["log", "--oneline", "-10", "--ignore-missing", "HEAD"];
    assert_eq!(checkpoint["commits"], lines(&log));
    assert_eq!(checkpoint["changes"], lines(&["status", "--short"]));
    assert_eq!(checkpoint["next"], json!([STEP]));
    assert_eq!(recalled["drift"], json!([]));
    text(checkpoint, "branch").to_owned()
}

/// Adds more commits than a checkpoint lists, and a change of each kind.
fn worked_in(repo: Sandbox) -> Sandbox {
    for number in 0..11 {
        repo.commit(&format!("api/{number}.py"), &format!("Step {number}"));
    }
    repo.git(&["mv", "api/0.py", "api/moved here.py"]);
    repo.write("api/1.py", "edited");
    repo.write("docs/new.md", "");
    fs::remove_file(repo.path("api/2.py")).unwrap();
    repo
}

#[rstest]
fn any_folder_of_any_format(
    // Git before 2.45 ignores the variable, and stores references in files.
    #[values(("GIT_DEFAULT_REF_FORMAT", "files"), ("GIT_DEFAULT_REF_FORMAT", "reftable"), ("GIT_DEFAULT_HASH", "sha256"))]
    format: (&str, &str),
    #[values("api", ".git/objects")] folder: &str,
) {
    let repo = Sandbox::without_git();
    repo.with(format.0, format.1).git(&["init", "-q"]);
    let repo = worked_in(repo);
    assert_eq!(agreed(&repo.at(folder), &repo), "main");
}

#[rstest]
fn a_linked_worktree_shares_the_store(#[values(false, true)] relative: bool) {
    let repo = Sandbox::new();
    repo.git(&["worktree", "add", "-q", "../linked", "-b", "side"]);
    let linked = worked_in(repo.at("../linked"));
    if relative {
        linked.write(".git", "gitdir: ../auth-service/.git/worktrees/linked\n");
        repo.write(".git/worktrees/linked/gitdir", "../../../../linked/.git\n");
    }

    assert_eq!(agreed(&linked.at("api"), &linked), "side");
    repo.run(&["list"]).ok().says("places");
}

#[test]
fn a_submodule_and_the_repository_around_it() {
    let (outer, source) = (Sandbox::new(), Sandbox::new());
    let add = ["-c", "protocol.file.allow=always", "submodule", "add", "-q"];
    outer.git(&[&add[..], &[source.dir().to_str().unwrap(), "lib"]].concat());
    outer.git(&["commit", "-qm", "Add the library"]);
    let inner = outer.at("lib");
    inner.write("README.md", "edited");

    assert_eq!(agreed(&inner, &inner), "main");
    assert_eq!(agreed(&outer, &outer), "main");
}

#[test]
fn no_commits_yet() {
    let repo = Sandbox::without_git();
    repo.git(&["init", "-q"]);
    repo.write("new.txt", "");
    assert_eq!(agreed(&repo, &repo), "main (no commits yet)");
}

#[test]
fn the_first_commit_after_a_save_is_drift() {
    let repo = Sandbox::without_git();
    repo.git(&["init", "-q"]);
    let saved = repo.save(&[STEP]);
    repo.commit("new.txt", "First");

    repo.resume(&saved, &[]).ok().says("1 new commit");
}

#[test]
fn detached_and_mid_rebase() {
    let repo = Sandbox::new();
    repo.commit("README.md", "On main");
    repo.git(&["checkout", "-q", "--detach", "HEAD~"]);
    let head = repo.git(&["rev-parse", "--short", "HEAD"]);
    assert_eq!(agreed(&repo, &repo), format!("(detached at {head})"));

    repo.git(&["checkout", "-qb", "side"]);
    repo.commit("README.md", "On side");
    let rebase = repo.program("git").args(["rebase", "main"]).output();
    assert!(!rebase.unwrap().status.success());
    assert_eq!(agreed(&repo, &repo), "side (rebasing)");
}

#[test]
fn shallow_and_sparse() {
    let source = Sandbox::new();
    source.commit("kept/a.txt", "Kept");
    source.commit("left/b.txt", "Left");
    source.git(&["clone", "-q", "--no-local", "--depth=1", ".", "../thin"]);
    let thin = source.at("../thin");
    thin.git(&["sparse-checkout", "set", "--sparse-index", "kept"]);
    thin.write("kept/a.txt", "edited");

    assert_eq!(agreed(&thin.at("kept"), &thin), "main");
}

#[test]
fn variables_name_the_repository_as_in_a_git_hook() {
    let repo = worked_in(Sandbox::new());
    let inside = repo
        .at("api")
        .with("GIT_DIR", "../.git")
        .with("GIT_WORK_TREE", "..");
    assert_eq!(agreed(&inside, &repo), "main");
}

#[test]
fn a_bare_repository() {
    let source = Sandbox::new();
    source.git(&["clone", "-q", "--bare", ".", "../hub.git"]);
    let bare = source.at("../hub.git");

    let checkpoint = bare.checkpoint(&bare.save(&[STEP]));

    assert_eq!(checkpoint["branch"], "main (bare repository)");
    assert_eq!(
        checkpoint["commits"],
        json!([bare.git(&["log", "--oneline"])])
    );
}

#[test]
fn no_repository_and_no_git() {
    let plain = Sandbox::without_git();
    let nothing = plain.top().display().to_string();
    for (here, branch) in [
        (plain.clone(), "(no git)"),
        (Sandbox::without_git().with("PATH", &nothing), "(no git)"),
        (
            Sandbox::new().with("PATH", &nothing),
            "main (git is not installed)",
        ),
    ] {
        let checkpoint = here.checkpoint(&here.save(&[STEP]));
        assert_eq!(checkpoint["branch"], branch);
        assert_eq!(checkpoint["next"], json!([STEP]));
    }
}

#[test]
fn a_repository_that_git_distrusts_is_not_read_but_the_notes_are_saved() {
    // Only root could give the folder away. Git's own switch has the same effect,
    // and libgit2, which does not know it, cannot open this format.
    let repo = Sandbox::without_git();
    repo.git(&["init", "-q", "--object-format=sha256"]);
    repo.commit("README.md", "Start");
    let repo = repo.with("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");

    let checkpoint = repo.checkpoint(&repo.save(&[STEP]));

    assert!(text(&checkpoint, "branch").contains("safe.directory"));
    assert_eq!(checkpoint["commits"], json!([]));
    assert!(!repo.path(".git/ckpt-issue").exists());
}

#[test]
fn anothers_index_lock_is_left_as_it_is() {
    let repo = worked_in(Sandbox::new());
    repo.write(".git/index.lock", "theirs");

    assert_eq!(agreed(&repo, &repo), "main");
    assert_eq!(repo.read(".git/index.lock"), "theirs");
}

#[test]
fn no_commit_fails_while_saves_run() {
    let repo = Sandbox::new();
    let saving = AtomicBool::new(true);
    std::thread::scope(|scope| {
        let saves = scope.spawn(|| {
            let runs = [0; 15].map(|_| repo.run(&["save", STEP, "--current", "Counting lines"]));
            saving.store(false, Ordering::Relaxed);
            runs
        });
        // `commit` panics if git meets a lock.
        for number in (0..).take_while(|&number| number < 15 || saving.load(Ordering::Relaxed)) {
            repo.commit("README.md", &format!("Step {number}"));
        }
        for run in saves.join().unwrap() {
            run.ok().never_says("git's state was not recorded");
        }
    });
}

#[test]
fn five_thousand_changed_files_are_counted_and_the_next_step_is_kept() {
    let rig = Rig::new(Backend::GitHub);
    for number in 0..5000 {
        rig.repo.write(&format!("generated-{number}.txt"), "");
    }

    let saved = rig.repo.save(&[STEP]);

    let comment = rig.comments(&saved).pop().unwrap();
    assert!(comment.len() < 4000, "{comment}");
    for part in [STEP, "4980 more", "5000 added"] {
        assert!(comment.contains(part), "no {part:?} in {comment}");
    }
}

#[rstest]
fn variables_that_cut_gits_history_cut_the_checkpoints_too(
    #[values("GIT_GRAFT_FILE", "GIT_SHALLOW_FILE")] variable: &str,
) {
    let repo = Sandbox::new();
    repo.commit("README.md", "Second");
    repo.write(
        "../first-commits",
        format!("{}\n", repo.git(&["rev-parse", "HEAD"]).trim()),
    );
    let repo = repo.with(variable, repo.path("../first-commits").to_str().unwrap());
    assert_eq!(repo.git(&["log", "--oneline"]).lines().count(), 1);
    agreed(&repo, &repo);
}
