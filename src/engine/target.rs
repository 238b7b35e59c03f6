//! Addresses a request, from what this clone knows. No tracker is asked yet.

use super::{Choice, Engine, Request};
use crate::error::Result;
use crate::format::{Templates, body};
use crate::model::{IssueId, Place, Recalled, SessionId};
use crate::store::{Draft, Entry, Session, Target};

impl Engine<'_> {
    /// Returns the issue that a session's next save goes to, if that is known without asking a tracker.
    pub fn current_target(&self, session: &SessionId, pending: &[Entry]) -> Result<Option<Target>> {
        self.target_of(self.store.session(session)?, pending)
    }

    /// The same, for a save that a hook makes.
    pub fn automatic_target(
        &self,
        session: &SessionId,
        pending: &[Entry],
    ) -> Result<Option<Target>> {
        let mut record = self.store.session(session)?;
        if record.is_onlooker() {
            record.recalled = None;
        }
        self.target_of(record, pending)
    }

    /// Whether a session has given its issue up, even if that is not delivered yet.
    pub fn has_let_go(&self, session: &SessionId, pending: &[Entry]) -> Result<bool> {
        let last = pending
            .iter()
            .rfind(|entry| !entry.is_parked() && !entry.automatic);
        match last {
            Some(last) => Ok(last.event.releases()),
            None => Ok(self.store.session(session)?.has_let_go),
        }
    }

    fn target_of(&self, record: Session, pending: &[Entry]) -> Result<Option<Target>> {
        let last = pending.iter().rfind(|entry| !entry.is_parked());
        if let Some(last) = last.filter(|last| !last.automatic || record.recalled.is_none()) {
            return Ok((!last.event.releases()).then(|| last.target.clone()));
        }
        let at = record
            .recalled
            .or(record.held)
            .map(|at| self.follow_key(&at))
            .transpose()?;
        Ok(at.map(Target::Issue))
    }

    pub(super) fn entry(&self, request: &Request, pending: &[Entry]) -> Result<Entry> {
        let draft = |place, fresh| {
            Target::Draft(Draft {
                key: IssueId::random_key(),
                place,
                fresh,
            })
        };
        let session = &request.seen.session;
        let current = || {
            if request.automatic {
                self.automatic_target(session, pending)
            } else {
                self.current_target(session, pending)
            }
        };
        let target = match &request.choice {
            Choice::Named(at) => Target::Issue(self.follow_key(at)?),
            Choice::New => draft(self.locator.destination()?, true),
            Choice::OwnOrLocal => match current()? {
                Some(target) => target,
                // The branch's issue may be the very one that it gave up.
                None => draft(Place::Local, self.has_let_go(session, pending)?),
            },
            Choice::Own => match current()? {
                Some(target) => target,
                None => draft(self.locator.destination()?, false),
            },
        };
        let mut entry = request
            .clone()
            .into_entry(self.unless_draft(target, pending));
        if request.choice == Choice::Own
            && entry.event.is_checkpoint()
            && *entry.target.place() == Place::Local
        {
            self.promote(&mut entry, pending)?;
        }
        Ok(entry)
    }

    /// A key may name a draft that is still in the outbox.
    fn unless_draft(&self, target: Target, pending: &[Entry]) -> Target {
        let mut targets = pending.iter().map(|entry| &entry.target);
        targets
            .find(|queued| queued.address() == target.address())
            .cloned()
            .unwrap_or(target)
    }

    /// Moves a session's local issue to the tracker that is now set up, notes and all.
    fn promote(&self, entry: &mut Entry, pending: &[Entry]) -> Result<()> {
        let place = self.locator.destination()?;
        if place == Place::Local {
            return Ok(());
        }
        let at = entry.target.address();
        let earlier: Vec<_> = pending
            .iter()
            .filter(|earlier| earlier.target == entry.target)
            .cloned()
            .collect();
        if let Some(local) = self.view(&at, self.read_if_local(&at).as_ref(), &earlier) {
            start_from(entry, local);
        }
        entry.target = Target::Draft(Draft {
            key: at.id,
            place,
            fresh: false,
        });
        Ok(())
    }
}

/// Makes `entry` carry the notes, title and summary of `old` to the issue that replaces it.
pub(super) fn start_from(entry: &mut Entry, old: Recalled) {
    if old.checkpoint.has_notes() {
        entry.seed = Some(Templates::whole(&old.checkpoint, &old.name, None));
    }
    // A stranger's text must not reappear under our name.
    if old.is_trusted {
        let delta = &mut entry.delta;
        delta.title = delta
            .title
            .take()
            .or(Some(old.title).filter(|title| !body::is_untitled(title)));
        delta.summary = delta.summary.take().or(old.summary);
    }
}
