//! Runs a hook command as a client would, to see whether it answers.

use std::io::{ErrorKind, Seek, Write};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::program::find_on_path;
use super::shell;
use crate::clients::payload::PROBE_EVENT;
use crate::error::{Error, Kind, Result};
use crate::system::child::{Running, cannot_run};
use crate::system::clock::Deadline;
use crate::system::env::Env;
use crate::text::{clip, one_line};

/// Sends [`PROBE_EVENT`] to `command`, and returns the version that answers.
pub fn probe(command: &str, root: &Path, env: &Env, deadline: Deadline) -> Result<String> {
    let payload = json!({"hook_event_name": PROBE_EVENT, "cwd": root.to_string_lossy()});
    let input = tempfile::tempfile().and_then(|mut file| {
        writeln!(file, "{payload}")?;
        file.rewind().map(|()| file)
    });
    let input = input.map_err(|cause| Error::io("write", &std::env::temp_dir(), &cause))?;
    let mut runner = runner(command, env)?;
    let output = Running::start_with(runner.current_dir(root), input.into())?.finish(deadline)?;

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

/// On Windows no shell is used, as there is no telling which one the client will find. The caller
/// checks the command's quoting there.
fn runner(command: &str, env: &Env) -> Result<Command> {
    if !cfg!(windows) {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]);
        return Ok(shell);
    }
    let mut words = shell::split(command).into_iter();
    let name = words.next().unwrap_or_default();
    // Given a bare name, `Command` would look beside this binary first, which no shell does.
    let program =
        find_on_path(&name, env).ok_or_else(|| cannot_run(&name, &ErrorKind::NotFound.into()))?;
    let mut program = Command::new(program);
    program.args(words);
    Ok(program)
}
