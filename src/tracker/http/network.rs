//! Sends one request and reads its reply, before the deadline.
//!
//! A failure says whether the request can have arrived, because that decides
//! whether a write may be sent again.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::{Certificate, Client, ClientBuilder};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use url::{Host, Url};

use super::{HttpRequest, Reply};
use crate::error::{Error, Kind, Result};
use crate::system::clock::Deadline;
use crate::text::{one_line, printable};
use crate::tracker::site::Site;

/// Receives one line for each request. It never holds a header or a body.
pub type RequestLog = Arc<dyn Fn(&str) + Send + Sync>;

/// GitHub allows 100 requests at once, shared by all of a user's programs.
pub const MAX_AT_ONCE: usize = 32;
/// Gitea sends an issue's comments in one reply, so this is far above a page.
const MAX_REPLY_BYTES: usize = 128 << 20;
const CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// It is never dropped, as that would wait for a name lookup that hangs.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
});

pub struct Network {
    deadline: Deadline,
    offline: bool,
    allow_http: bool,
    log: Option<RequestLog>,
    permits: Semaphore,
    /// For plain HTTP on this machine: no certificates to load, and no proxy to show a token to.
    loopback: OnceLock<Result<Client>>,
    general: OnceLock<Result<Client>>,
}

impl Network {
    pub fn new(
        deadline: Deadline,
        offline: bool,
        allow_http: bool,
        log: Option<RequestLog>,
    ) -> Self {
        Self {
            deadline,
            offline,
            allow_http,
            log,
            permits: Semaphore::new(MAX_AT_ONCE),
            loopback: OnceLock::new(),
            general: OnceLock::new(),
        }
    }

    pub fn deadline(&self) -> Deadline {
        self.deadline
    }

    pub fn log(&self, line: impl FnOnce() -> String) {
        if let Some(log) = &self.log {
            log(&printable(&line()));
        }
    }

    /// Fails unless requests may go to `url`.
    pub fn permit(&self, url: &Url) -> Result<()> {
        if self.offline {
            return Err(Error::new(
                Kind::Unreachable,
                format!("{} was not asked, because of `--offline`", Site::of(url)),
                "leave out `--offline` when you are back on the network",
            ));
        }
        if url.scheme() == "https" || is_loopback(url) || self.allow_http {
            return Ok(());
        }
        Err(Error::new(
            Kind::Config,
            format!("{} uses plain HTTP, which others can read", Site::of(url)),
            "use an https:// URL, or set `allow_http = true` in your own config",
        ))
    }

    /// Runs `work` to its end. Any number of threads may do so at once.
    pub fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        match &*RUNTIME {
            Ok(runtime) => runtime.block_on(work),
            Err(cause) => Err(Error::new(
                Kind::Unreachable,
                format!("cannot start the network client: {cause}"),
                "check the limits on threads and open files",
            )),
        }
    }

    /// Sends `request` to `url` once, and follows no redirect.
    pub async fn exchange(&self, url: &Url, request: &HttpRequest) -> Result<Reply> {
        self.permit(url)?;
        let client = self.client(url)?;
        let _permit = self.permits.acquire().await;
        let (started, left) = (Instant::now(), self.deadline.left());
        if left.is_zero() {
            return Err(too_slow(url));
        }
        let outcome = tokio::time::timeout(left, transfer(client, url, request))
            .await
            .unwrap_or_else(|_| Err(too_slow(url)));
        self.log(|| {
            let (method, took) = (request.method(), started.elapsed().as_millis());
            match &outcome {
                Ok(reply) => format!("{method} {url}: {} in {took} ms", reply.status().as_u16()),
                Err(error) => format!("{method} {url}: {error}, after {took} ms"),
            }
        });
        outcome
    }

    fn client(&self, url: &Url) -> Result<&Client> {
        let client = if url.scheme() == "http" && is_loopback(url) {
            self.loopback
                .get_or_init(|| self.build(Client::builder().no_proxy().tls_certs_only([])))
        } else {
            self.general
                .get_or_init(|| self.build(with_private_roots(Client::builder())?))
        };
        client.as_ref().map_err(Error::clone)
    }

    fn build(&self, builder: ClientBuilder) -> Result<Client> {
        builder
            .user_agent(concat!("ckpt-issue/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            // Connecting times out before the deadline, so that a dead network can be told from a
            // slow server.
            .connect_timeout(CONNECT_LIMIT.min(self.deadline.left().mul_f32(0.9)))
            .build()
            .map_err(|cause| bad_roots(&root_cause(&cause)))
    }
}

/// Whether `url` names this machine, without asking a name server.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Adds `SSL_CERT_FILE` on the systems whose own verifier does not read it.
fn with_private_roots(builder: ClientBuilder) -> Result<ClientBuilder> {
    let file = std::env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty());
    let Some(file) = file.filter(|_| cfg!(any(windows, target_vendor = "apple"))) else {
        return Ok(builder);
    };
    let pem = std::fs::read(file).map_err(|cause| bad_roots(&cause.to_string()))?;
    let roots = Certificate::from_pem_bundle(&pem).map_err(|e| bad_roots(&root_cause(&e)))?;
    Ok(builder.tls_certs_merge(roots))
}

async fn transfer(client: &Client, url: &Url, request: &HttpRequest) -> Result<Reply> {
    let response = client
        .request(request.method().clone(), url.clone())
        .headers(request.headers().clone())
        .body(request.body().clone())
        .send()
        .await
        .map_err(|cause| not_answered(url, &cause))?;
    let (head, body) = http::Response::from(response).into_parts();
    match Limited::new(body, MAX_REPLY_BYTES).collect().await {
        Ok(body) => Ok(Reply::from_parts(head, body.to_bytes())),
        Err(cause) if cause.is::<LengthLimitError>() => Err(Error::new(
            Kind::Failure,
            format!("{} sent a reply of over 128 MiB", Site::of(url)),
            "check that `api_url` names the tracker's API",
        )),
        Err(cause) => Err(lost(url, &root_cause(&*cause))),
    }
}

fn not_answered(url: &Url, cause: &reqwest::Error) -> Error {
    let (site, why) = (Site::of(url), root_cause(cause));
    if !cause.is_connect() && !cause.is_builder() {
        return lost(url, &why);
    }
    if why.contains("certificate") {
        return Error::new(
            Kind::Unreachable,
            format!("the TLS certificate of {site} is not trusted: {why}"),
            "for a private certificate authority, set SSL_CERT_FILE to its PEM file",
        );
    }
    Error::new(
        Kind::Unreachable,
        format!("cannot reach {site} over the network: {why}"),
        "check your connection, proxy and `api_url`",
    )
}

fn lost(url: &Url, why: &str) -> Error {
    Error::new(
        Kind::Server,
        format!("the network lost the reply from {}: {why}", Site::of(url)),
        "try again later",
    )
}

fn too_slow(url: &Url) -> Error {
    Error::new(
        Kind::Timeout,
        format!("{} is too slow: the request timed out", Site::of(url)),
        "try again later, or raise `timeout_seconds` in the config",
    )
}

fn bad_roots(why: &str) -> Error {
    Error::new(
        Kind::Unreachable,
        format!("cannot load the trusted TLS certificates: {why}"),
        "point SSL_CERT_FILE at a PEM file, or unset it and install the system's certificates",
    )
}

/// Returns the innermost cause; the outer ones only say that a request failed.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let mut cause = error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    one_line(&cause.to_string())
}
