//! Writes the newest checkpoint to the files that `--export` and the `export` key name.

use std::path::{Path, PathBuf};

use super::Project;
use crate::error::Result;
use crate::format::state::{State, StateFormat};
use crate::model::{Notice, OptionalStep, Recalled};
use crate::system::disk;

/// Returns a checkpoint as state, or with no format as its comment.
pub fn render(project: &Project, recalled: &Recalled, format: Option<StateFormat>) -> String {
    let Some(format) = format else {
        return format!("{}\n", recalled.raw.trim_end());
    };
    let name = project
        .workspace
        .root()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    // A state file cannot mark text as untrusted, so an untrusted summary is left out.
    let task = recalled
        .summary
        .as_deref()
        .filter(|summary| recalled.trusts(summary))
        .unwrap_or_default();
    format.write(&State {
        checkpoint: &recalled.checkpoint,
        task,
        project: &name,
    })
}

/// Writes the configured files, then those `named` for this save. Only the latter can fail it.
pub fn after_save(project: &Project, recalled: &Recalled, named: &[PathBuf]) -> Result<()> {
    for path in project.config().iter().flat_map(|config| &config.export) {
        if let Err(error) = write(project, recalled, path) {
            project
                .notices
                .push(Notice::StepFailed(OptionalStep::Export, error));
        }
    }
    named
        .iter()
        .try_for_each(|path| write(project, recalled, &project.env.path(path)))
}

fn write(project: &Project, recalled: &Recalled, pattern: &Path) -> Result<()> {
    let text = render(project, recalled, StateFormat::of_path(pattern));
    let path = dated(pattern, recalled);
    // Do not rewrite an unchanged file, so that file watchers and `git status` have nothing to do.
    if path.is_file() && disk::read(&path)?.is_some_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    // The config checked the path for links before `{time}` was filled in, so the final name may
    // still be a link. Do not write through it.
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
