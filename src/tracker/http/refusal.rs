//! Turns a status that is no success into an error that blames the right party.
//!
//! A refusal is temporary, or is about the text that was sent, or is about the issue or project that
//! it was sent to. The outbox tells these apart by the error's kind.

use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde_json::Value;

use super::Reply;
use crate::error::{Error, Kind};
use crate::text::{clip, one_line, printable};
use crate::tracker::site::Site;
use crate::tracker::token::Lookup;

/// Whether a request changes anything. [`Api`](super::Api) attaches it to the reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequestKind {
    Read,
    Write,
}

fn answers_a_write(reply: &Reply) -> bool {
    reply.extensions().get() == Some(&RequestKind::Write)
}

/// Whether the reply is a web page. No API sends one, so it is from something in between.
fn is_web_page(reply: &Reply) -> bool {
    let kind = reply.headers().get(CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"))
        && !reply.body().trim_ascii().is_empty()
        && serde_json::from_slice::<Value>(reply.body()).is_err()
}

/// Whether the asker may not do this, or may not know that the thing exists.
pub fn is_denial(reply: &Reply) -> bool {
    matches!(reply.status().as_u16(), 401 | 403 | 404)
}

/// Returns the error for the statuses that mean the same whatever was asked.
pub fn of_any_request(reply: &Reply, site: &Site, lookup: &Lookup) -> Option<Error> {
    let said = || quote(reply, lookup);
    let says = |words| reason(reply).to_lowercase().contains(words);
    Some(match (reply.status().as_u16(), &lookup.token) {
        (401, Some(token)) => Error::new(
            Kind::Token,
            format!(
                "{site} refused the token from {} ({})",
                token.source,
                said()
            ),
            token.source.renewal(site),
        ),
        (200..300, _) if is_web_page(reply) => Error::new(
            Kind::Server,
            format!("{site} sent a web page in place of its API's reply"),
            "sign in to the network if it asks, and check that `api_url` names the API with its path",
        ),
        (403, _) if is_web_page(reply) && answers_a_write(reply) => Error::new(
            Kind::Rejected,
            format!(
                "a firewall in front of {site} rejected the text ({})",
                said()
            ),
            "ask the server's administrator what the firewall objects to",
        ),
        (403, _) if is_web_page(reply) => Error::new(
            Kind::Unreachable,
            format!(
                "a firewall in front of {site} turned the request away ({})",
                said()
            ),
            "connect from a network that it allows",
        ),
        (400, _) if says("x-github-api-version") => retired_api(site),
        // GitHub's two complaints about haste, which it words as failed validations.
        (403 | 422, _) if says("submitted too quickly") => Error::new(
            Kind::RateLimited,
            format!("{site} wants a pause between posts ({})", said()),
            "wait a minute",
        ),
        (422, _) if says("could not resolve to a node") => Error::new(
            Kind::Server,
            format!(
                "{site} does not know its newest issue everywhere yet ({})",
                said()
            ),
            "try again in a moment",
        ),
        (407, _) => Error::new(
            Kind::Unreachable,
            format!("the network's proxy wants a login before it reaches {site}"),
            "put the user and password in the proxy's URL",
        ),
        (408 | 500.., _) => Error::new(
            Kind::Server,
            format!("{site} had a server error ({})", said()),
            "try again later",
        ),
        _ => return None,
    })
}

pub fn retired_api(site: &Site) -> Error {
    Error::new(
        Kind::Config,
        format!("{site} does not serve the version of its API that this ckpt-issue uses"),
        "upgrade ckpt-issue",
    )
}

/// Returns the error for a refusal of `subject`, such as "issue 7 of acme/api".
pub fn of_subject(reply: &Reply, subject: &str, site: &Site, lookup: &Lookup) -> Error {
    let said = quote(reply, lookup);
    let reason = reason(reply).to_lowercase();
    let says = |words: &[&str]| {
        let mut all = reason.split(|c: char| !c.is_alphabetic());
        all.any(|word| words.contains(&word))
    };
    let is_shut = reply.status() == StatusCode::LOCKED || says(&["locked", "archived", "disabled"]);
    let is_full = reason.contains("maximum number of comments")
        || reason.contains("commenting is disabled on issues with more than");
    let (kind, message, hint) = match (reply.status().as_u16(), &lookup.token) {
        (400 | 403 | 422, _) if is_full => (
            Kind::Full,
            format!("{subject} takes no more comments ({said})"),
            "go on in another with `ckpt-issue save --new`".to_owned(),
        ),
        (403 | 410 | 422 | 423, _) if is_shut => (
            Kind::Closed,
            format!("{subject} is closed to changes ({said})"),
            "have it opened on the tracker, or choose another with `--issue` or `--new`".to_owned(),
        ),
        (410, _) => (
            Kind::NotAnIssue,
            format!("{subject} was deleted"),
            "name another issue, or start one with `ckpt-issue save --new`".to_owned(),
        ),
        (404, _) => (
            Kind::NotFound,
            format!("{subject} was not found on {site}"),
            "check the name, and that your token may read it".to_owned(),
        ),
        // GitLab redirects the reads of a renamed project, and answers its writes so.
        (405, _) if says(&["moved"]) => (
            Kind::NotFound,
            format!("{subject} has moved ({said})"),
            "name the project as it is called today, with `ckpt-issue init --project`".to_owned(),
        ),
        (401 | 403, None) => return lookup.missing(site),
        (403, Some(token)) => (
            Kind::Token,
            format!(
                "the token from {} has no right to {subject} ({said})",
                token.source
            ),
            "give the token read and write access to issues, and authorize it for SSO".to_owned(),
        ),
        (400..500, _) if answers_a_write(reply) => (
            Kind::Rejected,
            format!("{site} rejected the text for {subject} ({said})"),
            "try other words".to_owned(),
        ),
        _ => (
            Kind::Failure,
            format!("{site} rejected the request for {subject} ({said})"),
            "run the command with `-v` to see the request".to_owned(),
        ),
    };
    Error::new(kind, message, hint)
}

/// Returns the server's own words, if its reply is a JSON error.
pub fn reason(reply: &Reply) -> String {
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let parts =
        ["/message", "/error"]
            .into_iter()
            .filter_map(|pointer| match body.pointer(pointer)? {
                Value::String(text) => Some(text.clone()),
                Value::Null => None,
                other => Some(other.to_string()),
            });
    // GitHub's `errors` is a list of objects, a list of strings, or one string.
    let detail = ["/errors/0/message", "/errors/0", "/errors"]
        .into_iter()
        .find_map(|pointer| body.pointer(pointer)?.as_str());
    let parts = parts.chain(detail.map(str::to_owned));
    parts.collect::<Vec<_>>().join(": ")
}

/// Returns the status and the reason, fit for a terminal. A server may echo the token.
fn quote(reply: &Reply, lookup: &Lookup) -> String {
    let mut reason = reason(reply);
    if let Some(token) = &lookup.token {
        reason = reason.replace(token.expose(), "[token]");
    }
    let (status, reason) = (reply.status().as_u16(), one_line(&reason));
    let reason = reason.trim_start_matches(&format!("{status} "));
    if reason.is_empty() {
        return format!("HTTP {status}");
    }
    format!("HTTP {status}: {}", printable(&clip(reason, 200)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::tracker::token::{Token, TokenSource};

    fn error(status: u16, message: &str) -> Error {
        let body = serde_json::json!({ "message": message }).to_string();
        let reply = http::Response::builder()
            .status(status)
            .extension(RequestKind::Write);
        let reply = reply.body(body.into()).unwrap();
        let site = Site::parse("forge.example").unwrap();
        let lookup = Lookup::of(Token::new(TokenSource::Input, "made-up-value"));
        of_any_request(&reply, &site, &lookup)
            .unwrap_or_else(|| of_subject(&reply, "issue 7", &site, &lookup))
    }

    #[rstest]
    #[case(401, "Bad credentials", Kind::Token)]
    #[case(403, "Resource not accessible by integration", Kind::Token)]
    #[case(403, "Your account is blocked", Kind::Token)]
    #[case(403, "Unable to create comment because issue is locked.", Kind::Closed)]
    #[case(403, "Repository was archived so is read-only.", Kind::Closed)]
    #[case(404, "Not Found", Kind::NotFound)]
    #[case(410, "This issue was deleted", Kind::NotAnIssue)]
    #[case(410, "Issues are disabled for this repo", Kind::Closed)]
    #[case(400, "X-GitHub-API-Version names no supported version", Kind::Config)]
    #[case(400, "Maximum number of comments exceeded", Kind::Full)]
    #[case(409, "Solve the captcha", Kind::Rejected)]
    #[case(413, "", Kind::Rejected)]
    #[case(422, "Validation Failed", Kind::Rejected)]
    #[case(422, "was submitted too quickly", Kind::RateLimited)]
    #[case(423, "", Kind::Closed)]
    #[case(502, "", Kind::Server)]
    fn a_refusal_has_its_kind(#[case] status: u16, #[case] message: &str, #[case] kind: Kind) {
        assert_eq!(error(status, message).kind, kind);
    }

    #[test]
    fn the_servers_words_carry_no_token_and_no_escape() {
        assert_eq!(
            error(500, "bad made-up-value\n\x1b[2J").message,
            "forge.example had a server error (HTTP 500: bad [token] \\u{1b}[2J)"
        );
    }
}
