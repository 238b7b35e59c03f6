//! Folds our earlier checkpoints as a new one is posted, so that the issue reads as a timeline.
//!
//! The edits go out beside the new comment, and so add no round trip. Readers unfold what they
//! read, so it does not matter to them which edits arrive. The next save makes up for any that fail.

use super::Publisher;
use crate::engine::IssueView;
use crate::engine::composer::Composed;
use crate::format::folded::fold;
use crate::format::parse;
use crate::model::{IssueRef, Marker, Post};

/// The most that one save folds. Trackers limit writes more strictly than reads.
const MAX_FOLDS: usize = 3;

impl Publisher<'_> {
    /// Folds the newest checkpoints that are ours and that nobody has edited. Returns the very
    /// newest, if it was among them.
    pub(super) fn fold_earlier<'v>(&self, view: &'v IssueView) -> Option<&'v Post> {
        let at = &view.issue.at;
        if !self.folds(at) {
            return None;
        }
        let posts: Vec<_> = view.thread.checkpoints().collect();
        let folded = |(index, post): (usize, &&'v Post)| {
            let before = index.checked_sub(1).map(|index| posts[index]);
            // What the first one in a partial list changed is not known.
            if post.is_folded
                || !is_ours(post, view)
                || (before.is_none() && view.start().is_some())
            {
                return None;
            }
            let before = before.map(|before| self.reader.posted(before));
            Some((
                *post,
                fold(
                    &post.comment.body,
                    &self.reader.posted(post),
                    before.as_ref(),
                )?,
            ))
        };
        let edits: Vec<_> = posts
            .iter()
            .enumerate()
            .rev()
            .filter_map(folded)
            .take(MAX_FOLDS)
            .collect();
        let tracker = self.trackers.open(&at.place);
        let edit =
            |(post, text): &(&Post, String)| tracker.edit_comment(&at.id, &post.comment.id, text);
        self.trackers.parallel(&at.place).map(&edits, edit);
        edits
            .first()
            .map(|(post, _)| *post)
            .filter(|post| Some(*post) == view.thread.newest())
    }

    /// Folds a checkpoint before it is posted, which spares the next one an edit.
    pub(super) fn fold_in_advance(&self, composed: &mut Composed, view: &IssueView) {
        if !self.folds(&view.issue.at) {
            return;
        }
        let before = view.thread.newest().map(|post| self.reader.posted(post));
        let checkpoint = parse(&composed.text).checkpoint;
        if let Some(folded) = fold(&composed.text, &checkpoint, before.as_ref()) {
            composed.text = folded;
        }
    }

    fn folds(&self, at: &IssueRef) -> bool {
        self.config.fold && self.trackers.traits(&at.place).is_remote
    }

    /// Opens the newest checkpoint, if we folded it for a save that did not arrive or does not count.
    pub(super) fn unfold_newest(&self, view: &IssueView) {
        let newest = view.thread.newest();
        if let Some(post) = newest.filter(|post| post.is_folded && is_ours(post, view)) {
            self.unfold(&view.issue.at, post);
        }
    }

    /// Opens `post` again, as no checkpoint has come to take its place.
    pub(super) fn unfold(&self, at: &IssueRef, post: &Post) {
        // If this fails too, the next checkpoint puts the page right.
        let _ = self.trackers.open(&at.place).edit_comment(
            &at.id,
            &post.comment.id,
            &post.comment.body,
        );
    }
}

/// Whether our account wrote `post`, and nobody has edited it.
fn is_ours(post: &Post, view: &IssueView) -> bool {
    post.comment.author == view.me && !Marker::shows_edit(&post.comment.body)
}
