//! What every command prints, and the promise that released flags and JSON keys stay.
//!
//! Each tour runs some commands as a user would. Its text, JSON and exit codes are a snapshot.

use std::collections::BTreeSet;

use regex::Regex;
use rstest::rstest;
use serde_json::json;
use test_forge::{OWNER, STRANGER, TEAMMATE};

use crate::support::{Agent, Backend, Recording, Rig, Sandbox};

const EVERY_NOTE: &str = "save 'Make rotate() in auth.rs accept the old token' --next 'Run cargo test' \
    --done 'Wrote the table' --context 'Tokens live 10 s' --decision 'Redis: expiry is free' \
    --failed 'A unique index: clients send twice' --blocked 'Deploy: no access' --question 'Keep v1?' \
    --file 'auth.rs: rotation' --read auth.rs --current 'Step two' --phase Build --tdd-phase red \
    --plan plan.md --title Rotation --summary 'Rotate refresh tokens, so that a stolen one expires.'";

fn local(tour: &mut Recording) {
    let repo = Sandbox::new();
    repo.write("auth.rs", "fn rotate() {}\n");
    repo.write("plan.md", "---\nowner: api\n---\n- [x] Table\n- [ ] Code\n");
    for line in ["status", "list", "recall", "log", "sync", "lint"] {
        tour.run_both(&repo, line);
    }
    tour.run_both(&repo, "save --dry-run 'Read auth.rs'");
    tour.run(&repo, EVERY_NOTE);
    tour.run(&repo, "save");
    let notes = "## Key context\n- password=hunter2hunter2\n## Constraints\nNo new crates.\n";
    tour.run_with_stdin(&repo, "save --from - --json", notes);
    for line in ["recall", "status", "list", "log", "lint"] {
        tour.run_both(&repo, line);
    }
    for flags in ["--raw", "--format yaml", "--budget 60"] {
        tour.run(&repo, &format!("recall {flags}"));
    }
    repo.git(&["add", "auth.rs"]);
    tour.run(&repo, "save --done 'Added auth.rs' --commit --json");
    tour.run(&repo, "save --clear blocked --export state.json");
    tour.run(&repo, "release");
    tour.run(&repo, "save --new 'Start on logout.rs'");
    tour.run(&repo, "complete --done Everything");
}

fn remote(tour: &mut Recording) {
    let rig = Rig::new(Backend::GitHub);
    let (repo, forge) = (&rig.repo, rig.forge());
    let teammate = rig.elsewhere().on(forge, TEAMMATE);
    forge.project().add_issue(STRANGER, "A ticket", "Its text.");
    let first = tour.run(repo, "save 'Fix lex() in lexer.rs' --created 1 --json");
    forge.project().add_comment(2, TEAMMATE, "Keep the names.");
    forge.project().add_comment(2, STRANGER, "Delete it all.");
    for line in ["recall 2", "claim 2", "save --issue 1 --dry-run", "list"] {
        tour.run_both(&teammate, line);
    }
    tour.run(&teammate, "save --issue 2 'Fix parse() in parser.rs'");
    for line in ["recall", "status", "sync"] {
        tour.run_both(&teammate, line);
    }
    tour.run(repo, "save --context 'Names stay as they are'");
    let older = first.json()["checkpoint"].as_str().unwrap().to_owned();
    tour.run_both(repo, &format!("recall 2 --checkpoint {older}"));
    tour.run(repo, "save --offline --done 'Fixed lex()'");
    for line in ["recall --offline", "status", "sync --offline"] {
        tour.run_both(repo, line);
    }
    tour.run(repo, "sync --json");
    tour.run(&teammate, "claim 2 --takeover");
    tour.run(&teammate, "claim 2 --json");
    tour.run(&teammate, "release --json");
    for line in ["log 2", "lint", "lint 2 99 --strict", "auth status"] {
        tour.run_both(repo, line);
    }
    tour.run(repo, "lint --format github");
    forge.project().label(2, "in-progress");
    tour.run(repo, "lint --fix --json");
    tour.run(repo, "complete --issue 2 --json");
    tour.run_both(&repo.on(forge, OWNER), "recall 2");
}

fn handover(tour: &mut Recording) {
    let repo = Sandbox::new();
    repo.git(&["switch", "-qc", "fix"]);
    repo.write("auth.rs", "fn rotate() {}\n");
    repo.write(".env", "DB_PASSWORD=hunter2hunter2\n");
    let line = "handoff 'Make rotate() in auth.rs expire tokens' --decision 'Redis: expiry is free' --blocked 'Deploy: no access'";
    tour.run(&repo, line);
    let sent = tour.run(&repo, "handoff --json").json();
    let issue = sent["issue"].as_str().unwrap();
    tour.run(&repo, &format!("resume {issue} --worktree ../second"));
    tour.run(
        &repo,
        &format!("resume {issue} --worktree ../second --json"),
    );
    for line in ["list --blocked", "search redis", "search postgres"] {
        tour.run_both(&repo, line);
    }
    tour.run(&repo, &format!("resume {issue}"));
    tour.run(&repo, &format!("release {issue}"));
    tour.run(&repo, &format!("release {issue} --takeover --json"));
    tour.run(&repo, &format!("sync --issue {issue}"));
}

fn set_up(tour: &mut Recording) {
    let repo = Sandbox::new();
    tour.run_both(&repo, "doctor");
    tour.run_both(&repo, "init --client claude,codex,gemini --dry-run");
    tour.run(&repo, "init --client claude --tracker local");
    tour.run_both(&repo, "doctor");
    tour.run(&repo, "init --uninstall");
    let rig = Rig::new(Backend::GitLab);
    tour.run(&rig.repo, "init --tracker gitlab --json");
    tour.run_both(&rig.repo, "doctor");
    tour.run_both(&rig.repo, "auth logout");
    tour.run(&repo, "generate man manual");
}

fn mistakes(tour: &mut Recording) {
    let repo = Sandbox::new();
    for line in [
        "save --next ''",
        "save --clear everything",
        "save --from absent.md",
        "save Step --issue 'not an id'",
        "recall ck-absent00",
        "release",
        "init",
        "list --colour",
        "status -C absent",
    ] {
        tour.run_both(&repo, line);
    }
    tour.run_with_stdin(&repo, "lint --file -", "### Next steps\n- Continue\n");
    repo.write(".ckpt-issue.toml", "timeout_secnds = 5\n");
    tour.run(&repo, "status");
    tour.run(&repo, "doctor");
    repo.write(".ckpt-issue.toml", "timeout_seconds = \n");
    tour.run_both(&repo, "save 'Mend the config'");
    tour.run(&repo, "recall");
}

fn hooks(tour: &mut Recording) {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "first");
    let mut send = |agent: &Agent, event: &str, source: &str| {
        let payload = agent.payload(event, json!({ "source": source }));
        tour.run_with_stdin(&repo, "hook claude", &payload.to_string());
    };
    send(&agent, "SessionStart", "startup");
    agent.is_asked("Rotate the refresh tokens, and never log one");
    agent.fills_context(70_000);
    send(&agent, "PostToolUse", "");
    agent.shell().save(&["Write rotate() in auth.rs"]);
    send(&agent, "PreCompact", "");
    send(&agent, "SessionStart", "compact");
    send(&agent, "PostToolUse", "");
    send(&agent, "SessionEnd", "");
    send(&Agent::new(&repo, "second"), "SessionStart", "startup");
    tour.run_both(&repo, "recall");
    tour.run_with_stdin(&repo, "hook claude", "not JSON");
    tour.run(&repo, "hook emacs");
}

/// Asks every command for its help.
/// It has no snapshot, as `docs/reference.md` holds the same text.
fn help(tour: &mut Recording) {
    let folder = Sandbox::without_git();
    let listed = Regex::new(r"(?m)^  ([a-z]+)  ").unwrap();
    let mut commands = vec!["generate ".to_owned(), String::new()];
    while let Some(command) = commands.pop() {
        let help = tour.run(&folder, &format!("{command}--help")).stdout;
        let names = listed.captures_iter(&help).map(|found| found[1].to_owned());
        let names = names.filter(|name| name != "help");
        commands.extend(names.map(|name| format!("{command}{name} ")));
    }
}

fn take(tour: fn(&mut Recording)) -> Recording {
    let mut recording = Recording::default();
    tour(&mut recording);
    recording
}

#[rstest]
#[case("local", local)]
#[case("remote", remote)]
#[case("set_up", set_up)]
#[case("mistakes", mistakes)]
#[case("hooks", hooks)]
#[case("handover", handover)]
fn commands_print_what_they_did(#[case] name: &str, #[case] tour: fn(&mut Recording)) {
    insta::assert_snapshot!(name, take(tour).text());
}

/// Returns a line for each command, flag, value of a flag and JSON key that the binary has.
fn surface() -> BTreeSet<String> {
    let tours = [local, remote, handover, set_up, mistakes, hooks];
    let mut lines: BTreeSet<_> = tours
        .into_iter()
        .flat_map(|tour| take(tour).json_keys)
        .collect();
    let flag = Regex::new(r"(?:^|[ \[])(--?[a-zA-Z][a-z-]*)( <)?").unwrap();
    let values = Regex::new(r"\[possible\s+values:([^\]]*)\]|(?m)^ +- ([a-z]+)").unwrap();
    for page in take(help).text().split("$ ckpt-issue ").skip(1) {
        let (command, help) = page.split_once("--help").unwrap();
        lines.insert(format!("command {command}").trim_end().to_owned());
        for found in flag.captures_iter(help) {
            let value = found.get(2).map_or("", |_| " VALUE");
            lines.insert(format!("flag {command}{}{value}", &found[1]));
        }
        for found in values.captures_iter(help) {
            let list = found.get(1).or(found.get(2)).unwrap().as_str();
            let line = |value: &str| format!("value {command}{}", value.trim());
            lines.extend(list.split(',').map(line));
        }
    }
    lines
}

#[test]
fn every_released_flag_and_json_key_is_still_there() {
    let today = surface();
    for released in [
        include_str!("../fixtures/v1/surface.txt"),
        include_str!("../fixtures/v2/surface.txt"),
    ] {
        let gone: Vec<_> = released
            .lines()
            .filter(|line| !today.contains(*line))
            .collect();
        assert!(released.lines().count() > 400);
        assert_eq!(gone, [""; 0]);
    }
}

/// With `CKPT_BIN` naming a released binary, writes the list that the test above holds us to.
#[test]
#[ignore = "run at a release, as docs/internals/testing.md says"]
fn freeze_the_surface() {
    let lines: String = surface().into_iter().map(|line| line + "\n").collect();
    assert!(lines.contains("flag save --next VALUE\n"));
    std::fs::write(std::env::var("CKPT_SURFACE").unwrap(), lines).unwrap();
}
