//! One issue a session, and one session an issue.

use std::collections::HashSet;

use super::Verdict;
use super::final_state::{FinalState, accepted, writer};
use crate::clients::Moment;
use crate::model::{EXPIRY, Event, Holder};
use crate::simulation::moves::MoveKind;
use crate::simulation::scenario::MAX_SKEW;

/// Judged by what the users asked for, not by what the markers say.
pub fn claims_change_hands_by_the_rules(end: &FinalState<'_>) -> Verdict {
    let asked = |holder: &Holder, what: fn(&MoveKind) -> bool| {
        let mut invocations = end.invocations.iter();
        invocations.any(|asked| end.holder_of(asked) == *holder && what(&asked.command.kind))
    };
    for (_, thread) in &end.issues {
        let accepted: Vec<_> = accepted(thread).collect();
        for [before, post] in accepted.array_windows() {
            let ((old, last), (new, marker)) = (writer(before).unwrap(), writer(post).unwrap());
            let silence = post.comment.created.duration_since(before.comment.created);
            let is_over = silence >= EXPIRY - MAX_SKEW
                || asked(&old, |kind| matches!(kind, MoveKind::Hook(Moment::End)));
            require!(
                old == new
                    || last.event.releases()
                    || (old.account == new.account && is_over)
                    || (marker.takeover && asked(&new, MoveKind::is_takeover)),
                "intruded: {} of {new} counts on the issue of {old}",
                marker.id
            );
        }
    }
    Ok(())
}

pub fn issues_are_opened_and_closed_for_a_reason(end: &FinalState<'_>) -> Verdict {
    let (mut keys, mut holders) = (HashSet::new(), HashSet::new());
    for (issue, thread) in &end.issues {
        let (id, is_retired) = (&issue.at.id, issue.title.starts_with("Duplicate of"));
        let is_finished = accepted(thread)
            .filter_map(writer)
            .any(|(_, marker)| matches!(marker.event, Event::Complete | Event::Continue(_)));
        require!(
            issue.open || is_retired || is_finished,
            "closed: issue {id} was not finished"
        );
        let key = issue
            .body
            .rsplit_once("key=")
            .and_then(|(_, rest)| rest.split(' ').next());
        require!(
            is_retired || keys.insert((key, &issue.author)),
            "duplicate: issue {id} repeats another"
        );
        // Two clones that share an id cannot know what the other has moved to.
        let holder = thread
            .holder()
            .filter(|holder| issue.open && holder.session.as_str() != "api");
        require!(
            holder.is_none_or(|holder| holders.insert(holder.to_string())),
            "two issues: the holder of {id} holds another"
        );
    }
    Ok(())
}
