//! `status`. It makes no request, so it answers when nothing else does.

use serde_json::{Value, json};

use super::app::App;
use super::output;
use super::output::{BOLD, styled};
use crate::error::Result;
use crate::format::resume_command;
use crate::model::Place;
use crate::store::Entry;
use crate::text::{age, printable};

pub fn run(app: &App) -> Result<()> {
    let (engine, session) = (app.engine()?, app.session()?);
    let destination = engine.locator.destination()?;
    let target = engine.current_target(&session, &app.store.outbox(Some(&session))?)?;
    let issue = target
        .map(|target| engine.follow_key(&target.address()))
        .transpose()?;
    let recalled = issue
        .as_ref()
        .map(|issue| engine.view_offline(issue))
        .transpose()?
        .flatten();
    let outbox = app.store.outbox(None)?;
    if app.global.json {
        let (tracker, project) = match &destination {
            Place::Local => (json!("local"), None),
            Place::Remote(remote) => (json!(remote.service), Some(&remote.project)),
        };
        output::json(&json!({
            "session": session,
            "tracker": tracker,
            "project": project,
            "issue": issue.as_ref().map(|issue| &issue.id),
            "url": issue.as_ref().and_then(|issue| engine.locator.url(issue)),
            "checkpoint": recalled.as_ref().map(|recalled| recalled.id),
            "outbox": to_json(&outbox),
        }));
        return Ok(());
    }
    let mut rows = vec![("destination", destination.to_string())];
    match &issue {
        Some(issue) => rows.push((
            "issue",
            format!(
                "{}  {}",
                issue.id,
                recalled.as_ref().map_or("", |recalled| &recalled.title)
            ),
        )),
        None => rows.push((
            "issue",
            "none yet; `ckpt-issue save` finds or starts one".to_owned(),
        )),
    }
    if let Some(recalled) = &recalled {
        let when = recalled
            .checkpoint
            .time
            .map(|time| age(time.instant(), engine.clock.now()));
        rows.push((
            "checkpoint",
            format!("{}  {}", recalled.id, when.unwrap_or_default()),
        ));
        rows.push(("resume", resume_command(&recalled.name)));
    }
    rows.push((
        "outbox",
        if outbox.is_empty() {
            "empty".to_owned()
        } else {
            format!("{} queued", outbox.len())
        },
    ));
    output::card(
        &format!(
            "{} {}",
            styled(BOLD, "Session"),
            printable(session.as_str())
        ),
        &rows,
    );
    print_outbox(&outbox);
    Ok(())
}

pub fn to_json(outbox: &[Entry]) -> Value {
    let entry = |entry: &Entry| {
        json!({
            "checkpoint": entry.id,
            "session": entry.session(),
            "issue": entry.target.address().id,
            "time": entry.seen.time,
            "problem": entry.problem.as_ref().map(|problem| &problem.message),
        })
    };
    outbox.iter().map(entry).collect()
}

/// Prints each entry with the reason why it waits.
pub fn print_outbox(outbox: &[Entry]) {
    for entry in outbox {
        let why = entry
            .problem
            .as_ref()
            .map(|problem| format!(": {}\n      {}", problem.message, problem.hint));
        let line = format!(
            "    {} of session {} for issue {}{}",
            entry.id,
            entry.session(),
            entry.target.address().id,
            why.unwrap_or_default()
        );
        output::say(&printable(&line));
    }
}
