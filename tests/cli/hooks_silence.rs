//! Nothing fails in silence: not a transcript, a disabled hook, or a warning that must wait.

use rstest::rstest;
use serde_json::json;

use crate::support::{Agent, Answer, Sandbox};

fn installed(client: &str) -> Sandbox {
    let repo = Sandbox::new();
    repo.run(&["init", "--client", client]).ok();
    repo
}

#[test]
fn an_unknown_format_is_told_once_and_shown_until_a_transcript_yields() {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.record(&json!({"kind": "turn", "words": "Add refresh tokens"}));
    agent.start("startup").says_nothing();
    agent.on("UserPromptSubmit").says_nothing();
    agent.on("Stop").warns("format that is not known");
    agent.on("Stop").says_nothing();
    agent.shell().save(&["Rotate the token"]);
    assert_eq!(agent.compact().notice, "");
    repo.run(&["doctor"]).ok().says("format that is not known");

    let next = Agent::new(&repo, "b");
    next.is_asked("Add refresh tokens");
    next.on("PostToolUse").says_nothing();
    repo.run(&["doctor"]).ok().never_says("not known");
}

#[rstest]
#[case("absent.jsonl", "has not written the transcript")]
#[case("", "names no transcript")]
fn a_missing_transcript_is_told_after_the_first_turn(#[case] path: &str, #[case] warning: &str) {
    let repo = Sandbox::new();
    let on = |event: &str| {
        let payload = json!({"hook_event_name": event, "session_id": "a", "transcript_path": path});
        Answer::of(repo.run_with_stdin(&["hook", "claude"], payload.to_string()))
    };
    // As with hooks at two scopes.
    for event in ["SessionStart", "UserPromptSubmit", "Stop"] {
        on(event).says_nothing();
        on(event).says_nothing();
    }
    on("UserPromptSubmit").warns(warning);
    on("UserPromptSubmit").says_nothing();
    repo.run(&["doctor"]).ok().says(warning);
}

#[test]
fn a_warning_waits_until_it_cannot_join_the_prompt_for_the_summary() {
    let repo = Sandbox::new();
    repo.configure("tracker = ");
    let agent = Agent::new(&repo, "a");
    let payload = agent.payload("PreCompact", json!({})).to_string();
    assert_eq!(
        repo.run_with_stdin(&["hook", "claude"], payload)
            .ok()
            .stdout,
        ""
    );
    repo.configure("");
    agent.start("compact").warns("config.toml");
    agent.on("PostToolUse").says_nothing();

    repo.configure("tracker = ");
    Agent::of("codex", &repo, "b")
        .on("PreCompact")
        .warns("config.toml");
}

#[rstest]
#[case(
    "claude",
    ".claude/settings.local.json",
    r#"{"disableAllHooks": true}"#
)]
#[case(
    "claude",
    "../home/.claude/settings.json",
    r#"{"disableAllHooks": true}"#
)]
#[case("codex", "../home/.codex/config.toml", "[features]\nhooks = false")]
#[case("codex", "../home/.codex/config.toml", "features.codex_hooks = false")]
#[case(
    "gemini",
    "../home/.gemini/settings.json",
    r#"{"hooksConfig": {"enabled": false}}"#
)]
#[case(
    "gemini",
    "../system.json",
    r#"{"hooksConfig": {"enabled": false}} // Policy"#
)]
fn doctor_finds_a_switch_in_another_file(
    #[case] client: &str,
    #[case] file: &str,
    #[case] text: &str,
) {
    let repo = installed(client).with("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "../system.json");
    repo.write(file, text);
    repo.run(&["doctor"]).exits(1).says("turns all hooks off");
}

#[test]
fn a_stronger_file_turns_the_hooks_on_again() {
    let repo = installed("claude");
    repo.write(
        "../home/.claude/settings.json",
        r#"{"disableAllHooks": true}"#,
    );
    repo.write(
        ".claude/settings.local.json",
        r#"{"disableAllHooks": false}"#,
    );
    repo.run(&["doctor"]).ok();
}

#[test]
fn doctor_reads_gemini_clis_trust_and_disabled_hooks() {
    let repo = Sandbox::new();
    let hook = json!({"type": "command", "command": "ckpt-issue hook gemini"});
    repo.write(
        ".gemini/settings.json",
        json!({"hooks": {"AfterTool": [{"hooks": [hook]}]}}).to_string(),
    );
    repo.run(&["doctor"]).says("does not trust this folder");

    let rules = json!({repo.path("src").to_str().unwrap(): "TRUST_PARENT"});
    repo.write("../home/.gemini/trustedFolders.json", rules.to_string());
    let settings = json!({"hooksConfig": {"disabled": ["ckpt-issue hook gemini"]}});
    repo.write("../home/.gemini/settings.json", settings.to_string());
    repo.run(&["doctor"])
        .says("disables the hook for AfterTool")
        .never_says("does not trust");
}

/// The hash is the one that Codex 0.177.3 lists for this hook.
#[rstest]
#[case("", Some("Stop is not approved"))]
#[case("trusted_hash = 'sha256:00'", Some("Stop has changed since"))]
#[case("enabled = false", Some("disables the hook for Stop"))]
#[case(
    "trusted_hash = 'sha256:22e0a393b4f77459344d8ebfd7afea446869bd2a018a381586d9ed5d612734ef'",
    None
)]
fn doctor_reads_codexs_approvals(#[case] state: &str, #[case] finding: Option<&str>) {
    let repo = Sandbox::new();
    let ours = json!({"type": "command", "command": "ckpt-issue hook codex", "timeout": 10});
    let other = json!({"type": "command", "command": "true"});
    let hooks = json!({"hooks": {"Stop": [{"hooks": [other]}, {"hooks": [other, other, ours]}]}});
    repo.write(".codex/hooks.json", hooks.to_string());
    repo.run(&["doctor"]).says("does not trust this project");

    let config = format!(
        "[projects.'{}']\ntrust_level = 'trusted'\n[hooks.state.'{}:stop:1:2']\n{state}",
        repo.dir().display(),
        repo.path(".codex/hooks.json").display()
    );
    repo.write("../home/.codex/config.toml", config);
    let report = repo.run(&["doctor"]).never_says("does not trust");
    match finding {
        Some(finding) => report.says(finding),
        None => report.never_says("Codex skips it"),
    };
}
