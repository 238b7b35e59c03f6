//! The steps of each command: gather from the store and the tracker, let the
//! pure core decide, then act.
//!
//! A save runs [`save`] (into the outbox), [`deliver`] (entry by entry),
//! [`open`] (find or create the issue) and [`post`] (one comment).

mod compose;
mod confirm;
mod deliver;
mod follow_up;
mod lint;
mod lists;
mod open;
mod pace;
mod post;
mod read;
mod recall;
mod report;
mod save;
mod sequel;
#[cfg(test)]
mod simulation;
mod survey;
mod target;

use std::sync::Arc;

pub use deliver::Delivered;
pub use lint::{LintedIssue, Subject};
pub use pace::Pace;
pub use read::{CommentRange, IssueView};
pub use report::{Delivery, Saved};
pub use save::{Choice, Request, park};

use crate::config::Config;
use crate::error::Result;
use crate::format::Templates;
use crate::model::{Account, Place};
use crate::store::Store;
use crate::system::clock::{Clock, Deadline};
use crate::system::parallel::Parallel;
use crate::tracker::{Connect, Locator, Tracker};

/// Everything that the steps reach the outside through.
pub struct Engine<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub clock: &'a dyn Clock,
    pub trackers: Box<dyn Connect + 'a>,
    pub locator: Arc<Locator>,
    pub templates: Templates,
    /// Gives the repository's default branch, where the tracker does not.
    pub default_branch: Box<dyn Fn() -> Option<String> + Sync + 'a>,
    /// Masks secrets in text that comes from the tracker, before it is shown or written again.
    pub redact: Box<dyn Fn(&mut String) + Sync + 'a>,
    pub deadline: Deadline,
}

impl Engine<'_> {
    /// Returns a place's tracker, and how many calls to make of it at once.
    pub fn tracker(&self, place: &Place) -> Result<(Arc<dyn Tracker>, Parallel)> {
        let tracker = self.trackers.connect(place)?;
        let parallel = Parallel::new(tracker.traits().parallel);
        Ok((tracker, parallel))
    }

    /// Returns the account that we act as in `place`, if that is known.
    pub fn me(&self, place: &Place) -> Result<Option<Account>> {
        let me = self.trackers.connect(place)?.me()?;
        Ok(me.or_else(|| self.store.learned_account(place)))
    }
}
