//! Settings, and the layers they come from.

mod committed;
mod edit;
mod file;
mod keys;
mod layers;
pub mod salvage;
#[cfg(test)]
mod tests;
mod value;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use url::Url;

use crate::error::Result;
use crate::model::{Account, Notice, Service};
use crate::system::env::Env;
use layers::Sources;

pub use edit::{DestinationChoice, rewrite, with_suggestion};
pub use value::{api_url as parse_api_url, is_export, project as parse_project, tracker_name};

/// Returns the name of each variable that sets a key.
pub fn variables() -> impl Iterator<Item = &'static str> {
    keys::KEYS.iter().filter_map(|key| key.variable)
}

/// The name of the file that a project commits at its root.
pub const COMMITTED_FILE: &str = ".ckpt-issue.toml";

/// The name of the file in the store, and in the user's config folder.
pub const FILE: &str = "config.toml";

/// Every setting, after the layers are merged. `config.example.toml` describes each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Config {
    /// `None` is the local tracker. Naming a service is consent to post there.
    pub tracker: Option<Service>,
    /// Whether the user has named a tracker, the local one included.
    pub is_tracker_chosen: bool,
    /// The service that `project` and `api_url` were set for, even if the tracker is local now.
    pub service: Option<Service>,
    pub project: Option<String>,
    pub api_url: Option<Url>,
    pub allow_public: bool,
    /// Allows plain HTTP beyond loopback.
    pub allow_http: bool,
    /// Whether to look for a token in the system keyring.
    pub keyring: bool,
    /// The deadline of a command.
    pub timeout: Duration,
    pub trusted_authors: Vec<Account>,
    /// Whether our earlier checkpoints on a remote issue are folded.
    pub fold: bool,
    /// Absolute paths, each of which may hold `{time}`.
    pub export: Vec<PathBuf>,
    /// The absolute folder of local issues, if it is not the store.
    pub local_dir: Option<PathBuf>,
    /// The absolute folder of templates that override the built-in ones.
    pub templates_dir: Option<PathBuf>,
    pub redact_patterns: Vec<String>,
    pub share_transcript: bool,
    /// Whether hooks send the code, as `handoff` does.
    pub share_code: bool,
    pub hooks: Hooks,
    /// Levels by rule name, as written.
    pub lint_rules: BTreeMap<String, String>,
    /// The label that marks an issue with lint errors.
    pub lint_label: Option<String>,
    /// The destination that a committed file names. Only `init` may act on it.
    pub suggested: Suggestion,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Suggestion {
    pub tracker: Option<Service>,
    pub project: Option<String>,
    pub api_url: Option<Url>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hooks {
    /// Whether a compaction may create an issue on a remote tracker.
    pub create_issue: bool,
    /// How far the context grows before the agent is reminded to save; 0 is never.
    pub remind_tokens: u64,
    /// The least time between two automatic comments on a remote issue.
    pub min_interval: Duration,
    /// The least time between two looks at the issue for news; 0 is never.
    pub poll: Duration,
}

impl Config {
    /// Reads and merges every layer for the work tree at `root`. Notices come second.
    ///
    /// A committed file may name no path inside one of `agent_folders`.
    pub fn load(
        env: &Env,
        root: &Path,
        store_dir: &Path,
        agent_folders: &[&str],
    ) -> Result<(Self, Vec<Notice>)> {
        let files = file::read_all(user_file(env).as_deref(), root, store_dir)?;
        layers::merge(&Sources {
            files: &files,
            variable: &|name| env.var(name).map(str::to_owned),
            root,
            home: env.home(),
            resolve: &file::resolve,
            agent_folders,
        })
    }
}

/// Returns the path of the user's own file, which applies to every project.
pub fn user_file(env: &Env) -> Option<PathBuf> {
    let folder = file::user_folder(&|name| env.var(name).map(str::to_owned), env.home())?;
    Some(folder.join(FILE))
}

impl Default for Config {
    fn default() -> Self {
        Self {
            tracker: None,
            is_tracker_chosen: false,
            service: None,
            project: None,
            api_url: None,
            allow_public: false,
            allow_http: false,
            keyring: true,
            timeout: Duration::from_secs(20),
            trusted_authors: Vec::new(),
            fold: true,
            export: Vec::new(),
            local_dir: None,
            templates_dir: None,
            redact_patterns: Vec::new(),
            share_transcript: false,
            share_code: false,
            hooks: Hooks {
                create_issue: true,
                remind_tokens: 60_000,
                min_interval: Duration::from_secs(600),
                poll: Duration::from_secs(120),
            },
            lint_rules: BTreeMap::new(),
            lint_label: None,
            suggested: Suggestion::default(),
        }
    }
}
