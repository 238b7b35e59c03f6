//! What Codex's settings say about hooks and compaction.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::PROFILE;
use crate::clients::client_settings::{SettingsLayer, disabled, doubtful, effective, turned_off};
use crate::clients::install::Diagnosis;
use crate::clients::{ClientSettings, RegisteredHook};

fn system_file(name: &str) -> PathBuf {
    let folder = if cfg!(windows) {
        r"C:\ProgramData\OpenAI\Codex"
    } else {
        "/etc/codex"
    };
    Path::new(folder).join(name)
}

/// Returns the settings files, weakest first, and whether the project is trusted.
fn layers(settings: &ClientSettings<'_>) -> (Vec<SettingsLayer>, bool) {
    let mut layers = vec![settings.read(system_file("config.toml"))];
    layers.extend(
        settings
            .user_file(&PROFILE, "config.toml")
            .map(|file| settings.read(file)),
    );
    let trust = |root: &Path| {
        let projects = layers
            .iter()
            .rev()
            .filter_map(|layer| layer.value["projects"].as_object());
        let (_, project) = projects
            .flatten()
            .find(|(path, _)| settings.resolve(path.as_ref()) == root)?;
        Some(project["trust_level"] == "trusted")
    };
    let is_trusted = trust(settings.root).or_else(|| trust(settings.main_root)) == Some(true);
    if is_trusted {
        layers.push(settings.read(settings.project_file(&PROFILE, "config.toml")));
    }
    layers.push(settings.read(system_file("managed_config.toml")));
    (layers, is_trusted)
}

pub fn compacts_at(window: u64, settings: &ClientSettings<'_>) -> u64 {
    // The transcript gives 95% of the model's window, and Codex compacts at 90%.
    let usual = window / 95 * 90;
    let (layers, _) = layers(settings);
    let chosen = effective(&layers, "/model_auto_compact_token_limit");
    chosen
        .and_then(|(limit, _)| limit.as_u64())
        .map_or(usual, |limit| limit.min(usual))
}

pub fn obstacles(settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis> {
    if hooks.is_empty() {
        return Vec::new();
    }
    let (mut layers, is_trusted) = layers(settings);
    let mut findings = Vec::new();
    let requirements = settings.read(system_file("requirements.toml"));
    if requirements.value["allow_managed_hooks_only"] == true {
        findings.push(turned_off(&requirements.path, "allow_managed_hooks_only"));
    }
    layers.push(requirements);
    // The second name is the older one.
    let switch = ["hooks", "codex_hooks"]
        .into_iter()
        .find_map(|name| Some((name, effective(&layers, &format!("/features/{name}"))?)));
    if let Some((name, (Value::Bool(false), file))) = switch {
        findings.push(turned_off(file, &format!("features.{name}")));
    }
    if !is_trusted && hooks.iter().any(|hook| hook.is_in_project) {
        findings.push(doubtful(
            "Codex does not trust this project, so it skips the project's hooks".to_owned(),
            "start Codex here, and trust the project",
        ));
    }
    if let Some(file) = settings.user_file(&PROFILE, "config.toml") {
        findings.extend(approvals(settings, &settings.read(file), hooks));
    }
    findings
}

/// Compares each hook with what `/hooks` has recorded in the user's config.
fn approvals(
    settings: &ClientSettings<'_>,
    user: &SettingsLayer,
    hooks: &[RegisteredHook],
) -> Vec<Diagnosis> {
    let (mut off, mut missing, mut outdated) = (Vec::new(), Vec::new(), Vec::new());
    for hook in hooks {
        let state = state_of(settings, &user.value["hooks"]["state"], hook).unwrap_or(&Value::Null);
        let events = match state["trusted_hash"].as_str() {
            _ if state["enabled"] == false => &mut off,
            None => &mut missing,
            Some(approved) if approved != hash(hook) => &mut outdated,
            Some(_) => continue,
        };
        if !events.contains(&hook.event.as_str()) {
            events.push(hook.event.as_str());
        }
    }
    let mut findings = Vec::new();
    if !off.is_empty() {
        findings.push(disabled(
            &user.path,
            &off,
            "enable it in Codex's `/hooks`".to_owned(),
        ));
    }
    for (events, fault) in [
        (missing, "is not approved"),
        (outdated, "has changed since it was approved"),
    ] {
        if !events.is_empty() {
            findings.push(doubtful(
                format!(
                    "the hook for {} {fault}, so Codex skips it",
                    events.join(", ")
                ),
                "approve it in Codex's `/hooks`",
            ));
        }
    }
    findings
}

/// Finds a hook's state, whose key is `FILE:EVENT:GROUP:INDEX`.
fn state_of<'a>(
    settings: &ClientSettings<'_>,
    states: &'a Value,
    hook: &RegisteredHook,
) -> Option<&'a Value> {
    let (group, index) = hook.position;
    let ending = format!(":{}:{group}:{index}", snake_case(&hook.event));
    let find = |file: &Path| {
        let file = settings.resolve(file);
        let is_file = |named: &str| settings.resolve(named.as_ref()) == file;
        let mut states = states.as_object()?.iter();
        let (_, state) = states.find(|(key, _)| key.strip_suffix(&ending).is_some_and(is_file))?;
        Some(state)
    };
    // In a linked worktree, Codex may have recorded the state under the main worktree's file.
    find(&hook.file).or_else(|| {
        let relative = hook.file.strip_prefix(settings.root).ok()?;
        find(&settings.main_root.join(relative))
    })
}

/// Returns the hash by which Codex knows a hook: that of its definition, with the defaults
/// filled in, as JSON with sorted keys.
fn hash(hook: &RegisteredHook) -> String {
    let timeout = hook.entry["timeout"].as_u64();
    let timeout = match hook.event.as_str() {
        "SessionEnd" => timeout.unwrap_or(1).clamp(1, 3),
        _ => timeout.unwrap_or(600).max(1),
    };
    let mut entry = json!({
        "type": "command",
        "command": hook.entry["command"],
        "timeout": timeout,
        "async": hook.entry["async"] == true,
    });
    for key in ["statusMessage", "additionalContextLimit"] {
        if let Some(value) = hook.entry.get(key) {
            entry[key] = value.clone();
        }
    }
    let mut definition = json!({"event_name": snake_case(&hook.event), "hooks": [entry]});
    let takes_matcher = !matches!(hook.event.as_str(), "UserPromptSubmit" | "Stop");
    if let Some(matcher) = hook.matcher.as_deref().filter(|_| takes_matcher) {
        definition["matcher"] = matcher.into();
    }
    definition.sort_all_objects();
    let bytes = Sha256::digest(definition.to_string());
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for letter in event.chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
