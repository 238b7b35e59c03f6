//! Empties the outbox, each session's entries in order.

use std::time::Duration;

use super::Outbox;
use super::rejected::with_way_out;
use crate::engine::publisher::{Delivered, Series};
use crate::error::{Error, Kind, Result};
use crate::model::{CheckpointId, Event, Notice, Place, SessionId};
use crate::store::{Draft, Entry, Problem, Rejection, Target};

/// What a pass over the outbox did.
#[derive(Debug, Default)]
pub struct Synced {
    pub delivered: Vec<Delivered>,
    pub errors: Vec<Error>,
    /// Whether it stopped only for lack of time.
    pub is_unfinished: bool,
}

/// Who is asking, which decides how hard to try.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DeliveryMode {
    /// Another session's command, or a hook. It delivers only what is due, and never points a draft
    /// at a new destination.
    Due,
    /// The session itself.
    Own,
    /// `sync`: parked and rate-limited entries too.
    All,
}

/// An issue's refusal of an earlier entry in the same pass.
struct Refusal {
    entry: CheckpointId,
    target: Target,
    takeover: bool,
    /// The issue that `target` led to.
    found: Target,
    error: Error,
}

/// What one session's entries learn from those before them in the same pass.
#[derive(Default)]
struct Pass {
    refused: Vec<Refusal>,
    series: Series,
}

/// The outcome of each entry that was tried.
pub(super) type Attempts = Vec<(CheckpointId, Result<Delivered>)>;

impl Outbox<'_> {
    /// Tries every entry of every session, for as long as half of the time is left. The other half
    /// is for the last request to end. If entries were still being delivered, call it again.
    pub fn sync(&self) -> Result<Synced> {
        self.deliver_sessions(&self.store.outbox(None)?, DeliveryMode::All)
    }

    /// Delivers what is due, and waits for no other process. The entries of `own`, the
    /// session that this process acts as, are addressed first if they were stored as given.
    pub fn deliver_due(&self, own: &SessionId) -> Result<Synced> {
        let is_waiting = self
            .store
            .outbox(Some(own))?
            .iter()
            .any(|entry| entry.given.is_some());
        if is_waiting
            && let Ok(_lock) = self
                .store
                .lock_delivery(own, self.deadline.within(Duration::ZERO))
        {
            self.address_waiting(self.store.outbox(Some(own))?, DeliveryMode::Own, None)?;
        }
        self.deliver_sessions(&self.store.outbox(None)?, DeliveryMode::Due)
    }

    /// Delivers for the sessions of `entries`, the one that has waited longest first.
    pub(super) fn deliver_sessions(&self, entries: &[Entry], mode: DeliveryMode) -> Result<Synced> {
        let mut synced = Synced::default();
        let mut done: Vec<&SessionId> = Vec::new();
        for session in entries.iter().map(Entry::session) {
            if done.contains(&session) {
                continue;
            }
            done.push(session);
            let lock_deadline = if mode == DeliveryMode::All {
                self.deadline
            } else {
                self.deadline.within(Duration::ZERO)
            };
            let _lock = match self.store.lock_delivery(session, lock_deadline) {
                Err(error) if error.kind == Kind::Timeout => continue,
                lock => lock?,
            };
            let mut entries = self.store.outbox(Some(session))?;
            // With `Due`, this process may belong to another session and lack the variables that
            // name this session's tracker, so it addresses nothing.
            if mode != DeliveryMode::Due {
                entries = self.address_waiting(entries, mode, None)?;
            }
            for (_, outcome) in self.drain(entries, mode)? {
                match outcome {
                    Ok(delivered) => synced.delivered.push(delivered),
                    Err(error) => synced.errors.push(error),
                }
            }
            if self.is_time_up(mode) && !synced.delivered.is_empty() {
                synced.is_unfinished = true;
                break;
            }
        }
        Ok(synced)
    }

    fn is_time_up(&self, mode: DeliveryMode) -> bool {
        mode == DeliveryMode::All && self.deadline.left() < self.config.timeout / 2
    }

    /// Delivers one session's entries until one must wait. The caller holds the delivery lock.
    pub(super) fn drain(&self, mut entries: Vec<Entry>, mode: DeliveryMode) -> Result<Attempts> {
        let mut attempts = Attempts::new();
        // Another process may already have tried the session's own entry, which is last, and been
        // refused. Try it again, because this is the command that the user is watching.
        let is_asked_for = mode == DeliveryMode::All
            || (mode == DeliveryMode::Own && entries.last().is_some_and(Entry::is_parked));
        let mut pass = Pass::default();
        for index in 0..entries.len() {
            let (earlier, later) = entries.split_at_mut(index + 1);
            let entry = &mut earlier[index];
            if entry.rejection().is_some() && !self.may_resend(entry, later, mode)? {
                self.step_aside(entry, later)?;
                continue;
            }
            let is_later_request = |next: &&Entry| {
                !next.automatic && !next.is_parked() && next.event != Event::Release
            };
            let mut later_requests: Vec<_> = later.iter().filter(is_later_request).collect();
            later_requests.retain(|next| {
                entry.rejection().is_none() && self.addresser.may_follow(entry, next)
            });
            if entry.is_parked()
                && later_requests.is_empty()
                && (!is_asked_for || entry.given.is_some())
            {
                continue;
            }
            if is_superseded(entry, later) {
                self.store.dequeue(entry)?;
                continue;
            }
            let is_blocked = self.store.is_out_of_reach(entry)
                || match entry.given {
                    // The entry is not addressed. With `Due` that was not tried, so it waits. In
                    // the other modes it was tried and failed.
                    Some(_) => mode == DeliveryMode::Due,
                    None => self.is_shut_out(entry) || !self.retarget_draft(entry, mode),
                };
            let must_wait = is_blocked
                || (later.is_empty() && mode != DeliveryMode::All && self.is_too_soon(entry)?);
            if !must_wait {
                entry.is_late = mode != DeliveryMode::Own || !later.is_empty();
                let is_last = self.is_time_up(mode);
                pass.series.has_next = !is_last && is_followed_by_save(entry, later);
                let outcome = self.deliver(entry, &later_requests, &mut pass)?;
                let must_stop = is_last && outcome.is_ok();
                // `sync` shows an error beside its entry, and this entry is gone.
                if let (DeliveryMode::All, None, Err(error)) = (mode, &entry.problem, &outcome) {
                    self.notices.push(Notice::RequestDropped(error.clone()));
                }
                if let (Some(_), Err(error)) = (entry.rejection(), &outcome) {
                    // `sync` and hooks show the other errors, but a save shows only its own.
                    if mode == DeliveryMode::Own && !later.is_empty() {
                        self.notices
                            .push(Notice::SaveRejected(entry.id, error.clone()));
                    }
                    self.step_aside(entry, later)?;
                }
                attempts.push((entry.id, outcome));
                if must_stop {
                    break;
                }
                if entry.problem.is_none() || entry.is_parked() {
                    continue;
                }
            }
            // An entry that lived only in memory must now wait its turn on disk.
            let mut waiting = entries[index..]
                .iter_mut()
                .filter(|entry| entry.file.is_none());
            waiting.try_for_each(|entry| self.store.enqueue(entry))?;
            break;
        }
        self.publisher.end_series(pass.series);
        Ok(attempts)
    }

    /// Posts `entry`, and removes it or records why not. The outer error is the store's.
    ///
    /// If the entry's issue refuses it, its notes go where the session saved next. The targets of
    /// `later_requests` are tried in order until one takes them.
    fn deliver(
        &self,
        entry: &mut Entry,
        later_requests: &[&Entry],
        pass: &mut Pass,
    ) -> Result<Result<Delivered>> {
        let was_overtaken = entry.rejection() == Some(Rejection::Overtaken);
        entry.is_finishing = later_requests
            .iter()
            .any(|next| next.event == Event::Complete);
        let is_asked_again = entry.takeover
            && later_requests
                .iter()
                .any(|next| next.takeover && next.target == entry.target);
        let has_later_request = !later_requests.is_empty();
        let mut later_requests = later_requests.iter();
        // Asked anew each time, because a try may reveal that the entry's issue is confidential.
        let mut next_for =
            |entry: &Entry| later_requests.find(|next| self.addresser.may_follow(entry, next));
        // If the issue cannot be asked, the entry is tried there first, which asks again.
        if entry.is_parked()
            && has_later_request
            && self.recheck_confidential(&entry.target).is_ok()
            && let Some(next) = next_for(entry)
        {
            self.addresser.follow(entry, next)?;
        }
        let was_sent = entry.attempt.is_some();
        let mut outcome = self.post_in_turn(entry, pass);
        // An earlier run sent this takeover, and it turns out to have lost a race. That is no answer to
        // a takeover that the user has asked for since.
        if was_sent
            && is_asked_again
            && outcome
                .as_ref()
                .is_err_and(|error| error.kind == Kind::Held)
        {
            pass.refused.retain(|refusal| refusal.entry != entry.id);
            outcome = self.post_in_turn(entry, pass);
        }
        let is_refusal = |outcome: &Result<Delivered>, entry: &Entry| {
            outcome.as_ref().is_err_and(|error| refuses(error, entry))
        };
        while is_refusal(&outcome, entry)
            && !entry.is_expendable()
            && let Some(next) = next_for(entry)
        {
            self.addresser.follow(entry, next)?;
            outcome = self.post_in_turn(entry, pass);
        }
        // The place takes nothing from this session, which may lack a token or consent for it. If
        // the session has since saved to another place, send the entry there.
        let is_barred = outcome.as_ref().is_err_and(|error| {
            !error.kind.is_transient() && error.kind != Kind::Rejected && !refuses(error, entry)
        });
        if is_barred
            && entry.attempt.is_none()
            && entry.event.is_checkpoint()
            && let Some(next) = std::iter::from_fn(|| next_for(entry))
                .find(|next| next.target.place() != entry.target.place())
        {
            self.addresser.follow(entry, next)?;
            outcome = self.post_in_turn(entry, pass);
        }
        if outcome.is_ok() {
            // Later entries can no longer overtake this one, so each may ask for itself.
            pass.refused.retain(|refusal| refusal.entry != entry.id);
        }
        if entry.is_late
            && let Ok(Delivered {
                view,
                changed: true,
                ..
            }) = &outcome
        {
            self.store.set_receipt(entry.id, &view.issue.at);
        }
        let is_rejected = outcome
            .as_ref()
            .is_err_and(|error| error.kind == Kind::Rejected);
        if is_rejected && !entry.is_expendable() {
            outcome = outcome.map_err(|error| with_way_out(error, entry.id));
        }
        let parked = is_rejected || is_refusal(&outcome, entry);
        entry.problem = None;
        match &outcome {
            Err(error) if !(entry.is_expendable() && (parked || is_final(error, entry))) => {
                let mut problem = Problem::new(error, parked);
                // Whatever went wrong this time, it must not come to block or steer later saves.
                if was_overtaken && entry.attempt.is_none() {
                    (problem.parked, problem.rejection) = (true, Some(Rejection::Overtaken));
                }
                entry.problem = Some(problem);
                self.store.enqueue(entry)?;
            }
            _ => self.store.dequeue(entry)?,
        }
        Ok(outcome)
    }

    /// Learns whether `target` has been made confidential since it was last read.
    pub(super) fn recheck_confidential(&self, target: &Target) -> Result<()> {
        match target {
            Target::Issue(at) if self.trackers.traits(&at.place).can_hide_issues => {
                let issue = self.trackers.open(&at.place).issue(&at.id)?;
                self.store.set_confidential(at, issue.is_confidential)
            }
            _ => Ok(()),
        }
    }

    /// Posts `entry`, unless its issue has refused an earlier entry in this pass. It then gets the
    /// same refusal, so that it cannot arrive before that entry.
    fn post_in_turn(&self, entry: &mut Entry, pass: &mut Pass) -> Result<Delivered> {
        let (target, takeover) = (entry.target.clone(), entry.takeover);
        let is_same =
            |refusal: &&Refusal| (&refusal.target, refusal.takeover) == (&target, takeover);
        if let Some(refusal) = pass
            .refused
            .iter()
            .find(is_same)
            .filter(|_| entry.attempt.is_none() && !entry.is_expendable())
        {
            entry.target = refusal.found.clone();
            return Err(refusal.error.clone());
        }
        self.publisher
            .post(entry, &mut pass.series)
            .inspect_err(|error| {
                if refuses(error, entry) && !entry.is_expendable() {
                    pass.refused.push(Refusal {
                        entry: entry.id,
                        target,
                        takeover,
                        found: entry.target.clone(),
                        error: error.clone(),
                    });
                }
            })
    }

    /// Whether `entry` is for a local issue that this process cannot write. Local issues are in the
    /// real store, which is read-only under an overlay.
    pub(super) fn is_shut_out(&self, entry: &Entry) -> bool {
        self.store.is_overlay()
            && *entry.target.place() == Place::Local
            && self.config.local_dir.is_none()
    }

    /// Points a draft at the current destination, in case the user has corrected it. Returns
    /// `false` if the entry must wait for its own session, or `sync`, to decide that.
    fn retarget_draft(&self, entry: &mut Entry, mode: DeliveryMode) -> bool {
        if self.addresser.is_confidential(&entry.target) {
            return true;
        }
        let is_stuck = entry.problem.is_some();
        let Target::Draft(Draft { place, .. }) = &mut entry.target else {
            return true;
        };
        let today = self.locator.destination().unwrap_or_else(|_| place.clone());
        let stays = *place == Place::Local && !is_stuck;
        if today == *place || stays {
            return true;
        }
        if mode == DeliveryMode::Due {
            return today == Place::Local;
        }
        // The draft's remote destination may have come from variables that this process lacks. So
        // only the session's own command moves a draft to the local tracker.
        if today != Place::Local || mode == DeliveryMode::Own {
            *place = today;
        }
        true
    }

    /// Whether an automatic entry must wait, so that an issue stays readable.
    fn is_too_soon(&self, entry: &Entry) -> Result<bool> {
        // Code that no checkpoint names cannot be resumed, and this machine may be about to go off.
        let is_urgent = entry.attempt.is_some() || entry.seen.code.sent.is_some();
        if !entry.automatic || is_urgent || matches!(entry.target, Target::Draft(_)) {
            return Ok(false);
        }
        let last = self.store.session(entry.session())?.last_automatic;
        let since =
            last.and_then(|last| Duration::try_from(self.clock.now().duration_since(last)).ok());
        Ok(since.is_some_and(|since| since < self.config.hooks.min_interval))
    }
}

/// Whether `entry` is an automatic save that can be dropped, because a later checkpoint on the same
/// issue says all that it would.
fn is_superseded(entry: &Entry, later: &[Entry]) -> bool {
    let covers = |next: &Entry| {
        next.event.is_checkpoint()
            && next.target == entry.target
            && (next.automatic || entry.delta.is_empty())
            && (next.seen.code.sent.is_some() || entry.seen.code.sent.is_none())
    };
    entry.automatic && entry.is_expendable() && entry.attempt.is_none() && later.iter().any(covers)
}

/// Whether the first of `later` is a save that will go to the same issue at once.
fn is_followed_by_save(entry: &Entry, later: &[Entry]) -> bool {
    later.first().is_some_and(|next| {
        next.event.is_checkpoint()
            && next.target == entry.target
            && !next.automatic
            && next.problem.is_none()
            && next.given.is_none()
    })
}

/// Whether the entry's issue will never take it as things stand.
fn refuses(error: &Error, entry: &Entry) -> bool {
    let is_about_issue = matches!(
        error.kind,
        Kind::Held | Kind::NotFound | Kind::NotAnIssue | Kind::Closed | Kind::Full
    );
    is_about_issue && matches!(entry.target, Target::Issue(_))
}

/// Whether a failed request with no notes is reported and then dropped. A claim or release that
/// stayed queued could take effect later, by surprise.
fn is_final(error: &Error, entry: &Entry) -> bool {
    !error.kind.is_transient() && !entry.automatic && entry.attempt.is_none()
}
