//! What Claude Code's settings say about hooks and compaction.

use std::path::Path;

use serde_json::Value;

use super::PROFILE;
use crate::clients::client_settings::{SettingsLayer, doubtful, effective, turned_off};
use crate::clients::install::Diagnosis;
use crate::clients::{ClientSettings, RegisteredHook};

const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else {
    "/etc/claude-code"
};
/// The room in the context that the client keeps free for the summary.
const SUMMARY_TOKENS: u64 = 20_000;
/// The margin that it keeps free on top of that.
const BUFFER_TOKENS: u64 = 13_000;
/// The client raises a smaller window for compaction to this.
const MIN_WINDOW: u64 = 100_000;

/// Returns the settings files, weakest first, and the index of the first that is managed.
fn layers(settings: &ClientSettings<'_>) -> (Vec<SettingsLayer>, usize) {
    let mut files = Vec::new();
    files.extend(settings.user_file(&PROFILE, "settings.json"));
    files.push(settings.project_file(&PROFILE, "settings.json"));
    files.push(settings.project_file(&PROFILE, "settings.local.json"));
    let first_managed = files.len();
    let managed = Path::new(MANAGED_FOLDER);
    files.push(managed.join("managed-settings.json"));
    files.extend(settings.json_files(&managed.join("managed-settings.d")));
    let layers = files.into_iter().map(|file| settings.read(file));
    (layers.collect(), first_managed)
}

pub fn compacts_at(window: u64, settings: &ClientSettings<'_>) -> u64 {
    let number = |name| settings.env.var(name)?.trim().parse::<u64>().ok();
    let chosen = number("CLAUDE_CODE_AUTO_COMPACT_WINDOW").or_else(|| {
        effective(&layers(settings).0, "/autoCompactWindow")?
            .0
            .as_u64()
    });
    let window = chosen.map_or(window, |chosen| chosen.max(MIN_WINDOW).min(window));
    let usable = window.saturating_sub(SUMMARY_TOKENS);
    let percent = number("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE").filter(|n| (1..100).contains(n));
    let usual = usable.saturating_sub(BUFFER_TOKENS).max(window / 2);
    percent.map_or(usual, |percent| usual.min(usable / 100 * percent))
}

pub fn obstacles(settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis> {
    let (layers, first_managed) = layers(settings);
    let mut findings = switches(&layers, &layers[first_managed..], !hooks.is_empty());
    for name in ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"] {
        let is_on = |text: &str| matches!(&*text.to_lowercase(), "1" | "true" | "yes" | "on");
        if settings.env.var(name).is_some_and(is_on) {
            findings.push(doubtful(
                format!("{name} is set, which turns all hooks off"),
                "unset it",
            ));
        }
    }
    findings
}

/// Reports the settings that turn our hooks off. `has_own_hooks` says that a settings file
/// registers them; otherwise they come from our plugin.
fn switches(
    all: &[SettingsLayer],
    managed: &[SettingsLayer],
    has_own_hooks: bool,
) -> Vec<Diagnosis> {
    let mut findings = Vec::new();
    let mut check = |layers, key: &str, stops: &dyn Fn(&Value) -> bool| {
        let found = effective(layers, &format!("/{key}")).filter(|(value, _)| stops(value));
        findings.extend(found.map(|(_, file)| turned_off(file, key)));
    };
    const PLUGIN: &str = "/enabledPlugins/ckpt-issue@ckpt-issue";
    let is_managed_plugin = effective(managed, PLUGIN).is_some_and(|(value, _)| value == true);
    check(all, "disableAllHooks", &|value| value == true);
    if !is_managed_plugin {
        check(managed, "allowManagedHooksOnly", &|value| value == true);
    }
    if has_own_hooks {
        check(managed, "strictPluginOnlyCustomization", &|value| {
            value == true
                || value
                    .as_array()
                    .is_some_and(|parts| parts.contains(&"hooks".into()))
        });
    } else if let Some((Value::Bool(false), file)) = effective(all, PLUGIN) {
        findings.push(doubtful(
            format!("{} disables the plugin, and so its hooks", file.display()),
            "run `claude plugin enable ckpt-issue@ckpt-issue`",
        ));
    }
    findings
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case(json!({"allowManagedHooksOnly": true}), 1)]
    #[case(json!({"strictPluginOnlyCustomization": true}), 1)]
    #[case(json!({"strictPluginOnlyCustomization": ["hooks"]}), 1)]
    #[case(json!({"strictPluginOnlyCustomization": ["skills"]}), 0)]
    fn some_keys_count_only_in_managed_settings(#[case] value: Value, #[case] findings: usize) {
        let layers = [SettingsLayer {
            path: "file".into(),
            value,
        }];
        assert_eq!(switches(&layers, &layers, true).len(), findings);
        assert_eq!(switches(&layers, &[], true).len(), 0);
    }
}
