//! Turns one outbox entry into one comment, at most once.
//!
//! A holder's save is two round trips: every read at once, then every write. A
//! claim needs a third, to learn whether it won.

use super::compose::Composed;
use super::confirm::lagging;
use super::lists::Lists;
use super::open::Opened;
use super::{CommentRange, Delivered, Engine, IssueView};
use crate::error::{Error, Kind, Result};
use crate::model::{Comment, Event, Place, Post, Standing};
use crate::store::{Attempt, Entry, Target};
use crate::text::age;

impl Engine<'_> {
    /// Delivers `entry`, recording in it whatever a retry must know.
    pub(super) fn post(&self, entry: &mut Entry) -> Result<Delivered> {
        let began = self.clock.now();
        let (mut reading, lists, is_new) = self.gather(entry)?;
        if entry.attempt.is_some() {
            reading = self.look_for_attempt(entry, reading, began)?;
            if reading.thread.find(&entry.marker()).is_some() {
                return self.conclude(entry, reading, false);
            }
            entry.attempt = None;
        }
        let is_holder = reading.is_held_by(entry.session());
        if !is_holder && !is_new {
            // What a claim builds on should be the newest there is.
            reading = self.reread_until(reading, |reading| !reading.is_behind())?;
        }
        self.admit(entry, &reading)?;
        self.warn_if_unheard(&reading)?;
        if self.needs_sequel(entry, &reading)? {
            self.move_to_sequel(entry, &reading)?;
            return self.post(entry);
        }
        let Some(composed) = self.compose(entry, &reading, &lists) else {
            return self.follow_up_unchanged(entry, reading);
        };

        // Nobody else knows of a new issue, unless it is a sequel, whose key anyone can work out.
        let is_safe = (is_holder && !reading.is_behind()) || (is_new && entry.continues.is_none());
        let (_, parallel) = self.tracker(&reading.issue.at.place)?;
        let mut issue = reading.issue.clone();
        // The issue's text may change beside the comment only if we cannot lose a race.
        let edit = super::follow_up::text_change(entry, &issue);
        let (sent, edited) = parallel.join(
            || self.send(entry, &reading, composed),
            || is_safe && self.edit(&mut issue, &edit).is_ok(),
        );
        if edited {
            reading.issue = issue;
        }
        match sent {
            // Someone may have claimed a new issue by its number before its first comment.
            Ok(comment) if is_safe && is_new => match self.reread(&reading) {
                Ok(after) if after.thread.find(&entry.marker()).is_some() => reading = after,
                Ok(after) if after.issue.comments > 1 => {
                    reading = self
                        .confirm(entry, after)
                        .unwrap_or_else(|| Err(lagging()))?
                }
                Ok(_) => self.note_written(&mut reading, comment),
                Err(error) => return Err(error),
            },
            Ok(comment) if is_safe => {
                self.note_written(&mut reading, comment);
                // The issue must not be closed under a session that has just taken it over.
                if entry.event == Event::Complete {
                    reading =
                        self.reread_until(self.reread(&reading)?, |reading| !reading.has_gap())?;
                }
            }
            Ok(_) => {
                reading = self
                    .confirm(entry, reading)
                    .unwrap_or_else(|| Err(lagging()))?
            }
            // The comment may be there although its reply never came.
            Err(error) if error.kind == Kind::Server => {
                reading = self
                    .confirm(entry, reading)
                    .and_then(Result::ok)
                    .ok_or(error)?
            }
            Err(error) => return Err(error),
        }
        self.conclude(entry, reading, is_holder || is_new)
    }

    /// Settles the entry's issue and reads it. Says too whether it was created just now.
    fn gather(&self, entry: &mut Entry) -> Result<(IssueView, Lists, bool)> {
        let opened = match &entry.target {
            Target::Issue(at) => Opened::Found(self.follow_key(at)?),
            Target::Draft(draft) => self.open(entry, draft)?,
        };
        let session = self.store.session(entry.session())?;
        let at = opened.at().clone();
        entry.target = Target::Issue(at.clone());
        let lists = || {
            if entry.event.is_checkpoint() {
                self.lists(&at.place, &session)
            } else {
                Lists::default()
            }
        };
        if let Opened::Created(issue) = opened {
            return Ok((IssueView::of_new(*issue), lists(), true));
        }
        let read = || match &entry.attempt {
            Some(attempt) => self.read_one(&at, &CommentRange::From(attempt.start.clone())),
            None => self.read(&at, &CommentRange::Recent),
        };
        let (_, parallel) = self.tracker(&at.place)?;
        let (reading, (consent, lists)) = parallel.join(read, || {
            parallel.join(|| self.ask_consent(&at.place), lists)
        });
        let reading = reading?;
        if reading.issue.at.place == at.place {
            consent?
        } else {
            self.ask_consent(&reading.issue.at.place)?
        }
        entry.target = Target::Issue(reading.issue.at.clone());
        Ok((reading, lists, false))
    }

    /// Asked at every save, as a project can be made public at any time.
    pub(super) fn ask_consent(&self, place: &Place) -> Result<()> {
        if *place == Place::Local || self.config.allow_public {
            return Ok(());
        }
        self.check_consent(place, &self.trackers.connect(place)?.project()?)
    }

    /// Refuses an entry that the issue must not take.
    pub(super) fn admit(&self, entry: &Entry, reading: &IssueView) -> Result<()> {
        let name = self.locator.name(&reading.issue.at);
        let is_holder = reading.is_held_by(entry.session());
        if !reading.issue.open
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
        if is_holder || entry.takeover || self.is_available(reading)? {
            return Ok(());
        }
        Err(self.held_error(reading))
    }

    /// Without write access our comments count only for us, so the holder would never know.
    fn warn_if_unheard(&self, reading: &IssueView) -> Result<()> {
        if let (Some(me), Some(holder)) = (&reading.me, reading.thread.holder())
            && holder.account != *me
            && !self
                .trackers
                .connect(&reading.issue.at.place)?
                .can_write(me)?
        {
            self.store.warn(format!("{me} has no write access, so {holder} will not see this takeover unless it lists {me} in `trusted_authors`"));
        }
        Ok(())
    }

    fn held_error(&self, reading: &IssueView) -> Error {
        let name = self.locator.name(&reading.issue.at);
        let message = match &reading.thread.claim {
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

    fn send(&self, entry: &mut Entry, reading: &IssueView, composed: Composed) -> Result<Comment> {
        let at = &reading.issue.at;
        // A local write that fails has not happened, so it needs no record beforehand.
        let needs_record = entry.file.is_some() || composed.whole.is_some();
        // Left parked, it could be sent elsewhere after a crash, though it may have arrived here.
        entry.problem = None;
        entry.attempt = Some(Attempt {
            time: self.clock.now(),
            over: self.over_by(&at.place, None),
            start: reading.bookmark.start.clone(),
            count: reading.issue.comments,
            whole: composed.whole,
        });
        if needs_record {
            self.store.enqueue(entry)?;
        }
        let sent = self
            .trackers
            .connect(&at.place)?
            .add_comment(&at.id, &composed.text);
        match &sent {
            Ok(Comment {
                author: Some(author),
                ..
            }) if reading.me.as_ref() != Some(author) => {
                self.store.learn_account(&at.place, author)
            }
            Err(error) if !error.kind.hides_outcome() => entry.attempt = None,
            Err(error) => entry.attempt.iter_mut().for_each(|attempt| {
                attempt.over = attempt.over.min(self.over_by(&at.place, Some(error)))
            }),
            Ok(_) => {}
        }
        sent
    }

    /// Finishes an entry whose comment is in `reading`, as the winner or the loser of any race.
    fn conclude(
        &self,
        entry: &mut Entry,
        reading: IssueView,
        is_mirrored: bool,
    ) -> Result<Delivered> {
        let at = &reading.issue.at;
        if entry.event == Event::Complete && reading.has_gap() {
            return Err(lagging());
        }
        if let Some(Post {
            comment,
            standing: Standing::Void,
            ..
        }) = reading.thread.find(&entry.marker())
        {
            // Readers ignore the comment, so failing to remove it costs only tidiness.
            let _ = self
                .trackers
                .connect(&at.place)?
                .delete_comment(&at.id, &comment.id);
            entry.attempt = None;
            entry.nonce = fastrand::u32(..);
            return Err(self.held_error(&reading));
        }
        self.follow_up_post(entry, reading, is_mirrored)
    }
}
