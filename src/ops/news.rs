//! Works out what people have done on a session's issue that its agent has not been told.
//!
//! A hook, a save or a recall may be the one to tell it, so all three share one record of what was
//! told. A session without hooks has no such record. Its saves report the comments that came since
//! the checkpoint before.

use std::collections::HashSet;

use super::hook::HookState;
use crate::engine::Saved;
use crate::format::recall::quotes;
use crate::model::{Checkpoint, Comment, Holder, Notice, Recalled, SessionId};
use crate::store::{Heard, Store};

#[derive(Debug, Default)]
pub struct News {
    pub comments: Vec<Comment>,
    /// How a person changed the checkpoint, a line for each note.
    pub edits: Vec<String>,
    /// Who has taken the issue over.
    pub successor: Option<Holder>,
}

/// Returns the news in `recalled`. `successor` is whoever has taken the session's issue over.
///
/// A comment stays news until [`mark_shown`] finds it in a text. The rest counts as told now.
pub fn take(
    store: &Store,
    session: &SessionId,
    recalled: &Recalled,
    successor: Option<&Holder>,
) -> News {
    update(store, session, recalled, |heard| {
        let is_new = |comment: &&Comment| !heard.comments.contains(&comment.key());
        let news = News {
            comments: recalled.comments.iter().filter(is_new).cloned().collect(),
            edits: edits(heard, recalled, &recalled.checkpoint),
            successor: successor
                .filter(|&holder| heard.successor.as_ref() != Some(holder))
                .cloned(),
        };
        heard.successor = successor.cloned();
        news
    })
}

/// Records that the agent has been shown `text`, which was made from `recalled`.
pub fn mark_shown(store: &Store, session: &SessionId, recalled: &Recalled, text: &str) {
    if HookState::exists(store, session) {
        let shown = recalled
            .comments
            .iter()
            .filter(|comment| quotes(text, comment));
        update(store, session, recalled, |heard| {
            heard.comments.extend(shown.map(Comment::key))
        });
    }
}

/// Returns notices of the comments and edits that came before a save, and that the agent has not seen.
pub fn at_save(store: &Store, session: &SessionId, saved: &Saved) -> Vec<Notice> {
    let comments = saved.passed_over.iter().cloned();
    let Some(recalled) = saved
        .recalled
        .as_ref()
        .filter(|_| HookState::exists(store, session))
    else {
        return comments.map(Notice::PassedOver).collect();
    };
    update(store, session, recalled, |heard| {
        let edits = saved
            .before
            .as_ref()
            .map(|before| edits(heard, recalled, before));
        let edits = edits
            .filter(|edits| !edits.is_empty())
            .map(Notice::PassedOverEdit);
        let comments = comments.filter(|comment| heard.comments.insert(comment.key()));
        comments.map(Notice::PassedOver).chain(edits).collect()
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
    heard.comments.extend(&recalled.edits);
    if heard != before {
        store.set_heard(session, &heard);
    }
    outcome
}

fn notes(checkpoint: &Checkpoint) -> Vec<(String, String)> {
    checkpoint
        .notes()
        .map(|note| (note.heading.to_owned(), note.text.to_owned()))
        .collect()
}

/// Returns how `checkpoint` differs from the notes that the agent knows, if a person is the cause.
fn edits(heard: &Heard, recalled: &Recalled, checkpoint: &Checkpoint) -> Vec<String> {
    let is_edited = recalled
        .edits
        .iter()
        .any(|edit| !heard.comments.contains(edit));
    let Some(known) = heard.notes.as_ref().filter(|_| is_edited) else {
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
