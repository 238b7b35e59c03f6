//! The store's small records: sessions, what drafts became, and reading positions.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::Result;
use crate::model::{Account, CheckpointId, Comment, Cursor, IssueId, IssueRef, Place, SessionId};
use crate::system::clock::Deadline;
use crate::system::disk::Durability;
use crate::text::digest;

/// What this clone knows of a session. The tracker's comments, not this, decide who holds an issue.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// When its present task began.
    pub began: Option<Timestamp>,
    pub held: Option<IssueRef>,
    pub recalled: Option<IssueRef>,
    /// Whether another account held that issue at the time.
    pub is_recalled_foreign: bool,
    /// The issues that it says it opened.
    pub created: Vec<IssueId>,
    /// Whether a hook saw it end, which makes its issue available at once.
    pub ended: bool,
    /// Whether it has used the Progress section, which costs a diff at each save.
    pub reports_progress: bool,
    pub last_automatic: Option<Timestamp>,
    /// When it last saved or claimed by its own choice.
    pub last_request: Option<Timestamp>,
    /// Whether it has released or completed its issue, and begun nothing since.
    pub has_let_go: bool,
    /// The session whose checkpoint it went on from.
    pub follows: Option<SessionId>,
}

impl Session {
    /// Whether it has merely read another account's issue, which hooks must not take for its work.
    pub fn is_onlooker(&self) -> bool {
        self.recalled.is_some() && self.is_recalled_foreign && self.last_request.is_none()
    }

    /// Whether its issue is only where hooks have put its state, so that a recall may replace it.
    pub fn holds_stand_in(&self) -> bool {
        self.last_request.is_none()
            && self
                .held
                .as_ref()
                .is_some_and(|held| held.place == Place::Local)
    }
}

/// What became of an issue that had only a key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DraftState {
    /// We asked for it to be created, and do not know the answer.
    Creating {
        place: Place,
        /// When the server must be done with the request.
        over: Timestamp,
    },
    Became(IssueRef),
}

/// Where reading an issue's comments can start without changing the result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub cursor: Cursor,
    /// How many comments come before it.
    pub skipped: usize,
}

/// A comment of ours that the tracker's list has not shown yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub comment: Comment,
    /// The issue's count of comments, with this one.
    pub count: usize,
    /// By this machine's clock, which may be far from the tracker's.
    pub time: Timestamp,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmark {
    pub start: Option<Position>,
    pub written: Vec<Written>,
}

/// Returns a file name for a session, whatever characters its id has.
pub(super) fn session_name(session: &SessionId) -> String {
    digest(session.as_str())
}

pub(super) fn place_name(place: &Place) -> String {
    match place {
        Place::Local => "local".to_owned(),
        Place::Remote(remote) => digest(&format!("{} {}", remote.api, remote.project)),
    }
}

fn session_file(session: &SessionId) -> String {
    format!("sessions/{}.json", session_name(session))
}

fn bookmark_file(issue: &IssueRef) -> String {
    format!(
        "cache/bookmarks/{}-{}.json",
        place_name(&issue.place),
        issue.id
    )
}

fn forwarding_file(issue: &IssueRef) -> String {
    format!("cache/moved/{}-{}.json", place_name(&issue.place), issue.id)
}

fn account_file(place: &Place) -> String {
    format!("cache/accounts/{}.json", place_name(place))
}

impl Store {
    pub fn session(&self, id: &SessionId) -> Result<Session> {
        Ok(self.read(&session_file(id))?.unwrap_or_default())
    }

    /// Changes a session's record under a lock, and returns it as changed.
    pub fn update_session(
        &self,
        id: &SessionId,
        deadline: Deadline,
        change: impl FnOnce(&mut Session),
    ) -> Result<Session> {
        let _lock = self.lock("sessions", deadline)?;
        let before = self.session(id)?;
        let mut session = before.clone();
        change(&mut session);
        if session != before {
            // If a power cut takes it, the session's issue is found on the tracker.
            self.write(&session_file(id), &session, Durability::Cache)?;
        }
        Ok(session)
    }

    pub fn draft_state(&self, key: &IssueId) -> Result<Option<DraftState>> {
        self.read(&format!("drafts/{key}.json"))
    }

    pub fn set_draft_state(&self, key: &IssueId, draft_state: Option<&DraftState>) -> Result<()> {
        let name = format!("drafts/{key}.json");
        match draft_state {
            Some(draft_state) => self.write(&name, draft_state, Durability::Durable),
            None => crate::system::disk::remove(&self.path(&name)),
        }
    }

    pub fn bookmark(&self, issue: &IssueRef) -> Bookmark {
        self.cached(&bookmark_file(issue)).unwrap_or_default()
    }

    pub fn set_bookmark(&self, issue: &IssueRef, bookmark: &Bookmark) {
        self.cache(&bookmark_file(issue), bookmark);
    }

    /// Returns where `issue` was last found, if it had moved or continued.
    pub fn forwarding(&self, issue: &IssueRef) -> Option<IssueRef> {
        self.cached(&forwarding_file(issue))
    }

    pub fn set_forwarding(&self, issue: &IssueRef, now_at: &IssueRef) {
        if self.forwarding(issue).as_ref() != Some(now_at) {
            self.cache(&forwarding_file(issue), now_at);
        }
    }

    /// Returns where a save was posted, if another process did that for it.
    pub fn receipt(&self, id: CheckpointId) -> Option<IssueRef> {
        self.cached(&format!("cache/receipts/{id}.json"))
    }

    pub fn set_receipt(&self, id: CheckpointId, issue: &IssueRef) {
        self.cache(&format!("cache/receipts/{id}.json"), issue);
    }

    /// Returns the account that our writes appeared under, for a token that may not ask.
    pub fn learned_account(&self, place: &Place) -> Option<Account> {
        self.cached(&account_file(place))
    }

    pub fn learn_account(&self, place: &Place, account: &Account) {
        self.cache(&account_file(place), account);
    }

    fn cached<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.read(name).ok().flatten()
    }

    /// A cache that cannot be written costs only time, and must not fail a recall.
    fn cache<T: Serialize>(&self, name: &str, value: &T) {
        let _ = self.write(name, value, Durability::Cache);
    }
}
