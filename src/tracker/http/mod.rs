//! The one HTTP stack, under every adapter.
//!
//! [`Network`] moves bytes before a deadline. [`Api`] is one server: its token,
//! its redirects and its rate limit. Nothing starts until the first request.

mod api;
mod network;
mod pages;
mod rate_limit;
mod refusal;

pub use api::Api;
pub use network::{Network, RequestLog, is_loopback};
pub use pages::{PAGE_SIZE, Page, all_pages, pages_until};
pub use refusal::{is_denial, retired_api};

/// A request with its whole body.
pub type HttpRequest = http::Request<bytes::Bytes>;

/// A reply with its whole body.
pub type Reply = http::Response<bytes::Bytes>;
