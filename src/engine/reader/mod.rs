//! Reads an issue and its comments, and decides whom to trust.

mod branches;
mod notes;
mod survey;
mod talk;
mod trust;
mod view;

use std::time::Duration;

use jiff::SignedDuration;

pub use view::IssueView;

use super::Services;
use crate::config::Config;
use crate::error::{Error, Kind, Result};
use crate::format::{add_to_thread, is_cut_short};
use crate::git::Workspace;
use crate::model::{
    Account, Comment, Issue, IssueRef, Marker, Notice, Notices, Place, Post, Standing,
};
use crate::redact::Redactor;
use crate::store::{Bookmark, Position, Store, Written};
use crate::system::clock::{Clock, Deadline};
use crate::tracker::Trackers;

/// Moves and continuations to follow before suspecting a loop.
pub const MAX_HOPS: usize = 32;
/// After this long, a comment of ours that the list lacks was deleted, not delayed.
const MAX_LAG: SignedDuration = SignedDuration::from_mins(10);

/// The pauses before each new read of a lagging list.
const REREAD_AFTER: [Duration; 3] = [
    Duration::from_millis(100),
    Duration::from_millis(300),
    Duration::from_millis(900),
];

/// How much of an issue's comments to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CommentRange {
    /// Enough for the holder, the newest checkpoint and the comments since.
    Recent,
    Whole,
    /// All that came from this position on.
    From(Option<Position>),
}

/// Reads trackers, and never writes to one.
pub struct Reader<'a> {
    workspace: &'a Workspace,
    store: &'a Store,
    trackers: &'a Trackers<'a>,
    config: &'a Config,
    clock: &'a dyn Clock,
    redactor: &'a Redactor,
    notices: &'a Notices,
    deadline: Deadline,
}

impl<'a> Reader<'a> {
    pub fn new(services: &'a Services<'_>) -> Self {
        Self {
            workspace: services.workspace,
            store: services.store,
            trackers: &services.trackers,
            config: services.config,
            clock: services.clock,
            redactor: services.redactor,
            notices: services.notices,
            deadline: services.deadline,
        }
    }

    /// Returns the account that we act as in `place`, if that is known.
    pub fn me(&self, place: &Place) -> Result<Option<Account>> {
        let me = self.trackers.open(place).me()?;
        Ok(me.or_else(|| self.store.learned_account(place)))
    }

    /// Reads the issue where the work of `at` is today, wherever it has moved or continued.
    pub fn read(&self, at: &IssueRef, range: &CommentRange) -> Result<IssueView> {
        let mut view = self.read_one(at, range)?;
        for _ in 0..MAX_HOPS {
            let Some(id) = view.thread.continued.clone() else {
                if view.issue.at != *at {
                    self.store.set_forwarding(at, &view.issue.at);
                }
                self.mention_unread(&view);
                return Ok(view);
            };
            let range = if *range == CommentRange::Whole {
                CommentRange::Whole
            } else {
                CommentRange::Recent
            };
            view = self.read_one(
                &IssueRef {
                    place: view.issue.at.place,
                    id,
                },
                &range,
            )?;
        }
        let message = format!("issue {} continues in a loop", at.id);
        Err(Error::new(
            Kind::Closed,
            message,
            "delete the comment that points back to an earlier issue",
        ))
    }

    /// Names the comments that do not count, where their authors would expect them to.
    fn mention_unread(&self, view: &IssueView) {
        let is_internal = |post: &Post| post.standing == Standing::Internal;
        if view.thread.unanswered().iter().any(is_internal) {
            let id = view.issue.at.id.clone();
            self.notices.push(Notice::UnreadInternalNote(id));
        }
        self.notices
            .extend(self.untrusted_bot(view).map(Notice::UntrustedBot));
    }

    /// Reads `at`, following a move but not a continuation.
    pub fn read_one(&self, at: &IssueRef, range: &CommentRange) -> Result<IssueView> {
        let (tracker, parallel) = (
            self.trackers.open(&at.place),
            self.trackers.parallel(&at.place),
        );
        let (issue, (me, listed)) = parallel.join(
            || tracker.issue(&at.id),
            || parallel.join(|| self.me(&at.place), || self.list_comments(at, range)),
        );
        let issue = issue?;
        if issue.at == *at {
            self.view_of(issue, me?, listed?)
        } else {
            self.read_listed(issue, &CommentRange::Whole)
        }
    }

    /// Reads the comments of an issue that the caller has fetched or listed.
    pub fn read_listed(&self, issue: Issue, range: &CommentRange) -> Result<IssueView> {
        let listed = self.list_comments(&issue.at, range)?;
        let me = self.me(&issue.at.place)?;
        self.view_of(issue, me, listed)
    }

    /// Reads all of a listed issue, unless `is_wanted` sees from its comments that this is not worth it.
    pub fn read_if(
        &self,
        issue: &Issue,
        is_wanted: impl FnOnce(&[Comment]) -> bool,
    ) -> Result<Option<IssueView>> {
        let comments = self
            .trackers
            .open(&issue.at.place)
            .comments(&issue.at.id, None)?;
        if !is_wanted(&comments) {
            return Ok(None);
        }
        let listed = Listed {
            comments,
            start: None,
            stored: self.store.bookmark(&issue.at),
        };
        self.view_of(issue.clone(), self.me(&issue.at.place)?, listed)
            .map(Some)
    }

    /// Reads all of `at`, and of each issue that continues it.
    pub fn history(&self, at: &IssueRef) -> Result<Vec<IssueView>> {
        let mut views: Vec<IssueView> = Vec::new();
        let mut next = Some(self.store.follow_key(at)?);
        while let Some(at) = next.filter(|at| views.iter().all(|view| view.issue.at != *at)) {
            let view = self.read_one(&at, &CommentRange::Whole)?;
            next = view.thread.continued.clone().map(|id| IssueRef {
                place: view.issue.at.place.clone(),
                id,
            });
            views.push(view);
        }
        Ok(views)
    }

    /// Reads `at` only if that takes no request.
    pub fn read_if_local(&self, at: &IssueRef) -> Option<IssueView> {
        if self.trackers.traits(&at.place).is_remote {
            return None;
        }
        self.read(at, &CommentRange::Recent).ok()
    }

    /// Reads the same issue again, from the same comment on.
    pub fn reread(&self, view: &IssueView) -> Result<IssueView> {
        self.read_one(
            &view.issue.at,
            &CommentRange::From(view.bookmark.start.clone()),
        )
    }

    /// Reads again after short pauses until `is_done`. Returns the last view, done or not.
    pub fn reread_until(
        &self,
        mut view: IssueView,
        is_done: impl Fn(&IssueView) -> bool,
    ) -> Result<IssueView> {
        for pause in REREAD_AFTER {
            if is_done(&view) || self.deadline.left() < 2 * pause {
                break;
            }
            self.clock.sleep(pause);
            view = self.reread(&view)?;
        }
        Ok(view)
    }

    fn list_comments(&self, at: &IssueRef, range: &CommentRange) -> Result<Listed> {
        let tracker = self.trackers.open(&at.place);
        let stored = self.store.bookmark(at);
        let start = match range {
            CommentRange::Recent => stored.start.clone(),
            CommentRange::Whole => None,
            // Without the stored bookmark, people's comments before the start are not known.
            CommentRange::From(start) => start.clone().filter(|_| stored.start.is_some()),
        };
        if let Some(Position { cursor, .. }) = &start {
            let comments = tracker.comments(&at.id, Some(cursor))?;
            // The fold may start at that position only if the comment there still exists and has a
            // marker. Otherwise read all the comments.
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

    fn view_of(&self, issue: Issue, me: Option<Account>, listed: Listed) -> Result<IssueView> {
        let Listed {
            mut comments,
            start,
            stored,
        } = listed;
        self.store
            .set_confidential(&issue.at, issue.is_confidential)?;
        let traits = self.trackers.traits(&issue.at.place);
        if traits.can_cut_short {
            for cut in comments.extract_if(.., |comment| is_cut_short(&comment.body)) {
                let file = cut.url.unwrap_or(cut.id.0);
                self.notices.push(Notice::SkippedFile(format!(
                    "{file} is cut short, and was skipped; mend or remove it"
                )));
            }
        }
        if traits.is_in_work_tree {
            self.add_from_other_branch(&issue.at, me.as_ref(), &mut comments);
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

        let (thread, is_trusted) = self.trusted_thread(&issue, me.as_ref(), comments)?;
        let talk = self.talk(&thread, &stored, start.as_ref());
        let view = IssueView {
            is_trusted,
            thread,
            bookmark: Bookmark {
                start,
                written,
                talk,
            },
            me,
            issue,
        };
        let bookmark = view.next_bookmark();
        if bookmark != stored {
            self.store.set_bookmark(&view.issue.at, &bookmark);
        }
        Ok(view)
    }

    /// Adds a comment that we have just posted, and remembers it in case the list lags.
    pub fn note_written(&self, view: &mut IssueView, comment: Comment) {
        view.issue.comments += 1;
        view.bookmark.written.push(Written {
            comment: comment.clone(),
            count: view.issue.comments,
            time: self.clock.now(),
        });
        add_to_thread(&mut view.thread, comment, true);
        view.thread.remove_dismissed(&mut view.bookmark.talk);
        if self.trackers.traits(&view.issue.at.place).is_remote {
            // Another process may have read on since, so the start and the talk before it stay as stored.
            let mut bookmark = self.store.bookmark(&view.issue.at);
            bookmark.written.clone_from(&view.bookmark.written);
            view.thread.remove_dismissed(&mut bookmark.talk);
            self.store.set_bookmark(&view.issue.at, &bookmark);
        }
    }
}

struct Listed {
    comments: Vec<Comment>,
    start: Option<Position>,
    stored: Bookmark,
}
