//! Takes a session's request into the outbox, then tries to deliver it.
//!
//! Sometimes a request's issue cannot be looked up yet, or an earlier request of the session is
//! still waiting for its own lookup. The request is then stored with the issue as the user gave it.

mod address;
mod deliver;
mod preview;
mod redirect;
mod rejected;
mod report;
mod waiting;

pub use report::{Delivery, Saved};
pub use waiting::keep_as_given;

use self::address::Addresser;
use self::deliver::DeliveryMode;
use super::composer::Composer;
use super::opener::Opener;
use super::publisher::Publisher;
use super::{IssueView, Reader, Recaller, Services};
use crate::config::Config;
use crate::error::Result;
use crate::model::{IssueArg, IssueRef, Notice, Notices, Observation, Place, Section};
use crate::redact::{Redacted, Redactor};
use crate::store::{Entry, Request, Store, Target};
use crate::system::clock::{Clock, Deadline};
use crate::system::disk::Lock;
use crate::tracker::{Locator, Trackers};

/// A request that is in the outbox, or is about to be written straight to the local tracker.
#[derive(Debug)]
pub struct Staged {
    entry: Entry,
    lock: Option<Lock>,
}

impl Staged {
    /// Returns where its issue is, or will be opened.
    pub fn place(&self) -> &Place {
        self.entry.target.place()
    }

    pub fn seen(&self) -> &Observation {
        &self.entry.seen
    }
}

/// The only way to a tracker for a save, claim or release.
pub struct Outbox<'a> {
    addresser: Addresser<'a>,
    publisher: Publisher<'a>,
    opener: Opener<'a>,
    composer: Composer<'a>,
    recaller: Recaller<'a>,
    reader: Reader<'a>,
    store: &'a Store,
    trackers: &'a Trackers<'a>,
    locator: &'a Locator,
    config: &'a Config,
    redactor: &'a Redactor,
    clock: &'a dyn Clock,
    notices: &'a Notices,
    deadline: Deadline,
}

impl<'a> Outbox<'a> {
    pub fn new(services: &'a Services<'_>) -> Self {
        Self {
            addresser: Addresser::new(services),
            publisher: Publisher::new(services),
            opener: Opener::new(services),
            composer: Composer::new(services),
            recaller: Recaller::new(services),
            reader: Reader::new(services),
            store: services.store,
            trackers: &services.trackers,
            locator: &services.locator,
            config: services.config,
            redactor: services.redactor,
            clock: services.clock,
            notices: services.notices,
            deadline: services.deadline,
        }
    }

    /// Addresses `request` and queues it. If this fails, nothing was queued.
    pub fn stage(&self, request: Request) -> Result<Staged> {
        let mut entry = Entry::from(request);
        // One save at a time chooses its issue, so that two first saves choose the same.
        let _choosing = self.store.lock("choose", self.deadline)?;
        let pending = self.store.outbox(Some(entry.session()))?;
        if pending.iter().all(|earlier| earlier.given.is_none()) {
            entry = self.address(&entry, &pending, true)?;
        }
        // A write to the local tracker is durable itself. So a local entry skips the outbox, unless
        // it must wait behind earlier entries.
        if !pending.is_empty() || self.trackers.traits(entry.target.place()).is_remote {
            self.store.enqueue(&mut entry)?;
        }
        Ok(Staged { entry, lock: None })
    }

    /// Addresses `entry`, and notes in its session's record what it asks for.
    /// `is_current` says that the session is asking now, and not in an earlier run.
    fn address(&self, entry: &Entry, earlier: &[Entry], is_current: bool) -> Result<Entry> {
        let addressed = self.addresser.address(entry, earlier)?;
        let is_new_task = entry
            .given
            .as_ref()
            .is_some_and(|given| given.issue == IssueArg::New);
        let now = self.clock.now();
        self.store
            .update_session(entry.session(), self.deadline, |session| {
                if is_new_task {
                    session.start_task();
                }
                if !entry.automatic {
                    session.ask(now);
                }
                if is_current {
                    session.ended = entry.ended;
                }
                session.began.get_or_insert(now);
                if entry.seen.code.has_arrived || entry.delta.clear_code {
                    session.missing = None;
                }
                session.reports_progress |= !entry.delta.items(Section::Progress).is_empty();
                for id in &addressed.created {
                    if !session.created.contains(id) {
                        session.created.push(id.clone());
                    }
                }
            })?;
        Ok(addressed)
    }

    /// Returns the session's entries up to `own`, all addressed if they can be, and brings
    /// `own` up to date. Returns `None` if another process has delivered it.
    fn entries_through(&self, own: &mut Entry) -> Result<Option<Vec<Entry>>> {
        let mut entries = self.store.outbox(Some(own.session()))?;
        match entries.iter().position(|queued| queued.file == own.file) {
            // Later entries are for their own processes to deliver and report.
            Some(index) => entries.truncate(index + 1),
            None if own.file.is_none() => entries.push(own.clone()),
            None => return Ok(None),
        }
        let entries = self.address_waiting(entries, DeliveryMode::Own, Some(own.id))?;
        if let Some(last) = entries.last() {
            own.clone_from(last);
        }
        Ok(Some(entries))
    }

    /// Settles which issue a staged save is for, so that a commit can name it.
    /// Nobody else delivers the save until it is finished.
    pub fn reserve(&self, staged: &mut Staged) -> Result<IssueRef> {
        let entry = &mut staged.entry;
        staged.lock = Some(self.store.lock_delivery(entry.session(), self.deadline)?);
        self.store.enqueue(entry)?;
        self.entries_through(entry)?;
        let opened = match &entry.target {
            Target::Draft(draft) if !self.is_shut_out(entry) => self.opener.open(entry, draft).ok(),
            _ => None,
        };
        // If the issue could not be opened, the commit names the draft's key. Delivery reports the
        // error later.
        Ok(opened.map_or_else(|| entry.target.address(), |opened| opened.at().clone()))
    }

    /// Replaces the state of git in a reserved save, after a commit has changed it.
    pub fn amend(&self, staged: &mut Staged, seen: Redacted<Observation>) -> Result<()> {
        staged.entry.seen = seen;
        self.store.enqueue(&mut staged.entry)
    }

    /// Delivers a staged request. A tracker that is out of reach is no error.
    pub fn finish(&self, staged: Staged) -> Result<Saved> {
        let Staged { mut entry, lock } = staged;
        let mut others = self.store.outbox(None)?;
        others.retain(|other| other.session() != entry.session() && !other.is_parked());
        // Another session's older save goes first only if it may hand its issue to this one.
        let may_hand_over = |other: &Entry| match &entry.target {
            _ if entry.given.is_some() => true,
            Target::Issue(_) => other.target == entry.target,
            Target::Draft(draft) => !draft.fresh && *other.target.place() == draft.place,
        };
        let (before, after): (Vec<_>, Vec<_>) = others.into_iter().partition(may_hand_over);
        self.deliver_for_others(&before);

        let lock = lock.map_or_else(
            || self.store.lock_delivery(entry.session(), self.deadline),
            Ok,
        );
        let attempts = match lock {
            Ok(_lock) => match self.entries_through(&mut entry)? {
                Some(entries) => self.drain(entries, DeliveryMode::Own)?,
                None => return self.delivered_by_another(&entry),
            },
            Err(error) if entry.given.is_some() => return Err(error),
            Err(error) => {
                if entry.file.is_none() {
                    self.store.enqueue(&mut entry)?;
                }
                vec![(entry.id, Err(error))]
            }
        };
        let saved = self.report(&entry, attempts)?;
        self.deliver_for_others(&after);
        if let Err(error) = self.store.prune(std::time::SystemTime::now()) {
            self.notices.push(Notice::ChoreFailed(error));
        }
        Ok(saved)
    }

    /// Fails as `request` would on this issue, and queues nothing.
    pub fn check(&self, request: Request, view: &IssueView) -> Result<()> {
        self.publisher.admit(&request.into(), view)
    }

    /// Releases an issue that the session of `request` does not hold. It is not queued, as it could
    /// then hit a later holder.
    pub fn release_for_another(&self, request: Request, at: &IssueRef) -> Result<Saved> {
        let delivered = self.publisher.release_for_another(&request.into(), at)?;
        Ok(self.report_delivered(&delivered))
    }

    /// Closes the session's issue if it is only a placeholder. `request` is not saved.
    pub fn close_placeholder(&self, request: Request) -> Result<()> {
        self.publisher.close_placeholder(&request.into())
    }

    /// Delivers what is due for other sessions. A failure there must not fail this save.
    fn deliver_for_others(&self, entries: &[Entry]) {
        if let Err(error) = self.deliver_sessions(entries, DeliveryMode::Due) {
            self.notices.push(Notice::ChoreFailed(error));
        }
    }
}
