//! A hook never blocks, breaks or hangs the agent, and never fails in silence.

use std::io::Write;
use std::process::Stdio;

use rstest::rstest;
use serde_json::json;
use test_forge::{Fault, On};

use crate::support::Backend::{self, GitHub, Local};
use crate::support::{Agent, Answer, Rig, Sandbox};

#[rstest]
#[case::no_transcript(r#"{"transcript_path":""}"#, false)]
#[case::byte_order_mark("\u{feff}{\"hook_event_name\":\"PreCompact\"}", false)]
#[case::wrong_types(r#"{"hook_event_name":"PreCompact","session_id":7,"cwd":null}"#, false)]
#[case::unreadable_transcript(r#"{"hook_event_name":"PreCompact","transcript_path":"."}"#, true)]
#[case::invalid("{\"session_id\": oops", true)]
#[case::no_bytes("", true)]
fn git_is_saved_whatever_the_payload(#[case] payload: &str, #[case] is_reported: bool) {
    let repo = Sandbox::new();
    repo.write("draft.py", "");
    let answer = Answer::of(repo.run_with_stdin(&["hook", "codex"], payload));
    assert_eq!(!answer.notice.is_empty(), is_reported, "{answer:?}");
    assert_eq!(
        repo.json(&["recall"])["checkpoint"]["changes"],
        json!(["?? draft.py"])
    );
}

#[rstest]
#[case::one_object(r#"{"hook_event_name":"PreCompact"}"#, "")]
#[case::nothing("", "ran out of time reading its input")]
fn a_pipe_that_stays_open_holds_nothing_up(#[case] payload: &str, #[case] notice: &str) {
    let repo = Sandbox::new();
    let mut hook = repo
        .command(&["hook", "codex"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = hook.stdin.take().unwrap();
    pipe.write_all(payload.as_bytes()).unwrap();

    let answer = Answer::of(hook.wait_with_output().unwrap().into()).warns(notice);
    assert_eq!(answer.notice.is_empty(), notice.is_empty(), "{answer:?}");
    repo.run(&["recall"]).ok().says("saved automatically");
}

#[rstest]
#[case(&["hook"])]
#[case(&["hook", "emacs"])]
#[case(&["--json", "hook", "claude", "--bogus"])]
#[case(&["-C", "missing", "hook", "claude"])]
fn a_wrong_command_line_blocks_nothing(#[case] args: &[&str]) {
    Answer::of(Sandbox::new().run_with_stdin(args, "{}")).warns("ckpt-issue: ");
}

#[test]
fn a_failure_is_logged_and_told_in_one_line() {
    let repo = Sandbox::new();
    repo.configure("tracker = ");
    Agent::of("codex", &repo, "a")
        .on("PreCompact")
        .warns("config.toml");
    let log = repo.read(".git/ckpt-issue/hooks.log");
    assert!(
        log.lines().count() == 1 && log.contains(" codex PreCompact: "),
        "{log}"
    );
}

#[test]
fn a_tracker_that_never_answers_costs_neither_the_save_nor_the_restore() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    let saved = agent.shell().save(&["Rotate the token"]);
    rig.repo.write("draft.py", "");
    rig.forge().inject(On::Any, Fault::Hang, usize::MAX);

    agent
        .compact()
        .warns("kept here, not delivered yet")
        .tells("Rotate the token")
        .tells("draft.py")
        .tells("journal");

    rig.forge().clear_faults();
    agent.on("Stop").says_nothing();
    assert!(rig.comments(&saved)[1].contains("draft.py"));
}

#[test]
fn a_lasting_failure_is_not_told_at_every_turn() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    agent.shell().save(&["Rotate the token", "--offline"]);
    rig.forge().stop();
    agent.on("Stop").warns("ckpt-issue: ");
    agent.on("Stop").says_nothing();
    assert_eq!(
        rig.repo.read(".git/ckpt-issue/hooks.log").lines().count(),
        2
    );
}

/// Puts a script in the place of `git`.
#[cfg(unix)]
fn with_git(repo: &Sandbox, script: &str) -> Sandbox {
    repo.script("../bin/git", script);
    repo.with(
        "PATH",
        &format!(
            "{}:{}",
            repo.top().join("bin").display(),
            std::env::var("PATH").unwrap()
        ),
    )
}

#[cfg(unix)]
#[test]
fn a_git_that_sleeps_is_killed_and_the_trace_is_kept() {
    let repo = Sandbox::new();
    let pids = repo.top().join("pids");
    let agent = Agent::new(
        &with_git(
            &repo,
            &format!("echo $$ >> '{}'; exec sleep 60", pids.display()),
        ),
        "a",
    );
    agent.is_asked("Add refresh tokens");

    agent
        .compact()
        .warns("`git` did not finish in time")
        .tells("Add refresh tokens");

    let pids = std::fs::read_to_string(pids).unwrap();
    let is_running = |pid: &&str| {
        repo.program("sh")
            .args(["-c", "kill -0 $0", pid])
            .output()
            .unwrap()
            .status
            .success()
    };
    assert_eq!(pids.lines().find(is_running), None);
}

#[cfg(unix)]
#[test]
fn a_turn_with_nothing_new_runs_no_git_and_writes_nothing() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    agent.is_asked("Add refresh tokens");
    agent.compact();
    let reply = json!({"last_assistant_message": "Done."});
    agent.send("Stop", reply.clone()).says_nothing();
    let stamps = || {
        rig.repo
            .files(".git/ckpt-issue")
            .into_iter()
            .map(|file| (file.metadata().unwrap().modified().unwrap(), file))
            .collect::<Vec<_>>()
    };
    let (before, mark) = (stamps(), rig.forge().mark());

    let watched = with_git(&rig.repo, "touch .git/ckpt-issue/git-ran");
    Agent::new(&watched, "a").send("Stop", reply).says_nothing();
    assert_eq!(
        (stamps(), rig.forge().requests_since(mark).len()),
        (before, 0)
    );
}

#[test]
fn a_deleted_issue_is_restored_from_the_journal() {
    let rig = Rig::new(GitHub);
    let agent = Agent::new(&rig.repo, "a");
    agent.shell().save(&["Rotate the token"]);
    rig.forge().project().delete(1);
    agent
        .start("compact")
        .tells("Rotate the token")
        .warns("issue 1");
    agent.on("PostToolUse").says_nothing();
}

#[test]
fn the_trace_is_restored_even_if_no_checkpoint_can_be_saved() {
    let repo = Sandbox::new();
    repo.write(".git/ckpt-issue/issues", "a file in the way");
    repo.write(".git/ckpt-issue/outbox", "a file in the way");
    let agent = Agent::new(&repo, "a");
    agent.is_asked("Add refresh tokens");
    agent
        .compact()
        .warns("cannot")
        .tells("No checkpoint could be saved")
        .tells("Add refresh tokens");
}

#[cfg(unix)]
#[test]
fn a_file_that_blocks_for_ever_cannot_hang_the_hook() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.on("Stop").says_nothing();
    let [trace] = &repo.files(".git/ckpt-issue/traces")[..] else {
        panic!("not one trace")
    };
    std::fs::remove_file(trace).unwrap();
    assert!(
        repo.program("mkfifo")
            .arg(trace)
            .status()
            .unwrap()
            .success()
    );

    agent.on("Stop").warns("ran out of time");
    assert!(
        repo.read(".git/ckpt-issue/hooks.log")
            .contains("ran out of time")
    );
}

#[rstest]
fn a_broken_config_does_not_cost_the_restore(#[values(Local, GitHub)] backend: Backend) {
    let rig = Rig::new(backend);
    let agent = Agent::new(&rig.repo, "a");
    let saved = agent.shell().save(&["Rotate the token"]);
    rig.repo
        .configure("tracker = \n[redact]\npatterns = [\"Bluebird\"]");
    agent.is_asked("Ship Bluebird today");
    rig.repo.write("draft.py", "");
    let mark = (backend == GitHub).then(|| rig.forge().mark());

    agent
        .compact()
        .tells("Rotate the token")
        .tells("Ship REDACTED today")
        .warns("config.toml");
    assert!(mark.is_none_or(|mark| rig.forge().requests_since(mark).is_empty()));
    assert_eq!(rig.comments(&saved).len(), 1);
}
