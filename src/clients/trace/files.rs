//! The working set: the files that were read or edited.

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::{Cleaner, Stamp};

const MAX_FILES: usize = 120;

/// The file that was touched last is last.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkingSet(pub Vec<TouchedFile>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TouchedFile {
    pub path: Excerpt,
    /// When it was last edited.
    pub edited: Option<Stamp>,
    /// When it was last read or edited.
    pub at: Stamp,
    /// Whether the last thing that the agent did to it was to remove it.
    pub is_removed: bool,
}

impl WorkingSet {
    pub fn touch(&mut self, path: Excerpt, is_edit: bool, at: Stamp) {
        self.add(TouchedFile {
            path,
            edited: is_edit.then_some(at),
            at,
            is_removed: false,
        });
    }

    pub fn remove(&mut self, path: Excerpt, at: Stamp) {
        self.add(TouchedFile {
            path,
            edited: None,
            at,
            is_removed: true,
        });
    }

    fn add(&mut self, mut file: TouchedFile) {
        if let Some(at) = self.0.iter().rposition(|known| known.path == file.path) {
            file.edited = file.edited.max(self.0.remove(at).edited);
        }
        self.0.push(file);
        if self.0.len() > MAX_FILES {
            let older = &self.0[..MAX_FILES * 3 / 4];
            let only_read = older.iter().position(|file| file.edited.is_none());
            self.0.remove(only_read.unwrap_or(0));
        }
    }

    pub fn last_edit(&self) -> Option<Stamp> {
        self.0.iter().filter_map(|file| file.edited).max()
    }

    /// Adds the files of a later session, whose stamps count from `start`.
    pub fn append(&mut self, later: Self, start: Stamp) {
        for file in later.0 {
            self.add(TouchedFile {
                edited: file.edited.map(|at| at.after(start)),
                at: file.at.after(start),
                ..file
            });
        }
    }

    /// Sealing makes paths relative, which can make two of them the same. So each file is added
    /// again, unless it is outside the work tree.
    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        for mut file in std::mem::take(&mut self.0) {
            file.path.seal_path(cleaner);
            if !file.path.as_str().is_empty() {
                self.add(file);
            }
        }
    }
}
