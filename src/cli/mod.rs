//! The command line: it parses arguments, calls `ops` and prints.
//!
//! Doc comments on commands and flags are the text of `--help`, and `examples/` holds what follows
//! it. `docs/reference.md` is made from both, by `tests/cli/manual.rs`.

mod auth;
mod claim;
mod doctor;
mod generate;
mod handoff;
mod init;
mod input;
mod lint;
mod list;
mod log;
mod notes;
mod output;
mod prompt;
mod recall;
mod resume;
mod save;
mod search;
mod session_flag;
mod spinner;
mod status;
mod sync;
mod table;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand};

use self::spinner::Spinner;
use crate::clients::{self, Client};
use crate::error::{Error, Kind, Result};
use crate::hook;
use crate::mcp;
use crate::model::CheckpointId;
use crate::ops::{Anchor, Options, Project};
use crate::system::env::Env;

/// Checkpoints a coding agent's work to one tracking issue, and brings it back after compaction.
#[derive(Debug, Parser)]
#[command(name = "ckpt-issue", version)]
#[command(after_help = include_str!("examples/overview.txt"))]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Act as this session [default: the agent's, or else the folder's name]
    #[arg(long, global = true, value_name = "ID")]
    session: Option<String>,
    /// Print JSON, errors too
    #[arg(long, global = true)]
    json: bool,
    /// Use no network: saves wait on this machine, and `recall` reads its local copy
    #[arg(long, global = true)]
    offline: bool,
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Log each request to the tracker, on stderr
    #[arg(short, long, global = true)]
    verbose: bool,
}

// With `defer`, only the command that was typed has its flags built, which shortens every start.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
enum Command {
    /// Save a checkpoint, your notes and git's state, to this session's tracking issue
    #[command(after_help = include_str!("examples/save.txt"))]
    Save(Box<save::Save>),
    /// Print an issue's newest checkpoint, and what has changed in git since
    #[command(after_help = include_str!("examples/recall.txt"))]
    Recall(recall::Recall),
    /// Pass the work on: save, send unpushed commits and uncommitted files, release the issue
    #[command(after_help = include_str!("examples/handoff.txt"))]
    Handoff(Box<handoff::Handoff>),
    /// Pick the work up: claim an issue, bring its code here, and print its notes
    #[command(after_help = include_str!("examples/resume.txt"))]
    Resume(resume::Resume),
    /// Make an issue this session's, so that no other session saves to it
    #[command(after_help = include_str!("examples/claim.txt"))]
    Claim(claim::ClaimArgs),
    /// Give up the claim on an issue, so that anyone can take it
    #[command(after_help = include_str!("examples/release.txt"))]
    Release(claim::ReleaseArgs),
    /// Save a last checkpoint, and close the issue
    #[command(after_help = include_str!("examples/complete.txt"))]
    Complete(Box<save::Save>),
    /// List the tracking issues, with who holds each and its next step
    #[command(after_help = include_str!("examples/list.txt"))]
    List(list::ListArgs),
    /// Find notes in every issue, by words, a path or a commit
    #[command(after_help = include_str!("examples/search.txt"))]
    Search(search::Search),
    /// List an issue's checkpoints, with what changed at each
    #[command(after_help = include_str!("examples/log.txt"))]
    Log(log::Log),
    /// Show this session, its issue, and any saves that wait to be delivered
    #[command(after_help = include_str!("examples/status.txt"))]
    Status,
    /// Deliver the saves that wait on this machine, in the outbox
    #[command(after_help = include_str!("examples/sync.txt"))]
    Sync(sync::SyncArgs),
    /// Store, check or remove the token for a tracker
    #[command(subcommand)]
    #[command(after_help = include_str!("examples/auth.txt"))]
    Auth(auth::Auth),
    /// Choose where checkpoints go, and install an agent's hooks and skills
    #[command(after_help = include_str!("examples/init.txt"))]
    Init(init::Init),
    /// Check the settings, the token and the hooks, and say how to fix each problem
    #[command(after_help = include_str!("examples/doctor.txt"))]
    Doctor,
    /// Check that each tracking issue has what someone needs to carry on from it
    #[command(after_help = include_str!("examples/lint.txt"))]
    Lint(lint::Lint),
    /// Make shell completions or man pages
    #[command(subcommand, hide = true)]
    #[command(after_help = include_str!("examples/generate.txt"))]
    Generate(generate::Generate),
    /// Serve save, recall, list and search to an MCP client, on stdin and stdout
    #[command(after_help = include_str!("examples/mcp.txt"))]
    Mcp,
    /// Save or restore at an event that an agent client sends on stdin
    #[command(after_help = include_str!("examples/hook.txt"))]
    Hook {
        /// The agent client that sends the event
        #[arg(value_parser = client_parser())]
        client: &'static dyn Client,
    },
}

pub fn run() -> ExitCode {
    if let Some(client) = installed_hook() {
        return hook::run(client, Env::of_process(), false, Options::default());
    }
    let mut cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    cli.global.json |= matches!(&cli.command, Command::Lint(lint) if lint.wants_json());
    if let Some(session) = &cli.global.session {
        session_flag::remember(session);
    }
    let json = cli.global.json;
    let executed = execute(cli).and_then(|code| output::finish().map(|()| code));
    executed.unwrap_or_else(|error| output::fail(&error, json))
}

/// Returns the client, if the command is `hook CLIENT` and no more. That runs after every tool
/// call, so it does not wait for the parser to be set up.
fn installed_hook() -> Option<&'static dyn Client> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match arguments.as_slice() {
        [command, client] if command == "hook" => clients::find(client.to_str()?),
        _ => None,
    }
}

fn execute(Cli { command, global }: Cli) -> Result<ExitCode> {
    let (json, env) = (global.json, Env::of_process());
    let env = match &global.directory {
        Some(folder) => env.in_folder(folder),
        None => env,
    };
    let log = |line: &str| output::note(output::DIM, "request", line);
    // These act on the current folder, even if the agent's session began in another.
    let is_about_folder = matches!(
        command,
        Command::Init(_) | Command::Doctor | Command::Auth(_) | Command::Lint(_)
    );
    let anchor = if is_about_folder || global.directory.is_some() {
        Anchor::Folder
    } else {
        Anchor::Shell
    };
    let options = Options {
        anchor,
        session: global.session,
        offline: global.offline,
        log: global.verbose.then(|| Arc::new(log) as _),
        ..Options::default()
    };
    let project = || {
        let spinner = Spinner::open(&env);
        let status =
            spinner.map(|spinner| Arc::new(move |label: Option<&str>| spinner.show(label)) as _);
        Project::open(
            env.clone(),
            Options {
                status,
                ..options.clone()
            },
        )
    };
    match command {
        Command::Save(save) => save.run(&project()?, &env, json)?,
        Command::Complete(save) => save.complete(&project()?, &env, json)?,
        Command::Recall(recall) => recall.run(&project()?, json)?,
        Command::Claim(claim) => claim.run(&project()?, json)?,
        Command::Release(release) => release.run(&project()?, json)?,
        Command::Handoff(handoff) => handoff.run(&project()?, &env, json)?,
        Command::List(list) => list.run(&project()?, json)?,
        Command::Search(search) => search.run(&project()?, json)?,
        Command::Log(log) => log.run(&project()?, json)?,
        Command::Status => status::run(&project()?, json)?,
        Command::Auth(auth) => auth.run(&project()?, &env, json)?,
        Command::Init(init) => init.run(&project()?, &env, json)?,
        Command::Generate(generate) => generate.run(&env)?,
        Command::Resume(resume) => return resume.run(&project()?, &env, json),
        Command::Doctor => return doctor::run(&project()?, json),
        Command::Sync(sync) => return sync.run(&project()?, json),
        Command::Lint(lint) => return lint.run(&project()?, &env, json),
        Command::Mcp => {
            return Ok(mcp::serve(env, options)
                .map_or_else(|error| output::fail(&error, false), |()| ExitCode::SUCCESS));
        }
        Command::Hook { client } => {
            return Ok(hook::run(client, env, global.directory.is_some(), options));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn checkpoint_id(text: &str) -> std::result::Result<CheckpointId, &'static str> {
    CheckpointId::try_from(text.to_owned())
}

fn client_parser() -> impl TypedValueParser<Value = &'static dyn Client> {
    PossibleValuesParser::new(clients::names())
        .map(|name| clients::find(&name).expect("the parser accepts only the clients' names"))
}

/// Prints help, or a mistake in the arguments.
fn usage(error: &clap::Error) -> ExitCode {
    let text = error.to_string();
    let cause = text
        .split("\n\n")
        .next()
        .unwrap_or_default()
        .trim_start_matches("error: ");
    // A client takes exit code 2 from a hook as an order to block the agent.
    let understood = Cli::command().ignore_errors(true).try_get_matches();
    if error.use_stderr()
        && understood.is_ok_and(|matches| matches.subcommand_name() == Some("hook"))
    {
        return hook::refuse(&format!("{cause}; run `ckpt-issue init --client` again"));
    }
    let wants_json = std::env::args_os().any(|argument| argument == "--json");
    if error.use_stderr() && wants_json {
        return output::fail(
            &Error::new(Kind::Usage, cause, "see `ckpt-issue --help`"),
            true,
        );
    }
    // With its output closed, there is nobody to tell.
    let _ = error.print();
    ExitCode::from(if error.use_stderr() {
        Kind::Usage.exit_code()
    } else {
        0
    })
}
