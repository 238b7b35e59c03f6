//! One request in the outbox: what was asked, where it goes, and how far it has got.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Position;
use crate::error::{Error, Kind};
use crate::model::{
    Checkpoint, CheckpointId, Comment, Delta, Event, Heading, IssueArg, IssueId, IssueRef, Marker,
    Observation, Place, SessionId, TextKey,
};
use crate::redact::Redacted;

/// A session's request to save, claim, release or complete.
#[derive(Debug, Clone)]
pub struct Request {
    pub id: CheckpointId,
    pub event: Event,
    pub given: Given,
    pub delta: Redacted<Delta>,
    pub seen: Redacted<Observation>,
    pub takeover: bool,
    /// Whether a hook is asking. Such a save is rate-limited, and a later checkpoint may replace it
    /// in the outbox.
    pub automatic: bool,
    /// Whether the session ends with it.
    pub ended: bool,
}

/// The issues that a request names, in the user's words. Reading them takes a working config.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Given {
    pub issue: IssueArg,
    /// Issues that the session says it has opened.
    pub created: Vec<String>,
    /// Whether the user may have named another issue, which was not stored.
    pub is_guess: bool,
}

/// An issue that is yet to be chosen or created.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// Names the draft until the issue exists, and still leads to the issue afterwards.
    pub key: IssueId,
    /// The destination at the time of saving.
    pub place: Place,
    /// Whether it must be a new issue.
    pub fresh: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Issue(IssueRef),
    Draft(Draft),
}

impl Target {
    pub fn new_draft(place: Place, fresh: bool) -> Self {
        let key = IssueId::random_key();
        Self::Draft(Draft { key, place, fresh })
    }

    pub fn place(&self) -> &Place {
        match self {
            Self::Issue(issue) => &issue.place,
            Self::Draft(draft) => &draft.place,
        }
    }

    /// Returns the address that `recall` takes for it.
    pub fn address(&self) -> IssueRef {
        match self {
            Self::Issue(issue) => issue.clone(),
            Self::Draft(draft) => IssueRef::local(draft.key.clone()),
        }
    }
}

/// A write that may have happened. It is on disk before the request is sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub time: Timestamp,
    /// When the server must be done with it.
    pub over: Timestamp,
    /// Where to start looking for it.
    pub start: Option<Position>,
    /// The issue's count of comments before it.
    pub count: usize,
    /// The whole checkpoint, if the comment had to leave something out.
    pub whole: Option<String>,
}

/// Why an entry is still here.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub message: String,
    pub hint: String,
    /// Whether its target will not take it. It then goes wherever the session saves next.
    pub parked: bool,
    /// Set if the tracker will not take its text. It is then parked too, but follows no later save.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejection: Option<Rejection>,
}

/// Where a rejected entry stands among its session's saves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rejection {
    /// The session has asked for nothing since.
    Newest,
    /// A later request has gone ahead of it.
    Overtaken,
}

impl Problem {
    pub fn new(error: &Error, parked: bool) -> Self {
        Self {
            message: error.message.clone(),
            hint: error.hint.clone(),
            parked,
            rejection: (error.kind == Kind::Rejected).then_some(Rejection::Newest),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: CheckpointId,
    pub nonce: u32,
    pub event: Event,
    /// What the user named, until that has been looked up. `target` is only a key meanwhile.
    #[serde(default)]
    pub given: Option<Given>,
    pub target: Target,
    pub delta: Redacted<Delta>,
    pub seen: Redacted<Observation>,
    /// Issues that the session says it has just opened.
    pub created: Vec<IssueId>,
    pub takeover: bool,
    pub automatic: bool,
    pub ended: bool,
    /// A whole checkpoint from another issue, which this one starts from.
    pub seed: Option<Redacted<String>>,
    /// The heading of that other issue. It is used only where the target has none.
    #[serde(default)]
    pub heading: Redacted<Heading>,
    /// People's comments that this clone had read when a save with drops was queued.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_comments: Vec<TextKey>,
    /// Its notes with their dates, if it was posted once and lost a race for the claim. The winner may
    /// have taken them in, and dropped some, before it is posted again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub posted_notes: Vec<(TextKey, Timestamp)>,
    /// The full issue that the target continues.
    pub continues: Option<IssueRef>,
    pub attempt: Option<Attempt>,
    pub problem: Option<Problem>,
    /// The last request that has gone ahead of it, since it was rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overtaken_by: Option<CheckpointId>,
    /// Whether it is being delivered by a later run than the one that saved it.
    #[serde(skip)]
    pub is_late: bool,
    /// Whether a `complete` is waiting behind it, so that a closed issue may take it too.
    #[serde(skip)]
    pub is_finishing: bool,
    /// Its name in the outbox, once it is there.
    #[serde(skip)]
    pub file: Option<String>,
}

impl From<Request> for Entry {
    fn from(request: Request) -> Self {
        Self {
            id: request.id,
            nonce: fastrand::u32(..),
            event: request.event,
            target: Target::new_draft(Place::Local, request.given.issue == IssueArg::New),
            given: Some(request.given),
            delta: request.delta,
            seen: request.seen,
            created: Vec::new(),
            takeover: request.takeover,
            automatic: request.automatic,
            ended: request.ended,
            seed: None,
            heading: Redacted::default(),
            known_comments: Vec::new(),
            continues: None,
            attempt: None,
            problem: None,
            overtaken_by: None,
            posted_notes: Vec::new(),
            is_late: false,
            is_finishing: false,
            file: None,
        }
    }
}

impl Entry {
    /// Returns the notes to apply to `base`.
    pub fn delta_for(&self, base: Option<&Checkpoint>) -> Cow<'_, Delta> {
        base.map_or(Cow::Borrowed(&self.delta), |base| {
            base.without_dropped(&self.delta, &self.posted_notes)
        })
    }

    pub fn session(&self) -> &SessionId {
        &self.seen.session
    }

    pub fn marker(&self) -> Marker {
        Marker {
            client: self.seen.client.clone(),
            takeover: self.takeover,
            automatic: self.automatic,
            late: self.is_late,
            ended: self.ended,
            ..Marker::new(
                self.id,
                self.nonce,
                self.event.clone(),
                self.session().clone(),
            )
        }
    }

    /// Returns the issue as the user gave it, if that has not been looked up yet.
    pub fn issue_arg(&self) -> Option<&IssueArg> {
        self.given.as_ref().map(|given| &given.issue)
    }

    /// Whether it waits for the lookup of `--issue` or `--new`.
    pub fn names_another_issue(&self) -> bool {
        matches!(self.issue_arg(), Some(IssueArg::Named(_) | IssueArg::New))
    }

    /// Format 1 parked a request that it could not address on a local draft, and did not
    /// store which issue the user had named.
    pub(super) fn migrated(mut self) -> Self {
        if self.given.is_none()
            && self.is_parked()
            && matches!(&self.target, Target::Draft(draft) if draft.place == Place::Local)
        {
            let created = self.created.iter().map(IssueId::to_string).collect();
            self.given = Some(Given {
                issue: IssueArg::Own,
                created,
                is_guess: true,
            });
        }
        self
    }

    /// Returns the notes that give a new issue its title and first paragraph.
    pub fn opening(&self) -> Delta {
        let mut delta = Delta::clone(&self.delta);
        delta.title = delta.title.or(self.heading.title.clone());
        delta.summary = delta.summary.or(self.heading.summary.clone());
        delta
    }

    /// Returns those of `comments` that were there when it was saved. Once it has waited in the
    /// outbox, its drops must not hit a later one. The two clocks may differ, so one that this clone
    /// had read counts whatever its time.
    pub fn comments_before(&self, comments: &[Comment]) -> Vec<Comment> {
        let saved = self.seen.time.instant().as_second();
        comments
            .iter()
            .filter(|comment| {
                comment.created.as_second() <= saved || self.known_comments.contains(&comment.key())
            })
            .cloned()
            .collect()
    }

    /// Whether it has no issue to go to, because its issue refused it or has not been looked up
    /// yet.
    pub fn is_parked(&self) -> bool {
        self.given.is_some() || self.problem.as_ref().is_some_and(|problem| problem.parked)
    }

    pub fn rejection(&self) -> Option<Rejection> {
        self.problem.as_ref()?.rejection
    }

    /// Whether dropping it would lose nothing that anyone wrote or asked to keep.
    pub fn is_expendable(&self) -> bool {
        let is_bare = self.automatic || (self.event != Event::Checkpoint && self.delta.is_empty());
        is_bare && self.seed.is_none()
    }
}
