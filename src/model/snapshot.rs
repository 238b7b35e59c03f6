//! The state of a work tree at one moment.

use serde::{Deserialize, Serialize};

use super::is_hash;

/// What a checkpoint records of git. The default is a folder outside git.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The checked-out branch; during a rebase, the one being rebased.
    pub branch: Option<String>,
    /// What is unusual, for people: "detached at 9c1e2ab", "rebasing", "no commits yet".
    pub remark: Option<String>,
    /// The lines of `git log --oneline -10`. The first one starts with HEAD's hash.
    pub commits: Vec<String>,
    /// The first lines of `git status --short`, run at the root.
    pub changes: Vec<String>,
    /// Counts every line of the status, those beyond `changes` too.
    pub totals: Totals,
}

impl Snapshot {
    /// How many lines of the status it keeps.
    pub const MAX_CHANGES: usize = 20;

    /// Returns HEAD's abbreviated hash. The lines may come from a comment that someone edited.
    pub fn head(&self) -> Option<String> {
        let word = self.commits.first()?.split_whitespace().next()?;
        is_hash(word, 4).then(|| word.to_ascii_lowercase())
    }
}

/// How many paths differ from HEAD. An untracked path counts as added.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub modified: usize,
    pub added: usize,
    pub deleted: usize,
}

impl Totals {
    pub fn all(self) -> usize {
        self.modified
            .saturating_add(self.added)
            .saturating_add(self.deleted)
    }
}
