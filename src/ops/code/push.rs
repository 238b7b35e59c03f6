//! What a handover asks of `origin`: who can read it, what it has, and to take a parcel.

use crate::engine::Services;
use crate::error::{Error, Kind, Result};
use crate::git::{Parcel, TransferMode};
use crate::model::{CODE_REFS, IssueRef, Place, SentCode};
use crate::ops::Project;
use crate::tracker::Visibility;

/// Refuses to push where anyone may be able to read, unless the user has allowed that.
pub fn ask_consent(project: &Project, services: &Services<'_>, at: &IssueRef) -> Result<()> {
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

/// Asks the server, as a branch that this clone remembers may have been deleted there.
pub fn is_on_origin(project: &Project, parcel: &Parcel, mode: TransferMode<'_>) -> bool {
    let ask = |base: &String| {
        project
            .workspace
            .is_on_origin(base, mode, project.long_deadline())
    };
    parcel
        .base
        .as_ref()
        .is_none_or(|base| !project.options.offline && ask(base).unwrap_or(false))
}

/// `earlier` is the parcel that was last sent to the same ref, which only a branch can have.
pub fn push(
    project: &Project,
    hash: &str,
    reference: &str,
    earlier: Option<&SentCode>,
    stale: &[&SentCode],
    mode: TransferMode<'_>,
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
            .push(hash, reference, replaces, &stale, mode)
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
