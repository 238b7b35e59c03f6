//! A drop holds until its note is written again, and removes nothing else.
//!
//! Each save adds a note of its own that nobody drops, so a checkpoint's text tells which saves it
//! has taken in. That alone decides which facts it must have. No clock or marker's history does.

use super::Verdict;
use super::final_state::FinalState;
use crate::format::parse;
use crate::model::{Checkpoint, CheckpointId, Marker, Section};
use crate::simulation::moves::{FACTS, Revision};

/// The saves that wrote or dropped something.
pub struct Revisions(Vec<RevisingSave>);

struct RevisingSave {
    id: CheckpointId,
    revision: Revision,
    /// What it posted. A save that loses a race posts again, elsewhere.
    checkpoints: Vec<Checkpoint>,
}

fn has_taken_in(checkpoint: &Checkpoint, save: &RevisingSave) -> bool {
    let note = save.id.to_string();
    checkpoint.items(Section::Context).contains(&note)
}

impl RevisingSave {
    fn surely_saw(&self, other: &Self) -> bool {
        let saw = |checkpoint| has_taken_in(checkpoint, other);
        !self.checkpoints.is_empty() && self.checkpoints.iter().all(saw)
    }

    /// A save that is posted twice can come both before and after another.
    fn posted_after(&self, other: &Self) -> bool {
        self.checkpoints
            .iter()
            .any(|checkpoint| has_taken_in(checkpoint, other))
    }

    fn may_have_seen(&self, other: &Self) -> bool {
        self.checkpoints.is_empty() || self.posted_after(other)
    }
}

impl Revisions {
    pub fn new(end: &FinalState<'_>) -> Self {
        let local = end.local.iter().map(|post| &post.comment.body);
        let posted: Vec<_> = (end.audit.unfolded.values().chain(local))
            .filter_map(|body| Some((Marker::of(body)?.id, body)))
            .collect();
        let saves = end.saves_with_notes().filter_map(|save| {
            let own = posted.iter().filter(|(id, _)| *id == save.id);
            Some(RevisingSave {
                id: save.id,
                revision: save.save_flags()?.revision?,
                checkpoints: own.map(|(_, body)| parse(body).checkpoint).collect(),
            })
        });
        Self(saves.collect())
    }

    /// Checks the facts of `checkpoint`. If a write and a drop did not see each other, either may win.
    pub fn check(&self, checkpoint: &Checkpoint, name: &str) -> Verdict {
        for fact @ (section, text) in FACTS {
            let all = |revision| self.0.iter().filter(move |save| save.revision == revision);
            let taken_in = |revision| all(revision).filter(|save| has_taken_in(checkpoint, save));
            let writes = || taken_in(Revision::Write(fact));
            let drops = || taken_in(Revision::Drop(fact));
            if checkpoint.items(section).iter().any(|item| item == text) {
                require!(
                    writes().any(|write| !drops().any(|drop| drop.surely_saw(write))),
                    "undone: {name} has {text:?}, though each write of it was dropped"
                );
            } else {
                let found_nothing = |drop: &RevisingSave| {
                    !all(Revision::Write(fact)).any(|write| drop.may_have_seen(write))
                };
                let stands = |write: &RevisingSave| {
                    drops().all(|drop| {
                        (write.surely_saw(drop) && !drop.posted_after(write)) || found_nothing(drop)
                    })
                };
                require!(
                    !writes().any(stands),
                    "overdropped: {name} lacks {text:?}, though it was written after any drop"
                );
            }
        }
        Ok(())
    }
}

pub fn every_checkpoint_has_the_right_facts(
    end: &FinalState<'_>,
    revisions: &Revisions,
) -> Verdict {
    let posts = end.posts().chain(&end.local);
    posts
        .filter(|post| post.is_checkpoint())
        .try_for_each(|post| {
            revisions.check(
                &parse(&post.comment.body).checkpoint,
                &post.id().to_string(),
            )
        })
}
