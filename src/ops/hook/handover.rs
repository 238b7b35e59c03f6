//! The hooks' part in a handover: sending code unasked, and briefing the agent that takes over.

use super::HookRun;
use super::resume::notes;
use crate::engine::{CommentRange, Outbox, Reader, Recaller, Services, Staged};
use crate::error::Result;
use crate::git::{Packed, TransferMode};
use crate::model::{EXPIRY, IssueRef, Notice, Observation, OptionalStep, Place, Recalled};
use crate::ops::code::{self, CodeRoute};
use crate::ops::recall::remember;
use crate::store::Handovers;

const RESUMED: &str =
    "The user has just resumed this issue in this folder. This is the saved state of its work.";
const FETCHED: &str = "This is the recall that could not be fetched from inside the sandbox.";

/// What a session that starts after `resume` is owed.
pub(super) enum AfterResume {
    Notes(String),
    /// `resume --client` has put the notes in its prompt.
    Nothing,
}

impl HookRun<'_> {
    /// Gives the first session after a person's `resume` the issue that they claimed.
    pub(super) fn after_resume(&mut self) -> Result<Option<AfterResume>> {
        let (store, root) = (self.store, self.project.workspace.root());
        let resumed = Handovers::load(store, root)?.resumed;
        let Some(resumed) = resumed.filter(|resumed| {
            !resumed.is_taken_up && self.now.duration_since(resumed.time) < EXPIRY
        }) else {
            return Ok(None);
        };
        let is_launched = resumed.session == self.session;
        let held = store.session(&resumed.session)?.state.held().cloned();
        let Some(at) = held.filter(|_| {
            is_launched || self.project.folder_session().as_ref() == Some(&resumed.session)
        }) else {
            return Ok(None);
        };
        Handovers::update(store, root, self.deadline, |record| {
            if let Some(resumed) = &mut record.resumed {
                resumed.is_taken_up = true;
            }
        })?;
        if is_launched && resumed.starts_client {
            return Ok(Some(AfterResume::Nothing));
        }
        let services = self.project.services()?;
        let mut recalled = read(&services, &at)?;
        if !is_launched {
            let Some(taken) = self.take_over(&services, &resumed.session, recalled)? else {
                return Ok(None);
            };
            recalled = taken;
        }
        // The session that holds it is about to give way to this one.
        recalled.claim = None;
        Ok(Some(AfterResume::Notes(
            self.recall_text(RESUMED, &recalled),
        )))
    }

    /// Makes the recall that the agent's sandbox could not. Only an issue of this clone's own project
    /// can be asked for, so the sandbox gains no way to other hosts.
    pub(super) fn fetch_wanted_recall(&mut self) -> Result<Option<String>> {
        let Some(number) = self
            .store
            .session(&self.session)?
            .wanted
            .and_then(|id| id.number())
        else {
            return Ok(None);
        };
        self.store
            .update_session(&self.session, self.deadline, |record| record.wanted = None)?;
        let services = self.project.services()?;
        let recalled = read(&services, &services.locator.resolve(&number.to_string())?)?;
        remember(&services, &self.session, &recalled)?;
        Ok(Some(self.recall_text(FETCHED, &recalled)))
    }

    fn recall_text(&mut self, lead: &str, recalled: &Recalled) -> String {
        self.state.in_context.extend(notes(recalled));
        let report = self
            .project
            .report_recall(recalled, Some(&self.session), self.budget());
        format!("{lead}\n\n{}", report.text)
    }

    /// Packs the work tree for `share.code`. Returns `None` if its issue has that code already, or
    /// has someone else's, which this work tree never took in.
    pub(super) fn new_code(&mut self, known: Option<&Recalled>) -> Option<Packed> {
        let project = self.project;
        let sent = known.and_then(|known| known.checkpoint.history.code.as_ref());
        let pack = || {
            let handovers = Handovers::load(self.store, project.workspace.root())?;
            let is_foreign =
                sent.is_some_and(|code| !code.is_outdated && handovers.find(&code.hash).is_none());
            if is_foreign || project.workspace.common_dir().is_none() {
                return Ok(None);
            }
            code::pack(project, self.deadline.within(self.deadline.left() / 3)).map(Some)
        };
        let packed = pack().map_err(|error| {
            project
                .notices
                .push(Notice::StepFailed(OptionalStep::SendCode, error))
        });
        packed.ok()?.filter(|packed| {
            sent.is_none_or(|code| code.is_outdated || code.hash != packed.parcel.hash)
        })
    }

    /// Sends the code, and names it in the staged save. A failure costs only the code.
    pub(super) fn attach_code(
        &mut self,
        services: &Services<'_>,
        staged: &mut Staged,
        packed: Packed,
    ) {
        let outbox = Outbox::new(services);
        let mut attach = || {
            // Nobody elsewhere could resume a placeholder.
            if *staged.place() == Place::Local && services.locator.destination()? != Place::Local {
                return Ok(());
            }
            let at = outbox.reserve(staged)?;
            // The checkpoint needs the rest of the time.
            let mode = TransferMode::Unattended(self.deadline.within(self.deadline.left() * 2 / 3));
            let sent = code::send(
                self.project,
                &at,
                staged.place(),
                &packed,
                &CodeRoute::default(),
                mode,
            )?;
            let mut seen = Observation::clone(staged.seen());
            seen.code.sent = sent.code;
            outbox.amend(staged, services.redactor.redact(seen)?)
        };
        if let Err(error) = attach() {
            services
                .notices
                .push(Notice::StepFailed(OptionalStep::SendCode, error));
        }
    }
}

fn read(services: &Services<'_>, at: &IssueRef) -> Result<Recalled> {
    let view = Reader::new(services).read(at, &CommentRange::Whole)?;
    Recaller::new(services).checkpoint_or_ticket(&view)
}
