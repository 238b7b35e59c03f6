//! `list`.

use std::io::IsTerminal;

use clap::Args;
use jiff::Timestamp;

use super::{output, table};
use crate::error::Result;
use crate::ops::{HolderReport, ListFilter, ListedIssue, Project};
use crate::text::age;

#[derive(Debug, Args)]
pub struct ListArgs {
    /// Only issues whose notes say that something is blocked
    #[arg(long)]
    blocked: bool,
    /// Only issues that you hold, or that are free and you saved to last
    #[arg(long)]
    mine: bool,
    /// List closed issues instead of open ones
    #[arg(long)]
    closed: bool,
}

impl ListArgs {
    pub fn run(self, project: &Project, json: bool) -> Result<()> {
        let Self {
            blocked,
            mine,
            closed,
        } = self;
        let report = output::notices(project.list(ListFilter {
            blocked,
            mine,
            closed,
        }))?;
        output::report(&report, json, |report| {
            let (issues, place) = (report.issues.iter(), &report.destination);
            if report.issues.is_empty() {
                let note = if blocked || mine || closed {
                    format!("{place} has no such tracking issue")
                } else {
                    format!("{place} has no open tracking issue; `ckpt-issue save` starts one")
                };
                output::note(output::BOLD, "note", &note);
            } else if std::io::stdout().is_terminal() {
                let rows = issues.map(|issue| (row(issue), details(issue)));
                table::print_for_terminal(["ISSUE", "STATE", "WHO", "SAVED", "TITLE"], rows);
            } else {
                table::print_for_pipe(issues.map(piped_row));
            }
        });
        Ok(())
    }
}

fn ago(time: Timestamp) -> String {
    age(time, Timestamp::now())
}

fn or_dash<const N: usize>(cells: [Option<String>; N]) -> [String; N] {
    cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
}

fn row(issue: &ListedIssue) -> [String; 5] {
    or_dash([
        Some(issue.issue.to_string()),
        Some(<&str>::from(issue.state).to_owned()),
        issue.holder.as_ref().map(who),
        issue.time.map(|time| ago(time.instant())),
        Some(issue.title.clone()),
    ])
}

/// Names the holder's account and client. Without a client it gives the session, and cuts a UUID short.
fn who(holder: &HolderReport) -> String {
    let session = holder.session.as_str();
    let is_uuid = session.len() == 36 && session.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let name = holder
        .client
        .as_deref()
        .unwrap_or(if is_uuid { &session[..8] } else { session });
    format!("{} ({name})", holder.account)
}

fn details(issue: &ListedIssue) -> Vec<String> {
    let blocked = issue.blocked.iter().map(|item| format!("blocked: {item}"));
    blocked
        .chain(issue.next.iter().map(|step| format!("next: {step}")))
        .collect()
}

/// Programs read these by position, so a new column goes last.
fn piped_row(issue: &ListedIssue) -> [String; 8] {
    let holder = issue.holder.as_ref();
    let described = holder.map(|holder| {
        let state = match (holder.ended, holder.stale) {
            (true, _) => ", ended",
            (_, true) => ", silent",
            _ => "",
        };
        format!("{} ({}{state})", holder.session, holder.account)
    });
    or_dash([
        Some(issue.issue.to_string()),
        Some(issue.title.clone()),
        described,
        holder.and_then(|holder| holder.since).map(ago),
        issue.time.map(|time| ago(time.instant())),
        issue.next.clone(),
        Some(<&str>::from(issue.state).to_owned()),
        holder.and_then(|holder| holder.client.clone()),
    ])
}
