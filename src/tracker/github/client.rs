//! octocrab, on our HTTP stack.
//!
//! octocrab forms the requests: the API's root, its headers and JSON bodies.
//! Its own client is left out, because that one retries writes.

use std::sync::{Arc, OnceLock};

use http::header::{ACCEPT, HeaderName, HeaderValue};
use http::{Method, Uri};
use http_body_util::{BodyExt, Full};
use octocrab::service::middleware::base_uri::BaseUriLayer;
use octocrab::service::middleware::extra_headers::ExtraHeadersLayer;
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::tracker::http::{Api, HttpRequest, Reply};

pub struct GitHubClient {
    pub api: Arc<Api>,
    /// Built on first use, as it needs the runtime.
    octocrab: OnceLock<Result<Octocrab>>,
}

impl GitHubClient {
    pub fn new(api: Arc<Api>) -> Self {
        Self {
            api,
            octocrab: OnceLock::new(),
        }
    }

    pub fn get(&self, route: &str) -> Result<Reply> {
        self.send(Method::GET, route, None)
    }

    pub fn send(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Reply> {
        self.api.block_on(async {
            let octocrab = self.octocrab.get_or_init(|| build(&self.api));
            let octocrab = octocrab.as_ref().map_err(Error::clone)?;
            let exchange = async {
                let head = http::Request::builder().method(method).uri(route);
                let reply = octocrab
                    .execute(octocrab.build_request(head, body)?)
                    .await?;
                let (head, body) = reply.into_parts();
                Ok(Reply::from_parts(head, body.collect().await?.to_bytes()))
            };
            exchange.await.map_err(|cause| unwrap(&self.api, cause))
        })
    }
}

fn build(api: &Arc<Api>) -> Result<Octocrab> {
    let root: Uri = api
        .root()
        .as_str()
        .parse()
        .map_err(|e| api.unsendable(&e))?;
    let headers = vec![
        (
            ACCEPT,
            HeaderValue::from_static("application/vnd.github+json"),
        ),
        (
            HeaderName::from_static("x-github-api-version"),
            HeaderValue::from_static("2022-11-28"),
        ),
    ];
    let api = Arc::clone(api);
    let service = tower::service_fn(move |request: http::Request<OctoBody>| {
        let api = Arc::clone(&api);
        async move {
            let (head, body) = request.into_parts();
            let body = body.collect().await.map_err(|cause| unwrap(&api, cause))?;
            let reply = api.send_async(HttpRequest::from_parts(head, body.to_bytes()));
            Ok::<_, Error>(reply.await?.map(Full::new))
        }
    });
    let Ok(octocrab) = OctocrabBuilder::new_empty()
        .with_service(service)
        .with_layer(&BaseUriLayer::new(root))
        .with_layer(&ExtraHeadersLayer::new(Arc::new(headers)))
        .with_auth(AuthState::None)
        .build();
    Ok(octocrab)
}

/// Takes our own error back out of octocrab's.
fn unwrap(api: &Api, error: octocrab::Error) -> Error {
    let cause = std::error::Error::source(&error);
    match cause.and_then(|cause| cause.downcast_ref::<Error>()) {
        Some(ours) => ours.clone(),
        None => api.unsendable(&cause.unwrap_or(&error)),
    }
}
