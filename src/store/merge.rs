//! Moves an overlay's files into the real store.

use std::fs;
use std::path::Path;

use super::Store;
use crate::error::{Error, Result};
use crate::system::disk;
use crate::system::disk::{Durability, Lock};

/// Held by whoever uses or merges an overlay.
pub(super) const LOCK: &str = "overlay";

/// What is moved. The config is not, as whatever runs in the sandbox can write one.
const MERGED: [&str; 7] = [
    "issues",
    "journal",
    "drafts",
    "confidential",
    "sessions",
    "outbox",
    "damaged",
];

pub(super) fn has_files(overlay: &Path) -> bool {
    overlay.is_dir() && MERGED.iter().any(|name| overlay.join(name).exists())
}

impl Store {
    /// Does nothing while a sandboxed process is at work; a later run merges instead.
    pub(super) fn merge(&self, overlay: &Self) -> Result<()> {
        let Some(_lock) = Lock::try_acquire(&overlay.path("locks").join(LOCK))? else {
            return Ok(());
        };
        for name in MERGED {
            move_in(&overlay.path(name), &self.path(name))?;
        }
        self.note_merge();
        Ok(())
    }
}

/// Copies before it removes, so a crash leaves a file in both places, never in neither.
fn move_in(from: &Path, to: &Path) -> Result<()> {
    let Ok(source) = from.symlink_metadata() else {
        return Ok(());
    };
    if source.is_dir() {
        for name in disk::names(from)? {
            move_in(&from.join(&name), &to.join(&name))?;
        }
        // Only the leftovers of killed writers remain.
        return fs::remove_dir_all(from).map_err(|cause| Error::io("remove", from, &cause));
    }
    let target_changed = to.metadata().and_then(|target| target.modified()).ok();
    if source.is_file()
        && target_changed <= source.modified().ok()
        && let Some(bytes) = disk::read(from)?
    {
        disk::write(to, &bytes, Durability::Durable)?;
    }
    disk::remove(from)
}
