//! Sends a work tree's code for an issue, and deletes it when the work is done.

mod push;

use std::time::Duration;

use serde::Serialize;

use self::push::{is_on_origin, push, require_consent};
use super::Project;
use crate::engine::{Reader, Recaller, Services};
use crate::error::{Error, Kind, Result};
use crate::git::{Packed, Parcel, TransferMode, Workspace};
use crate::model::{IssueRef, LeftOut, LeftOutReason, Notice, OptionalStep, Place, SentCode};
use crate::store::{CodeRecord, Handovers};
use crate::system::clock::Deadline;
use crate::text::printable;

/// How long git may work on the files while a user waits. They can interrupt it.
const LONG_WAIT: Duration = Duration::from_hours(1);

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
    pub(super) fn long_deadline(&self) -> Deadline {
        self.options
            .deadline
            .unwrap_or_else(|| Deadline::after(LONG_WAIT))
    }

    /// Runs a push or a fetch for a user who waits, and shows git's progress.
    pub(super) fn transferring<T>(
        &self,
        work: impl FnOnce(TransferMode<'_>) -> Result<T>,
    ) -> Result<T> {
        let result = work(TransferMode::Interactive(&|line| {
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
    mode: TransferMode<'_>,
) -> Result<CodeReport> {
    let (workspace, parcel) = (&project.workspace, &packed.parcel);
    let deadline = project.long_deadline();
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
    let handovers = Handovers::load(&project.store, workspace.root())?;
    let posted = posted_code(&services, at);
    // Even a parcel with nothing in it says that the issue's earlier code is no longer the latest.
    let is_needless =
        commits == 0 && !parcel.has_changes && parcel.left_out.is_empty() && posted.is_none();
    if is_needless && (!is_remote || is_on_origin(project, parcel, mode)) {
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

    // The code of the newest checkpoint stays until a checkpoint names this one.
    let is_stale = |entry: &&CodeRecord| {
        entry.issue == *at
            && entry.code.hash != parcel.hash
            && posted
                .as_ref()
                .is_none_or(|posted| posted.hash != entry.code.hash)
    };
    let stale: Vec<_> = handovers
        .records
        .iter()
        .filter(is_stale)
        .map(|entry| &entry.code)
        .collect();
    let mut code = SentCode {
        hash: parcel.hash.clone(),
        reference: None,
        time: services.clock.now(),
        is_outdated: false,
    };
    if is_remote {
        require_consent(project, &services, at)?;
        let reference = match &route.branch {
            Some(branch) => Workspace::branch_ref(branch)?,
            None => Parcel::reference(&parcel.hash, &at.id),
        };
        let recorded = handovers.records.iter().map(|entry| &entry.code);
        let earlier = posted
            .iter()
            .chain(recorded)
            .rfind(|code| code.reference.as_ref() == Some(&reference));
        push(project, &parcel.hash, &reference, earlier, &stale, mode)?;
        code.reference = Some(reference);
    }
    let stale_refs: Vec<_> = stale
        .iter()
        .map(|code| Parcel::reference(&code.hash, &at.id))
        .collect();
    workspace.keep_parcel(&parcel.hash, &at.id, &stale_refs, deadline)?;
    let record = CodeRecord {
        is_handed_off: matches!(mode, TransferMode::Interactive(_)),
        ..code_record(
            at,
            &code,
            parcel,
            parcel.branch.clone(),
            parcel.after.clone(),
        )
    };
    Handovers::update(
        &project.store,
        workspace.root(),
        project.deadline(),
        |all| {
            all.records.retain(|entry| !stale.contains(&&entry.code));
            all.add(record);
        },
    )?;

    if let Some(posted) = posted
        && !posted.is_outdated
        && posted.hash != code.hash
        && handovers.find(&posted.hash).is_none()
    {
        project.notices.push(Notice::OtherCode(format!(
            "this replaces the code of an earlier handover, commit {}, which was never brought here; it is kept until the issue is completed",
            posted.short_hash()
        )));
    }
    if matches!(mode, TransferMode::Unattended(_)) {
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

    Ok(CodeReport {
        commit: Some(code.hash.clone()),
        reference: code.reference.clone(),
        code: Some(code),
        ..report
    })
}

pub fn code_record(
    at: &IssueRef,
    code: &SentCode,
    parcel: &Parcel,
    branch: Option<String>,
    received: Vec<String>,
) -> CodeRecord {
    CodeRecord {
        issue: at.clone(),
        code: code.clone(),
        base: parcel.base.clone(),
        branch,
        has_changes: parcel.has_changes,
        is_handed_off: false,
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

/// Deletes the code that was sent for a completed issue. `code` is that of its last checkpoint.
pub fn delete(project: &Project, at: &IssueRef, code: Option<&SentCode>) {
    let workspace = &project.workspace;
    let delete = || {
        let records = Handovers::load(&project.store, workspace.root())?.records;
        let own = records
            .iter()
            .filter(|entry| entry.issue == *at)
            .map(|entry| &entry.code);
        let codes: Vec<_> = code.into_iter().chain(own).collect();
        if codes.is_empty() || workspace.common_dir().is_none() {
            return Ok(());
        }
        if codes.iter().any(|code| code.reference.is_some()) {
            let recorded = code.and_then(|code| code.reference.as_deref());
            project.transferring(|mode| workspace.delete_parcels(&at.id, recorded, mode))?;
        }
        workspace.forget_parcels(&at.id, project.long_deadline())?;
        Handovers::update(
            &project.store,
            workspace.root(),
            project.deadline(),
            |all| all.records.retain(|entry| entry.issue != *at),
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
