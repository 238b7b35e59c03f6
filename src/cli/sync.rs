//! `sync`.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::app::App;
use super::spinner::while_waiting;
use super::{output, status};
use crate::engine::Delivered;
use crate::error::Result;

const LEFT_QUEUED: u8 = 7;

pub fn run(app: &App) -> Result<ExitCode> {
    let engine = app.engine()?;
    let mut synced = while_waiting(|| engine.sync())?;
    synced.delivered.retain(|delivered| delivered.changed);
    let left = app.store.outbox(None)?;
    // An error whose entry is still queued is shown with that entry.
    let is_shown = |message: &String| {
        left.iter()
            .filter_map(|entry| entry.problem.as_ref())
            .any(|problem| problem.message == *message)
    };
    for error in synced
        .errors
        .iter()
        .filter(|error| !is_shown(&error.message))
    {
        output::warn(&format!(
            "a request that held no notes was dropped: {error}"
        ));
    }
    if app.global.json {
        let delivered = synced.delivered.iter().map(|Delivered { id, reading, .. }| json!({ "checkpoint": id, "issue": reading.issue.at.id, "url": reading.issue.url }));
        output::json(
            &json!({ "delivered": Value::from_iter(delivered), "outbox": status::to_json(&left) }),
        );
    } else {
        for Delivered { id, reading, .. } in &synced.delivered {
            output::say(&format!(
                "Delivered {id} to issue {}",
                engine.locator.name(&reading.issue.at)
            ));
        }
        output::say(&if left.is_empty() {
            "The outbox is empty.".to_owned()
        } else {
            format!("{} still queued:", left.len())
        });
        status::print_outbox(&left);
    }
    Ok(if left.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(LEFT_QUEUED)
    })
}
