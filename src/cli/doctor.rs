//! `doctor`.

use std::process::ExitCode;

use super::output::{self, BAD, DIM, GOOD, WARNING, styled};
use crate::error::{Kind, Result};
use crate::ops::{Check, Health, Project};
use crate::text::printable;

pub fn run(project: &Project, json: bool) -> Result<ExitCode> {
    let report = output::notices(project.doctor())?;
    output::report(&report, json, |report| report.checks.iter().for_each(print));
    Ok(ExitCode::from(if report.ok {
        0
    } else {
        Kind::Failure.exit_code()
    }))
}

fn print(check: &Check) {
    let status = match check.status {
        Health::Ok => styled(GOOD, "ok  "),
        Health::Warn => styled(WARNING, "warn"),
        Health::Fail => styled(BAD, "fail"),
    };
    let (name, detail) = (&check.name, printable(&check.detail));
    output::say(&format!("{status}  {name:11}  {detail}"));
    if let Some(fix) = &check.fix {
        output::say(&format!(
            "{:19}{} {}",
            "",
            styled(DIM, "fix:"),
            printable(fix)
        ));
    }
}
