//! Continues a nearly full issue in a new one.
//!
//! The save goes to the sequel first, and only then does the full issue point
//! there, so its RESUME line never leads to an issue with no checkpoint.

use super::confirm::lagging;
use super::{CommentRange, Engine, IssueView};
use crate::error::Result;
use crate::format::{Templates, body, escape, parse};
use crate::model::labels::mirror;
use crate::model::{CheckpointId, Delta, Event, IssueChange, IssueId, IssueRef};
use crate::store::{Draft, Entry, Target};
use crate::text::digest;

/// Room left on a full issue, for people and for the pointer to the next one.
const HEADROOM: usize = 10;

impl Engine<'_> {
    pub(super) fn needs_sequel(&self, entry: &Entry, reading: &IssueView) -> Result<bool> {
        let cap = self
            .trackers
            .connect(&reading.issue.at.place)?
            .traits()
            .comment_cap;
        // While there is room, a race is settled on this issue, and only its winner moves on.
        let is_sure = reading.is_held_by(entry.session()) && !reading.is_behind();
        let room = if is_sure { HEADROOM } else { HEADROOM / 2 };
        // Notes that are being carried over are in no outbox, and fit in the room that is left.
        Ok(entry.event == Event::Checkpoint
            && entry.file.is_some()
            && entry.continues.is_none()
            && cap.is_some_and(|cap| reading.issue.comments + room >= cap))
    }

    /// Points `entry` at a new issue that starts from where the full one stands.
    pub(super) fn move_to_sequel(&self, entry: &mut Entry, full: &IssueView) -> Result<()> {
        let at = &full.issue.at;
        // The same key at every retry and in every clone, so that there is one sequel.
        let key = IssueId::parse(&format!(
            "ck-{}",
            digest(&format!("{} {}", at.place, at.id))
        ))
        .unwrap_or_else(IssueId::random_key);
        entry.target = Target::Draft(Draft {
            key,
            place: at.place.clone(),
            fresh: true,
        });
        entry.continues = Some(at.clone());
        entry.seed = self
            .base(entry, full)
            .map(|base| Templates::whole(&base, at.id.as_str(), None));
        // A stranger's text must not reappear under our name.
        if full.is_trusted {
            let delta = &mut entry.delta;
            delta.title = delta
                .title
                .take()
                .or(Some(escape::read_line(&full.issue.title)));
            delta.summary = delta.summary.take().or(body::summary(&full.issue.body));
        }
        self.store.enqueue(entry)
    }

    /// Ends `full` with a pointer to `sequel`, where `entry` now is, and closes it.
    ///
    /// If another session has taken or written to `full` in the meantime, each keeps the issue that it has.
    pub(super) fn point_to_sequel(
        &self,
        entry: &Entry,
        full: &IssueRef,
        sequel: &IssueRef,
    ) -> Result<()> {
        let mut reading = self.read_one(full, &CommentRange::Recent)?;
        // Notes that have come since belong to someone still at work there, whose next save moves them.
        let is_unchanged = self.left_behind(entry, &reading).is_empty();
        if reading.thread.continued.is_none() && is_unchanged && self.admit(entry, &reading).is_ok()
        {
            self.post_release(entry, Event::Continue(sequel.id.clone()), &mut reading)?;
            reading = self.reread(&reading)?;
        }
        let mut reading = self.reread_until(reading, |reading| !reading.has_gap())?;
        if reading.has_gap() {
            return Err(lagging());
        }
        if reading.thread.continued.as_ref() != Some(&sequel.id) {
            return Ok(());
        }
        self.store.set_forwarding(full, sequel);
        self.carry_over(entry, &reading)?;
        let change = IssueChange {
            close: reading.issue.open,
            ..mirror(&reading.issue, None, reading.me.as_ref())
        };
        self.edit(&mut reading.issue, &change)
    }

    /// Returns the notes that reached `full` after the entry took its seed.
    fn left_behind(&self, entry: &Entry, full: &IssueView) -> Delta {
        let seed = entry.seed.as_deref().map(|seed| parse(seed).checkpoint);
        Delta::missing(
            &seed.unwrap_or_default(),
            &self.newest(full).unwrap_or_default(),
        )
    }

    /// Posts on the sequel any notes that reached `full` just before its pointer.
    fn carry_over(&self, entry: &Entry, full: &IssueView) -> Result<()> {
        let mut delta = self.left_behind(entry, full);
        if !delta.is_empty() {
            // An earlier try may have brought them there.
            let sequel = self.read(&entry.target.address(), &CommentRange::Recent)?;
            if sequel.is_behind() {
                return Err(lagging());
            }
            let known = self.newest(&sequel).unwrap_or_default();
            delta.sections.retain(|&section, items| {
                items.retain(|item| !known.items(section).contains(item));
                !items.is_empty()
            });
        }
        if delta.is_empty() {
            return Ok(());
        }
        let id = CheckpointId::derived_from(&format!("carry {}", entry.id));
        let mut late = Entry {
            id,
            delta,
            takeover: false,
            seed: None,
            continues: None,
            attempt: None,
            file: None,
            ..entry.clone()
        };
        let posted = self.post(&mut late);
        // Posting may have queued it, but it is `entry` that brings a retry about.
        self.store.dequeue(&late).and(posted.map(drop))
    }
}
