//! Runs other programs under a deadline.
//!
//! A hook must end on time and leave no process behind, so each child gets a
//! process group of its own, or a job object on Windows, and all of it is killed
//! when time is up.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

use super::clock::Deadline;
use crate::error::{Error, Kind, Result};

/// How long a killed child may take to exit. Only one that is stuck in the kernel takes so long.
const REAPING: Duration = Duration::from_millis(200);
/// A child that has closed its output and still runs after this long is not about to exit.
const EXITING: Duration = Duration::from_millis(10);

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
    child: Box<dyn ChildWrapper>,
    /// Gets stdout and stderr, once both are closed.
    output: Receiver<io::Result<(Vec<u8>, Vec<u8>)>>,
    is_output_closed: bool,
}

impl Running {
    /// Starts `command` with stdin closed.
    pub fn start(command: &mut Command) -> Result<Self> {
        Self::start_with(command, Stdio::null())
    }

    /// Starts `command` reading from `stdin`.
    pub fn start_with(command: &mut Command, stdin: Stdio) -> Result<Self> {
        let program = command.get_program().to_string_lossy().into_owned();
        command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = spawn_tree(command).map_err(|cause| cannot_run(&program, &cause))?;
        let (stdout, stderr) = (child.stdout().take(), child.stderr().take());
        let (sender, output) = mpsc::channel();
        let running = Self {
            program,
            child,
            output,
            is_output_closed: false,
        };
        thread::Builder::new()
            .spawn(move || sender.send(read_both(stdout, stderr)))
            .map_err(|cause| cannot_run(&running.program, &cause))?;
        Ok(running)
    }

    /// Waits for the child to end and close its output.
    pub fn finish(mut self, deadline: Deadline) -> Result<Output> {
        match self.wait(deadline) {
            Ok(Some(output)) => Ok(output),
            Ok(None) => Err(Error::new(
                Kind::Timeout,
                format!("`{}` did not finish in time", self.program),
                format!("run `{}` by hand to see what it waits for", self.program),
            )),
            Err(cause) => Err(cannot_run(&self.program, &cause)),
        }
    }

    /// Returns `None` if `deadline` comes first.
    fn wait(&mut self, deadline: Deadline) -> io::Result<Option<Output>> {
        let Ok(output) = self.output.recv_timeout(deadline.left()) else {
            return Ok(None);
        };
        self.is_output_closed = true;
        let (stdout, stderr) = output?;
        let status = self.exit_status(deadline)?;
        Ok(status.map(|status| Output {
            status,
            stdout,
            stderr,
        }))
    }

    /// Waits for a child that is already on its way out.
    ///
    /// A blocking wait would have no deadline, and nothing could kill the child
    /// during it. The exit is microseconds away, so this yields before it sleeps.
    fn exit_status(&mut self, deadline: Deadline) -> io::Result<Option<ExitStatus>> {
        let started = Instant::now();
        loop {
            // The wrapper would also wait for a daemon that the child left, such as git's
            // fsmonitor.
            let status = self.child.inner_mut().try_wait()?;
            if status.is_some() || deadline.left().is_zero() {
                return Ok(status);
            }
            if started.elapsed() < EXITING {
                thread::yield_now();
            } else {
                thread::sleep(EXITING.min(deadline.left()));
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let is_output_closed = self.is_output_closed || self.output.try_recv().is_ok();
        // Once the child is reaped, its id may name another process group.
        if is_output_closed && !matches!(self.child.inner_mut().try_wait(), Ok(None)) {
            return;
        }
        let _already_gone = self.child.start_kill();
        let _reaped = self.exit_status(Deadline::after(REAPING));
    }
}

/// Starts a child that can be killed together with its descendants.
fn spawn_tree(command: &mut Command) -> io::Result<Box<dyn ChildWrapper>> {
    let mut wrapped = CommandWrap::from(std::mem::replace(command, Command::new("")));
    #[cfg(unix)]
    wrapped.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    wrapped.wrap(process_wrap::std::JobObject);
    let child = wrapped.spawn();
    *command = wrapped.into_command();
    child
}

/// Reads two pipes at once, because a child stalls when either is full.
fn read_both(
    stdout: Option<impl Read>,
    stderr: Option<impl Read + Send + 'static>,
) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let stderr = thread::Builder::new().spawn(|| read_all(stderr))?;
    let stdout = read_all(stdout)?;
    let stderr = stderr.join().map_err(|_| io::ErrorKind::Other)??;
    Ok((stdout, stderr))
}

fn read_all(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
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
    fn the_deadline_holds_for_a_child_that_closes_its_output() {
        let mut command = Command::new("sh");
        command.args(["-c", "exec >&- 2>&-; sleep 30"]);
        let error = run(&mut command, Deadline::after(Duration::from_millis(200))).unwrap_err();
        assert_eq!(error.kind, Kind::Timeout);
    }

    #[cfg(unix)]
    #[test]
    fn the_deadline_kills_descendants_too() {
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
