//! Runs a hook command as a client would, to see whether it answers.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::clients::payload::PROBE_EVENT;
use crate::error::{Error, Kind, Result};
use crate::system::child::Running;
use crate::system::clock::Deadline;
use crate::text::{clip, one_line};

/// Sends [`PROBE_EVENT`] to `command` through a shell, and returns the version that answers.
pub fn probe(command: &str, root: &Path, deadline: Deadline) -> Result<String> {
    let payload = json!({"hook_event_name": PROBE_EVENT, "cwd": root.to_string_lossy()});
    let input = tempfile::tempfile().and_then(|mut file| {
        writeln!(file, "{payload}")?;
        file.rewind().map(|()| file)
    });
    let input = input.map_err(|cause| Error::io("write", &std::env::temp_dir(), &cause))?;
    let mut shell = shell(command);
    let output = Running::start_with(shell.current_dir(root), input.into())?.finish(deadline)?;

    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let said = reply["systemMessage"].as_str();
    match said.and_then(|said| said.strip_prefix("ckpt-issue: version ")) {
        Some(version) if output.status.success() => Ok(version.to_owned()),
        _ => {
            let errors = String::from_utf8_lossy(&output.stderr);
            let cause = Some(one_line(said.unwrap_or(&errors))).filter(|cause| !cause.is_empty());
            let cause = cause.unwrap_or_else(|| format!("it gave no answer ({})", output.status));
            Err(Error::new(
                Kind::Failure,
                clip(&cause, 300),
                "run it by hand",
            ))
        }
    }
}

#[cfg(not(windows))]
fn shell(command: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]);
    shell
}

/// Each client picks its own shell on Windows, so we run the command without one.
#[cfg(windows)]
fn shell(command: &str) -> Command {
    let mut words = shlex::split(command).unwrap_or_default().into_iter();
    let mut program = Command::new(words.next().unwrap_or_default());
    program.args(words);
    program
}
