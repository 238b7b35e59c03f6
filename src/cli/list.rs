//! `list`.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::App;
use super::spinner::while_waiting;
use super::{output, table};
use crate::engine::{CommentRange, Engine, IssueView};
use crate::error::Result;
use crate::format::escape;
use crate::model::{Checkpoint, Place, Post, Query, Section};
use crate::text::age;

pub fn run(app: &App) -> Result<()> {
    let engine = app.engine()?;
    let mut places = vec![engine.locator.destination()?, Place::Local];
    places.dedup();
    let mut readings = Vec::new();
    for place in &places {
        // All of the comments, as a claim may be older than the recent ones.
        let read = || {
            engine.read_all(
                place,
                &engine.tracking_issues(place, &Query::default())?,
                &CommentRange::Whole,
            )
        };
        readings.extend(while_waiting(read)?);
    }
    if app.global.json {
        output::json(
            &readings
                .iter()
                .map(|reading| to_json(&engine, reading))
                .collect(),
        );
    } else if readings.is_empty() {
        output::note(
            output::BOLD,
            "note",
            &format!(
                "{} has no open tracking issue; `ckpt-issue save` starts one",
                places[0]
            ),
        );
    } else {
        let rows: Vec<_> = readings
            .iter()
            .map(|reading| row(reading, engine.clock.now()))
            .collect();
        table::print(
            ["ISSUE", "TITLE", "HOLDER", "CLAIMED", "SAVED", "NEXT"],
            &rows,
        );
    }
    Ok(())
}

fn next_step(checkpoint: Option<&Checkpoint>) -> Option<&String> {
    checkpoint?.items(Section::Next).first()
}

fn title(reading: &IssueView) -> String {
    let caution = if reading.is_trusted {
        ""
    } else {
        "(untrusted) "
    };
    format!("{caution}{}", escape::read_line(&reading.issue.title))
}

fn row(reading: &IssueView, now: Timestamp) -> [String; 6] {
    let claim = reading.thread.claim.as_ref();
    let checkpoint = reading.thread.newest().map(crate::format::checkpoint_of);
    let holder = claim.map(|claim| {
        let state = if claim.ended {
            ", ended"
        } else if claim.is_stale(now) {
            ", silent"
        } else {
            ""
        };
        format!("{} ({}{state})", claim.holder.session, claim.holder.account)
    });
    let cells = [
        Some(reading.issue.at.id.to_string()),
        Some(title(reading)),
        holder,
        claim.map(|claim| age(claim.since, now)),
        checkpoint
            .as_ref()
            .and_then(|checkpoint| checkpoint.time)
            .map(|time| age(time.instant(), now)),
        next_step(checkpoint.as_ref()).cloned(),
    ];
    cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
}

fn to_json(engine: &Engine<'_>, reading: &IssueView) -> Value {
    let newest = reading.thread.newest();
    let checkpoint = newest.map(crate::format::checkpoint_of);
    let holder = reading.thread.claim.as_ref().map(|claim| {
        json!({
            "session": claim.holder.session,
            "account": claim.holder.account,
            "since": claim.since,
            "last_heard": claim.last_heard,
            "stale": claim.ended || claim.is_stale(engine.clock.now()),
        })
    });
    json!({
        "issue": reading.issue.at.id,
        "url": reading.issue.url,
        "title": title(reading),
        "holder": holder,
        "checkpoint": newest.map(Post::id),
        "time": checkpoint.as_ref().and_then(|checkpoint| checkpoint.time),
        "branch": checkpoint.as_ref().map(|checkpoint| &checkpoint.branch),
        "next": next_step(checkpoint.as_ref()),
    })
}
