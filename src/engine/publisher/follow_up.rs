//! What comes after an entry's comment: the issue's text and labels, the
//! journal, and the issue that the session leaves behind.
//!
//! The entry stays in the outbox until all of this is done, so each step may run twice.

use super::{Delivered, Publisher};
use crate::engine::composer::{claiming_marker, text_change};
use crate::engine::{CommentRange, IssueView};
use crate::error::Result;
use crate::format::{body, event_comment, is_all_automatic};
use crate::model::labels::mirror;
use crate::model::{
    CheckpointId, Event, Issue, IssueChange, IssueRef, Marker, Notice, OptionalStep, Place, Post,
    ReleasedIssue, Session, SessionId,
};
use crate::store::Entry;

/// Whether hooks opened this local issue for `session`, and nobody has written anything there.
fn has_only_automatic_saves(view: &IssueView, session: &SessionId) -> bool {
    let IssueView { issue, thread, .. } = view;
    issue.at.place == Place::Local
        && body::is_opened_by(&issue.body, session)
        && view.is_held_by(session)
        && is_all_automatic(thread)
        && thread.posts.iter().all(|post| post.marker.is_some())
}

impl Publisher<'_> {
    /// Follows up an entry whose comment was accepted. `is_mirrored` says that the issue's labels
    /// and assignee already show the session's claim.
    pub(super) fn follow_up_post(
        &self,
        entry: &Entry,
        mut view: IssueView,
        is_mirrored: bool,
    ) -> Result<Delivered> {
        let post = view.thread.find(&entry.marker()).cloned();
        let mut change = IssueChange::default();
        if !is_mirrored || entry.event.releases() {
            let replaced = post
                .as_ref()
                .and_then(|post| post.marker.as_ref()?.replaces.as_ref());
            let former = replaced.map(|holder| &holder.account).or(view.me.as_ref());
            change = mirror(
                &view.issue,
                view.thread.holder().map(|holder| &holder.account),
                former,
            );
        }
        let IssueChange { title, body, .. } = text_change(entry, &view.issue);
        let close =
            entry.event == Event::Complete && view.issue.open && view.thread.claim.is_none();
        let edited = self.edit(
            &mut view.issue,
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
        let traits = self.trackers.traits(&view.issue.at.place);
        let posted = post
            .as_ref()
            .filter(|post| post.is_checkpoint() && (traits.is_remote || traits.is_in_work_tree));
        if let Some(text) = whole.or(posted.map(|post| &*post.comment.body)) {
            self.store.journal(&view.issue.at, self.deadline).record(
                &view.issue,
                view.is_trusted,
                text,
            )?;
        }
        edited?;
        self.rebind(entry, &view, true)?;
        Ok(Delivered {
            id: entry.id,
            view,
            changed: true,
        })
    }

    /// Follows up an entry that needed no comment.
    pub(super) fn follow_up_unchanged(
        &self,
        entry: &Entry,
        mut view: IssueView,
    ) -> Result<Delivered> {
        let change = text_change(entry, &view.issue);
        let changed = view.is_held_by(entry.session()) && change != IssueChange::default();
        if changed {
            self.edit(&mut view.issue, &change)?;
        }
        self.rebind(entry, &view, false)?;
        let id = view.thread.newest().map_or(entry.id, |post| post.id());
        Ok(Delivered { id, view, changed })
    }

    /// Edits the issue and our copy of it. An edit that fails for good gives only a notice.
    pub(super) fn edit(&self, issue: &mut Issue, change: &IssueChange) -> Result<()> {
        if *change == IssueChange::default() {
            return Ok(());
        }
        match self
            .trackers
            .open(&issue.at.place)
            .update_issue(issue, change)
        {
            Ok(()) => {
                issue.title = change.title.clone().unwrap_or_else(|| issue.title.clone());
                issue.body = change.body.clone().unwrap_or_else(|| issue.body.clone());
                issue.open &= !change.close;
            }
            Err(error) if error.kind.is_transient() => return Err(error),
            Err(error) => {
                let step = OptionalStep::UpdateIssue(issue.at.id.clone());
                self.notices.push(Notice::StepFailed(step, error));
            }
        }
        Ok(())
    }

    /// Makes the entry's issue the session's own, and releases the one before.
    fn rebind(&self, entry: &Entry, view: &IssueView, was_posted: bool) -> Result<()> {
        let at = &view.issue.at;
        let held = self.store.session(entry.session())?.state.held().cloned();
        // A hook that finds a release in the outbox saves to a placeholder. If that release
        // has since been refused, the session keeps its issue.
        let keeps_issue = entry.automatic
            && at.place == Place::Local
            && held.as_ref().is_some_and(|held| held.place != Place::Local);
        // A session that posted here has left its old issue, even if another session has since
        // taken this one.
        let has_moved = !keeps_issue
            && (was_posted || entry.event.releases() || view.is_held_by(entry.session()));
        if let Some(full) = &entry.continues {
            self.warn_unless_transient(full, at, self.point_to_continuation(entry, full, at))?;
        }
        if let Some(old) = held.as_ref().filter(|&old| old != at && has_moved) {
            self.warn_unless_transient(old, at, self.leave(entry, old, at))?;
        }
        // A session that goes on with another's work inherits its trace, even with no recall.
        let mut writers = view
            .thread
            .checkpoints()
            .filter_map(|post| post.marker.as_ref());
        let predecessor = writers
            .rfind(|marker| marker.session != *entry.session())
            .filter(|_| held.as_ref() != Some(at));
        let now = self.clock.now();
        self.store
            .update_session(entry.session(), self.deadline, |session| {
                if entry.event.releases() {
                    session.release();
                    session.released = (entry.event == Event::Release).then(|| ReleasedIssue {
                        issue: at.clone(),
                        newest: view.thread.newest().map(Post::id),
                        time: now,
                    });
                } else if has_moved && entry.automatic {
                    session.hold_automatically(at.clone());
                } else if has_moved {
                    session.hold(at.clone(), now);
                }
                if let Some(marker) = predecessor.filter(|_| has_moved && !entry.event.releases()) {
                    session.follows = Some(marker.session.clone());
                }
                if entry.automatic && was_posted {
                    session.last_automatic = Some(now);
                }
            })
    }

    /// Releases `old`, and closes it if `new` has taken its place or it was only a placeholder.
    fn leave(&self, entry: &Entry, old: &IssueRef, new: &IssueRef) -> Result<()> {
        let mut view = self.reader.read_one(old, &CommentRange::Recent)?;
        if view.issue.at == *new || !view.is_held_by(entry.session()) {
            return Ok(());
        }
        // Consent has been asked only for the place of `new`.
        if view.issue.at.place != new.place {
            self.opener.ask_consent(&view.issue.at.place)?;
        }
        let close =
            self.store.follow_key(old)? == *new || has_only_automatic_saves(&view, entry.session());
        self.release(entry, &mut view, close)
    }

    /// Closes the session's issue if it is only a placeholder. A later save begins another.
    pub fn close_placeholder(&self, entry: &Entry) -> Result<()> {
        let session = entry.session();
        let record = self.store.session(session)?;
        let Some(at) = record.placeholder() else {
            return Ok(());
        };
        let _lock = self.store.lock_delivery(session, self.deadline)?;
        let mut view = self.reader.read_one(at, &CommentRange::Recent)?;
        if !has_only_automatic_saves(&view, session)
            || !self.store.outbox(Some(session))?.is_empty()
        {
            return Ok(());
        }
        self.release(entry, &mut view, true)?;
        self.store
            .update_session(session, self.deadline, Session::drop_placeholder)
    }

    fn release(&self, entry: &Entry, view: &mut IssueView, close: bool) -> Result<()> {
        self.post_release(entry, Event::Release, view)?;
        let change = IssueChange {
            close: close && view.issue.open,
            ..mirror(&view.issue, None, view.me.as_ref())
        };
        self.edit(&mut view.issue, &change)
    }

    /// Posts a comment that gives the issue up, and returns its id.
    pub(super) fn post_release(
        &self,
        entry: &Entry,
        event: Event,
        view: &mut IssueView,
    ) -> Result<CheckpointId> {
        let next = match &event {
            Event::Continue(next) => format!("#{next}"),
            _ => String::new(),
        };
        let marker = Marker {
            // A retry that has read nothing new gets the same id, so readers drop its comment.
            id: CheckpointId::derived_from(&format!("leave {} {next} {:?}", entry.id, view.seen())),
            event,
            automatic: false,
            ended: false,
            ..claiming_marker(entry, view)
        };
        let at = &view.issue.at;
        let comment = self
            .trackers
            .open(&at.place)
            .add_comment(&at.id, &event_comment(&marker, &next))?;
        self.reader.note_written(view, comment);
        Ok(marker.id)
    }

    /// Turns a failure to release `old` into a notice, unless a retry is likely to help.
    fn warn_unless_transient(
        &self,
        old: &IssueRef,
        new: &IssueRef,
        released: Result<()>,
    ) -> Result<()> {
        released.or_else(|error| {
            // An outage where the old issue is must not hold up saves to another place.
            if error.kind.is_transient() && old.place == new.place {
                return Err(error);
            }
            let step = OptionalStep::ReleaseIssue(old.id.clone());
            self.notices.push(Notice::StepFailed(step, error));
            Ok(())
        })
    }
}
