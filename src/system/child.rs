//! Runs other programs under a deadline.
//!
//! A hook must end on time and leave no process behind, so each child gets a
//! process group of its own, and the whole group is killed when time is up.

use std::io;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use super::clock::Deadline;
use crate::error::{Error, Kind, Result};

/// How long a killed child may take to go. Only one stuck in the kernel needs it all.
const REAPING: Duration = Duration::from_millis(200);

/// Runs `command` with stdin closed, and returns its output whatever its exit status.
///
/// The error is [`Kind::NotFound`] if the program is not installed, and
/// [`Kind::Timeout`] if it is still running at `deadline`.
pub fn run(command: &mut Command, deadline: Deadline) -> Result<Output> {
    Running::start(command)?.finish(deadline)
}

/// A child that works while the caller does. Dropping it kills it.
#[derive(Debug)]
pub struct Running {
    program: String,
    /// `None` once the child is reaped, as its id may then name another process.
    id: Option<u32>,
    output: Receiver<io::Result<Output>>,
}

impl Running {
    /// Starts `command` with stdin closed.
    pub fn start(command: &mut Command) -> Result<Self> {
        Self::start_with(command, Stdio::null())
    }

    /// Starts `command` reading from `stdin`.
    pub fn start_with(command: &mut Command, stdin: Stdio) -> Result<Self> {
        let program = command.get_program().to_string_lossy().into_owned();
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let child = command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|cause| cannot_run(&program, &cause))?;
        let (sender, output) = mpsc::channel();
        let running = Self {
            program,
            id: Some(child.id()),
            output,
        };
        // A blocking wait on a thread ends the moment the child does; polling would add its interval.
        thread::Builder::new()
            .spawn(move || sender.send(child.wait_with_output()))
            .map_err(|cause| cannot_run(&running.program, &cause))?;
        Ok(running)
    }

    /// Waits for the child to end and close its output.
    pub fn finish(mut self, deadline: Deadline) -> Result<Output> {
        let Ok(output) = self.output.recv_timeout(deadline.left()) else {
            return Err(Error::new(
                Kind::Timeout,
                format!("`{}` did not finish in time", self.program),
                format!("run `{}` by hand to see what it waits for", self.program),
            ));
        };
        self.id = None;
        output.map_err(|cause| cannot_run(&self.program, &cause))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(id) = self.id
            && self.output.try_recv().is_err()
        {
            kill_with_descendants(id);
            let _reaped = self.output.recv_timeout(REAPING);
        }
    }
}

/// Describes a program that could not be started or waited for.
pub fn cannot_run(program: &str, cause: &io::Error) -> Error {
    if cause.kind() == io::ErrorKind::NotFound {
        let message = format!("`{program}` is not installed");
        return Error::new(Kind::NotFound, message, "install it, or add it to PATH");
    }
    let message = format!("cannot run `{program}`: {cause}");
    Error::new(Kind::Failure, message, "check that it runs by hand")
}

#[cfg(unix)]
fn kill_with_descendants(id: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = i32::try_from(id).ok().and_then(Pid::from_raw) {
        let _already_gone = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
fn kill_with_descendants(id: u32) {
    let _already_gone = Command::new("taskkill")
        .args(["/F", "/T", "/PID", &id.to_string()])
        .output();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ample() -> Deadline {
        Deadline::after(Duration::from_secs(60))
    }

    #[test]
    fn a_missing_program_is_not_found() {
        let error = run(&mut Command::new("ckpt-issue-no-such-program"), ample()).unwrap_err();
        assert_eq!(error.kind, Kind::NotFound);
    }

    #[cfg(unix)]
    #[test]
    fn both_streams_come_back_whole_and_stdin_is_closed() {
        let script = "cat; yes e | head -n 100000 >&2; yes o | head -n 100000; exit 3";
        let output = run(Command::new("sh").args(["-c", script]), ample()).unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert_eq!(output.stdout, "o\n".repeat(100_000).as_bytes());
        assert_eq!(output.stderr, "e\n".repeat(100_000).as_bytes());
    }

    #[cfg(unix)]
    #[test]
    fn the_deadline_kills_descendants_too() {
        use std::io::Read;

        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        let made = run(Command::new("mkfifo").arg(&pipe), ample()).unwrap();
        assert!(made.status.success());
        let script = r#"(sleep 30; echo survived) > "$0" & wait"#;
        let running = Running::start(Command::new("sh").args(["-c", script]).arg(&pipe)).unwrap();
        // Opening returns once the grandchild runs, and reading once it is gone.
        let mut pipe = std::fs::File::open(pipe).unwrap();

        let error = running.finish(Deadline::after(Duration::ZERO)).unwrap_err();

        assert_eq!(error.kind, Kind::Timeout);
        let mut last_words = String::new();
        pipe.read_to_string(&mut last_words).unwrap();
        assert_eq!(last_words, "");
    }
}
