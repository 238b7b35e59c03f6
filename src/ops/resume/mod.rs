//! `resume`: brings an issue's code and notes here, and claims it.
//!
//! All that can refuse comes first: the holder, the fetch, and what is in the way. Then the claim is
//! made, and only then does a file change.

mod plan;
mod source;

use std::path::{Path, PathBuf};

use serde::Serialize;

use self::source::CodeSource;
use super::code::code_record;
use super::recall::RecallReport;
use super::{Anchor, Options, Outcome, Project};
use crate::clients::Client;
use crate::engine::{CommentRange, Delivery, IssueView, Outbox, Reader, Recaller, Services};
use crate::error::{Error, Kind, Result};
use crate::format::recall::Budget;
use crate::git::{Unpacking, Workspace};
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
            if let Some(branch) = &input.branch {
                Workspace::branch_ref(branch)?;
            }
            if self.store.is_sandboxed() && (input.brings_code || input.worktree.is_some()) {
                return Err(Error::read_only_git());
            }
            let Some(given) = &input.worktree else {
                return self.resume_here(input);
            };
            self.check_issue_is_shared(input)?;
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

    /// Fails for an issue that is a folder of this work tree, of which another worktree has its own copy.
    fn check_issue_is_shared(&self, input: &ResumeInput) -> Result<()> {
        let services = self.services()?;
        let at = self
            .store
            .follow_key(&services.locator.resolve(&input.issue)?)?;
        let is_in_here = services
            .config
            .local_dir
            .as_ref()
            .is_some_and(|dir| dir.starts_with(self.workspace.root()));
        if !(is_in_here && services.trackers.traits(&at.place).is_in_work_tree) {
            return Ok(());
        }
        Err(Error::new(
            Kind::Usage,
            "with `local.dir`, the issue is a folder in this work tree, and a new worktree would lack it",
            "commit that folder, make the worktree with `git worktree add`, and run `ckpt-issue resume` there",
        ))
    }

    /// Makes the worktree, unless the issue cannot be had. Returns whether this session holds it.
    fn add_worktree(&self, input: &ResumeInput, folder: &Path) -> Result<bool> {
        let services = self.services()?;
        let (view, recalled) = self.read_issue(&services, input)?;
        let claim = self.checked_claim(&services, input, &view)?;
        let source = self.code_source(&services, input, &recalled)?;
        let commit = source.and_then(|source| source.parcel.base);
        self.workspace
            .add_worktree(folder, commit.as_deref(), self.long_deadline())?;
        Ok(claim.takeover || view.is_held_by(&claim.seen.session))
    }

    fn resume_here(&self, input: &ResumeInput) -> Result<ResumeReport> {
        let services = self.services()?;
        let (view, recalled) = self.read_issue(&services, input)?;
        let at = &view.issue.at;
        let claim = self.checked_claim(&services, input, &view)?;
        let session = claim.seen.session.clone();
        let source = self.code_source(&services, input, &recalled)?;
        let plan = self.plan_resume(input, &session, &recalled, source.as_ref())?;
        self.warn_of_other_issue(&services, &session, at)?;

        let claimed = self.send_claim(claim).map_err(with_resume_hint)?;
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
    fn checked_claim(
        &self,
        services: &Services<'_>,
        input: &ResumeInput,
        view: &IssueView,
    ) -> Result<Request> {
        self.end_killed_sessions(None);
        let is_named = self.is_session_named();
        let (mut session, mut takeover) = (self.session()?, input.takeover);
        // A command from a person's terminal acts as the only live agent. If that agent is busy with
        // another issue, leave it there, and claim this one as the folder's session.
        let record = self.store.session(&session)?;
        let is_busy = !record.is_free() && record.state.held() != Some(&view.issue.at);
        if is_busy && !is_named && self.client_name(&session).is_none() {
            session = self.folder_session().unwrap_or(session);
        }
        // A client that we start inherits the id that holds the claim. Make an id for each issue, so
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
            .map_err(with_resume_hint)?;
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

    /// Says what the session leaves behind if it moves to `at`.
    fn warn_of_other_issue(
        &self,
        services: &Services<'_>,
        session: &SessionId,
        at: &IssueRef,
    ) -> Result<()> {
        let record = self.store.session(session)?;
        if let Some(old) = record
            .state
            .held()
            .filter(|&old| old != at && !record.is_free())
        {
            let git = (self.effects.snapshot)(&self.workspace, self.deadline(), || {})?;
            self.notices.push(Notice::LeftIssue {
                name: services.locator.name(old),
                files: git.totals.all(),
            });
        }
        Ok(())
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
                .keep_parcel(&code.hash, &at.id, &[], self.long_deadline())?;
        }
        let worktree = input
            .worktree
            .as_ref()
            .map(|_| self.workspace.root().to_owned());
        self.store
            .update_session(session, self.deadline(), |record| {
                record.worktree = worktree
            })?;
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
            |handovers| {
                if let Some((code, parcel)) = sent {
                    let mut received = vec![parcel.hash.clone()];
                    received.extend_from_slice(&parcel.after);
                    handovers.add(code_record(at, code, parcel, branch, received));
                }
                handovers.resumed = is_by_person.then_some(resumed);
            },
        )
    }
}

fn with_resume_hint(error: Error) -> Error {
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
