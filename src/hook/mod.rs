//! The front end for agent clients: it reads an event, calls `ops` and prints the reply.
//!
//! A client may take any other exit code as an order to block, so this exits 0 whatever
//! happens. The work runs on a thread that is left behind if it outlasts the deadline.

use std::io::{self, IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use crate::clients::{Client, HookReply, Moment, Payload};
use crate::error::{Error, Kind, Result};
use crate::ops::{Anchor, Options, Project, SESSION_VARIABLE};
use crate::system::clock::Deadline;
use crate::system::env::Env;

/// From the start of the process to its exit.
const LIMIT: Duration = Duration::from_millis(4_900);
/// Kept back from git and the network, to kill children and answer from the journal.
const RESERVE: Duration = Duration::from_millis(900);
/// Clients write the payload at once, so a longer silence means that none is coming.
const INPUT: Duration = Duration::from_secs(2);

/// Answers the event on stdin, in the shape of the client that sent it, which may not be the one
/// that is `named`. Unless `has_folder`, the event says where the project is.
pub fn run(
    named: &'static dyn Client,
    env: Env,
    has_folder: bool,
    mut options: Options,
) -> ExitCode {
    let limit = Deadline::after(LIMIT);
    // A panic is reported like any other failure.
    panic::set_hook(Box::new(|_| {}));
    if io::stdin().is_terminal() {
        return refuse(
            "`hook` reads an event from an agent client; `ckpt-issue init --client` installs it",
        );
    }
    let variables = env.clone();
    let read = in_time(limit.within(INPUT), "reading its input", move || {
        Payload::receive(named, &variables, io::stdin().lock())
    });
    let unread = read.as_ref().err().cloned();
    let (client, payload) = read.unwrap_or((named, Payload::default()));
    let payload = Arc::new(payload);
    let limit = limit.within(client.profile().time_limit(payload.event.as_deref()));

    if payload.is_probe() {
        let version = HookReply::notice(format!("version {}", env!("CARGO_PKG_VERSION")));
        return print(version.render_without_client());
    }
    let reply = if payload.moment == Moment::Other {
        HookReply::default()
    } else {
        let env = match &payload.folder {
            Some(folder) if !has_folder => env.in_folder(folder),
            _ => env,
        };
        if !has_folder {
            options.anchor = Anchor::of_event(client, &payload, &env);
        }
        answer(client, env, options, &payload, unread, limit)
    };
    print(reply.render(client, &payload))
}

/// Answers a call that cannot be understood, without the exit code that would block the client.
pub fn refuse(cause: &str) -> ExitCode {
    print(HookReply::notice(cause.to_owned()).render_without_client())
}

fn print(output: Option<String>) -> ExitCode {
    if let Some(output) = output {
        // With its output closed, there is nobody to tell.
        let _ = writeln!(io::stdout(), "{output}");
    }
    ExitCode::SUCCESS
}

/// Acts on the event, and has a reply by `limit`. `unread` says why the payload is empty.
fn answer(
    client: &'static dyn Client,
    env: Env,
    mut options: Options,
    payload: &Arc<Payload>,
    unread: Option<Error>,
    limit: Deadline,
) -> HookReply {
    // The agent's shell inherits the same variable, and its saves go by it.
    let named = env.var(SESSION_VARIABLE).filter(|id| !id.trim().is_empty());
    options.session = options
        .session
        .or(named.map(str::to_owned))
        .or(payload.session.clone());
    options.deadline = Some(Deadline::after(limit.left().saturating_sub(RESERVE)));
    let (opened, project) = mpsc::channel();
    let shared = Arc::clone(payload);
    let done = in_time(limit, "at its work", move || {
        let project = Arc::new(Project::open(env, options)?);
        let _ = opened.send(Arc::clone(&project));
        Ok(project.hook(client, &shared, unread))
    });
    done.unwrap_or_else(|error| match project.try_recv() {
        Ok(project) => project.hook_failed(client, payload, &error),
        Err(_) => HookReply::notice(format!("{error}; {}", error.hint)),
    })
}

/// Runs `work` on a thread of its own, and stops waiting for it at `deadline`.
fn in_time<T: Send + 'static>(
    deadline: Deadline,
    doing: &str,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, outcome) = mpsc::channel();
    let hint = "run `ckpt-issue doctor`";
    let worker = thread::Builder::new().spawn(move || sender.send(catching(work)).is_ok());
    worker.map_err(|cause| {
        Error::new(
            Kind::Failure,
            format!("the hook cannot start: {cause}"),
            hint,
        )
    })?;
    let late = |_| {
        Err(Error::new(
            Kind::Timeout,
            format!("the hook ran out of time {doing}"),
            hint,
        ))
    };
    outcome.recv_timeout(deadline.left()).unwrap_or_else(late)
}

fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| panic.downcast_ref().copied());
        let message = format!("the hook hit a bug: {}", cause.unwrap_or("no message"));
        Err(Error::new(Kind::Failure, message, "please report it"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_or_a_hang_becomes_an_error() {
        let panicked = in_time::<()>(Deadline::after(Duration::from_secs(60)), "", || {
            panic!("off by one")
        });
        assert_eq!(
            panicked.unwrap_err().message,
            "the hook hit a bug: off by one"
        );

        let (_keep_open, never) = mpsc::channel::<()>();
        let hung = in_time(
            Deadline::after(Duration::ZERO),
            "",
            move || Ok(never.recv()),
        );
        assert_eq!(hung.unwrap_err().kind, Kind::Timeout);
    }
}
