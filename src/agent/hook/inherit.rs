//! Finds the work that a session did under another id.
//!
//! Clients change the id on resume, clear and compaction, and a shell may have none. A
//! wrong match takes an issue from a session that is still at work, so that needs proof.

use super::Run;
use super::restore::copy_of;
use crate::agent::live::{LiveSessions, Liveness};
use crate::agent::memory::{HookState, TranscriptMatch};
use crate::clients::StartReason;
use crate::engine::Engine;
use crate::error::Result;
use crate::model::{Recalled, SessionId};

impl Run<'_> {
    pub(super) fn own_or_inherited(
        &mut self,
        engine: &Engine<'_>,
        source: StartReason,
    ) -> Option<Recalled> {
        let found = match self.attempt(|run| own(engine, &run.session)) {
            Some(Some(own)) => return Some(own),
            Some(None) => self.attempt(|run| run.inherit(engine, source)),
            // The issue may be gone, but the agent still needs what it held.
            None => self.attempt(|run| copy_of(engine, &run.session)),
        };
        found.flatten()
    }

    /// Finds the checkpoint that a session saved under an earlier id, and makes it this one's.
    fn inherit(&mut self, engine: &Engine<'_>, source: StartReason) -> Result<Option<Recalled>> {
        let store = self.host.store();
        if engine.has_let_go(&self.session, &store.outbox(Some(&self.session))?)?
            || (!self.is_new && source != StartReason::Compacted)
        {
            return Ok(None);
        }
        let roster = self.roster()?;
        let earlier_self = self.earlier_self(&roster, source);
        let recalled = match earlier_self {
            Some(session) => own(engine, session)?,
            None => self.open_work(engine, true).into_iter().next(),
        };
        let Some((writer, recalled)) = recalled
            .and_then(|recalled| Some((SessionId::parse(&recalled.checkpoint.session)?, recalled)))
        else {
            return Ok(None);
        };
        let is_guess = earlier_self.is_none();
        let is_in_use = is_guess && roster.is_live(writer.as_str(), self.now);
        if (is_guess
            && self.memory.transcript_match(&self.memory_of(&writer)) == TranscriptMatch::Different)
            || (is_in_use && source == StartReason::Compacted)
        {
            return Ok(None);
        }
        // It may read the checkpoint, but the other session may go on writing it.
        if is_in_use || source == StartReason::Forked {
            return Ok(Some(recalled));
        }
        self.take_over(engine, &writer, recalled)
    }

    /// Returns the id that this conversation had before.
    fn earlier_self<'r>(
        &self,
        roster: &'r LiveSessions,
        source: StartReason,
    ) -> Option<&'r SessionId> {
        let is_live = |session: &SessionId| roster.is_live(session.as_str(), self.now);
        let mut compacting = Vec::new();
        for session in roster.recent().filter(|&session| *session != self.session) {
            let other = self.memory_of(session);
            match self.memory.transcript_match(&other) {
                TranscriptMatch::Same => return Some(session),
                TranscriptMatch::Alike if !is_live(session) => return Some(session),
                TranscriptMatch::Different => {}
                _ if other.is_compacting && is_live(session) => compacting.push(session),
                _ => {}
            }
        }
        // A compaction that one session began, and that ends under a new id, is that session's.
        (self.is_new && source == StartReason::Compacted && compacting.len() == 1)
            .then(|| compacting[0])
    }

    /// Gives a session with no issue the one that a `save` with no id began in this work tree.
    ///
    /// It must be the only live session, so that the next such `save` is counted as its own.
    pub(super) fn take_up_folders_issue(&self, engine: &Engine<'_>) -> Result<Option<Recalled>> {
        let store = self.host.store();
        let Some(folder) = self.host.folder_session().filter(|id| *id != self.session) else {
            return Ok(None);
        };
        let Some(at) = store.session(&folder)?.held else {
            return Ok(None);
        };
        let record = store.session(&self.session)?;
        let is_free = record.last_request.is_none()
            && !record.has_let_go
            && (record.held.is_none() || record.holds_stand_in())
            && (record
                .recalled
                .as_ref()
                .is_none_or(|recalled| *recalled == at)
                || record.is_onlooker());
        if !is_free || !self.roster()?.is_alone(&self.session, self.now) {
            return Ok(None);
        }
        let branch = self.host.workspace().branch();
        let fits = |recalled: &Recalled| {
            let checkpoint = &recalled.checkpoint;
            recalled.is_open
                && checkpoint.has_notes()
                && checkpoint.session == folder.as_str()
                && checkpoint.branch_name() == branch.as_deref()
        };
        // An issue that has gone is the folder's trouble, not this session's.
        match engine.recall(&at).ok().filter(fits) {
            Some(recalled) => self.take_over(engine, &folder, recalled),
            None => Ok(None),
        }
    }

    /// Ends the session that was cleared, for a client that did not say so itself.
    pub(super) fn end_cleared_session(&mut self) -> Result<()> {
        let roster = self.roster()?;
        let cleared = roster.cleared_by(&self.session, self.now);
        cleared.map_or(Ok(()), |session| self.mark_ended(session))
    }

    /// Goes on from `writer`. Returns its checkpoint, unless another account holds the issue now.
    fn take_over(
        &self,
        engine: &Engine<'_>,
        writer: &SessionId,
        recalled: Recalled,
    ) -> Result<Option<Recalled>> {
        self.mark_ended(writer)?;
        engine.remember(&self.session, &recalled)?;
        Ok((!engine.store.session(&self.session)?.is_onlooker()).then_some(recalled))
    }

    fn mark_ended(&self, session: &SessionId) -> Result<()> {
        let (store, root) = (self.host.store(), self.host.workspace().root());
        LiveSessions::mark(
            store,
            root,
            session,
            Liveness::Ended,
            self.now,
            self.deadline,
        )?;
        store
            .update_session(session, self.deadline, |record| record.ended = true)
            .map(drop)
    }

    fn roster(&self) -> Result<LiveSessions> {
        LiveSessions::load(self.host.store(), self.host.workspace().root())
    }

    fn memory_of(&self, session: &SessionId) -> HookState {
        HookState::load(self.host.store(), session)
            .ok()
            .flatten()
            .unwrap_or_default()
    }
}

/// Returns the checkpoint of the issue that a session's automatic saves go to.
fn own(engine: &Engine<'_>, session: &SessionId) -> Result<Option<Recalled>> {
    if engine.store.session(session)?.is_onlooker() {
        copy_of(engine, session)
    } else {
        engine.recall_own(session)
    }
}
