//! `status`.

use jiff::Timestamp;

use super::output::{self, BOLD, styled};
use super::sync::print_queued;
use crate::error::Result;
use crate::format::resume_command;
use crate::ops::Project;
use crate::text::{age, printable};

pub fn run(project: &Project, json: bool) -> Result<()> {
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
