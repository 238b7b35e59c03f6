//! How a client's settings name this program, and how to recognise such a command.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::package::Package;
use super::shell;
use crate::clients::{Client, InstallScope};
use crate::error::{Error, Kind, Result};
use crate::system::env::Env;

pub const NAME: &str = "ckpt-issue";

/// The fix for a path that a shell cannot be given.
pub const MOVE_IT: &str = "move the binary to a folder with a plainer name";

/// The running binary.
#[derive(Debug, Clone)]
pub struct Program {
    /// Its entry on `PATH` if it has one, as that link outlives an upgrade.
    path: PathBuf,
    /// The path as one word of a shell command.
    pub(super) quoted: String,
    /// Whether the bare name runs it.
    pub on_path: bool,
}

impl Program {
    pub fn current(env: &Env) -> Result<Self> {
        let own =
            std::env::current_exe().map_err(|cause| Error::io("find", Path::new(NAME), &cause))?;
        // `uvx` puts its cache on `PATH` for one run, and no client will have it there.
        let is_cached = matches!(Package::holding(&own), Some(Package::Cached { .. }));
        let listed = find_on_path(NAME, env).filter(|listed| !is_cached && same_file(listed, &own));
        // No shell runs a path in the `\\?\` form, which Windows may give.
        let path = dunce::simplified(listed.as_ref().unwrap_or(&own));
        Self::at(path.to_owned(), listed.is_some())
    }

    fn at(path: PathBuf, on_path: bool) -> Result<Self> {
        let quoted = path.to_str().and_then(shell::quote).ok_or_else(|| {
            let message = format!("{} cannot be written into a command", path.display());
            Error::new(Kind::Config, message, MOVE_IT)
        })?;
        Ok(Self {
            path,
            quoted,
            on_path,
        })
    }

    /// Returns what the user should know or do, if the bare name does not run this binary.
    pub fn advice(&self) -> Option<String> {
        if self.on_path {
            return None;
        }
        Some(match Package::holding(&self.path) {
            Some(package) => package.advice(),
            None => format!(
                "put `{NAME}` on PATH, as RESUME lines use that name; the hooks use its whole path"
            ),
        })
    }

    /// A project's settings are shared, so they use the bare name where it works. A user's
    /// take the whole path, as a client started from a desktop may have another `PATH`.
    pub fn for_scope(&self, scope: InstallScope<'_>) -> &str {
        match scope {
            InstallScope::Project(_) if self.on_path => NAME,
            // `at` has checked that it is text.
            _ => self.path.to_str().unwrap_or(NAME),
        }
    }

    pub fn hook_command(&self, client: &dyn Client, scope: InstallScope<'_>) -> String {
        let is_bare = self.for_scope(scope) == NAME;
        format!(
            "{} hook {client}",
            if is_bare { NAME } else { &self.quoted }
        )
    }

    /// Returns the JSON with which most clients' settings start the MCP server.
    pub fn mcp_snippet(&self, scope: InstallScope<'_>) -> Value {
        json!({"mcpServers": {NAME: {"command": self.for_scope(scope), "args": ["mcp"]}}})
    }

    /// Returns the program of `command`, if that is our hook for `client` and nothing more.
    pub(super) fn in_hook(&self, command: &str, client: &dyn Client) -> Option<PathBuf> {
        let words = shell::split(command);
        self.is_hook(&words, client)
            .then(|| PathBuf::from(&words[0]))
    }

    pub(super) fn is_hook(&self, words: &[String], client: &dyn Client) -> bool {
        matches!(words, [program, hook, name]
            if self.is_named(program) && hook == "hook" && name == client.profile().name)
    }

    /// Whether `word` names this program, wherever that copy of it is.
    pub(super) fn is_named(&self, word: &str) -> bool {
        let path = Path::new(word.strip_suffix(".exe").unwrap_or(word));
        path.ends_with(NAME) || Path::new(word) == self.path
    }

    pub(super) fn is(&self, other: &Path) -> bool {
        same_file(&self.path, other)
    }
}

/// Returns what a bare name runs. Relative entries of `PATH` do not count, because a
/// client may run the hook from another folder.
pub fn find_on_path(name: &str, env: &Env) -> Option<PathBuf> {
    std::env::split_paths(env.var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .find_map(|folder| which::which_in_global(name, Some(folder)).ok()?.next())
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}
