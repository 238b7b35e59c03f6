//! `init --mcp`.

use rstest::rstest;
use serde_json::{Value, json};

use crate::install::with_binary_on_path;
use crate::support::Sandbox;

const CODEX: &str = ".codex/config.toml";

fn read_json(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}

#[rstest]
#[case(
    "claude",
    ".mcp.json",
    "{\n  \"mcpServers\": {\n    \"db\": {}\n  }\n}\n"
)]
#[case(
    "gemini",
    ".gemini/settings.json",
    "{\r\n\t// Mine\r\n\t\"theme\": \"x\"\r\n}\r\n"
)]
#[case(
    "copilot",
    ".github/mcp.json",
    "{\n  \"mcpServers\": {\n    \"db\": {}\n  }\n}"
)]
#[case("opencode", ".opencode/opencode.json", "{\n  \"model\": \"x\",\n}\n")]
#[case(
    "cursor",
    ".cursor/mcp.json",
    "\u{feff}{\n  \"mcpServers\": {\n    \"db\": {}\n  }\n}\n"
)]
#[case(
    "codex",
    CODEX,
    "model = 'x' # Mine\n\n[mcp_servers.db]\ncommand = 'db'\n\n[tui]\n# Later\n"
)]
#[case("codex", CODEX, "\u{feff}model = 'x'\r\n# The end\r\n")]
#[case("codex", CODEX, "model = 'x'")]
#[case("codex", CODEX, "# Only this\n")]
#[case("codex", CODEX, "model = 'x'\r\neffort = 'y'\n\n\n")]
#[case("codex", CODEX, "mcp_servers = { db = { command = 'db' } }\n")]
#[case("codex", CODEX, "mcp_servers.db.command = 'db'\nmodel = 'x'\n")]
fn the_rest_of_the_settings_stay_byte_for_byte(
    #[case] client: &str,
    #[case] file: &str,
    #[case] before: &str,
) {
    let sandbox = with_binary_on_path();
    sandbox.write(file, before);
    let install = ["init", "--client", client, "--mcp"];
    sandbox.run(&install).ok();
    sandbox
        .run(&["doctor"])
        .ok()
        .says("the MCP server `ckpt-issue`");
    sandbox.run(&install).ok().says("Nothing to change");
    sandbox.run(&install[..3]).ok().says("Nothing to change");
    sandbox.run(&["init", "--uninstall"]).ok();
    assert_eq!(sandbox.read(file), before);
}

#[test]
fn the_server_can_be_removed_alone() {
    let (sandbox, settings) = (with_binary_on_path(), ".claude/settings.json");
    sandbox.run(&["init", "--client", "claude"]).ok();
    let before = sandbox.read(settings);
    sandbox.run(&["init", "--client", "claude", "--mcp"]).ok();
    let server = json!({"command": "ckpt-issue", "args": ["mcp"]});
    assert_eq!(
        read_json(&sandbox, ".mcp.json"),
        json!({"mcpServers": {"ckpt-issue": server}})
    );
    assert!(read_json(&sandbox, settings)["hooks"]["PreToolUse"].is_array());

    sandbox.run(&["init", "--uninstall", "--mcp"]).ok();
    assert_eq!(sandbox.read(settings), before);
    assert!(!sandbox.path(".mcp.json").exists() && sandbox.path(".claude/skills").exists());
}

#[test]
fn an_entry_keeps_what_the_user_added_and_another_program_keeps_the_name() {
    let sandbox = with_binary_on_path();
    let with =
        |command| json!({"mcpServers": {"ckpt-issue": {"command": command, "env": {"A": "b"}}}});
    let install = ["init", "--client", "claude", "--mcp"];
    sandbox.write(".mcp.json", with("/old/ckpt-issue").to_string());
    sandbox.run(&install).ok();
    assert_eq!(read_json(&sandbox, ".mcp.json"), with("ckpt-issue"));

    sandbox.write(".mcp.json", with("docker").to_string());
    sandbox.run(&install).ok().says("is yours");
    sandbox.run(&["init", "--uninstall"]).ok();
    assert_eq!(read_json(&sandbox, ".mcp.json"), with("docker"));
}

#[rstest]
#[case("codex", CODEX, "model = 'x'\nmodel = \n", 2)]
#[case("codex", CODEX, "\n\nmcp_servers = 1\n", 3)]
#[case("cursor", ".cursor/mcp.json", "{\n\"mcpServers\": []}", 2)]
fn settings_that_cannot_take_it_are_refused_untouched(
    #[case] client: &str,
    #[case] file: &str,
    #[case] text: &str,
    #[case] line: usize,
) {
    let sandbox = Sandbox::new();
    sandbox.write(file, text);
    sandbox
        .run(&["init", "--client", client, "--mcp"])
        .exits(2)
        .says(&format!(", line {line}: "));
    assert_eq!(sandbox.read(file), text);
    assert!(!sandbox.path(".agents").exists());
}

#[test]
fn what_it_cannot_register_it_prints() {
    let sandbox = with_binary_on_path();
    let snippet = json!({"mcpServers": {"ckpt-issue": {"command": "ckpt-issue", "args": ["mcp"]}}});
    let report = sandbox.json(&["init", "--mcp"]);
    assert_eq!((&report["mcp"], &report["files"]), (&snippet, &json!([])));
    sandbox
        .run(&["init", "--mcp", "--client", "none"])
        .ok()
        .says("The MCP server must be added by hand")
        .says(&format!("{snippet:#}"))
        .never_says("Nothing to change");
    sandbox
        .run(&["init", "--mcp", "--client", "generic"])
        .ok()
        .says(&format!("{snippet:#}"));
    sandbox
        .run(&["init", "--mcp", "--client", "claude", "--scope", "user"])
        .ok()
        .says("run `claude mcp add --scope user ckpt-issue -- ");
}

#[test]
fn codex_is_told_the_names_of_variables_and_never_their_values() {
    let sandbox = Sandbox::new().with("GH_TOKEN", &crate::support::secret::token());
    sandbox.run(&["init", "--client", "codex", "--mcp"]).ok();
    let config = sandbox.read(CODEX);
    crate::support::secret::assert_not_in(&config);
    for name in [
        "GH_TOKEN",
        "GH_HOST",
        "CKPT_ISSUE_SESSION",
        "CKPT_ISSUE_TRACKER",
    ] {
        assert!(config.contains(&format!("\"{name}\"")), "{config}");
    }
}

#[test]
fn comments_in_toml_stay_with_their_tables() {
    let sandbox = with_binary_on_path();
    let before = "[mcp_servers.db]\ncommand = 'db'\n# env = { A = '1' }\n";
    sandbox.write(CODEX, before);
    sandbox.run(&["init", "--client", "codex", "--mcp"]).ok();
    let installed = sandbox.read(CODEX);
    assert!(installed.starts_with(before), "{installed}");
    sandbox.write(
        CODEX,
        installed + "\n[mcp_servers.ckpt-issue.env]\nA = '1'\n\n# Mine\n[tui]\n",
    );
    sandbox.run(&["init", "--uninstall"]).ok();
    assert_eq!(sandbox.read(CODEX), format!("{before}\n# Mine\n[tui]\n"));
}

#[cfg(unix)]
#[test]
fn what_two_clients_share_through_a_link_stays_for_the_other() {
    let sandbox = with_binary_on_path();
    sandbox.write(".mcp.json", "{}\n");
    for folder in [".agents/skills", ".claude", ".cursor"] {
        std::fs::create_dir_all(sandbox.path(folder)).unwrap();
    }
    for (target, link) in [
        ("../.mcp.json", ".cursor/mcp.json"),
        ("../.agents/skills", ".claude/skills"),
    ] {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    sandbox
        .run(&["init", "--client", "claude,cursor", "--mcp"])
        .ok();
    sandbox
        .run(&["init", "--uninstall", "--client", "cursor"])
        .ok();
    assert_eq!(
        read_json(&sandbox, ".mcp.json")["mcpServers"]["ckpt-issue"]["args"],
        json!(["mcp"])
    );
    assert!(sandbox.path(".claude/skills/recall/SKILL.md").is_file());
}

#[test]
fn the_generic_skills_of_the_home_folder_are_no_clients_own() {
    let sandbox = with_binary_on_path();
    let home = sandbox.at(sandbox.top().join("home"));
    home.write(
        ".cursor/hooks.json",
        r#"{"version": 1, "hooks": {"stop": [{"command": "true"}]}}"#,
    );
    sandbox
        .run(&["init", "--client", "generic", "--scope", "user"])
        .ok();
    sandbox.run(&["doctor"]).ok().never_says("no hook for");
    sandbox
        .run(&["init", "--client", "cursor", "--scope", "user"])
        .ok();
    sandbox
        .run(&[
            "init",
            "--uninstall",
            "--client",
            "cursor",
            "--scope",
            "user",
        ])
        .ok();
    assert!(home.path(".agents/skills/recall/SKILL.md").is_file());
    sandbox
        .run(&["init", "--uninstall", "--scope", "user"])
        .ok();
    assert!(!home.path(".agents").exists());
}

#[test]
fn our_marker_in_a_block_of_code_is_only_text() {
    let (sandbox, before) = (with_binary_on_path(), "```html\n<!-- ckpt-issue -->\n```\n");
    sandbox.write("AGENTS.md", before);
    sandbox.run(&["init", "--client", "generic"]).ok();
    assert_ne!(sandbox.read("AGENTS.md"), before);
    sandbox.run(&["init", "--uninstall"]).ok();
    assert_eq!(sandbox.read("AGENTS.md"), before);
}

#[test]
fn doctor_doubts_a_server_that_is_off_or_is_told_of_no_call() {
    let sandbox = with_binary_on_path();
    sandbox.run(&["init", "--client", "claude,opencode"]).ok();
    sandbox.write(
        ".mcp.json",
        r#"{"mcpServers": {"ckpt-issue": {"command": "ckpt-issue"}}}"#,
    );
    sandbox.write(
        ".opencode/opencode.json",
        r#"{"mcp": {"ckpt-issue": {"command": ["ckpt-issue"], "enabled": false}}}"#,
    );
    sandbox
        .run(&["doctor"])
        .says("has no PreToolUse hook")
        .says("is turned off");
}
