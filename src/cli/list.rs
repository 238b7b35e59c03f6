//! `list`.

use jiff::Timestamp;

use super::{output, table};
use crate::error::Result;
use crate::ops::{ListedIssue, Project};
use crate::text::age;

pub fn run(project: &Project, json: bool) -> Result<()> {
    let report = output::notices(project.list())?;
    output::report(&report, json, |report| {
        if report.issues.is_empty() {
            let place = &report.destination;
            let note = format!("{place} has no open tracking issue; `ckpt-issue save` starts one");
            return output::note(output::BOLD, "note", &note);
        }
        let rows: Vec<_> = report.issues.iter().map(row).collect();
        table::print(
            ["ISSUE", "TITLE", "HOLDER", "CLAIMED", "SAVED", "NEXT"],
            &rows,
        );
    });
    Ok(())
}

fn row(issue: &ListedIssue) -> [String; 6] {
    let ago = |time| age(time, Timestamp::now());
    let holder = issue.holder.as_ref().map(|holder| {
        let state = match (holder.ended, holder.stale) {
            (true, _) => ", ended",
            (_, true) => ", silent",
            _ => "",
        };
        format!("{} ({}{state})", holder.session, holder.account)
    });
    let cells = [
        Some(issue.issue.to_string()),
        Some(issue.title.clone()),
        holder,
        issue
            .holder
            .as_ref()
            .and_then(|holder| holder.since)
            .map(ago),
        issue.time.map(|time| ago(time.instant())),
        issue.next.clone(),
    ];
    cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
}
