//! Tells from the binary's path that a package manager holds it in a way that matters to hooks.

use std::path::Path;

use super::program::NAME;

/// The folder in which each tool keeps what it fetched for one run, that tool, and the
/// command that installs for good.
const CACHES: [(&str, &str, &str); 2] = [
    ("_npx", "npx", "npm install --global"),
    ("archive-v0", "uvx", "uv tool install"),
];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Package {
    /// Fetched for one run, into a cache that may be emptied.
    Cached {
        runner: &'static str,
        installer: &'static str,
    },
    /// Installed from npm, where the bare name may be a script that starts Node first.
    Npm,
}

impl Package {
    pub(super) fn holding(binary: &Path) -> Option<Self> {
        let is_in = |folder: &str| binary.iter().any(|part| part == folder);
        match CACHES.into_iter().find(|(folder, ..)| is_in(folder)) {
            Some((_, runner, installer)) => Some(Self::Cached { runner, installer }),
            None => is_in("node_modules").then_some(Self::Npm),
        }
    }

    /// Returns the user's next step, once the hooks have been given the binary's whole path.
    pub(super) fn advice(&self) -> String {
        match self {
            Self::Cached { runner, installer } => format!(
                "run `{installer} {NAME}`, then `init` again: the hooks use a copy in the cache \
                 of `{runner}`, and stop when that is emptied"
            ),
            Self::Npm => format!(
                "keep `{NAME}` on PATH, as RESUME lines use that name; the hooks skip Node and \
                 use the binary's whole path, so run `init` again if an upgrade moves it"
            ),
        }
    }
}
