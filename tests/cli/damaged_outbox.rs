//! Whoever first meets a damaged save tells the user, and `doctor` goes on naming it.

use std::fs;

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::Backend::GitHub;
use crate::support::{Agent, Rig, Sandbox, text};

const OUTBOX: &str = ".git/ckpt-issue/outbox";

/// Returns a session that has one save delivered, and one queued in a file that is cut short.
fn session_with_a_damaged_save(rig: &Rig) -> Agent {
    let agent = Agent::new(&rig.repo, "a");
    agent.start("startup");
    agent.shell().save(&["a"]);
    agent.shell().save(&["b", "--offline"]);
    let file = &rig.repo.files(OUTBOX)[0];
    let whole = fs::read(file).unwrap();
    fs::write(file, &whole[..whole.len() / 2]).unwrap();
    agent
}

fn outbox_warnings(repo: &Sandbox) -> Vec<String> {
    let report = repo.run(&["--json", "doctor"]).json();
    let is_warning = |check: &&Value| check["name"] == "outbox" && check["status"] == "warn";
    let checks = report["checks"].as_array().unwrap().iter();
    checks
        .filter(is_warning)
        .map(|check| text(check, "detail").to_owned())
        .collect()
}

#[track_caller]
fn assert_doctor_names_the_file_until_it_is_removed(repo: &Sandbox) {
    let first = outbox_warnings(repo);
    let [file] = &repo.files(".git/ckpt-issue/damaged")[..] else {
        panic!("not one file is set aside")
    };
    let name = file.file_name().unwrap().to_str().unwrap();
    repo.run(&["sync"]).ok();
    for warnings in [first, outbox_warnings(repo)] {
        assert!(
            warnings.concat().contains(name),
            "no {name} in {warnings:?}"
        );
    }
    fs::remove_file(file).unwrap();
    assert_eq!(outbox_warnings(repo), [""; 0]);
}

#[rstest]
#[case::turn_end("Stop", json!({}))]
#[case::compaction("PreCompact", json!({}))]
#[case::restore("SessionStart", json!({"source": "compact"}))]
#[case::session_end("SessionEnd", json!({}))]
fn a_hook_names_it(#[case] event: &str, #[case] fields: Value) {
    let rig = Rig::new(GitHub);
    let agent = session_with_a_damaged_save(&rig);
    let answer = agent.send(event, fields);
    if event == "PreCompact" {
        agent.start("compact").warns("damaged");
    } else {
        answer.warns("damaged");
    }
    assert_doctor_names_the_file_until_it_is_removed(&rig.repo);
}

#[rstest]
fn a_hook_that_need_not_read_the_outbox_does_not_set_it_aside_in_silence(
    #[values("PostToolUse", "UserPromptSubmit")] event: &str,
) {
    let rig = Rig::new(GitHub);
    let answer = session_with_a_damaged_save(&rig).on(event);
    if rig.repo.files(OUTBOX).is_empty() {
        answer.warns("damaged");
    }
}

#[test]
fn another_sessions_hook_names_it() {
    let rig = Rig::new(GitHub);
    session_with_a_damaged_save(&rig);
    Agent::new(&rig.repo, "b").on("Stop").warns("damaged");
}

#[test]
fn a_failed_delivery_in_the_same_run_does_not_hide_it() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    for step in ["a", "b"] {
        agent.shell().save(&[step, "--offline"]);
    }
    fs::write(&rig.repo.files(OUTBOX)[0], "").unwrap();
    rig.forge().stop();
    agent.on("Stop").warns("damaged");
}

#[rstest]
fn a_command_names_it(#[values("status", "recall", "sync")] command: &str) {
    let rig = Rig::new(GitHub);
    session_with_a_damaged_save(&rig)
        .shell()
        .run(&[command])
        .ok()
        .says("damaged");
    assert_doctor_names_the_file_until_it_is_removed(&rig.repo);
}

#[test]
fn doctor_names_it_when_it_is_the_first_to_meet_it() {
    let rig = Rig::new(GitHub);
    session_with_a_damaged_save(&rig);
    assert_doctor_names_the_file_until_it_is_removed(&rig.repo);
}
