//! `save` and `complete`.

use std::path::PathBuf;

use serde::Serialize;

use super::code::{self, CodeReport, CodeRoute};
use super::git_steps::{self, GitSteps};
use super::{Notes, Outcome, Project, export, news, traces};
use crate::engine::{Delivery, Outbox, Saved, Services, keep_as_given};
use crate::error::{Error, Kind, Result};
use crate::format::recall::{Budget, estimate_tokens, outgrown};
use crate::format::{Templates, resume_command};
use crate::lint::{Levels, advice};
use crate::model::{
    CheckpointId, Delta, Event, Extra, IssueArg, IssueId, Notice, Place, Recalled, Section,
    SessionId, apply,
};
use crate::store::{Given, Request};
use crate::text::one_line;
use crate::tracker::storable_id;

#[derive(Debug, Clone)]
pub struct SaveInput {
    /// The id of the new checkpoint.
    pub id: CheckpointId,
    pub notes: Notes,
    pub issue: IssueArg,
    /// Whether it is the last checkpoint, which closes the issue.
    pub completes: bool,
    pub takeover: bool,
    /// Issues that the session has opened.
    pub created: Vec<String>,
    /// Whether to commit first.
    pub commit: bool,
    pub commit_message: Option<String>,
    /// Files to write the checkpoint to, besides those in the settings.
    pub export: Vec<PathBuf>,
    /// For a handover: how to send the code, if at all.
    pub code: Option<CodeRoute>,
    /// Whether to share the trace, whatever the settings say.
    pub shares_trace: bool,
}

impl Default for SaveInput {
    fn default() -> Self {
        Self {
            id: CheckpointId::random(),
            notes: Notes::default(),
            issue: IssueArg::Own,
            completes: false,
            takeover: false,
            created: Vec::new(),
            commit: false,
            commit_message: None,
            export: Vec::new(),
            code: None,
            shares_trace: false,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct SaveReport {
    pub checkpoint: CheckpointId,
    pub issue: IssueId,
    pub url: Option<String>,
    pub session: SessionId,
    pub delivery: Delivery,
    pub resume: String,
    pub resume_tokens: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// What `recall` would now show.
    #[serde(skip)]
    pub recalled: Option<Recalled>,
    #[serde(skip)]
    pub code: Option<CodeReport>,
    /// Why the commit, the push or an export failed. The checkpoint is saved all the same.
    #[serde(skip)]
    pub failure: Option<Error>,
}

#[derive(Debug, Serialize)]
pub struct Preview {
    pub comment: String,
}

impl Project {
    /// Appends a checkpoint. A tracker that is out of reach is no error.
    ///
    /// After any error but a mistake in `input` itself, the notes are either in the outbox
    /// or handed back in [`Notice::UnsavedNotes`].
    pub fn save(&self, input: &SaveInput) -> Outcome<SaveReport> {
        self.outcome(|| self.save_as(&self.session()?, input))
    }

    pub(super) fn save_as(&self, session: &SessionId, input: &SaveInput) -> Result<SaveReport> {
        let (delta, secrets) = input.notes.delta(self)?;
        try_save(self, session, delta.clone(), secrets, input)
            .map_err(|failure| keep_or_hand_back(self, session, delta, input, failure))
    }

    /// Returns the comment that a save would post, and writes nothing.
    pub fn preview(&self, input: &SaveInput) -> Outcome<Preview> {
        self.outcome(|| self.preview_as(&self.session()?, input))
    }

    pub(super) fn preview_as(&self, session: &SessionId, input: &SaveInput) -> Result<Preview> {
        let (delta, _) = input.notes.delta(self)?;
        let services = self.services()?;
        let (request, _) = request(self, Some(&services), session, delta, input)?;
        let comment = self.waiting(|| Outbox::new(&services).preview(request))?;
        Ok(Preview { comment })
    }
}

/// Why a save failed, with its request if that never got to the outbox.
struct FailedSave {
    error: Error,
    unstaged: Option<Box<Request>>,
}

impl From<Error> for FailedSave {
    fn from(error: Error) -> Self {
        Self {
            error,
            unstaged: None,
        }
    }
}

/// `secrets` is how many have been masked in `delta` already.
fn try_save(
    project: &Project,
    session: &SessionId,
    delta: Delta,
    secrets: usize,
    input: &SaveInput,
) -> std::result::Result<SaveReport, FailedSave> {
    let services = project.services();
    let lacks_steps = input.notes.seem_to_lack_steps(&delta) && !input.completes;
    let (request, more_secrets) = request(project, services.as_ref().ok(), session, delta, input)?;
    let unstaged = |error| FailedSave {
        error,
        unstaged: Some(Box::new(request.clone())),
    };
    let services = services.map_err(unstaged)?;
    let outbox = Outbox::new(&services);
    let is_first = project
        .store
        .session(session)
        .is_ok_and(|record| record.last_request.is_none());
    let staged = outbox.stage(request.clone()).map_err(unstaged)?;
    if *staged.place() == Place::Local && is_first {
        project.warn_if_not_set_up();
    }
    let (saved, steps) = if input.commit || input.code.is_some() {
        git_steps::finish(project, &services, staged, &request, input)?
    } else {
        (
            project.waiting(|| outbox.finish(staged))?,
            GitSteps::default(),
        )
    };
    if input.completes {
        clean_up(project, &saved);
    }
    advise(&services, &saved, secrets + more_secrets, input);
    let has_old_steps = |recalled: &Recalled| !recalled.checkpoint.items(Section::Next).is_empty();
    if lacks_steps && saved.recalled.as_ref().is_some_and(has_old_steps) {
        project.notices.push(Notice::OldStepsStay);
    }
    project
        .notices
        .extend(news::at_save(&project.store, session, &saved));
    Ok(report(project, &services, session, saved, steps, input))
}

/// Warns of unfinished work after a `complete`, and deletes the code that was handed over.
fn clean_up(project: &Project, saved: &Saved) {
    let Some(Recalled { checkpoint, .. }) = &saved.recalled else {
        return;
    };
    project.warn_of_work_only_here(&checkpoint.snapshot(), true);
    if !matches!(saved.delivery, Delivery::Queued(_)) {
        code::delete(project, &saved.issue, checkpoint.history.code.as_ref());
    }
}

/// `services` is `None` if the config is broken.
fn request(
    project: &Project,
    services: Option<&Services<'_>>,
    session: &SessionId,
    mut delta: Delta,
    input: &SaveInput,
) -> Result<(Request, usize)> {
    let mut given = Given {
        issue: match &input.issue {
            IssueArg::Named(id) => IssueArg::Named(storable_id(id)?),
            other => other.clone(),
        },
        created: services
            .map(|services| traces::created_issues(services, session))
            .unwrap_or_default(),
        is_guess: false,
    };
    for id in &input.created {
        given.created.push(storable_id(id)?);
    }
    let event = if input.completes {
        Event::Complete
    } else {
        Event::Checkpoint
    };
    if input.shares_trace {
        let trace = traces::of_session(&project.store, session);
        let section = traces::shared_section(project, &trace);
        if section.is_none() {
            project.notices.push(Notice::Advice(
                "no hook has read this session's transcript, so it has no trace to share"
                    .to_owned(),
            ));
        }
        delta.extra.extend(section);
    }
    let (mut request, secrets) = project.request(session, event, delta, &input.export)?;
    if input.shares_trace {
        request = project.with_seen(request, |seen| seen.shares_trace = true)?;
    }
    Ok((
        Request {
            id: input.id,
            given,
            takeover: input.takeover,
            ..request
        },
        secrets,
    ))
}

/// The one way out of a failed save. Returns the error to show.
fn keep_or_hand_back(
    project: &Project,
    session: &SessionId,
    delta: Delta,
    input: &SaveInput,
    FailedSave {
        mut error,
        unstaged,
    }: FailedSave,
) -> Error {
    // The command was mistyped, and the user is about to type it again.
    let is_mistake = error.kind == Kind::Usage;
    let is_uncommitted = input.commit && unstaged.is_some();
    if let Some(request) = unstaged.filter(|_| !is_mistake) {
        error = keep_as_given(&project.store, *request, &error)
            .err()
            .unwrap_or(error);
    }
    let pending = project.store.outbox(Some(session)).unwrap_or_default();
    if pending.iter().any(|entry| entry.id == input.id) {
        let kept = if delta.is_empty() {
            "the request is kept"
        } else {
            "your notes are kept"
        };
        let but = if is_uncommitted {
            ", but nothing was committed"
        } else {
            ""
        };
        error.hint = format!("{kept}{but}; {}", error.hint);
    } else if !is_mistake && !delta.is_empty() {
        project
            .notices
            .push(Notice::UnsavedNotes(as_markdown(project, session, delta)));
    }
    error
}

/// Returns notes in the form that `save --from` reads.
pub(super) fn as_markdown(project: &Project, session: &SessionId, mut delta: Delta) -> String {
    // Markdown notes have no place for a title or a summary.
    for text in [delta.title.take(), delta.summary.take()]
        .into_iter()
        .flatten()
    {
        delta.push(Section::Context, &text);
    }
    project.redactor().mask_all(&mut delta);
    let mut checkpoint = apply(None, &[], &delta, &project.bare_observation(session)).checkpoint;
    if !delta.drops.is_empty() {
        let items: Vec<_> = delta
            .drops
            .iter()
            .map(|words| format!("- {}", one_line(words)))
            .collect();
        checkpoint.extra.push(Extra {
            heading: "No longer true".to_owned(),
            body: items.join("\n"),
        });
    }
    let comment = Templates::whole(&checkpoint, "", None);
    comment[comment.find("### ").unwrap_or(0)..].to_owned()
}

fn advise(services: &Services<'_>, saved: &Saved, secrets: usize, input: &SaveInput) {
    let notices = services.notices;
    if let Delivery::Queued(Some(reason)) = &saved.delivery {
        notices.push(Notice::CheckpointQueued(reason.clone()));
    }
    if secrets > 0 {
        notices.push(Notice::Masked(secrets));
    }
    if let Some(recalled) = saved.recalled.as_ref().filter(|_| !input.completes) {
        // A mistake in `[lint.rules]` is for `lint` to report.
        let (levels, _) = Levels::read(&services.config.lint_rules).unwrap_or_default();
        let steps = recalled.checkpoint.items(Section::Next);
        let lines = advice(steps, recalled.summary.as_deref(), &levels);
        notices.extend(lines.into_iter().map(Notice::Advice));
        notices.extend(outgrown(recalled, services.clock.now()).map(Notice::NotesOutgrown));
    }
    if let Some(recalled) = &saved.recalled {
        notices.extend(Notice::of_drops(recalled.drops.clone(), true));
    }
}

/// Writes the exports, and sums the save up.
fn report(
    project: &Project,
    services: &Services<'_>,
    session: &SessionId,
    saved: Saved,
    steps: GitSteps,
    input: &SaveInput,
) -> SaveReport {
    let Saved {
        id,
        delivery,
        issue,
        recalled,
        ..
    } = saved;
    let exported = recalled.as_ref().map_or(Ok(()), |recalled| {
        export::after_save(project, recalled, &input.export)
    });
    let failed = |step: &str, error: Error| Error {
        message: format!("checkpoint {id} is saved, but the {step} failed: {error}"),
        ..error
    };
    let failure = steps
        .failure
        .or(exported.err().map(|error| ("export", error)));
    let cost = |recalled| {
        let trace = traces::of_issue(project, recalled, Some(session));
        let briefing =
            project.briefing(recalled, Some(session), Vec::new(), trace, Budget::DEFAULT);
        estimate_tokens(&briefing.text(Budget::DEFAULT))
    };
    SaveReport {
        checkpoint: id,
        url: recalled.as_ref().and_then(|recalled| recalled.url.clone()),
        session: session.clone(),
        delivery,
        resume: resume_command(&services.locator.name(&issue)),
        resume_tokens: recalled.as_ref().map_or(0, cost),
        issue: issue.id,
        commit: steps.commit,
        code: steps.code,
        recalled,
        failure: failure.map(|(step, error)| failed(step, error)),
    }
}
