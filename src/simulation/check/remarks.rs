//! A teammate's comment reaches every reader until a save drops it, and none after that.

use jiff::SignedDuration;

use super::Verdict;
use super::final_state::FinalState;
use crate::model::{CheckpointId, Comment, Thread};
use crate::simulation::ledger::Invocation;
use crate::simulation::moves::{REMARKS, Revision};
use crate::simulation::scenario::MAX_LAG;

/// `saves` are those whose notes belong to `thread`. `shown` is what one reader is given.
pub fn stand_until_they_are_dropped(
    end: &FinalState<'_>,
    thread: &Thread,
    saves: &[CheckpointId],
    shown: &[Comment],
) -> Verdict {
    for text in REMARKS {
        let mut comments = thread.posts.iter().map(|post| &post.comment);
        let Some(remark) = comments.find(|comment| comment.body == text) else {
            continue;
        };
        let names_it = |save: &&Invocation| {
            save.save_flags().unwrap().revision == Some(Revision::DropRemark(text))
        };
        let mut drops = end.saves_with_notes().filter(names_it);
        if shown.contains(remark) {
            // A comment's time is rounded down to a second.
            let listed = remark.created + MAX_LAG + SignedDuration::from_secs(1);
            // A queued drop spares a comment that its clone has not read, if that is later by its clock.
            let is_sure = |drop: &Invocation| {
                let skew = end.scenario.machines[drop.command.clone].skew;
                drop.began + skew.min(SignedDuration::ZERO) >= listed
            };
            require!(
                !drops.any(|drop| saves.contains(&drop.id) && is_sure(drop)),
                "unsilenced: the comment {text:?} is shown, though it was dropped"
            );
        } else {
            require!(
                drops.next().is_some(),
                "unheard: the comment {text:?} is not shown, though nobody dropped it"
            );
        }
    }
    Ok(())
}
