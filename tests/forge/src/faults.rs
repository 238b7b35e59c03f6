//! The ways a request can go wrong, and which requests they strike.

use serde::Deserialize;

use crate::wire::Request;

/// A count of requests that never runs out.
pub const ALWAYS: usize = usize::MAX;

/// Chooses requests, in the same words for both services.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum On {
    Any,
    Reads,
    Writes,
    CreateIssue,
    GetIssue,
    UpdateIssue,
    ListIssues,
    AddComment,
    ListComments,
    /// A method, or `*`, and a part of the path and query.
    Route(String, String),
    /// A write whose body holds this word.
    Sending(String),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Answers with this status and changes nothing.
    Fail(u16),
    /// Does the work, then answers with this status.
    FailAfter(u16),
    /// Closes the connection and changes nothing.
    DropRequest,
    /// Does the work, then closes the connection.
    DropReply,
    /// Never answers and changes nothing.
    Hang,
    /// Does the work and never answers.
    HangAfter,
    /// Does the work and answers this many milliseconds late.
    DelayMs(u64),
    /// The quota is spent, and resets in this many seconds. GitHub answers 403 without
    /// `retry-after`; GitLab answers 429.
    RateLimit(u64),
    /// Too many requests at once: 429, with this many seconds in `retry-after`.
    Throttle(u64),
    /// Answers 307, naming the same path under this origin.
    Redirect(String),
    /// Answers with this status and HTML, as a gateway or a sign-in page does.
    Html(u16, String),
    /// Refuses the text for good: GitLab's spam check answers 400, and GitHub's validation 422.
    Spam,
    /// GitHub's 422 with these words among its `errors`. It changes nothing.
    Invalid(String),
}

impl On {
    pub fn route(method: &str, part: &str) -> Self {
        Self::Route(method.into(), part.into())
    }

    pub fn matches(&self, request: &Request) -> bool {
        let method = request.method.as_str();
        let tail: Vec<_> = request.path.rsplit('/').take(3).collect();
        let issues = matches!(tail[..], ["issues", ..]);
        let issue = matches!(tail[..], [number, "issues", ..] if number.parse::<u64>().is_ok());
        let comments = matches!(tail[..], ["comments" | "notes", _, "issues"]);
        match self {
            Self::Any => true,
            Self::Reads => !request.is_write(),
            Self::Writes => request.is_write(),
            Self::CreateIssue => issues && method == "POST",
            Self::GetIssue => issue && method == "GET",
            Self::UpdateIssue => issue && matches!(method, "PATCH" | "PUT"),
            Self::ListIssues => issues && method == "GET",
            Self::AddComment => comments && method == "POST",
            Self::ListComments => comments && method == "GET",
            Self::Sending(word) => request.is_write() && request.body.contains(word),
            Self::Route(wanted, part) => {
                (wanted == "*" || wanted == method) && request.target().contains(part)
            }
        }
    }
}

/// Faults that have yet to strike, in the order they were given.
#[derive(Default)]
pub struct Faults(Vec<(On, Fault, usize)>);

impl Faults {
    pub fn add(&mut self, on: On, fault: Fault, times: usize) {
        self.0.push((on, fault, times));
    }

    pub fn take(&mut self, request: &Request) -> Option<Fault> {
        let (_, fault, times) = self
            .0
            .iter_mut()
            .find(|(on, _, times)| *times > 0 && on.matches(request))?;
        *times -= 1;
        Some(fault.clone())
    }
}
