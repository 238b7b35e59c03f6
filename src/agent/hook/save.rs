//! The saves that nobody asks for, and the delivery of those that wait.

use jiff::SignedDuration;

use super::Run;
use super::restore::copy_of;
use crate::agent::memory::{created_issues, shared_section};
use crate::clients::trace::digest;
use crate::engine::{Choice, Delivery, Engine, Request};
use crate::error::{Kind, Result};
use crate::model::{Delta, Event, Observation, Place, Snapshot, apply};

/// How long turns end without asking a tracker that used up a whole deadline.
const QUIET: SignedDuration = SignedDuration::from_mins(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// The only one that may create an issue on a remote tracker.
    Compaction,
    Precaution,
    End,
}

pub(super) fn git_digest(git: &Snapshot) -> u64 {
    digest((&git.branch, &git.commits, &git.changes, git.totals.all()))
}

impl Run<'_> {
    pub(super) fn end_turn(&mut self) -> Result<()> {
        if self.config.is_none() {
            return Ok(());
        }
        let store = self.host.store();
        let mut outbox = store.outbox(None)?;
        outbox.retain(|entry| !entry.is_parked());
        let record = store.session(&self.session)?;
        let is_queued = outbox.iter().any(|entry| *entry.session() == self.session);
        // After a crash, the trace is found through the session's checkpoint, so it needs a first one.
        let has_none = record.began.is_none() || (record.is_onlooker() && record.held.is_none());
        if has_none && !record.has_let_go && !is_queued && !self.memory.trace.is_empty() {
            return self.save(Occasion::Precaution);
        }
        if outbox.is_empty() || self.memory.quiet_until > Some(self.now) {
            return Ok(());
        }
        let errors = self.host.engine().deliver_due()?.errors;
        let has_hung = errors.iter().any(|error| error.kind == Kind::Timeout);
        self.memory.quiet_until = has_hung.then(|| self.now + QUIET);
        self.errors.extend(errors);
        Ok(())
    }

    pub(super) fn end_session(&mut self) -> Result<()> {
        let saved = self.save(Occasion::End);
        self.host
            .store()
            .update_session(&self.session, self.deadline, |record| record.ended = true)?;
        saved
    }

    /// Saves git's state under the notes as they stand, unless that would say nothing.
    pub(super) fn save(&mut self, occasion: Occasion) -> Result<()> {
        let Some(config) = self.config else {
            return Ok(());
        };
        let engine = self.host.engine();
        if occasion == Occasion::Compaction {
            self.attempt(|run| run.take_up_folders_issue(&engine));
        }
        let has_let_go =
            engine.has_let_go(&self.session, &engine.store.outbox(Some(&self.session))?)?;
        let mut delta = Delta::default();
        let seen = self.host.observe(&self.session, &mut delta)?;
        delta.extra.extend(
            config
                .share_transcript
                .then(|| shared_section(&self.memory.trace))
                .flatten(),
        );
        let may_create =
            occasion == Occasion::Compaction && config.hooks.create_issue && !has_let_go;
        let mut request = Request {
            choice: if may_create {
                Choice::Own
            } else {
                Choice::OwnOrLocal
            },
            automatic: true,
            ended: occasion == Occasion::End,
            ..Request::new(Event::Checkpoint, delta, seen)
        };
        if may_create && let Err(error) = engine.locator.destination() {
            self.errors.push(error);
            request.choice = Choice::OwnOrLocal;
        }
        if occasion == Occasion::End && !self.has_worked(&request.seen) {
            self.attempt(|_| engine.close_stand_in(&request));
        }
        if !self.is_needed(&engine, occasion, &mut request)? {
            self.errors.extend(engine.deliver_due()?.errors);
            return Ok(());
        }
        let saved = engine.save(request)?;
        // The files may hold another session's notes.
        if saved
            .recalled
            .as_ref()
            .is_some_and(|recalled| recalled.checkpoint.has_notes())
        {
            self.host.export(&saved)?;
        }
        if let (Delivery::Unchanged, Some(recalled)) = (&saved.delivery, &saved.recalled) {
            // The branch's issue was chosen, but with nothing to post it was not claimed.
            engine.remember(&self.session, recalled)?;
        }
        if let Delivery::Queued(Some(mut reason)) = saved.delivery {
            reason.message = format!(
                "the checkpoint is kept here, not delivered yet: {}",
                reason.message
            );
            self.errors.push(reason);
        }
        self.note(|activity| &mut activity.last_save)
    }

    /// Adds the created issues to `request`, and says whether it is worth making.
    fn is_needed(
        &self,
        engine: &Engine<'_>,
        occasion: Occasion,
        request: &mut Request,
    ) -> Result<bool> {
        let store = self.host.store();
        let pending = store.outbox(Some(&self.session))?;
        request.created = created_issues(store, &engine.locator, &self.session);

        let Some(target) = engine.automatic_target(&self.session, &pending)? else {
            return Ok(occasion != Occasion::End
                || (!engine.has_let_go(&self.session, &pending)?
                    && self.has_worked(&request.seen)));
        };
        let moves_out = request.choice == Choice::Own
            && *target.place() == Place::Local
            && engine.locator.destination()? != Place::Local;
        if moves_out || !request.created.is_empty() {
            return Ok(true);
        }
        // This machine's copy decides, so that a save with nothing new costs no request.
        let known = copy_of(engine, &self.session)?.map(|known| known.checkpoint);
        Ok(apply(known.as_ref(), &request.delta, &request.seen).1)
    }

    fn has_worked(&self, seen: &Observation) -> bool {
        let git_changed = match self.memory.git_at_start {
            Some(start) => start != git_digest(&seen.git),
            None => !seen.git.changes.is_empty(),
        };
        git_changed || self.memory.trace.has_edits()
    }
}
