//! Connects the engine to this project's trackers, templates and settings.

use std::sync::{Arc, LazyLock};

use super::Project;
use crate::config::Config;
use crate::engine::Services;
use crate::error::Result;
use crate::format::Templates;
use crate::model::Notice;
use crate::system::clock::Deadline;
use crate::system::disk;
use crate::text::decode;
use crate::tracker::{Connect, Locator, Markdown, RemoteOptions, Remotes, Trackers, keyring};

impl Project {
    /// Returns services whose deadline starts now. No tracker is opened until it is needed.
    pub(super) fn services(&self) -> Result<Services<'_>> {
        Ok(self.services_with(self.config()?))
    }

    /// The same, but a broken config gives the default settings and no network. That is good
    /// only for reading.
    pub(super) fn services_for_reading(&self) -> Services<'_> {
        static DEFAULTS: LazyLock<Config> = LazyLock::new(Config::default);
        self.services_with(self.config().unwrap_or_else(|_| &DEFAULTS))
    }

    /// Returns services for other settings, such as those that `init` has yet to write.
    pub(super) fn services_with<'a>(&'a self, config: &'a Config) -> Services<'a> {
        self.services_until(config, self.deadline())
    }

    pub(super) fn services_until<'a>(
        &'a self,
        config: &'a Config,
        deadline: Deadline,
    ) -> Services<'a> {
        let workspace = Arc::clone(&self.workspace);
        let origin = move || workspace.origin_url();
        let locator = Arc::new(Locator::new(config, origin, self.is_offline(), deadline));
        let for_servers = Arc::clone(&locator);
        let servers = move || -> Arc<dyn Connect> {
            match &self.effects.servers {
                Some(servers) => Arc::clone(servers),
                None => Arc::new(self.remotes(config, Arc::clone(&for_servers), deadline)),
            }
        };
        Services {
            config,
            store: &self.store,
            workspace: &self.workspace,
            clock: &*self.effects.clock,
            redactor: self.redactor(),
            notices: &self.notices,
            trackers: Trackers::new(move || local_tracker(self, config, deadline), servers),
            locator,
            templates: templates(self, config),
            deadline,
        }
    }

    /// Lets the simulation's checks read through the engine.
    #[cfg(test)]
    pub fn services_for_checks(&self) -> Result<Services<'_>> {
        self.services()
    }

    pub(super) fn remotes(
        &self,
        config: &Config,
        locator: Arc<Locator>,
        deadline: Deadline,
    ) -> Remotes {
        let has_store = !self.store.would_add_folder_to_work_tree() && self.store.prepare().is_ok();
        // Only a command on a terminal has a status line.
        let keyring = match &self.options.status {
            _ if !config.keyring => keyring::Access::Off,
            Some(status) => keyring::Access::Attended(Arc::clone(status)),
            None => keyring::Access::Unattended,
        };
        Remotes::new(RemoteOptions {
            config,
            env: Arc::clone(&self.env),
            locator,
            cache_dir: has_store.then(|| self.store.path("cache/remote")),
            deadline,
            offline: self.is_offline(),
            log: self.options.log.clone(),
            keyring,
        })
    }

    fn is_offline(&self) -> bool {
        self.options.offline || self.config().is_err()
    }
}

fn local_tracker(project: &Project, config: &Config, deadline: Deadline) -> Markdown {
    let store = &project.store;
    Markdown::new(
        config
            .local_dir
            .clone()
            .unwrap_or_else(|| store.issues_dir()),
        store.path("cache/local"),
        Markdown::account(project.workspace.user_name().as_deref()),
        deadline,
        project.notices.clone(),
    )
    .in_work_tree(config.local_dir.is_some())
}

fn templates(project: &Project, config: &Config) -> Templates {
    let read = |name: &str| {
        let path = config.templates_dir.as_ref()?.join(name);
        // A link in a cloned project could point at any of the user's files.
        let bytes = disk::read(&path)
            .transpose()
            .filter(|_| !path.is_symlink())?;
        let source = bytes.and_then(|bytes| decode(&bytes, &path.display().to_string()));
        if let Err(error) = &source {
            let text = format!("{error}; the built-in template was used");
            project.notices.push(Notice::BrokenTemplate(text));
        }
        source.ok()
    };
    Templates {
        comment: read("comment.hbs"),
        issue: read("issue.hbs"),
    }
}
