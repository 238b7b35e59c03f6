//! `resume`: brings an issue's code and notes here, and claims it.
//!
//! All that can refuse comes first: the holder, the fetch, and what is in the way. Then the claim is
//! made, and only then does a file change.

mod source;

use std::path::{Path, PathBuf};

use serde::Serialize;

use self::source::CodeSource;
use super::code::held_code;
use super::recall::RecallReport;
use super::{Anchor, Options, Outcome, Project, SESSION_VARIABLE};
use crate::clients::Client;
use crate::engine::{CommentRange, Delivery, IssueView, Outbox, Reader, Recaller, Services};
use crate::error::{Error, Kind, Result};
use crate::format::recall::Budget;
use crate::git::{Arrival, Parcel, Unpacking, Workspace};
use crate::model::{Event, IssueId, IssueRef, LeftOut, Notice, Recalled, SessionId};
use crate::store::{Handovers, Request, Resumed};

#[derive(Debug, Clone)]
pub struct ResumeInput {
    pub issue: String,
    pub takeover: bool,
    pub brings_code: bool,
    /// The branch to put the work on, in place of the sender's.
    pub branch: Option<String>,
    /// A worktree to put it in, which is created if need be.
    pub worktree: Option<PathBuf>,
    /// The client that the front end is about to start on it.
    pub client: Option<&'static dyn Client>,
}

#[derive(Debug, Serialize)]
pub struct ResumeReport {
    pub issue: IssueId,
    pub url: Option<String>,
    pub session: SessionId,
    /// What became of the claim.
    pub delivery: Delivery,
    /// The root of the work tree that has the work.
    pub folder: String,
    pub branch: Option<String>,
    /// `None` if there was none to bring.
    pub code: Option<ArrivedCode>,
    /// `None` for a ticket with no checkpoint.
    pub recall: Option<RecallReport>,
    /// The recall or the ticket, as an agent reads it.
    pub text: String,
    #[serde(skip)]
    pub root: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct ArrivedCode {
    pub commit: String,
    /// How many files were written or removed.
    pub files: usize,
    pub left_out: Vec<LeftOut>,
}

impl Project {
    pub fn resume(&self, input: &ResumeInput) -> Outcome<ResumeReport> {
        self.outcome(|| {
            input
                .branch
                .as_deref()
                .map(Workspace::branch_ref)
                .transpose()?;
            if self.store.is_sandboxed() && (input.brings_code || input.worktree.is_some()) {
                return Err(Error::read_only_git());
            }
            let Some(given) = &input.worktree else {
                return self.resume_here(input);
            };
            let folder = self.env.path(given);
            let mut input = input.clone();
            if !folder.join(".git").exists() {
                input.takeover |= self.add_worktree(&input, &folder)?;
            }
            let options = Options {
                anchor: Anchor::Folder,
                ..self.options.clone()
            };
            let there = Self::open(self.env.as_ref().clone().in_folder(given), options)?;
            if there.workspace.common_dir() != self.workspace.common_dir() {
                let message = format!("{} is another repository", there.workspace.root().display());
                return Err(Error::new(
                    Kind::Usage,
                    message,
                    "give `--worktree` a folder that does not exist yet",
                ));
            }
            let report = there.resume_here(&input);
            self.notices.extend(there.notices.take());
            report
        })
    }

    /// Makes the worktree, unless the issue cannot be had. Returns whether this session holds it.
    fn add_worktree(&self, input: &ResumeInput, folder: &Path) -> Result<bool> {
        let services = self.services()?;
        let (view, recalled) = self.read_issue(&services, input)?;
        let claim = self.admitted_claim(&services, input, &view)?;
        let source = self.code_source(&services, input, &recalled)?;
        let commit = source.and_then(|source| source.parcel.base);
        self.workspace
            .add_worktree(folder, commit.as_deref(), self.patience())?;
        Ok(claim.takeover || view.is_held_by(&claim.seen.session))
    }

    fn resume_here(&self, input: &ResumeInput) -> Result<ResumeReport> {
        let services = self.services()?;
        let (view, recalled) = self.read_issue(&services, input)?;
        let (at, claim) = (
            &view.issue.at,
            self.admitted_claim(&services, input, &view)?,
        );
        let session = claim.seen.session.clone();
        let source = self.code_source(&services, input, &recalled)?;
        let plan = self.plan(input, at, source.as_ref())?;

        let claimed = self.send_claim(claim).map_err(with_own_hint)?;
        if let Some(plan) = &plan {
            plan.run()?;
        }
        let branch = self.workspace.branch();
        self.record_resume(input, at, &session, source.as_ref(), branch.clone())?;
        let code = source.map(|CodeSource { parcel, .. }| ArrivedCode {
            commit: parcel.hash,
            files: plan.as_ref().map_or(0, Unpacking::files),
            left_out: parcel.left_out,
        });
        if let Some(code) = code.as_ref().filter(|code| !code.left_out.is_empty()) {
            self.notices.push(Notice::NotSent(code.left_out.clone()));
        }

        // Which of its files are gone depends on the work tree, so the checkpoint is read anew.
        let recalled = Recalled {
            claim: None,
            ..Recaller::new(&services).checkpoint_or_ticket(&view)?
        };
        let budget = if recalled.has_checkpoint() {
            Budget::DEFAULT
        } else {
            Budget::FULL
        };
        let recall = self.report_recall(&recalled, Some(&session), budget);
        let root = self.workspace.root().to_owned();
        Ok(ResumeReport {
            issue: claimed.issue,
            url: claimed.url,
            session,
            delivery: claimed.delivery,
            folder: root.display().to_string(),
            root,
            branch,
            code,
            text: recall.text.clone(),
            recall: recalled.has_checkpoint().then_some(recall),
        })
    }

    fn read_issue(
        &self,
        services: &Services<'_>,
        input: &ResumeInput,
    ) -> Result<(IssueView, Recalled)> {
        let view = self.waiting(|| {
            let at = self
                .store
                .follow_key(&services.locator.resolve(&input.issue)?)?;
            Reader::new(services).read(&at, &CommentRange::Whole)
        })?;
        let recalled = Recaller::new(services).checkpoint_or_ticket(&view)?;
        Ok((view, recalled))
    }

    /// Returns the request that claims the issue, if the issue would take it.
    fn admitted_claim(
        &self,
        services: &Services<'_>,
        input: &ResumeInput,
        view: &IssueView,
    ) -> Result<Request> {
        self.end_killed_sessions(None);
        let is_named = self.options.session.is_some() || self.env.var(SESSION_VARIABLE).is_some();
        let (mut session, mut takeover) = (self.session()?, input.takeover);
        // The client is given the id that holds the claim. It has one of its own for each issue, so
        // that the trace of one task does not turn up in the next.
        if let Some(client) = input.client.filter(|_| !is_named) {
            takeover |= view.is_held_by(&session);
            let folder = self
                .folder_session()
                .map_or_else(|| client.to_string(), |folder| folder.to_string());
            session =
                SessionId::parse(&format!("{folder}-{}", view.issue.at.id)).unwrap_or(session);
        }
        let mut claim = self.claim_request(&session, Event::Claim, Some(&input.issue), takeover)?;
        if let Some(client) = input.client {
            claim = self.with_seen(claim, |seen| seen.client = Some(client.to_string()))?;
        }
        Outbox::new(services)
            .check(claim.clone(), view)
            .map_err(with_own_hint)?;
        Ok(claim)
    }

    fn code_source(
        &self,
        services: &Services<'_>,
        input: &ResumeInput,
        recalled: &Recalled,
    ) -> Result<Option<CodeSource>> {
        if !input.brings_code {
            return Ok(None);
        }
        if self.workspace.common_dir().is_none() {
            return match recalled.checkpoint.history.code {
                None => Ok(None),
                Some(_) => Err(Error::new(
                    Kind::Failure,
                    "code was handed over, and this folder is not in a git repository",
                    "run the command in a clone of the project, or add `--no-code`",
                )),
            };
        }
        let is_remote = services.trackers.traits(&recalled.issue.place).is_remote;
        source::find(self, &recalled.checkpoint, is_remote)
    }

    /// Returns the steps that bring the code, or `None` if there is nothing to do.
    fn plan(
        &self,
        input: &ResumeInput,
        at: &IssueRef,
        source: Option<&CodeSource>,
    ) -> Result<Option<Unpacking<'_>>> {
        let (workspace, deadline) = (&self.workspace, self.patience());
        let handovers = Handovers::load(&self.store, workspace.root())?;
        let own_branch;
        let (parcel, is_sent) = match (source, workspace.head()) {
            (Some(source), _) => (&source.parcel, source.sent.is_some()),
            // With no code to bring, the work starts here, on a branch if one is asked for or needed.
            (None, Some(head))
                if input.branch.is_some()
                    || (input.worktree.is_some() && workspace.branch().is_none()) =>
            {
                let folder = workspace
                    .root()
                    .file_name()
                    .map(|name| name.to_string_lossy().replace(' ', "-"));
                own_branch = Parcel::of_commit(head, folder);
                (&own_branch, false)
            }
            (None, _) => return Ok(None),
        };
        let held = handovers.find(&parcel.hash);
        let branch = input
            .branch
            .as_deref()
            .or(held.and_then(|held| held.branch.as_deref()));
        // Once the work tree has had this code, whatever has been done to it since is the user's.
        let is_on_its_branch = workspace.branch().as_deref() == branch.or(parcel.branch.as_deref());
        let is_untouched =
            || (self.effects.snapshot)(workspace, deadline).map(|git| git.totals.all() == 0);
        if held.is_some()
            && is_on_its_branch
            && (workspace.head() != parcel.base || !is_untouched()?)
        {
            return Ok(None);
        }
        let is_earlier =
            |hash: &&String| handovers.find(hash).is_some_and(|held| held.issue == *at);
        let earlier = parcel
            .after
            .iter()
            .find(is_earlier)
            .map(|hash| workspace.parcel(hash, deadline));
        let earlier = earlier.transpose()?.flatten();
        let arrival = Arrival {
            parcel,
            branch,
            accepts_newer: !is_sent || held.is_some(),
            may_rename: input.worktree.is_some() && input.branch.is_none(),
            earlier: earlier.as_ref(),
        };
        workspace.plan_unpacking(&arrival, deadline).map(Some)
    }

    fn record_resume(
        &self,
        input: &ResumeInput,
        at: &IssueRef,
        session: &SessionId,
        source: Option<&CodeSource>,
        branch: Option<String>,
    ) -> Result<()> {
        let sent = source.and_then(|source| Some((source.sent.as_ref()?, &source.parcel)));
        if let Some((code, _)) = sent {
            self.workspace
                .keep_parcel(&code.hash, &at.id, &[], self.patience())?;
        }
        // An agent that ran this command has just been shown the notes.
        let is_by_person = input.client.is_some() || self.client_name(session).is_none();
        let resumed = Resumed {
            session: session.clone(),
            time: self.effects.clock.now(),
            starts_client: input.client.is_some(),
            is_taken_up: false,
        };
        Handovers::update(
            &self.store,
            self.workspace.root(),
            self.deadline(),
            |record| {
                if let Some((code, parcel)) = sent {
                    let received = [&parcel.hash]
                        .into_iter()
                        .chain(&parcel.after)
                        .cloned()
                        .collect();
                    record.hold(held_code(at, code, parcel, branch, received));
                }
                record.resumed = is_by_person.then_some(resumed);
            },
        )
    }
}

fn with_own_hint(error: Error) -> Error {
    let hint = match error.kind {
        Kind::Held => "ask them to run `ckpt-issue handoff`, or add `--takeover`",
        Kind::Closed => "reopen it, or only read it with `ckpt-issue recall`",
        _ => return error,
    };
    Error {
        hint: hint.to_owned(),
        ..error
    }
}
