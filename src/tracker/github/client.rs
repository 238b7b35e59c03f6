//! Has octocrab form a request, and sends it through [`Api`].
//!
//! octocrab's own client retries writes, and its models reject nulls that
//! GitHub does send. So its handlers run against a service that only captures
//! the request, and never see a reply.

use std::sync::mpsc::{self, Sender};

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http_body_util::{BodyExt, Empty};
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};

use crate::error::{Error, Result};
use crate::tracker::http::{Api, HttpRequest, Reply};

/// Sends the request that `call` makes with one of octocrab's handlers.
pub fn send<T>(
    api: &Api,
    call: impl AsyncFnOnce(&Octocrab) -> octocrab::Result<T>,
) -> Result<Reply> {
    let request = api.block_on(async {
        let (sender, captured) = mpsc::channel();
        let outcome = call(&capturing(sender)).await;
        match (captured.try_recv(), outcome) {
            (Ok(request), _) => addressed(api, request).await,
            (_, Err(cause)) => Err(unformed(api, &cause)),
            (_, Ok(_)) => Err(api.unsendable(&"octocrab made no request")),
        }
    })?;
    api.send(request)
}

/// Sends a GraphQL query. Enterprise Server takes it beside the REST API's root, not below it.
pub fn query(api: &Api, query: &str) -> Result<Reply> {
    let url = api
        .url("graphql")
        .replace("/api/v3/graphql", "/api/graphql");
    let head = http::Request::post(url).header(CONTENT_TYPE, "application/json");
    let body = serde_json::json!({ "query": query }).to_string();
    api.send_query(&api.request(head, body.into_bytes())?)
}

/// Returns a client that hands its request to `sender`, and then fails.
fn capturing(sender: Sender<http::Request<OctoBody>>) -> Octocrab {
    let service = tower::service_fn(move |request| {
        let _caller_gone = sender.send(request);
        std::future::ready(Err::<http::Response<Empty<Bytes>>, _>("captured"))
    });
    let Ok(octocrab) = OctocrabBuilder::new_empty()
        .with_service(service)
        .with_auth(AuthState::None)
        .build();
    octocrab
}

/// Puts the API's root before the route, and names the version that `wire` reads.
async fn addressed(api: &Api, request: http::Request<OctoBody>) -> Result<HttpRequest> {
    let (formed, body) = request.into_parts();
    let mut head = http::Request::builder()
        .method(formed.method)
        .uri(api.url(formed.uri.to_string().trim_end_matches('?')))
        .header(ACCEPT, "application/vnd.github+json")
        .header("x-github-api-version", "2022-11-28");
    for (name, value) in &formed.headers {
        head = head.header(name, value);
    }
    let body = body.collect().await.map_err(|e| unformed(api, &e))?;
    api.request(head, body.to_bytes().into())
}

/// Reports the cause alone, because octocrab's own message carries a backtrace.
fn unformed(api: &Api, error: &octocrab::Error) -> Error {
    api.unsendable(&std::error::Error::source(error).unwrap_or(error))
}
