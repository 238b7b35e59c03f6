//! The `gitlab` crate's endpoints, on our HTTP stack.

use std::sync::Arc;

use gitlab::api::{self, ApiError, Endpoint, Query, RestClient};
use http::header::CONTENT_TYPE;
use url::Url;

use crate::error::{Error, Result};
use crate::tracker::http::{Api, Reply};

type ApiResult<T> = std::result::Result<T, ApiError<Error>>;

/// What an endpoint's builder returns.
pub trait Built {
    type Endpoint: Endpoint;

    fn endpoint(self, api: &Api) -> Result<Self::Endpoint>;
}

impl<E: Endpoint, F: std::fmt::Display> Built for std::result::Result<E, F> {
    type Endpoint = E;

    fn endpoint(self, api: &Api) -> Result<E> {
        self.map_err(|cause| api.unsendable(&cause))
    }
}

pub struct GitLabClient(pub Arc<Api>);

impl GitLabClient {
    pub fn send(&self, endpoint: impl Built) -> Result<Reply> {
        self.send_with(endpoint, &[])
    }

    /// Sends `endpoint` with more query parameters, such as a page's number.
    pub fn send_with(&self, endpoint: impl Built, more: &[(&str, String)]) -> Result<Reply> {
        let endpoint = endpoint.endpoint(&self.0)?;
        let reply = WholeReplyQuery { endpoint, more }.query(self);
        reply.map_err(|cause| match cause {
            ApiError::Client { source } => source,
            other => self.0.unsendable(&other),
        })
    }
}

impl RestClient for GitLabClient {
    type Error = Error;

    fn rest_endpoint(&self, endpoint: &str) -> ApiResult<Url> {
        Ok(Url::parse(&self.0.url(endpoint))?)
    }
}

impl api::Client for GitLabClient {
    fn rest(&self, head: http::request::Builder, body: Vec<u8>) -> ApiResult<Reply> {
        let request = self.0.request(head, body);
        request
            .and_then(|request| self.0.send(request))
            .map_err(ApiError::client)
    }
}

/// A query for the whole reply. The crate's own queries drop the headers, and so can only read
/// pages one after another.
struct WholeReplyQuery<'a, E> {
    endpoint: E,
    more: &'a [(&'a str, String)],
}

impl<E: Endpoint> Query<Reply, GitLabClient> for WholeReplyQuery<'_, E> {
    fn query(&self, client: &GitLabClient) -> ApiResult<Reply> {
        let mut url = client.rest_endpoint(&self.endpoint.endpoint())?;
        let mut parameters = self.endpoint.parameters();
        for (name, value) in self.more {
            parameters.push(*name, value.as_str());
        }
        parameters.add_to_url(&mut url);
        let head = http::Request::builder()
            .method(self.endpoint.method())
            .uri(url.as_str().trim_end_matches('?'));
        match self.endpoint.body()? {
            Some((mime, body)) => api::Client::rest(client, head.header(CONTENT_TYPE, mime), body),
            None => api::Client::rest(client, head, Vec::new()),
        }
    }
}
