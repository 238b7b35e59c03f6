//! The trace's files, commands, failures and todo items: only what is true now.

use std::fs;

use rstest::rstest;
use serde_json::json;

use crate::support::{Agent, Sandbox};

const FAILING: &str = "Failing now";

fn session() -> (Sandbox, Agent) {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.is_asked("Make the tests pass");
    (repo, agent)
}

fn codex_session() -> (Sandbox, Agent) {
    let repo = Sandbox::new();
    let agent = Agent::of("codex", &repo, "a");
    agent.is_asked_in_codex("Make the tests pass");
    (repo, agent)
}

#[test]
fn files_stand_newest_first_however_they_were_touched_unless_they_are_gone() {
    let (repo, agent) = session();
    for path in ["a.py", "gone.py", "b.py"] {
        agent.edits(path);
    }
    agent.reads("c.py");
    repo.write("web/d.ts", "");
    repo.write("web/e.ts", "");
    agent.runs("cd web && sed -n 1,9p d.ts && sed -i s/x/y/ e.ts", "");
    agent.reads("a.py");
    fs::remove_file(repo.path("gone.py")).unwrap();
    agent.compact().tells(
        "Edited files, newest first (automatic):\n- a.py\n- web/e.ts\n- b.py\n\n\
         Files read, newest first (automatic):\n- web/d.ts\n- c.py",
    );
}

#[test]
fn it_is_told_when_all_of_its_edits_have_vanished_but_not_of_what_it_removed() {
    let (repo, agent) = session();
    for path in ["stashed.py", "scratch.py"] {
        agent.edits(path);
        fs::remove_file(repo.path(path)).unwrap();
    }
    agent.runs("rm -f scratch.py", "");
    agent
        .compact()
        .tells("not here now (automatic):\n- stashed.py")
        .never_tells("scratch.py");
}

#[test]
fn commands_that_check_come_with_their_last_result_and_probes_do_not() {
    let (_repo, agent) = session();
    agent.calls_in_vain(
        "Bash",
        json!({"command": "pytset"}),
        "Exit code 127\npytset: command not found",
    );
    agent.fails("npm run tests", "npm error Missing script: tests");
    agent.runs("npm run lint", "");
    agent.edits("a.ts");
    agent.runs(
        "ls -la && git status && node --version && curl -s localhost:3000",
        "",
    );
    agent.runs("cd web && npm run test 2>&1 | tail -4", "9 passing");
    let expected = "last ended (automatic):\n- `npm run test` in web: passed\n- `npm run lint`: passed, before later edits\n\n";
    agent.compact().tells(expected).never_tells(FAILING);
}

#[test]
fn a_failure_behind_a_pipe_is_seen_and_a_typo_is_not() {
    let (_repo, agent) = session();
    agent.runs(
        "go test ./... 2>&1 | tail -5",
        "--- FAIL: TestRefund (0.00s)\nFAIL\n",
    );
    agent.fails("cat notes.txt", "cat: notes.txt: No such file or directory");
    agent
        .compact()
        .tells("Failing now (automatic):\n- `go test ./...`: --- FAIL: TestRefund")
        .never_tells("notes.txt");
}

#[rstest]
#[case("make fmt && make lint 2>&1")]
#[case("make lint | tail -1")]
fn a_failure_goes_once_the_command_passes(#[case] later: &str) {
    let (_repo, agent) = session();
    agent.fails("make lint 2>&1", "src/a.py:3: unused import");
    agent.runs(later, "0 issues");
    agent
        .compact()
        .never_tells("unused import")
        .never_tells("failed\n");
}

#[test]
fn a_failure_outlives_other_kinds_of_command_but_not_edits_and_new_requests() {
    let (_repo, agent) = session();
    agent.fails("make test", "FAILED test_refund");
    agent.runs("make lint", "");
    agent.edits("a.py");
    agent
        .compact()
        .tells("test_refund (not run again since the last edits)");
    agent.is_asked("Write the release notes");
    agent.is_asked("Shorten the release notes");
    agent.compact().never_tells(FAILING);
}

#[test]
fn a_chore_that_fails_after_the_tests_is_not_their_failure() {
    let (_repo, agent) = session();
    agent.fails(
        "make test && git commit -m x",
        "12 passed\nnothing to commit",
    );
    agent.compact().never_tells(FAILING).tells("- `make test`");
}

#[rstest]
#[case("This command requires approval")]
#[case("<tool_use_error>Sibling tool call errored</tool_use_error>")]
#[case("<tool_use_error>Cancelled: parallel tool call Bash(make test) errored</tool_use_error>")]
fn a_call_that_never_ran_changes_nothing(#[case] error: &str) {
    let (_repo, agent) = session();
    agent.fails("make test", "test_refund failed");
    agent.calls_in_vain("Bash", json!({"command": "make test-all"}), error);
    agent
        .compact()
        .tells("test_refund failed")
        .never_tells("test-all");
}

#[rstest]
fn a_slow_command_ends_in_a_later_call(#[values(0, 1)] code: u8) {
    let (_repo, agent) = codex_session();
    let test = json!({"cmd": "make test"});
    agent.calls_in_codex(
        "exec_command",
        test.clone(),
        "Process exited with code 1\nOutput:\nsyntax error",
    );
    agent.calls_in_codex(
        "exec_command",
        test,
        "Process running with session ID 7\nOutput:\n",
    );
    agent.on("PostToolUse");
    let end = format!("Process exited with code {code}\nOutput:\ntest_refund ended");
    agent.calls_in_codex("write_stdin", json!({"session_id": 7, "chars": ""}), &end);
    let expected = [
        "`make test`: passed",
        "`make test` (exit 1): test_refund ended",
    ];
    agent
        .compact()
        .tells(expected[usize::from(code)])
        .never_tells("syntax error");
}

#[rstest]
#[case::wrapped_result(
    "apply_patch",
    "*** Begin Patch\n*** Update File: total.py\n*** End Patch\n"
)]
#[case::inside_exec("exec", "await tools.apply_patch(patch);")]
fn codex_edits_are_read_in_each_shape(#[case] name: &str, #[case] input: &str) {
    let (repo, agent) = codex_session();
    let path = repo.path("total.py");
    repo.write("total.py", "");
    agent.rolls_out(
        "response_item",
        json!({"type": "custom_tool_call", "call_id": "c", "name": name, "input": input}),
    );
    let changes = json!({path.to_str().unwrap(): {"type": "update"}});
    agent.rolls_out(
        "event_msg",
        json!({"type": "patch_apply_end", "call_id": "c", "success": true, "changes": changes}),
    );
    let output = json!({"output": "Success.", "metadata": {"exit_code": 0}}).to_string();
    agent.rolls_out(
        "response_item",
        json!({"type": "custom_tool_call_output", "call_id": "c", "output": output}),
    );
    agent
        .compact()
        .tells("Edited files, newest first (automatic):\n- total.py");
}

#[rstest]
#[case(0, Some("- Annotate the list (in progress)"))]
#[case(3, Some("- Annotate the list (in progress 3 requests ago)"))]
#[case(12, None)]
fn a_todo_item_shows_its_age_and_then_goes(
    #[case] requests: usize,
    #[case] expected: Option<&str>,
) {
    let (_repo, agent) = codex_session();
    let plan = json!({"plan": [{"step": "Annotate the list", "status": "in_progress"}]});
    agent.calls_in_codex("update_plan", plan, "Plan updated");
    for number in 0..requests {
        agent.is_asked_in_codex(&format!("Now fix finding {number}"));
    }
    let restore = agent.compact().context;
    let line = restore.lines().find(|line| line.contains("Annotate"));
    assert_eq!(
        line.map(|line| line.trim_end_matches("</ckpt-issue>")),
        expected
    );
}

#[rstest]
#[case("pytest", "npm test", true)]
#[case("pytest", "pytest tests/test_b.py", true)]
#[case("cd web && npm test", "cd api && npm test", true)]
#[case("mvn clean install", "mvn compile", true)]
#[case("pytest tests/test_a.py", "pytest -q", false)]
#[case("pytest tests/test_a.py", "make test", false)]
#[case("mvn test", "mvn verify", false)]
fn only_a_pass_that_covers_a_failure_ends_it(
    #[case] failed: &str,
    #[case] passed: &str,
    #[case] is_live: bool,
) {
    let (_repo, agent) = session();
    agent.fails(failed, "FAILED test_refund");
    agent.edits("a.py");
    agent.runs(passed, "5 passed");
    let restore = agent.compact().context;
    assert_eq!(restore.contains("test_refund"), is_live, "{restore}");
}

#[rstest]
#[case(
    "ruff check . | tail -3",
    "Found 3 errors.",
    "- `ruff check .`: Found 3 errors."
)]
#[case(
    "pytest | tail",
    "\u{1b}[31mFAILED\u{1b}[0m t.py",
    "- `pytest`: FAILED t.py"
)]
#[case("pytest | tail", "ERROR app: refused\n12 passed", "- `pytest`: passed")]
#[case("tsc | tail", "", "- `tsc`: passed")]
#[case("pytest | tail", "No module named pytest", "- `pytest`")]
#[case(
    "pytest | tail",
    "bash: pytest: command not found",
    "- Make the tests pass"
)]
#[case("npm run build &", "", "- `npm run build`")]
fn with_no_exit_code_a_verdict_needs_a_sign(
    #[case] command: &str,
    #[case] output: &str,
    #[case] last_line: &str,
) {
    let (_repo, agent) = session();
    agent.runs(command, output);
    agent.compact().tells(&format!("{last_line}</ckpt-issue>"));
}

#[rstest]
#[case::key_whose_first_line_is_not_shown(
    "-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIFakeFakeFake9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0LmN\n-----END PRIVATE KEY-----\nbad\nkey"
)]
#[case::coloured("Error: { password: \u{1b}[32m'9Qw3Er7Ty1'\u{1b}[39m }")]
fn output_is_masked_before_a_reason_is_taken_from_it(#[case] output: &str) {
    let (_repo, agent) = session();
    agent.fails("pytest", output);
    agent.compact().tells("REDACTED").never_tells("9Qw3Er7Ty1");
}

#[test]
fn a_task_is_shown_as_it_is_usually_run_and_as_it_was_last_run() {
    let (_repo, agent) = session();
    for command in [
        "pytest",
        "pytest -q",
        "pytest",
        "black a.py",
        "pytest a.py",
        "pytest b.py",
    ] {
        agent.runs(command, "");
    }
    agent
        .compact()
        .tells("ended (automatic):\n- `pytest b.py`: passed\n- `pytest`: passed</");
}

#[test]
fn an_item_that_was_done_for_an_earlier_request_is_left_out() {
    let (_repo, agent) = session();
    let todo = |text, status| json!({"content": text, "status": status});
    let mut todos = vec![todo("Fix the lexer", "completed")];
    agent.calls("TodoWrite", json!({"todos": todos}), "");
    agent.is_asked("Now the parser");
    todos.extend([
        todo("Read the grammar", "completed"),
        todo("Fix the parser", "pending"),
    ]);
    agent.calls("TodoWrite", json!({"todos": todos}), "");
    agent
        .compact()
        .tells("- Read the grammar (done)\n- Fix the parser")
        .never_tells("lexer");
}
