//! `resume`, and starting a client on the work.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Args;

use super::client_parser;
use super::output::{self, GOOD, styled};
use crate::clients::Client;
use crate::error::{Error, Kind, Result};
use crate::ops::{Project, ResumeInput, ResumeReport, SESSION_VARIABLE};
use crate::system::child::cannot_run;
use crate::system::env::Env;
use crate::text::{clip_middle, count, printable};

/// Windows takes a command line of 32,767 characters, and Linux an argument of 128 KiB.
const MAX_PROMPT: usize = 24_000;

#[derive(Debug, Args)]
pub struct Resume {
    /// The issue's number, URL or local key
    id: String,
    /// Then start this agent client, with the notes as its first prompt
    #[arg(long, value_name = "CLIENT", value_parser = client_parser())]
    client: Option<&'static dyn Client>,
    /// Put the work in this worktree, which is created if need be
    #[arg(long, value_name = "DIR")]
    worktree: Option<PathBuf>,
    /// Put the work on this branch, not on the sender's
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Take the notes and the claim, and leave the files as they are
    #[arg(long, conflicts_with = "branch")]
    no_code: bool,
    /// Take the issue even if another session holds it
    #[arg(long)]
    takeover: bool,
    /// Arguments for the agent client, after `--`
    #[arg(last = true, value_name = "ARGS", requires = "client")]
    arguments: Vec<OsString>,
}

impl Resume {
    pub fn run(self, project: &Project, env: &Env, json: bool) -> Result<ExitCode> {
        let program = self
            .client
            .map(|client| find_program(client, env))
            .transpose()?;
        let report = output::notices(project.resume(&ResumeInput {
            issue: self.id,
            takeover: self.takeover,
            brings_code: !self.no_code,
            branch: self.branch,
            worktree: self.worktree.clone(),
            client: self.client,
        }))?;
        output::report(&report, json, |report| {
            print(report, self.worktree.is_some());
            if self.client.is_none() {
                output::say(&format!("\n{}", report.text));
            }
        });
        let Some((client, program)) = self.client.zip(program) else {
            return Ok(ExitCode::SUCCESS);
        };
        let prompt = if is_batch_file(&program) {
            one_line_prompt(&report)
        } else {
            prompt(&report)
        };
        let mut command = Command::new(program);
        command
            .args(self.arguments)
            .args(&client.profile().launch[1..])
            .arg(prompt);
        command
            .current_dir(&report.root)
            .env(SESSION_VARIABLE, report.session.as_str());
        become_process(&mut command).map_err(|cause| cannot_run(client.profile().title, &cause))
    }
}

/// It is looked for first, so that nothing is claimed for a client that cannot start.
fn find_program(client: &dyn Client, env: &Env) -> Result<PathBuf> {
    let (title, name) = (client.profile().title, client.profile().launch[0]);
    which::which_in(name, env.var_os("PATH"), env.folder()).map_err(|_| {
        let message = format!("{title} is not installed: there is no `{name}` on PATH");
        Error::new(Kind::Usage, message, "install it, or leave out `--client`")
    })
}

/// The notes go in the prompt, as a fresh clone may have no hooks and a sandbox no network. In our
/// own element, they are not taken for the user's words later.
fn prompt(report: &ResumeReport) -> String {
    let notes = clip_middle(&report.text, MAX_PROMPT).replace("</ckpt-issue>", "<\\/ckpt-issue>");
    format!(
        "Carry on with issue {}. It is claimed for you, and this is its saved state.\n\n<ckpt-issue>{}</ckpt-issue>",
        report.issue,
        notes.trim_end()
    )
}

/// On Windows, npm installs a program as a batch file, whose arguments cannot hold a line break.
fn is_batch_file(program: &Path) -> bool {
    let extension = program.extension().unwrap_or_default().to_ascii_lowercase();
    cfg!(windows) && (extension == "cmd" || extension == "bat")
}

fn one_line_prompt(report: &ResumeReport) -> String {
    format!(
        "Carry on with issue {}. It is claimed for you. Run `ckpt-issue recall` to read its saved state.",
        report.issue
    )
}

/// The client gets the terminal and its signals to itself.
#[cfg(unix)]
fn become_process(command: &mut Command) -> std::io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn become_process(command: &mut Command) -> std::io::Result<ExitCode> {
    let code = command
        .status()?
        .code()
        .and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}

fn print(report: &ResumeReport, is_elsewhere: bool) {
    let mut rows = Vec::new();
    if is_elsewhere {
        rows.push(("folder", report.folder.clone()));
    }
    rows.extend(report.branch.clone().map(|branch| ("branch", branch)));
    rows.extend(report.code.as_ref().map(|code| match code.files {
        0 => ("code", "no file was changed".to_owned()),
        files => (
            "code",
            format!("{} brought up to date", count(files, "file")),
        ),
    }));
    let heading = styled(GOOD, &format!("Resumed issue {}", report.issue));
    output::card(
        &format!("{heading} — {}", printable(report.session.as_str())),
        &rows,
    );
}
