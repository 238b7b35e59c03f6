//! Keeps a second clone from saving locally by surprise.
//!
//! Hooks can be committed, and the choice of a tracker cannot: that is each user's consent. A project
//! can only commit a suggestion, which `init` offers in every other clone.

use super::{Outcome, Project};
use crate::clients;
use crate::config::{self, Suggestion};
use crate::model::{Notice, Place};
use crate::system::disk;

impl Project {
    /// Warns if the project's hooks came with a clone in which nobody has run `init`.
    pub(super) fn warn_if_not_set_up(&self) {
        // A suggestion has a notice of its own.
        let is_undecided = self.config().is_ok_and(|config| {
            !config.is_tracker_chosen && config.suggested == Suggestion::default()
        });
        if is_undecided
            && !self.store.is_set_up()
            && self.workspace.origin_url().is_some()
            && self.has_committed_hooks()
        {
            self.notices.push(Notice::NoDestination);
        }
    }

    /// Only the files that register hooks count. A client's folder can name this program for another
    /// reason, as a workflow in `.github` does.
    fn has_committed_hooks(&self) -> bool {
        let files = clients::hook_files();
        let mut files: Vec<_> = files.iter().map(String::as_str).collect();
        files.retain(|file| self.workspace.root().join(file).exists());
        !files.is_empty() && self.workspace.tracks_text("ckpt-issue", &files)
    }

    /// Whether other clones would get the hooks and not hear of `place`. `installs` says that hooks
    /// are being put into the project now.
    pub fn should_suggest(&self, place: &Place, installs: bool) -> bool {
        let has_none = self
            .config()
            .is_ok_and(|config| config.suggested.tracker.is_none());
        *place != Place::Local
            && has_none
            && self.workspace.common_dir().is_some()
            && (installs || self.has_committed_hooks())
    }

    /// Writes `place` into the file that the project commits.
    pub fn suggest(&self, place: &Place) -> Outcome<()> {
        self.outcome(|| {
            let path = self.workspace.root().join(config::COMMITTED_FILE);
            disk::replace(&path, config::with_suggestion(&path, place)?.as_bytes())
        })
    }
}
