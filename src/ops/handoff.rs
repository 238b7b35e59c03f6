//! `handoff`: a save that sends the code, and then a release.

use serde::Serialize;

use super::code::{self, CodeReport};
use super::recall::{find_issue, remember};
use super::save::Preview;
use super::{Outcome, Project, SaveInput};
use crate::engine::{CommentRange, Delivery, Reader, Recaller, SessionView};
use crate::error::Error;
use crate::model::{CheckpointId, Event, IssueArg, IssueId, Notice, Recalled, SessionId};
use crate::store::{Handovers, LiveSessions};

#[derive(Debug, Serialize)]
pub struct HandoffReport {
    pub checkpoint: CheckpointId,
    pub issue: IssueId,
    pub url: Option<String>,
    pub session: SessionId,
    /// What became of the release, which comes last.
    pub delivery: Delivery,
    /// The command for the receiver.
    pub resume: String,
    /// `None` if no code was to be sent.
    pub code: Option<CodeReport>,
    #[serde(skip)]
    pub title: String,
}

impl Project {
    /// Saves, sends the code if `input.code` says how, and releases the issue. If a step fails, the
    /// notes are kept as after any save, and the session still holds its issue.
    pub fn handoff(&self, input: &SaveInput) -> Outcome<HandoffReport> {
        self.outcome(|| {
            let mut input = input.clone();
            // A folder outside git has no code that could travel.
            input
                .code
                .take_if(|_| self.workspace.common_dir().is_none());
            input
                .code
                .iter()
                .try_for_each(|route| route.check(&self.workspace))?;
            let mut session = self.session()?;
            if let Some((other, recalled)) = self.work_to_hand_over(&session, &input) {
                remember(&self.services()?, &other, &recalled)?;
                session = other;
            }

            let saved = self.save_as(&session, &input)?;
            if let Some(error) = saved.failure {
                let without_code = input
                    .code
                    .map(|_| ", or add `--no-code` to hand over the notes alone");
                return Err(Error {
                    message: format!("issue {} is not released: {error}", saved.issue),
                    hint: format!(
                        "{}; then run `ckpt-issue handoff` again{}",
                        error.hint,
                        without_code.unwrap_or_default()
                    ),
                    ..error
                });
            }
            if let Some(recalled) = saved.recalled.as_ref().filter(|_| input.code.is_none()) {
                self.warn_of_work_only_here(&recalled.checkpoint.snapshot(), false);
            }
            let released = self
                .move_claim(&session, Event::Release, None, false)
                .map_err(|error| Error {
                    message: format!(
                        "checkpoint {} is saved, but the release failed: {error}",
                        saved.checkpoint
                    ),
                    ..error
                })?;
            Ok(HandoffReport {
                checkpoint: saved.checkpoint,
                issue: released.issue,
                url: released.url,
                session,
                delivery: released.delivery,
                resume: format!("ckpt-issue resume {}", released.name),
                code: saved.code,
                title: saved
                    .recalled
                    .map(|recalled| recalled.title)
                    .unwrap_or_default(),
            })
        })
    }

    /// Returns the comment that a handoff would post, and names the files that it would leave out.
    /// It writes only git objects that nothing refers to.
    pub fn preview_handoff(&self, input: &SaveInput) -> Outcome<Preview> {
        self.outcome(|| {
            if input.code.is_some() && self.workspace.common_dir().is_some() {
                let left_out = code::pack(self, self.patience())?.left_out;
                self.notices
                    .extend((!left_out.is_empty()).then_some(Notice::NotSent(left_out)));
            }
            let own = self.session()?;
            let work = self.work_to_hand_over(&own, input);
            let mut input = input.clone();
            if let Some((_, recalled)) = work.as_ref().filter(|_| input.issue == IssueArg::Own) {
                input.issue = IssueArg::Named(
                    recalled
                        .url
                        .clone()
                        .unwrap_or_else(|| recalled.name.clone()),
                );
            }
            self.preview_as(work.as_ref().map_or(&own, |(session, _)| session), &input)
        })
    }

    /// Finds the issue to hand over when `own` has none, and the session to do that as.
    ///
    /// A person may run `handoff` after their agent has exited, or run it a second time. If the search
    /// fails, the save says what is wrong, and keeps the notes.
    fn work_to_hand_over(
        &self,
        own: &SessionId,
        input: &SaveInput,
    ) -> Option<(SessionId, Recalled)> {
        let (store, root, services) = (&self.store, self.workspace.root(), self.services().ok()?);
        let target = |session| SessionView::load(store, session).ok()?.target().ok()?;
        if input.issue != IssueArg::Own || target(own).is_some() {
            return None;
        }
        self.end_killed_sessions(Some(own));
        let sessions = LiveSessions::load(store, root).ok()?;
        // A client that `resume` started is known by that, even if it has no hooks.
        let resumed = Handovers::load(store, root)
            .ok()?
            .resumed
            .map(|resumed| resumed.session);
        let is_person = self.folder_session().as_ref() == Some(own);
        let has_ended = |session: &&SessionId| {
            is_person && !sessions.is_live(session.as_str(), self.effects.clock.now())
        };
        let earlier: Vec<_> = sessions
            .recent()
            .chain(&resumed)
            .filter(has_ended)
            .collect();

        let recaller = Recaller::new(&services);
        let latest = self
            .waiting(|| recaller.recall(&find_issue(self, &services, None)?))
            .ok();
        let latest = latest.and_then(|recalled| {
            let holder = recalled
                .claim
                .as_ref()
                .map(|claim| claim.holder.session.clone());
            let mut writers = holder
                .into_iter()
                .chain(SessionId::parse(&recalled.checkpoint.session));
            Some((
                writers.find(|writer| writer == own || earlier.contains(&writer))?,
                recalled,
            ))
        });
        // A session that has taken another account's issue on may not have saved yet.
        let unsaved = || {
            let session = resumed.as_ref().filter(has_ended)?;
            let view = Reader::new(&services)
                .read(&target(session)?.address(), &CommentRange::Recent)
                .ok()?;
            let recalled = recaller.checkpoint_or_ticket(&view).ok()?;
            view.is_held_by(session)
                .then(|| (session.clone(), recalled))
        };
        let is_on_this_branch = |(session, recalled): &(SessionId, Recalled)| {
            recalled.checkpoint.session != session.as_str()
                || recalled.checkpoint.branch_name() == self.workspace.branch().as_deref()
        };
        unsaved().filter(is_on_this_branch).or(latest)
    }
}
