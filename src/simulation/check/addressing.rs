//! Notes, titles and completions go to the issue that the user meant.

use jiff::SignedDuration;

use super::Verdict;
use super::final_state::{FinalState, accepted, writer};
use crate::format::{body, escape, parse};
use crate::model::{Event, Issue, IssueId, Post, Thread};
use crate::simulation::ledger::{Invocation, title_of};
use crate::simulation::machine::TASK_BRANCH;
use crate::simulation::moves::IssueFlag;
use crate::simulation::scenario::MAX_LAG;

/// An issue is closed only if it is full, a duplicate or completed. This checks the last kind.
pub fn complete_ends_only_the_issue_that_was_meant(end: &FinalState<'_>) -> Verdict {
    for (issue, thread) in &end.issues {
        let id = &issue.at.id;
        for post in accepted(thread).filter(|post| writer(post).unwrap().1.event == Event::Complete)
        {
            let asked = end.invocations.iter().find(|asked| asked.id == post.id());
            let is_meant = asked.is_some_and(|asked| match asked.save_flags() {
                Some(flags) if flags.completes => match flags.issue {
                    IssueFlag::Number(named) => end.leads_to(&named.into(), id),
                    _ => is_sessions_own(end, asked, id, post),
                },
                _ => false,
            });
            require!(
                is_meant,
                "miscompleted: {} was not meant for issue {id}",
                post.id()
            );
        }
    }
    Ok(())
}

/// Whether a command with no `--issue`, whose comment is `post`, had a reason to choose `chosen`.
///
/// The reasons are those of "Choice of issue" in `docs/sessions.md`.
fn is_sessions_own(
    end: &FinalState<'_>,
    asked: &Invocation,
    chosen: &IssueId,
    post: &Post,
) -> bool {
    let me = end.holder_of(asked);
    let is_mine_or_my_branchs = |earlier: &Post| {
        let (holder, _) = writer(earlier).unwrap();
        let is_on_branch =
            || parse(&earlier.comment.body).checkpoint.branch_name() == Some(TASK_BRANCH);
        earlier.comment.id.0 < post.comment.id.0
            && (holder == me || (holder.account == me.account && is_on_branch()))
    };
    let is_linked = |(issue, thread): &(Issue, Thread)| {
        let has_named_it = |other: &Invocation| {
            other.has_actor_of(asked)
                && other.began <= post.comment.created + SignedDuration::from_secs(1)
                && other.command.kind.issue() == issue.at.id.number()
        };
        body::is_opened_by(&issue.body, &me.session)
            || accepted(thread).any(is_mine_or_my_branchs)
            || end.invocations.iter().any(has_named_it)
    };
    let mut issues = end.issues.iter();
    issues.any(|first| end.leads_to(&first.0.at.id, chosen) && is_linked(first))
}

pub fn notes_land_on_the_named_issue(end: &FinalState<'_>) -> Verdict {
    for save in end.saves_with_notes() {
        let (Some(named), Some((issue, post))) = (save.command.kind.issue(), end.landing(save.id))
        else {
            continue;
        };
        let (was_missing, named) = (named > save.issues_before, named.into());
        require!(
            end.leads_to(&named, &issue.at.id)
                || was_missing
                || may_have_refused(end, &named, save, post),
            "misdirected: {} was for issue {named}, and is on {}",
            save.id,
            issue.at.id
        );
    }
    Ok(())
}

pub fn notes_for_a_new_issue_land_on_no_old_one(end: &FinalState<'_>) -> Verdict {
    let is_for_new = |save: &&Invocation| save.save_flags().unwrap().issue == IssueFlag::New;
    for save in end.saves_with_notes().filter(is_for_new) {
        let Some((issue, post)) = end.landing(save.id) else {
            continue;
        };
        // Another session can claim the new issue by its number before its first comment.
        let was_refused =
            || opened_since(end, save).any(|new| may_have_refused(end, new, save, post));
        require!(
            issue.at.id.number() > Some(save.issues_before) || was_refused(),
            "misdirected: {} was for a new issue, and is on {}",
            save.id,
            issue.at.id
        );
    }
    Ok(())
}

pub fn a_title_renames_only_its_own_issue(end: &FinalState<'_>) -> Verdict {
    for renaming in &end.audit.renamings {
        let (id, title) = (&renaming.issue, escape::read_title(&renaming.to));
        let Some(save) = end
            .invocations
            .iter()
            .find(|save| title_of(save.id) == title)
        else {
            continue;
        };
        let is_meant = match save.command.kind.issue() {
            Some(named) => end.leads_to(&named.into(), id),
            None => opened_since(end, save).any(|new| end.leads_to(new, id)),
        };
        // An issue with no title takes one from the first notes that reach it.
        require!(
            is_meant || body::is_untitled(&renaming.from),
            "renamed: issue {id} got the title of {}",
            save.id
        );
    }
    Ok(())
}

/// Returns the issues that the session of `save` has opened since that began.
///
/// Earlier notes that were refused go ahead of a `save --new`, so the first comment and the
/// first title of its issue need not be its own.
fn opened_since<'a>(
    end: &'a FinalState<'_>,
    save: &Invocation,
) -> impl Iterator<Item = &'a IssueId> {
    let me = end.holder_of(save);
    let issues = end.issues.iter().skip(save.issues_before as usize);
    issues
        .map(|(issue, _)| issue)
        .filter(move |issue| {
            issue.author.as_ref() == Some(&me.account)
                && body::is_opened_by(&issue.body, &me.session)
        })
        .map(|issue| &issue.at.id)
}

/// Whether `first` or a continuation of it could refuse `save`, at some time between the
/// start of that save and its arrival elsewhere as `landed`.
fn may_have_refused(
    end: &FinalState<'_>,
    first: &IssueId,
    save: &Invocation,
    landed: &Post,
) -> bool {
    // A list may show the past, and a comment's time is rounded down to a second.
    let second = SignedDuration::from_secs(1);
    let (from, until) = (
        save.began - MAX_LAG - second,
        landed.comment.created + second,
    );
    let me = end.holder_of(save);
    end.with_continuations(first)
        .into_iter()
        .any(|(issue, thread)| {
            // A full issue is closed too, but refuses only while its pointer is not listed.
            let has_late_pointer = accepted(thread).any(|post| {
                matches!(writer(post).unwrap().1.event, Event::Continue(_))
                    && post.comment.created >= from
            });
            let was_closed = end.audit.closed.get(&issue.at.id).is_some_and(|&closed| {
                closed <= until
                    && (thread.continued.is_none() || closed >= from || has_late_pointer)
            });
            let (old, recent): (Vec<_>, Vec<_>) = accepted(thread)
                .filter(|post| post.comment.id.0 < landed.comment.id.0)
                .partition(|post| post.comment.created < from);
            let was_held = old
                .last()
                .and_then(|post| writer(post))
                .is_some_and(|(holder, marker)| holder != me && !marker.event.releases());
            let had_a_rival = recent.iter().any(|post| writer(post).unwrap().0 != me);
            was_closed || had_a_rival || (was_held && !save.command.kind.is_takeover())
        })
}
