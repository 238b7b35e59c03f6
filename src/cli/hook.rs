//! `hook`: the agent clients' entry point.
//!
//! A client may take any other exit code as an order to block, so this exits 0 whatever
//! happens. The work runs on a thread that is left behind if it outlasts the deadline.

use std::io::{self, IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::app::App;
use super::{Global, identity};
use crate::agent::hook;
use crate::agent::hook::Host;
use crate::clients::{self, Client, HookReply, Moment, Payload};
use crate::config::Config;
use crate::engine::{Engine, Saved};
use crate::error::{Error, Kind, Result};
use crate::git::Workspace;
use crate::model::{Delta, Observation, SessionId};
use crate::redact::Redactor;
use crate::store::Store;
use crate::system::clock::{Clock, Deadline, SystemClock};

/// From the start of the process to its exit.
const LIMIT: Duration = Duration::from_millis(4_900);
/// Kept back from git and the network, to kill children and answer from the journal.
const RESERVE: Duration = Duration::from_millis(900);
/// Clients write the payload at once, so a longer silence means that none is coming.
const INPUT: Duration = Duration::from_secs(2);

#[derive(Debug, Args)]
pub struct Hook {
    /// The client that is calling
    #[arg(value_parser = client_parser())]
    client: &'static dyn Client,
}

fn client_parser() -> impl TypedValueParser<Value = &'static dyn Client> {
    PossibleValuesParser::new(clients::names())
        .map(|name| clients::find(&name).expect("the parser accepts only the clients' names"))
}

impl Hook {
    pub fn run(&self, global: Global) -> ExitCode {
        let (client, limit) = (self.client, Deadline::after(LIMIT));
        // A panic is reported like any other failure.
        panic::set_hook(Box::new(|_| {}));
        if io::stdin().is_terminal() {
            return refuse(
                "`hook` reads an event from an agent client; `ckpt-issue init --client` installs it",
            );
        }
        let read = in_time(limit.within(INPUT), "reading its input", move || {
            Payload::read(client, io::stdin().lock())
        });
        let unread = read.as_ref().err().cloned();
        let payload = Arc::new(read.unwrap_or_default());
        let limit = limit.within(client.profile().time_limit(payload.event.as_deref()));

        if payload.is_probe() {
            let version = HookReply::notice(format!("version {}", env!("CARGO_PKG_VERSION")));
            return print(version.render_without_client());
        }
        let reply = if payload.moment == Moment::Other {
            HookReply::default()
        } else {
            answer(client, global, &payload, unread, limit)
        };
        print(reply.render(client, &payload))
    }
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
    mut global: Global,
    payload: &Arc<Payload>,
    unread: Option<Error>,
    limit: Deadline,
) -> HookReply {
    global.directory = global.directory.or_else(|| payload.folder.clone());
    // The agent's shell inherits the same variable, and its saves go by it.
    let named = std::env::var(identity::VARIABLE)
        .ok()
        .filter(|id| !id.trim().is_empty());
    global.session = global.session.or(named).or_else(|| payload.session.clone());
    let deadline = Deadline::after(limit.left().saturating_sub(RESERVE));
    let (opened, store) = mpsc::channel();
    let shared = payload.clone();
    let done = in_time(limit, "at its work", move || {
        let (mut app, payload) = (App::open(global, Some(deadline))?, &*shared);
        app.global.offline |= app.config().is_err();
        let _ = opened.send(app.store.path(""));
        let done = catching(|| {
            let (session, now) = (app.session()?, SystemClock.now());
            hook::Hook {
                host: &app,
                client,
                payload,
                session,
                now,
                deadline,
            }
            .run(Vec::from_iter(unread))
        });
        Ok(done.unwrap_or_else(|error| {
            HookReply::notice(hook::log_failure(&app, client, payload, &error))
        }))
    });
    done.unwrap_or_else(|error| {
        HookReply::notice(match store.try_recv() {
            Ok(root) => hook::log_as_it_is(&Store::at(root), client, payload, error),
            Err(_) => format!("{error}; {}", error.hint),
        })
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

impl Host for App {
    fn store(&self) -> &Store {
        &self.store
    }

    fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    fn config(&self) -> Result<&Config> {
        self.config()
    }

    fn engine(&self) -> Engine<'_> {
        static DEFAULTS: LazyLock<Config> = LazyLock::new(Config::default);
        self.engine_with(self.config().unwrap_or_else(|_| &DEFAULTS))
    }

    fn folder_session(&self) -> Option<SessionId> {
        let (folder, home) = (self.workspace.distinct_root(), std::env::home_dir());
        identity::identify(|_| None, || None, &folder, home.as_deref()).ok()
    }

    fn redactor(&self) -> Result<Redactor> {
        self.redactor()
    }

    fn export(&self, saved: &Saved) -> Result<()> {
        super::export::after_save(self, saved, &[])
    }

    fn observe(&self, session: &SessionId, delta: &mut Delta) -> Result<Observation> {
        self.observe(session, delta).map(|(seen, _)| seen)
    }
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
