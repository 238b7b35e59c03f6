//! Turns the posts of an issue into checkpoints that are whole, and masked.

use super::{IssueView, Reader};
use crate::format::{body, checkpoint_of, parse, restore};
use crate::model::{Checkpoint, Marker, Post};

impl Reader<'_> {
    /// Returns the checkpoint that the next save builds on.
    pub fn newest(&self, view: &IssueView) -> Option<Checkpoint> {
        let counted = view.thread.newest().map(|post| self.whole(view, post));
        let has_one = counted.is_some();
        let mut newest = counted.unwrap_or_default();
        self.add_missed_notes(&mut newest, view);
        (has_one || newest.has_notes()).then_some(newest)
    }

    /// Brings into `newest` what was added and dropped by concurrent saves that its writer had not read.
    pub fn add_missed_notes(&self, newest: &mut Checkpoint, view: &IssueView) {
        // A session that lost a race for the claim was told so, and takes its notes elsewhere.
        // Only those whose writers were told "saved" belong here.
        let was_acknowledged = |post: &&Post| {
            let is_opener = |marker: &Marker| {
                marker.saw.is_none()
                    && post.comment.author == view.issue.author
                    && body::is_opened_by(&view.issue.body, &marker.session)
            };
            post.is_checkpoint()
                || view.thread.was_overtaken(post)
                || post.marker.as_ref().is_some_and(is_opener)
        };
        for post in view.thread.missed().filter(was_acknowledged) {
            newest.merge(&self.whole(view, post));
        }
    }

    /// Returns a post's checkpoint as it stands in the comment.
    pub fn posted(&self, post: &Post) -> Checkpoint {
        let mut checkpoint = checkpoint_of(post);
        self.redactor.mask_all(&mut checkpoint);
        checkpoint
    }

    /// Returns a post's checkpoint, with what it left out put back if the journal has that.
    pub fn whole(&self, view: &IssueView, post: &Post) -> Checkpoint {
        let mut whole = checkpoint_of(post);
        if whole.history.is_empty() {
            recover_history(&mut whole, view, post);
        }
        if whole.is_shortened() {
            // Another clone's checkpoint leaves out the same old notes as our last one did.
            let journal = self.store.journal(&view.issue.at, self.deadline);
            if let Some(copy) = journal.find(post.id()).or_else(|| journal.newest()) {
                whole = restore(whole, &parse(&copy.body).checkpoint);
            }
        }
        self.redactor.mask_all(&mut whole);
        whole
    }
}

/// The first release keeps no history, nor does a person who writes a checkpoint by hand. So take
/// it from the last checkpoint that has one.
fn recover_history(checkpoint: &mut Checkpoint, view: &IssueView, post: &Post) {
    let checkpoints = view.thread.checkpoints().rev();
    let mut is_by_hand = false;
    for earlier in checkpoints.skip_while(|other| other.comment.id != post.comment.id) {
        if earlier.has_history() {
            let earlier = checkpoint_of(earlier);
            // A person who deletes a rule means it.
            if !is_by_hand {
                checkpoint.take_rules_of(&earlier);
            }
            return checkpoint.take_history_of(&earlier);
        }
        is_by_hand = is_by_hand || earlier.is_by_hand();
    }
}
