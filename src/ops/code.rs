//! Sends a work tree's code for an issue, and deletes it when the work is done.

use std::time::Duration;

use serde::Serialize;

use super::Project;
use crate::engine::{Reader, Recaller, Services};
use crate::error::{Error, Kind, Result};
use crate::git::{Attendance, Packed, Parcel, Workspace};
use crate::model::{
    CODE_REFS, IssueRef, LeftOut, LeftOutReason, Notice, OptionalStep, Place, SentCode,
};
use crate::store::{Handovers, HeldCode};
use crate::system::clock::Deadline;
use crate::text::printable;
use crate::tracker::Visibility;

/// How long git may work on the files while a user waits. They can interrupt it.
const PATIENCE: Duration = Duration::from_hours(1);

/// How code gets to `origin`.
#[derive(Debug, Clone, Default)]
pub struct CodeRoute {
    /// A branch to push to, in place of a ref of our own.
    pub branch: Option<String>,
}

/// What was sent. With nothing unpushed or uncommitted, that is nothing.
#[derive(Debug, Default, Serialize)]
pub struct CodeReport {
    pub commit: Option<String>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub commits: usize,
    pub files: usize,
    pub left_out: Vec<LeftOut>,
    #[serde(skip)]
    pub code: Option<SentCode>,
}

impl Project {
    /// Returns the deadline for work on the files.
    pub(super) fn patience(&self) -> Deadline {
        self.options
            .deadline
            .unwrap_or_else(|| Deadline::after(PATIENCE))
    }

    /// Runs a push or a fetch for a user who waits, and shows git's progress.
    pub(super) fn transferring<T>(
        &self,
        work: impl FnOnce(Attendance<'_>) -> Result<T>,
    ) -> Result<T> {
        let result = work(Attendance::User(&|line| {
            self.show_status(Some(&printable(line)))
        }));
        self.show_status(None);
        result.map_err(|error| self.masked(error))
    }

    /// Git's messages may quote a URL with its password.
    fn masked(&self, mut error: Error) -> Error {
        self.redactor().mask_all(&mut error.message);
        error
    }
}

impl CodeRoute {
    /// Fails if the branch cannot take work in progress.
    pub(super) fn check(&self, workspace: &Workspace) -> Result<()> {
        let Some(branch) = &self.branch else {
            return Ok(());
        };
        Workspace::branch_ref(branch)?;
        if workspace.default_branch().as_ref() == Some(branch) {
            let message =
                format!("{branch} is the default branch, which must not get unfinished work");
            return Err(Error::new(
                Kind::Usage,
                message,
                "give another name with `--branch`",
            ));
        }
        Ok(())
    }
}

pub fn pack(project: &Project, deadline: Deadline) -> Result<Packed> {
    if project.store.is_sandboxed() {
        return Err(Error::read_only_git());
    }
    let received = Handovers::load(&project.store, project.workspace.root())?.received();
    project
        .workspace
        .pack(received, project.redactor().check()?, deadline)
}

/// Makes a parcel available to whoever resumes `at`. `place` is where that issue is meant to be.
pub fn send(
    project: &Project,
    at: &IssueRef,
    place: &Place,
    packed: &Packed,
    route: &CodeRoute,
    attendance: Attendance<'_>,
) -> Result<CodeReport> {
    let (workspace, parcel, deadline) = (&project.workspace, &packed.parcel, project.patience());
    let services = project.services()?;
    let is_remote = services.trackers.traits(place).is_remote;
    if is_remote && workspace.push_urls().is_empty() {
        return Err(Error::new(
            Kind::Failure,
            "this repository has no remote named `origin`",
            "add one",
        ));
    }
    // Worktrees share their commits, so for a local issue none has to go anywhere.
    let commits = if is_remote {
        workspace.screen_commits(parcel, project.redactor(), deadline)?
    } else {
        0
    };
    let mut report = CodeReport {
        commits,
        files: packed.files,
        left_out: packed.left_out.clone(),
        ..CodeReport::default()
    };
    if commits == 0 && !parcel.has_changes && parcel.left_out.is_empty() {
        return Ok(report);
    }
    if at.place != *place {
        let message = "the tracker has not opened the issue yet, so nobody could resume it";
        return Err(Error::new(
            Kind::Unreachable,
            message,
            "`ckpt-issue status` says why",
        ));
    }

    let handovers = Handovers::load(&project.store, workspace.root())?;
    let posted = posted_code(&services, at);
    // The code of the newest checkpoint stays until a checkpoint names this one.
    let is_stale = |held: &&HeldCode| {
        held.issue == *at
            && held.code.hash != parcel.hash
            && posted
                .as_ref()
                .is_none_or(|posted| posted.hash != held.code.hash)
    };
    let stale: Vec<_> = handovers
        .held
        .iter()
        .filter(is_stale)
        .map(|held| &held.code)
        .collect();
    let mut code = SentCode {
        hash: parcel.hash.clone(),
        reference: None,
        time: services.clock.now(),
        is_outdated: false,
    };
    if is_remote {
        ask_consent(project, &services, at)?;
        let reference = match &route.branch {
            Some(branch) => Workspace::branch_ref(branch)?,
            None => Parcel::reference(&parcel.hash, &at.id),
        };
        let held = handovers.held.iter().map(|held| &held.code);
        let earlier = posted
            .iter()
            .chain(held)
            .rfind(|code| code.reference.as_ref() == Some(&reference));
        push(
            project,
            &parcel.hash,
            &reference,
            earlier,
            &stale,
            attendance,
        )?;
        code.reference = Some(reference);
    }
    let stale_refs: Vec<_> = stale
        .iter()
        .map(|code| Parcel::reference(&code.hash, &at.id))
        .collect();
    workspace.keep_parcel(&parcel.hash, &at.id, &stale_refs, deadline)?;
    Handovers::update(
        &project.store,
        workspace.root(),
        project.deadline(),
        |record| {
            record.held.retain(|held| !stale.contains(&&held.code));
            record.hold(held_code(
                at,
                &code,
                parcel,
                parcel.branch.clone(),
                parcel.after.clone(),
            ));
        },
    )?;

    if let Some(posted) = posted.filter(|posted| {
        !posted.is_outdated && handovers.find(&posted.hash).is_none() && posted.hash != code.hash
    }) {
        project.notices.push(Notice::OtherCode(format!(
            "this replaces the code of an earlier handover, commit {}, which was never brought here; it is kept until the issue is completed",
            posted.short_hash()
        )));
    }
    if matches!(attendance, Attendance::Nobody(_)) {
        // Nobody has asked, so only what may come as a surprise is worth a line.
        report
            .left_out
            .retain(|file| file.reason != LeftOutReason::Ignored);
    }
    if !report.left_out.is_empty() {
        project
            .notices
            .push(Notice::NotSent(report.left_out.clone()));
    }
    (report.commit, report.reference) = (Some(code.hash.clone()), code.reference.clone());
    Ok(CodeReport {
        code: Some(code),
        ..report
    })
}

pub fn held_code(
    at: &IssueRef,
    code: &SentCode,
    parcel: &Parcel,
    branch: Option<String>,
    received: Vec<String>,
) -> HeldCode {
    HeldCode {
        issue: at.clone(),
        code: code.clone(),
        base: parcel.base.clone(),
        branch,
        has_changes: parcel.has_changes,
        received,
    }
}

/// Returns the code of the newest checkpoint that this clone has seen on the issue.
fn posted_code(services: &Services<'_>, at: &IssueRef) -> Option<SentCode> {
    let view = Reader::new(services).read_if_local(at);
    Recaller::new(services)
        .assemble(at, view.as_ref(), &[])?
        .checkpoint
        .history
        .code
}

/// `earlier` is the parcel that was last sent to the same ref, which only a branch can have.
fn push(
    project: &Project,
    hash: &str,
    reference: &str,
    earlier: Option<&SentCode>,
    stale: &[&SentCode],
    attendance: Attendance<'_>,
) -> Result<()> {
    if project.options.offline {
        return Err(Error::new(
            Kind::Unreachable,
            "nothing is pushed with `--offline`",
            "leave it out",
        ));
    }
    let is_ours = reference.starts_with(CODE_REFS);
    let stale = stale.iter().filter_map(|code| code.reference.clone());
    let stale: Vec<_> = stale
        .filter(|old| is_ours && old.starts_with(CODE_REFS))
        .collect();
    let push = |replaces| {
        project
            .workspace
            .push(hash, reference, replaces, &stale, attendance)
    };
    let pushed = match (push(None), earlier.filter(|_| !is_ours)) {
        (Err(_), Some(earlier)) => push(Some(&earlier.hash)),
        (pushed, _) => pushed,
    };
    pushed.map_err(|error| {
        let other_way = if is_ours {
            "if the server or a sandbox takes only branches, use `ckpt-issue handoff --branch NAME`"
        } else {
            "if that branch has other commits, name a new one with `--branch`"
        };
        project.masked(Error {
            hint: format!("{}; {other_way}", error.hint),
            ..error
        })
    })
}

/// Refuses to push where anyone may be able to read, unless the user has allowed that.
fn ask_consent(project: &Project, services: &Services<'_>, at: &IssueRef) -> Result<()> {
    let (Place::Remote(remote), false) = (&at.place, services.config.allow_public) else {
        return Ok(());
    };
    for url in project.workspace.push_urls() {
        let repository = services
            .locator
            .project_beside(remote, &url)
            .map(Place::Remote);
        let info = repository
            .as_ref()
            .map(|place| services.trackers.open(place).project());
        let problem = match info.map(|info| info.map(|info| info.code_visibility)) {
            Some(Ok(Visibility::Private)) => continue,
            Some(Ok(Visibility::Internal)) if !services.store.is_confidential(at) => continue,
            Some(Ok(Visibility::Internal)) => {
                "the issue is confidential, and every account on the server can read `origin`"
            }
            Some(Ok(Visibility::Public)) => {
                "`origin` is public, so anyone on the internet could read the code"
            }
            Some(Err(error)) if error.kind.is_transient() => return Err(error),
            Some(Err(_)) | None => {
                "the tracker does not say who can read `origin`, which may be public"
            }
        };
        return Err(Error::new(
            Kind::Consent,
            problem,
            "allow it with CKPT_ISSUE_ALLOW_PUBLIC=1 or `ckpt-issue init --allow-public --yes`",
        ));
    }
    Ok(())
}

/// Deletes the code that was sent for a completed issue. `code` is that of its last checkpoint.
pub fn delete(project: &Project, at: &IssueRef, code: Option<&SentCode>) {
    let workspace = &project.workspace;
    let delete = || {
        let held = Handovers::load(&project.store, workspace.root())?.held;
        let own = held
            .iter()
            .filter(|held| held.issue == *at)
            .map(|held| &held.code);
        let codes: Vec<_> = code.into_iter().chain(own).collect();
        if codes.is_empty() || workspace.common_dir().is_none() {
            return Ok(());
        }
        if codes.iter().any(|code| code.reference.is_some()) {
            let recorded = code.and_then(|code| code.reference.as_deref());
            project.transferring(|attendance| {
                workspace.delete_parcels(&at.id, recorded, attendance)
            })?;
        }
        workspace.forget_parcels(&at.id, project.patience())?;
        Handovers::update(
            &project.store,
            workspace.root(),
            project.deadline(),
            |record| {
                record.held.retain(|held| held.issue != *at);
            },
        )
    };
    if let Err(error) = delete() {
        let hint = format!(
            "`git ls-remote origin '{}*'` lists the refs, for `git push --delete`",
            Parcel::folder(&at.id)
        );
        project.notices.push(Notice::StepFailed(
            OptionalStep::DeleteCode,
            Error { hint, ..error },
        ));
    }
}
