//! `init --client` for clients with flat hook files or a plugin, and for any other agent.

use rstest::rstest;
use serde_json::{Value, json};

use crate::doctor::{assert_has, report};
use crate::install::with_binary_on_path;
use crate::support::Sandbox;

const SKILL: &str = ".agents/skills/checkpoint/SKILL.md";
const PLUGIN: &str = ".opencode/plugins/ckpt-issue.js";
const GENERIC: &[&str] = &["init", "--client", "generic"];
const UNINSTALL: &[&str] = &["init", "--uninstall"];

/// Returns the names in a folder.
fn entries(folder: &Sandbox) -> Vec<std::ffi::OsString> {
    let entries = folder.dir().read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    names
}

#[rstest]
#[case("copilot", "project", ".github/hooks/ckpt-issue.json")]
#[case("copilot", "user", ".copilot/hooks/ckpt-issue.json")]
#[case("opencode", "project", PLUGIN)]
#[case("opencode", "user", ".config/opencode/plugins/ckpt-issue.js")]
#[case("cursor", "project", ".cursor/hooks.json")]
#[case("cursor", "user", ".cursor/hooks.json")]
#[case("generic", "project", "AGENTS.md")]
#[case("generic", "user", SKILL)]
fn a_second_run_changes_nothing_and_uninstall_leaves_nothing(
    #[case] client: &str,
    #[case] scope: &str,
    #[case] file: &str,
) {
    let sandbox = Sandbox::new();
    let base = sandbox.at(if scope == "user" { "../home" } else { "." });
    let before = entries(&base);
    let install = ["init", "--client", client, "--scope", scope, "--mcp"];

    sandbox
        .run(&[&install[..], &["--dry-run"]].concat())
        .ok()
        .says(file);
    assert_eq!(entries(&base), before);
    sandbox.run(&install).ok();
    assert!(base.path(file).is_file() && base.path(SKILL).is_file());
    assert_eq!(sandbox.json(&install)["files"], json!([]));
    sandbox.run(&install).ok().says(match client {
        "generic" => "The MCP server must be added by hand",
        _ => "Nothing to change",
    });
    sandbox.run(&["init", "--uninstall", "--scope", scope]).ok();
    assert_eq!(entries(&base), before);
}

#[rstest]
#[case("copilot", "COPILOT_HOME", "moved/hooks/ckpt-issue.json")]
#[case("opencode", "XDG_CONFIG_HOME", "moved/opencode/plugins/ckpt-issue.js")]
fn a_clients_variable_moves_its_folder(
    #[case] client: &str,
    #[case] variable: &str,
    #[case] file: &str,
) {
    let sandbox = Sandbox::new();
    let moved = sandbox.with(variable, sandbox.top().join("moved").to_str().unwrap());
    moved
        .run(&["init", "--client", client, "--scope", "user"])
        .ok();
    assert!(sandbox.top().join(file).is_file());
}

#[test]
fn the_users_own_hooks_stay_byte_for_byte() {
    let (sandbox, file) = (with_binary_on_path(), ".cursor/hooks.json");
    let before = "\u{feff}{\r\n\t\"version\": 1,\r\n\t\"hooks\": {\r\n\t\t\"stop\": [\r\n\t\t\t{ \"command\": \"./audit.sh\" }\r\n\t\t]\r\n\t}\r\n}";
    sandbox.write(file, before);
    sandbox.run(&["init", "--client", "cursor"]).ok();
    let installed: Value = serde_json::from_str(&sandbox.read(file)[3..]).unwrap();
    let ours = json!({"type": "command", "command": "ckpt-issue hook cursor", "timeout": 10});
    assert_eq!(
        installed["hooks"]["stop"],
        json!([{"command": "./audit.sh"}, ours])
    );
    sandbox.run(UNINSTALL).ok();
    assert_eq!(sandbox.read(file), before);
}

#[rstest]
fn shared_skills_go_with_their_last_user(
    #[values("codex", "opencode", "cursor", "generic")] last: &str,
) {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["init", "--client", "copilot", "--client", last])
        .ok();
    sandbox
        .run(&["init", "--uninstall", "--client", "copilot"])
        .ok();
    assert!(sandbox.path(SKILL).is_file());
    sandbox.run(&["init", "--uninstall", "--client", last]).ok();
    assert!(!sandbox.path(".agents").exists());
}

#[rstest]
fn an_uninstall_stops_only_at_a_broken_file_that_names_us(
    #[values(".cursor/hooks.json", ".cursor/mcp.json", ".codex/config.toml")] file: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write(file, "{ broken");
    sandbox.run(UNINSTALL).ok();
    sandbox.write(file, "{ broken ckpt-issue");
    sandbox.run(UNINSTALL).exits(2).says("line 1");
}

#[test]
fn an_edited_plugin_is_left_alone_and_not_run() {
    let sandbox = with_binary_on_path();
    sandbox.run(&["init", "--client", "opencode"]).ok();
    let edited = sandbox
        .read(PLUGIN)
        .replace("PROGRAM = \"ckpt-issue\"", "PROGRAM = \"./ckpt-issue\"");
    sandbox.write(PLUGIN, &edited);
    sandbox
        .run(&["init", "--client", "opencode"])
        .ok()
        .says("was edited");
    assert_has(&report(&sandbox, "opencode", 0), &["warn: ", "was edited"]);
    sandbox.run(UNINSTALL).ok();
    assert_eq!(sandbox.read(PLUGIN), edited);
}

#[cfg(unix)]
#[test]
fn a_plugin_names_an_awkward_path_as_text_and_doctor_misses_the_program() {
    let sandbox = Sandbox::new();
    let folder = sandbox.top().join("it's \"here\" $& \\");
    std::fs::create_dir(&folder).unwrap();
    let binary = folder.join("ckpt-issue");
    let run = |command: &mut std::process::Command| {
        crate::support::Run::from(command.output().unwrap()).ok()
    };
    run(sandbox.program("cp").arg(sandbox.binary()).arg(&binary));
    run(sandbox
        .program(&binary)
        .args(["init", "--client", "opencode", "--mcp"]));
    assert!(
        sandbox
            .read(PLUGIN)
            .contains(&format!("\nconst PROGRAM = {};\n", json!(binary)))
    );
    assert_has(
        &report(&sandbox, "opencode", 0),
        &["ok: ", "hook opencode` runs"],
    );

    std::fs::remove_file(binary).unwrap();
    let found = report(&sandbox, "opencode", 1);
    assert_has(
        &found,
        &["fail: ", "hook opencode", "init --client opencode`"],
    );
    assert_has(
        &found,
        &["fail: ", "MCP server", "init --client opencode --mcp`"],
    );
}

#[rstest]
#[case("../home/.copilot/settings.json")]
#[case(".github/copilot/settings.json")]
fn doctor_finds_what_stops_copilots_hooks(#[case] file: &str) {
    let sandbox = Sandbox::new();
    sandbox.run(&["init", "--client", "copilot"]).ok();
    assert_has(
        &report(&sandbox, "copilot", 0),
        &["warn: ", "does not trust"],
    );
    let trust = json!({"trustedFolders": [sandbox.top()]});
    sandbox.write(
        "../home/.copilot/config.json",
        format!("// Managed\n{trust}"),
    );
    assert!(!report(&sandbox, "copilot", 0).contains("does not trust"));
    sandbox.write(file, r#"{"disableAllHooks": true}"#);
    assert_has(
        &report(&sandbox, "copilot", 1),
        &["fail: ", "turns all hooks off"],
    );
}

#[test]
fn doctor_finds_what_stops_opencodes_plugin() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init", "--client", "opencode"]).ok();
    assert_has(
        &report(&sandbox.with("OPENCODE_PURE", "1"), "opencode", 0),
        &["warn: OPENCODE_PURE"],
    );
}

#[rstest]
fn agents_md_gets_a_block_and_gives_it_back(
    #[values(
        "# Rules\n\nBe brief.\n",
        "Be brief.",
        "\u{feff}# Rules\r\nBe brief.\r\n\r\n",
        "Old\rMac\r",
        "\u{feff}",
        "See `<!-- ckpt-issue -->`.\n"
    )]
    before: &str,
) {
    let sandbox = with_binary_on_path();
    sandbox.write("AGENTS.md", before);
    sandbox.run(GENERIC).ok();
    let installed = sandbox.read("AGENTS.md");
    assert!(installed.starts_with(before.trim_end()) && installed.contains("`ckpt-issue recall`"));
    assert_eq!(installed.contains('\r'), before.contains('\r'));
    assert!(!before.contains('\r') || !installed.replace("\r\n", "").contains('\n'));
    assert_has(&report(&sandbox, "generic", 0), &["ok: AGENTS.md"]);
    sandbox.run(GENERIC).ok().says("Nothing to change");
    sandbox.run(UNINSTALL).ok();
    assert_eq!(sandbox.read("AGENTS.md"), before);
}

#[test]
fn text_after_the_block_stays_and_so_does_an_edited_block() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "Before\n");
    sandbox.run(GENERIC).ok();
    let installed = sandbox.read("AGENTS.md") + "\nAfter\n";

    let edited = installed.replace("## Checkpoints", "## Notes");
    sandbox.write("AGENTS.md", &edited);
    sandbox.run(GENERIC).ok().says("was edited");
    sandbox.run(UNINSTALL).ok().says("was edited");
    assert_eq!(sandbox.read("AGENTS.md"), edited);

    sandbox.write("AGENTS.md", installed.replace("<!-- Installed", ""));
    sandbox.run(GENERIC).exits(2).says("AGENTS.md, line 3");

    sandbox.write("AGENTS.md", installed);
    sandbox.run(UNINSTALL).ok();
    assert_eq!(sandbox.read("AGENTS.md"), "Before\n\nAfter\n");
}

#[cfg(unix)]
#[test]
fn the_blocks_command_works() {
    let sandbox = with_binary_on_path();
    let mut quoted = include_str!("../../templates/AGENTS.md").split('`');
    let save = quoted
        .find(|text| text.starts_with("ckpt-issue save"))
        .unwrap();
    let output = sandbox.program("sh").args(["-c", save]).output().unwrap();
    crate::support::Run::from(output)
        .ok()
        .says("Checkpoint saved");
}

#[cfg(target_os = "linux")]
#[rstest]
#[case("", &[".cursor", ".opencode"])]
#[case("no", &[])]
#[case("emacs\nGemini, cursor", &[".cursor", ".gemini"])]
fn on_a_terminal_it_proposes_the_clients_that_it_finds(
    #[case] answer: &str,
    #[case] folders: &[&str],
) {
    let sandbox = Sandbox::new().with_program("opencode", "exit 1");
    sandbox.write("../home/.cursor/argv.json", "{}");
    sandbox.write("../answer", format!("{answer}\n"));
    // With only this on PATH, the machine's own clients are not found.
    let init = format!(
        "PATH='{}' '{}' init --mcp",
        sandbox.top().join("bin").display(),
        sandbox.binary().display()
    );
    let mut script = sandbox.program("script");
    script.args(["--quiet", "--return", "--command", &init, "/dev/null"]);
    script.stdin(std::fs::File::open(sandbox.path("../answer")).unwrap());
    crate::support::Run::from(script.output().unwrap())
        .ok()
        .says("[opencode, cursor]");

    let mut made = entries(&sandbox);
    made.retain(|name| ![".git", ".agents", "README.md"].contains(&name.to_str().unwrap()));
    assert_eq!(made, folders);
}
