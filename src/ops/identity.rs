//! Works out the session's id.

use std::path::Path;

use super::Project;
use crate::clients::{self, Client};
use crate::error::{Error, Kind, Result};
use crate::model::SessionId;
use crate::store::LiveSessions;
use crate::system::env::Env;

/// Names the session, in the place of any id that a client gives it.
pub const VARIABLE: &str = "CKPT_ISSUE_SESSION";

/// Folders that unrelated work passes through, so their names tell no session from another.
const GENERIC: [&str; 10] = [
    "tmp",
    "temp",
    "var",
    "home",
    "users",
    "root",
    "desktop",
    "documents",
    "downloads",
    "mnt",
];

impl Project {
    /// Returns the session that this caller acts as.
    pub(super) fn session(&self) -> Result<SessionId> {
        if let Some(id) = &self.options.session {
            return parse_id(id);
        }
        if !self.is_session_named() {
            if let Some(caller) = &self.options.caller {
                return self.session_of_call(caller);
            }
            if let Some(parent) = self.parent_of_subagent() {
                return Ok(parent);
            }
        }
        let live = || {
            let mut markers = clients::ALL
                .iter()
                .filter_map(|client| client.profile().shell_marker);
            let is_announced = markers.any(|name| self.env.var_os(name).is_some());
            let sessions = LiveSessions::load(&self.store, self.workspace.root()).ok()?;
            sessions.caller(is_announced, self.effects.clock.now())
        };
        let variable = |name: &str| self.env.var(name).map(str::to_owned);
        identify(
            variable,
            live,
            &self.workspace.distinct_root(),
            self.env.home(),
        )
    }

    /// Whether the user has named the session, with a flag or with [`VARIABLE`].
    pub(super) fn is_session_named(&self) -> bool {
        self.options.session.is_some() || session_in_variable(&self.env).is_some()
    }

    /// Returns the name of the agent client in whose shell this runs. One client may run inside
    /// another, so the one that gave `session` its id comes first.
    pub(super) fn client_name(&self, session: &SessionId) -> Option<&'static str> {
        let mut profiles = clients::ALL.iter().map(|client| client.profile());
        let names_it = |name: &&str| self.env.var(name).map(str::trim) == Some(session.as_str());
        match profiles.find(|profile| profile.session_variables.iter().any(names_it)) {
            Some(profile) => Some(profile.name),
            None => client_of_shell(&self.env).map(|client| client.profile().name),
        }
    }

    /// Returns the session of a command that is given no id, and finds no live one.
    pub(super) fn folder_session(&self) -> Option<SessionId> {
        self.require_folder_session().ok()
    }

    pub(super) fn require_folder_session(&self) -> Result<SessionId> {
        identify(
            |_| None,
            || None,
            &self.workspace.distinct_root(),
            self.env.home(),
        )
    }
}

/// Returns the id in [`VARIABLE`]. A blank one counts as unset.
pub fn session_in_variable(env: &Env) -> Option<&str> {
    env.var(VARIABLE).filter(|id| !is_blank(id))
}

fn is_blank(id: &str) -> bool {
    id.trim().is_empty()
}

/// Returns the first id that exists, when no flag or hook payload gave one.
///
/// `live` gives the only session that hooks registered in this work tree.
fn identify(
    variable: impl Fn(&str) -> Option<String>,
    live: impl FnOnce() -> Option<SessionId>,
    work_tree: &Path,
    home: Option<&Path>,
) -> Result<SessionId> {
    if let Some(id) = id_in_variables(variable) {
        return parse_id(&id);
    }
    // The home folder's name is the user's, which is not ours to post.
    let folder = Some(work_tree).filter(|&folder| Some(folder) != home);
    live().or_else(|| slug(folder?)).ok_or_else(|| {
        Error::new(
            Kind::Usage,
            format!("the folder {} does not name a session", work_tree.display()),
            "name the session with `--session ID`, or set CKPT_ISSUE_SESSION",
        )
    })
}

fn id_in_variables(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let of_clients = clients::ALL
        .iter()
        .flat_map(|client| client.profile().session_variables);
    let mut names = std::iter::once(&VARIABLE).chain(of_clients);
    names.find_map(|name| variable(name).filter(|id| !is_blank(id)))
}

/// Returns the first client whose variables show that this is its agent's shell.
pub(super) fn client_of_shell(env: &Env) -> Option<&'static dyn Client> {
    clients::ALL.iter().copied().find(|client| {
        let profile = client.profile();
        let mut names = profile
            .session_variables
            .iter()
            .chain(&profile.shell_marker);
        names.any(|name| env.var_os(name).is_some())
    })
}

/// Returns the session that the variables name.
pub(super) fn named_session(env: &Env) -> Option<SessionId> {
    SessionId::parse(&id_in_variables(|name| env.var(name).map(str::to_owned))?)
}

/// Checks an id that a user gave.
fn parse_id(id: &str) -> Result<SessionId> {
    SessionId::parse(id).ok_or_else(|| {
        Error::new(
            Kind::Usage,
            "the session id is not valid",
            "give one line of 1 to 200 characters",
        )
    })
}

fn slug(folder: &Path) -> Option<SessionId> {
    let name = folder.file_name()?.to_string_lossy().to_lowercase();
    let words: Vec<_> = name
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let slug: String = words.join("-").chars().take(200).collect();
    SessionId::parse(&slug).filter(|_| !GENERIC.contains(&slug.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(variables: &[(&str, &str)], live: Option<&str>, folder: &str) -> Result<String> {
        let variable = |name: &str| {
            variables
                .iter()
                .find(|(key, _)| *key == name)
                .map(|(_, value)| (*value).to_owned())
        };
        let live = || live.and_then(SessionId::parse);
        identify(
            variable,
            live,
            Path::new(folder),
            Some(Path::new("/home/owner")),
        )
        .map(|id| id.to_string())
    }

    #[test]
    fn the_first_source_that_exists_wins() {
        let both = [("CODEX_THREAD_ID", "client"), ("CKPT_ISSUE_SESSION", "own")];
        assert_eq!(id(&both, Some("live"), "/api").unwrap(), "own");
        assert_eq!(id(&both[..1], Some("live"), "/api").unwrap(), "client");
        assert_eq!(
            id(&[("CKPT_ISSUE_SESSION", "")], Some("live"), "/api").unwrap(),
            "live"
        );
        assert_eq!(
            id(&[], None, "/src/My Café_API.v2").unwrap(),
            "my-café-api-v2"
        );
    }

    #[test]
    fn a_generic_folder_names_no_session() {
        for folder in ["/", "/tmp", "/home/owner", "/x/Downloads", "/x/--"] {
            assert_eq!(
                id(&[], None, folder).unwrap_err().kind,
                Kind::Usage,
                "{folder}"
            );
        }
    }
}
