//! Notices when saves that waited in an overlay are gone, as after `git clean -xfd`.
//!
//! A sandbox can write only the work tree and the temporary folder. So while its saves wait, an empty
//! file in the temporary folder says so. That file holds no notes, as other programs can write there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::Store;
use crate::model::Notice;
use crate::system::disk;
use crate::system::disk::Durability;
use crate::text::digest;

/// In the real store. Its time is that of the last merge.
const MERGED: &str = "cache/merged";

/// Returns where the witness of a work tree is.
pub(super) fn path(temporary: &Path, work_tree: &Path) -> PathBuf {
    let name = digest(&work_tree.to_string_lossy());
    temporary.join(format!("ckpt-issue-{name}.queued"))
}

impl Store {
    /// Makes the witness say whether saves wait in this overlay. A save must not fail for it.
    pub(super) fn update_witness(&self) {
        if let Some(witness) = &self.witness {
            let _ = fs::remove_file(witness);
            if disk::names(&self.path("outbox")).is_ok_and(|names| !names.is_empty()) {
                let _ = File::create_new(witness);
            }
        }
    }

    /// A sandbox may have a temporary folder of its own, where a merge cannot remove the witness.
    pub(super) fn note_merge(&self) {
        let _ = disk::write(&self.path(MERGED), b"", Durability::Cache);
    }

    /// Tells the user once, if `overlay` has lost saves that this store never took in.
    pub(super) fn check_witness(&self, witness: &Path, overlay: &Self) {
        let time_of = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let Some(queued) = time_of(witness) else {
            return;
        };
        if overlay.path("outbox").exists() {
            return;
        }
        // Of several processes, only the one that removes the witness reports.
        let is_first = fs::remove_file(witness).is_ok();
        let was_merged = time_of(&self.path(MERGED)).is_some_and(|merged| merged >= queued);
        if is_first && !was_merged {
            self.notices
                .push(Notice::QueueRemoved(overlay.root.clone()));
        }
    }
}
