//! Remembers which issues are closed, so that a search for open ones need not read them.
//!
//! People edit issues by hand, and git checks out other versions. So an issue counts as closed only
//! while its file has the size and the time that it had when it was read.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::ISSUE_FILE;
use crate::system::disk::{self, Durability};
use crate::system::parallel::Parallel;
use crate::text::quick_hash;

/// Some file systems count time in steps of two seconds. Within one step, a file can change and
/// keep its time.
const SETTLING: Duration = Duration::from_secs(3);

/// For fewer issues than this, a thread costs more than it saves.
const ISSUES_PER_THREAD: usize = 200;
const MAX_THREADS: usize = 4;

/// A hash of an issue's name, and of its file's size and time.
pub type Version = u64;

/// Returns the version of each issue in `names`, in that order. A file that has only just been
/// written has none.
pub fn versions_of(issues_dir: &Path, names: &[String]) -> Vec<Option<Version>> {
    let settled = SystemTime::now() - SETTLING;
    let version = |name: &String| {
        let file = issues_dir.join(name).join(ISSUE_FILE);
        let metadata = file.symlink_metadata().ok()?;
        let modified = metadata.modified().ok().filter(|&time| time <= settled)?;
        Some(quick_hash((name, metadata.len(), modified)))
    };
    Parallel::new(MAX_THREADS.min(names.len() / ISSUES_PER_THREAD)).map(names, version)
}

/// A file with a line for each version that was found to be closed.
pub struct ClosedIssues {
    path: PathBuf,
    /// In order.
    versions: Vec<Version>,
}

impl ClosedIssues {
    /// Without the file, nothing is known.
    pub fn load(scratch_dir: &Path) -> Self {
        let path = scratch_dir.join("closed");
        let text = fs::read_to_string(&path).unwrap_or_default();
        let versions = text.lines().filter_map(|line| line.parse().ok()).collect();
        Self { path, versions }
    }

    pub fn has(&self, version: Version) -> bool {
        self.versions.binary_search(&version).is_ok()
    }

    /// A search creates no folder, and does not fail for want of this file.
    pub fn replace(&self, mut versions: Vec<Version>) {
        versions.sort_unstable();
        if versions != self.versions && self.path.parent().is_some_and(Path::is_dir) {
            let lines: Vec<_> = versions.iter().map(Version::to_string).collect();
            let _ = disk::write(&self.path, lines.join("\n").as_bytes(), Durability::Cache);
        }
    }
}
