//! What every command starts from: the workspace, the store and the config.

use std::borrow::Cow;
use std::env;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::trackers::Trackers;
use super::{Global, identity};
use crate::agent::LiveSessions;
use crate::clients;
use crate::config::{Config, salvage};
use crate::engine::Engine;
use crate::error::{Error, Kind, Result};
use crate::format::Templates;
use crate::git::Workspace;
use crate::model::{Delta, Observation, Section, SessionId, Time};
use crate::redact::Redactor;
use crate::store::{OVERLAY, Store};
use crate::system::clock::{Clock, Deadline, SystemClock};
use crate::system::disk;
use crate::text;
use crate::tracker::Locator;

pub struct App {
    pub global: Global,
    pub workspace: Arc<Workspace>,
    pub store: Store,
    /// A broken config is an error only for what needs it, so that a save can still keep its notes.
    config: Result<Config>,
    /// A hook's one deadline. A command has a fresh one after each wait for the user.
    fixed_deadline: Option<Deadline>,
}

impl App {
    pub fn open(global: Global, fixed_deadline: Option<Deadline>) -> Result<Self> {
        if let Some(folder) = &global.directory {
            env::set_current_dir(folder).map_err(|cause| Error {
                kind: Kind::Usage,
                ..Error::io("enter", folder, &cause)
            })?;
        }
        let deadline = fixed_deadline.unwrap_or_else(|| Deadline::after(Config::default().timeout));
        let workspace = Workspace::discover(Path::new("."), deadline)?;
        let (root, git_dir) = (workspace.root(), workspace.common_dir());
        let store = Store::open(root, git_dir, || workspace.tracks(OVERLAY), deadline)?;
        let loaded = Config::load(root, &Store::home(root, git_dir), &clients::folders());
        let config = loaded.map(|(config, warnings)| {
            warnings.into_iter().for_each(|warning| store.warn(warning));
            config
        });
        Ok(Self {
            global,
            workspace: workspace.into(),
            store,
            config,
            fixed_deadline,
        })
    }

    pub fn config(&self) -> Result<&Config> {
        self.config.as_ref().map_err(Error::clone)
    }

    pub fn deadline(&self) -> Deadline {
        let timeout = || {
            self.config()
                .map_or_else(|_| Config::default().timeout, |config| config.timeout)
        };
        self.fixed_deadline
            .unwrap_or_else(|| Deadline::after(timeout()))
    }

    /// Returns an engine whose deadline starts now. It does nothing until it is asked.
    pub fn engine(&self) -> Result<Engine<'_>> {
        Ok(self.engine_with(self.config()?))
    }

    /// Returns an engine for settings that `init` has yet to write.
    pub fn engine_with<'a>(&'a self, config: &'a Config) -> Engine<'a> {
        let (workspace, deadline) = (self.workspace.clone(), self.deadline());
        let locator = Arc::new(Locator::new(
            config,
            move || workspace.origin_url(),
            self.global.offline,
            deadline,
        ));
        let redactor = LazyLock::new(|| self.redactor());
        Engine {
            config,
            store: &self.store,
            clock: &SystemClock,
            trackers: Box::new(Trackers::new(self, config, locator.clone(), deadline)),
            locator,
            templates: self.templates(config),
            default_branch: Box::new(|| self.workspace.default_branch()),
            redact: Box::new(move |text| {
                if let Ok(redactor) = &*redactor
                    && let Cow::Owned(masked) = redactor.redact(text).text
                {
                    *text = masked;
                }
            }),
            deadline,
        }
    }

    fn templates(&self, config: &Config) -> Templates {
        let read = |name: &str| {
            let path = config.templates_dir.as_ref()?.join(name);
            // A link in a cloned project could point at any of the user's files.
            let bytes = disk::read(&path)
                .transpose()
                .filter(|_| !path.is_symlink())?;
            let source = bytes.and_then(|bytes| text::decode(&bytes, &path.display().to_string()));
            source
                .map_err(|error| {
                    self.store
                        .warn(format!("{error}; the built-in template was used"))
                })
                .ok()
        };
        Templates {
            comment: read("comment.hbs"),
            issue: read("issue.hbs"),
        }
    }

    pub fn session(&self) -> Result<SessionId> {
        match &self.global.session {
            Some(id) => identity::parse_id(id),
            None => identity::identify(
                |name| env::var(name).ok(),
                || {
                    let roster = LiveSessions::load(&self.store, self.workspace.root()).ok()?;
                    roster.caller(|name| env::var(name).ok(), SystemClock.now())
                },
                &self.workspace.distinct_root(),
                env::home_dir().as_deref(),
            ),
        }
    }

    pub fn redactor(&self) -> Result<Redactor> {
        let (root, git_dir) = (self.workspace.root(), self.workspace.common_dir());
        let patterns = match self.config() {
            Ok(config) => &config.redact_patterns,
            Err(_) => &salvage::patterns(root, &Store::home(root, git_dir)),
        };
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Redactor::new(patterns, variables, root, env::home_dir().as_deref())
    }

    /// Looks at git for a save, and masks secrets in that and in `delta`. Says how many it masked.
    ///
    /// If git fails, the notes matter more: the checkpoint says that its state is unknown.
    pub fn observe(&self, session: &SessionId, delta: &mut Delta) -> Result<(Observation, usize)> {
        let deadline = self.deadline();
        let deadline = deadline.within(deadline.left() / 2);
        let mut git = self.workspace.snapshot(deadline).unwrap_or_else(|error| {
            self.store
                .warn(format!("git's state was not recorded: {error}"));
            crate::model::Snapshot {
                branch: self.workspace.branch(),
                remark: Some("git did not answer".to_owned()),
                ..Default::default()
            }
        });
        let has_progress = !delta.items(Section::Progress).is_empty()
            || self.store.session(session)?.reports_progress;
        let lines = has_progress
            .then(|| self.workspace.line_counts(deadline))
            .flatten();

        let (redactor, mut masked) = (self.redactor()?, 0);
        for text in delta
            .texts_mut()
            .chain(&mut git.commits)
            .chain(&mut git.changes)
            .chain(&mut git.branch)
        {
            let redacted = redactor.redact(text);
            masked += redacted.masked;
            *text = redacted.text.into_owned();
        }
        let time = Time::from(&SystemClock.local());
        Ok((
            Observation {
                session: session.clone(),
                time,
                git,
                lines,
                own_paths: self.own_paths(),
            },
            masked,
        ))
    }

    fn own_paths(&self) -> Vec<String> {
        let Ok(config) = self.config() else {
            return Vec::new();
        };
        let folder = config
            .local_dir
            .iter()
            .filter_map(|folder| self.relative(folder))
            .map(|folder| folder + "/");
        let exports = config.export.iter().filter_map(|file| self.own_path(file));
        folder.chain(exports).collect()
    }

    /// Returns how the path of an export starts in `git status`.
    pub fn own_path(&self, export: &Path) -> Option<String> {
        let path = self.relative(export)?;
        path.split("{time}")
            .next()
            .filter(|start| !start.is_empty())
            .map(str::to_owned)
    }

    /// Returns an absolute path as git would print it, if it is in the work tree.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let parts = path.strip_prefix(self.workspace.root()).ok()?.iter();
        Some(
            parts
                .map(|part| part.to_string_lossy())
                .collect::<Vec<_>>()
                .join("/"),
        )
    }
}
