//! Reads an issue and its comments, and decides whom to trust.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use super::Engine;
use crate::error::{Error, Kind, Result};
use crate::format::{body, is_cut_short, parse, restore};
use crate::model::{
    Account, Checkpoint, CheckpointId, Comment, Delta, Holder, Issue, IssueRef, Marker, Place,
    Post, SessionId, Thread,
};
use crate::store::{Bookmark, DraftState, Position, Written};

/// Moves and continuations to follow before suspecting a loop.
pub(super) const MAX_HOPS: usize = 32;
/// The bookmark moves once that spares this many comments, so few reads need a write.
const BOOKMARK_STRIDE: usize = 8;
/// After this long, a comment of ours that the list lacks was deleted, not delayed.
const MAX_LAG: SignedDuration = SignedDuration::from_mins(10);

/// How much of an issue's comments to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CommentRange {
    /// Enough for the holder, the newest checkpoint and the comments since.
    Recent,
    Whole,
    /// All that came from this position on.
    From(Option<Position>),
}

/// An issue at one moment.
#[derive(Debug, Clone)]
pub struct IssueView {
    pub me: Option<Account>,
    pub issue: Issue,
    /// Whether the issue's own text is by a trusted author.
    pub is_trusted: bool,
    pub thread: Thread,
    /// Where `thread` starts, and which of its comments the tracker's list lacked.
    pub(super) bookmark: Bookmark,
}

impl IssueView {
    /// The reading of an issue that we have just created.
    pub(super) fn of_new(issue: Issue) -> Self {
        Self {
            me: issue.author.clone(),
            issue,
            is_trusted: true,
            thread: Thread::default(),
            bookmark: Bookmark::default(),
        }
    }

    pub fn is_held_by(&self, session: &SessionId) -> bool {
        self.thread
            .holder()
            .is_some_and(|holder| self.is_me(holder, session))
    }

    fn is_me(&self, holder: &Holder, session: &SessionId) -> bool {
        Some(&holder.account) == self.me.as_ref() && holder.session == *session
    }

    /// Whether the issue counts more comments than its list gave.
    pub(super) fn is_behind(&self) -> bool {
        self.issue.comments > self.skipped() + self.thread.posts.len()
    }

    /// Whether a comment that only we can see may hide another before it.
    pub(super) fn has_gap(&self) -> bool {
        self.is_behind() && !self.bookmark.written.is_empty()
    }

    /// Returns the last accepted marker up to which every comment has been read.
    pub(super) fn seen(&self) -> Option<CheckpointId> {
        let unlisted = if self.has_gap() {
            self.bookmark.written.len()
        } else {
            0
        };
        let mut listed = self.thread.posts.iter().rev().skip(unlisted);
        listed
            .find_map(|post| post.marker.as_ref().filter(|_| post.is_accepted()))
            .map(|marker| marker.id)
    }

    fn skipped(&self) -> usize {
        self.bookmark
            .start
            .as_ref()
            .map_or(0, |start| start.skipped)
    }

    /// Returns the bookmark for the next read.
    fn next_bookmark(&self) -> Bookmark {
        let listed = self.thread.posts.len() - self.bookmark.written.len();
        let index = self
            .thread
            .restart_index()
            .filter(|index| (BOOKMARK_STRIDE..listed).contains(index));
        let start = index.map(|index| Position {
            cursor: self.thread.posts[index].comment.cursor(),
            skipped: self.skipped() + index,
        });
        Bookmark {
            start: start.or_else(|| self.bookmark.start.clone()),
            written: self.bookmark.written.clone(),
        }
    }
}

impl Engine<'_> {
    /// Returns the issue that a key has become, or else `at` itself.
    pub fn follow_key(&self, at: &IssueRef) -> Result<IssueRef> {
        let draft_state = if at.place == Place::Local {
            self.store.draft_state(&at.id)?
        } else {
            None
        };
        Ok(match draft_state {
            Some(DraftState::Became(issue)) => issue,
            _ => at.clone(),
        })
    }

    /// Reads the issue where the work of `at` is today, wherever it has moved or continued.
    pub fn read(&self, at: &IssueRef, range: &CommentRange) -> Result<IssueView> {
        let mut reading = self.read_one(at, range)?;
        for _ in 0..MAX_HOPS {
            let Some(id) = reading.thread.continued.clone() else {
                if reading.issue.at != *at {
                    self.store.set_forwarding(at, &reading.issue.at);
                }
                return Ok(reading);
            };
            let range = if *range == CommentRange::Whole {
                CommentRange::Whole
            } else {
                CommentRange::Recent
            };
            reading = self.read_one(
                &IssueRef {
                    place: reading.issue.at.place,
                    id,
                },
                &range,
            )?;
        }
        let message = format!("issue {} continues in a loop", at.id);
        Err(Error::new(
            Kind::Failure,
            message,
            "delete the comment that points back to an earlier issue",
        ))
    }

    /// Reads `at`, following a move but not a continuation.
    pub fn read_one(&self, at: &IssueRef, range: &CommentRange) -> Result<IssueView> {
        let (tracker, parallel) = self.tracker(&at.place)?;
        let (issue, (me, listed)) = parallel.join(
            || tracker.issue(&at.id),
            || parallel.join(|| self.me(&at.place), || self.list_comments(at, range)),
        );
        let issue = issue?;
        if issue.at == *at {
            self.fold(issue, me?, listed?)
        } else {
            self.read_listed(issue, &CommentRange::Whole)
        }
    }

    /// Reads the comments of an issue that the caller has fetched or listed.
    pub fn read_listed(&self, issue: Issue, range: &CommentRange) -> Result<IssueView> {
        let listed = self.list_comments(&issue.at, range)?;
        let me = self.me(&issue.at.place)?;
        self.fold(issue, me, listed)
    }

    fn list_comments(&self, at: &IssueRef, range: &CommentRange) -> Result<Listed> {
        let tracker = self.trackers.connect(&at.place)?;
        let stored = self.store.bookmark(at);
        let start = match range {
            CommentRange::Recent => stored.start.clone(),
            CommentRange::Whole => None,
            CommentRange::From(start) => start.clone(),
        };
        if let Some(Position { cursor, .. }) = &start {
            let comments = tracker.comments(&at.id, Some(cursor))?;
            // The fold may start there only while that is still a comment of ours.
            if comments
                .first()
                .is_some_and(|first| first.id == cursor.id && Marker::of(&first.body).is_some())
            {
                return Ok(Listed {
                    comments,
                    start,
                    stored,
                });
            }
        }
        Ok(Listed {
            comments: tracker.comments(&at.id, None)?,
            start: None,
            stored,
        })
    }

    fn fold(&self, issue: Issue, me: Option<Account>, listed: Listed) -> Result<IssueView> {
        let Listed {
            mut comments,
            start,
            stored,
        } = listed;
        if issue.at.place == Place::Local {
            for cut in comments.extract_if(.., |comment| is_cut_short(&comment.body)) {
                let file = cut.url.unwrap_or(cut.id.0);
                self.store.warn(format!(
                    "{file} is cut short, and was skipped; mend or remove it"
                ));
            }
        }
        let now = self.clock.now();
        let is_delayed = |written: &&Written| {
            let Written {
                comment,
                count,
                time,
            } = written;
            issue.comments >= *count
                && now.duration_since(*time).abs() < MAX_LAG
                && comments
                    .iter()
                    .all(|listed| listed.id != comment.id && listed.created <= comment.created)
        };
        let written: Vec<_> = stored.written.iter().filter(is_delayed).cloned().collect();
        comments.extend(written.iter().map(|written| written.comment.clone()));

        let authors = comments
            .iter()
            .filter_map(|comment| comment.author.as_ref())
            .chain(&issue.author);
        let trusted = self.trusted(&issue.at.place, me.as_ref(), authors.collect())?;
        let reading = IssueView {
            is_trusted: issue.at.place == Place::Local
                || issue
                    .author
                    .as_ref()
                    .is_some_and(|author| trusted.contains(author)),
            thread: crate::format::fold(comments, |author| trusted.contains(author)),
            bookmark: Bookmark { start, written },
            me,
            issue,
        };
        let bookmark = reading.next_bookmark();
        if bookmark != stored {
            self.store.set_bookmark(&reading.issue.at, &bookmark);
        }
        Ok(reading)
    }

    /// Returns those of `authors` who are me, are listed in the config, or may write.
    fn trusted(
        &self,
        place: &Place,
        me: Option<&Account>,
        authors: BTreeSet<&Account>,
    ) -> Result<BTreeSet<Account>> {
        let (tracker, parallel) = self.tracker(place)?;
        let is_known =
            |author: &Account| Some(author) == me || self.config.trusted_authors.contains(author);
        let (mut trusted, unknown): (Vec<_>, Vec<_>) =
            authors.into_iter().cloned().partition(is_known);
        for (author, can_write) in unknown
            .iter()
            .zip(parallel.map(&unknown, |author| tracker.can_write(author)))
        {
            trusted.extend(can_write?.then(|| author.clone()));
        }
        Ok(trusted.into_iter().collect())
    }

    /// Adds a comment that we have just posted, and remembers it in case the list lags.
    pub(super) fn note_written(&self, reading: &mut IssueView, comment: Comment) {
        reading.issue.comments += 1;
        reading.bookmark.written.push(Written {
            comment: comment.clone(),
            count: reading.issue.comments,
            time: self.clock.now(),
        });
        let mut bookmark = reading.bookmark.clone();
        reading.thread.push(comment, true, |_| false);
        if reading.issue.at.place != Place::Local {
            bookmark.start = self.store.bookmark(&reading.issue.at).start;
            self.store.set_bookmark(&reading.issue.at, &bookmark);
        }
    }

    /// Returns the checkpoint that the next save builds on.
    pub(super) fn newest(&self, reading: &IssueView) -> Option<Checkpoint> {
        let counted = reading
            .thread
            .newest()
            .map(|post| self.whole(&reading.issue.at, post));
        let has_one = counted.is_some();
        let mut newest = counted.unwrap_or_default();
        self.add_missed_notes(&mut newest, reading);
        (has_one || newest.has_notes()).then_some(newest)
    }

    /// Gives `newest` the notes of saves that were acknowledged while it was being written.
    pub(super) fn add_missed_notes(&self, newest: &mut Checkpoint, reading: &IssueView) {
        // The loser of a race for a claim knows that it lost, and takes its notes elsewhere.
        let was_acknowledged = |post: &&Post| {
            let is_opener = |marker: &Marker| {
                marker.saw.is_none()
                    && post.comment.author == reading.issue.author
                    && body::is_opened_by(&reading.issue.body, &marker.session)
            };
            post.is_checkpoint()
                || reading.thread.was_overtaken(post)
                || post.marker.as_ref().is_some_and(is_opener)
        };
        for post in reading.thread.missed().filter(was_acknowledged) {
            for (section, items) in
                Delta::missing(newest, &self.whole(&reading.issue.at, post)).sections
            {
                newest.edit(section, |part| part.items.extend(items));
            }
        }
    }

    /// Returns a post's checkpoint, with what it left out put back if the journal has that.
    pub fn whole(&self, at: &IssueRef, post: &Post) -> Checkpoint {
        let posted = crate::format::checkpoint_of(post);
        let copy = posted
            .is_shortened()
            .then(|| self.store.journal(at, self.deadline).find(post.id()));
        let mut whole = match copy.flatten() {
            Some(copy) => restore(posted, &parse(&copy.body).checkpoint),
            None => posted,
        };
        whole.texts_mut().for_each(&self.redact);
        whole
    }
}

struct Listed {
    comments: Vec<Comment>,
    start: Option<Position>,
    stored: Bookmark,
}
