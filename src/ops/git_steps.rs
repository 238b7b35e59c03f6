//! Finishes a save that first commits, or sends code.
//!
//! The notes are on disk before git runs, so a hook or a push that fails or hangs cannot lose them.

use super::code::{self, CodeReport};
use super::{Project, SaveInput, commit};
use crate::engine::{Outbox, Saved, Services, Staged};
use crate::error::{Error, Result};
use crate::model::{Delta, Event, Notice};
use crate::store::Request;

/// What git did for a save.
#[derive(Debug, Default)]
pub struct GitSteps {
    /// The hash of the commit that was made.
    pub commit: Option<String>,
    pub code: Option<CodeReport>,
    /// The step that failed, as a noun, and why. The checkpoint is saved all the same.
    pub failure: Option<(&'static str, Error)>,
}

pub fn finish(
    project: &Project,
    services: &Services<'_>,
    mut staged: Staged,
    request: &Request,
    input: &SaveInput,
) -> Result<(Saved, GitSteps)> {
    let issue = project.waiting(|| Outbox::new(services).reserve(&mut staged))?;
    let mut steps = GitSteps::default();
    if input.commit {
        let name = services.locator.name(&issue);
        match commit::commit(project, request, &name, input.commit_message.as_deref()) {
            Ok(hash) => steps.commit = hash,
            Err(error) => steps.failure = Some(("commit", error)),
        }
    }
    if let Some(route) = input.code.as_ref().filter(|_| steps.failure.is_none()) {
        let sent = code::pack(project, project.patience()).and_then(|packed| {
            project.transferring(|attendance| {
                code::send(project, &issue, staged.place(), &packed, route, attendance)
            })
        });
        match sent {
            Ok(report) => steps.code = Some(report),
            Err(error) => steps.failure = Some(("push", error)),
        }
    }

    let deliver = || {
        let mut after = request.clone();
        if input.commit {
            (after, _) = project.request(
                &request.seen.session,
                Event::Checkpoint,
                Delta::default(),
                &input.export,
            )?;
        }
        let after = project.with_seen(after, |seen| {
            seen.shares_trace = request.seen.shares_trace;
            seen.code.missing.take_if(|_| request.delta.clear_code);
            seen.code.sent = steps.code.as_ref().and_then(|report| report.code.clone());
        })?;
        // Git may have used up the first deadline.
        let services = project.services()?;
        let outbox = Outbox::new(&services);
        outbox.amend(&mut staged, after.seen)?;
        project.waiting(|| outbox.finish(staged))
    };
    let saved = deliver();
    if let (Err(_), Some(hash)) = (&saved, &steps.commit) {
        project.notices.push(Notice::CommitMade(hash.clone()));
    }
    Ok((saved?, steps))
}
