//! Works out what people have done on a session's issue that its agent has not been told.
//!
//! A hook, a save or a recall may be the one to tell it, so all three keep one record. Only a
//! session with hooks has that record: for any other, a save tells what it comes after.

use std::collections::HashSet;

use super::hook::HookState;
use crate::engine::Saved;
use crate::model::{Checkpoint, Comment, Holder, Marker, Notice, Recalled, SessionId, TextKey};
use crate::store::{Heard, Store};

#[derive(Debug, Default)]
pub struct News {
    pub comments: Vec<Comment>,
    /// How a person changed the checkpoint, a line for each note.
    pub edits: Vec<String>,
    /// Who has taken the issue over.
    pub successor: Option<Holder>,
}

/// Returns the news in `recalled`, which count as told from now on. `successor` holds the issue
/// that the session takes for its own.
pub fn take(
    store: &Store,
    session: &SessionId,
    recalled: &Recalled,
    successor: Option<&Holder>,
) -> News {
    update(store, session, recalled, |heard| {
        let is_edited = recalled.is_edited || Marker::of(&recalled.raw).is_none();
        let news = News {
            comments: unheard(heard, &recalled.comments),
            edits: if is_edited {
                edits(heard, &recalled.checkpoint)
            } else {
                Vec::new()
            },
            successor: successor
                .filter(|&holder| heard.successor.as_ref() != Some(holder))
                .cloned(),
        };
        heard.successor = successor.cloned();
        news
    })
}

/// Records that the agent has been shown all of `recalled`.
pub fn mark_shown(store: &Store, session: &SessionId, recalled: &Recalled) {
    if HookState::exists(store, session) {
        update(store, session, recalled, |heard| {
            unheard(heard, &recalled.comments)
        });
    }
}

/// Returns the news that a save has come after.
pub fn at_save(store: &Store, session: &SessionId, saved: &Saved) -> Vec<Notice> {
    let Some(recalled) = saved
        .recalled
        .as_ref()
        .filter(|_| HookState::exists(store, session))
    else {
        return saved
            .passed_over
            .iter()
            .cloned()
            .map(Notice::PassedOver)
            .collect();
    };
    update(store, session, recalled, |heard| {
        let edits = saved.edited.iter().map(|edited| edits(heard, edited));
        let edits: Vec<_> = edits
            .filter(|edits| !edits.is_empty())
            .map(Notice::PassedOverEdit)
            .collect();
        unheard(heard, &saved.passed_over)
            .into_iter()
            .map(Notice::PassedOver)
            .chain(edits)
            .collect()
    })
}

/// Lets `read` use the record, and then records the notes of `recalled` as known.
fn update<T>(
    store: &Store,
    session: &SessionId,
    recalled: &Recalled,
    read: impl FnOnce(&mut Heard) -> T,
) -> T {
    let before = store.heard(session, &recalled.issue);
    let mut heard = before.clone();
    let outcome = read(&mut heard);
    heard.notes = Some(notes(&recalled.checkpoint));
    if heard != before {
        store.set_heard(session, &heard);
    }
    outcome
}

/// Returns the comments that are new or edited, and records them.
fn unheard(heard: &mut Heard, comments: &[Comment]) -> Vec<Comment> {
    let is_new = |comment: &&Comment| {
        heard
            .comments
            .insert(TextKey::new(&comment.id.0, &comment.body))
    };
    comments.iter().filter(is_new).cloned().collect()
}

fn notes(checkpoint: &Checkpoint) -> Vec<(String, String)> {
    checkpoint
        .notes()
        .map(|note| (note.heading.to_owned(), note.text.to_owned()))
        .collect()
}

fn edits(heard: &Heard, checkpoint: &Checkpoint) -> Vec<String> {
    let Some(known) = &heard.notes else {
        return Vec::new();
    };
    let now = notes(checkpoint);
    let only_in = |these: &[(String, String)], those: &[(String, String)], change: &str| {
        let those: HashSet<_> = those.iter().collect();
        let lines = these.iter().filter(|note| !those.contains(note));
        lines
            .map(|(heading, text)| format!("{change} {heading}: {text}"))
            .collect::<Vec<_>>()
    };
    [
        only_in(&now, known, "added to"),
        only_in(known, &now, "removed from"),
    ]
    .concat()
}
