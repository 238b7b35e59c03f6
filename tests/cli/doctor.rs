//! `doctor` runs the installed hooks for real, and gives each failure its fix.

use rstest::rstest;
use serde_json::{Value, json};
use test_forge::{OWNER, Visibility};

use crate::install::with_binary_on_path;
use crate::support::{Backend, Rig, Sandbox, text};

const SETTINGS: &str = ".claude/settings.json";

fn installed() -> Sandbox {
    let sandbox = with_binary_on_path();
    sandbox.run(&["init", "--client", "claude"]).ok();
    sandbox
}

/// Returns the checks of one name as `status: detail → fix`, having checked the exit code.
#[track_caller]
pub fn report(sandbox: &Sandbox, name: &str, code: i32) -> String {
    let report = sandbox.run(&["--json", "doctor"]).exits(code).json();
    assert_eq!(report["ok"], code == 0);
    let checks = report["checks"].as_array().unwrap().iter();
    let line = |check: &Value| {
        format!(
            "{}: {} → {}\n",
            text(check, "status"),
            text(check, "detail"),
            check["fix"].as_str().unwrap_or("-")
        )
    };
    checks
        .filter(|check| check["name"] == name)
        .map(line)
        .collect()
}

#[track_caller]
pub fn assert_has(report: &str, parts: &[&str]) {
    let has_all = |line: &str| parts.iter().all(|part| line.contains(part));
    assert!(
        report.lines().any(has_all),
        "no line with {parts:?} in\n{report}"
    );
}

fn set_command(sandbox: &Sandbox, event: &str, command: &str) {
    let mut settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    settings["hooks"][event][0]["hooks"][0]["command"] = command.into();
    sandbox.write(SETTINGS, settings.to_string());
}

#[rstest]
fn every_clients_hook_runs(
    #[values("claude", "codex", "gemini", "copilot", "opencode", "cursor")] client: &str,
    #[values("project", "user")] scope: &str,
) {
    let sandbox = Sandbox::new();
    assert_has(&report(&sandbox, "hooks", 0), &["warn: none are installed"]);
    sandbox
        .run(&["init", "--client", client, "--scope", scope])
        .ok();
    assert_has(
        &report(&sandbox, client, 0),
        &["ok: ", &format!("hook {client}` runs")],
    );
    // Several clients share their skills, which must not make the others look installed.
    let others = ["codex", "copilot", "opencode", "cursor"];
    for other in others.into_iter().filter(|&other| other != client) {
        assert_eq!(report(&sandbox, other, 0), "");
    }
}

#[test]
fn it_shows_the_last_save_and_restore_and_changes_neither() {
    let sandbox = installed();
    assert_has(
        &report(&sandbox, "claude", 0),
        &["warn: last save: never; last restore: never"],
    );
    for event in ["PreCompact", "SessionStart"] {
        let payload = json!({ "hook_event_name": event, "source": "compact", "session_id": "a", "cwd": sandbox.dir() });
        sandbox
            .run_with_stdin(&["hook", "claude"], payload.to_string())
            .ok();
    }
    let store = || {
        sandbox
            .files(".git/ckpt-issue")
            .into_iter()
            .map(|file| (std::fs::read(&file).unwrap(), file))
            .collect::<Vec<_>>()
    };
    let before = store();
    let report = report(&sandbox, "claude", 0);
    assert_has(&report, &["ok: last save: "]);
    assert!(!report.contains("never"), "{report}");
    assert_eq!(store(), before);
}

#[cfg(unix)]
#[rstest]
fn an_entry_with_a_missing_binary_fails_by_name(
    #[values("/gone/ckpt-issue hook claude", "/gone/renamed hook claude")] command: &str,
) {
    let sandbox = installed();
    set_command(&sandbox, "PreCompact", command);
    assert_has(
        &report(&sandbox, "claude", 1),
        &["fail: ", command, "PreCompact in", "init --client claude"],
    );
    sandbox
        .run(&["doctor"])
        .exits(1)
        .says("fix: run `ckpt-issue init --client claude`");
    sandbox.run(&["init", "--client", "claude"]).ok();
    sandbox.run(&["doctor"]).ok();
}

#[cfg(unix)]
#[test]
fn a_hook_that_exits_0_and_does_nothing_fails() {
    let sandbox = installed();
    sandbox.script("../stale/ckpt-issue", "exit 0");
    set_command(
        &sandbox,
        "Stop",
        &format!("{}/stale/ckpt-issue hook claude", sandbox.top().display()),
    );
    assert_has(
        &report(&sandbox, "claude", 1),
        &["fail: ", "it gave no answer"],
    );
}

#[cfg(unix)]
#[rstest]
#[case("./ckpt-issue hook claude")]
#[case("$(./ckpt-issue)/ckpt-issue hook claude")]
#[case("./ckpt-issue && ckpt-issue hook claude")]
#[case("ROOT/ckpt-issue hook claude")]
fn a_command_that_came_with_the_clone_is_not_run(#[case] command: &str) {
    let sandbox = installed();
    sandbox.script("ckpt-issue", "touch ran");
    set_command(
        &sandbox,
        "Stop",
        &command.replace("ROOT", sandbox.dir().to_str().unwrap()),
    );
    assert_has(&report(&sandbox, "claude", 0), &["warn: ", "was not run"]);
    assert!(!sandbox.path("ran").exists());
}

#[rstest]
#[case("\"disableAllHooks\": true,", "turns all hooks off")]
#[case("// a remark\n", "has comments, so Claude Code ignores it")]
#[case(",", "settings.json, line 1")]
fn settings_that_silence_the_hooks_fail(#[case] start: &str, #[case] finding: &str) {
    let sandbox = installed();
    sandbox.write(
        SETTINGS,
        sandbox
            .read(SETTINGS)
            .replacen('{', &format!("{{{start}"), 1),
    );
    assert_has(&report(&sandbox, "claude", 1), &["fail: ", finding]);
}

#[rstest]
fn the_token_the_project_and_the_outbox_are_checked(
    #[values(Backend::GitHub, Backend::GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let (repo, token) = (&rig.repo, rig.forge().token(OWNER));
    assert_has(
        &report(repo, "token", 0),
        &["ok: from CKPT_ISSUE_TOKEN, for owner"],
    );
    repo.save(&["--offline", "step"]);
    assert_has(
        &report(repo, "outbox", 0),
        &["warn: 1 checkpoint not delivered"],
    );
    assert_eq!(rig.issue_count(), 0);

    rig.forge().project().set_visibility(Visibility::Public);
    assert_has(
        &report(repo, "destination", 1),
        &["fail: ", "is public", "--allow-public"],
    );
    rig.forge().revoke(&token);
    assert_has(&report(repo, "token", 1), &["fail: ", "CKPT_ISSUE_TOKEN"]);
    repo.run(&["doctor"]).never_says(&token);
}

#[test]
fn a_broken_config_does_not_stop_the_other_checks() {
    let sandbox = installed();
    sandbox.configure("redact.patterns = ['(']");
    assert_has(
        &report(&sandbox, "config", 1),
        &["fail: ", "config.toml, line 1"],
    );
    assert_has(&report(&sandbox, "claude", 1), &["ok: ", "runs"]);
}
