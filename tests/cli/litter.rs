//! No store is created until there is something to keep.

use std::fs;

use rstest::rstest;
use serde_json::json;

use crate::support::{Agent, Sandbox};

#[track_caller]
fn assert_empty(folder: &Sandbox) {
    let entries = fs::read_dir(folder.dir()).unwrap();
    let names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    assert!(
        names.is_empty(),
        "left behind: {names:?}, with {:?}",
        folder.files(".")
    );
}

#[rstest]
fn generating_creates_no_store(
    #[values(&["generate", "completions", "bash"][..], &["generate", "man", "../man1"][..])]
    args: &[&str],
) {
    let folder = Sandbox::without_git();
    folder.run(args).ok();
    assert_empty(&folder);

    let repo = Sandbox::new();
    repo.run(args).ok();
    for store in [".git/ckpt-issue", ".ckpt-issue"] {
        assert!(!repo.path(store).exists(), "{store} was created");
    }
}

#[rstest]
#[case::status(&["status"], 0)]
#[case::list(&["list"], 0)]
#[case::doctor(&["doctor"], 0)]
#[case::lint(&["lint", "--file", "../comment.md"], 0)]
#[case::recall(&["recall"], 3)]
#[case::recall_of_a_key(&["recall", "ck-7m2q9xd4"], 3)]
#[case::log(&["log"], 3)]
#[case::sync(&["sync"], 0)]
#[case::dry_run(&["save", "a", "--dry-run"], 0)]
#[case::wrong_usage(&["save", "--next", ""], 2)]
fn a_command_that_saves_nothing_leaves_a_plain_folder_empty(
    #[case] args: &[&str],
    #[case] code: i32,
) {
    let folder = Sandbox::without_git();
    folder.write("../comment.md", include_str!("../fixtures/v1/comment.md"));
    folder.run(args).exits(code);
    assert_empty(&folder);
}

#[rstest]
fn a_session_that_opens_and_ends_leaves_a_plain_folder_empty(
    #[values("claude", "codex", "gemini")] client: &'static str,
) {
    let folder = Sandbox::without_git();
    let agent = Agent::of(client, &folder, "a");
    agent.start("startup").says_nothing();
    agent.on("SessionEnd").says_nothing();
    assert_empty(&folder);
}

/// Starts a session, and plays one turn that only talks.
fn session_that_has_talked(folder: &Sandbox) -> Agent {
    let agent = Agent::new(folder, "a");
    agent.start("startup").says_nothing();
    agent
        .send(
            "UserPromptSubmit",
            json!({"prompt": "Sort the photos by year"}),
        )
        .says_nothing();
    agent.is_asked("Sort the photos by year");
    let reply = json!([{"type": "text", "text": "By the date in each file?"}]);
    agent.record(&json!({"type": "assistant", "message": {"content": reply}}));
    agent.on("Stop").says_nothing();
    agent
}

#[test]
fn a_session_that_only_talks_leaves_a_plain_folder_empty() {
    let folder = Sandbox::without_git();
    session_that_has_talked(&folder)
        .on("SessionEnd")
        .says_nothing();
    assert_empty(&folder);
}

#[test]
fn a_compaction_in_a_plain_folder_saves_and_restores() {
    let folder = Sandbox::without_git();
    let agent = session_that_has_talked(&folder);
    agent.compact().tells("Sort the photos by year");
    agent
        .shell()
        .run(&["recall"])
        .ok()
        .says("Sort the photos by year");
}

#[rstest]
fn a_session_that_edits_a_file_in_a_plain_folder_is_saved(
    #[values("Stop", "SessionEnd")] last_event: &str,
) {
    let folder = Sandbox::without_git();
    let agent = session_that_has_talked(&folder);
    folder.write("sort.py", "");
    agent.calls("Write", json!({"file_path": folder.path("sort.py")}), "ok");
    agent.on(last_event).says_nothing();
    folder
        .run(&["recall"])
        .ok()
        .says("Sort the photos by year")
        .says("sort.py");
    agent.restore().tells("sort.py");
}

#[test]
fn a_session_that_saves_in_a_plain_folder_is_restored_with_what_it_said_before() {
    let folder = Sandbox::without_git();
    let agent = session_that_has_talked(&folder);
    agent.shell().save(&["Read the dates"]);
    agent.on("Stop").says_nothing();
    agent
        .shell()
        .run(&["recall"])
        .ok()
        .says("Sort the photos by year");
    agent
        .compact()
        .tells("Read the dates")
        .tells("Sort the photos by year");
}
