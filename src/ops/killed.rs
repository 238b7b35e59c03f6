//! Notices that a session's client was killed, so that its issue is free at once.
//!
//! A hook may be started through a shell or a launcher that lives no longer than it does. So the
//! client is the nearest process that two hooks of the session both had above them.

use serde::{Deserialize, Serialize};

use super::Project;
use super::hook::HookState;
use crate::error::Result;
use crate::model::{Notice, SessionId};
use crate::store::{LiveSessions, Liveness};
use crate::system::process::Process;

/// What hooks have learnt of the process that runs a session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientProcess {
    #[default]
    Unknown,
    /// The processes above one hook.
    OneOf(Vec<Process>),
    Known(Process),
}

impl ClientProcess {
    /// Learns from the processes above this hook.
    pub fn observe(&mut self) {
        let above = Process::ancestors();
        let earlier = match &*self {
            Self::Unknown => &[],
            Self::OneOf(processes) => processes.as_slice(),
            Self::Known(process) => std::slice::from_ref(process),
        };
        *self = match above.iter().find(|process| earlier.contains(process)) {
            Some(process) => Self::Known(process.clone()),
            None => Self::OneOf(above),
        };
    }

    fn is_gone(&self) -> bool {
        matches!(self, Self::Known(process) if process.is_gone())
    }
}

impl Project {
    /// Marks as ended each session of this work tree whose client is known to be gone.
    /// `own` is spared, as it is running this command whatever its record says.
    pub(super) fn end_killed_sessions(&self, own: Option<&SessionId>) {
        let end_them = || {
            let sessions = LiveSessions::load(&self.store, self.workspace.root())?;
            let now = self.effects.clock.now();
            let is_other = |session: &&SessionId| {
                Some(*session) != own && sessions.is_live(session.as_str(), now)
            };
            for session in sessions.recent().filter(is_other) {
                if HookState::load(&self.store, session)?
                    .is_some_and(|state| state.process.is_gone())
                {
                    self.mark_ended(session)?;
                }
            }
            Ok(())
        };
        // A sandbox hides the processes outside it.
        if !self.store.is_sandboxed() {
            self.notices
                .extend(end_them().err().map(Notice::ChoreFailed));
        }
    }

    pub(super) fn mark_ended(&self, session: &SessionId) -> Result<()> {
        let (root, now, deadline) = (
            self.workspace.root(),
            self.effects.clock.now(),
            self.deadline(),
        );
        LiveSessions::mark(&self.store, root, session, Liveness::Ended, now, deadline)?;
        self.store
            .update_session(session, deadline, |record| record.ended = true)
    }
}
