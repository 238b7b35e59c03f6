//! What one clone knows of a session, and how each event changes that.
//!
//! It only tells where the session's next save goes. The tracker's comments decide who
//! holds an issue.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{CheckpointId, IssueId, IssueRef, MissingWork, Place, SessionId};

/// A session's relation to its issue.
///
/// A placeholder is a local issue that hooks opened for a session that had asked for none.
/// A recall may replace it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum SessionState {
    #[default]
    Unstarted,
    Placeholder(IssueRef),
    Holding(IssueRef),
    /// It has recalled `issue`, and its next save goes there.
    Resuming {
        issue: IssueRef,
        held: Option<IssueRef>,
    },
    /// It has recalled an issue that another account holds. A save that it asks for goes
    /// there, but a hook's does not.
    Watching {
        issue: IssueRef,
        held: Option<IssueRef>,
        has_released: bool,
    },
    /// It has released or completed its issue, and asked for nothing since.
    Released {
        placeholder: Option<IssueRef>,
    },
}

impl SessionState {
    /// Returns the issue that the session last wrote to, unless it has released that.
    pub fn held(&self) -> Option<&IssueRef> {
        match self {
            Self::Unstarted => None,
            Self::Placeholder(issue) | Self::Holding(issue) => Some(issue),
            Self::Resuming { held, .. }
            | Self::Watching { held, .. }
            | Self::Released { placeholder: held } => held.as_ref(),
        }
    }

    /// Returns the issue that the session has recalled and not saved to yet.
    pub fn recalled(&self) -> Option<&IssueRef> {
        match self {
            Self::Resuming { issue, .. } | Self::Watching { issue, .. } => Some(issue),
            _ => None,
        }
    }

    pub fn is_watching(&self) -> bool {
        matches!(self, Self::Watching { .. })
    }

    pub fn has_released(&self) -> bool {
        matches!(
            self,
            Self::Released { .. }
                | Self::Watching {
                    has_released: true,
                    ..
                }
        )
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Session {
    pub state: SessionState,
    /// When its present task began.
    pub began: Option<Timestamp>,
    /// The issues that it says it opened.
    pub created: Vec<IssueId>,
    /// Whether a hook saw it end, which makes its issue available at once.
    pub ended: bool,
    /// Whether it has used the Progress section, which costs a diff at each save.
    pub reports_progress: bool,
    pub last_automatic: Option<Timestamp>,
    /// When it last saved or claimed by its own choice.
    pub last_request: Option<Timestamp>,
    /// The session whose checkpoint it went on from.
    pub follows: Option<SessionId>,
    /// What its last recall found missing from the work tree.
    pub missing: Option<MissingWork>,
    /// An issue that it could not recall from inside a sandbox, for a hook to fetch.
    pub wanted: Option<IssueId>,
    /// The worktree that `resume --worktree` put its work in.
    pub worktree: Option<PathBuf>,
    /// What it released last, until it holds another issue.
    pub released: Option<ReleasedIssue>,
}

/// An issue as its holder left it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReleasedIssue {
    pub issue: IssueRef,
    pub newest: Option<CheckpointId>,
    pub time: Timestamp,
}

impl Session {
    /// Returns the issue that it holds, if that is a placeholder.
    pub fn placeholder(&self) -> Option<&IssueRef> {
        match &self.state {
            SessionState::Unstarted | SessionState::Holding(_) => None,
            SessionState::Placeholder(issue) => Some(issue),
            SessionState::Released { placeholder } => placeholder.as_ref(),
            SessionState::Resuming { held, .. } | SessionState::Watching { held, .. } => {
                held.as_ref().filter(|held| self.is_placeholder(held))
            }
        }
    }

    fn is_placeholder(&self, issue: &IssueRef) -> bool {
        self.last_request.is_none() && issue.place == Place::Local
    }

    /// Whether it holds no issue, or only a placeholder.
    pub fn is_free(&self) -> bool {
        self.state.held() == self.placeholder()
    }

    /// The session starts another task. It holds its issue until the next one is opened.
    pub fn start_task(&mut self) {
        let held = self.state.held().cloned();
        *self = Self {
            state: held.map_or(SessionState::Unstarted, SessionState::Holding),
            ended: self.ended,
            ..Self::default()
        };
    }

    /// The session saves, claims or releases by its own choice.
    pub fn ask(&mut self, now: Timestamp) {
        self.last_request = Some(now);
        let held = self.state.held().cloned();
        self.state = match self.state.recalled().cloned() {
            Some(issue) => SessionState::Resuming { issue, held },
            None => held.map_or(SessionState::Unstarted, SessionState::Holding),
        };
    }

    /// The session has recalled `issue`. `is_foreign` says that another account holds it.
    pub fn recall(&mut self, issue: IssueRef, is_foreign: bool) {
        let (held, has_released) = (self.state.held().cloned(), self.state.has_released());
        self.state = if is_foreign && self.last_request.is_none() {
            SessionState::Watching {
                issue,
                held,
                has_released,
            }
        } else {
            SessionState::Resuming { issue, held }
        };
    }

    /// A save or claim that the session asked for has reached `issue`.
    pub fn hold(&mut self, issue: IssueRef, now: Timestamp) {
        self.last_request.get_or_insert(now);
        self.released = None;
        self.state = SessionState::Holding(issue);
    }

    /// A hook's save has reached `at`. The session may have recalled another issue since that save
    /// was made, so a recalled issue stays the target of its next save.
    pub fn hold_automatically(&mut self, at: IssueRef) {
        let is_placeholder = self.is_placeholder(&at);
        match &mut self.state {
            SessionState::Resuming { issue, held } | SessionState::Watching { issue, held, .. }
                if *issue != at =>
            {
                *held = Some(at);
            }
            state if !is_placeholder => *state = SessionState::Holding(at),
            state if state.has_released() => {
                *state = SessionState::Released {
                    placeholder: Some(at),
                };
            }
            state => *state = SessionState::Placeholder(at),
        }
    }

    /// Its release or `complete` has reached the tracker.
    pub fn release(&mut self) {
        *self = Self {
            state: SessionState::Released { placeholder: None },
            ended: self.ended,
            ..Self::default()
        };
    }

    /// Its placeholder has been closed.
    pub fn drop_placeholder(&mut self) {
        self.last_automatic = None;
        match &mut self.state {
            SessionState::Resuming { held, .. } | SessionState::Watching { held, .. } => {
                *held = None;
            }
            SessionState::Released { placeholder } => (*placeholder, self.began) = (None, None),
            state => (*state, self.began) = (SessionState::Unstarted, None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn local(key: &str) -> IssueRef {
        IssueRef::local(IssueId::parse(key).unwrap())
    }

    #[test]
    fn a_placeholder_becomes_the_sessions_own_when_it_asks() {
        let mut session = Session::default();
        session.hold_automatically(local("a"));
        assert_eq!(session.state, SessionState::Placeholder(local("a")));
        assert!(session.is_free());

        session.ask(Timestamp::UNIX_EPOCH);
        assert_eq!(session.state, SessionState::Holding(local("a")));
        assert!(!session.is_free());
    }

    #[test]
    fn a_hook_does_not_undo_a_release_or_a_recall() {
        let mut session = Session::default();
        session.release();
        session.recall(local("theirs"), true);
        session.hold_automatically(local("a"));
        assert!(session.state.is_watching() && session.state.has_released());
        assert_eq!(session.placeholder(), Some(&local("a")));

        session.ask(Timestamp::UNIX_EPOCH);
        let (issue, held) = (local("theirs"), Some(local("a")));
        assert_eq!(session.state, SessionState::Resuming { issue, held });
    }
}
