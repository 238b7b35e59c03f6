//! Finds and reads the config files, and decides which of them the user wrote.

use std::fs;
use std::path::{Path, PathBuf};

use super::{COMMITTED_FILE, FILE};
use crate::error::{Error, Kind, Result};
use crate::system::disk;
use crate::text;

/// The text of one layer.
#[derive(Debug, Clone)]
pub struct File {
    pub path: PathBuf,
    pub text: String,
    /// False for a file that may have come with the project.
    pub trusted: bool,
}

/// Returns the user's config folder. A relative variable would point into the project, so it is
/// ignored.
pub fn user_folder(
    variable: &dyn Fn(&str) -> Option<String>,
    home: Option<&Path>,
) -> Option<PathBuf> {
    let folder = |name| {
        variable(name)
            .map(PathBuf::from)
            .filter(|p| p.is_absolute())
    };
    let base = folder("XDG_CONFIG_HOME")
        .or_else(|| folder("APPDATA").filter(|_| cfg!(windows)))
        .or_else(|| Some(home.filter(|p| p.is_absolute())?.join(".config")))?;
    Some(base.join("ckpt-issue"))
}

/// Returns the files that exist, weakest first.
pub fn read_all(user_file: Option<&Path>, root: &Path, store_dir: &Path) -> Result<Vec<File>> {
    let mut files = Vec::new();
    if let Some(path) = user_file {
        files.extend(read(path, true)?);
    }
    files.extend(read(&root.join(COMMITTED_FILE), false)?);
    files.extend(read(&store_dir.join(FILE), is_own_store(store_dir))?);
    Ok(files)
}

pub fn read(path: &Path, trusted: bool) -> Result<Option<File>> {
    let name = path.display().to_string();
    // A committed link could lead to a device that never ends.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        let message = format!("{name} is not a regular file");
        return Err(Error::new(Kind::Config, message, "remove it"));
    }
    let as_config = |error| Error {
        kind: Kind::Config,
        ..error
    };
    let Some(bytes) = disk::read(path).map_err(as_config)? else {
        return Ok(None);
    };
    Ok(Some(File {
        path: path.to_owned(),
        text: text::decode(&bytes, &name).map_err(as_config)?,
        trusted,
    }))
}

/// Whether the store's config cannot have come with a clone or a source archive.
///
/// Nothing is checked out into git's folder. A store in the work tree counts
/// only outside git, and with a file as private as `init` makes it.
pub fn is_own_store(store_dir: &Path) -> bool {
    if store_dir
        .file_name()
        .is_none_or(|name| name != ".ckpt-issue")
    {
        return true;
    }
    let in_git = store_dir.ancestors().any(|dir| dir.join(".git").exists());
    !in_git && is_private(&store_dir.join(FILE))
}

#[cfg(unix)]
fn is_private(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    fs::symlink_metadata(path).map_or(true, |found| found.permissions().mode() & 0o077 == 0)
}

#[cfg(not(unix))]
fn is_private(_: &Path) -> bool {
    true
}

/// Follows the links in a path that need not exist yet. A dangling link gives `None`.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|p| p.symlink_metadata().is_ok())?;
    let mut resolved = dunce::canonicalize(existing).ok()?;
    resolved.extend(path.strip_prefix(existing).ok()?);
    Some(resolved)
}
