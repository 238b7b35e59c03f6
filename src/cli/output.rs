//! Writes to the user. Colour goes only to a terminal that wants it.
//!
//! A closed pipe is not an error: its reader has had enough. Any other failure
//! to print is kept for [`finish`], as the work is done by then.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::json;

use super::session_flag::with_reminder;
use crate::error::{Error, Result};
use crate::ops::Outcome;
use crate::text::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// The first failure to write to stdout.
static WRITE_FAILURE: OnceLock<Error> = OnceLock::new();

fn print(mut stdout: impl Write, line: &str) {
    if let Err(cause) = writeln!(stdout, "{}", line.trim_end_matches('\n'))
        && cause.kind() != io::ErrorKind::BrokenPipe
    {
        WRITE_FAILURE.get_or_init(|| Error::io("write", "the output".as_ref(), &cause));
    }
}

/// Fails if any output was lost, as to a file on a full disk.
pub fn finish() -> Result<()> {
    WRITE_FAILURE.get().cloned().map_or(Ok(()), Err)
}

/// Returns `text` in a style, with any control characters of its own spelled out.
pub fn styled(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// Prints a line whose users' text has been through [`styled`] or [`printable`].
pub fn say(text: &str) {
    print(anstream::stdout(), text);
}

/// Prints stored text: exactly into a pipe, and made safe on a terminal.
pub fn raw(text: &str) {
    let stdout = io::stdout();
    let shown = if stdout.is_terminal() {
        printable(text)
    } else {
        text.into()
    };
    print(stdout, &shown);
}

fn json(value: &impl Serialize) {
    let text = serde_json::to_string_pretty(value).expect("a report's keys are strings");
    print(io::stdout(), &text);
}

/// Prints a report as JSON, or else through `for_people`.
pub fn report<T: Serialize>(report: &T, as_json: bool, for_people: impl FnOnce(&T)) {
    if as_json {
        json(report)
    } else {
        for_people(report)
    }
}

/// Prints the notices of `outcome` on stderr, and returns its result.
pub fn notices<T>(outcome: Outcome<T>) -> Result<T> {
    for notice in outcome.notices {
        let label = notice.label();
        let style = if matches!(label, "note" | "comment") {
            BOLD
        } else {
            WARNING
        };
        note(style, label, &notice.to_string());
        if let Some(hint) = notice.hint() {
            note(BOLD, "hint", &with_reminder(&hint));
        }
    }
    outcome.result
}

/// Prints a heading, then aligned labels with their values.
pub fn card(heading: &str, rows: &[(&str, String)]) {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let row = |(label, value): &(&str, String)| {
        format!("\n  {DIM}{label:width$}{DIM:#}  {}", printable(value))
    };
    say(&format!(
        "{heading}{}",
        rows.iter().map(row).collect::<String>()
    ));
}

/// Prints a labelled line on stderr.
pub fn note(style: Style, label: &str, text: &str) {
    let _ = writeln!(
        anstream::stderr(),
        "{style}{label}:{style:#} {}",
        printable(text)
    );
}

/// Prints `error` and returns its exit code.
pub fn fail(error: &Error, as_json: bool) -> ExitCode {
    let hint = with_reminder(&error.hint);
    if as_json && WRITE_FAILURE.get().is_none() {
        json(
            &json!({ "error": { "code": error.kind.code(), "message": error.message, "hint": hint } }),
        );
    } else {
        note(BAD, "error", &error.message);
        note(BOLD, "hint", &hint);
    }
    ExitCode::from(error.kind.exit_code())
}
