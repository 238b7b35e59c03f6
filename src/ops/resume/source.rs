//! Finds and fetches the code that a checkpoint stands for.

use crate::error::{Error, Kind, Result};
use crate::git::Parcel;
use crate::model::{Checkpoint, Notice, OptionalStep, SentCode};
use crate::ops::Project;
use crate::text::age;

/// What to bring into the work tree.
pub struct CodeSource {
    pub parcel: Parcel,
    /// The checkpoint's record of it. `None` is a plain commit, which was pushed in the usual way.
    pub sent: Option<SentCode>,
}

/// Returns the code that was handed over, or else the checkpoint's commit if this clone can get that.
pub fn find(
    project: &Project,
    checkpoint: &Checkpoint,
    is_remote: bool,
) -> Result<Option<CodeSource>> {
    let then = checkpoint.snapshot();
    let commit = || -> Result<Option<CodeSource>> {
        let found = then
            .head()
            .map(|head| project.workspace.whole_commit(&head, project.patience()));
        let parcel = found
            .transpose()?
            .flatten()
            .map(|commit| Parcel::of_commit(commit, then.branch.clone()));
        Ok(parcel.map(|parcel| CodeSource { parcel, sent: None }))
    };
    let sent = checkpoint.history.code.as_ref();
    let ago = |code: &SentCode| age(code.time, project.effects.clock.now());
    if let Some(code) = sent.filter(|code| !code.is_outdated)
        && let Some(source) = handed_over(project, code)?
    {
        if checkpoint
            .time
            .is_some_and(|time| time.instant().duration_since(code.time).as_mins() > 0)
        {
            let text = format!(
                "the code was sent {}, before the newest notes; later changes are not in it",
                ago(code)
            );
            project.notices.push(Notice::OtherCode(text));
        }
        return Ok(Some(source));
    }
    if then.head().is_none() || commit()?.is_some() || !is_remote {
        return commit();
    }

    let workspace = &project.workspace;
    let mut failure = None;
    if let Some(branch) = &then.branch {
        failure = project
            .transferring(|attendance| workspace.fetch_branch(branch, attendance))
            .err();
    }
    if commit()?.is_none() {
        // The commit may be on another branch. If this fails too, the first failure says why.
        let _ = project.transferring(|attendance| workspace.fetch_all(attendance));
    }
    if commit()?.is_none()
        && let Some(code) = sent
        && let Some(source) = handed_over(project, code)?
        && commit()?.is_none()
    {
        let text = format!(
            "the newest commits were never pushed, so this is the code that was sent {}",
            ago(code)
        );
        project.notices.push(Notice::OtherCode(text));
        return Ok(Some(source));
    }
    let found = commit()?;
    if let (None, Some(branch), Some(error)) = (&found, &then.branch, failure) {
        project.notices.push(Notice::StepFailed(
            OptionalStep::FetchBranch(branch.clone()),
            error,
        ));
    }
    Ok(found)
}

/// Returns `None` for the code of a local issue, anywhere but in the repository that made it.
fn handed_over(project: &Project, code: &SentCode) -> Result<Option<CodeSource>> {
    let workspace = &project.workspace;
    let here = || workspace.parcel(&code.hash, project.patience());
    let source = |parcel| {
        Some(CodeSource {
            parcel,
            sent: Some(code.clone()),
        })
    };
    let found = here()?;
    let Some(reference) = code.reference.as_ref().filter(|_| found.is_none()) else {
        return Ok(found.and_then(source));
    };
    let fetch =
        |what: &str| project.transferring(|attendance| workspace.fetch_objects(what, attendance));
    let by_name = fetch(reference);
    // The ref may have been moved or deleted, and a server may still give the commit itself.
    if here()?.is_none() {
        let _ = fetch(&code.hash);
    }
    if let Some(parcel) = here()? {
        return Ok(source(parcel));
    }
    let cause = by_name.err().map_or_else(
        || format!("{reference} on `origin` has other code now"),
        |error| error.message,
    );
    Err(Error::new(
        Kind::Failure,
        format!(
            "the code that was handed over, commit {}, cannot be had: {cause}",
            code.short_hash()
        ),
        "check that `origin` is the sender's repository, or ask them to hand over again; `--no-code` takes the notes alone",
    ))
}
