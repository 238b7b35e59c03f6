//! The store's small records: what drafts became, which issues are confidential, and where to
//! start reading an issue's comments.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::Result;
use crate::model::{Account, CheckpointId, Comment, Cursor, IssueId, IssueRef, Place, SessionId};

use crate::system::disk::Durability;
use crate::text::digest;

const SET_UP_FILE: &str = "cache/set-up.json";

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
    /// The first release's `start` is not used, as that release kept no `talk`.
    #[serde(rename = "start_2")]
    pub start: Option<Position>,
    pub written: Vec<Written>,
    /// The trusted people's comments that stood at the last read, masked.
    pub talk: Vec<Comment>,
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

fn confidential_file(issue: &IssueRef) -> String {
    format!(
        "confidential/{}-{}.json",
        place_name(&issue.place),
        issue.id
    )
}

fn account_file(place: &Place) -> String {
    format!("cache/accounts/{}.json", place_name(place))
}

impl Store {
    /// Returns the issue that a key has become, or else `at` itself.
    pub fn follow_key(&self, at: &IssueRef) -> Result<IssueRef> {
        if at.place == Place::Local
            && let Some(DraftState::Became(issue)) = self.draft_state(&at.id)?
        {
            return Ok(issue);
        }
        Ok(at.clone())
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

    /// Whether `issue` was confidential when it was last read. For a draft's key, whether its issue
    /// must be created so.
    pub fn is_confidential(&self, issue: &IssueRef) -> bool {
        let name = confidential_file(issue);
        self.layers().any(|layer| layer.join(&name).exists())
    }

    pub fn set_confidential(&self, issue: &IssueRef, is_confidential: bool) -> Result<()> {
        let name = confidential_file(issue);
        if is_confidential == self.is_confidential(issue) || self.would_add_folder_to_work_tree() {
            Ok(())
        } else if is_confidential {
            self.write(&name, &true, Durability::Durable)
        } else {
            crate::system::disk::remove(&self.path(&name))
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

    /// Returns the account that our writes appeared under. It is for tokens that may not ask the
    /// tracker whose they are.
    pub fn learned_account(&self, place: &Place) -> Option<Account> {
        self.cached(&account_file(place))
    }

    pub fn learn_account(&self, place: &Place, account: &Account) {
        self.cache(&account_file(place), account);
    }

    /// Records that the user is told who can read `place`. Returns `false` if they were before.
    pub fn note_audience_told(&self, place: &Place) -> bool {
        let name = format!("cache/audience/{}.json", place_name(place));
        let is_first = self.cached::<bool>(&name).is_none();
        if is_first {
            self.cache(&name, &true);
        }
        is_first
    }

    /// Whether the user has run `init` in this clone.
    pub fn is_set_up(&self) -> bool {
        self.cached::<bool>(SET_UP_FILE).is_some()
    }

    pub fn note_set_up(&self) {
        self.cache(SET_UP_FILE, &true);
    }

    pub(super) fn cached<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.read(name).ok().flatten()
    }

    /// A cache that cannot be written costs only time, and must not fail a recall.
    pub(super) fn cache<T: Serialize>(&self, name: &str, value: &T) {
        if !self.would_add_folder_to_work_tree() {
            let _ = self.write(name, value, Durability::Cache);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Notices, Remote, Service};

    #[test]
    fn a_frozen_record_still_marks_its_issue_as_confidential() {
        let frozen = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v2");
        let store = Store::at(frozen.into(), &Notices::default());
        let issue = |number: u64| IssueRef {
            place: Place::Remote(Remote {
                service: Service::GitLab,
                api: "https://gitlab.example/api/v4".parse().unwrap(),
                project: "acme/api".to_owned(),
            }),
            id: number.into(),
        };
        assert!(store.is_confidential(&issue(7)) && !store.is_confidential(&issue(8)));
    }
}
