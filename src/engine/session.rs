//! Tells where a session's next save goes, from the store alone.

use crate::error::Result;
use crate::model::{IssueRef, Session, SessionId};
use crate::store::{Entry, Rejection, Store, Target};

/// A session's record, and its entries in the outbox, which that record does not show yet.
pub struct SessionView<'a> {
    store: &'a Store,
    record: Session,
    pending: Vec<Entry>,
}

impl<'a> SessionView<'a> {
    pub fn load(store: &'a Store, session: &SessionId) -> Result<Self> {
        Self::after(store, session, store.outbox(Some(session))?)
    }

    /// The same, counting only the entries in `pending`.
    pub(super) fn after(
        store: &'a Store,
        session: &SessionId,
        mut pending: Vec<Entry>,
    ) -> Result<Self> {
        pending.retain(|entry| entry.rejection() != Some(Rejection::Overtaken));
        Ok(Self {
            store,
            record: store.session(session)?,
            pending,
        })
    }

    pub fn pending(&self) -> &[Entry] {
        &self.pending
    }

    /// Returns the target of a save that the session asks for, if it has one.
    pub fn target(&self) -> Result<Option<Target>> {
        // A rejected save was meant for the right issue, so the next one goes there too.
        let last = self.pending.iter().rfind(|entry| !entry.automatic);
        if let Some(rejected) = last.filter(|last| last.rejection().is_some()) {
            return Ok(Some(rejected.target.clone()));
        }
        self.target_after(self.record.state.recalled())
    }

    /// Returns the target of a hook's save, which is never an issue that the session only watches.
    pub fn automatic_target(&self) -> Result<Option<Target>> {
        let state = &self.record.state;
        self.target_after(state.recalled().filter(|_| !state.is_watching()))
    }

    /// Whether the session has given its issue up, even if that is not delivered yet.
    pub fn has_released(&self) -> bool {
        let is_request = |entry: &&Entry| !entry.is_parked() && !entry.automatic;
        match self.pending.iter().rfind(is_request) {
            Some(last) => last.event.releases(),
            None => self.record.state.has_released(),
        }
    }

    /// Whether the session holds `at`, or has a request for it in the outbox.
    pub fn has_written_to(&self, at: &IssueRef) -> bool {
        let is_for_it = |entry: &Entry| !entry.is_parked() && entry.target.address() == *at;
        self.record.state.held() == Some(at) || self.pending.iter().any(is_for_it)
    }

    fn target_after(&self, recalled: Option<&IssueRef>) -> Result<Option<Target>> {
        let last = self.pending.iter().rfind(|entry| !entry.is_parked());
        if let Some(last) = last.filter(|last| !last.automatic || recalled.is_none()) {
            return Ok((!last.event.releases()).then(|| last.target.clone()));
        }
        let at = recalled.or(self.record.state.held());
        at.map(|at| self.store.follow_key(at).map(Target::Issue))
            .transpose()
    }
}
