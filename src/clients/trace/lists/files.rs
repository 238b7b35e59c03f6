//! Lays out the working set.

use super::worth::{Line, LineKind};
use crate::clients::trace::{Kept, Trace};

/// The agent is likely to go back to this many of the files that it touched last.
const NEWEST: usize = 12;
/// Beyond this many, it hardly ever does.
const RECENT: usize = 30;

impl Trace {
    pub(super) fn file_lines(&self, kept: &Kept, exists: &dyn Fn(&str) -> bool) -> Vec<Line> {
        let files = self.files.0.iter().rev();
        let files: Vec<_> = files.filter(|file| exists(file.path.as_str())).collect();
        let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
        let mut lines = Vec::new();
        for (place, file) in files.iter().enumerate() {
            let path = file.path.as_str();
            if kept.is_recent(file.at) || kept.has_file(path, distinct_end(path, &paths)) {
                continue;
            }
            let kind = match (file.edited, place) {
                (Some(_), ..RECENT) => LineKind::RECENT_EDIT,
                (Some(_), _) => LineKind::OLD_EDIT,
                (None, ..NEWEST) => LineKind::RECENT_READ,
                (None, NEWEST..RECENT) => LineKind::OLDER_READ,
                (None, _) => LineKind::OLDEST_READ,
            };
            lines.push(kind.line(place, path, ""));
        }
        lines
    }

    /// Lists the edited files if none of them exists any more and the agent did not remove them.
    /// Its work is then on another branch or in a stash, and it needs to be told.
    pub(super) fn missing_lines(&self, kept: &Kept, exists: &dyn Fn(&str) -> bool) -> Vec<Line> {
        let files = self.files.0.iter().rev();
        let edited = files.filter(|file| file.edited.is_some() && !file.is_removed);
        if edited.clone().any(|file| exists(file.path.as_str())) {
            return Vec::new();
        }
        let lost = edited.filter(|file| !kept.is_recent(file.at)).enumerate();
        lost.map(|(place, file)| LineKind::MISSING_FILE.line(place, file.path.as_str(), ""))
            .collect()
    }
}

/// Returns the shortest end of `path` that no other of `paths` has, which is enough to name it.
fn distinct_end<'a>(path: &'a str, paths: &[&str]) -> &'a str {
    let is_shared = |end: &str| {
        let ends_with = |other: &str| {
            other
                .strip_suffix(end)
                .is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        paths.iter().any(|other| *other != path && ends_with(other))
    };
    let mut ends = path.rmatch_indices('/').map(|(at, _)| &path[at + 1..]);
    ends.find(|end| !is_shared(end)).unwrap_or(path)
}
