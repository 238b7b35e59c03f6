//! Issues that are files in the work tree lose their newest checkpoints when the branch changes.

use super::Reader;
use crate::format::parse;
use crate::model::{Account, Comment, IssueRef, Marker};

impl Reader<'_> {
    /// Adds this clone's newest checkpoint from the journal, if `comments` lack it only because it
    /// was saved on another branch. One that this branch has deleted stays away.
    pub(super) fn add_from_other_branch(
        &self,
        at: &IssueRef,
        me: Option<&Account>,
        comments: &mut Vec<Comment>,
    ) {
        let Some(copy) = self.store.journal(at, self.deadline).newest() else {
            return;
        };
        let (Some(marker), Some(folder)) = (Marker::of(&copy.body), &self.config.local_dir) else {
            return;
        };
        let makes_it_needless = |comment: &Comment| {
            Marker::of(&comment.body).is_some_and(|other| {
                other == marker || (other.event.is_checkpoint() && comment.created > copy.created)
            })
        };
        if comments.iter().rev().any(makes_it_needless)
            || parse(&copy.body).checkpoint.branch_name() == self.workspace.branch().as_deref()
            || self.workspace.has_deleted(&marker.id.to_string(), folder)
        {
            return;
        }
        let place = comments.partition_point(|comment| comment.created <= copy.created);
        comments.insert(
            place,
            Comment {
                author: me.cloned(),
                ..copy
            },
        );
    }
}
