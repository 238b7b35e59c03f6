//! Asks `gh` or `glab` for the token that it keeps for one server.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::{Token, TokenSource, variables};
use crate::error::{Error, Kind, Result};
use crate::model::Service;
use crate::system::child;
use crate::system::clock::Deadline;
use crate::system::parallel::both;
use crate::tracker::site::Site;

const TIME_LIMIT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum HelperProgram {
    Gh,
    Glab,
}

/// A service's own command-line program, as a source of tokens.
#[derive(Debug)]
pub struct Helper {
    program: HelperProgram,
    site: Site,
    folder: PathBuf,
    deadline: Deadline,
}

impl Helper {
    /// Returns `None` for a service that has no such program.
    pub fn new(service: Service, site: &Site, folder: &Path, deadline: Deadline) -> Option<Self> {
        let program = match service {
            Service::GitHub => HelperProgram::Gh,
            Service::GitLab => HelperProgram::Glab,
            Service::Gitea => return None,
        };
        Some(Self {
            program,
            site: site.clone(),
            folder: folder.to_owned(),
            deadline,
        })
    }

    pub fn token(&self) -> Result<Option<Token>> {
        // Half the time is kept back, for reads that need no token.
        let deadline = self
            .deadline
            .within(TIME_LIMIT.min(self.deadline.left() / 2));
        let host = self.site.authority();
        let text = match self.program {
            HelperProgram::Gh => self.ask(&["auth", "token", "--hostname", host], deadline)?,
            HelperProgram::Glab => self.glab_token(deadline)?,
        };
        Ok(Token::new(TokenSource::Program(self.name()), &text))
    }

    /// Has `glab` refresh its OAuth token, which lasts two hours. `gh`'s tokens do not expire.
    pub fn renew(&self) -> Option<Token> {
        // A refresh uses up the old login. Killing `glab` before it has stored the new one would
        // log the user out, so it starts only with time to spare, and gets all of that.
        if self.program != HelperProgram::Glab || self.deadline.left() < TIME_LIMIT {
            return None;
        }
        let refresh = ["auth", "status", "--hostname", self.site.authority()];
        self.ask(&refresh, self.deadline).ok()?;
        self.token().ok()?
    }

    /// `glab` answers for any host with a token that was stored under none. That one belongs to its
    /// default host.
    fn glab_token(&self, deadline: Deadline) -> Result<String> {
        let host = self.site.authority();
        let (token, hostless) = both(
            || self.ask(&["config", "get", "token", "--host", host], deadline),
            || self.ask(&["config", "get", "token"], deadline),
        );
        let token = token?;
        if token.is_empty() || token != hostless? {
            return Ok(token);
        }
        let default_host = Site::parse(&self.ask(&["config", "get", "host"], deadline)?);
        if default_host.is_some_and(|default| default.authority() == host) {
            return Ok(token);
        }
        Err(Error::new(
            Kind::Token,
            "the token of `glab` was passed over, as it is stored under no host and goes only to \
             the default one",
            format!("run `glab auth login --hostname {host}`"),
        ))
    }

    /// Returns the first line that the program prints, or nothing if it fails or is not installed.
    fn ask(&self, arguments: &[&str], deadline: Deadline) -> Result<String> {
        let mut command = Command::new(self.name());
        command.args(arguments).current_dir(&self.folder);
        command.env("GLAB_CHECK_UPDATE", "false");
        // Both programs would echo a variable's token for whatever host they are asked about.
        for name in variables::ALL {
            command.env_remove(name);
        }
        match child::run(&mut command, deadline) {
            Ok(output) if output.status.success() => {
                let text = String::from_utf8_lossy(&output.stdout);
                Ok(text.lines().next().unwrap_or_default().trim().to_owned())
            }
            Err(error) if error.kind != Kind::NotFound => Err(error),
            _ => Ok(String::new()),
        }
    }

    fn name(&self) -> &'static str {
        match self.program {
            HelperProgram::Gh => "gh",
            HelperProgram::Glab => "glab",
        }
    }
}
