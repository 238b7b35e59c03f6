//! Every clone reads the same holder, and the newest checkpoint is enough.

use super::Verdict;
use super::drops::Revisions;
use super::final_state::{FinalState, writer};
use super::remarks;
use crate::engine::{CommentRange, Reader, Recaller, Services};
use crate::model::{CheckpointId, Event, Issue, Post, Section, Thread};

pub fn readers_agree_and_recall_every_note(end: &FinalState<'_>, revisions: &Revisions) -> Verdict {
    let newcomer = end.scenario.newcomer();
    for machine in end.scenario.machines.iter().chain([&newcomer]) {
        machine.inspect(|services| {
            let mut issues = end.issues.iter();
            issues.try_for_each(|(issue, thread)| {
                reads_the_truth(end, revisions, services, issue, thread)
            })
        })?;
    }
    Ok(())
}

fn reads_the_truth(
    end: &FinalState<'_>,
    revisions: &Revisions,
    services: &Services<'_>,
    issue: &Issue,
    thread: &Thread,
) -> Verdict {
    let (reader, id) = (Reader::new(services), &issue.at.id);
    let mut view = reader.read_one(&issue.at, &CommentRange::Recent).unwrap();
    let holder = view.thread.holder();
    require!(
        holder == thread.holder(),
        "split: a reader has {holder:?} as the holder of {id}"
    );
    let notes = notes_of(end, thread);
    remarks::stand_until_they_are_dropped(end, thread, &notes, view.talk())?;
    if view.thread.continued.is_some() {
        view = reader.read(&issue.at, &CommentRange::Recent).unwrap();
    }
    let recalled = Recaller::new(services).assemble(&issue.at, Some(&view), &[]);
    let checkpoint = recalled
        .map(|recalled| recalled.checkpoint)
        .unwrap_or_default();
    for note in notes {
        require!(
            checkpoint
                .items(Section::Context)
                .contains(&note.to_string()),
            "forgotten: issue {id} no longer recalls {note}"
        );
    }
    revisions.check(&checkpoint, &format!("the recall of issue {id}"))
}

/// Returns the notes that count on an issue, or were posted there and are in no outbox and
/// on no other issue.
fn notes_of(end: &FinalState<'_>, thread: &Thread) -> Vec<CheckpointId> {
    let belongs = |note: &CheckpointId| {
        let is_here_only = || !end.is_queued(*note) && end.landing(*note).is_none();
        let mut posts = thread.posts.iter();
        posts.any(|post| post.id() == *note && (post.is_checkpoint() || is_here_only()))
    };
    let saves = end.saves_with_notes();
    let mut notes: Vec<_> = saves.map(|save| save.id).filter(belongs).collect();
    // The known limit: a save that lands after the pointer to a continuation stays where it is.
    let is_pointer = |post: &Post| {
        post.is_accepted()
            && writer(post).is_some_and(|(_, marker)| matches!(marker.event, Event::Continue(_)))
    };
    for late in thread.posts.iter().skip_while(|post| !is_pointer(post)) {
        notes.retain(|note| *note != late.id());
    }
    notes
}
