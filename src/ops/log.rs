//! `log`.

use serde::Serialize;

use super::recall::find_issue;
use super::{Outcome, Project};
use crate::engine::Reader;
use crate::model::{Account, CheckpointId, Section, Time, changes};

#[derive(Debug, Serialize)]
pub struct LoggedCheckpoint {
    pub checkpoint: CheckpointId,
    pub time: Option<Time>,
    pub session: String,
    pub account: Option<Account>,
    pub branch: String,
    pub automatic: bool,
    pub next: Vec<String>,
    /// How it differs from the one before.
    pub changed: Vec<String>,
}

impl Project {
    /// Lists the checkpoints of `id`, or of the issue that a recall would show, newest first.
    pub fn log(&self, id: Option<&str>) -> Outcome<Vec<LoggedCheckpoint>> {
        self.outcome(|| {
            let services = self.services()?;
            let reader = Reader::new(&services);
            let views = self.waiting(|| reader.history(&find_issue(self, &services, id)?))?;
            let (mut log, mut before) = (Vec::new(), None);
            for post in views.iter().flat_map(|view| view.thread.checkpoints()) {
                let checkpoint = reader.posted(post);
                log.push(LoggedCheckpoint {
                    checkpoint: post.id(),
                    time: checkpoint.time,
                    session: checkpoint.session.clone(),
                    account: post.comment.author.clone(),
                    branch: checkpoint.branch.clone(),
                    automatic: post.is_automatic(),
                    next: checkpoint.items(Section::Next).to_vec(),
                    changed: changes(before.as_ref(), &checkpoint),
                });
                before = Some(checkpoint);
            }
            log.reverse();
            Ok(log)
        })
    }
}
