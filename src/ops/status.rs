//! `status`: the session, its issue, and what waits in the outbox.

use serde::Serialize;

use super::{Outcome, Project};
use crate::config;
use crate::engine::{Recaller, SessionView};
use crate::error::Result;
use crate::model::{CheckpointId, IssueArg, IssueId, Place, Recalled, SessionId, Time};
use crate::store::{Entry, Given, Store};

#[derive(Debug, Serialize)]
pub struct StatusReport {
    pub session: SessionId,
    pub tracker: &'static str,
    pub project: Option<String>,
    pub issue: Option<IssueId>,
    pub url: Option<String>,
    pub checkpoint: Option<CheckpointId>,
    pub outbox: Vec<QueuedRequest>,
    #[serde(skip)]
    pub destination: Place,
    #[serde(skip)]
    pub recalled: Option<Recalled>,
}

#[derive(Debug, Serialize)]
pub struct QueuedRequest {
    pub checkpoint: CheckpointId,
    pub session: SessionId,
    pub issue: String,
    pub time: Time,
    /// Why it was not delivered.
    pub problem: Option<String>,
    #[serde(skip)]
    pub hint: Option<String>,
    /// Whether it stays until the user sends it elsewhere, or its session saves again.
    #[serde(skip)]
    pub is_refused: bool,
}

impl Project {
    /// Makes no request, so it answers when nothing else does.
    pub fn status(&self) -> Outcome<StatusReport> {
        self.outcome(|| {
            let (services, session) = (self.services()?, self.session()?);
            let destination = services.locator.destination()?;
            let target = SessionView::load(&self.store, &session)?.target()?;
            let issue = target
                .map(|target| self.store.follow_key(&target.address()))
                .transpose()?;
            let recalled = match &issue {
                Some(issue) => Recaller::new(&services).recall_offline(issue)?,
                None => None,
            };
            let remote = match &destination {
                Place::Local => None,
                Place::Remote(remote) => Some(remote),
            };
            Ok(StatusReport {
                session,
                tracker: config::tracker_name(remote.map(|remote| remote.service)),
                project: remote.map(|remote| remote.project.clone()),
                url: issue.as_ref().and_then(|issue| services.locator.url(issue)),
                issue: issue.map(|issue| issue.id),
                checkpoint: recalled.as_ref().map(|recalled| recalled.id),
                outbox: queued(&self.store)?,
                destination,
                recalled,
            })
        })
    }
}

/// Describes each save in the outbox.
pub(super) fn queued(store: &Store) -> Result<Vec<QueuedRequest>> {
    let report = |entry: Entry| QueuedRequest {
        checkpoint: entry.id,
        is_refused: entry.is_parked() && entry.rejection().is_none(),
        session: entry.session().clone(),
        time: entry.seen.time,
        issue: match entry.given {
            Some(Given {
                issue: IssueArg::Named(id),
                ..
            }) => id,
            _ => entry.target.address().id.to_string(),
        },
        problem: entry
            .problem
            .as_ref()
            .map(|problem| problem.message.clone()),
        hint: entry.problem.map(|problem| problem.hint),
    };
    Ok(store.outbox(None)?.into_iter().map(report).collect())
}
