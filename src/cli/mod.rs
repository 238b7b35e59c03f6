//! The command line: it parses arguments, calls `ops` and prints.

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
mod spinner;
mod status;
mod table;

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
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Act as this session, not the one that is detected
    #[arg(long, global = true, value_name = "ID")]
    session: Option<String>,
    /// Print JSON, errors too
    #[arg(long, global = true)]
    json: bool,
    /// Make no request: queue saves, and recall from the journal
    #[arg(long, global = true)]
    offline: bool,
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    directory: Option<PathBuf>,
    /// Log each request to stderr
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Append a checkpoint to this session's issue
    Save(Box<save::Save>),
    /// Print the newest checkpoint, ready to act on
    Recall(recall::Recall),
    /// Save, send the unpushed commits and uncommitted files, and release the issue
    Handoff(Box<handoff::Handoff>),
    /// Claim an issue, bring its code here, and print its checkpoint or ticket
    Resume(resume::Resume),
    /// Take an issue for this session
    Claim(claim::ClaimArgs),
    /// Free an issue, for anyone to claim
    Release(claim::ReleaseArgs),
    /// Write a last checkpoint, then close the issue
    Complete(Box<save::Save>),
    /// List tracking issues: who is working, blocked, silent or gone
    List(list::ListArgs),
    /// Find notes in every issue, by words, a path or a commit
    Search(search::Search),
    /// List an issue's checkpoints, with what changed at each
    Log(log::Log),
    /// Show this session, its issue and the outbox
    Status,
    /// Deliver the outbox
    Sync(status::SyncArgs),
    /// Keep a server's token in the system keyring, or check it
    #[command(subcommand)]
    Auth(auth::Auth),
    /// Choose where checkpoints go, and install an agent's hooks and skills
    Init(init::Init),
    /// Check the set-up, running each installed hook; every failure comes with its fix
    Doctor,
    /// Check that tracking issues can be resumed
    Lint(lint::Lint),
    /// Make shell completions or man pages
    #[command(subcommand, hide = true)]
    Generate(generate::Generate),
    /// Serve save, recall, list and search to an MCP client, on stdin and stdout
    Mcp,
    /// Act on an event that an agent client sends on stdin
    Hook {
        /// The client that is calling
        #[arg(value_parser = client_parser())]
        client: &'static dyn Client,
    },
}

pub fn run() -> ExitCode {
    let mut cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    cli.global.json |= matches!(&cli.command, Command::Lint(lint) if lint.wants_json());
    let json = cli.global.json;
    let executed = execute(cli).and_then(|code| output::finish().map(|()| code));
    executed.unwrap_or_else(|error| output::fail(&error, json))
}

fn execute(Cli { command, global }: Cli) -> Result<ExitCode> {
    let (json, env) = (global.json, Env::of_process());
    let env = match &global.directory {
        Some(folder) => env.in_folder(folder),
        None => env,
    };
    let log = |line: &str| output::note(output::DIM, "request", line);
    // These are about a folder, wherever the session began.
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
        Command::Save(save) => save.run(&project()?, &env, false, json)?,
        Command::Complete(save) => save.run(&project()?, &env, true, json)?,
        Command::Recall(recall) => recall.run(&project()?, json)?,
        Command::Claim(claim) => claim.run(&project()?, json)?,
        Command::Release(release) => release.run(&project()?, json)?,
        Command::Handoff(handoff) => handoff.run(&project()?, &env, json)?,
        Command::List(list) => list.run(&project()?, json)?,
        Command::Search(search) => search.run(&project()?, json)?,
        Command::Log(log) => log.run(&project()?, json)?,
        Command::Status => status::status(&project()?, json)?,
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
