//! `recall`.

mod report;

pub use self::report::RecallReport;
use super::hook::HookState;
use super::{Outcome, Project, export, news, traces};

use crate::engine::{Reader, Recaller, Services, SessionView};
use crate::error::{Error, Kind, Result};
use crate::format::recall::{Briefing, Budget, RankedList, fit_ranked};
use crate::format::state::StateFormat;
use crate::model::{
    CheckpointId, IssueRef, Notice, OptionalStep, Place, RecallSource, Recalled, Session, SessionId,
};

#[derive(Debug, Clone, Default)]
pub struct RecallInput {
    /// Without it, the session's issue, or the one last worked on in this branch.
    pub issue: Option<String>,
    /// An older checkpoint, in place of the newest.
    pub checkpoint: Option<CheckpointId>,
}

impl Project {
    /// Reads a checkpoint, and makes its issue the target of the session's next save
    /// unless the session holds another.
    pub fn recall(&self, input: &RecallInput, budget: Budget) -> Outcome<RecallReport> {
        self.outcome(|| {
            let (recalled, session) = recall(self, input)?;
            Ok(self.report_recall(&recalled, session.as_ref(), budget))
        })
    }

    /// Lays a checkpoint out for `session`, and notes what that has now seen of its own issue.
    pub(super) fn report_recall(
        &self,
        recalled: &Recalled,
        session: Option<&SessionId>,
        budget: Budget,
    ) -> RecallReport {
        let drift = self.drift(recalled);
        let lists = traces::of_issue(self, recalled, session);
        let briefing = self.briefing(
            recalled,
            session,
            drift.sentences.clone(),
            lists.clone(),
            budget,
        );
        let report = RecallReport::new(&briefing, &lists, budget);
        // Reading another issue, or an older checkpoint, says nothing about the session's own work.
        let is_own = |session: &&SessionId| {
            let own = SessionView::load(&self.store, session).and_then(|view| view.target());
            own.is_ok_and(|own| own.is_some_and(|own| own.address() == recalled.issue))
        };
        if let Some(session) = session.filter(|_| recalled.newer == 0).filter(is_own) {
            news::mark_shown(&self.store, session, recalled, &report.text);
            let noted = self.note_missing(session, recalled, &drift);
            self.notices.extend(noted.err().map(Notice::ChoreFailed));
        }
        report
    }

    /// The same, but returns the checkpoint as state, or with no format as its comment.
    pub fn recall_as(&self, input: &RecallInput, format: Option<StateFormat>) -> Outcome<String> {
        self.outcome(|| Ok(export::render(self, &recall(self, input)?.0, format)))
    }

    /// Joins a checkpoint and this machine's trace of its work, for a reader who has neither.
    pub(super) fn briefing<'a>(
        &self,
        recalled: &'a Recalled,
        reader: Option<&'a SessionId>,
        drift: Vec<String>,
        mut trace: Vec<RankedList>,
        budget: Budget,
    ) -> Briefing<'a> {
        let now = self.effects.clock.now();
        let mut briefing = Briefing {
            recalled,
            drift,
            automatic: Vec::new(),
            reader,
            now,
        };
        if trace.is_empty() {
            return briefing;
        }
        // The trace has its share of the budget, or less if the written notes need the room.
        let share = budget
            .tokens
            .checked_mul(traces::TOKENS)
            .map_or(usize::MAX, |tokens| {
                let left = budget
                    .tokens
                    .saturating_sub(briefing.cost_before_trace(budget));
                (tokens / Budget::DEFAULT.tokens).min(left.max(budget.tokens / 10))
            });
        briefing.automatic = fit_ranked(&mut trace, share);
        briefing
    }
}

/// Returns the checkpoint, and the session that reads it if the folder names one.
fn recall(project: &Project, input: &RecallInput) -> Result<(Recalled, Option<SessionId>)> {
    let services = project.services()?;
    let recaller = Recaller::new(&services);
    let recalled = project.waiting(|| {
        if input.issue.is_none()
            && input.checkpoint.is_none()
            && let Some(own) = recaller.recall_own(&project.session()?)?
        {
            return Ok(own);
        }
        let at = find_issue(project, &services, input.issue.as_deref())?;
        match input.checkpoint {
            Some(id) => recaller.recall_checkpoint(&at, id),
            None => recaller.recall(&at),
        }
    });
    let recalled = recalled.map_err(|error| from_sandbox(project, &services, input, error))?;
    let session = project.session().ok();
    if let Some(session) = &session
        && let Err(error) = remember(&services, session, &recalled)
    {
        let step = OptionalStep::RememberIssue(recalled.name.clone());
        project.notices.push(Notice::StepFailed(step, error));
    }
    Ok((recalled, session))
}

/// A sandbox that keeps git's folder read-only usually has no network either. Hooks run outside it,
/// so this asks the session's next one to fetch the recall.
fn from_sandbox(
    project: &Project,
    services: &Services<'_>,
    input: &RecallInput,
    error: Error,
) -> Error {
    if error.kind != Kind::Unreachable || !project.store.is_sandboxed() || project.options.offline {
        return error;
    }
    let ask_hook = || {
        let (session, id) = (project.session().ok()?, input.issue.as_deref()?);
        let is_home = |at: &IssueRef| {
            services
                .locator
                .home()
                .is_ok_and(|home| home.map(Place::Remote).as_ref() == Some(&at.place))
        };
        let number = match id.trim().trim_start_matches('#').parse::<u64>() {
            Ok(number) => number.into(),
            Err(_) => services.locator.resolve(id).ok().filter(is_home)?.id,
        };
        let has_hooks =
            HookState::load(&project.store, &session).is_ok_and(|state| state.is_some());
        let want = |record: &mut Session| record.wanted = Some(number);
        (has_hooks && input.checkpoint.is_none()).then(|| {
            project
                .store
                .update_session(&session, services.deadline, want)
                .ok()
        })?
    };
    let hint = match ask_hook() {
        Some(()) => {
            "a hook fetches it from outside, and it follows this result; if not, run the command outside the sandbox"
        }
        None => {
            "run the command outside the sandbox, or install the hooks with `ckpt-issue init --client`"
        }
    };
    Error::new(
        error.kind,
        format!("this sandbox seems to have no network: {error}"),
        hint,
    )
}

/// Returns the issue that a reading command is about.
pub(super) fn find_issue(
    project: &Project,
    services: &Services<'_>,
    id: Option<&str>,
) -> Result<IssueRef> {
    if let Some(id) = id {
        return services.locator.resolve(id);
    }
    let session = project.session()?;
    if let Some(target) = SessionView::load(&project.store, &session)?.target()? {
        return Ok(target.address());
    }
    let (reader, branch) = (Reader::new(services), project.workspace.branch());
    let latest = |place: &Place| reader.latest(place, Some(&session), branch.as_deref());
    let destination = services.locator.destination()?;
    let mut teammate = None;
    let mut places = vec![&destination, &Place::Local];
    places.dedup();
    for place in places {
        let found = match latest(place) {
            Err(error) if error.kind.is_transient() => Some(
                reader
                    .latest_in_journal(place, branch.as_deref())?
                    .ok_or(error)?,
            ),
            found => {
                let found = found?;
                teammate = teammate.or(found.teammate);
                found.own
            }
        };
        if let Some(at) = found {
            return Ok(at);
        }
    }
    Err(match teammate {
        Some((at, account)) => {
            let name = services.locator.name(&at);
            Error::new(
                Kind::NotFound,
                format!(
                    "session {session} has no checkpoint, but {account} has one for this branch, in issue {name}"
                ),
                format!(
                    "read it with `ckpt-issue recall {name}`, or take it on with `ckpt-issue resume {name}`"
                ),
            )
        }
        None => Error::new(
            Kind::NotFound,
            format!("session {session} has no checkpoint, and neither has this branch"),
            "name an issue from `ckpt-issue list`, or start one with `ckpt-issue save \"next step\"`",
        ),
    })
}

/// Makes `recalled` the issue that the session's next save goes to, unless it holds one.
pub(super) fn remember(
    services: &Services<'_>,
    session: &SessionId,
    recalled: &Recalled,
) -> Result<()> {
    let issue = &recalled.issue;
    let is_foreign = match &recalled.claim {
        Some(claim) => Reader::new(services)
            .me(&issue.place)?
            .is_some_and(|me| me != claim.holder.account),
        None => false,
    };
    let takes_saves = recalled.is_open && recalled.refusal.is_none();
    let now = services.clock.now();
    let remember = |record: &mut Session| {
        if !takes_saves || !record.is_free() || record.state.held() == Some(issue) {
            return;
        }
        let writer = SessionId::parse(&recalled.checkpoint.session);
        record.follows = writer.filter(|writer| writer != session);
        record.began.get_or_insert(now);
        // The journal does not say who holds an issue. So recalling the same issue from the journal
        // keeps the state that an earlier recall set.
        let is_copy = matches!(recalled.source, RecallSource::Journal(_));
        if !is_copy || record.state.recalled() != Some(issue) {
            record.recall(issue.clone(), is_foreign);
        }
    };
    services
        .store
        .update_session(session, services.deadline, remember)
}
