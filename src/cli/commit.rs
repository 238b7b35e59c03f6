//! `save --commit`: the commit names the checkpoint, and the checkpoint shows the commit.
//!
//! The notes are on disk before git runs, so a hook that fails or hangs cannot lose them.

use super::app::App;
use super::output;
use super::spinner::while_waiting;
use crate::engine::{Request, Saved};
use crate::error::Result;
use crate::git::Committed;
use crate::model::{Delta, IssueRef, Section, progress};
use crate::text::{clip, count, one_line};

/// Returns the outcome of the save and that of the commit, which is `None` with nothing to commit.
pub fn save(
    app: &App,
    request: Request,
    message: Option<&str>,
) -> (Result<Saved>, Result<Option<Committed>>) {
    let mut committed = Ok(None);
    let mut steps = || {
        let engine = app.engine()?;
        let mut staged = engine.stage(request.clone())?;
        let issue = while_waiting(|| engine.reserve(&mut staged))?;
        committed = commit(app, &request, &issue, message);
        // The user's hooks may have used up the first engine's time.
        let engine = app.engine()?;
        let (seen, _) = app.observe(&request.seen.session, &mut Delta::default())?;
        engine.amend(&mut staged, seen)?;
        while_waiting(|| engine.finish(staged))
    };
    let saved = steps();
    if let (Err(_), Ok(Some(committed))) = (&saved, &committed) {
        output::warn(&format!("commit {} was made", committed.hash));
    }
    (saved, committed)
}

fn commit(
    app: &App,
    request: &Request,
    issue: &IssueRef,
    message: Option<&str>,
) -> Result<Option<Committed>> {
    let pending = app.workspace.pending(app.deadline())?;
    if !pending.untracked.is_empty() {
        output::warn(&format!("left untracked: {}", some_of(&pending.untracked)));
    }
    if pending.paths.is_empty() {
        output::warn("there is nothing to commit");
        return Ok(None);
    }
    let message = match message.map(str::trim).filter(|message| !message.is_empty()) {
        Some(message) => app.redactor()?.redact(message).text.into_owned(),
        None => generated(&request.delta, &pending.paths),
    };
    let name = app.engine()?.locator.name(issue);
    // Git reads trailers from the last paragraph only, so ours join any that are there.
    let is_trailer = |line: &str| {
        line.split_once(": ")
            .is_some_and(|(key, _)| !key.contains(' '))
    };
    let has_trailers = message
        .rsplit_once("\n\n")
        .is_some_and(|(_, last)| last.lines().all(is_trailer));
    let gap = if has_trailers { "\n" } else { "\n\n" };
    let message = format!(
        "{message}{gap}Checkpoint: {}\nCheckpoint-Issue: {name}\n",
        request.id
    );
    app.workspace.commit(&message, app.deadline()).map(Some)
}

fn generated(delta: &Delta, paths: &[String]) -> String {
    let done = delta.items(Section::Done);
    let current = delta
        .items(Section::Progress)
        .iter()
        .find_map(|item| progress::value(item, progress::CURRENT));
    let what = done
        .first()
        .map(String::as_str)
        .or(current)
        .map_or_else(|| format!("update {}", some_of(paths)), one_line);
    let subject = format!("Checkpoint: {what}");
    let list: String = done
        .iter()
        .map(|item| format!("\n- {}", one_line(item)))
        .collect();
    match done.len() {
        0 | 1 => clip(&subject, 72).into_owned(),
        _ => format!("{}\n{list}", clip(&subject, 72)),
    }
}

fn some_of(paths: &[String]) -> String {
    const NAMED: usize = 10;
    match paths.split_at_checked(NAMED) {
        Some((named, rest @ [_, ..])) => format!(
            "{} and {}",
            named.join(", "),
            count(rest.len(), "other file")
        ),
        _ => paths.join(", "),
    }
}
