//! `auth`: a server's token in the system keyring.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::{Outcome, Project};
use crate::error::{Error, Kind, Result};
use crate::model::{Account, Notice, OptionalStep};
use crate::system::clock::Deadline;
use crate::tracker::{Locator, Remotes, Site, Token, TokenSource, keyring};

#[derive(Debug, Serialize)]
pub struct TokenReport {
    pub host: String,
    pub source: &'static str,
    pub account: Option<Account>,
    /// The source, in words for people.
    #[serde(skip)]
    pub source_text: String,
    /// Whether the server was asked about it.
    #[serde(skip)]
    pub is_checked: bool,
}

#[derive(Debug, Serialize)]
pub struct LogoutReport {
    pub host: String,
    pub removed: bool,
}

/// In each method, `host` defaults to the tracker's or that of `origin`, and `keyring_timeout` is
/// how long the keyring may take.
impl Project {
    /// Checks and stores the token that `read_token` gives for the server of that name.
    pub fn login(
        &self,
        host: Option<&str>,
        read_token: impl FnOnce(&str) -> Result<String>,
        keyring_timeout: Duration,
    ) -> Outcome<TokenReport> {
        self.outcome(|| {
            let site = site(self, host)?;
            need_keyring(self)?;
            let text = read_token(&site.to_string())?;
            let token = Token::new(TokenSource::Input, &text).ok_or_else(|| {
                let hint = "pipe one in: `ckpt-issue auth login < FILE`";
                Error::new(Kind::Usage, "no token was given", hint)
            })?;
            let (locator, remotes) = connect(self)?;
            let verified = locator
                .server(&site)
                .and_then(|(service, api)| remotes.verify(service, &api, Some(token)));
            let account = match verified {
                Err(error) if error.kind.is_transient() => {
                    self.notices
                        .push(Notice::StepFailed(OptionalStep::CheckToken, error));
                    None
                }
                verified => Some(verified?),
            };
            keyring::set(&site, text.trim().into(), Deadline::after(keyring_timeout))?;
            Ok(report(&site, TokenSource::Keyring, account))
        })
    }

    pub fn logout(&self, host: Option<&str>, keyring_timeout: Duration) -> Outcome<LogoutReport> {
        self.outcome(|| {
            let site = site(self, host)?;
            need_keyring(self)?;
            let removed = keyring::delete(&site, Deadline::after(keyring_timeout))?;
            Ok(LogoutReport {
                host: site.to_string(),
                removed,
            })
        })
    }

    /// Says where the token comes from, and whose it is.
    pub fn auth_status(&self, host: Option<&str>) -> Outcome<TokenReport> {
        self.outcome(|| {
            let site = site(self, host)?;
            let (locator, remotes) = connect(self)?;
            let (service, api) = locator.server(&site)?;
            let source = remotes.token_source(service, &api)?;
            let account = if self.options.offline {
                None
            } else {
                Some(remotes.verify(service, &api, None)?)
            };
            Ok(report(&site, source, account))
        })
    }
}

fn site(project: &Project, host: Option<&str>) -> Result<Site> {
    let site = match host {
        Some(host) => Site::parse(host),
        None => project.services()?.locator.home_site()?,
    };
    site.ok_or_else(|| {
        Error::new(
            Kind::Usage,
            "there is no telling which server is meant",
            "name its host, as in `ckpt-issue auth status github.com`",
        )
    })
}

/// The deadline starts here, after any wait for the user.
fn connect(project: &Project) -> Result<(Arc<Locator>, Remotes)> {
    let services = project.services()?;
    let remotes = project.remotes(
        services.config,
        Arc::clone(&services.locator),
        services.deadline,
    );
    Ok((services.locator, remotes))
}

fn need_keyring(project: &Project) -> Result<()> {
    if project.config()?.keyring {
        return Ok(());
    }
    Err(Error::new(
        Kind::Config,
        "the `keyring` setting is off",
        "set `keyring = true`, or put the token in CKPT_ISSUE_TOKEN",
    ))
}

/// `answer` is what the server said of the token's account, if it was asked.
fn report(site: &Site, source: TokenSource, answer: Option<Option<Account>>) -> TokenReport {
    TokenReport {
        host: site.to_string(),
        source: source.name(),
        source_text: source.to_string(),
        is_checked: answer.is_some(),
        account: answer.flatten(),
    }
}
