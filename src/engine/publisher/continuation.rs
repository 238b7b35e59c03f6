//! Continues a nearly full issue in a new one.
//!
//! The save goes to the continuation first, and only then does the full issue point
//! there, so its RESUME line never leads to an issue with no checkpoint.

use super::confirm::lagging;
use super::{Publisher, Series};
use crate::engine::{CommentRange, IssueView};
use crate::error::Result;
use crate::format::{Templates, body, escape, parse};
use crate::model::labels::mirror;
use crate::model::{
    Checkpoint, CheckpointId, Delta, Event, Heading, IssueChange, IssueId, IssueRef,
};
use crate::store::{Draft, Entry, Target};
use crate::text::digest;

/// Room left on a full issue, for people and for the pointer to the next one.
const HEADROOM: usize = 10;

/// Whether `entry` may start a continuation. An entry with no file comes from `carry_over`. It is
/// in no outbox and fits in the headroom, so it never does.
pub(super) fn may_continue(entry: &Entry) -> bool {
    entry.event == Event::Checkpoint && entry.file.is_some() && entry.continues.is_none()
}

impl Publisher<'_> {
    /// Whether `entry` must go to a continuation.
    pub(super) fn is_full(&self, entry: &Entry, view: &IssueView) -> bool {
        let tracker = self.trackers.open(&view.issue.at.place);
        let (cap, used) = (tracker.traits().comment_cap, tracker.cap_used(&view.issue));
        // A session that may be racing for the claim uses half of the headroom first. The race is
        // then settled on this issue, and only the winner opens the continuation.
        let is_sure = view.is_held_by(entry.session()) && !view.is_behind();
        let room = if is_sure { HEADROOM } else { HEADROOM / 2 };
        may_continue(entry) && cap.is_some_and(|cap| used + room >= cap)
    }

    /// Points `entry` at a new issue that starts from where the full one stands.
    pub(super) fn move_to_continuation(&self, entry: &mut Entry, full: &IssueView) -> Result<()> {
        let at = &full.issue.at;
        // The same key at every retry and in every clone, so that there is one continuation.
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
        self.store
            .set_confidential(&entry.target.address(), full.issue.is_confidential)?;
        entry.continues = Some(at.clone());
        let base = self.composer.base(entry, full);
        let seed = base.map(|base| Templates::whole(&base, at.id.as_str(), Some(&entry.marker())));
        entry.seed = seed.map(|seed| self.redactor.redact(seed)).transpose()?;
        // Copying an untrusted author's title or summary would post it under our account.
        if full.is_trusted {
            entry.heading = self.redactor.redact(Heading {
                title: Some(escape::read_title(&full.issue.title)),
                summary: body::summary(&full.issue.body),
            })?;
        }
        self.store.enqueue(entry)
    }

    /// Ends `full` with a pointer to `continuation`, where `entry` now is, and closes it.
    ///
    /// If another session has taken or written to `full` in the meantime, each keeps the issue that
    /// it has.
    pub(super) fn point_to_continuation(
        &self,
        entry: &Entry,
        full: &IssueRef,
        continuation: &IssueRef,
    ) -> Result<()> {
        let mut view = self.reader.read_one(full, &CommentRange::Recent)?;
        // If `full` has gained notes since the entry copied its checkpoint, someone is still at
        // work there. Leave it open: their next save moves those notes.
        let is_unchanged = self.left_behind(entry, &view).is_none();
        if view.thread.continued.is_none() && is_unchanged && self.admit(entry, &view).is_ok() {
            self.post_release(entry, Event::Continue(continuation.id.clone()), &mut view)?;
            view = self.reader.reread(&view)?;
        }
        let mut view = self.reader.reread_until(view, |view| !view.has_gap())?;
        if view.has_gap() {
            return Err(lagging());
        }
        if view.thread.continued.as_ref() != Some(&continuation.id) {
            return Ok(());
        }
        self.store.set_forwarding(full, continuation);
        self.carry_over(entry, &view)?;
        let change = IssueChange {
            close: view.issue.open,
            ..mirror(&view.issue, None, view.me.as_ref())
        };
        self.edit(&mut view.issue, &change)
    }

    /// Returns any notes and drops that reached `full` after its checkpoint was copied into `entry.seed`.
    fn left_behind(&self, entry: &Entry, full: &IssueView) -> Option<Checkpoint> {
        let seed = entry.seed.as_deref().map(|seed| parse(seed).checkpoint);
        let seed = seed.unwrap_or_default();
        let mut newest = self.reader.newest(full)?;
        newest.keep_news_since(&seed);
        seed.would_change_by(&newest).then_some(newest)
    }

    /// Posts on the continuation any notes and drops that reached `full` just before its pointer.
    fn carry_over(&self, entry: &Entry, full: &IssueView) -> Result<()> {
        let Some(left) = self.left_behind(entry, full) else {
            return Ok(());
        };
        // An earlier try may already have posted them on the continuation.
        let continuation = self
            .reader
            .read(&entry.target.address(), &CommentRange::Recent)?;
        if continuation.is_behind() {
            return Err(lagging());
        }
        let known = self.reader.newest(&continuation).unwrap_or_default();
        if !known.would_change_by(&left) {
            return Ok(());
        }
        // As a seed they keep their dates, which settle whether a note or its drop is the later.
        let seed = Templates::whole(&left, full.issue.at.id.as_str(), Some(&entry.marker()));
        let id = CheckpointId::derived_from(&format!("carry {}", entry.id));
        let mut late = Entry {
            id,
            delta: self.redactor.redact(Delta::default())?,
            takeover: false,
            seed: Some(self.redactor.redact(seed)?),
            continues: None,
            attempt: None,
            file: None,
            ..entry.clone()
        };
        let posted = self.post(&mut late, &mut Series::default());
        // `post` may have put `late` in the outbox. Remove it even if posting failed, because the
        // retry of `entry` builds it again.
        self.store.dequeue(&late).and(posted.map(drop))
    }
}
