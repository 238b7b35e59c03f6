//! `log`.

use clap::Args;
use jiff::Timestamp;

use super::{output, table};
use crate::error::Result;
use crate::ops::{LoggedCheckpoint, LoggedNote, Project};
use crate::text::age;

#[derive(Debug, Args)]
pub struct Log {
    /// A number, URL or local key; without it, the issue that `recall` would show
    id: Option<String>,
}

impl Log {
    pub fn run(&self, project: &Project, json: bool) -> Result<()> {
        let log = output::notices(project.log(self.id.as_deref()))?;
        output::report(&log, json, |log| {
            if log.is_empty() {
                return output::note(output::BOLD, "note", "the issue has no checkpoint yet");
            }
            let rows: Vec<_> = log.iter().map(row).collect();
            let details: Vec<_> = log.iter().map(notes).collect();
            table::print_with_details(
                ["CHECKPOINT", "SAVED", "SESSION", "CHANGED"],
                &rows,
                &details,
            );
        });
        Ok(())
    }
}

fn notes(logged: &LoggedCheckpoint) -> Vec<String> {
    let line = |sign, note: &LoggedNote| format!("{sign} {}: {}", note.section, note.text);
    let dropped = logged.dropped.iter().map(|note| line('-', note));
    dropped
        .chain(logged.added.iter().map(|note| line('+', note)))
        .collect()
}

fn row(logged: &LoggedCheckpoint) -> [String; 4] {
    let saved = logged
        .time
        .map(|time| age(time.instant(), Timestamp::now()));
    let by_hook = if logged.automatic { " (hook)" } else { "" };
    let changed = if logged.changed.is_empty() {
        "-".to_owned()
    } else {
        logged.changed.join("; ")
    };
    [
        logged.checkpoint.to_string(),
        saved.unwrap_or_default(),
        format!("{}{by_hook}", logged.session),
        changed,
    ]
}
