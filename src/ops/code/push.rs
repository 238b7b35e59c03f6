//! Talks to `origin` for a handover: checks who can read it, asks what it has, and pushes to it.

use crate::engine::Services;
use crate::error::{Error, Kind, Result};
use crate::git::{Parcel, TransferMode};
use crate::model::{CODE_REFS, IssueRef, Place, SentCode};
use crate::ops::Project;
use crate::tracker::Visibility;

/// Refuses to push where anyone may be able to read, unless the user has allowed that.
pub fn require_consent(project: &Project, services: &Services<'_>, at: &IssueRef) -> Result<()> {
    if services.config.allow_public {
        return Ok(());
    }
    let Place::Remote(remote) = &at.place else {
        return Ok(());
    };
    for url in project.workspace.push_urls() {
        let visibility = services
            .locator
            .project_beside(remote, &url)
            .map(|repository| {
                let tracker = services.trackers.open(&Place::Remote(repository));
                tracker.project().map(|info| info.code_visibility)
            });
        let problem = match visibility {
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

/// Whether `origin` has the commit below `parcel`. It asks the server, as a branch that this clone
/// remembers may have been deleted there.
pub fn is_on_origin(project: &Project, parcel: &Parcel, mode: TransferMode<'_>) -> bool {
    let Some(base) = &parcel.base else {
        return true;
    };
    if project.options.offline {
        return false;
    }
    let answer = project
        .workspace
        .is_on_origin(base, mode, project.long_deadline());
    answer.unwrap_or(false)
}

/// Pushes the parcel `hash` to `reference`, and deletes the refs of the `stale` ones. If `reference`
/// is a branch, the push may overwrite `earlier`, the parcel that was last sent there.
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
    let mut pushed = push(None);
    if pushed.is_err()
        && !is_ours
        && let Some(earlier) = earlier
    {
        pushed = push(Some(&earlier.hash));
    }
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
