//! Reads a client's own settings for it, so that the client's code only interprets them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::InstallScope;
use super::install::Diagnosis;
use super::profile::Profile;
use crate::error::{Error, Kind};
use crate::system::env::Env;

/// Where a client that runs in one work tree finds its settings.
pub struct ClientSettings<'a> {
    pub env: &'a Env,
    pub root: &'a Path,
    /// The repository's main work tree, by which a client may remember a linked one.
    pub main_root: &'a Path,
}

/// One settings file. If it is missing or does not parse, its value is null.
#[derive(Debug)]
pub struct SettingsLayer {
    pub path: PathBuf,
    pub value: Value,
}

/// One of our hooks, as a settings file registers it.
#[derive(Debug, Default)]
pub struct RegisteredHook {
    pub file: PathBuf,
    pub is_in_project: bool,
    pub event: String,
    /// The index of its group among the event's, and its own within the group.
    pub position: (usize, usize),
    pub matcher: Option<String>,
    pub entry: Value,
}

impl ClientSettings<'_> {
    pub(super) fn user_file(&self, profile: &Profile, name: &str) -> Option<PathBuf> {
        let scope = InstallScope::User(self.env.home()?);
        Some(profile.folder(scope, self.env).join(name))
    }

    pub(super) fn project_file(&self, profile: &Profile, name: &str) -> PathBuf {
        self.root.join(profile.folder).join(name)
    }

    /// Returns the path that a variable holds.
    pub(super) fn path_in(&self, variable: &str) -> Option<PathBuf> {
        Some(self.env.path(self.env.var_os(variable)?.as_ref()))
    }

    /// Reads a TOML file, or else one of JSON.
    pub(super) fn read(&self, path: PathBuf) -> SettingsLayer {
        let value = read_value(&path).unwrap_or_default();
        SettingsLayer { path, value }
    }

    /// Returns the JSON files in `folder`, in the order of their names.
    pub(super) fn json_files(&self, folder: &Path) -> Vec<PathBuf> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|file| {
            file.extension()
                .is_some_and(|extension| extension == "json")
        });
        files.sort();
        files
    }

    /// Follows the links in a path from the settings, so that it compares with `root`.
    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
        dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }
}

fn read_value(path: &Path) -> Option<Value> {
    // Opening a pipe would wait for a writer.
    if !path.is_file() {
        return None;
    }
    let text = std::fs::read_to_string(path).ok()?;
    if path
        .extension()
        .is_some_and(|extension| extension == "toml")
    {
        let document: toml_edit::DocumentMut = text.parse().ok()?;
        Some(from_toml(document.as_item()))
    } else {
        super::install::parse_settings(&text, path)
    }
}

/// Keeps tables, strings, integers and booleans, which is all that we look at.
pub(super) fn from_toml(item: &toml_edit::Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table
            .iter()
            .map(|(key, item)| (key, from_toml(item)))
            .collect();
    }
    let text = item.as_str().map(Value::from);
    text.or(item.as_bool().map(Value::from))
        .or(item.as_integer().map(Value::from))
        .unwrap_or_default()
}

/// Returns the value at a JSON pointer in the last of `layers` that has one, and that layer's file.
pub fn effective<'a>(layers: &'a [SettingsLayer], pointer: &str) -> Option<(&'a Value, &'a Path)> {
    let mut layers = layers.iter().rev();
    layers.find_map(|layer| Some((layer.value.pointer(pointer)?, &*layer.path)))
}

/// Reports that `key` in `file` stops all of our hooks.
pub fn turned_off(file: &Path, key: &str) -> Diagnosis {
    let message = format!("{} turns all hooks off", file.display());
    Diagnosis::Broken(Error::new(
        Kind::Config,
        message,
        format!("remove `{key}` from it"),
    ))
}

/// Reports something that probably stops hooks. It is not certain, as the client may run with
/// other variables or settings than the ones that we can see.
pub fn doubtful(message: String, fix: impl Into<String>) -> Diagnosis {
    Diagnosis::Doubtful(Error::new(Kind::Config, message, fix))
}

/// Reports that `file` disables the hooks for `events`.
pub fn disabled(file: &Path, events: &[&str], fix: String) -> Diagnosis {
    let message = format!(
        "{} disables the hook for {}",
        file.display(),
        events.join(", ")
    );
    Diagnosis::Broken(Error::new(Kind::Config, message, fix))
}
