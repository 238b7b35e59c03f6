//! An issue and its folded comments, as one read found them.

use crate::model::{Account, CheckpointId, Comment, Holder, Issue, SessionId, Standing, Thread};
use crate::store::{Bookmark, Position};

/// The bookmark moves only when that skips at least this many more comments, so that few reads have
/// to write it.
const BOOKMARK_STRIDE: usize = 8;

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
    /// Returns the view of an issue that we have just created.
    pub fn of_new(issue: Issue) -> Self {
        Self {
            me: issue.author.clone(),
            issue,
            is_trusted: true,
            thread: Thread::default(),
            bookmark: Bookmark::default(),
        }
    }

    /// Returns the trusted people's comments that have not been dropped, masked.
    pub fn talk(&self) -> &[Comment] {
        &self.bookmark.talk
    }

    /// Whether this read has shown `account` to be trusted. To ask about others would take a round trip.
    pub fn is_known_trusted(&self, account: &Account) -> bool {
        let trusted = self
            .thread
            .posts
            .iter()
            .filter(|post| !matches!(post.standing, Standing::Untrusted | Standing::Internal));
        let authors = trusted.map(|post| &post.comment.author);
        let mut known = authors
            .chain([&self.me])
            .chain(self.is_trusted.then_some(&self.issue.author));
        known.any(|known| known.as_ref() == Some(account))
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
    pub fn is_behind(&self) -> bool {
        self.issue.comments > self.skipped() + self.thread.posts.len()
    }

    /// Whether the list has shown every comment that we have posted.
    pub fn lists_all_of_ours(&self) -> bool {
        self.bookmark.written.is_empty()
    }

    /// Whether the list lacks a comment of ours, and may lack someone else's before it.
    pub fn has_gap(&self) -> bool {
        self.is_behind() && !self.bookmark.written.is_empty()
    }

    /// Returns the last accepted marker up to which every comment has been read.
    pub fn seen(&self) -> Option<CheckpointId> {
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

    /// Returns where the comments that were read start, if not at the first.
    pub fn start(&self) -> Option<Position> {
        self.bookmark.start.clone()
    }

    fn skipped(&self) -> usize {
        self.bookmark
            .start
            .as_ref()
            .map_or(0, |start| start.skipped)
    }

    /// Returns the bookmark for the next read.
    pub(super) fn next_bookmark(&self) -> Bookmark {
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
            ..self.bookmark.clone()
        }
    }
}
