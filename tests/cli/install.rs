//! `init --client`: what it writes, what it keeps, and what it refuses.

use std::fs;
use std::path::Path;

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

const SETTINGS: &str = ".claude/settings.json";
const SKILL: &str = ".claude/skills/checkpoint/SKILL.md";
const INSTALL: &[&str] = &["init", "--client", "claude"];
const UNINSTALL: &[&str] = &["init", "--uninstall"];
const BINARY: &str = env!("CARGO_BIN_EXE_ckpt-issue");

/// A repository in which the bare name runs the binary under test.
pub fn with_binary_on_path() -> Sandbox {
    let path = std::env::var_os("PATH").unwrap();
    let folders = Path::new(BINARY)
        .parent()
        .map(Path::to_owned)
        .into_iter()
        .chain(std::env::split_paths(&path));
    Sandbox::new().with(
        "PATH",
        std::env::join_paths(folders).unwrap().to_str().unwrap(),
    )
}

fn settings(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read(SETTINGS)).unwrap()
}

#[rstest]
#[case("claude", ".claude/settings.json", ".claude/skills")]
#[case("codex", ".codex/hooks.json", ".agents/skills")]
#[case("gemini", ".gemini/settings.json", ".gemini/skills")]
fn a_second_run_changes_nothing_and_uninstall_undoes_the_first(
    #[case] client: &str,
    #[case] settings: &str,
    #[case] skills: &str,
    #[values("project", "user")] scope: &str,
) {
    let sandbox = Sandbox::new();
    let base = if scope == "user" {
        sandbox.at("../home")
    } else {
        sandbox.clone()
    };
    let before = "{\r\n\t// mine\r\n\t\"model\": \"x\", /* too */\r\n\t\"hooks\": {\r\n\t\t\"Other\": []\r\n\t}\r\n}\r\n";
    base.write(settings, before);
    let install = ["init", "--client", client, "--scope", scope];

    sandbox
        .run(&[&install[..], &["--dry-run"]].concat())
        .ok()
        .says("SessionStart");
    assert_eq!(
        (base.read(settings), base.files(skills)),
        (before.to_owned(), vec![])
    );

    sandbox.run(&install).ok();
    let installed = base.read(settings);
    assert!(
        installed.contains(&format!(" hook {client}\""))
            && !installed.replace("\r\n", "").contains('\n')
    );
    assert_eq!(base.files(skills).len(), 2);
    sandbox.run(&install).ok().says("Nothing to change");
    assert_eq!(base.read(settings), installed);

    sandbox.run(&["init", "--uninstall", "--scope", scope]).ok();
    assert_eq!(base.read(settings), before);
    assert!(!base.path(skills).exists());
}

#[test]
fn a_project_gets_the_same_hooks_as_the_plugin() {
    let sandbox = with_binary_on_path();
    sandbox
        .run(INSTALL)
        .ok()
        .says("trust dialog")
        .never_says("on PATH");
    let plugin: Value =
        serde_json::from_str(include_str!("../../.claude-plugin/hooks.json")).unwrap();
    let allow = [
        "Bash(ckpt-issue save:*)",
        "Bash(ckpt-issue recall:*)",
        "Skill(checkpoint)",
        "Skill(recall)",
    ];
    assert_eq!(
        settings(&sandbox),
        json!({ "hooks": plugin["hooks"], "permissions": { "allow": allow } })
    );
    let manifest: Value =
        serde_json::from_str(include_str!("../../.claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

#[rstest]
#[case("{\"model\":\"x\",}", 1)]
#[case("{\n\"a\": 1\n\"b\": 2}", 2)]
#[case("[]", 1)]
#[case("{\"hooks\": {\n\n\"PreCompact\": {}}}", 3)]
#[case("{\n\"permissions\": []}", 2)]
fn settings_that_a_client_cannot_read_are_refused_untouched(
    #[case] text: &str,
    #[case] line: usize,
) {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, text);
    let run = sandbox.run(&["init", "--client", "gemini,claude", "--tracker", "local"]);
    run.exits(2).says(&format!("settings.json, line {line}: "));
    assert_eq!(sandbox.read(SETTINGS), text);
    assert!(!sandbox.path(".gemini").exists() && !sandbox.path(SKILL).exists());
}

#[rstest]
fn empty_and_null_settings_stay_valid(
    #[values("", "{}", r#"{"hooks":null}"#, r#"{"hooks":{"PreCompact":null}}"#)] text: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, text);
    sandbox.run(INSTALL).ok();
    assert_eq!(
        settings(&sandbox)["hooks"]["PreCompact"][0]["hooks"][0]["type"],
        "command"
    );
    assert!(!sandbox.read(SETTINGS).contains("null"));
    sandbox.run(UNINSTALL).ok();
    assert_eq!(settings(&sandbox), json!({}));
}

#[test]
fn the_users_hooks_survive_in_our_group() {
    let sandbox = with_binary_on_path();
    let hook = |command| json!({ "type": "command", "command": command });
    let (notes, wrapped) = (
        hook("ckpt-issue-notes.sh"),
        hook("nice ckpt-issue hook claude"),
    );
    let with = |group: Value| json!({ "hooks": { "PreCompact": [{ "hooks": group }], "Stop": [{ "hooks": [wrapped] }] } });
    sandbox.write(
        SETTINGS,
        with(json!([hook("/old/ckpt-issue hook claude"), notes])).to_string(),
    );

    sandbox.run(INSTALL).ok();
    let expected = with(json!([hook("ckpt-issue hook claude"), notes]));
    for event in ["PreCompact", "Stop"] {
        assert_eq!(settings(&sandbox)["hooks"][event], expected["hooks"][event]);
    }
    sandbox.run(UNINSTALL).ok();
    assert_eq!(settings(&sandbox), with(json!([notes])));
}

#[test]
fn gemini_gets_a_policy_where_it_reads_one() {
    let (sandbox, policy) = (Sandbox::new(), "../home/.gemini/policies/ckpt-issue.toml");
    sandbox.run(&["init", "--client", "gemini"]).ok();
    assert!(!sandbox.path(policy).exists() && !sandbox.path(".gemini/policies").exists());
    sandbox
        .run(&["init", "--client", "gemini", "--scope", "user"])
        .ok();
    assert!(sandbox.read(policy).contains("\"ckpt-issue save\""));
    sandbox
        .run(&["init", "--uninstall", "--scope", "user"])
        .ok();
    assert!(!sandbox.path(policy).exists());
}

#[test]
fn an_edited_skill_is_neither_replaced_nor_removed() {
    let sandbox = Sandbox::new();
    sandbox.run(INSTALL).ok();
    let edited = sandbox
        .read(SKILL)
        .replace("# Checkpoint", "# Our checkpoint");
    sandbox.write(SKILL, &edited);
    sandbox.run(INSTALL).ok().says("was edited");
    sandbox.run(UNINSTALL).ok();
    assert_eq!(sandbox.read(SKILL), edited);
    assert_eq!(sandbox.files(".claude/skills").len(), 1);
}

#[cfg(unix)]
#[test]
fn a_link_and_its_targets_mode_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new();
    sandbox.write("dotfiles/claude.json", "{}");
    let target = sandbox.path("dotfiles/claude.json");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(sandbox.path(".claude")).unwrap();
    symlink("../dotfiles/claude.json", sandbox.path(SETTINGS)).unwrap();

    sandbox.run(INSTALL).ok();
    assert!(sandbox.path(SETTINGS).is_symlink());
    assert!(sandbox.read("dotfiles/claude.json").contains("hook claude"));
    assert_eq!(
        target.metadata().unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[cfg(unix)]
#[test]
fn the_command_runs_from_an_awkward_folder() {
    let sandbox = Sandbox::new();
    let binary = sandbox.top().join("my tools/it's $here/ckpt-issue");
    fs::create_dir_all(binary.parent().unwrap()).unwrap();
    // A copy made in this process could still be open in another test's child, and so not run.
    Run::from(
        sandbox
            .program("cp")
            .arg(BINARY)
            .arg(&binary)
            .output()
            .unwrap(),
    )
    .ok();
    Run::from(sandbox.program(&binary).args(INSTALL).output().unwrap())
        .ok()
        .says("on PATH");

    let command = settings(&sandbox)["hooks"]["Stop"][0]["hooks"][0]["command"].take();
    let script = format!("{} --help", command.as_str().unwrap());
    Run::from(
        sandbox
            .program("sh")
            .args(["-c", &script])
            .output()
            .unwrap(),
    )
    .ok()
    .says("ckpt-issue hook");
    sandbox.run(UNINSTALL).ok();
    assert_eq!(settings(&sandbox), json!({}));
}

/// The skills cannot teach a flag that is gone, or an example that fails.
#[cfg(unix)]
#[test]
fn the_skills_commands_work() {
    let sandbox = with_binary_on_path();
    let skill = include_str!("../../templates/skills/checkpoint/SKILL.md");
    for block in skill.split("```sh\n").skip(1) {
        let script = block.split("```").next().unwrap();
        Run::from(sandbox.program("sh").args(["-c", script]).output().unwrap())
            .ok()
            .says("Checkpoint saved");
    }
    // Every heading was known. Rules are in `other` too, where the first release gave them.
    let rules = "- Never add a runtime dependency\n- ITEM";
    assert_eq!(
        sandbox.json(&["recall"])["checkpoint"]["other"],
        json!([{"heading": "Rules", "body": rules}])
    );
    let help = ["save", "handoff"].map(|command| sandbox.run(&[command, "--help"]).ok().stdout);
    let help = help.concat();
    for flag in skill
        .split([' ', '`'])
        .filter(|word| word.starts_with("--") && word.len() > 4 && !word.contains('\n'))
    {
        assert!(help.contains(flag), "{flag}");
    }
}

#[test]
fn an_uninstall_names_the_scope_that_it_left() {
    let sandbox = Sandbox::new();
    sandbox.run(UNINSTALL).ok().never_says("--scope user");
    sandbox
        .run(&["init", "--client", "claude", "--scope", "user"])
        .ok();
    sandbox.run(UNINSTALL).ok().says("--scope user");
}
