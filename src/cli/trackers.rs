//! Opens the real trackers, each when it is first needed.

use std::sync::{Arc, OnceLock};

use super::app::App;
use super::output;
use crate::config::Config;
use crate::error::Result;
use crate::model::Place;
use crate::system::clock::Deadline;
use crate::tracker::{Connect, Locator, Markdown, RemoteOptions, Remotes, Tracker};

pub struct Trackers<'a> {
    app: &'a App,
    config: &'a Config,
    locator: Arc<Locator>,
    deadline: Deadline,
    local: OnceLock<Arc<Markdown>>,
    remotes: OnceLock<Remotes>,
}

impl<'a> Trackers<'a> {
    pub fn new(
        app: &'a App,
        config: &'a Config,
        locator: Arc<Locator>,
        deadline: Deadline,
    ) -> Self {
        Self {
            app,
            config,
            locator,
            deadline,
            local: OnceLock::new(),
            remotes: OnceLock::new(),
        }
    }

    fn open_local(&self) -> Arc<Markdown> {
        let store = &self.app.store;
        let issues = self
            .config
            .local_dir
            .clone()
            .unwrap_or_else(|| store.issues_dir());
        let me = Markdown::account(self.app.workspace.user_name().as_deref());
        Arc::new(Markdown::new(
            issues,
            store.path("cache/local"),
            me,
            self.deadline,
        ))
    }

    pub fn open_remotes(&self) -> Remotes {
        let (global, store) = (&self.app.global, &self.app.store);
        let log = |line: &str| output::note(output::DIM, "request", line);
        Remotes::new(RemoteOptions {
            config: self.config,
            locator: self.locator.clone(),
            cache_dir: store.prepare().ok().map(|()| store.path("cache/remote")),
            deadline: self.deadline,
            offline: global.offline,
            log: global.verbose.then(|| Arc::new(log) as _),
        })
    }
}

impl Connect for Trackers<'_> {
    fn connect(&self, place: &Place) -> Result<Arc<dyn Tracker>> {
        match place {
            Place::Local => Ok(self.local.get_or_init(|| self.open_local()).clone()),
            Place::Remote(remote) => self
                .remotes
                .get_or_init(|| self.open_remotes())
                .open(remote),
        }
    }
}

impl Drop for Trackers<'_> {
    fn drop(&mut self) {
        for warning in self
            .local
            .get()
            .map(|local| local.take_warnings())
            .unwrap_or_default()
        {
            self.app.store.warn(warning);
        }
    }
}
