//! A clean issue and clean comments, for tests to spoil one thing at a time.

use std::path::Path;

use jiff::Timestamp;

use super::Finding;
use crate::format::{Templates, event_comment};
use crate::model::testing::saved;
use crate::model::{
    Account, CheckpointId, Comment, CommentId, Event, Issue, IssueRef, Marker, Section, SessionId,
    Thread,
};
use crate::redact::Redactor;

pub fn redactor() -> Redactor {
    Redactor::new(&[], [], Path::new("/repo"), None)
}

pub fn token() -> String {
    format!("ghp_{}", "a1B2".repeat(9))
}

pub fn names(findings: &[Finding]) -> String {
    Vec::from_iter(findings.iter().map(|finding| finding.rule.name())).join(" ")
}

pub fn issue() -> Issue {
    Issue {
        at: IssueRef::local(7.into()),
        url: None,
        title: "Refresh-token rotation".to_owned(),
        body: "Rotate refresh tokens on every use, so that a stolen one stops working.".to_owned(),
        author: Some(Account::new("owner")),
        created: Timestamp::UNIX_EPOCH,
        updated: Timestamp::UNIX_EPOCH,
        open: true,
        locked: false,
        is_confidential: false,
        labels: Vec::new(),
        assignees: Vec::new(),
        comments: 0,
    }
}

/// Returns a checkpoint whose RESUME line names `issue`.
pub fn checkpoint(issue: &str, marker: Option<&Marker>) -> String {
    let notes = saved(&[(Section::Next, "Rotate in api/auth.py")]);
    Templates::whole(&notes, issue, marker)
}

/// Returns a checkpoint by a session that has read no other comment.
pub fn save(session: &str) -> String {
    checkpoint("7", Some(&marker(session, Event::Checkpoint)))
}

pub fn event(session: &str, event: Event) -> String {
    event_comment(&marker(session, event), "")
}

fn marker(session: &str, event: Event) -> Marker {
    let session = SessionId::parse(session).unwrap();
    Marker::new(CheckpointId::random(), fastrand::u32(..), event, session)
}

/// Folds `(author, body)` pairs, trusting everyone but `stranger`.
pub fn thread(comments: &[(&str, String)]) -> Thread {
    let comment = |(index, (author, body)): (usize, &(&str, String))| Comment {
        id: CommentId(index.to_string()),
        author: Some(Account::new(author)),
        body: body.clone(),
        created: Timestamp::UNIX_EPOCH,
        url: None,
        is_internal: false,
        is_edited: false,
    };
    let comments = comments.iter().enumerate().map(comment).collect();
    crate::format::thread_of(comments, |comment| {
        comment.author != Some(Account::new("stranger"))
    })
}
