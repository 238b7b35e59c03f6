//! `sync`.

use std::process::ExitCode;

use clap::Args;

use super::checkpoint_id;
use super::output::{self, BOLD};
use crate::error::Result;
use crate::model::CheckpointId;
use crate::ops::{Project, QueuedRequest, Redirect};
use crate::text::printable;

/// The exit code of a `sync` that leaves something in the outbox.
const LEFT_QUEUED: u8 = 7;

#[derive(Debug, Args)]
pub struct SyncArgs {
    /// Remove this save from the outbox without delivering it, and print its notes
    #[arg(long, value_name = "CKPT", value_parser = checkpoint_id)]
    discard: Option<CheckpointId>,
    /// Send to this issue the saves that their own issue refused, as when it was closed
    #[arg(long, value_name = "ID", conflicts_with = "discard")]
    issue: Option<String>,
    /// With `--issue`, send only this save, whether or not it was refused
    #[arg(long, value_name = "CKPT", requires = "issue", value_parser = checkpoint_id)]
    checkpoint: Option<CheckpointId>,
}

impl SyncArgs {
    pub fn run(self, project: &Project, json: bool) -> Result<ExitCode> {
        let Some(id) = self.discard else {
            let redirect = self.issue.map(|issue| Redirect {
                issue,
                checkpoint: self.checkpoint,
            });
            return sync(project, redirect.as_ref(), json);
        };
        let report = output::notices(project.discard(id))?;
        output::report(&report, json, |report| {
            output::note(BOLD, "discarded", &id.to_string());
            output::raw(&report.notes);
        });
        Ok(ExitCode::SUCCESS)
    }
}

fn sync(project: &Project, redirect: Option<&Redirect>, json: bool) -> Result<ExitCode> {
    let report = output::notices(project.sync(redirect))?;
    output::report(&report, json, |report| {
        for delivered in &report.delivered {
            output::say(&format!(
                "Delivered {} to issue {}",
                delivered.checkpoint, delivered.name
            ));
        }
        match report.outbox.len() {
            0 => output::say("The outbox is empty."),
            queued => output::say(&format!("{queued} still queued:")),
        }
        report.outbox.iter().for_each(print_queued);
    });
    Ok(ExitCode::from(if report.outbox.is_empty() {
        0
    } else {
        LEFT_QUEUED
    }))
}

/// Prints a save that waits in the outbox, with why it waits and what to do.
pub fn print_queued(queued: &QueuedRequest) {
    let QueuedRequest {
        checkpoint,
        session,
        issue,
        ..
    } = queued;
    let mut line = format!("    {checkpoint} of session {session} for issue {issue}");
    if let (Some(problem), Some(hint)) = (&queued.problem, &queued.hint) {
        line = format!("{line}: {problem}\n      {hint}");
    }
    if queued.is_refused {
        line += &format!(
            "\n      or send it to another issue with `ckpt-issue sync --issue ID`, or drop it with `ckpt-issue sync --discard {checkpoint}`"
        );
    }
    output::say(&printable(&line));
}
