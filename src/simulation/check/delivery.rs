//! Each save arrives once and in order, or stays with its user. None is posted without consent.

use std::collections::HashSet;

use super::Verdict;
use super::final_state::{FinalState, writer};
use crate::engine::Delivery;
use crate::simulation::ledger::SaveAnswer;

pub fn nothing_is_posted_twice(end: &FinalState<'_>) -> Verdict {
    let (mut writes, mut counted) = (HashSet::new(), HashSet::new());
    for post in end.posts() {
        let Some((_, marker)) = writer(post).filter(|(_, marker)| marker.event.is_checkpoint())
        else {
            continue;
        };
        require!(
            writes.insert((marker.id, marker.nonce)),
            "doubled: {} was posted twice",
            marker.id
        );
        require!(
            !post.is_checkpoint() || counted.insert(marker.id),
            "doubled: {} counts twice",
            marker.id
        );
    }
    Ok(())
}

pub fn nothing_is_public_without_consent(end: &FinalState<'_>) -> Verdict {
    let leaks = &end.audit.leaks;
    require!(leaks.is_empty(), "leaked: {}", leaks[0]);
    Ok(())
}

pub fn failed_saves_are_kept_or_handed_back(end: &FinalState<'_>) -> Verdict {
    for save in end.saves_with_notes() {
        require!(
            save.answer != Some(SaveAnswer::Failed),
            "dropped: {} was neither kept nor handed back",
            save.id
        );
    }
    Ok(())
}

pub fn saves_arrive_or_are_kept(end: &FinalState<'_>) -> Verdict {
    for entry in &end.outbox {
        // With every config mended, only an issue's refusal can keep an entry here.
        require!(
            entry.is_parked() && entry.given.is_none(),
            "stuck: {} is still queued: {:?}",
            entry.id,
            entry.problem
        );
    }
    for save in end.saves_with_notes() {
        let id = save.id;
        let was_told = |delivery| save.answer == Some(SaveAnswer::Acknowledged(delivery));
        require!(
            !was_told(Delivery::Unchanged),
            "misreported: {id} was called unchanged"
        );
        if end.landing(id).is_some() {
            continue;
        }
        if end.is_queued(id) {
            require!(
                !was_told(Delivery::Posted),
                "misreported: {id} was called posted"
            );
        } else if save.is_binding() {
            // A save that a takeover overtook is there too; `recall` must then give its notes.
            let mut posts = end.posts().chain(&end.local);
            require!(posts.any(|post| post.id() == id), "lost: {id} is nowhere");
        }
    }
    Ok(())
}

/// Two saves that ran at the same time have no order to keep.
pub fn saves_arrive_in_order(end: &FinalState<'_>) -> Verdict {
    let landed: Vec<_> = end
        .saves_with_notes()
        .filter_map(|save| Some((save, &end.landing(save.id)?.1.comment.id.0)))
        .collect();
    for (first, first_comment) in &landed {
        for (second, second_comment) in &landed {
            let is_ordered = first.has_actor_of(second) && first.ended_before(second);
            require!(
                !is_ordered || first_comment < second_comment,
                "disordered: {} came after the later save {}",
                first.id,
                second.id
            );
        }
    }
    Ok(())
}
