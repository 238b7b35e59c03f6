//! `status` and `sync`, the two commands about the outbox.

use std::process::ExitCode;

use clap::Args;
use jiff::Timestamp;

use super::checkpoint_id;
use super::output::{self, BOLD, styled};
use crate::error::Result;
use crate::format::resume_command;
use crate::model::CheckpointId;
use crate::ops::{Project, QueuedRequest, Redirect};
use crate::text::{age, printable};

/// The exit code of a `sync` that leaves something in the outbox.
const LEFT_QUEUED: u8 = 7;

pub fn status(project: &Project, json: bool) -> Result<()> {
    let report = output::notices(project.status())?;
    output::report(&report, json, |report| {
        let title = report
            .recalled
            .as_ref()
            .map_or("", |recalled| &recalled.title);
        let issue = match &report.issue {
            Some(id) => format!("{id}  {title}"),
            None => "none yet; `ckpt-issue save` finds or starts one".to_owned(),
        };
        let mut rows = vec![
            ("destination", report.destination.to_string()),
            ("issue", issue),
        ];
        if let Some(recalled) = &report.recalled {
            let when = recalled
                .checkpoint
                .time
                .map(|time| age(time.instant(), Timestamp::now()));
            rows.push((
                "checkpoint",
                format!("{}  {}", recalled.id, when.unwrap_or_default()),
            ));
            rows.push(("resume", resume_command(&recalled.name)));
        }
        rows.push(match report.outbox.len() {
            0 => ("outbox", "empty".to_owned()),
            queued => ("outbox", format!("{queued} queued")),
        });
        let session = printable(report.session.as_str());
        output::card(&format!("{} {session}", styled(BOLD, "Session")), &rows);
        report.outbox.iter().for_each(print_queued);
    });
    Ok(())
}

#[derive(Debug, Args)]
pub struct SyncArgs {
    /// Remove this save from the outbox instead, and print its notes
    #[arg(long, value_name = "CKPT", value_parser = checkpoint_id)]
    discard: Option<CheckpointId>,
    /// First send the saves that their issues have refused to this one
    #[arg(long, value_name = "ID", conflicts_with = "discard")]
    issue: Option<String>,
    /// Send only this save there, refused or not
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

fn print_queued(queued: &QueuedRequest) {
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
