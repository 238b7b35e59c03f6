//! Points entries at an issue of the user's choice, so that none is stuck in the outbox for good.

use super::Outbox;
use super::rejected::only_adding;
use crate::engine::{CommentRange, IssueView};
use crate::error::{Error, Kind, Result};
use crate::model::{CheckpointId, Delta, IssueRef, Observation, SessionId, Time};
use crate::store::{Entry, Target};

impl Outbox<'_> {
    /// Points the entry `only`, or else every refused one, at `at`. `caller` is the session that asks.
    pub fn redirect(
        &self,
        at: &IssueRef,
        only: Option<CheckpointId>,
        caller: Option<&SessionId>,
    ) -> Result<()> {
        let is_chosen = |entry: &Entry| match only {
            Some(id) => entry.id == id,
            None => entry.is_parked() && entry.rejection().is_none(),
        };
        let mut chosen = self.store.outbox(None)?;
        chosen.retain(is_chosen);
        if chosen.is_empty() {
            let message = only.map_or_else(
                || "the outbox has no refused save".to_owned(),
                |id| format!("{id} is not in the outbox"),
            );
            let hint = "`ckpt-issue status` lists what is there; `--checkpoint CKPT` sends any one of them";
            return Err(Error::new(Kind::NotFound, message, hint));
        }
        let view = self
            .reader
            .read(&self.store.follow_key(at)?, &CommentRange::Recent)?;
        chosen
            .iter()
            .try_for_each(|entry| self.check_redirect(entry, &view))?;
        // Under their own session they would be refused again, as the caller holds the issue.
        let holder = caller.filter(|caller| view.is_held_by(caller));
        for listed in chosen {
            let _lock = self.store.lock_delivery(listed.session(), self.deadline)?;
            // Another process may have delivered it while this one waited for the lock.
            let mut entries = self.store.outbox(Some(listed.session()))?.into_iter();
            if let Some(old) = entries.find(|entry| entry.id == listed.id) {
                let mut new = self.redirected(&old, &view, holder)?;
                self.store.enqueue(&mut new)?;
                if new.file != old.file {
                    self.store.dequeue(&old)?;
                }
            }
        }
        Ok(())
    }

    fn check_redirect(&self, entry: &Entry, view: &IssueView) -> Result<()> {
        if self.store.is_out_of_reach(entry) {
            return Err(Error::read_only_git());
        }
        // If that issue cannot be read any more, what was last known of it stands.
        let _ = self.recheck_confidential(&entry.target);
        let is_as_private =
            view.issue.is_confidential && view.issue.at.place == *entry.target.place();
        if self.addresser.is_confidential(&entry.target) && !is_as_private {
            return Err(Error::new(
                Kind::Consent,
                format!("{} was meant for a confidential issue", entry.id),
                format!(
                    "choose another confidential one, or take its notes back with `ckpt-issue sync --discard {}`",
                    entry.id
                ),
            ));
        }
        Ok(())
    }

    fn redirected(
        &self,
        old: &Entry,
        view: &IssueView,
        holder: Option<&SessionId>,
    ) -> Result<Entry> {
        let mut entry = old.clone();
        let target = Target::Issue(view.issue.at.clone());
        if target != entry.target {
            self.addresser.spare_the_issue(&mut entry)?;
            // The seed is the other issue's text, which may have had other readers.
            entry.seed.take_if(|_| target.place() != old.target.place());
            (entry.attempt, entry.continues, entry.takeover) = (None, None, false);
        }
        (entry.target, entry.given, entry.problem) = (target, None, None);

        let (mut delta, mut seen) = (Delta::clone(&entry.delta), Observation::clone(&entry.seen));
        // Old notes must not replace newer ones, nor put their state of git in place of a newer one.
        let newest = self.reader.newest(view);
        let is_newer = |time: Option<Time>| time.map(Time::instant) > Some(seen.time.instant());
        if let Some(newest) = newest.filter(|newest| is_newer(newest.time)) {
            delta = only_adding(&delta);
            seen.git = newest.snapshot();
            seen.time = newest.time.unwrap_or(seen.time);
            seen.code = Default::default();
        }
        match holder.filter(|&holder| holder != old.session()) {
            Some(holder) => (seen.session, seen.client, entry.file) = (holder.clone(), None, None),
            // A session that is over must not hold the issue for hours.
            None => entry.ended = self.store.session(old.session())?.ended,
        }
        // An entry that was stored while the config was broken may have missed some of `redact.patterns`.
        (entry.delta, entry.seen) = (self.redactor.redact(delta)?, self.redactor.redact(seen)?);
        Ok(entry)
    }
}
