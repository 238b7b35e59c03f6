//! `sync`: delivers, redirects or discards the saves that wait in the outbox.

use serde::Serialize;

use super::save::as_markdown;
use super::status::{QueuedRequest, queued};
use super::{Outcome, Project, code};
use crate::engine::{Delivered, Outbox, Reader};
use crate::error::Result;
use crate::model::{CheckpointId, Delta, IssueId};

/// Sends saves to another issue than the one that they were meant for.
#[derive(Debug, Clone)]
pub struct Redirect {
    pub issue: String,
    /// The save to send. Without it, every one that its issue has refused.
    pub checkpoint: Option<CheckpointId>,
}

#[derive(Debug, Serialize)]
pub struct SyncReport {
    pub delivered: Vec<DeliveredRequest>,
    /// What is still queued.
    pub outbox: Vec<QueuedRequest>,
}

#[derive(Debug, Serialize)]
pub struct DiscardReport {
    pub checkpoint: CheckpointId,
    /// In the form that `save --from` reads; empty if it held none.
    pub notes: String,
}

#[derive(Debug, Serialize)]
pub struct DeliveredRequest {
    pub checkpoint: CheckpointId,
    pub issue: IssueId,
    pub url: Option<String>,
    /// The ID that finds the issue from any clone.
    #[serde(skip)]
    pub name: String,
}

impl Project {
    /// Removes a queued save, and hands its notes back.
    pub fn discard(&self, id: CheckpointId) -> Outcome<DiscardReport> {
        self.outcome(|| {
            let entry = Outbox::new(&self.services_for_reading()).discard(id)?;
            let notes = if entry.delta.is_empty() {
                String::new()
            } else {
                as_markdown(self, entry.session(), Delta::clone(&entry.delta))
            };
            Ok(DiscardReport {
                checkpoint: id,
                notes,
            })
        })
    }

    /// Tries every entry of the outbox, those of other sessions and parked ones too.
    pub fn sync(&self, redirect: Option<&Redirect>) -> Outcome<SyncReport> {
        self.outcome(|| {
            let services = self.services()?;
            if let Some(Redirect { issue, checkpoint }) = redirect {
                self.end_killed_sessions(None);
                let (at, caller) = (services.locator.resolve(issue)?, self.session().ok());
                self.waiting(|| {
                    Outbox::new(&services).redirect(&at, *checkpoint, caller.as_ref())
                })?;
            }
            let delivered = self.waiting(|| deliver_all(self))?;
            let outbox = queued(&self.store)?;
            for view in delivered
                .iter()
                .map(|delivered| &delivered.view)
                .filter(|view| !view.issue.open)
            {
                let last = Reader::new(&services).newest(view).unwrap_or_default();
                code::delete(self, &view.issue.at, last.history.code.as_ref());
            }
            let changed = delivered.into_iter().filter(|delivered| delivered.changed);
            let delivered = changed.map(|delivered| DeliveredRequest {
                checkpoint: delivered.id,
                name: services.locator.name(&delivered.view.issue.at),
                issue: delivered.view.issue.at.id,
                url: delivered.view.issue.url,
            });
            Ok(SyncReport {
                delivered: delivered.collect(),
                outbox,
            })
        })
    }
}

/// Goes over the outbox for as long as that delivers something. Each pass has the whole `timeout`.
fn deliver_all(project: &Project) -> Result<Vec<Delivered>> {
    let mut delivered = Vec::new();
    loop {
        let pass = Outbox::new(&project.services()?).sync()?;
        delivered.extend(pass.delivered);
        if !pass.is_unfinished {
            return Ok(delivered);
        }
        project.show_status(Some(&format!("{} delivered so far", delivered.len())));
    }
}
