//! Arguments and printing: a file for each command.

mod app;
mod auth;
mod claim;
mod commit;
mod destination;
mod doctor;
mod export;
mod generate;
mod hook;
mod identity;
mod init;
mod lint;
mod list;
mod log;
mod notes;
mod output;
mod prompt;
mod recall;
mod save;
mod spinner;
mod status;
mod sync;
mod table;
mod trackers;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};

use self::app::App;
use crate::error::{Error, Kind, Result};
use crate::model::Event;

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
    /// Take an issue for this session
    Claim(claim::Claim),
    /// Hand this session's issue over, for anyone to claim
    Release,
    /// Write a last checkpoint, then close the issue
    Complete(Box<save::Save>),
    /// List tracking issues, with holder, age and next step
    List,
    /// List an issue's checkpoints, with what changed at each
    Log(log::Log),
    /// Show this session, its issue and the outbox
    Status,
    /// Deliver the outbox
    Sync,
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
    /// Act on an event that an agent client sends on stdin
    Hook(hook::Hook),
}

pub fn run() -> ExitCode {
    let mut cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    cli.global.json |= matches!(&cli.command, Command::Lint(lint) if lint.wants_json());
    if let Command::Hook(hook) = &cli.command {
        return hook.run(cli.global);
    }
    let json = cli.global.json;
    execute(cli).unwrap_or_else(|error| output::fail(&error, json))
}

fn execute(Cli { command, global }: Cli) -> Result<ExitCode> {
    let app = App::open(global, None)?;
    let outcome = dispatch(&app, command);
    app.store
        .take_warnings()
        .iter()
        .for_each(|warning| output::warn(warning));
    outcome.and_then(|code| output::finish().map(|()| code))
}

fn dispatch(app: &App, command: Command) -> Result<ExitCode> {
    match command {
        Command::Save(save) => save.run(app, Event::Checkpoint)?,
        Command::Complete(save) => save.run(app, Event::Complete)?,
        Command::Recall(recall) => recall.run(app)?,
        Command::Claim(claim) => claim.run(app)?,
        Command::Release => claim::release(app)?,
        Command::List => list::run(app)?,
        Command::Log(log) => log.run(app)?,
        Command::Status => status::run(app)?,
        Command::Auth(auth) => auth.run(app)?,
        Command::Init(init) => init.run(app)?,
        Command::Doctor => return Ok(doctor::run(app)),
        Command::Sync => return sync::run(app),
        Command::Lint(lint) => return lint.run(app),
        Command::Generate(generate) => generate.run()?,
        Command::Hook(_) => {
            unreachable!("a hook opens the app itself, in the folder that its event names")
        }
    }
    Ok(ExitCode::SUCCESS)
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
