//! Opens remote trackers. This is the one place that picks an adapter.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use url::Url;

use super::cache::Cache;
use super::cached::CachedTracker;
use super::gitea::Gitea;
use super::github::GitHub;
use super::gitlab::GitLab;
use super::http::{Api, Network, RequestLog};
use super::site::Site;
use super::token::{Lookup, Token, TokenSource, keyring};
use super::{Connect, Locator, Tracker};
use crate::config::Config;
use crate::error::Result;
use crate::model::{Account, Remote, Service};
use crate::system::clock::Deadline;
use crate::system::env::Env;

pub struct RemoteOptions<'a> {
    pub config: &'a Config,
    pub env: Arc<Env>,
    /// Tells which server `CKPT_ISSUE_TOKEN` belongs to.
    pub locator: Arc<Locator>,
    /// Where accounts, permissions and rate limits are remembered, if anywhere.
    pub cache_dir: Option<PathBuf>,
    pub deadline: Deadline,
    pub offline: bool,
    pub log: Option<RequestLog>,
    pub keyring: keyring::Access,
}

/// The remote trackers of one run. They share connections, tokens and a deadline.
pub struct Remotes {
    env: Arc<Env>,
    network: Arc<Network>,
    locator: Arc<Locator>,
    cache: Cache,
    keyring: keyring::Access,
    apis: Mutex<HashMap<(Service, Url), Arc<Api>>>,
    trackers: Mutex<HashMap<Remote, Arc<dyn Tracker>>>,
}

impl Remotes {
    pub fn new(options: RemoteOptions<'_>) -> Self {
        let RemoteOptions {
            config,
            deadline,
            offline,
            log,
            ..
        } = options;
        Self {
            network: Arc::new(Network::new(deadline, offline, config.allow_http, log)),
            env: options.env,
            locator: options.locator,
            cache: Cache::new(options.cache_dir),
            keyring: options.keyring,
            apis: Mutex::default(),
            trackers: Mutex::default(),
        }
    }

    /// Returns where the token for a server comes from, or the error that a write would get.
    pub fn token_source(&self, service: Service, root: &Url) -> Result<TokenSource> {
        let api = self.api(service, root);
        let source = api.lookup().token.as_ref().map(|token| token.source);
        source.ok_or_else(|| api.lookup().missing(&api.site()))
    }

    /// Asks a server, and never the cache, whose token this is: `token`, or else the usual one.
    pub fn verify(
        &self,
        service: Service,
        root: &Url,
        token: Option<Token>,
    ) -> Result<Option<Account>> {
        let api = match token {
            Some(token) => self.new_api(root, || Lookup::of(Some(token))),
            None => self.api(service, root),
        };
        // The account is the server's to tell, so the project plays no part.
        let remote = Remote {
            service,
            api: root.clone(),
            project: String::new(),
        };
        uncached(api, remote).me()
    }

    fn api(&self, service: Service, root: &Url) -> Arc<Api> {
        let (network, locator) = (Arc::clone(&self.network), Arc::clone(&self.locator));
        let (url, keyring, env) = (root.clone(), self.keyring.clone(), Arc::clone(&self.env));
        let lookup = move || {
            let (site, relation) = (Site::of(&url), locator.relation(&url));
            let lookup = Lookup::find(&env, service, &site, relation, &keyring, network.deadline());
            network.log(|| match &lookup.token {
                Some(token) => format!("the token for {site} is from {}", token.source),
                None => lookup.missing(&site).message,
            });
            lookup
        };
        let mut apis = self.apis.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = apis.entry((service, root.clone()));
        Arc::clone(entry.or_insert_with(|| self.new_api(root, lookup)))
    }

    fn new_api(&self, root: &Url, lookup: impl FnOnce() -> Lookup + Send + 'static) -> Arc<Api> {
        let network = Arc::clone(&self.network);
        Arc::new(Api::new(network, root.clone(), self.cache.clone(), lookup))
    }
}

impl Connect for Remotes {
    fn connect(&self, remote: &Remote) -> Arc<dyn Tracker> {
        let mut trackers = self.trackers.lock().unwrap_or_else(PoisonError::into_inner);
        let open = || adapter(self.api(remote.service, &remote.api), remote);
        Arc::clone(trackers.entry(remote.clone()).or_insert_with(open))
    }
}

/// Returns the adapter for `remote`, behind the cache.
pub(super) fn adapter(api: Arc<Api>, remote: &Remote) -> Arc<dyn Tracker> {
    Arc::new(CachedTracker {
        inner: uncached(Arc::clone(&api), remote.clone()),
        api,
        project: remote.project.clone(),
    })
}

fn uncached(api: Arc<Api>, remote: Remote) -> Box<dyn Tracker> {
    match remote.service {
        Service::GitHub => Box::new(GitHub::new(api, remote)),
        Service::GitLab => Box::new(GitLab::new(api, remote)),
        Service::Gitea => Box::new(Gitea::new(api, remote)),
    }
}
