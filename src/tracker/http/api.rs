//! One server's API: its token, its redirects, its rate limit.
//!
//! No request leaves the server's origin, so neither the token nor the notes
//! can follow a redirect to another host.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, LOCATION};
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use url::Url;

use super::refusal::RequestKind;
use super::{HttpRequest, Network, Reply, rate_limit, refusal};
use crate::error::{Error, Kind, Result};
use crate::tracker::cache::Cache;
use crate::tracker::site::Site;
use crate::tracker::token::{Lookup, Token};

const MAX_REDIRECTS: usize = 5;
const RETRY_DELAY: Duration = Duration::from_millis(100);
/// A rate limit that ends this soon is waited out, and a longer one is reported.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(2);
const PAUSE_KEY: &str = "rate limit";

pub struct Api {
    network: Arc<Network>,
    root: Url,
    cache: Cache,
    lookup: LazyLock<Lookup, Box<dyn FnOnce() -> Lookup + Send>>,
    /// What came of renewing the token, once the server has refused it.
    renewed: OnceLock<Option<Lookup>>,
}

impl Api {
    /// `lookup` finds the token for `root`. It runs once, when first needed.
    pub fn new(
        network: Arc<Network>,
        root: Url,
        cache: Cache,
        lookup: impl FnOnce() -> Lookup + Send + 'static,
    ) -> Self {
        Self {
            network,
            root,
            cache,
            lookup: LazyLock::new(Box::new(lookup)),
            renewed: OnceLock::new(),
        }
    }

    pub fn site(&self) -> Site {
        Site::of(&self.root)
    }

    /// Returns the URL of `route`, which is already percent-encoded.
    pub fn url(&self, route: &str) -> String {
        let root = self.root.as_str().trim_end_matches('/');
        format!("{root}/{}", route.trim_start_matches('/'))
    }

    pub fn lookup(&self) -> &Lookup {
        self.renewed
            .get()
            .and_then(Option::as_ref)
            .unwrap_or(&self.lookup)
    }

    pub fn has_token(&self) -> Result<bool> {
        Ok(self.token()?.is_some())
    }

    /// Returns what is remembered for this token on this server.
    pub fn cache(&self) -> Result<Cache> {
        let secret = self.token()?.map_or("", Token::expose);
        Ok(self.cache.within(self.root.as_str()).within(secret))
    }

    fn token(&self) -> Result<Option<&Token>> {
        // First, so that an offline run starts no keyring and no `gh`.
        self.network.permit(&self.root)?;
        Ok(self.lookup().token.as_ref())
    }

    /// Runs work that needs the async runtime.
    pub fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        // The lookup blocks, so it must be over before the runtime is entered.
        self.token()?;
        self.network.block_on(work)
    }

    /// Sends `request`. The reply is a success, or a refusal whose meaning
    /// depends on what was asked: see [`Self::refusal`].
    pub fn send(&self, request: HttpRequest) -> Result<Reply> {
        let kind = if request.method() == Method::GET {
            RequestKind::Read
        } else {
            RequestKind::Write
        };
        self.send_as(kind, &request)
    }

    /// The same, for a request that changes nothing although it is no `GET`.
    pub fn send_query(&self, request: &HttpRequest) -> Result<Reply> {
        self.send_as(RequestKind::Read, request)
    }

    fn send_as(&self, kind: RequestKind, request: &HttpRequest) -> Result<Reply> {
        let send = || self.block_on(self.send_async(kind, request.clone()));
        match send() {
            // A request whose token is refused has no effect, so a write may be sent again too.
            Err(error) if error.kind == Kind::Token && self.renew_token() => send(),
            outcome => outcome,
        }
    }

    /// Returns whether there is a newer token than the first. Its source is asked once.
    fn renew_token(&self) -> bool {
        self.renewed.get_or_init(|| self.lookup.renew()).is_some()
    }

    async fn send_async(&self, kind: RequestKind, mut request: HttpRequest) -> Result<Reply> {
        let is_read = kind == RequestKind::Read;
        match self.token()? {
            Some(token) => drop(request.headers_mut().insert(AUTHORIZATION, token.header()?)),
            None if is_read => {}
            None => return Err(self.lookup.missing(&self.site())),
        }
        match self.attempt(kind, &request).await {
            Err(first) if is_read && matches!(first.kind, Kind::Server | Kind::RateLimited) => {
                tokio::time::sleep(RETRY_DELAY.min(self.network.deadline().left())).await;
                self.attempt(kind, &request).await
            }
            outcome => outcome,
        }
    }

    async fn attempt(&self, kind: RequestKind, request: &HttpRequest) -> Result<Reply> {
        self.respect_rate_limit().await?;
        let mut reply = self.follow(request).await?;
        reply.extensions_mut().insert(kind);
        let limited = rate_limit::is_refusal(&reply);
        if let Some(wait) = rate_limit::wait(&reply, Timestamp::now()) {
            let until = Timestamp::now().saturating_add(wait).ok();
            self.cache()?.put(PAUSE_KEY, &until, wait);
            if limited {
                return Err(self.rate_limited(wait));
            }
        }
        match refusal::of_any_request(&reply, &self.site(), self.lookup()) {
            Some(error) => Err(error),
            None => Ok(reply),
        }
    }

    /// Honours a wait that the server asked of any process with this token.
    async fn respect_rate_limit(&self) -> Result<()> {
        let Some(until) = self.cache()?.get::<Timestamp>(PAUSE_KEY) else {
            return Ok(());
        };
        let wait = Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default();
        if wait > MAX_RATE_LIMIT_WAIT.min(self.network.deadline().left() / 2) {
            return Err(self.rate_limited(wait));
        }
        tokio::time::sleep(wait).await;
        Ok(())
    }

    fn rate_limited(&self, wait: Duration) -> Error {
        rate_limit::error(&self.site(), wait, self.lookup.token.is_some())
    }

    /// Follows redirects with the same method and body, as after a rename.
    async fn follow(&self, request: &HttpRequest) -> Result<Reply> {
        let mut target = Url::parse(&request.uri().to_string()).ok();
        for _ in 0..=MAX_REDIRECTS {
            let url = self.same_origin(target)?;
            let reply = self.network.exchange(&url, request).await?;
            if !reply.status().is_redirection() {
                return Ok(reply);
            }
            let location = reply.headers().get(LOCATION);
            target = location.and_then(|to| url.join(to.to_str().ok()?).ok());
            // A 302 or 303 may mean that the write is done, so it is not sent again.
            let may_be_done = matches!(reply.status(), StatusCode::FOUND | StatusCode::SEE_OTHER);
            if may_be_done && request.method() != Method::GET {
                let error = self.same_origin(target).err();
                return Err(Error {
                    kind: Kind::Server,
                    ..error.unwrap_or_else(|| self.unexpected("a redirect in answer to a write"))
                });
            }
        }
        Err(self.unexpected("redirects that never end"))
    }

    fn same_origin(&self, url: Option<Url>) -> Result<Url> {
        let url = url.ok_or_else(|| self.unexpected("a redirect to nowhere"))?;
        if url.origin() == self.root.origin() {
            return Ok(url);
        }
        let (from, to) = (self.site(), Site::of(&url));
        Err(Error::new(
            Kind::Config,
            format!("{from} redirects to {to}, which gets neither the token nor the notes"),
            "if the tracker has moved there, name its API with `ckpt-issue init --api-url URL`",
        ))
    }

    /// Describes a reply that is no success. `subject` is what was asked for.
    pub fn refusal(&self, reply: &Reply, subject: &str) -> Error {
        refusal::of_subject(reply, subject, &self.site(), self.lookup())
    }

    pub fn decode<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        serde_json::from_slice(reply.body()).map_err(|cause| {
            let at = format!("line {}, column {}", cause.line(), cause.column());
            let error = self.unexpected(&format!("a reply that is not the JSON expected, at {at}"));
            // Valid JSON of the wrong shape would come again, so that error is final. Broken JSON
            // was probably cut off in transit, so a retry may help.
            let kind = if cause.is_data() {
                error.kind
            } else {
                Kind::Server
            };
            Error { kind, ..error }
        })
    }

    /// Builds a request from its parts, for clients that hand them over unchecked.
    pub fn request(&self, head: http::request::Builder, body: Vec<u8>) -> Result<HttpRequest> {
        head.body(Bytes::from(body))
            .map_err(|cause| self.unsendable(&cause))
    }

    /// Describes a request that could not be put together.
    pub fn unsendable(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::new(
            Kind::Config,
            format!("cannot form a request to {}: {cause}", self.site()),
            "check `project` and `api_url` with `ckpt-issue doctor`",
        )
    }

    fn unexpected(&self, what: &str) -> Error {
        Error::new(
            Kind::Failure,
            format!("{} sent {what}", self.site()),
            "check that `api_url` names the API with its path, and that no login page is in the way",
        )
    }
}
