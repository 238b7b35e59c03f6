//! Requests that are stored as given, because their issue could not be looked up.
//!
//! The user was told that such a command failed. By the time it is looked up they may have
//! typed it again, or gone on without it, so it must not take effect twice or by surprise.

use super::Outbox;
use super::deliver::DeliveryMode;
use crate::error::{Error, Kind, Result};
use crate::model::{CheckpointId, Event, Notice, Place};
use crate::store::{Entry, Problem, Request, Store};

/// Stores a request that could not be staged, if anything would be lost without it.
/// It needs no config, and takes no lock.
pub fn keep_as_given(store: &Store, request: Request, error: &Error) -> Result<()> {
    let mut entry = Entry::from(request);
    if entry.delta.is_empty() && !waits_without_notes(&entry, error) {
        return Ok(());
    }
    entry.problem = Some(Problem::new(error, true));
    store.enqueue(&mut entry)
}

/// Whether the same lookup can succeed later, with no change to the request.
fn can_succeed_later(error: &Error) -> bool {
    error.kind == Kind::Config || error.kind.is_transient()
}

/// A save or `complete` with no notes is worth keeping if it names its issue, or starts a new one.
fn waits_without_notes(entry: &Entry, error: &Error) -> bool {
    entry.event.is_checkpoint() && entry.names_another_issue() && can_succeed_later(error)
}

impl Outbox<'_> {
    /// Addresses those of one session's entries that were stored as given. The caller holds
    /// the delivery lock.
    ///
    /// One that still cannot be addressed is parked, or dropped if it holds no notes. That
    /// is an error only for `current`, the entry that the user is waiting for.
    pub(super) fn address_waiting(
        &self,
        entries: Vec<Entry>,
        mode: DeliveryMode,
        current: Option<CheckpointId>,
    ) -> Result<Vec<Entry>> {
        let (mut kept, mut entries) = (Vec::new(), entries.into_iter());
        // If `save --new` has to wait, a plain save after it must wait too. It would otherwise
        // put the new task's notes on the old issue.
        let mut blocker: Option<Error> = None;
        while let Some(mut entry) = entries.next() {
            if entry.given.is_none() {
                kept.push(entry);
                continue;
            }
            if let Some(next) = entries.as_slice().iter().find(|next| !next.automatic) {
                if is_typed_again(&entry, next) {
                    self.store.dequeue(&entry)?;
                    continue;
                }
                // The session has gone on working, so closing the issue is up to `next`.
                let is_same_issue =
                    !entry.names_another_issue() || entry.issue_arg() == next.issue_arg();
                if entry.event == Event::Complete && is_same_issue {
                    entry.event = Event::Checkpoint;
                }
            }
            let is_current = current == Some(entry.id);
            let follows_blocker =
                !entry.names_another_issue() && !entry.automatic && entry.event != Event::Release;
            let addressed = match blocker.clone().filter(|_| follows_blocker) {
                Some(error) => Err(error),
                None => self
                    .check_destination(&entry, mode)
                    .and_then(|()| self.address(&entry, &kept, is_current)),
            };
            let error = match addressed {
                Ok(mut addressed) => {
                    blocker.take_if(|_| entry.names_another_issue());
                    self.store.enqueue(&mut addressed)?;
                    kept.push(addressed);
                    continue;
                }
                Err(error) => error,
            };
            if entry.is_expendable() && !waits_without_notes(&entry, &error) {
                self.store.dequeue(&entry)?;
                if !is_current && !entry.automatic {
                    self.notices.push(Notice::RequestDropped(error.clone()));
                }
            } else {
                entry.problem = Some(Problem::new(&error, true));
                self.store.enqueue(&mut entry)?;
                blocker = Some(error.clone()).filter(can_succeed_later);
                kept.push(entry);
            }
            if is_current {
                let hint = if follows_blocker {
                    "; or name this save's issue with `--issue`"
                } else {
                    ""
                };
                return Err(Error {
                    hint: error.hint.clone() + hint,
                    ..error
                });
            }
        }
        Ok(kept)
    }

    /// A session's tracker may come from variables that the shell of a `sync` lacks. The
    /// session's issue numbers would then be looked up in the wrong place.
    fn check_destination(&self, entry: &Entry, mode: DeliveryMode) -> Result<()> {
        if mode != DeliveryMode::All
            || !entry.names_another_issue()
            || self.locator.destination()? != Place::Local
        {
            return Ok(());
        }
        match self.store.session(entry.session())?.state.held() {
            Some(held) if held.place != Place::Local => Err(Error::new(
                Kind::Config,
                format!(
                    "its session saves to {}, but no tracker is set here",
                    held.place
                ),
                "run `ckpt-issue sync` with that session's settings, or save from that session",
            )),
            _ => Ok(()),
        }
    }
}

/// Whether `next` asks for all that `entry` does.
fn is_typed_again(entry: &Entry, next: &Entry) -> bool {
    !entry.automatic
        && (&entry.given, &entry.event, &entry.delta) == (&next.given, &next.event, &next.delta)
}
