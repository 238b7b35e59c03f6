//! `claim` and `release`.

use serde::Serialize;

use super::{Outcome, Project};
use crate::engine::{Delivery, Outbox, Saved, Services, SessionView};
use crate::error::Result;
use crate::format::resume_command;
use crate::model::{Delta, Event, IssueArg, IssueId, Notice, SessionId};
use crate::store::Request;
use crate::tracker::storable_id;

#[derive(Debug, Serialize)]
pub struct ClaimReport {
    pub issue: IssueId,
    pub url: Option<String>,
    pub session: SessionId,
    pub delivery: Delivery,
    pub resume: String,
    /// The ID that finds the issue from any clone.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub has_checkpoint: bool,
}

impl Project {
    /// Takes the issue `id`, or else the one that a save would choose.
    pub fn claim(&self, id: Option<&str>, takeover: bool) -> Outcome<ClaimReport> {
        self.outcome(|| self.move_claim(&self.session()?, Event::Claim, id, takeover))
    }

    /// Frees the issue `id`, or else the session's own. `takeover` frees one whose holder is at work.
    pub fn release(&self, id: Option<&str>, takeover: bool) -> Outcome<ClaimReport> {
        self.outcome(|| {
            let session = self.session()?;
            if let Some(id) = id {
                let services = self.services()?;
                let at = self.store.follow_key(&services.locator.resolve(id)?)?;
                if !SessionView::load(&self.store, &session)?.has_written_to(&at) {
                    let request = self.claim_request(&session, Event::Release, None, takeover)?;
                    let saved =
                        self.waiting(|| Outbox::new(&services).release_for_another(request, &at))?;
                    return Ok(ClaimReport::new(&services, &session, saved));
                }
            }
            let report = self.move_claim(&session, Event::Release, id, false)?;
            if report.delivery != Delivery::Unchanged
                && let Ok(git) = (self.effects.snapshot)(&self.workspace, self.deadline(), || {})
            {
                self.warn_of_work_only_here(&git, false);
            }
            Ok(report)
        })
    }

    pub(super) fn move_claim(
        &self,
        session: &SessionId,
        event: Event,
        id: Option<&str>,
        takeover: bool,
    ) -> Result<ClaimReport> {
        self.send_claim(self.claim_request(session, event, id, takeover)?)
    }

    pub(super) fn claim_request(
        &self,
        session: &SessionId,
        event: Event,
        id: Option<&str>,
        takeover: bool,
    ) -> Result<Request> {
        self.config()?;
        let (mut request, _) = self.request(session, event, Delta::default(), &[])?;
        request.takeover = takeover;
        if let Some(id) = id {
            request.given.issue = IssueArg::Named(storable_id(id)?);
        }
        Ok(request)
    }

    pub(super) fn send_claim(&self, request: Request) -> Result<ClaimReport> {
        let (services, session) = (self.services()?, request.seen.session.clone());
        let outbox = Outbox::new(&services);
        let saved = self.waiting(|| outbox.finish(outbox.stage(request)?))?;
        if let Delivery::Queued(Some(reason)) = &saved.delivery {
            self.notices.push(Notice::ClaimQueued(reason.clone()));
        }
        Ok(ClaimReport::new(&services, &session, saved))
    }
}

impl ClaimReport {
    fn new(services: &Services<'_>, session: &SessionId, saved: Saved) -> Self {
        let name = services.locator.name(&saved.issue);
        Self {
            url: services.locator.url(&saved.issue),
            issue: saved.issue.id,
            session: session.clone(),
            delivery: saved.delivery,
            resume: resume_command(&name),
            name,
            has_checkpoint: saved.recalled.is_some(),
        }
    }
}
