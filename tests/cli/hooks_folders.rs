//! A session stays with its store, wherever its agent goes.

use std::fs;

use rstest::rstest;
use serde_json::json;

use crate::support::{Agent, Sandbox};

const NOTE: &str = "Port the tokenizer";
const SIGNPOSTS: &str = "home/.local/state/ckpt-issue";

fn repository_in(outer: &Sandbox, folder: &str) -> Sandbox {
    outer.git(&["init", "-q", folder]);
    let inner = outer.at(outer.path(folder));
    inner.commit("lib.py", "Start");
    inner
}

/// The session `a`, which began in `start` and is now in `now`.
fn agent(start: &Sandbox, now: &Sandbox) -> Agent {
    Agent::new(
        &now.with("CLAUDE_PROJECT_DIR", start.dir().to_str().unwrap()),
        "a",
    )
}

fn begin(start: &Sandbox) {
    let agent = agent(start, start);
    agent.is_asked("Upgrade the parser");
    agent.start("startup");
    agent.shell().save(&[NOTE]);
}

#[rstest]
fn hooks_and_the_shell_follow_it_into_another_repository(
    #[values("nested", "submodule", "no git")] kind: &str,
) {
    let outer = if kind == "no git" {
        Sandbox::without_git()
    } else {
        Sandbox::new()
    };
    let inner = repository_in(&outer, "vendor/lib");
    if kind == "submodule" {
        outer.git(&["submodule", "add", "-q", "./vendor/lib", "vendor/lib"]);
        outer.git(&["submodule", "absorbgitdirs"]);
    }
    begin(&outer);
    let shell = Agent::new(&inner, "a").shell();
    shell.run(&["recall"]).ok().says(NOTE);
    shell.save(&["--decision", "Keep the lexer: it is fast"]);

    let moved = agent(&outer, &inner);
    moved.calls("Write", json!({"file_path": inner.path("lib.py")}), "");
    moved
        .compact()
        .tells(NOTE)
        .tells("Keep the lexer")
        .tells("vendor/lib/lib.py");
    inner.run(&["list"]).ok().never_says(NOTE);
    shell.run(&["-C", ".", "list"]).ok().never_says(NOTE);
    assert!(!outer.top().join(SIGNPOSTS).exists());
}

#[test]
fn a_session_that_began_in_the_nested_repository_stays_there() {
    let outer = Sandbox::new();
    let inner = repository_in(&outer, "lib");
    Agent::new(&outer, "other").start("startup");
    begin(&inner);
    agent(&inner, &outer).compact().tells(NOTE);
    inner.run(&["list"]).ok().says(NOTE);
    outer.run(&["list"]).ok().never_says(NOTE);
}

#[test]
fn a_first_save_decides_where_a_folder_of_repositories_has_no_store() {
    let outer = Sandbox::without_git();
    let inner = repository_in(&outer, "lib");
    agent(&outer, &outer).start("startup");
    Agent::new(&inner, "a").shell().save(&[NOTE]);
    agent(&outer, &inner).on("PostToolUse");
    agent(&outer, &outer).compact().tells(NOTE);
}

#[test]
fn the_shell_finds_its_way_back_from_a_repository_beside() {
    let start = Sandbox::new();
    let beside = repository_in(&start, "../other");
    begin(&start);
    let shell = Agent::new(&beside, "a").shell();
    shell
        .with("OLDPWD", start.dir().to_str().unwrap())
        .run(&["recall"])
        .ok()
        .says(NOTE);
    agent(&start, &beside).on("PostToolUse");
    shell.run(&["recall"]).ok().says(NOTE);
}

#[test]
fn an_announced_command_follows_its_session() {
    let outer = Sandbox::new();
    let inner = repository_in(&outer, "lib");
    let call = json!({"tool_input": {"command": "cd lib && ckpt-issue save x"}});
    Agent::of("gemini", &outer, "a").send("BeforeTool", call);
    inner.save(&["A person's note"]);
    inner.with("GEMINI_CLI", "1").save(&[NOTE]);
    outer.run(&["list"]).ok().says(NOTE).never_says("person");
}

#[rstest]
fn it_outlives_its_folder(#[values("sub", ".trees/side", "../side")] folder: &str) {
    let main = Sandbox::new();
    if folder == "sub" {
        main.write("sub/a.py", "");
    } else {
        main.git(&["worktree", "add", "-q", folder]);
    }
    let start = main.at(dunce::canonicalize(main.path(folder)).unwrap());
    begin(&start);
    assert_eq!(main.top().join(SIGNPOSTS).exists(), folder == "../side");
    fs::remove_dir_all(start.dir()).unwrap();

    let payload = agent(&start, &start).payload("SessionStart", json!({"source": "compact"}));
    main.at(main.top())
        .with("CLAUDE_PROJECT_DIR", start.dir().to_str().unwrap())
        .run_with_stdin(&["hook", "claude"], payload.to_string())
        .says(NOTE)
        .never_says("systemMessage");
}

#[cfg(unix)]
#[test]
fn a_shell_in_a_removed_folder_still_saves() {
    let repo = Sandbox::new();
    begin(&repo);
    let shell = Agent::new(&repo, "a").shell();
    let script = r#"mkdir a && cd a && cd . && rmdir ../a && "$0" save "Drop the lexer""#;
    let output = shell
        .program("sh")
        .args(["-c", script])
        .arg(repo.binary())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    shell.run(&["recall"]).ok().says("Drop the lexer");
}
