//! Each session's record, and its form on disk.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use super::records::session_name;
use crate::error::Result;
use crate::model::{
    IssueId, IssueRef, MissingWork, Place, ReleasedIssue, Session, SessionId, SessionState,
};
use crate::system::clock::Deadline;
use crate::system::disk::Durability;

impl Store {
    pub fn session(&self, id: &SessionId) -> Result<Session> {
        let stored: Option<StoredSession> = self.read(&file(id))?;
        Ok(stored.map(Session::from).unwrap_or_default())
    }

    /// Changes a session's record under a lock.
    pub fn update_session(
        &self,
        id: &SessionId,
        deadline: Deadline,
        change: impl FnOnce(&mut Session),
    ) -> Result<()> {
        let _lock = self.lock("sessions", deadline)?;
        let before = self.session(id)?;
        let mut session = before.clone();
        change(&mut session);
        if session == before {
            return Ok(());
        }
        // No flush is needed: if a power cut loses the record, the session's issue is found again
        // on the tracker.
        self.write(&file(id), &StoredSession::from(session), Durability::Cache)
    }
}

fn file(session: &SessionId) -> String {
    format!("sessions/{}.json", session_name(session))
}

/// Format 1 spells the state out in `held`, `recalled`, `last_request` and two flags.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredSession {
    began: Option<Timestamp>,
    held: Option<IssueRef>,
    recalled: Option<IssueRef>,
    is_recalled_foreign: bool,
    created: Vec<IssueId>,
    ended: bool,
    reports_progress: bool,
    last_automatic: Option<Timestamp>,
    last_request: Option<Timestamp>,
    #[serde(rename = "has_let_go")]
    has_released: bool,
    follows: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    missing: Option<MissingWork>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wanted: Option<IssueId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worktree: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    released: Option<ReleasedIssue>,
}

impl From<Session> for StoredSession {
    fn from(session: Session) -> Self {
        Self {
            began: session.began,
            held: session.state.held().cloned(),
            recalled: session.state.recalled().cloned(),
            is_recalled_foreign: session.state.is_watching(),
            created: session.created,
            ended: session.ended,
            reports_progress: session.reports_progress,
            last_automatic: session.last_automatic,
            last_request: session.last_request,
            has_released: session.state.has_released(),
            follows: session.follows,
            missing: session.missing,
            wanted: session.wanted,
            worktree: session.worktree,
            released: session.released,
        }
    }
}

impl From<StoredSession> for Session {
    fn from(stored: StoredSession) -> Self {
        let (has_asked, has_released) = (stored.last_request.is_some(), stored.has_released);
        let state = match (stored.recalled, stored.held) {
            (Some(issue), held) if stored.is_recalled_foreign && !has_asked => {
                SessionState::Watching {
                    issue,
                    held,
                    has_released,
                }
            }
            (Some(issue), held) => SessionState::Resuming { issue, held },
            (None, Some(held)) if has_asked || held.place != Place::Local => {
                SessionState::Holding(held)
            }
            (None, placeholder) if has_released => SessionState::Released { placeholder },
            (None, Some(placeholder)) => SessionState::Placeholder(placeholder),
            (None, None) => SessionState::Unstarted,
        };
        Self {
            state,
            began: stored.began,
            created: stored.created,
            ended: stored.ended,
            reports_progress: stored.reports_progress,
            last_automatic: stored.last_automatic,
            last_request: stored.last_request,
            follows: stored.follows,
            missing: stored.missing,
            wanted: stored.wanted,
            worktree: stored.worktree,
            released: stored.released,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Remote, Service};

    #[test]
    fn every_state_that_events_lead_to_reads_back_the_same() {
        let remote = Remote {
            service: Service::Gitea,
            api: "https://tracker.invalid/api/v1".parse().unwrap(),
            project: "acme/api".to_owned(),
        };
        let places = [Place::Local, Place::Remote(remote)];
        let now = Timestamp::UNIX_EPOCH;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut session = Session::default();
        for _ in 0..5_000 {
            let issue = IssueRef {
                place: places[rng.usize(..2)].clone(),
                id: rng.u64(1..3).into(),
            };
            match rng.u8(..10) {
                0 => session.ask(now),
                1 => {
                    session.start_task();
                    session.ask(now);
                }
                2 => session.hold(issue, now),
                3 => session.release(),
                4 => session = Session::default(),
                5 if session.placeholder().is_some() => session.drop_placeholder(),
                5..8 => session.hold_automatically(issue),
                _ => session.recall(issue, rng.bool()),
            }
            assert_eq!(Session::from(StoredSession::from(session.clone())), session);
        }
    }
}
