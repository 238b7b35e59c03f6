//! Finds and fetches the code that a checkpoint stands for.

use crate::error::{Error, Kind, Result};
use crate::git::Parcel;
use crate::model::{Checkpoint, Notice, OptionalStep, SentCode, Snapshot};
use crate::ops::Project;
use crate::store::Handovers;
use crate::text::age;

/// What to bring into the work tree.
pub struct CodeSource {
    pub parcel: Parcel,
    /// The checkpoint's record of it. `None` is a plain commit, which was pushed in the usual way.
    pub sent: Option<SentCode>,
}

/// Returns the first of these that is available:
///
/// 1. the code that was handed over, unless it is outdated;
/// 2. the checkpoint's commit;
/// 3. the outdated code.
pub fn find(
    project: &Project,
    checkpoint: &Checkpoint,
    is_remote: bool,
) -> Result<Option<CodeSource>> {
    let (then, sent) = (checkpoint.snapshot(), checkpoint.history.code.as_ref());
    let tell = |text: String| project.notices.push(Notice::OtherCode(text));
    let ago = |code: &SentCode| age(code.time, project.effects.clock.now());

    if let Some(code) = sent.filter(|code| !code.is_outdated)
        && let Some(source) = sent_code(project, code)?
    {
        if checkpoint
            .time
            .is_some_and(|time| time.instant().duration_since(code.time).as_mins() > 0)
        {
            tell(format!(
                "the code was sent {}, before the newest notes; later changes are not in it",
                ago(code)
            ));
        }
        return Ok(Some(source));
    }

    let (mut commit, mut failure) = (checkpoint_commit(project, &then)?, None);
    if commit.is_none() && is_remote && then.head().is_some() {
        failure = fetch_commit(project, &then)?;
        commit = checkpoint_commit(project, &then)?;
    }
    let Some(code) = sent.filter(|code| code.is_outdated) else {
        project.notices.extend(failure.filter(|_| commit.is_none()));
        return Ok(commit);
    };
    if commit.is_none() {
        let outdated = sent_code(project, code)?;
        // The checkpoint's commit may be the one below that code.
        commit = checkpoint_commit(project, &then)?;
        if commit.is_none() && outdated.is_some() {
            tell(format!(
                "the newest commits were never pushed, so this is the code that was sent {}",
                ago(code)
            ));
            return Ok(outdated);
        }
    }
    let is_known = Handovers::load(&project.store, project.workspace.root())?
        .find(&code.hash)
        .is_some();
    if let Some(reference) = code.reference.as_ref().filter(|_| !is_known) {
        tell(format!(
            "the work has gone on from the code that was sent {}, so that stays in {reference}",
            ago(code)
        ));
    }
    // Whoever outdated that code had it, so this commit follows from it.
    if let Some(commit) = &mut commit {
        let earlier = project
            .workspace
            .parcel(&code.hash, project.long_deadline())?
            .map(|parcel| parcel.after);
        commit.parcel.after = [vec![code.hash.clone()], earlier.unwrap_or_default()].concat();
    }
    Ok(commit)
}

/// Returns the checkpoint's own commit, if this clone has it.
fn checkpoint_commit(project: &Project, then: &Snapshot) -> Result<Option<CodeSource>> {
    let Some(head) = then.head() else {
        return Ok(None);
    };
    let commit = project
        .workspace
        .whole_commit(&head, project.long_deadline())?;
    Ok(commit.map(|commit| CodeSource {
        parcel: Parcel::of_commit(commit, then.branch.clone()),
        sent: None,
    }))
}

/// Fetches the checkpoint's branch, and if its commit is not on that, the others. Returns why the
/// branch could not be fetched.
fn fetch_commit(project: &Project, then: &Snapshot) -> Result<Option<Notice>> {
    let workspace = &project.workspace;
    let failure = then.branch.as_ref().and_then(|branch| {
        let error = project
            .transferring(|mode| workspace.fetch_branch(branch, mode))
            .err()?;
        Some(Notice::StepFailed(
            OptionalStep::FetchBranch(branch.clone()),
            error,
        ))
    });
    if checkpoint_commit(project, then)?.is_none() {
        // If this fails too, the first failure says why.
        let _ = project.transferring(|mode| workspace.fetch_all(mode));
    }
    Ok(failure)
}

/// Returns `None` for the code of a local issue, anywhere but in the repository that made it.
fn sent_code(project: &Project, code: &SentCode) -> Result<Option<CodeSource>> {
    let workspace = &project.workspace;
    let here = || -> Result<Option<CodeSource>> {
        let parcel = workspace.parcel(&code.hash, project.long_deadline())?;
        Ok(parcel.map(|parcel| CodeSource {
            parcel,
            sent: Some(code.clone()),
        }))
    };
    let found = here()?;
    let Some(reference) = code.reference.as_ref().filter(|_| found.is_none()) else {
        return Ok(found);
    };
    let mut cause = None;
    // The sender's `origin` may be a fork, or ours may be.
    for remote in workspace.remotes() {
        // The ref may have been moved or deleted, and a server may still give the commit itself.
        for wanted in [reference, &code.hash] {
            let fetched =
                project.transferring(|mode| workspace.fetch_objects(&remote, wanted, mode));
            if let Some(found) = here()? {
                return Ok(Some(found));
            }
            let moved = || format!("{reference} on `{remote}` has other code now");
            cause.get_or_insert_with(|| fetched.err().map_or_else(moved, |error| error.message));
        }
    }
    let cause = cause.unwrap_or_else(|| "this repository has no remote".to_owned());
    Err(Error::new(
        Kind::Failure,
        format!(
            "the code that was handed over, commit {}, cannot be had: {cause}",
            code.short_hash()
        ),
        "if the sender pushed to a fork, add that with `git remote add`; or ask them to hand over again, or take the notes alone with `--no-code`",
    ))
}
