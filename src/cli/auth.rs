//! `auth`: a server's token in the system keyring.
//!
//! A token is never an argument, which other users' `ps` and the shell's
//! history would show.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use clap::{Args, Subcommand};

use super::input;
use super::output::{self, BOLD, GOOD, styled};
use crate::error::{Error, Kind, Result};
use crate::ops::{Project, TokenReport};
use crate::system::env::Env;
use crate::text::printable;

/// Long enough for a person to answer the keyring's own prompt to unlock it.
const KEYRING_WAIT_AT_TERMINAL: Duration = Duration::from_mins(2);
/// With nobody at a terminal, nobody will unlock a keyring.
const KEYRING_WAIT_UNATTENDED: Duration = Duration::from_secs(5);

#[derive(Debug, Subcommand)]
pub enum Auth {
    /// Store a token in the system keyring, read from stdin or a prompt
    #[command(after_help = include_str!("examples/auth-login.txt"))]
    Login(ServerArg),
    /// Remove a token from the system keyring
    #[command(after_help = include_str!("examples/auth-logout.txt"))]
    Logout(ServerArg),
    /// Show where the token comes from, and whose it is
    #[command(after_help = include_str!("examples/auth-status.txt"))]
    Status(ServerArg),
}

#[derive(Debug, Args)]
pub struct ServerArg {
    /// A host such as github.com, or a URL [default: the tracker's, or origin's]
    #[arg(value_name = "HOST")]
    host: Option<String>,
}

impl Auth {
    pub fn run(self, project: &Project, env: &Env, json: bool) -> Result<()> {
        let keyring_timeout = if io::stderr().is_terminal() {
            KEYRING_WAIT_AT_TERMINAL
        } else {
            KEYRING_WAIT_UNATTENDED
        };
        match self {
            Self::Login(ServerArg { host }) => {
                let stored = project.login(
                    host.as_deref(),
                    |site| read_token(env, site),
                    keyring_timeout,
                );
                output::report(&output::notices(stored)?, json, |report| {
                    print("Token stored", report)
                });
            }
            Self::Logout(ServerArg { host }) => {
                let report = output::notices(project.logout(host.as_deref(), keyring_timeout))?;
                output::report(&report, json, |report| {
                    print_logout(&report.host, report.removed)
                });
            }
            Self::Status(ServerArg { host }) => {
                let report = output::notices(project.auth_status(host.as_deref()))?;
                let heading = if report.is_checked {
                    "Token accepted"
                } else {
                    "Token found"
                };
                output::report(&report, json, |report| print(heading, report));
            }
        }
        Ok(())
    }
}

fn read_token(env: &Env, site: &str) -> Result<String> {
    if !io::stdin().is_terminal() {
        return Ok(input::read(env, Path::new("-"))?.text);
    }
    rpassword::prompt_password(format!("Token for {site} (not shown): ")).map_err(|cause| {
        let message = format!("cannot read from the terminal: {cause}");
        Error::new(Kind::Failure, message, "pipe the token in instead")
    })
}

fn print_logout(host: &str, was_removed: bool) {
    let host = printable(host);
    if was_removed {
        output::say(&format!("{} — {host}", styled(GOOD, "Token removed")));
    } else {
        output::say(&format!("The system keyring holds no token for {host}"));
    }
}

fn print(heading: &str, report: &TokenReport) {
    let mut rows = vec![("source", report.source_text.clone())];
    if let Some(account) = &report.account {
        rows.push(("account", account.to_string()));
    }
    output::card(
        &format!("{} — {}", styled(GOOD, heading), styled(BOLD, &report.host)),
        &rows,
    );
}
