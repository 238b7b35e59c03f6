//! Finds a server's token: in a variable, the keyring, or `gh` or `glab`.
//!
//! The search stops at the first find, so the slow sources cost nothing when a
//! variable is set. A source that fails is noted and passed over.

pub mod keyring;
mod programs;
mod variables;

use std::fmt;

use http::HeaderValue;
use secrecy::{ExposeSecret, SecretString};

use self::programs::Helper;
pub use self::variables::{ALL as TOKEN_VARIABLES, HostRelation};
use super::site::Site;
use crate::error::{Error, Kind, Result};
use crate::model::Service;
use crate::system::clock::Deadline;
use crate::system::env::Env;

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
    /// Why sources that may hold a token were passed over.
    problems: Vec<String>,
    /// Whether `CKPT_ISSUE_TOKEN` would go to this server.
    takes_ours: bool,
    /// The program that gave the token, if one did.
    helper: Option<Helper>,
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
        keyring: &keyring::Access,
        deadline: Deadline,
    ) -> Self {
        let variable = |name: &str| {
            env.var(name)
                .filter(|value| !value.trim().is_empty())
                .map(str::to_owned)
        };
        let mut lookup = Self {
            takes_ours: relation != HostRelation::Other,
            ..Self::default()
        };
        for group in variables::of_service(service, site, relation, variable) {
            let find =
                |name: &&'static str| Token::new(TokenSource::Variable(name), &variable(name)?);
            match group.names.iter().find_map(find) {
                Some(token) if group.is_for_site => return Self::of(Some(token)),
                Some(Token { source, .. }) => lookup.problems.push(format!(
                    "{source} was passed over, as it goes only to {}",
                    group.server
                )),
                None => {}
            }
        }
        lookup.accept(from_keyring(site, keyring, deadline));
        if lookup.token.is_none()
            && let Some(helper) = Helper::new(service, site, env.folder(), deadline)
        {
            lookup.accept(helper.token());
            lookup.helper = Some(helper);
        }
        lookup
    }

    fn accept(&mut self, found: Result<Option<Token>>) {
        match found {
            Ok(token) => self.token = token,
            Err(error) => self.problems.push(error.message),
        }
    }

    /// Returns a newer token, if the source of one that the server has refused can give one.
    pub fn renew(&self) -> Option<Self> {
        let (old, new) = (self.token.as_ref()?, self.helper.as_ref()?.renew()?);
        (new.expose() != old.expose()).then(|| Self::of(Some(new)))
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

fn from_keyring(
    site: &Site,
    access: &keyring::Access,
    deadline: Deadline,
) -> Result<Option<Token>> {
    let text = keyring::get(site, access, deadline)?;
    Ok(text.and_then(|text| Token::new(TokenSource::Keyring, &text)))
}
