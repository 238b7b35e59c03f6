//! The front end for agent clients: it reads an event, calls `ops` and prints the reply.
//!
//! A client may take any other exit code as an order to block, so this exits 0 whatever
//! happens, and in time.

mod watchdog;

use std::io::{self, IsTerminal, Write};
use std::panic;
use std::process::{self, ExitCode};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use self::watchdog::{catching, in_time};
use crate::clients::{Client, HookReply, Moment, Payload};
use crate::error::Error;
use crate::ops::{Anchor, Options, Project, session_in_variable};
use crate::system::clock::Deadline;
use crate::system::env::Env;

/// From the start of the process to its exit.
const LIMIT: Duration = Duration::from_millis(4_900);
/// Kept back from git and the network, to kill children and answer from the journal.
const RESERVE: Duration = Duration::from_millis(900);
/// Clients write the payload at once, so a longer silence means that none is coming.
const INPUT: Duration = Duration::from_secs(2);

/// What is known of a call before its event is read.
#[derive(Clone)]
struct HookCall {
    named: &'static dyn Client,
    env: Env,
    has_folder: bool,
    options: Options,
    limit: Deadline,
}

/// Answers the event on stdin, in the shape of the client that sent it, which may not be the one
/// that is `named`. Unless `has_folder`, the event says where the project is.
pub fn run(named: &'static dyn Client, env: Env, has_folder: bool, options: Options) -> ExitCode {
    let call = HookCall {
        named,
        env,
        has_folder,
        options,
        limit: Deadline::after(LIMIT),
    };
    // A panic is reported like any other failure.
    panic::set_hook(Box::new(|_| {}));
    if io::stdin().is_terminal() {
        return refuse(
            "`hook` reads an event from an agent client; `ckpt-issue init --client` installs it",
        );
    }
    let late = call.clone();
    let read = in_time(
        call.limit.within(INPUT),
        "reading its input",
        || Payload::receive(named, &call.env, io::stdin().lock()),
        move |error| exit_with(|| late.answer_unread(error)),
    );
    print(match read {
        Ok((client, payload)) => call.answer(client, payload, None),
        Err(error) => call.answer_unread(error),
    })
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

/// Answers in place of a thread that is stuck, and ends the process even if that fails.
fn exit_with(answer: impl FnOnce() -> Option<String>) {
    print(catching(|| Ok(answer())).unwrap_or_default());
    process::exit(0)
}

impl HookCall {
    /// The state of git is worth saving even if the event could not be read.
    fn answer_unread(self, error: Error) -> Option<String> {
        let client = self.named;
        self.answer(client, Payload::default(), Some(error))
    }

    /// Acts on the event, and returns what to print. `unread` says why the payload is empty.
    fn answer(
        self,
        client: &'static dyn Client,
        payload: Payload,
        unread: Option<Error>,
    ) -> Option<String> {
        if payload.is_probe() {
            let version = HookReply::notice(format!("version {}", env!("CARGO_PKG_VERSION")));
            return version.render_without_client();
        }
        if payload.moment == Moment::Other {
            return HookReply::default().render(client, &payload);
        }
        let time_limit = client.profile().time_limit(payload.event.as_deref());
        let limit = self.limit.within(time_limit);
        let (env, options) = self.settings_for(client, &payload, limit);

        let work = Arc::new(HookWork {
            client,
            payload,
            project: OnceLock::new(),
        });
        let late = Arc::clone(&work);
        let act = || {
            let opened = Project::open(env, options)?;
            let project = work.project.get_or_init(|| opened);
            Ok(project.hook(client, &work.payload, unread))
        };
        let when_late = move |error| exit_with(|| late.failed(&error));
        match in_time(limit, "at its work", act, when_late) {
            Ok(reply) => reply.render(client, &work.payload),
            Err(error) => work.failed(&error),
        }
    }

    /// Returns where and as whom to act on an event.
    fn settings_for(
        self,
        client: &dyn Client,
        payload: &Payload,
        limit: Deadline,
    ) -> (Env, Options) {
        let (mut env, mut options) = (self.env, self.options);
        if !self.has_folder {
            if let Some(folder) = &payload.folder {
                env = env.in_folder(folder);
            }
            options.anchor = Anchor::of_event(client, payload, &env);
        }
        // The agent's shell inherits the same variable, and its saves go by it.
        let named = session_in_variable(&env);
        options.session = options
            .session
            .or(named.map(str::to_owned))
            .or(payload.session.clone());
        options.deadline = Some(Deadline::after(limit.left().saturating_sub(RESERVE)));
        (env, options)
    }
}

/// An event that is being acted on.
struct HookWork {
    client: &'static dyn Client,
    payload: Payload,
    /// Once it has been opened, a failure is logged there.
    project: OnceLock<Project>,
}

impl HookWork {
    fn failed(&self, error: &Error) -> Option<String> {
        let reply = match self.project.get() {
            Some(project) => project.hook_failed(self.client, &self.payload, error),
            None => HookReply::notice(format!("{error}; {}", error.hint)),
        };
        reply.render(self.client, &self.payload)
    }
}
