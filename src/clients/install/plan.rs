//! The files that an installation would change.
//!
//! Steps read through the plan, so several can edit one file, and nothing is written until all
//! have succeeded.

use std::path::{Path, PathBuf};

use super::program::NAME;
use super::{seal, settings};
use crate::error::Result;
use crate::system::disk;
use crate::text::unify_line_ends;

#[derive(Debug)]
pub struct InstallPlan {
    /// The work tree or the home folder.
    base: PathBuf,
    pub edits: Vec<FileEdit>,
    pub warnings: Vec<String>,
    /// What the user must still do.
    pub next: Vec<String>,
}

/// A file to write or remove.
#[derive(Debug)]
pub struct FileEdit {
    pub path: PathBuf,
    /// `None` removes it.
    pub new: Option<String>,
}

impl InstallPlan {
    pub(super) fn new(base: &Path) -> Self {
        Self {
            base: base.to_owned(),
            edits: Vec::new(),
            warnings: Vec::new(),
            next: Vec::new(),
        }
    }

    pub fn apply(&self) -> Result<()> {
        for FileEdit { path, new } in &self.edits {
            match new {
                Some(new) => disk::replace(path, new.as_bytes())?,
                None => {
                    disk::remove(path)?;
                    self.remove_empty_folders(path);
                }
            }
        }
        Ok(())
    }

    fn remove_empty_folders(&self, removed: &Path) {
        // Outside the base, a variable has moved the client's folder, and we made two levels at most.
        let levels = if removed.starts_with(&self.base) {
            usize::MAX
        } else {
            2
        };
        let above = removed.ancestors().skip(1).take(levels);
        let _ = above
            .take_while(|folder| !self.base.starts_with(folder))
            .try_for_each(std::fs::remove_dir);
    }

    /// Returns a file's text as the steps so far would leave it.
    pub(super) fn read(&self, path: &Path) -> Result<Option<String>> {
        match self
            .edits
            .iter()
            .find(|edit| is_same_place(&edit.path, path))
        {
            Some(edit) => Ok(edit.new.clone()),
            None => read(path),
        }
    }

    pub(super) fn write(&mut self, path: &Path, new: Option<String>) {
        match self
            .edits
            .iter_mut()
            .find(|edit| is_same_place(&edit.path, path))
        {
            Some(edit) => edit.new = new,
            None => self.edits.push(FileEdit {
                path: path.to_owned(),
                new,
            }),
        }
    }

    /// Writes what is left of a file without our part, or removes the file if that `is_blank`.
    /// A link stays, as it is the user's.
    pub(super) fn write_rest(&mut self, path: &Path, rest: String, is_blank: bool) {
        self.write(path, (!is_blank || path.is_symlink()).then_some(rest));
    }

    /// Writes or removes a sealed file that we own entirely, unless it was edited.
    pub(super) fn write_whole(&mut self, path: &Path, new: Option<String>) -> Result<()> {
        let old = self.read(path)?;
        if old.as_deref().is_some_and(|old| !seal::is_intact(old)) {
            self.leave(&path.display().to_string());
        } else if old.as_deref().map(unify_line_ends).as_deref() != new.as_deref() {
            self.write(path, new);
        }
        Ok(())
    }

    /// Warns that `what` is not ours to change.
    pub(super) fn leave(&mut self, what: &str) {
        let warning = format!(
            "{what} is yours or was edited, so it stays; remove it to let `init` manage it"
        );
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// Whether two paths lead to one file or folder, which need not exist yet. People link one client's
/// settings or skills to another's.
pub fn is_same_place(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| {
        let mut above = path.ancestors();
        above.find_map(|above| {
            Some(
                above
                    .canonicalize()
                    .ok()?
                    .join(path.strip_prefix(above).ok()?),
            )
        })
    };
    a == b || resolved(a).is_some_and(|a| Some(a) == resolved(b))
}

/// Reads a file as it is, with its BOM and line ends, to be written back the same.
pub fn read(path: &Path) -> Result<Option<String>> {
    let text = disk::read(path)?.map(String::from_utf8).transpose();
    text.map_err(|fault| {
        let valid = &fault.as_bytes()[..fault.utf8_error().valid_up_to()];
        let line = memchr::memchr_iter(b'\n', valid).count() + 1;
        settings::refusal(path, line, "this is not UTF-8 text")
    })
}

/// Whether a file that we cannot parse may have something of ours in it.
pub fn mentions_us(path: &Path) -> bool {
    let mut bytes = disk::read(path).ok().flatten().unwrap_or_default();
    // Our name in UTF-16 is the same, with zeros between.
    bytes.retain(|&byte| byte != 0);
    memchr::memmem::find(&bytes, NAME.as_bytes()).is_some()
}

/// Passes over a failure to take our part out of a file, if it has none.
pub fn unless_foreign(path: &Path, removal: Result<()>) -> Result<()> {
    removal.or_else(|error| {
        if mentions_us(path) {
            Err(error)
        } else {
            Ok(())
        }
    })
}
