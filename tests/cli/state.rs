//! YAML and JSON state: `save --from`, `save --export`, `recall --format` and the `export` key.

use rstest::rstest;
use serde_json::json;

use crate::support::{Backend, Rig, Sandbox};

const STATE: &str = "\
task: Build a FastAPI auth service with JWT, so that the mobile app can sign in.
progress:
  completed:
    - login endpoint
  current: refresh token rotation
  next:
    - implement token refresh endpoint
files_modified:
  - path: api/auth.py
    action: created
    summary: login and logout
decisions:
  - decision: Redis for tokens
    rationale: expiry comes free
blocked:
  - item: deploy
    reason: waits for review
open_questions:
  - how long is the grace period?
context_files:
  - api/models.py
key_context:
  - the client sends the old token twice
failed:
  - a unique index
sections:
  - heading: Risks
    body: Clock skew
";

/// Returns the recalled state without what each save measures for itself.
fn notes(sandbox: &Sandbox) -> String {
    let state = sandbox.run(&["recall", "--format", "yaml"]).ok().stdout;
    let measured = [
        "created:",
        "session_id:",
        "project:",
        "  details:",
        "    - \"Steps",
        "    - \"Lines",
        "    - \"Elapsed",
    ];
    let lines = state.split_inclusive('\n');
    lines
        .filter(|line| !measured.iter().any(|start| line.starts_with(start)))
        .collect()
}

#[rstest]
fn state_comes_back_as_it_went_in(
    #[values(Backend::Local, Backend::GitHub, Backend::GitLab)] backend: Backend,
) {
    let rig = Rig::new(backend);
    let saved = rig
        .repo
        .run_with_stdin(&["--json", "save", "--from", "-"], STATE)
        .ok()
        .json();
    assert_eq!(notes(&rig.repo), STATE);
    let checkpoint = rig.elsewhere().checkpoint(&saved);
    assert_eq!(
        checkpoint["files"],
        json!(["api/auth.py (created): login and logout"])
    );
    assert_eq!(
        checkpoint["decisions"],
        json!(["Redis for tokens: expiry comes free"])
    );
}

#[rstest]
#[case::bom(format!("\u{feff}{STATE}"))]
#[case::crlf(STATE.replace('\n', "\r\n"))]
#[case::comments(format!("# state\n{}", STATE.replace('\n', " # a remark\n")))]
#[case::document_marker(format!("---\n{STATE}...\n"))]
#[case::fence(format!("```yaml\n{STATE}```\n"))]
#[case::no_break_spaces(STATE.replace(": ", ":\u{a0}").replace("  ", " \u{a0}"))]
#[case::one_string(STATE.replace("failed:\n  -", "failed:").replace("next:\n    -", "next:"))]
fn an_untidy_file_reads_like_the_clean_one(#[case] state: String) {
    let sandbox = Sandbox::new();
    sandbox.write("state.yaml", state);
    sandbox
        .run(&["save", "--from", "state.yaml"])
        .ok()
        .never_says("unknown key");
    assert_eq!(notes(&sandbox), STATE);
}

#[test]
fn a_pasted_heading_still_names_its_section() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "notes.md",
        "## Next steps\n- run 5 km".replace(' ', "\u{a0}"),
    );
    let saved = sandbox.save(&["--from", "notes.md"]);
    assert_eq!(
        sandbox.checkpoint(&saved)["next"],
        json!(["run\u{a0}5\u{a0}km"])
    );
}

#[test]
fn a_file_with_no_steps_says_that_the_old_ones_stay() {
    let sandbox = Sandbox::new();
    sandbox.write("HANDOFF.md", "## Decisions\n- Tabs");
    let from_file = ["save", "--from", "HANDOFF.md"];
    sandbox.run(&from_file).ok().never_says("earlier ones stay");
    sandbox.save(&["An old step"]);
    sandbox.run(&from_file).ok().says("earlier ones stay");
    // The skill leaves a section out on purpose.
    let from_stdin = |notes| sandbox.run_with_stdin(&["save", "--from", "-"], notes).ok();
    from_stdin("## Decisions\n- Spaces").never_says("earlier ones stay");
    from_stdin("## Way ahead\n- Ship").says("earlier ones stay");
}

#[rstest]
fn a_file_with_too_many_lines_is_refused(#[values("--from", "--plan")] flag: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("a.md", "- a\n".repeat(400_001));
    sandbox
        .run(&["save", flag, "a.md"])
        .exits(2)
        .says("a.md has over 400,000 lines")
        .says("--read PATH");
}

#[rstest]
#[case("a.md", "## Key context\n<api_key>\nXk29fjq8Lmz0PqAAb3\n</api_key>")]
#[case("a.md", "## Key context\n<api_key>Xk29fjq8Lmz0PqAAb3</api_key>")]
#[case("a.json", r#"{"failed": "a", "password": "Xk29 horse battery"}"#)]
#[case(
    "a.json",
    r#"{"failed": "a", "env": {"api_keys": ["Xk29"], "tokens": {"github": "Xk29"}}}"#
)]
#[case("a.yaml", "failed:\n- {name: a, password: Xk29 horse}")]
#[case("a.yaml", "failed: a\npassword: #Xk29\napi_key: &Xk29")]
fn a_secret_stays_with_its_name_while_a_file_is_read(#[case] file: &str, #[case] text: &str) {
    let sandbox = Sandbox::new();
    sandbox.write(file, text);
    sandbox
        .run(&["save", "--from", file])
        .ok()
        .never_says("Xk29");
    sandbox.run(&["recall", "--full"]).ok().never_says("Xk29");
}

#[test]
fn a_hooks_save_exports_too() {
    let sandbox = Sandbox::new();
    sandbox.save(&["step"]);
    sandbox.configure("export = 'state.yaml'");
    sandbox.write("new.txt", "");
    let payload = json!({ "hook_event_name": "PreCompact", "cwd": sandbox.dir() });
    sandbox
        .run_with_stdin(&["hook", "claude"], payload.to_string())
        .ok();
    assert!(sandbox.read("state.yaml").contains("- step\n"));
}

#[test]
fn steps_are_kept_as_typed() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "state.yml",
        "progress:\n  next:\n    - no\n    - 1.10\n    - fix: the parser\n",
    );
    let saved = sandbox.save(&["--from", "state.yml"]);
    assert_eq!(
        sandbox.checkpoint(&saved)["next"],
        json!(["no", "1.10", "fix: the parser"])
    );
}

#[rstest]
fn an_export_moves_the_notes_whole(#[values("out/state.yaml", "state.json")] file: &str) {
    let (first, second) = (Sandbox::new(), Sandbox::new());
    let file = first.top().join(file).display().to_string();
    let flags = ["--phase", "2", "--tdd-phase", "red", "--export", &file];
    first
        .run_with_stdin(&[&["save", "--from", "-"], &flags[..]].concat(), STATE)
        .ok();
    second.save(&["--from", &file]);
    assert_eq!(notes(&second), notes(&first));
    assert!(notes(&second).contains("TDD: RED, cycle 1"));
    assert_eq!(first.save(&["--from", &file])["delivery"], "unchanged");
}

#[test]
fn the_export_key_keeps_files_current_without_making_work() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".ckpt-issue.toml",
        "export = ['.planning/checkpoint.yaml', '.sessions/checkpoint_{time}.md']",
    );
    sandbox.save(&["first"]);
    let saved = sandbox.save(&["second"]);
    assert!(
        sandbox
            .read(".planning/checkpoint.yaml")
            .contains("next:\n    - second\n")
    );

    let time = sandbox.checkpoint(&saved)["time"].as_str().unwrap()[..19]
        .replace('T', "_")
        .replace(':', "");
    let comment = sandbox.resume(&saved, &["--raw"]).ok().stdout;
    assert_eq!(
        sandbox.read(&format!(".sessions/checkpoint_{time}.md")),
        comment
    );
    assert_eq!(sandbox.save(&[])["delivery"], "unchanged");
}

#[test]
fn a_failed_export_keeps_the_checkpoint() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["save", "step", "--export", "state.txt"])
        .exits(2)
        .says(".yaml");
    let run = sandbox.run(&["save", "step", "--export", "README.md/state.yaml"]);
    run.exits(1).says("is saved, but the export failed");
    assert!(notes(&sandbox).contains("- step\n"));
}

#[test]
fn doubts_and_faults_name_their_line() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", "failed: x\ndecisons: y\n");
    sandbox
        .run(&["save", "--from", "a.yaml"])
        .ok()
        .says("a.yaml, line 2: unknown key `decisons`");
    sandbox.write("b.json", "{\n\"task\": \"a\",\n\"task\": \"b\"}");
    sandbox
        .run(&["save", "--from", "b.json"])
        .exits(2)
        .says("b.json, line 3: `task` is given a second time");
}
