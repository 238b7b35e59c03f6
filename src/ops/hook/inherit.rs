//! Finds the work that a session did under another id.
//!
//! Clients change the id on resume, clear and compaction, and a shell may have none. A
//! wrong match takes an issue from a session that is still at work, so that needs proof.

use super::HookRun;
use super::restore::copy_of;
use super::state::{HookState, TranscriptMatch};
use crate::clients::StartReason;
use crate::engine::{Recaller, Services, SessionView};
use crate::error::Result;
use crate::model::{Recalled, SessionId, SessionState};
use crate::ops::recall::remember;
use crate::store::LiveSessions;

impl HookRun<'_> {
    pub(super) fn own_or_inherited(
        &mut self,
        services: &Services<'_>,
        reason: StartReason,
    ) -> Option<Recalled> {
        let found = match self.attempt(|run| own(services, &run.session)) {
            Some(Some(own)) => return Some(own),
            Some(None) => self.attempt(|run| run.inherit(services, reason)),
            // The issue may be gone, but the agent still needs what it held.
            None => self.attempt(|run| copy_of(services, &run.session)),
        };
        found.flatten()
    }

    /// Finds the checkpoint that a session saved under an earlier id, and makes it this one's.
    fn inherit(
        &mut self,
        services: &Services<'_>,
        reason: StartReason,
    ) -> Result<Option<Recalled>> {
        if SessionView::load(self.store, &self.session)?.has_released()
            || (!self.is_new && reason != StartReason::Compacted)
        {
            return Ok(None);
        }
        let sessions = self.live_sessions()?;
        let previous_id = self.previous_id(&sessions, reason);
        let recalled = match previous_id {
            Some(session) => own(services, session)?,
            None => self.open_work(services, true).own.into_iter().next(),
        };
        let Some((writer, recalled)) = recalled
            .and_then(|recalled| Some((SessionId::parse(&recalled.checkpoint.session)?, recalled)))
        else {
            return Ok(None);
        };
        let is_guess = previous_id.is_none();
        let is_in_use = is_guess && sessions.is_live(writer.as_str(), self.now);
        if (is_guess
            && self.state.transcript_match(&self.state_of(&writer)) == TranscriptMatch::Different)
            || (is_in_use && reason == StartReason::Compacted)
        {
            return Ok(None);
        }
        // Show the checkpoint to this session but do not take the issue over, because the other
        // session may go on writing to it.
        if is_in_use || reason == StartReason::Forked {
            return Ok(Some(recalled));
        }
        self.take_over(services, &writer, recalled)
    }

    /// Takes on the restore that was still due when this conversation had another id. The next
    /// event gives it.
    pub(super) fn inherit_restore(&mut self, reason: StartReason) -> Result<()> {
        if !self.is_new {
            return Ok(());
        }
        let sessions = self.live_sessions()?;
        if let Some(previous) = self.previous_id(&sessions, reason) {
            self.state.restore_due = self.state_of(previous).restore_due;
        }
        Ok(())
    }

    /// Returns the id that this conversation had before.
    fn previous_id<'r>(
        &self,
        sessions: &'r LiveSessions,
        reason: StartReason,
    ) -> Option<&'r SessionId> {
        let is_live = |session: &SessionId| sessions.is_live(session.as_str(), self.now);
        let mut compacting = Vec::new();
        for session in sessions
            .recent()
            .filter(|&session| *session != self.session)
        {
            let other = self.state_of(session);
            match self.state.transcript_match(&other) {
                TranscriptMatch::Same => return Some(session),
                TranscriptMatch::Alike if !is_live(session) => return Some(session),
                TranscriptMatch::Different => {}
                _ if other.is_compacting && is_live(session) => compacting.push(session),
                _ => {}
            }
        }
        // If a new id appears after a compaction, and exactly one live session had begun to
        // compact, the new id is that session's.
        (self.is_new && reason == StartReason::Compacted && compacting.len() == 1)
            .then(|| compacting[0])
    }

    /// Hands the folder session's issue to this session, if this one has none. The folder session
    /// is the id that a `save` uses when it finds no other.
    ///
    /// This session must be the only live one, so that the next `save` with no id is counted as its
    /// own.
    pub(super) fn take_up_folders_issue(
        &self,
        services: &Services<'_>,
    ) -> Result<Option<Recalled>> {
        let store = self.store;
        let Some(folder) = self
            .project
            .folder_session()
            .filter(|id| *id != self.session)
        else {
            return Ok(None);
        };
        let Some(at) = store.session(&folder)?.state.held().cloned() else {
            return Ok(None);
        };
        let record = store.session(&self.session)?;
        let has_recalled_another =
            matches!(&record.state, SessionState::Resuming { issue, .. } if *issue != at);
        let is_free = record.last_request.is_none()
            && record.is_free()
            && !record.state.has_released()
            && !has_recalled_another;
        if !is_free || !self.live_sessions()?.is_alone(&self.session, self.now) {
            return Ok(None);
        }
        let branch = self.project.workspace.branch();
        let fits = |recalled: &Recalled| {
            let checkpoint = &recalled.checkpoint;
            recalled.is_open
                && checkpoint.has_notes()
                && checkpoint.session == folder.as_str()
                && checkpoint.branch_name() == branch.as_deref()
        };
        // If the folder session's issue cannot be recalled, that is no error for this session.
        match Recaller::new(services).recall(&at).ok().filter(fits) {
            Some(recalled) => self.take_over(services, &folder, recalled),
            None => Ok(None),
        }
    }

    /// Ends the session that was cleared, for a client that did not say so itself.
    pub(super) fn end_cleared_session(&mut self) -> Result<()> {
        let sessions = self.live_sessions()?;
        let cleared = sessions.cleared_by(&self.session, self.now);
        cleared.map_or(Ok(()), |session| self.project.mark_ended(session))
    }

    /// Marks `writer` as ended, and makes its issue the target of this session's next save. Returns
    /// its checkpoint, unless another account holds the issue now.
    pub(super) fn take_over(
        &self,
        services: &Services<'_>,
        writer: &SessionId,
        recalled: Recalled,
    ) -> Result<Option<Recalled>> {
        self.project.mark_ended(writer)?;
        remember(services, &self.session, &recalled)?;
        Ok((!services.store.session(&self.session)?.state.is_watching()).then_some(recalled))
    }

    fn live_sessions(&self) -> Result<LiveSessions> {
        LiveSessions::load(self.store, self.project.workspace.root())
    }

    fn state_of(&self, session: &SessionId) -> HookState {
        HookState::load(self.store, session)
            .ok()
            .flatten()
            .unwrap_or_default()
    }
}

/// Returns the checkpoint of the issue that a session's automatic saves go to.
fn own(services: &Services<'_>, session: &SessionId) -> Result<Option<Recalled>> {
    if services.store.session(session)?.state.is_watching() {
        copy_of(services, session)
    } else {
        Recaller::new(services).recall_own(session)
    }
}
