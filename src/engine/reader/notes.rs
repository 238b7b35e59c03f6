//! Turns the posts of an issue into checkpoints that are whole, and masked.

use super::{IssueView, Reader};
use crate::format::{body, checkpoint_of, parse, restore};
use crate::model::{Checkpoint, Delta, IssueRef, Marker, Post};

impl Reader<'_> {
    /// Returns the checkpoint that the next save builds on.
    pub fn newest(&self, view: &IssueView) -> Option<Checkpoint> {
        let counted = view
            .thread
            .newest()
            .map(|post| self.whole(&view.issue.at, post));
        let has_one = counted.is_some();
        let mut newest = counted.unwrap_or_default();
        self.add_missed_notes(&mut newest, view);
        (has_one || newest.has_notes()).then_some(newest)
    }

    /// Adds to `newest` the notes of concurrent saves that its writer had not read.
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
            for (section, items) in
                Delta::missing(newest, &self.whole(&view.issue.at, post)).sections
            {
                newest.edit(section, |part| part.items.extend(items));
            }
        }
    }

    /// Returns a post's checkpoint as it stands in the comment.
    pub fn posted(&self, post: &Post) -> Checkpoint {
        let mut checkpoint = checkpoint_of(post);
        self.redactor.mask_all(&mut checkpoint);
        checkpoint
    }

    /// Returns a post's checkpoint, with what it left out put back if the journal has that.
    pub fn whole(&self, at: &IssueRef, post: &Post) -> Checkpoint {
        let posted = checkpoint_of(post);
        let copy = posted
            .is_shortened()
            .then(|| self.store.journal(at, self.deadline).find(post.id()));
        let mut whole = match copy.flatten() {
            Some(copy) => restore(posted, &parse(&copy.body).checkpoint),
            None => posted,
        };
        self.redactor.mask_all(&mut whole);
        whole
    }
}
