//! The saves that nobody asks for, and the delivery of those that wait.

use jiff::SignedDuration;

use super::HookRun;
use super::restore::copy_of;
use crate::engine::{Delivery, Outbox, Services, SessionView};
use crate::error::{Error, Kind, Result};
use crate::model::{Delta, Event, IssueArg, Notice, Observation, Place, Snapshot, apply};
use crate::ops::recall::remember;
use crate::ops::{export, traces};
use crate::store::Request;
use crate::text::quick_hash;

/// After a delivery times out, how long the end-of-turn hook tries no other.
const PAUSE_AFTER_TIMEOUT: SignedDuration = SignedDuration::from_mins(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// The only one that may create an issue on a remote tracker.
    Compaction,
    Precaution,
    End,
}

pub(super) fn git_digest(git: &Snapshot) -> u64 {
    quick_hash((&git.branch, &git.commits, &git.changes, git.totals.all()))
}

impl HookRun<'_> {
    pub(super) fn end_turn(&mut self) -> Result<()> {
        if self.config.is_none() {
            return Ok(());
        }
        let store = self.store;
        let mut outbox = store.outbox(None)?;
        outbox.retain(|entry| {
            !entry.is_parked() || (entry.given.is_some() && *entry.session() == self.session)
        });
        let record = store.session(&self.session)?;
        let is_queued = outbox.iter().any(|entry| *entry.session() == self.session);
        // After a crash, the trace is found through the session's checkpoint, so it needs a first
        // one.
        let has_none =
            record.began.is_none() || (record.state.is_watching() && record.state.held().is_none());
        if has_none && !record.state.has_released() && !is_queued && !self.state.trace.is_empty() {
            return self.save(Occasion::Precaution);
        }
        if outbox.is_empty() || self.state.quiet_until > Some(self.now) {
            return Ok(());
        }
        let errors = Outbox::new(&self.project.services()?)
            .deliver_due(&self.session)?
            .errors;
        let has_hung = errors.iter().any(|error| error.kind == Kind::Timeout);
        self.state.quiet_until = has_hung.then(|| self.now + PAUSE_AFTER_TIMEOUT);
        self.errors.extend(errors);
        Ok(())
    }

    pub(super) fn end_session(&mut self) -> Result<()> {
        let saved = self.save(Occasion::End);
        self.store
            .update_session(&self.session, self.deadline, |record| record.ended = true)?;
        saved
    }

    /// Saves git's state under the notes as they stand, unless that would say nothing.
    pub(super) fn save(&mut self, occasion: Occasion) -> Result<()> {
        let Some(config) = self.config else {
            return Ok(());
        };
        let services = &self.project.services()?;
        if occasion == Occasion::Compaction {
            self.attempt(|run| run.take_up_folders_issue(services));
        }
        let mut delta = Delta::default();
        if config.share_transcript {
            delta
                .extra
                .extend(traces::shared_section(self.project, &self.state.trace));
        }
        let (request, _) = self
            .project
            .request(&self.session, Event::Checkpoint, delta, &[])?;
        let client = self.client.profile().name.to_owned();
        let mut request = self
            .project
            .with_seen(request, |seen| seen.client = Some(client))?;
        (request.automatic, request.ended) = (true, occasion == Occasion::End);
        request.given.created = traces::created_issues(services, &self.session);
        let may_create = occasion == Occasion::Compaction
            && config.hooks.create_issue
            && !SessionView::load(self.store, &self.session)?.has_released()
            && self.attempt(|_| services.locator.destination()).is_some();
        if !may_create {
            request.given.issue = IssueArg::OwnOrLocal;
        }

        let outbox = Outbox::new(services);
        if occasion == Occasion::End && !self.has_worked(&request.seen) {
            self.attempt(|_| outbox.close_placeholder(request.clone()));
        }
        let is_needed = self.is_needed(services, occasion, &request)?;
        let mut code = None;
        if config.share_code && occasion != Occasion::Precaution {
            let known = copy_of(services, &self.session)?;
            // A file's content can change while `git status` stays the same.
            if is_needed || known.is_some() {
                code = self.new_code(known.as_ref());
            }
        }
        if !is_needed && code.is_none() {
            self.errors
                .extend(outbox.deliver_due(&self.session)?.errors);
            return Ok(());
        }
        let mut staged = outbox.stage(request)?;
        if let Some(packed) = code {
            self.attach_code(services, &mut staged, packed);
        }
        let saved = outbox.finish(staged)?;
        if let Some(recalled) = &saved.recalled {
            // The export files may hold another session's notes, so a checkpoint with no notes must
            // not overwrite them.
            if recalled.checkpoint.has_notes() {
                export::after_save(self.project, recalled, &[])?;
            }
            // The branch's issue was chosen, but with nothing to post it was not claimed.
            if saved.delivery == Delivery::Unchanged {
                remember(services, &self.session, recalled)?;
            }
        }
        if let Delivery::Queued(Some(reason)) = saved.delivery {
            let message = Notice::CheckpointQueued(reason.clone()).to_string();
            self.errors.push(Error { message, ..reason });
        }
        self.note(|activity| &mut activity.last_save)
    }

    /// Whether `request` is worth making.
    fn is_needed(
        &self,
        services: &Services<'_>,
        occasion: Occasion,
        request: &Request,
    ) -> Result<bool> {
        let session = SessionView::load(self.store, &self.session)?;
        let Some(target) = session.automatic_target()? else {
            return Ok(occasion != Occasion::End
                || (!session.has_released() && self.has_worked(&request.seen)));
        };
        let moves_out = request.given.issue == IssueArg::Own
            && *target.place() == Place::Local
            && services.locator.destination()? != Place::Local;
        if moves_out || !request.given.created.is_empty() {
            return Ok(true);
        }
        // This machine's copy decides, so that a save with nothing new costs no request.
        let known = copy_of(services, &self.session)?.map(|known| known.checkpoint);
        Ok(apply(known.as_ref(), &[], &request.delta, &request.seen).has_news)
    }

    fn has_worked(&self, seen: &Observation) -> bool {
        let git_changed = match self.state.git_at_start {
            Some(start) => start != git_digest(&seen.git),
            None => !seen.git.changes.is_empty(),
        };
        git_changed || self.state.trace.has_edits()
    }
}
