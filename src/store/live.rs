//! The sessions that hooks have seen at work in one work tree.
//!
//! A command that gets no session id from its client takes the only live one. With
//! several, it takes the one whose shell is running us: a hook announces each such
//! command before it starts. If two are announced at once it takes none, since a guess
//! could write into another session's issue.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::Result;
use crate::model::{EXPIRY, SessionId};
use crate::system::clock::Deadline;
use crate::system::disk::{self, Durability};
use crate::text::digest;

/// How stale `heard` may be, so that most hooks write nothing.
const HEARTBEAT: SignedDuration = SignedDuration::from_mins(5);
/// How long an announced command may wait for the user's permission.
const ANNOUNCEMENT: SignedDuration = SignedDuration::from_mins(30);
/// A session that ended this shortly before a clear is the one that was cleared.
const CLEARING: SignedDuration = SignedDuration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Liveness {
    Live,
    /// About to run a command that names this tool.
    Calling,
    Ended,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Seen {
    session: SessionId,
    #[serde(rename = "presence")]
    liveness: Liveness,
    heard: Timestamp,
}

impl Seen {
    fn is_calling(&self, now: Timestamp) -> bool {
        self.liveness == Liveness::Calling && now.duration_since(self.heard) < ANNOUNCEMENT
    }
}

/// One work tree's sessions, the most recently heard from at the end.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LiveSessions(Vec<Seen>);

fn file(work_tree: &Path) -> String {
    format!("live/{}.json", digest(&work_tree.to_string_lossy()))
}

impl LiveSessions {
    const MAX_SESSIONS: usize = 32;

    pub fn load(store: &Store, work_tree: &Path) -> Result<Self> {
        Ok(store.read(&file(work_tree))?.unwrap_or_default())
    }

    /// Returns the sessions of each of the repository's work trees.
    pub fn load_all(store: &Store) -> Result<Vec<Self>> {
        let names = disk::names(&store.home_dir().join("live"))?;
        names
            .iter()
            .filter_map(|name| store.read(&format!("live/{name}")).transpose())
            .collect()
    }

    /// Records a session's liveness. Returns `false` if the same was recorded within `HEARTBEAT`.
    pub fn mark(
        store: &Store,
        work_tree: &Path,
        session: &SessionId,
        liveness: Liveness,
        now: Timestamp,
        deadline: Deadline,
    ) -> Result<bool> {
        let is_current = |seen: &Seen| {
            seen.session == *session
                && seen.liveness == liveness
                && now.duration_since(seen.heard).abs() < HEARTBEAT
        };
        if Self::load(store, work_tree)?.0.iter().any(is_current) {
            return Ok(false);
        }
        let _lock = store.lock("live", deadline)?;
        let mut sessions = Self::load(store, work_tree)?;
        sessions.0.retain(|seen| seen.session != *session);
        sessions.0.push(Seen {
            session: session.clone(),
            liveness,
            heard: now,
        });
        if sessions.0.len() > Self::MAX_SESSIONS {
            let ended = sessions
                .0
                .iter()
                .position(|seen| seen.liveness == Liveness::Ended);
            sessions.0.remove(ended.unwrap_or(0));
        }
        store.write(&file(work_tree), &sessions, Durability::Cache)?;
        Ok(true)
    }

    /// Returns every session, ended ones too, the most recently heard from first.
    pub fn recent(&self) -> impl Iterator<Item = &SessionId> {
        self.0.iter().rev().map(|seen| &seen.session)
    }

    /// Whether `session` may still be at work. One that crashed counts until its claim would
    /// expire.
    pub fn is_live(&self, session: &str, now: Timestamp) -> bool {
        self.live(now).any(|seen| seen.session.as_str() == session)
    }

    pub fn is_alone(&self, session: &SessionId, now: Timestamp) -> bool {
        self.live(now).all(|seen| seen.session == *session)
    }

    /// Returns the live session that `successor` has replaced, if only one can be meant.
    pub fn cleared_by(&self, successor: &SessionId, now: Timestamp) -> Option<&SessionId> {
        let has_just_ended = |seen: &Seen| {
            seen.liveness == Liveness::Ended && now.duration_since(seen.heard) < CLEARING
        };
        let mut others = self.live(now).filter(|seen| seen.session != *successor);
        let only = others.next().filter(|_| others.next().is_none())?;
        (!self.0.iter().any(has_just_ended)).then_some(&only.session)
    }

    fn live(&self, now: Timestamp) -> impl Iterator<Item = &Seen> {
        self.0.iter().filter(move |seen| {
            seen.liveness != Liveness::Ended && now.duration_since(seen.heard) < EXPIRY
        })
    }

    /// Whether a session has announced a command that may be running now.
    pub fn has_announcement(&self, now: Timestamp) -> bool {
        self.0.iter().any(|seen| seen.is_calling(now))
    }

    /// Returns the session that this command runs in, if hooks can tell. `is_announced` says
    /// that it runs under a client whose hooks announce each command.
    pub fn caller(&self, is_announced: bool, now: Timestamp) -> Option<SessionId> {
        let mut candidates: Vec<_> = self.live(now).collect();
        if candidates.len() > 1 && is_announced {
            candidates.retain(|seen| seen.is_calling(now));
        }
        (candidates.len() == 1).then(|| candidates[0].session.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Liveness::{Calling, Ended, Live};

    /// Names the sessions `0`, `1`, ..., each with its liveness and minutes of silence.
    fn caller(sessions: &[(Liveness, i64)], in_agent: bool) -> Option<String> {
        let now = Timestamp::UNIX_EPOCH;
        let seen = sessions
            .iter()
            .enumerate()
            .map(|(name, &(liveness, minutes))| Seen {
                session: SessionId::parse(&name.to_string()).unwrap(),
                liveness,
                heard: now - SignedDuration::from_mins(minutes),
            });
        let found = LiveSessions(seen.collect()).caller(in_agent, now);
        found.map(|id| id.to_string())
    }

    #[test]
    fn the_only_live_session_is_the_caller() {
        assert_eq!(
            caller(&[(Ended, 0), (Live, 300), (Live, 1)], false),
            Some("2".into())
        );
        assert_eq!(caller(&[(Ended, 0)], true), None);
    }

    #[test]
    fn among_several_only_an_announcement_decides() {
        assert_eq!(caller(&[(Calling, 0), (Live, 0)], true), Some("0".into()));
        assert_eq!(caller(&[(Calling, 0), (Live, 0)], false), None);
        assert_eq!(caller(&[(Calling, 0), (Calling, 0)], true), None);
        assert_eq!(caller(&[(Calling, 60), (Live, 0)], true), None);
    }
}
