//! Finishes a save that first commits, or sends code.
//!
//! The notes are on disk before git runs, so a hook or a push that fails or hangs cannot lose them.

use super::code::{self, CodeReport};
use super::{Project, SaveInput, commit};
use crate::engine::{CommentRange, Outbox, Reader, Recaller, Saved, Services, Staged};
use crate::error::{Error, Result};
use crate::model::{Delta, Event, IssueRef, Notice};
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
    if let Some(route) = input.code.as_ref()
        && steps.failure.is_none()
        && !would_be_refused(project, request, &issue)?
    {
        let sent = code::pack(project, project.long_deadline()).and_then(|packed| {
            project.transferring(|mode| {
                code::send(project, &issue, staged.place(), &packed, route, mode)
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
            if request.delta.clear_code {
                seen.code.missing = None;
            }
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

/// Whether the issue will refuse this save, in which case no code is pushed. Delivering the save
/// then reports the refusal.
fn would_be_refused(project: &Project, request: &Request, issue: &IssueRef) -> Result<bool> {
    let services = project.services()?;
    let Ok(view) = project.waiting(|| Reader::new(&services).read(issue, &CommentRange::Recent))
    else {
        return Ok(false);
    };
    // This also brings the journal up to date, which tells the push what code the issue has.
    Recaller::new(&services).checkpoint_or_ticket(&view)?;
    Ok(Outbox::new(&services)
        .check(request.clone(), &view)
        .is_err())
}
