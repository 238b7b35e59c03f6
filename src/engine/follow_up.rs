//! What comes after an entry's comment: the issue's text and labels, the
//! journal, and the issue that the session leaves behind.
//!
//! The entry stays in the outbox until all of this is done, so each step may run twice.

use super::compose::claiming_marker;
use super::{CommentRange, Delivered, Engine, IssueView, Request};
use crate::error::Result;
use crate::format::{body, event_comment};
use crate::model::labels::mirror;
use crate::model::{CheckpointId, Event, Issue, IssueChange, IssueRef, Marker, Place, SessionId};
use crate::store::{Entry, Session, Target};

/// Returns the edit that an entry's title and summary ask for.
pub(super) fn text_change(entry: &Entry, issue: &Issue) -> IssueChange {
    let delta = &entry.delta;
    let may_retitle =
        delta.title.is_some() || (body::is_ours(&issue.body) && body::is_untitled(&issue.title));
    let title = may_retitle.then(|| body::title(delta, entry.session()));
    let body = delta
        .summary
        .as_ref()
        .map(|summary| body::with_summary(&issue.body, summary));
    IssueChange {
        title: title.filter(|title| {
            *title != issue.title && (delta.title.is_some() || !body::is_untitled(title))
        }),
        body: body.filter(|body| *body != issue.body),
        ..IssueChange::default()
    }
}

/// Whether hooks opened this local issue for `session`, and nobody has written anything there.
fn is_stand_in(reading: &IssueView, session: &SessionId) -> bool {
    let IssueView { issue, thread, .. } = reading;
    issue.at.place == Place::Local
        && body::is_opened_by(&issue.body, session)
        && reading.is_held_by(session)
        && crate::format::is_all_automatic(thread)
        && thread.posts.iter().all(|post| post.marker.is_some())
}

impl Engine<'_> {
    /// Follows up an entry whose comment counts. `is_mirrored` says that the labels showed its claim already.
    pub(super) fn follow_up_post(
        &self,
        entry: &Entry,
        mut reading: IssueView,
        is_mirrored: bool,
    ) -> Result<Delivered> {
        let post = reading.thread.find(&entry.marker()).cloned();
        let mut change = IssueChange::default();
        if !is_mirrored || entry.event.releases() {
            let replaced = post
                .as_ref()
                .and_then(|post| post.marker.as_ref()?.replaces.as_ref());
            let former = replaced
                .map(|holder| &holder.account)
                .or(reading.me.as_ref());
            change = mirror(
                &reading.issue,
                reading.thread.holder().map(|holder| &holder.account),
                former,
            );
        }
        let IssueChange { title, body, .. } = text_change(entry, &reading.issue);
        let close =
            entry.event == Event::Complete && reading.issue.open && reading.thread.claim.is_none();
        let edited = self.edit(
            &mut reading.issue,
            &IssueChange {
                title,
                body,
                close,
                ..change
            },
        );

        let whole = entry
            .attempt
            .as_ref()
            .and_then(|attempt| attempt.whole.as_deref());
        let posted = post
            .as_ref()
            .filter(|post| post.is_checkpoint() && reading.issue.at.place != Place::Local);
        if let Some(text) = whole.or(posted.map(|post| &*post.comment.body)) {
            self.store
                .journal(&reading.issue.at, self.deadline)
                .record(&reading.issue, reading.is_trusted, text)?;
        }
        edited?;
        self.rebind(entry, &reading, true)?;
        Ok(Delivered {
            id: entry.id,
            reading,
            changed: true,
        })
    }

    /// Follows up an entry that needed no comment.
    pub(super) fn follow_up_unchanged(
        &self,
        entry: &Entry,
        mut reading: IssueView,
    ) -> Result<Delivered> {
        let change = text_change(entry, &reading.issue);
        let changed = reading.is_held_by(entry.session()) && change != IssueChange::default();
        if changed {
            self.edit(&mut reading.issue, &change)?;
        }
        self.rebind(entry, &reading, false)?;
        let id = reading.thread.newest().map_or(entry.id, |post| post.id());
        Ok(Delivered {
            id,
            reading,
            changed,
        })
    }

    /// Edits the issue and our copy of it. An edit that we may not make is only a warning.
    pub(super) fn edit(&self, issue: &mut Issue, change: &IssueChange) -> Result<()> {
        if *change == IssueChange::default() {
            return Ok(());
        }
        match self
            .trackers
            .connect(&issue.at.place)?
            .update_issue(issue, change)
        {
            Ok(()) => {
                issue.title = change.title.clone().unwrap_or_else(|| issue.title.clone());
                issue.body = change.body.clone().unwrap_or_else(|| issue.body.clone());
                issue.open &= !change.close;
            }
            Err(error) if error.kind.is_transient() => return Err(error),
            Err(error) => self.store.warn(format!(
                "issue {} itself was not updated: {error}",
                issue.at.id
            )),
        }
        Ok(())
    }

    /// Makes the entry's issue the session's own, and lets go of the one before.
    fn rebind(&self, entry: &Entry, reading: &IssueView, was_posted: bool) -> Result<()> {
        let at = &reading.issue.at;
        // It has left the old issue even if it has since lost this one.
        let has_moved = was_posted || entry.event.releases() || reading.is_held_by(entry.session());
        let held = self.store.session(entry.session())?.held;
        if let Some(full) = &entry.continues {
            self.warn_unless_transient(full, at, self.point_to_sequel(entry, full, at))?;
        }
        if let Some(old) = held.as_ref().filter(|&old| old != at && has_moved) {
            self.warn_unless_transient(old, at, self.leave(entry, old, at))?;
        }
        let now = self.clock.now();
        self.store
            .update_session(entry.session(), self.deadline, |session| {
                if entry.event.releases() {
                    *session = Session {
                        ended: session.ended,
                        has_let_go: true,
                        ..Default::default()
                    };
                } else if has_moved {
                    session.held = Some(at.clone());
                    // A hook's save may be older than the recall.
                    session
                        .recalled
                        .take_if(|recalled| !entry.automatic || recalled == at);
                }
                if entry.automatic && was_posted {
                    session.last_automatic = Some(now);
                }
            })?;
        Ok(())
    }

    /// Releases `old`, and closes it if `new` has taken its place or it was only a stand-in.
    fn leave(&self, entry: &Entry, old: &IssueRef, new: &IssueRef) -> Result<()> {
        let mut reading = self.read_one(old, &CommentRange::Recent)?;
        if reading.issue.at == *new || !reading.is_held_by(entry.session()) {
            return Ok(());
        }
        let close = self.follow_key(old)? == *new || is_stand_in(&reading, entry.session());
        self.release(entry, &mut reading, close)
    }

    /// Closes the session's issue if it is only a stand-in. A later save begins another.
    pub fn close_stand_in(&self, request: &Request) -> Result<()> {
        let session = &request.seen.session;
        let record = self.store.session(session)?;
        let Some(at) = record.held.as_ref().filter(|_| record.holds_stand_in()) else {
            return Ok(());
        };
        let _lock = self.store.lock_delivery(session, self.deadline)?;
        let mut reading = self.read_one(at, &CommentRange::Recent)?;
        if !is_stand_in(&reading, session) || !self.store.outbox(Some(session))?.is_empty() {
            return Ok(());
        }
        let entry = request.clone().into_entry(Target::Issue(at.clone()));
        self.release(&entry, &mut reading, true)?;
        let forget = |record: &mut Session| {
            (record.held, record.last_automatic) = (None, None);
            record.began = record.began.filter(|_| record.recalled.is_some());
        };
        self.store
            .update_session(session, self.deadline, forget)
            .map(drop)
    }

    fn release(&self, entry: &Entry, reading: &mut IssueView, close: bool) -> Result<()> {
        self.post_release(entry, Event::Release, reading)?;
        let change = IssueChange {
            close: close && reading.issue.open,
            ..mirror(&reading.issue, None, reading.me.as_ref())
        };
        self.edit(&mut reading.issue, &change)
    }

    /// Posts a comment that gives the issue up.
    pub(super) fn post_release(
        &self,
        entry: &Entry,
        event: Event,
        reading: &mut IssueView,
    ) -> Result<()> {
        let next = match &event {
            Event::Continue(next) => format!("#{next}"),
            _ => String::new(),
        };
        let marker = Marker {
            // A retry that has read nothing new repeats it, so readers drop the second comment.
            id: CheckpointId::derived_from(&format!(
                "leave {} {next} {:?}",
                entry.id,
                reading.seen()
            )),
            event,
            automatic: false,
            ended: false,
            ..claiming_marker(entry, reading)
        };
        let at = &reading.issue.at;
        let comment = self
            .trackers
            .connect(&at.place)?
            .add_comment(&at.id, &event_comment(&marker, &next))?;
        self.note_written(reading, comment);
        Ok(())
    }

    /// Turns a failure to part with `old` into a warning, unless a retry is likely to help.
    fn warn_unless_transient(
        &self,
        old: &IssueRef,
        new: &IssueRef,
        parted: Result<()>,
    ) -> Result<()> {
        parted.or_else(|error| {
            // Trouble in another place must not hold up saves to this one.
            if error.kind.is_transient() && old.place == new.place {
                return Err(error);
            }
            self.store
                .warn(format!("issue {} was not released: {error}", old.id));
            Ok(())
        })
    }
}
