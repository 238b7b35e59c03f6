//! A test's handle on a running server: accounts, faults and the log.

use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jiff::SignedDuration;

use crate::effects::Effects;
use crate::faults::{Fault, Faults, On};
use crate::log::{self, Exchange, Mark};
use crate::model::Kind;
use crate::project::Project;
use crate::server::{Server, lock};
use crate::service::{self, Quota, Service, Shared};
use crate::tls::Tls;
use crate::{BOT, OWNER};

/// A loopback server with one private project. It stops when dropped.
pub struct Forge {
    shared: Shared,
    project: Project,
    port: u16,
    tls: Option<Tls>,
    server: Mutex<Option<Server>>,
}

impl Forge {
    /// Starts a GitHub whose project is `acme/api`.
    pub fn github() -> Self {
        Self::start(Kind::GitHub)
    }

    /// Starts a GitLab whose project is in a subgroup: `acme/platform/api`.
    pub fn gitlab() -> Self {
        Self::start(Kind::GitLab)
    }

    pub fn start(kind: Kind) -> Self {
        Self::launch(kind, None)
    }

    /// Serves HTTPS, with a certificate that [`Self::authority_pem`] signed.
    pub fn start_tls(kind: Kind) -> Self {
        Self::launch(
            kind,
            Some(Tls::generate().expect("certificates can be generated")),
        )
    }

    fn launch(kind: Kind, tls: Option<Tls>) -> Self {
        let mut service = Service::new(kind, if tls.is_some() { "https" } else { "http" });
        let id = service.world.add_repo(match kind {
            Kind::GitHub => "acme/api",
            Kind::GitLab => "acme/platform/api",
        });
        let shared = Arc::new(Mutex::new(service));
        let server = listen(&shared, 0, tls.as_ref());
        let project = Project::new(&shared, id);
        Self {
            shared,
            project,
            port: server.port(),
            tls,
            server: Mutex::new(Some(server)),
        }
    }

    fn service(&self) -> MutexGuard<'_, Service> {
        lock(&self.shared)
    }

    // Addresses

    pub fn kind(&self) -> Kind {
        self.service().world.kind
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Returns the origin. GitHub's API answers here too, as on `api.github.com`.
    pub fn url(&self) -> String {
        format!("{}://127.0.0.1:{}", self.service().scheme, self.port)
    }

    /// Returns the origin with `/api/v3` or `/api/v4`.
    pub fn api_url(&self) -> String {
        match self.kind() {
            Kind::GitHub => self.url() + "/api/v3",
            Kind::GitLab => self.url() + "/api/v4",
        }
    }

    /// Returns the web address of an issue in the first project.
    pub fn issue_url(&self, number: u64) -> String {
        let dash = if self.kind() == Kind::GitLab {
            "/-"
        } else {
            ""
        };
        format!(
            "{}/{}{dash}/issues/{number}",
            self.url(),
            self.project.path()
        )
    }

    pub fn authority_pem(&self) -> &str {
        &self
            .tls
            .as_ref()
            .expect("the forge was started with `start_tls`")
            .authority_pem
    }

    // Projects and accounts

    /// Returns the project that the server started with.
    pub fn project(&self) -> Project {
        self.project.clone()
    }

    /// Adds a private project with the same members as the first.
    pub fn add_project(&self, path: &str) -> Project {
        let id = self.service().world.add_repo(path);
        Project::new(&self.shared, id)
    }

    /// Adds an account that belongs to no project.
    pub fn add_user(&self, login: &str) {
        self.service().world.add_user(login);
    }

    /// Makes every account's display name null.
    pub fn clear_display_names(&self) {
        self.service()
            .world
            .users
            .iter_mut()
            .for_each(|user| user.name = None);
    }

    pub fn token(&self, login: &str) -> String {
        self.service().world.token(login, false)
    }

    /// Returns a token of the owner's that cannot write.
    pub fn read_only_token(&self) -> String {
        self.service().world.token(OWNER, true)
    }

    /// Returns a CI job's token. GitHub's has `issues: write` and cannot `GET /user`;
    /// GitLab's opens none of the routes served here.
    pub fn installation_token(&self) -> String {
        self.service().world.token(BOT, false)
    }

    /// Returns a CI job's token with `issues: read`.
    pub fn read_only_installation_token(&self) -> String {
        self.service().world.token(BOT, true)
    }

    /// Makes `token` get 401. Asking for the account's token again gives a new one.
    pub fn revoke(&self, token: &str) {
        self.service().world.tokens.remove(token);
    }

    // Faults

    /// Makes `fault` strike the next `times` requests that match. Earlier faults go first.
    pub fn inject(&self, on: On, fault: Fault, times: usize) {
        self.service().faults.add(on, fault, times);
    }

    pub fn clear_faults(&self) {
        self.service().faults = Faults::default();
    }

    /// Holds back every reply for this long. The work itself is done at once.
    pub fn set_delay(&self, delay: Duration) {
        self.service().delay = delay;
    }

    /// Allows this many more requests, then refuses all until `window` has passed.
    pub fn set_rate_limit(&self, requests: u64, window: Duration) {
        let mut service = self.service();
        service.quota = Quota::new(requests, (service.world.now() + window).as_second());
    }

    pub fn set_comment_cap(&self, cap: usize) {
        self.service().world.comment_cap = cap;
    }

    /// Makes GitHub answer 410 to every request that names this version of its API.
    pub fn retire_api_version(&self, version: &str) {
        self.service().world.retired_version = Some(version.into());
    }

    /// Sets how far the server's clock is ahead of this machine's; negative for behind.
    pub fn set_clock_offset(&self, seconds: i64) {
        self.service().world.clock_offset = SignedDuration::from_secs(seconds);
    }

    /// Freezes issue lists as they are now, or lets them catch up. Reads by number stay current.
    pub fn lag_issue_lists(&self, lag: bool) {
        self.service().world.lag_issue_lists(lag);
    }

    /// Keeps new comments out of lists, or lets them in. Counts and reads by id stay current.
    pub fn lag_comment_lists(&self, lag: bool) {
        self.service().world.lag_comment_lists(lag);
    }

    /// Cuts the open connections and refuses new ones. The state stays.
    pub fn stop(&self) {
        lock(&self.server).take();
    }

    /// Listens again on the same port.
    pub fn restart(&self) {
        self.stop();
        *lock(&self.server) = Some(listen(&self.shared, self.port, self.tls.as_ref()));
    }

    // What happened

    pub fn effects(&self) -> Effects {
        self.service().world.effects.clone()
    }

    pub fn requests(&self) -> Vec<Exchange> {
        self.requests_since(Mark::default())
    }

    pub fn mark(&self) -> Mark {
        Mark(self.service().log.len())
    }

    pub fn requests_since(&self, mark: Mark) -> Vec<Exchange> {
        self.service().log[mark.0..].to_vec()
    }

    /// Counts the longest chain of requests in which each waited for the one before.
    /// Call [`Self::set_delay`] first, so that requests sent together overlap.
    pub fn round_trips_since(&self, mark: Mark) -> usize {
        log::round_trips(&self.service().log[mark.0..])
    }

    /// Also writes each exchange to `file`, as a line of JSON.
    pub fn log_to(&self, file: File) {
        self.service().log_file = Some(file);
    }
}

fn listen(shared: &Shared, port: u16, tls: Option<&Tls>) -> Server {
    let shared = Arc::clone(shared);
    let config = tls.map(|tls| Arc::clone(&tls.config));
    Server::start(
        port,
        config,
        Arc::new(move |request| service::handle(&shared, request)),
    )
}
