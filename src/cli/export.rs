//! Writes the newest checkpoint to the files that `--export` and the `export` key name.

use std::path::{Path, PathBuf};

use super::app::App;
use crate::engine::Saved;
use crate::error::Result;
use crate::format::state::{State, StateFormat};
use crate::model::Recalled;
use crate::system::disk;

/// Checks the argument of `--export`, before anything is saved.
pub fn parse_path(text: &str) -> std::result::Result<PathBuf, &'static str> {
    crate::config::is_export(text)
        .then(|| text.into())
        .ok_or("it must end in .yaml, .yml, .json or .md")
}

/// Returns a checkpoint as state, or with no format as its comment.
pub fn render(app: &App, recalled: &Recalled, format: Option<StateFormat>) -> String {
    let Some(format) = format else {
        return format!("{}\n", recalled.raw.trim_end());
    };
    let project = app
        .workspace
        .root()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    // State has no way to mark a stranger's words as such.
    let task = recalled
        .summary
        .as_deref()
        .filter(|_| recalled.is_trusted)
        .unwrap_or_default();
    format.write(&State {
        checkpoint: &recalled.checkpoint,
        task,
        project: &project,
    })
}

/// Writes the configured files, then those `named` for this save. Only the latter can fail it.
pub fn after_save(app: &App, saved: &Saved, named: &[PathBuf]) -> Result<()> {
    let Some(recalled) = &saved.recalled else {
        return Ok(());
    };
    for path in app.config().iter().flat_map(|config| &config.export) {
        if let Err(error) = write(app, recalled, path) {
            app.store
                .warn(format!("the export failed: {error}; {}", error.hint));
        }
    }
    named.iter().try_for_each(|path| write(app, recalled, path))
}

fn write(app: &App, recalled: &Recalled, pattern: &Path) -> Result<()> {
    let text = render(app, recalled, StateFormat::of_path(pattern));
    let path = dated(pattern, recalled);
    // An equal file keeps its time, so that watchers and `git status` have nothing to do.
    if path.is_file() && disk::read(&path)?.is_some_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    // The config's check for links saw `{time}`, not the name that it has become.
    if path != pattern && path.is_symlink() {
        disk::remove(&path)?;
    }
    disk::replace(&path, text.as_bytes())
}

/// Fills in `{time}`.
fn dated(pattern: &Path, recalled: &Recalled) -> PathBuf {
    let time = recalled.checkpoint.time.map(|time| time.file_stamp());
    let time = time.unwrap_or_else(|| recalled.id.to_string());
    let fill = |part: &std::ffi::OsStr| {
        part.to_str().map_or_else(
            || part.to_owned(),
            |part| part.replace("{time}", &time).into(),
        )
    };
    pattern.iter().map(fill).collect()
}
