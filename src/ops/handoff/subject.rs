//! Works out whose issue a `handoff` with no `--issue` is about.
//!
//! A person may run it after their agent has exited, and anyone may run it a second time. A wrong
//! guess would put this work tree's code in the place of another's, so a doubt is an error.

use jiff::Timestamp;

use crate::engine::{CommentRange, Reader, Recaller, Services, SessionView};
use crate::error::{Error, Kind, Result};
use crate::model::{IssueArg, IssueRef, Post, ReleasedIssue, SessionId};
use crate::ops::Project;
use crate::store::{Handovers, LiveSessions};

/// A session of this work tree, and the issue that it holds or has released.
struct SessionWork {
    session: SessionId,
    issue: IssueRef,
    released: Option<ReleasedIssue>,
    /// Whether only hooks have written there.
    is_placeholder: bool,
    is_live: bool,
    time: Option<Timestamp>,
}

/// Returns the session to act as, and the issue to give its save.
pub fn find(project: &Project, own: SessionId) -> Result<(SessionId, IssueArg)> {
    // With a broken config the save says what is wrong, and keeps the notes.
    let Ok(services) = project.services() else {
        return Ok((own, IssueArg::Own));
    };
    let all = candidates(project, &services, &own)?;
    let at_work: Vec<_> = all
        .iter()
        .filter(|work| work.is_live && work.released.is_none())
        .collect();
    if let [first, second, ..] = at_work[..] {
        return Err(Error::new(
            Kind::Usage,
            format!(
                "sessions {} and {} are both at work here",
                first.session, second.session
            ),
            "ask one of them to hand over, or name it with `--session ID`",
        ));
    }
    let Some(work) = all
        .into_iter()
        .max_by_key(|work| (!work.is_placeholder, work.time))
    else {
        return Ok((own, IssueArg::Own));
    };
    if let Some(released) = &work.released {
        check_untouched(project, &services, released)?;
    }
    let target = SessionView::load(&project.store, &work.session)?.target()?;
    let issue = if target.is_some_and(|target| target.address() == work.issue) {
        IssueArg::Own
    } else {
        IssueArg::Named(
            services
                .locator
                .url(&work.issue)
                .unwrap_or_else(|| work.issue.id.to_string()),
        )
    };
    Ok((work.session, issue))
}

fn candidates(
    project: &Project,
    services: &Services<'_>,
    own: &SessionId,
) -> Result<Vec<SessionWork>> {
    let (store, root) = (&project.store, project.workspace.root());
    let is_person = project.folder_session().as_ref() == Some(own);
    let view = SessionView::load(store, own)?;
    // An agent means the issue that it saves to.
    if !is_person && !view.has_released() {
        return Ok(Vec::new());
    }
    project.end_killed_sessions(Some(own));
    let live = LiveSessions::load(store, root)?;
    let mut sessions = vec![own.clone()];
    if is_person {
        // A client that `resume` started is known by that, even if it has no hooks.
        let resumed = Handovers::load(store, root)?
            .resumed
            .map(|resumed| resumed.session);
        sessions.extend(live.recent().cloned().chain(resumed));
        sessions.sort();
        sessions.dedup();
    }
    let branch = project.workspace.branch();
    let mut all = Vec::new();
    for session in sessions {
        let record = store.session(&session)?;
        let released = record
            .released
            .clone()
            .filter(|_| record.state.has_released());
        let queued = SessionView::load(store, &session)?
            .pending()
            .iter()
            .rfind(|entry| !entry.automatic)
            .map(|entry| entry.target.address());
        let known = released
            .as_ref()
            .map(|released| &released.issue)
            .or(record.state.held())
            .cloned();
        let Some(issue) = queued.clone().or(known) else {
            continue;
        };
        // Skip a session whose own checkpoint is about another branch. A checkpoint by someone else
        // proves nothing, as the session may have taken that work on under another branch name.
        let copy = Recaller::new(services).recall_offline(&store.follow_key(&issue)?)?;
        let is_elsewhere = copy.is_some_and(|copy| {
            copy.checkpoint.session == session.as_str()
                && copy.checkpoint.branch_name() != branch.as_deref()
        });
        if !is_elsewhere {
            all.push(SessionWork {
                is_placeholder: queued.is_none()
                    && released.is_none()
                    && record.placeholder().is_some(),
                is_live: live.is_live(session.as_str(), services.clock.now()),
                time: released
                    .as_ref()
                    .map(|released| released.time)
                    .max(record.last_request)
                    .or(record.began),
                released: released.filter(|_| queued.is_none()),
                session,
                issue,
            });
        }
    }
    Ok(all)
}

/// Fails if anyone has claimed or saved to an issue since it was released here.
fn check_untouched(
    project: &Project,
    services: &Services<'_>,
    released: &ReleasedIssue,
) -> Result<()> {
    let view =
        project.waiting(|| Reader::new(services).read(&released.issue, &CommentRange::Recent))?;
    if view.thread.claim.is_none() && view.thread.newest().map(Post::id) == released.newest {
        return Ok(());
    }
    let name = services.locator.name(&view.issue.at);
    Err(Error::new(
        Kind::Held,
        format!("issue {name} was handed over from here, and someone has taken it on since"),
        format!(
            "bring it back with `ckpt-issue resume {name}`, or add `--new` if this is another task"
        ),
    ))
}
