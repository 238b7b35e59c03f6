//! What Gemini CLI's settings say about hooks.

use std::path::Path;

use serde_json::Value;

use super::PROFILE;
use crate::clients::client_settings::{SettingsLayer, disabled, doubtful, effective, turned_off};
use crate::clients::install::Diagnosis;
use crate::clients::{ClientSettings, RegisteredHook};

const SYSTEM_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli"
} else if cfg!(windows) {
    r"C:\ProgramData\gemini-cli"
} else {
    "/etc/gemini-cli"
};

/// Returns the settings files, weakest first.
fn layers(settings: &ClientSettings<'_>) -> Vec<SettingsLayer> {
    let system = settings
        .path_in("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
        .unwrap_or_else(|| Path::new(SYSTEM_FOLDER).join("settings.json"));
    let defaults = settings
        .path_in("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
        .unwrap_or_else(|| system.with_file_name("system-defaults.json"));
    let mut files = vec![defaults];
    files.extend(settings.user_file(&PROFILE, "settings.json"));
    files.extend([settings.project_file(&PROFILE, "settings.json"), system]);
    files.dedup();
    files.into_iter().map(|file| settings.read(file)).collect()
}

pub fn obstacles(settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis> {
    if hooks.is_empty() {
        return Vec::new();
    }
    let layers = layers(settings);
    let mut findings = Vec::new();
    if let Some((Value::Bool(false), file)) = effective(&layers, "/hooksConfig/enabled") {
        findings.push(turned_off(file, "hooksConfig.enabled"));
    }
    // The lists of all the files add up.
    for layer in &layers {
        let names = layer.value["hooksConfig"]["disabled"].as_array();
        for name in names.into_iter().flatten() {
            let named = hooks
                .iter()
                .filter(|hook| hook.entry.get("name").unwrap_or(&hook.entry["command"]) == name);
            let events: Vec<_> = named.map(|hook| hook.event.as_str()).collect();
            if !events.is_empty() {
                let fix = format!("remove {name} from its `hooksConfig.disabled`");
                findings.push(disabled(&layer.path, &events, fix));
            }
        }
    }
    if !is_trusted(settings, &layers) {
        findings.push(doubtful(
            "Gemini CLI does not trust this folder, so it runs no hooks here".to_owned(),
            "start Gemini CLI here, and trust the folder when it asks or in `/permissions`",
        ));
    }
    findings
}

fn is_trusted(settings: &ClientSettings<'_>, layers: &[SettingsLayer]) -> bool {
    let variable = |name| settings.env.var(name)?.parse::<bool>().ok();
    if variable("GEMINI_RESTRICTED_MODE") == Some(true) {
        return false;
    }
    if let Some(is_trusted) = variable("GEMINI_CLI_TRUST_WORKSPACE") {
        return is_trusted;
    }
    if effective(layers, "/security/folderTrust/enabled").is_some_and(|(value, _)| value == false) {
        return true;
    }
    let file = settings
        .path_in("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .or_else(|| settings.user_file(&PROFILE, "trustedFolders.json"));
    let rules = file
        .map(|file| settings.read(file).value)
        .unwrap_or_default();
    let covers = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        let folder = path
            .parent()
            .filter(|_| *level == "TRUST_PARENT")
            .unwrap_or(path);
        settings.root.starts_with(settings.resolve(folder))
    };
    let covering = rules.as_object().into_iter().flatten().filter(covers);
    let longest = covering.max_by_key(|(path, _)| path.len());
    longest.is_some_and(|(_, level)| level != "DO_NOT_TRUST")
}
