//! `claim` and `release`.

use serde::Serialize;

use super::{Outcome, Project};
use crate::engine::{Delivery, Outbox};
use crate::error::Result;
use crate::format::resume_command;
use crate::model::{Delta, Event, IssueArg, IssueId, Notice, SessionId};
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
        self.outcome(|| move_claim(self, Event::Claim, id, takeover))
    }

    /// Gives the session's issue up.
    pub fn release(&self) -> Outcome<ClaimReport> {
        self.outcome(|| move_claim(self, Event::Release, None, false))
    }
}

fn move_claim(
    project: &Project,
    event: Event,
    id: Option<&str>,
    takeover: bool,
) -> Result<ClaimReport> {
    let (services, session) = (project.services()?, project.session()?);
    let (mut request, _) = project.request(&session, event, Delta::default(), &[])?;
    request.takeover = takeover;
    if let Some(id) = id {
        request.given.issue = IssueArg::Named(storable_id(id)?);
    }
    let outbox = Outbox::new(&services);
    let saved = project.waiting(|| outbox.finish(outbox.stage(request)?))?;
    if let Delivery::Queued(Some(reason)) = &saved.delivery {
        project.notices.push(Notice::ClaimQueued(reason.clone()));
    }
    let name = services.locator.name(&saved.issue);
    Ok(ClaimReport {
        url: services.locator.url(&saved.issue),
        issue: saved.issue.id,
        session,
        delivery: saved.delivery,
        resume: resume_command(&name),
        name,
        has_checkpoint: saved.recalled.is_some(),
    })
}
