//! Remembers which issues are closed, so that a search for open ones need not read them.
//!
//! People edit issues by hand, and git checks out other versions. So an issue counts as closed only
//! while its file has the size and the time that it had when it was read.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::ISSUE_FILE;
use crate::system::disk::{self, Durability};
use crate::system::parallel::Parallel;

/// Some file systems count time in steps of two seconds. Within one step, a file can change and
/// keep its time.
const SETTLING: Duration = Duration::from_secs(3);

/// For fewer issues than this, a thread costs more than it saves.
const ISSUES_PER_THREAD: usize = 200;
const MAX_THREADS: usize = 4;

/// Returns the version of each issue in `names`, in that order.
pub fn versions_of(issues_dir: &Path, names: &[String]) -> Vec<Option<String>> {
    let version = |name: &String| version_of(name, &issues_dir.join(name).join(ISSUE_FILE));
    Parallel::new(MAX_THREADS.min(names.len() / ISSUES_PER_THREAD)).map(names, version)
}

/// Names one version of an issue's file. A file that has only just been written has none.
fn version_of(name: &str, file: &Path) -> Option<String> {
    let metadata = file.symlink_metadata().ok()?;
    let modified = metadata.modified().ok()?;
    let time = modified.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    let is_settled = modified.elapsed().is_ok_and(|age| age >= SETTLING);
    is_settled.then(|| format!("{name} {} {}", metadata.len(), time.as_nanos()))
}

/// A file with a line for each version that was found to be closed.
pub struct ClosedIssues {
    path: PathBuf,
    text: String,
}

impl ClosedIssues {
    /// Without the file, nothing is known.
    pub fn load(scratch_dir: &Path) -> Self {
        let path = scratch_dir.join("closed");
        let text = fs::read_to_string(&path).unwrap_or_default();
        Self { path, text }
    }

    pub fn versions(&self) -> HashSet<&str> {
        self.text.lines().collect()
    }

    /// A search creates no folder, and does not fail for want of this file.
    pub fn replace(&self, versions: &[String]) {
        let text = versions.join("\n");
        if text != self.text && self.path.parent().is_some_and(Path::is_dir) {
            let _ = disk::write(&self.path, text.as_bytes(), Durability::Cache);
        }
    }
}
