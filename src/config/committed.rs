//! The paths that a committed file may name.
//!
//! Anyone's repository can bring such a file, and a hook acts on it unasked. It
//! must not reach outside the work tree, into git's folder, or over a file that
//! is not a checkpoint.
//!
//! Each refusal ends the sentence "a file that comes with a project …".

use std::path::{Component, Path, PathBuf};

/// Follows symbolic links, or gives `None` if that cannot be done.
pub type Resolve<'a> = &'a dyn Fn(&Path) -> Option<PathBuf>;

/// Folders whose files are run by CI or obeyed by any agent. The caller adds each client's own.
const ACTIVE_FOLDERS: &[&str] = &[".agents", ".forgejo", ".gitea", ".github", ".gitlab"];

/// Returns where `path` really is, relative to `root`, or why it is refused.
pub fn confine(
    path: &Path,
    root: &Path,
    agent_folders: &[&str],
    resolve: Resolve,
) -> Result<PathBuf, &'static str> {
    const OUTSIDE: &str = "cannot name a path outside the work tree";
    let written = path.strip_prefix(root).map_err(|_| OUTSIDE)?;
    if written.components().any(|c| c == Component::ParentDir) {
        return Err(OUTSIDE);
    }
    let (path, root) = resolve(path).zip(resolve(root)).ok_or(OUTSIDE)?;
    let real = path.strip_prefix(root).map_err(|_| OUTSIDE)?;
    // `git~1` is the short name that Windows may have for `.git`.
    if names(real).any(|name| matches!(as_on_windows(&name), ".git" | "git~1")) {
        return Err("cannot name a path inside `.git`");
    }
    let is_active = |name: &str| ACTIVE_FOLDERS.contains(&name) || agent_folders.contains(&name);
    if names(real).any(|name| is_active(as_on_windows(&name))) {
        return Err("cannot name a path among the settings of CI or of an agent");
    }
    Ok(real.to_owned())
}

/// Refuses an export that could replace `README.md` or `package.json`.
pub fn check_export(real: &Path) -> Result<(), &'static str> {
    let name = names(real).last().unwrap_or_default();
    // `{time}` in a folder's name would hide a link from `confine`.
    let folder_varies = names(real).rev().skip(1).any(|name| name.contains('{'));
    if !name.contains("checkpoint") {
        Err("can export only to a name that contains `checkpoint`")
    } else if folder_varies {
        Err("cannot use a placeholder such as `{time}` in a folder's name")
    } else {
        Ok(())
    }
}

/// Returns the file that Windows opens for `name`: it ignores a `:stream`, and dots and spaces at the end.
fn as_on_windows(name: &str) -> &str {
    let file = name.split_once(':').map_or(name, |(file, _)| file);
    file.trim_end_matches(['.', ' '])
}

/// Returns the parts of `path` in lower case, as some file systems ignore case.
fn names(path: &Path) -> impl DoubleEndedIterator<Item = String> {
    path.iter()
        .map(|name| name.to_string_lossy().to_lowercase())
}
