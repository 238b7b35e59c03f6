//! `handoff`: a save that sends the code, and then a release.

mod subject;

use serde::Serialize;

use super::code::{self, CodeReport};
use super::save::{Preview, as_markdown};
use super::{Anchor, Outcome, Project, SaveInput};
use crate::engine::Delivery;
use crate::error::{Error, Kind, Result};
use crate::model::{CheckpointId, Event, IssueArg, IssueId, Notice, SessionId};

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
            let (session, input) = self
                .prepare_handoff(input)
                .inspect_err(|error| self.report_unsaved_notes(input, error))?;
            let saved = self.save_as(&session, &input)?;
            // The issue may have been held when the code was to be sent, and free a moment later.
            let is_unsent = input.code.is_some() && saved.code.is_none();
            let unsent = is_unsent.then(|| {
                Error::new(
                    Kind::Held,
                    "its holder changed before the code was sent",
                    "check that with `ckpt-issue list`",
                )
            });
            if let Some(error) = saved.failure.or(unsent) {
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
            if input.code.is_none()
                && let Some(recalled) = &saved.recalled
            {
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
            let (session, input) = self.prepare_handoff(input)?;
            if input.code.is_some() {
                let left_out = code::pack(self, self.long_deadline())?.left_out;
                if !left_out.is_empty() {
                    self.notices.push(Notice::NotSent(left_out));
                }
            }
            self.preview_as(&session, &input)
        })
    }

    /// Returns the session to act as, and the input of its save.
    fn prepare_handoff(&self, input: &SaveInput) -> Result<(SessionId, SaveInput)> {
        let (mut session, mut input) = (self.session()?, input.clone());
        // A folder outside git has no code that could travel.
        if self.workspace.common_dir().is_none() {
            input.code = None;
        }
        if let Some(route) = &input.code {
            route.check(&self.workspace)?;
        }
        if input.issue == IssueArg::Own {
            (session, input.issue) = subject::find(self, session)?;
        }
        // An agent's shell may stay where it started, while it edits in the worktree.
        if let Some(folder) = self.store.session(&session)?.worktree
            && input.issue == IssueArg::Own
            && matches!(self.options.anchor, Anchor::Shell)
            && folder != self.workspace.root()
            && folder.exists()
        {
            return Err(Error::new(
                Kind::Usage,
                format!("`resume` put this session's work in {}", folder.display()),
                "run the command there, or add `-C .` if the work is here now",
            ));
        }
        Ok((session, input))
    }

    /// Shows the notes of a handoff that failed before its save, so that they are not lost. After a
    /// usage error there is no need: the user corrects the command and runs it again.
    fn report_unsaved_notes(&self, input: &SaveInput, error: &Error) {
        if error.kind != Kind::Usage
            && let (Ok(session), Ok((delta, _))) = (self.session(), input.notes.delta(self))
            && !delta.is_empty()
        {
            self.notices
                .push(Notice::UnsavedNotes(as_markdown(self, &session, delta)));
        }
    }
}
