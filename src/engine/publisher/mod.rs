//! Turns one outbox entry into one comment, at most once.
//!
//! A holder's save is two round trips: every read at once, then every write. A
//! claim needs a third, to learn whether it won.

mod confirm;
mod continuation;
mod follow_up;
mod release;
mod series;
mod timeline;

use jiff::Timestamp;

pub use series::Series;

use self::confirm::lagging;
use self::continuation::may_continue;
use super::composer::{Composed, Composer, Lists, text_change};
use super::opener::{Opened, Opener};
use super::unanswered::over_by;
use super::{CommentRange, IssueView, Reader, Services};
use crate::config::Config;
use crate::error::{Error, Kind, Result};
use crate::model::{CheckpointId, Comment, Event, Notice, Notices, Standing};
use crate::redact::Redactor;
use crate::store::{Attempt, Entry, Store, Target};
use crate::system::clock::{Clock, Deadline};
use crate::text::age;
use crate::tracker::{Locator, Trackers};

/// An entry that the tracker has taken, or that turned out to have nothing new.
#[derive(Debug, Clone)]
pub struct Delivered {
    /// Its checkpoint, or the newest one if it made none.
    pub id: CheckpointId,
    /// The issue afterwards.
    pub view: IssueView,
    pub changed: bool,
}

/// What was read for an entry.
struct Gathered<'a> {
    view: IssueView,
    lists: &'a Lists,
    /// Whether the issue was created for it.
    is_new: bool,
    /// When the reading began.
    began: Timestamp,
}

/// Makes every write to a tracker, except that which creates an issue.
pub struct Publisher<'a> {
    reader: Reader<'a>,
    opener: Opener<'a>,
    composer: Composer<'a>,
    config: &'a Config,
    store: &'a Store,
    trackers: &'a Trackers<'a>,
    locator: &'a Locator,
    redactor: &'a Redactor,
    clock: &'a dyn Clock,
    notices: &'a Notices,
    deadline: Deadline,
}

impl<'a> Publisher<'a> {
    pub fn new(services: &'a Services<'_>) -> Self {
        Self {
            reader: Reader::new(services),
            opener: Opener::new(services),
            composer: Composer::new(services),
            config: services.config,
            store: services.store,
            trackers: &services.trackers,
            locator: &services.locator,
            redactor: services.redactor,
            clock: services.clock,
            notices: services.notices,
            deadline: services.deadline,
        }
    }

    /// Delivers `entry`, recording in it whatever a retry must know.
    pub fn post(&self, entry: &mut Entry, series: &mut Series) -> Result<Delivered> {
        let began = self.clock.now();
        let (view, lists, is_new) = match self.read_on(entry, series)? {
            Some((view, lists)) => (view, lists, false),
            None => self.gather(entry)?,
        };
        entry.target = Target::Issue(view.issue.at.clone());
        let gathered = Gathered {
            view,
            lists: &lists,
            is_new,
            began,
        };
        match self.write(entry, gathered, series.has_next)? {
            Some(delivered) => {
                let lists = Some(lists).filter(|_| entry.event == Event::Checkpoint);
                self.advance(series, &delivered.view, lists);
                Ok(delivered)
            }
            None => self.post(entry, series),
        }
    }

    /// Posts the entry's comment if it is needed, and follows it up. Returns `None` if the issue
    /// is full, and `entry` now points at its continuation.
    fn write(
        &self,
        entry: &mut Entry,
        gathered: Gathered<'_>,
        has_next: bool,
    ) -> Result<Option<Delivered>> {
        let Gathered {
            mut view,
            lists,
            is_new,
            began,
        } = gathered;
        if entry.attempt.is_some() {
            view = self.look_for_attempt(entry, view, began)?;
            if view.thread.find(&entry.marker()).is_some() {
                return self.conclude(entry, view, false).map(Some);
            }
            entry.attempt = None;
        }
        let is_holder = view.is_held_by(entry.session());
        if !is_holder && !is_new {
            // This entry will claim the issue, so it should build on the newest comments. Give a
            // lagging list time to show them.
            view = self.reader.reread_until(view, |view| !view.is_behind())?;
        }
        self.admit(entry, &view)?;
        self.warn_if_unheard(&view)?;
        if self.is_full(entry, &view) {
            self.move_to_continuation(entry, &view)?;
            return Ok(None);
        }
        let Some(mut composed) = self.composer.compose(entry, &view, lists) else {
            return self.follow_up_unchanged(entry, view).map(Some);
        };

        // The write is safe if no other session can be racing us for the claim: we hold it, or
        // nobody else knows of the issue. Any clone can work out a continuation's key.
        let is_safe = (is_holder && !view.is_behind()) || (is_new && entry.continues.is_none());
        if is_safe && has_next && entry.event == Event::Checkpoint {
            self.fold_in_advance(&mut composed, &view);
        }
        let parallel = self.trackers.parallel(&view.issue.at.place);
        let mut issue = view.issue.clone();
        // Edit the title and body in parallel with the comment only if we cannot lose a race for
        // the claim.
        let edit = text_change(entry, &issue);
        let is_checkpoint = entry.event.is_checkpoint();
        let (sent, (edited, folded)) = parallel.join(
            || self.send(entry, &view, composed),
            || {
                parallel.join(
                    || is_safe && self.edit(&mut issue, &edit).is_ok(),
                    || is_checkpoint.then(|| self.fold_earlier(&view))?,
                )
            },
        );
        let (at, folded) = (view.issue.at.clone(), folded.cloned());
        let reopen = || folded.iter().for_each(|newest| self.unfold(&at, newest));
        let failed = |error| {
            reopen();
            error
        };
        if edited {
            view.issue = issue;
        }
        match sent {
            // Someone may have claimed a new issue by its number before its first comment.
            Ok(comment) if is_safe && is_new => match self.reader.reread(&view) {
                Ok(after) if after.thread.find(&entry.marker()).is_some() => view = after,
                Ok(after) if after.issue.comments > 1 => {
                    view = self
                        .confirm(entry, after)
                        .unwrap_or_else(|| Err(lagging()))?
                }
                Ok(_) => self.reader.note_written(&mut view, comment),
                Err(error) => return Err(error),
            },
            Ok(comment) if is_safe => {
                self.reader.note_written(&mut view, comment);
                // The issue must not be closed under a session that has just taken it over.
                if entry.event == Event::Complete {
                    view = self
                        .reader
                        .reread_until(self.reader.reread(&view)?, |view| !view.has_gap())?;
                }
            }
            Ok(_) => {
                view = self
                    .confirm(entry, view)
                    .unwrap_or_else(|| Err(lagging()))?
            }
            // The comment may be there although its reply never came.
            Err(error) if error.kind == Kind::Server => {
                view = self
                    .confirm(entry, view)
                    .and_then(Result::ok)
                    .ok_or_else(|| failed(error))?
            }
            Err(error) if error.kind == Kind::Full && may_continue(entry) => {
                reopen();
                self.move_to_continuation(entry, &view)?;
                return Ok(None);
            }
            Err(error) => return Err(failed(error)),
        }
        self.conclude(entry, view, is_holder || is_new).map(Some)
    }

    /// Settles the entry's issue and reads it. Says too whether it was created just now.
    fn gather(&self, entry: &mut Entry) -> Result<(IssueView, Lists, bool)> {
        let opened = match &entry.target {
            Target::Issue(at) => Opened::Found(self.store.follow_key(at)?),
            Target::Draft(draft) => self.opener.open(entry, draft)?,
        };
        let session = self.store.session(entry.session())?;
        let at = opened.at().clone();
        entry.target = Target::Issue(at.clone());
        let lists = || {
            if entry.event.is_checkpoint() {
                self.composer.lists(&at.place, &session)
            } else {
                Lists::default()
            }
        };
        if let Opened::Created(issue) = opened {
            return Ok((IssueView::of_new(*issue), lists(), true));
        }
        let read = || match &entry.attempt {
            Some(attempt) => self
                .reader
                .read_one(&at, &CommentRange::From(attempt.start.clone())),
            None => self.reader.read(&at, &CommentRange::Recent),
        };
        let parallel = self.trackers.parallel(&at.place);
        let (view, (consent, lists)) = parallel.join(read, || {
            parallel.join(|| self.opener.ask_consent(&at.place), lists)
        });
        let view = view?;
        if view.issue.at.place == at.place {
            consent?
        } else {
            self.opener.ask_consent(&view.issue.at.place)?
        }
        Ok((view, lists, false))
    }

    /// Refuses an entry that the issue must not take.
    pub fn admit(&self, entry: &Entry, view: &IssueView) -> Result<()> {
        let name = self.locator.name(&view.issue.at);
        let is_holder = view.is_held_by(entry.session());
        if !view.issue.open
            && entry.event != Event::Release
            && !(is_holder && (entry.event == Event::Complete || entry.is_finishing))
        {
            let hint = "reopen it and run `ckpt-issue sync`, or start another with `ckpt-issue save --new`";
            return Err(Error::new(
                Kind::Closed,
                format!("issue {name} is closed"),
                hint,
            ));
        }
        if is_holder || entry.takeover || self.reader.is_available(view)? {
            return Ok(());
        }
        Err(self.held_error(view))
    }

    /// Gives a notice if the holder would never learn of our takeover. Other readers ignore the
    /// comments of an account with no write access.
    fn warn_if_unheard(&self, view: &IssueView) -> Result<()> {
        if let (Some(me), Some(holder)) = (&view.me, view.thread.holder())
            && holder.account != *me
            && !self.trackers.open(&view.issue.at.place).can_write(me)?
        {
            let (me, holder) = (me.clone(), holder.clone());
            self.notices.push(Notice::UnheardTakeover { me, holder });
        }
        Ok(())
    }

    fn held_error(&self, view: &IssueView) -> Error {
        let name = self.locator.name(&view.issue.at);
        let message = match &view.thread.claim {
            Some(claim) => format!(
                "issue {name} is held by {}, last heard from {}",
                claim.holder,
                age(claim.last_heard, self.clock.now())
            ),
            None => format!("another session wrote to issue {name} at the same moment"),
        };
        let hint = format!(
            "take it over with `ckpt-issue claim {name} --takeover`, or start your own with `ckpt-issue save --new`"
        );
        Error::new(Kind::Held, message, hint)
    }

    fn send(&self, entry: &mut Entry, view: &IssueView, composed: Composed) -> Result<Comment> {
        let at = &view.issue.at;
        let tracker = self.trackers.open(&at.place);
        // An entry that is only in memory is for the local tracker, where a failed write has
        // not happened. It needs no record beforehand.
        let needs_record = entry.file.is_some() || composed.whole.is_some();
        // Unpark the entry before sending. Otherwise the comment could arrive, this process be
        // killed, and the next save post the still parked entry again on another issue.
        entry.problem = None;
        entry.attempt = Some(Attempt {
            time: self.clock.now(),
            over: over_by(self.clock, tracker.traits(), None),
            start: view.start(),
            count: view.issue.comments,
            whole: composed.whole,
        });
        if needs_record {
            self.store.enqueue(entry)?;
        }
        let sent = tracker.add_comment(&at.id, &composed.text);
        match &sent {
            Ok(Comment {
                author: Some(author),
                ..
            }) if view.me.as_ref() != Some(author) => self.store.learn_account(&at.place, author),
            Err(error) if !error.kind.hides_outcome() => entry.attempt = None,
            Err(error) => entry.attempt.iter_mut().for_each(|attempt| {
                attempt.over = attempt
                    .over
                    .min(over_by(self.clock, tracker.traits(), Some(error)))
            }),
            Ok(_) => {}
        }
        sent
    }

    /// Finishes an entry whose comment is in `view`, as the winner or the loser of any race.
    fn conclude(&self, entry: &mut Entry, view: IssueView, is_mirrored: bool) -> Result<Delivered> {
        let at = &view.issue.at;
        if entry.event == Event::Complete && view.has_gap() {
            return Err(lagging());
        }
        let own = view.thread.find(&entry.marker());
        if let Some(post) = own.filter(|post| post.standing == Standing::Void) {
            if entry.posted_notes.is_empty() && !entry.is_expendable() {
                entry.posted_notes = self.reader.posted(post).dates_of(&entry.delta);
                self.store.enqueue(entry)?;
            }
            // Readers ignore the comment, so failing to remove it costs only tidiness.
            let _ = self
                .trackers
                .open(&at.place)
                .delete_comment(&at.id, &post.comment.id);
            self.unfold_newest(&view);
            entry.attempt = None;
            entry.nonce = fastrand::u32(..);
            return Err(self.held_error(&view));
        }
        self.follow_up_post(entry, view, is_mirrored)
    }
}
