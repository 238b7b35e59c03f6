//! Runs `git` so that it takes no lock and its output can be parsed.

use std::path::Path;
use std::process::{Command, Output};

use crate::error::{Error, Kind, Result};
use crate::system::child::Running;
use crate::system::clock::Deadline;
use crate::text::one_line;

/// The options that make `git log` print like `--oneline` with no config.
pub const ONELINE: [&str; 4] = [
    "log",
    "--format=%h %s",
    "--no-show-signature",
    "--encoding=UTF-8",
];

/// Returns `git`, to be run in `dir` as the user would run it.
pub fn git(dir: &Path) -> Command {
    let mut command = Command::new("git");
    #[cfg(test)]
    super::fixture::isolate(&mut command, dir);
    command.arg("-C").arg(dir);
    command
}

/// A read-only `git` command under way, so that several can run at once.
pub struct RunningGit(Running);

impl RunningGit {
    pub fn start(mut git: Command, args: &[&str]) -> Result<Self> {
        git.args(["--no-optional-locks", "--literal-pathspecs"])
            .args(["-c", "core.quotePath=false", "-c", "color.status=false"])
            .args(args)
            // Into a pipe, git would otherwise flush after every commit.
            .env("GIT_FLUSH", "0");
        Running::start(&mut git).map(Self)
    }

    pub fn output(self, deadline: Deadline) -> Result<Output> {
        self.0.finish(deadline)
    }

    /// Returns what git printed, or its complaint as the error.
    pub fn text(self, deadline: Deadline) -> Result<String> {
        let output = self.output(deadline)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Err(Error::new(
            Kind::Failure,
            format!("git failed: {}", complaint(&output)),
            "run `git status` and mend what it reports",
        ))
    }

    /// Returns what git printed, or `None` if it said no.
    pub fn answer(self, deadline: Deadline) -> Result<Option<String>> {
        let output = self.output(deadline)?;
        let text = || String::from_utf8_lossy(output.stdout.trim_ascii_end()).into_owned();
        Ok(output.status.success().then(text))
    }
}

pub fn complaint(output: &Output) -> String {
    match one_line(&String::from_utf8_lossy(&output.stderr)) {
        said if said.is_empty() => output.status.to_string(),
        said => said,
    }
}
