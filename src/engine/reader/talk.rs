//! Keeps track of trusted people's comments, which stand until a checkpoint drops them.
//!
//! A read starts at a late checkpoint, so the bookmark carries the comments from before that. A
//! save makes do with those copies. A recall reads them afresh, as they may have been edited.

use std::collections::HashSet;

use super::{CommentRange, Reader};
use crate::format::ticket;
use crate::model::{Comment, IssueRef, Post, Standing, Thread};
use crate::store::{Bookmark, Position};

impl Reader<'_> {
    /// Returns the comments that stand, masked. `thread` was read from `start` on.
    pub(super) fn talk(
        &self,
        thread: &Thread,
        stored: &Bookmark,
        start: Option<&Position>,
    ) -> Vec<Comment> {
        let listed: HashSet<_> = thread.posts.iter().map(|post| &post.comment.id).collect();
        let was_skipped =
            |comment: &&Comment| is_before(comment, start) && !listed.contains(&comment.id);
        let is_talk = |post: &&Post| post.standing == Standing::Talk;
        let read = thread
            .posts
            .iter()
            .filter(is_talk)
            .map(|post| &post.comment);
        let mut talk = self.cleaned(
            stored
                .talk
                .iter()
                .filter(was_skipped)
                .chain(read)
                .cloned()
                .collect(),
        );
        thread.remove_dismissed(&mut talk);
        talk
    }

    /// Returns the comments that stood when `at` was last read.
    pub fn stored_talk(&self, at: &IssueRef) -> Vec<Comment> {
        self.cleaned(self.store.bookmark(at).talk)
    }

    /// Returns the range that holds every comment that stands.
    pub fn range_with_talk(&self, at: &IssueRef) -> CommentRange {
        let Bookmark { start, talk, .. } = self.store.bookmark(at);
        if talk
            .iter()
            .any(|comment| is_before(comment, start.as_ref()))
        {
            CommentRange::Whole
        } else {
            CommentRange::Recent
        }
    }

    /// Returns what people say in `comments`, masked.
    pub fn cleaned(&self, mut comments: Vec<Comment>) -> Vec<Comment> {
        for comment in &mut comments {
            self.redactor.mask_all(&mut comment.body);
            comment.body = ticket::own_words(&comment.body);
            // The bookmark does not store this, and is written whenever it differs from a read.
            comment.is_edited = false;
        }
        comments.retain(|comment| !comment.body.trim().is_empty());
        comments
    }
}

fn is_before(comment: &Comment, start: Option<&Position>) -> bool {
    start.is_some_and(|start| comment.created <= start.cursor.created)
}
