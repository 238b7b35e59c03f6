//! Keeps the store small, by removing only what is old and held elsewhere too.
//!
//! The outbox, local issues, drafts' keys and damaged files are never pruned.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Store;
use crate::error::Result;
use crate::format::MAX_COMMENT;
use crate::system::disk;
use crate::system::disk::Durability;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const KEEP_COPIES: Duration = DAY.saturating_mul(30);
const KEEP_SESSIONS: Duration = DAY.saturating_mul(90);

impl Store {
    /// Prunes, unless that was done within a day.
    pub fn prune(&self, now: SystemTime) -> Result<()> {
        let is_older = |path: &Path, age| {
            let changed = path.metadata().and_then(|file| file.modified());
            changed.is_ok_and(|changed| now.duration_since(changed).is_ok_and(|since| since > age))
        };
        let stamp = self.path("cache/pruned");
        if !self.root.exists() || self.is_overlay() || (stamp.exists() && !is_older(&stamp, DAY)) {
            return Ok(());
        }
        disk::write(&stamp, b"", Durability::Cache)?;

        let mut expendable = Vec::new();
        for place in children(&self.path("journal"))? {
            for issue in children(&place)? {
                expendable.extend(
                    removable_copies(&issue)?
                        .into_iter()
                        .map(|copy| (copy, KEEP_COPIES)),
                );
            }
        }
        for (folder, age) in [
            ("cache/bookmarks", KEEP_COPIES),
            ("cache/heard", KEEP_SESSIONS),
            ("cache/receipts", DAY),
            ("sessions", KEEP_SESSIONS),
            ("traces", KEEP_SESSIONS),
        ] {
            expendable.extend(
                children(&self.path(folder))?
                    .into_iter()
                    .map(|file| (file, age)),
            );
        }
        expendable
            .iter()
            .filter(|(file, age)| is_older(file, *age))
            .try_for_each(|(file, _)| disk::remove(file))
    }
}

/// Returns the journal copies of `issue` that may be removed. The newest stays, for recalls when
/// the tracker is out of reach. So does any that is larger than a comment, because the tracker
/// never got all of it.
fn removable_copies(issue: &Path) -> Result<Vec<PathBuf>> {
    let mut copies = children(issue)?;
    copies.retain(|copy| !copy.ends_with("issue.md"));
    copies.pop();
    copies.retain(|copy| {
        copy.metadata()
            .is_ok_and(|file| file.len() <= MAX_COMMENT as u64)
    });
    Ok(copies)
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(disk::names(folder)?
        .iter()
        .map(|name| folder.join(name))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_old_copies_of_what_the_tracker_has_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path().to_owned(), &Default::default());
        let kept = [
            ("journal/p/7/2-whole.md", MAX_COMMENT + 1),
            ("journal/p/7/3-newest.md", 1),
            ("journal/p/7/issue.md", 1),
            ("issues/ck-1/1-old.md", 1),
            ("issues/ck-1/2-new.md", 1),
            ("outbox/1.json", 1),
            ("drafts/ck-1.json", 1),
        ];
        let (copy, session) = ("journal/p/7/1-old.md", "sessions/s.json");
        for (name, size) in kept.into_iter().chain([(copy, 1), (session, 1)]) {
            disk::write(&store.path(name), &vec![b'x'; size], Durability::Cache).unwrap();
        }
        let left_after = |days| {
            store.prune(SystemTime::now() + DAY * days).unwrap();
            [copy, session].map(|name| store.path(name).exists())
        };
        assert_eq!(left_after(29), [true, true]);
        assert_eq!(left_after(31), [false, true]);
        assert_eq!(left_after(91), [false, false]);
        assert!(kept.iter().all(|(name, _)| store.path(name).exists()));
    }
}
