//! What Copilot CLI's settings say about hooks.

use serde_json::Value;

use super::PROFILE;
use crate::clients::client_settings::{SettingsLayer, doubtful, effective, turned_off};
use crate::clients::install::Diagnosis;
use crate::clients::{ClientSettings, RegisteredHook};

const SWITCH: &str = "disableAllHooks";

pub fn obstacles(settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis> {
    let of_user = ["config.json", "settings.json"].map(|name| settings.user_file(&PROFILE, name));
    let of_user = of_user.into_iter().flatten();
    let mut layers: Vec<_> = of_user.map(|file| settings.read(file)).collect();
    let is_trusted = is_trusted(settings, &layers);
    for name in ["copilot/settings.json", "copilot/settings.local.json"] {
        layers.push(settings.read(settings.project_file(&PROFILE, name)));
    }

    let mut findings = Vec::new();
    if let Some((Value::Bool(true), file)) = effective(&layers, &format!("/{SWITCH}")) {
        findings.push(turned_off(file, SWITCH));
    }
    // A file of hooks can have the same switch, which turns off only the hooks in that file.
    let mut files: Vec<_> = hooks.iter().map(|hook| &hook.file).collect();
    files.dedup();
    files.retain(|&file| settings.read(file.clone()).value[SWITCH] == true);
    findings.extend(files.into_iter().map(|file| turned_off(file, SWITCH)));
    if !is_trusted && !hooks.is_empty() && hooks.iter().all(|hook| hook.is_in_project) {
        findings.push(doubtful(
            "Copilot CLI does not trust this folder for good, so it may skip its hooks".to_owned(),
            "start Copilot CLI here, and have it remember the folder when it asks",
        ));
    }
    findings
}

fn is_trusted(settings: &ClientSettings<'_>, layers: &[SettingsLayer]) -> bool {
    let lists = layers
        .iter()
        .filter_map(|layer| layer.value["trustedFolders"].as_array());
    let mut folders = lists.flatten().filter_map(Value::as_str);
    settings.env.var("COPILOT_ALLOW_ALL") == Some("true")
        || folders.any(|folder| settings.root.starts_with(settings.resolve(folder.as_ref())))
}
