//! Finds a server's token: in a variable, the keyring, or `gh` or `glab`.
//!
//! The search stops at the first find, so the slow sources cost nothing when a
//! variable is set. A source that fails is noted and passed over.

pub mod keyring;
mod variables;

use std::fmt;
use std::process::Command;
use std::time::Duration;

use http::HeaderValue;
use secrecy::{ExposeSecret, SecretString};

pub use self::variables::HostRelation;
use super::site::Site;
use crate::error::{Error, Kind, Result};
use crate::model::Service;
use crate::system::child;
use crate::system::clock::Deadline;
use crate::system::env::Env;

const KEYRING_LIMIT: Duration = Duration::from_secs(1);
const PROGRAM_LIMIT: Duration = Duration::from_secs(3);

/// Where a token came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenSource {
    Variable(&'static str),
    Keyring,
    Program(&'static str),
    /// Just typed or piped in, and not stored yet.
    Input,
}

impl TokenSource {
    /// Returns the name that JSON output uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Variable(name) | Self::Program(name) => name,
            Self::Keyring => "keyring",
            Self::Input => "input",
        }
    }

    /// Says how to replace a token from here.
    pub fn renewal(self, site: &Site) -> String {
        match self {
            Self::Variable(name) => format!("put a valid token for {site} in {name}"),
            Self::Program(name) => format!("run `{name} auth login`"),
            Self::Keyring | Self::Input => {
                format!("run `ckpt-issue auth login {site}` with a valid token")
            }
        }
    }
}

impl fmt::Display for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => f.write_str(name),
            Self::Keyring => f.write_str("the system keyring"),
            Self::Program(name) => write!(f, "`{name}`"),
            Self::Input => f.write_str("your input"),
        }
    }
}

#[derive(Debug)] // `SecretString` prints as redacted.
pub struct Token {
    pub source: TokenSource,
    secret: SecretString,
}

impl Token {
    /// Returns `None` for a blank, which is what CI puts in an unset secret.
    pub fn new(source: TokenSource, text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty()).then(|| Self {
            source,
            secret: text.into(),
        })
    }

    pub(super) fn expose(&self) -> &str {
        self.secret.expose_secret()
    }

    /// Returns the `Authorization` header, in the form that every service takes.
    pub(super) fn header(&self) -> Result<HeaderValue> {
        let is_plain = self.expose().bytes().all(|byte| byte.is_ascii_graphic());
        let header = HeaderValue::try_from(format!("Bearer {}", self.expose()));
        let mut header = header.ok().filter(|_| is_plain).ok_or_else(|| {
            let message = format!("the token from {} has stray characters", self.source);
            Error::new(Kind::Token, message, "copy the token again, on one line")
        })?;
        header.set_sensitive(true);
        Ok(header)
    }
}

/// The outcome of a search for a token.
#[derive(Debug, Default)]
pub struct Lookup {
    pub token: Option<Token>,
    /// What went wrong with the sources that were passed over.
    problems: Vec<String>,
    /// Whether `CKPT_ISSUE_TOKEN` would go to this server.
    takes_ours: bool,
}

impl Lookup {
    pub fn of(token: Option<Token>) -> Self {
        Self {
            token,
            ..Self::default()
        }
    }

    pub fn find(
        env: &Env,
        service: Service,
        site: &Site,
        relation: HostRelation,
        use_keyring: bool,
        deadline: Deadline,
    ) -> Self {
        let variable = |name: &str| {
            env.var(name)
                .filter(|value| !value.trim().is_empty())
                .map(str::to_owned)
        };
        let mut problems = Vec::new();
        let mut noting = |outcome: Result<Option<Token>>| {
            outcome.unwrap_or_else(|error| {
                problems.push(error.message);
                None
            })
        };
        let token = variables::for_site(service, site, relation, variable)
            .into_iter()
            .find_map(|name| Token::new(TokenSource::Variable(name), &variable(name)?))
            .or_else(|| use_keyring.then(|| noting(from_keyring(site, deadline)))?)
            .or_else(|| noting(from_program(env, service, site, deadline)));
        Self {
            token,
            problems,
            takes_ours: relation != HostRelation::Other,
        }
    }

    /// Returns the error for something that needs the token which was not found.
    pub fn missing(&self, site: &Site) -> Error {
        let mut message = format!("there is no token for {site}");
        if !self.problems.is_empty() {
            message = format!("{message} ({})", self.problems.join("; "));
        }
        let mut hint = format!("run `ckpt-issue auth login {site}`");
        if self.takes_ours {
            hint = format!("{hint}, or set {}", variables::OURS);
        }
        Error::new(Kind::Token, message, hint)
    }
}

fn from_keyring(site: &Site, deadline: Deadline) -> Result<Option<Token>> {
    let text = keyring::get(site, deadline.within(KEYRING_LIMIT))?;
    Ok(text.and_then(|text| Token::new(TokenSource::Keyring, &text)))
}

fn from_program(
    env: &Env,
    service: Service,
    site: &Site,
    deadline: Deadline,
) -> Result<Option<Token>> {
    let (program, arguments) = match service {
        Service::GitHub => ("gh", &["auth", "token", "--hostname"][..]),
        Service::GitLab => ("glab", &["config", "get", "token", "--host"][..]),
        Service::Gitea => return Ok(None),
    };
    let mut command = Command::new(program);
    command.args(arguments).arg(site.authority());
    command
        .current_dir(env.folder())
        .env("GLAB_CHECK_UPDATE", "false");
    // Both programs would echo a variable's token for whatever host they are asked about.
    for name in variables::ALL {
        command.env_remove(name);
    }
    // Half the time is kept back, for reads that need no token.
    let limit = PROGRAM_LIMIT.min(deadline.left() / 2);
    match child::run(&mut command, deadline.within(limit)) {
        Ok(output) if output.status.success() => {
            let text = String::from_utf8_lossy(&output.stdout);
            let line = text.lines().next().unwrap_or_default();
            Ok(Token::new(TokenSource::Program(program), line))
        }
        Err(error) if error.kind != Kind::NotFound => Err(error),
        _ => Ok(None),
    }
}
