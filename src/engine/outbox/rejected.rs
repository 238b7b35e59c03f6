//! Entries whose text the tracker will not take.
//!
//! Such an entry would be rejected wherever it went, so it steps aside and later ones go ahead.
//! It stays in the outbox until `sync` delivers it or the user discards it.

use super::Outbox;
use super::deliver::DeliveryMode;
use crate::error::{Error, Kind, Result};
use crate::model::{CheckpointId, Delta, Event, Heading, Merge, Section};
use crate::store::{Entry, Rejection};

impl Outbox<'_> {
    /// Whether to send a rejected `entry` again. `later` are its session's entries after it.
    pub(super) fn may_resend(
        &self,
        entry: &Entry,
        later: &[Entry],
        mode: DeliveryMode,
    ) -> Result<bool> {
        Ok(match mode {
            DeliveryMode::Due => false,
            // Another process was first to try the save that the user is watching.
            DeliveryMode::Own => later.is_empty(),
            DeliveryMode::All if entry.rejection() == Some(Rejection::Newest) => true,
            // Posting it must not claim an issue that the session has since left.
            DeliveryMode::All => {
                let at = self.store.follow_key(&entry.target.address())?;
                self.store.session(entry.session())?.state.held() == Some(&at)
            }
        })
    }

    /// Lets the `later` entries go ahead of a rejected `entry`, and changes it so that it undoes
    /// none of them if it is ever delivered.
    pub(super) fn step_aside(&self, entry: &mut Entry, later: &mut [Entry]) -> Result<()> {
        let Some(next) = later.iter_mut().find(|next| !next.automatic) else {
            return Ok(());
        };
        let address = |entry: &Entry| self.store.follow_key(&entry.target.address());
        if address(next)? == address(entry)? {
            // The first checkpoint must still start from the notes of the one before it.
            if entry.seed.is_some() && next.seed.is_none() && next.event.is_checkpoint() {
                next.seed = entry.seed.take();
                next.heading = entry.heading.clone();
                next.continues = entry.continues.take();
                self.store.enqueue(next)?;
            }
            if (&next.event, &next.delta) == (&entry.event, &entry.delta) {
                return self.store.dequeue(entry);
            }
        }
        if entry.delta.is_empty() {
            return self.store.dequeue(entry);
        }
        entry.delta = self.redactor.redact(only_adding(&entry.delta))?;
        entry.heading = self.redactor.redact(Heading::default())?;
        if let Some(newest) = later.last() {
            entry.seen = newest.seen.clone();
        }
        (entry.event, entry.takeover) = (Event::Checkpoint, false);
        (entry.seed, entry.continues) = (None, None);
        if let Some(problem) = &mut entry.problem {
            problem.rejection = Some(Rejection::Overtaken);
        }
        self.store.enqueue(entry)
    }

    /// Removes the entry of checkpoint `id` from the outbox, and returns it.
    pub fn discard(&self, id: CheckpointId) -> Result<Entry> {
        let find = || {
            let mut entries = self.store.outbox(None)?.into_iter();
            entries.find(|entry| entry.id == id).ok_or_else(|| {
                let message = format!("{id} is not in the outbox");
                Error::new(Kind::NotFound, message, "`ckpt-issue status` lists what is")
            })
        };
        let _lock = self.store.lock_delivery(find()?.session(), self.deadline)?;
        // Another process may have delivered it while this one waited for the lock.
        let entry = find()?;
        if self.store.is_out_of_reach(&entry) {
            let hint = "run the command outside the sandbox";
            return Err(Error::new(
                Kind::Failure,
                "git's folder is read-only here",
                hint,
            ));
        }
        self.store.dequeue(&entry)?;
        Ok(entry)
    }
}

/// Adds to the rejection of the entry `id` what the user can do about it.
pub(super) fn with_way_out(error: Error, id: CheckpointId) -> Error {
    let hint = format!(
        "later saves go on without this one; `ckpt-issue sync` tries it again, and \
         `ckpt-issue sync --discard {id}` hands its notes back to be reworded"
    );
    Error { hint, ..error }
}

/// Returns a delta with all the words of `delta` that replaces and removes nothing.
fn only_adding(delta: &Delta) -> Delta {
    let mut adding = Delta::default();
    let mut replacing = Vec::new();
    for (&section, items) in &delta.sections {
        for item in items {
            if section.merge() == Merge::Add {
                adding.push(section, item);
            } else {
                replacing.push((section.heading(), item));
            }
        }
    }
    replacing.extend(
        delta
            .extra
            .iter()
            .map(|extra| (&*extra.heading, &extra.body)),
    );
    replacing.extend(delta.title.iter().map(|title| ("Title", title)));
    replacing.extend(delta.summary.iter().map(|summary| ("Summary", summary)));
    for (heading, text) in replacing {
        adding.push(
            Section::Context,
            &format!("{heading} of an earlier save: {text}"),
        );
    }
    adding
}
