//! Gitea and Forgejo, which share an API.

mod labels;
mod wire;

use std::sync::{Arc, Mutex};

use http::header::CONTENT_TYPE;
use http::{Method, StatusCode};
use serde_json::{Map, Value, json};

use super::http::{Api, PAGE_SIZE, Page, Reply, all_pages};
use super::rest::{Numbered, ProjectState, Rest, User, encode};
use super::{ProjectInfo, Tracker, Traits, rest};
use crate::error::{Kind, Result};
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, NewIssue, Query, Remote,
};
use crate::system::parallel::{both, each};

pub struct Gitea {
    api: Arc<Api>,
    remote: Remote,
    labels: Mutex<Vec<wire::Label>>,
}

impl Gitea {
    pub fn new(api: Arc<Api>, remote: Remote) -> Self {
        Self {
            api,
            remote,
            labels: Mutex::default(),
        }
    }

    fn call(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Reply> {
        let mut head = http::Request::builder().method(method);
        if body.is_some() {
            head = head.header(CONTENT_TYPE, "application/json");
        }
        let body = body.map(Value::to_string).unwrap_or_default();
        let head = head.uri(self.api.url(route));
        self.api.send(self.api.request(head, body.into_bytes())?)
    }

    /// Sends a request to a route of the repository.
    fn send(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Reply> {
        let route = format!("repos/{}{route}", self.remote.project);
        self.call(method, &route, body)
    }

    fn get(&self, route: &str) -> Result<Reply> {
        self.send(Method::GET, route, None)
    }

    fn issue_route(&self, id: &IssueId, rest: &str) -> Result<String> {
        Ok(format!("/issues/{}{rest}", self.number(id)?))
    }

    fn read_issue(&self, reply: &Reply, id: Option<&IssueId>) -> Result<Option<Issue>> {
        let issue: wire::Issue = self.read(reply, id)?;
        self.seen_labels().extend_from_slice(&issue.labels);
        Ok(issue.convert(&self.remote))
    }

    /// Turns a server error into "not found" if the issue does not exist, as the comment routes
    /// answer 500 for that.
    fn explain_missing<T>(&self, id: &IssueId, outcome: Result<T>) -> Result<T> {
        if outcome
            .as_ref()
            .is_err_and(|error| error.kind == Kind::Server)
            && let Err(cause) = self.issue(id)
            && cause.kind == Kind::NotFound
        {
            return Err(cause);
        }
        outcome
    }

    fn list(&self, query: &Query, labels: &[String]) -> Result<Vec<Issue>> {
        rest::list_issues(
            query,
            |page| self.list_page(query, labels, page),
            |issue| issue.convert(&self.remote),
        )
    }

    fn list_page(&self, query: &Query, labels: &[String], n: usize) -> Result<Page<wire::Issue>> {
        let state = if query.include_closed { "all" } else { "open" };
        let parameters = [
            ("type", Some("issues".to_owned())),
            ("state", Some(state.to_owned())),
            ("labels", Some(labels.join(","))),
            ("created_by", query.author.as_ref().map(Account::to_string)),
            (
                "since",
                query.created_since.map(|t| rest::since(t).to_string()),
            ),
            ("limit", Some(PAGE_SIZE.to_string())),
            ("page", Some(n.to_string())),
        ];
        self.read_page(&self.get(&with_query("/issues", &parameters))?, None)
    }

    /// What a reader with no token can know: the owner writes, and so does
    /// anyone assigned to an issue, since Gitea assigns writers only.
    fn is_visibly_a_writer(&self, account: &Account) -> Result<bool> {
        let login = encode(account.as_str());
        let route = format!("/issues?type=issues&state=all&limit=1&assigned_by={login}");
        let (project, assigned) = both(|| self.project(), || self.get(&route));
        let issues: Vec<wire::Issue> = self.read_if_allowed(&assigned?)?.unwrap_or_default();
        Ok(project?.path.split('/').next() == Some(account.as_str())
            || issues
                .iter()
                .any(|issue| includes(&issue.assignees, account)))
    }

    fn edit_fields(&self, issue: &Issue, change: &IssueChange) -> Result<()> {
        let id = &issue.at.id;
        let mut fields = changed_fields(change);
        let is_required = !fields.is_empty();
        if let Some(assignees) = rest::changed_assignees(issue, change) {
            fields.insert("assignees".to_owned(), json!(assignees));
        }
        if fields.is_empty() {
            return Ok(());
        }
        let route = self.issue_route(id, "")?;
        let reply = self.send(Method::PATCH, &route, Some(&fields.into()))?;
        if is_required {
            self.check(&reply, Some(id))
        } else {
            self.check_optional(&reply, Some(id))
        }
    }

    fn edit_labels(&self, issue: &Issue, change: &IssueChange) -> Result<()> {
        let route = self.issue_route(&issue.at.id, "/labels")?;
        let removed = change.remove_labels.iter();
        let removed: Vec<_> = removed.filter(|name| issue.has_label(name)).collect();
        let removed = self.known_label_ids(&removed)?.into_iter();
        let mut requests: Vec<_> = removed
            .map(|label| (Method::DELETE, format!("{route}/{label}"), None))
            .collect();
        let added = self.label_ids(&change.add_labels)?;
        if !added.is_empty() {
            requests.push((Method::POST, route, Some(json!({ "labels": added }))));
        }
        let outcomes = each(requests, |(method, route, body)| {
            let reply = self.send(method, &route, body.as_ref())?;
            self.check_optional(&reply, Some(&issue.at.id))
        });
        outcomes.into_iter().collect()
    }
}

fn includes(users: &[User], account: &Account) -> bool {
    users.iter().any(|u| u.account().as_ref() == Some(account))
}

impl Rest for Gitea {
    fn api(&self) -> &Api {
        &self.api
    }

    fn remote(&self) -> &Remote {
        &self.remote
    }

    fn state(&self) -> Result<ProjectState> {
        let repository: wire::Repository = self.read_project(&self.get("")?)?;
        Ok(repository.into())
    }
}

impl Tracker for Gitea {
    fn traits(&self) -> Traits {
        // Many servers are one small machine with SQLite.
        Traits::server(None, 4)
    }

    fn me(&self) -> Result<Option<Account>> {
        let user: Option<User> = self.read_if_allowed(&self.call(Method::GET, "user", None)?)?;
        Ok(user.and_then(|user| user.account()))
    }

    fn is_bot(&self, account: &Account) -> bool {
        matches!(account.as_str(), "gitea-actions" | "forgejo-actions")
    }

    fn project(&self) -> Result<ProjectInfo> {
        Ok(self.state()?.project)
    }

    fn check_writable(&self) -> Result<()> {
        self.probe_writing(|_| self.send(Method::POST, "/issues", Some(&json!({ "title": "" }))))
    }

    fn can_write(&self, account: &Account) -> Result<bool> {
        if !self.api.has_token()? {
            return self.is_visibly_a_writer(account);
        }
        // The exact answer is for administrators. Others may ask who can be assigned.
        let route = format!("/collaborators/{}/permission", encode(account.as_str()));
        let (exact, assignable) = both(|| self.get(&route), || self.get("/assignees"));
        if let Some(wire::Permission { permission }) = self.read_if_allowed(&exact?)? {
            let permission = permission.as_deref();
            return Ok(matches!(permission, Some("owner" | "admin" | "write")));
        }
        let users: Vec<User> = self.read_if_allowed(&assignable?)?.unwrap_or_default();
        Ok(includes(&users, account))
    }

    fn issue(&self, id: &IssueId) -> Result<Issue> {
        self.read_issue(&self.get(&self.issue_route(id, "")?)?, Some(id))?
            .ok_or_else(|| self.pull_request(id))
    }

    fn issues(&self, query: &Query) -> Result<Vec<Issue>> {
        if query.labels.is_empty() {
            return self.list(query, &[]);
        }
        // The filter matches everything for an unknown name, and nothing for a repeated one.
        let (labels, first) = both(
            || self.fetch_labels(),
            || self.list_page(query, &query.labels, 1),
        );
        let (labels, first) = (labels?, first?);
        let uses = |name: &String| labels::ids_named(&labels, name).len();
        if query.labels.iter().any(|name| uses(name) == 0) {
            return Ok(Vec::new());
        }
        if query.labels.iter().any(|name| uses(name) > 1) {
            return self.list(query, &[]);
        }
        let fetch = |page| match page {
            1 => Ok(first.clone()),
            _ => self.list_page(query, &query.labels, page),
        };
        rest::list_issues(query, fetch, |issue| issue.convert(&self.remote))
    }

    fn last_number(&self) -> Result<u64> {
        let newest: Vec<Numbered> = self.read(&self.get("/issues?state=all&limit=1")?, None)?;
        Ok(newest.first().map_or(0, |item| item.number))
    }

    fn create_issue(&self, issue: &NewIssue) -> Result<Issue> {
        let labels = self.label_ids(&issue.labels)?;
        let post = |assignees: &[Account]| {
            let body = json!({
                "title": issue.title,
                "body": issue.body,
                "labels": labels,
                "assignees": assignees,
            });
            self.send(Method::POST, "/issues", Some(&body))
        };
        let mut reply = post(issue.assignee.as_slice())?;
        // An account that cannot be assigned fails validation, and nothing is created.
        if reply.status() == StatusCode::UNPROCESSABLE_ENTITY && issue.assignee.is_some() {
            reply = post(&[])?;
        }
        self.read_issue(&reply, None)?
            .ok_or_else(|| self.pull_request(&issue.key))
    }

    fn update_issue(&self, issue: &Issue, change: &IssueChange) -> Result<()> {
        let (fields, labels) = both(
            || self.edit_fields(issue, change),
            || self.edit_labels(issue, change),
        );
        fields.and(labels)
    }

    fn comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>> {
        // Gitea sends them all at once; the headers would tell of a server that does not.
        let route = self.issue_route(id, "/comments")?;
        let comments = all_pages::<wire::Comment>(|page| {
            let parameters = [
                (
                    "since",
                    from.map(|cursor| rest::since(cursor.created).to_string()),
                ),
                ("page", Some(page.to_string())),
            ];
            self.read_page(&self.get(&with_query(&route, &parameters))?, Some(id))
        });
        let comments = self.explain_missing(id, comments)?;
        Ok(rest::in_order(comments.into_iter().map(Into::into), from))
    }

    fn add_comment(&self, id: &IssueId, body: &str) -> Result<Comment> {
        let route = self.issue_route(id, "/comments")?;
        let reply = self.send(Method::POST, &route, Some(&json!({ "body": body })));
        let reply = self.explain_missing(id, reply)?;
        Ok(self.read::<wire::Comment>(&reply, Some(id))?.into())
    }

    fn edit_comment(&self, id: &IssueId, comment: &CommentId, body: &str) -> Result<()> {
        let route = format!("/issues/comments/{}", rest::serial(comment));
        self.check(
            &self.send(Method::PATCH, &route, Some(&json!({ "body": body })))?,
            Some(id),
        )
    }

    fn delete_comment(&self, id: &IssueId, comment: &CommentId) -> Result<()> {
        let route = format!("/issues/comments/{}", rest::serial(comment));
        self.check_removal(&self.send(Method::DELETE, &route, None)?, id)
    }
}

/// Returns the title, body and state that `change` sets.
fn changed_fields(change: &IssueChange) -> Map<String, Value> {
    let fields = [
        ("title", change.title.as_deref()),
        ("body", change.body.as_deref()),
        ("state", change.close.then_some("closed")),
    ];
    let set = |(name, value): (&str, Option<&str>)| Some((name.to_owned(), value?.into()));
    fields.into_iter().filter_map(set).collect()
}

/// Appends a query to `route`, leaving out the parameters that have no value.
fn with_query(route: &str, parameters: &[(&str, Option<String>)]) -> String {
    let pairs: Vec<_> = parameters
        .iter()
        .filter_map(|(name, value)| Some((name, value.as_ref().filter(|v| !v.is_empty())?)))
        .map(|(name, value)| format!("{name}={}", encode(value)))
        .collect();
    format!("{route}?{}", pairs.join("&"))
}
