//! `log`.

use std::io::IsTerminal;

use clap::Args;
use jiff::Timestamp;

use super::{output, table};
use crate::error::Result;
use crate::ops::{LoggedCheckpoint, LoggedNote, Project};
use crate::text::{age, one_line};

#[derive(Debug, Args)]
pub struct Log {
    /// The number, URL or local key [default: the issue that `recall` would show]
    id: Option<String>,
}

impl Log {
    pub fn run(&self, project: &Project, json: bool) -> Result<()> {
        let log = output::notices(project.log(self.id.as_deref()))?;
        output::report(&log, json, |log| {
            if log.is_empty() {
                return output::note(output::BOLD, "note", "the issue has no checkpoint yet");
            }
            if std::io::stdout().is_terminal() {
                let rows = log.iter().map(|logged| (row(logged), notes(logged)));
                table::print_for_terminal(["CHECKPOINT", "SAVED", "SESSION", "CHANGED"], rows);
            } else {
                table::print_for_pipe(log.iter().map(piped_row));
            }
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

/// Programs read these by position, so a new column goes last.
fn piped_row(logged: &LoggedCheckpoint) -> [String; 5] {
    let [checkpoint, saved, session, changed] = row(logged);
    let notes: Vec<_> = notes(logged).iter().map(|note| one_line(note)).collect();
    [checkpoint, saved, session, changed, notes.join("; ")]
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
