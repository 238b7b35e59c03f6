//! What every use case starts from: the workspace, the store and the settings.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::{Anchor, ToolCaller};
use crate::clients::{self, ClientSettings};
use crate::config::{Config, salvage};
use crate::error::{Error, Result};
use crate::git::{WORK_TREE_STORE, Workspace};
use crate::model::{Notice, Notices, Snapshot};
use crate::redact::Redactor;
use crate::store::Store;
use crate::system::clock::{Clock, Deadline, SystemClock};
use crate::system::env::Env;
use crate::tracker::{Connect, RequestLog};

/// Is told what slow work is under way, and `None` when that has ended.
pub type StatusLine = Arc<dyn Fn(Option<&str>) + Send + Sync>;

/// How a front end wants its calls to run.
#[derive(Clone, Default)]
pub struct Options {
    /// The session to act as, in place of the one that is detected.
    pub session: Option<String>,
    /// What an MCP client has told of the call, which then decides the session.
    pub caller: Option<ToolCaller>,
    pub anchor: Anchor,
    /// Whether to make no request.
    pub offline: bool,
    /// One deadline for everything. Without it, each step has the `timeout` of the settings.
    pub deadline: Option<Deadline>,
    pub log: Option<RequestLog>,
    pub status: Option<StatusLine>,
}

/// What a use case did, and what else the user should hear, even if it failed.
#[must_use]
pub struct Outcome<T> {
    pub result: Result<T>,
    pub notices: Vec<Notice>,
}

impl<T> Outcome<T> {
    pub fn and_then<U>(self, next: impl FnOnce(T) -> Result<U>) -> Outcome<U> {
        Outcome {
            result: self.result.and_then(next),
            notices: self.notices,
        }
    }
}

impl<T> From<Error> for Outcome<T> {
    fn from(error: Error) -> Self {
        Self {
            result: Err(error),
            notices: Vec::new(),
        }
    }
}

/// The parts of the outside world that the simulation replaces.
pub struct Effects {
    pub clock: Arc<dyn Clock + Send>,
    pub snapshot: fn(&Workspace, Deadline, fn()) -> Result<Snapshot>,
    /// `None` is the real servers.
    pub servers: Option<Arc<dyn Connect>>,
}

/// One work tree, as one caller sees it.
pub struct Project {
    pub(super) env: Arc<Env>,
    pub(super) options: Options,
    pub(super) effects: Effects,
    pub(super) workspace: Arc<Workspace>,
    pub(super) store: Store,
    pub(super) notices: Notices,
    /// A broken config fails only what needs it, so that a save can still keep its notes.
    config: Result<Config>,
    redactor: OnceLock<Redactor>,
}

impl Project {
    /// Finds the project around the folder of `env`, or that of the session if `options` anchors it
    /// there. It creates nothing, and asks no server.
    pub fn open(env: Env, options: Options) -> Result<Self> {
        let effects = Effects {
            clock: Arc::new(SystemClock),
            snapshot: Workspace::snapshot,
            servers: None,
        };
        Self::open_with(env, options, effects)
    }

    pub fn open_with(env: Env, options: Options, effects: Effects) -> Result<Self> {
        let deadline = options
            .deadline
            .unwrap_or_else(|| Deadline::after(Config::default().timeout));
        let (session, now) = (options.session.as_deref(), effects.clock.now());
        let workspace = options.anchor.workspace(&env, session, now, deadline)?;
        // Child processes cannot start in a folder that was removed.
        let env = match dunce::canonicalize(env.folder()) {
            Ok(_) => env,
            Err(_) => env.in_folder(workspace.root()),
        };
        let notices = Notices::default();
        let is_tracked = || workspace.tracks(WORK_TREE_STORE);
        let store = Store::open(
            workspace.root(),
            workspace.common_dir(),
            &env.temporary_folder(),
            is_tracked,
            deadline,
            &notices,
        );
        let config = Config::load(
            &env,
            workspace.root(),
            store.home_dir(),
            &clients::folders(),
        );
        let config = config.map(|(config, ignored)| {
            notices.extend(ignored);
            config
        });
        Ok(Self {
            env: Arc::new(env),
            options,
            effects,
            workspace: Arc::new(workspace),
            store,
            notices,
            config,
            redactor: OnceLock::new(),
        })
    }

    /// Runs a use case, and collects its notices.
    pub(super) fn outcome<T>(&self, work: impl FnOnce() -> Result<T>) -> Outcome<T> {
        let result = work();
        Outcome {
            result,
            notices: self.notices.take(),
        }
    }

    pub(super) fn config(&self) -> Result<&Config> {
        self.config.as_ref().map_err(Error::clone)
    }

    pub(super) fn client_settings(&self) -> ClientSettings<'_> {
        ClientSettings {
            env: &self.env,
            root: self.workspace.root(),
            main_root: self.workspace.main_root(),
        }
    }

    /// Returns the deadline of a step that starts now.
    pub(super) fn deadline(&self) -> Deadline {
        let timeout = || {
            self.config()
                .map_or_else(|_| Config::default().timeout, |config| config.timeout)
        };
        self.options
            .deadline
            .unwrap_or_else(|| Deadline::after(timeout()))
    }

    /// With a broken config, it has the patterns that can still be read from the files.
    pub(super) fn redactor(&self) -> &Redactor {
        self.redactor.get_or_init(|| {
            let root = self.workspace.root();
            let patterns = match self.config() {
                Ok(config) => &config.redact_patterns,
                Err(_) => &salvage::patterns(&self.env, root, self.store.home_dir()),
            };
            Redactor::new(patterns, self.env.vars(), root, self.env.home())
        })
    }

    /// Runs `work`, which may wait on the network.
    pub(super) fn waiting<T>(&self, work: impl FnOnce() -> T) -> T {
        self.show_status(Some("waiting for the tracker"));
        let result = work();
        self.show_status(None);
        result
    }

    pub(super) fn show_status(&self, status: Option<&str>) {
        if let Some(show) = &self.options.status {
            show(status);
        }
    }

    /// Returns an absolute path as git would print it, if it is in the work tree.
    pub(super) fn relative(&self, path: &Path) -> Option<String> {
        let parts = path.strip_prefix(self.workspace.root()).ok()?.iter();
        Some(
            parts
                .map(|part| part.to_string_lossy())
                .collect::<Vec<_>>()
                .join("/"),
        )
    }

    /// Returns an absolute path as a message shows it.
    pub(super) fn shown(&self, path: &Path) -> String {
        self.relative(path)
            .unwrap_or_else(|| path.display().to_string())
    }
}
