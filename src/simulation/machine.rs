//! One clone: a real repository with its store and config files, and a skewed clock.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use git2::{Repository, RepositoryInitOptions};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::connection::Connection;
use super::world::World;
use crate::config::{COMMITTED_FILE, FILE};
use crate::engine::Services;
use crate::error::Result;
use crate::git::Workspace;
use crate::model::{Account, Notices, Place, Remote, Service, Snapshot};
use crate::ops::{Effects, Options, Project};
use crate::store::Store;
use crate::system::clock::{Clock, Deadline};
use crate::system::env::Env;

pub const PROJECT: &str = "acme/api";
pub const DEFAULT_BRANCH: &str = "main";
pub const TASK_BRANCH: &str = "fix";
const API: &str = "https://tracker.invalid/api/v3";

/// A way to break the committed config.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Breakage {
    Syntax,
    Value,
    /// A pattern that loads but is too large to compile. Notes cannot be masked, so a save
    /// must hand them back.
    Pattern,
}

#[derive(Clone)]
pub struct Machine {
    pub world: Arc<World>,
    pub account: Account,
    pub skew: SignedDuration,
    home: PathBuf,
}

pub fn place() -> Place {
    Place::Remote(Remote {
        service: Service::GitHub,
        api: API.parse().unwrap(),
        project: PROJECT.to_owned(),
    })
}

impl Machine {
    /// Makes a clone inside `home`, set up to post to the world's tracker.
    pub fn new(world: &Arc<World>, home: PathBuf, account: &str) -> Self {
        let machine = Self {
            world: world.clone(),
            account: Account::new(account),
            skew: SignedDuration::ZERO,
            home,
        };
        let mut options = RepositoryInitOptions::new();
        options
            .external_template(false)
            .initial_head(DEFAULT_BRANCH);
        let repository = Repository::init_opts(machine.root(), &options).unwrap();
        let mut settings = repository.config().unwrap();
        settings.set_str("user.name", account).unwrap();
        fs::create_dir(machine.store_dir()).unwrap();
        machine.set_consent(false);
        machine
    }

    fn root(&self) -> PathBuf {
        self.home.join("work")
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    fn store_dir(&self) -> PathBuf {
        self.root().join(".git/ckpt-issue")
    }

    pub fn store(&self) -> Store {
        Store::at(self.store_dir(), &Notices::default())
    }

    pub fn use_local_tracker(&self) {
        fs::write(self.store_dir().join(FILE), "tracker = 'local'\n").unwrap();
    }

    /// Names the world's tracker in the config, with or without consent to post in public.
    pub fn set_consent(&self, is_given: bool) {
        let text = format!(
            "tracker = 'github'\nproject = '{PROJECT}'\napi_url = '{API}'\nallow_public = {is_given}\n"
        );
        fs::write(self.store_dir().join(FILE), text).unwrap();
    }

    pub fn has_consent(&self) -> bool {
        let text = fs::read_to_string(self.store_dir().join(FILE)).unwrap();
        text.contains("allow_public = true")
    }

    pub fn break_config(&self, breakage: Breakage) {
        let text = match breakage {
            Breakage::Syntax => "[hooks\n",
            Breakage::Value => "timeout_seconds = 'soon'\n",
            Breakage::Pattern => "redact.patterns = ['[acegikmoqsuwyACEGIKMOQSUWY02468]{99999}']\n",
        };
        fs::write(self.root().join(COMMITTED_FILE), text).unwrap();
    }

    pub fn mend_config(&self) {
        if self.is_config_broken() {
            fs::remove_file(self.root().join(COMMITTED_FILE)).unwrap();
        }
    }

    pub fn is_config_broken(&self) -> bool {
        self.root().join(COMMITTED_FILE).exists()
    }

    /// Opens the clone as a new process would, with nothing in memory.
    /// `before_request` is called before each request to the tracker.
    pub fn open(
        &self,
        session: &str,
        before_request: impl Fn() + Send + Sync + 'static,
    ) -> Project {
        let no_variables: [(&str, &str); 0] = [];
        let env = Env::new(self.root(), Some(self.home.clone()), no_variables);
        let options = Options {
            session: Some(session.to_owned()),
            // This stops only real requests. The world's tracker still answers.
            offline: true,
            // Deadlines run on the real clock, so none may pass.
            deadline: Some(Deadline::after(Duration::from_hours(1))),
            ..Options::default()
        };
        let effects = Effects {
            clock: Arc::new(self.clone()),
            snapshot: any_snapshot,
            servers: Some(Arc::new(Connection::new(self, before_request))),
        };
        Project::open_with(env, options, effects).unwrap()
    }

    /// Lets a check read through the engine, as a new process in this clone would.
    pub fn inspect<T>(&self, look: impl FnOnce(&Services<'_>) -> T) -> T {
        look(&self.open("check", || {}).services_for_checks().unwrap())
    }
}

fn any_snapshot(_: &Workspace, _: Deadline, _: fn()) -> Result<Snapshot> {
    Ok(Snapshot {
        branch: Some([DEFAULT_BRANCH, TASK_BRANCH][fastrand::usize(..2)].to_owned()),
        changes: vec![format!(" M {}.rs", fastrand::u8(..3))],
        ..Snapshot::default()
    })
}

impl Clock for Machine {
    fn now(&self) -> Timestamp {
        self.world.state().server.now + self.skew
    }

    fn local(&self) -> ZonedDateTime {
        ZonedDateTime::new(self.now(), TimeZone::UTC)
    }

    fn sleep(&self, duration: Duration) {
        self.world.give_way();
        self.world.state().pass(duration.try_into().unwrap());
    }
}
