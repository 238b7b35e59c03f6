//! `auth`: a server's token in the system keyring.
//!
//! A token is never an argument, which other users' `ps` and the shell's
//! history would show.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use super::app::App;
use super::output;
use super::output::{BOLD, GOOD, styled};
use super::trackers::Trackers;
use crate::error::{Error, Kind, Result};
use crate::model::Account;
use crate::system::clock::Deadline;
use crate::text;
use crate::tracker::{Locator, Remotes, Site, Token, TokenSource, keyring};

/// Long enough for a person to answer the keyring's own prompt to unlock it.
const UNLOCKING: Duration = Duration::from_mins(2);

#[derive(Debug, Subcommand)]
pub enum Auth {
    /// Store a token in the system keyring, read from stdin or a prompt
    Login(Server),
    /// Remove a token from the system keyring
    Logout(Server),
    /// Show where the token comes from, and whose it is
    Status(Server),
}

#[derive(Debug, Args)]
pub struct Server {
    /// A host such as github.com, or a URL [default: the tracker's, or origin's]
    #[arg(value_name = "HOST")]
    host: Option<String>,
}

impl Auth {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Login(server) => login(app, &server.site(app)?),
            Self::Logout(server) => logout(app, &server.site(app)?),
            Self::Status(server) => status(app, &server.site(app)?),
        }
    }
}

impl Server {
    fn site(&self, app: &App) -> Result<Site> {
        let site = match &self.host {
            Some(host) => Site::parse(host),
            None => app.engine()?.locator.home_site()?,
        };
        site.ok_or_else(|| {
            Error::new(
                Kind::Usage,
                "there is no telling which server is meant",
                "name its host, as in `ckpt-issue auth status github.com`",
            )
        })
    }
}

fn login(app: &App, site: &Site) -> Result<()> {
    need_keyring(app)?;
    let text = read_token(site)?;
    let token = Token::new(TokenSource::Input, &text).ok_or_else(|| {
        let hint = "pipe one in: `ckpt-issue auth login < FILE`";
        Error::new(Kind::Usage, "no token was given", hint)
    })?;
    let (locator, remotes) = connect(app)?;
    let verified = locator
        .server(site)
        .and_then(|(service, api)| remotes.verify(service, &api, Some(token)));
    let account = match verified {
        Err(error) if error.kind.is_transient() => {
            output::warn(&format!("the token was not checked: {error}"));
            None
        }
        outcome => outcome?,
    };
    keyring::set(site, text.trim().into(), keyring_deadline())?;
    report(
        app,
        "Token stored",
        site,
        TokenSource::Keyring,
        account.as_ref(),
    );
    Ok(())
}

fn logout(app: &App, site: &Site) -> Result<()> {
    need_keyring(app)?;
    let removed = keyring::delete(site, keyring_deadline())?;
    if app.global.json {
        output::json(&json!({ "host": site.to_string(), "removed": removed }));
    } else if removed {
        output::say(&format!("{} — {site}", styled(GOOD, "Token removed")));
    } else {
        output::say(&format!("The system keyring holds no token for {site}"));
    }
    Ok(())
}

fn status(app: &App, site: &Site) -> Result<()> {
    let (locator, remotes) = connect(app)?;
    let (service, api) = locator.server(site)?;
    let source = remotes.token_source(service, &api)?;
    if app.global.offline {
        report(app, "Token found", site, source, None);
    } else {
        let account = remotes.verify(service, &api, None)?;
        report(app, "Token accepted", site, source, account.as_ref());
    }
    Ok(())
}

/// The deadline starts here, after any wait for the user.
fn connect(app: &App) -> Result<(Arc<Locator>, Remotes)> {
    let engine = app.engine()?;
    let trackers = Trackers::new(app, engine.config, engine.locator.clone(), engine.deadline);
    Ok((engine.locator, trackers.open_remotes()))
}

fn need_keyring(app: &App) -> Result<()> {
    if app.config()?.keyring {
        return Ok(());
    }
    Err(Error::new(
        Kind::Config,
        "the `keyring` setting is off",
        "set `keyring = true`, or put the token in CKPT_ISSUE_TOKEN",
    ))
}

/// With nobody at a terminal, nobody will unlock a keyring.
fn keyring_deadline() -> Deadline {
    let attended = io::stderr().is_terminal();
    Deadline::after(if attended {
        UNLOCKING
    } else {
        Duration::from_secs(5)
    })
}

fn read_token(site: &Site) -> Result<String> {
    if !io::stdin().is_terminal() {
        return text::read_input(Path::new("-"));
    }
    rpassword::prompt_password(format!("Token for {site} (not shown): ")).map_err(|cause| {
        let message = format!("cannot read from the terminal: {cause}");
        Error::new(Kind::Failure, message, "pipe the token in instead")
    })
}

fn report(app: &App, heading: &str, site: &Site, source: TokenSource, account: Option<&Account>) {
    if app.global.json {
        let (host, source) = (site.to_string(), source.name());
        return output::json(&json!({ "host": host, "source": source, "account": account }));
    }
    let mut rows = vec![("source", source.to_string())];
    rows.extend(account.map(|account| ("account", account.to_string())));
    let site = styled(BOLD, &site.to_string());
    output::card(&format!("{} — {site}", styled(GOOD, heading)), &rows);
}
