//! What the REST adapters share: reading replies, and putting lists in order.

use std::cmp::Reverse;

use http::StatusCode;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::ProjectInfo;
use super::http::{Api, Page, Reply, all_pages, is_denial, pages_until, retired_api};
use crate::error::{Error, Kind, Result};
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, IssueRef, Place, Query,
    Remote,
};
use crate::text::unify_line_ends;

/// A project, with the two switches that stop work on its issues.
pub struct ProjectState {
    pub project: ProjectInfo,
    pub archived: bool,
    pub has_issues: bool,
}

impl ProjectState {
    /// Returns the error for a project that takes no new issue or comment from anyone.
    fn closed_error(&self) -> Option<Error> {
        let (why, fix) = if !self.has_issues {
            ("has its issues turned off", "turn them on")
        } else if self.archived {
            ("is archived", "unarchive it")
        } else {
            return None;
        };
        Some(Error::new(
            Kind::Closed,
            format!("project {} {why}", self.project.path),
            format!("{fix}, or choose another project with `ckpt-issue init --project`"),
        ))
    }
}

/// An adapter's view of its project. The provided methods read its replies.
pub trait Rest: Sync {
    fn api(&self) -> &Api;

    fn remote(&self) -> &Remote;

    /// Fetches the project, reading the reply with [`Self::read_project`].
    fn state(&self) -> Result<ProjectState>;

    fn read_project<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        let (api, project) = (self.api(), &self.remote().project);
        if reply.status().is_success() {
            return api.decode(reply);
        }
        // No service says this of a project, only of the API itself.
        if reply.status() == StatusCode::GONE {
            return Err(retired_api(&api.site()));
        }
        if is_denial(reply) && !api.has_token()? {
            // To an anonymous reader, a private project and a missing one look alike.
            let mut error = api.lookup().missing(&api.site());
            error.message = format!("project {project} is private or missing, and {error}");
            return Err(error);
        }
        Err(api.refusal(reply, &format!("project {project}")))
    }

    /// Fails unless `reply` is a success. `id` is the issue that it is about, if any.
    fn check(&self, reply: &Reply, id: Option<&IssueId>) -> Result<()> {
        if reply.status().is_success() {
            return Ok(());
        }
        let project = &self.remote().project;
        let subject = match id {
            Some(id) => format!("issue {id} of {project}"),
            None => format!("the issue list of {project}"),
        };
        let error = self.api().refusal(reply, &subject);
        if !matches!(error.kind, Kind::Token | Kind::NotFound | Kind::NotAnIssue) {
            return Err(error);
        }
        // A bare 403, 404 or 410 may be about the project, so ask before blaming the issue or token.
        let state = self.state()?;
        // An archived project can still be read.
        let is_the_cause = !state.has_issues || reply.status() == StatusCode::FORBIDDEN;
        Err(state
            .closed_error()
            .filter(|_| is_the_cause)
            .unwrap_or(error))
    }

    /// Checks that the project takes issues, and that the token may create them. `post_untitled`
    /// asks for an issue with no title, and is given the project's present name.
    ///
    /// No service tells every kind of token what it may do. But each checks a request's rights
    /// before its content, so a complaint about the title means that the rights are there.
    fn probe_writing(&self, post_untitled: impl FnOnce(&str) -> Result<Reply>) -> Result<()> {
        let state = self.state()?;
        if let Some(error) = state.closed_error() {
            return Err(error);
        }
        let reply = post_untitled(&state.project.path)?;
        let (project, token) = (&self.remote().project, &self.api().lookup().token);
        match (reply.status().as_u16(), token) {
            (400 | 422, _) => Ok(()),
            // The project was just read, so a 404 too is about the token.
            (403 | 404, Some(token)) => Err(Error::new(
                Kind::Token,
                format!(
                    "the token from {} may read {project}, but not write its issues",
                    token.source
                ),
                "give the token read and write access to issues",
            )),
            _ => self.check(&reply, None),
        }
    }

    /// Like [`Self::check`], for a write that is dropped without the right to it.
    fn check_optional(&self, reply: &Reply, id: Option<&IssueId>) -> Result<()> {
        if is_denial(reply) || reply.status() == StatusCode::UNPROCESSABLE_ENTITY {
            return Ok(());
        }
        self.check(reply, id)
    }

    /// Like [`Self::check`], for the removal of what may be gone already.
    fn check_removal(&self, reply: &Reply, id: &IssueId) -> Result<()> {
        if reply.status() == StatusCode::NOT_FOUND {
            return Ok(());
        }
        self.check(reply, Some(id))
    }

    fn read<T: DeserializeOwned>(&self, reply: &Reply, id: Option<&IssueId>) -> Result<T> {
        self.check(reply, id)?;
        self.api().decode(reply)
    }

    /// Like [`Self::read`], for what the asker may not be allowed to know.
    fn read_if_allowed<T: DeserializeOwned>(&self, reply: &Reply) -> Result<Option<T>> {
        if is_denial(reply) {
            return Ok(None);
        }
        self.read(reply, None).map(Some)
    }

    fn read_page<T: DeserializeOwned>(
        &self,
        reply: &Reply,
        id: Option<&IssueId>,
    ) -> Result<Page<T>> {
        let items: Option<Vec<T>> = self.read(reply, id)?;
        Ok(Page::new(items.unwrap_or_default(), reply))
    }

    /// Returns the number of `id`; a local key names nothing on a server.
    fn number(&self, id: &IssueId) -> Result<u64> {
        id.number().ok_or_else(|| {
            let message = format!("{} has no issue {id}", self.remote().project);
            Error::new(Kind::NotFound, message, "name the issue by its number")
        })
    }

    fn pull_request(&self, id: &IssueId) -> Error {
        let message = format!("{id} is a pull request of {}", self.remote().project);
        Error::new(Kind::NotAnIssue, message, "name an issue instead")
    }
}

/// Returns the address of an issue that the server says is in `project` today.
pub fn address(remote: &Remote, project: Option<&str>, number: u64) -> IssueRef {
    let project = project.and_then(|path| super::locate::project_path(remote.service, path));
    IssueRef {
        place: Place::Remote(Remote {
            project: project.unwrap_or_else(|| remote.project.clone()),
            ..remote.clone()
        }),
        id: number.into(),
    }
}

/// Lists issues from pages that come newest first. `convert` drops what is no issue.
pub fn list_issues<T: Send>(
    query: &Query,
    fetch: impl Fn(usize) -> Result<Page<T>> + Sync,
    convert: impl Fn(T) -> Option<Issue> + Sync,
) -> Result<Vec<Issue>> {
    // A pull request stays as `None` for now, so that it counts towards the limit.
    let matching = |number| {
        let convert = |item| match convert(item) {
            Some(issue) if !query.matches(&issue) => None,
            kept => Some(kept),
        };
        Ok(fetch(number)?.filter_map(convert))
    };
    let listed = match query.limit {
        Some(limit) => pages_until(matching, |listed| listed.len() >= limit)?,
        None => all_pages(matching)?,
    };
    let mut issues: Vec<_> = listed.into_iter().flatten().collect();
    issues.sort_by_key(|issue| Reverse((issue.created, issue.at.id.number())));
    // An issue created meanwhile pushes another onto the next page as well.
    issues.dedup_by(|a, b| a.at == b.at);
    issues.truncate(query.limit.unwrap_or(usize::MAX));
    Ok(issues)
}

/// Orders comments by their ids, which only grow, and drops those before `from`.
pub fn in_order(comments: impl Iterator<Item = Comment>, from: Option<&Cursor>) -> Vec<Comment> {
    let first = from.map_or(0, |cursor| serial(&cursor.id));
    let mut comments: Vec<_> = comments.filter(|c| serial(&c.id) >= first).collect();
    comments.sort_by_key(|comment| serial(&comment.id));
    comments.dedup_by(|a, b| a.id == b.id);
    comments
}

/// Returns a comment's id as the server's number.
pub fn serial(id: &CommentId) -> u64 {
    id.0.parse().unwrap_or(0)
}

/// Returns a `since` that misses nothing made from `moment` on. The filter goes
/// by update time in whole seconds, and a later id can carry an earlier second.
pub fn since(moment: Timestamp) -> Timestamp {
    Timestamp::from_second(moment.as_second() - 2).unwrap_or(moment)
}

/// Returns the whole list of assignees after `change`, if it differs.
pub fn changed_assignees(issue: &Issue, change: &IssueChange) -> Option<Vec<Account>> {
    let mut assignees = issue.assignees.clone();
    assignees.retain(|who| change.unassign.as_ref() != Some(who));
    let added = change.assign.clone().filter(|who| !assignees.contains(who));
    assignees.extend(added);
    (assignees != issue.assignees).then_some(assignees)
}

/// Percent-encodes one segment of a path, or one value of a query.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Reads a field that may be null as its default.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    field: D,
) -> std::result::Result<T, D::Error> {
    Option::deserialize(field).map(Option::unwrap_or_default)
}

/// Reads a body that may be null, or have CRLF from an edit on the web.
pub fn body<'de, D: Deserializer<'de>>(field: D) -> std::result::Result<String, D::Error> {
    nullable(field).map(|text: String| unify_line_ends(&text).into_owned())
}

/// Whether a comment has changed since it was posted. Posting may set the two times a moment apart.
pub fn was_edited(created: Timestamp, updated: Option<Timestamp>) -> bool {
    updated.is_some_and(|updated| updated.duration_since(created).as_secs() >= 1)
}

/// An issue or a pull request, of which only the number matters.
#[derive(Deserialize)]
pub struct Numbered {
    pub number: u64,
}

/// A person, as any of the services sends one.
#[derive(Debug, Clone, Deserialize)]
pub struct User {
    pub id: Option<i64>,
    login: Option<String>,
    username: Option<String>,
}

impl User {
    /// Returns `None` for the "ghost" account, which servers show as the author in place of any
    /// deleted user.
    pub fn account(&self) -> Option<Account> {
        let login = self.login.as_ref().or(self.username.as_ref())?;
        (!login.is_empty() && !login.eq_ignore_ascii_case("ghost")).then(|| Account::new(login))
    }
}
