//! GitHub: github.com, ghe.com and Enterprise Server.

mod client;
mod wire;

use std::sync::Arc;

use http::{Method, StatusCode};
use serde_json::{Map, Value, json};

use self::client::GitHubClient;
use super::http::{Api, PAGE_SIZE, all_pages};
use super::rest::{ProjectState, Rest, User, encode, with_query};
use super::{ProjectInfo, Tracker, Traits, rest};
use crate::error::Result;
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, NewIssue, Query, Remote,
};
use crate::system::parallel::each;

pub struct GitHub {
    client: GitHubClient,
    remote: Remote,
}

/// One request of an update. Labels and assignees have routes of their own,
/// which leave alone what others set meanwhile.
enum IssueEdit<'a> {
    Fields(Map<String, Value>),
    AddLabels(&'a [String]),
    RemoveLabel(&'a str),
    Assignee(Method, &'a Account),
}

impl GitHub {
    pub fn new(api: Arc<Api>, remote: Remote) -> Self {
        Self {
            client: GitHubClient::new(api),
            remote,
        }
    }

    fn route(&self, rest: &str) -> String {
        format!("/repos/{}{rest}", self.remote.project)
    }

    fn issue_route(&self, id: &IssueId, rest: &str) -> Result<String> {
        Ok(self.route(&format!("/issues/{}{rest}", self.number(id)?)))
    }

    fn apply(&self, id: &IssueId, edit: IssueEdit<'_>) -> Result<()> {
        let send = |method, rest: &str, body: Option<Value>| {
            let route = self.issue_route(id, rest)?;
            self.client.send(method, &route, body.as_ref())
        };
        let reply = match edit {
            IssueEdit::Fields(fields) => {
                return self.check(&send(Method::PATCH, "", Some(fields.into()))?, Some(id));
            }
            IssueEdit::AddLabels(names) => {
                send(Method::POST, "/labels", Some(json!({ "labels": names })))
            }
            IssueEdit::RemoveLabel(name) => {
                send(Method::DELETE, &format!("/labels/{}", encode(name)), None)
            }
            IssueEdit::Assignee(method, who) => {
                send(method, "/assignees", Some(json!({ "assignees": [who] })))
            }
        };
        self.check_optional(&reply?, Some(id))
    }
}

impl Rest for GitHub {
    fn api(&self) -> &Api {
        &self.client.api
    }

    fn remote(&self) -> &Remote {
        &self.remote
    }

    fn state(&self) -> Result<ProjectState> {
        let reply = self.client.get(&self.route(""))?;
        Ok(self.read_project::<wire::Repository>(&reply)?.into())
    }
}

impl Tracker for GitHub {
    fn traits(&self) -> Traits {
        Traits::server(Some(2500), 8)
    }

    fn me(&self) -> Result<Option<Account>> {
        let user: Option<User> = self.read_if_allowed(&self.client.get("/user")?)?;
        Ok(user.and_then(|user| user.account()))
    }

    fn project(&self) -> Result<ProjectInfo> {
        Ok(self.state()?.project)
    }

    fn can_write(&self, account: &Account) -> Result<bool> {
        let login = encode(account.as_str());
        if self.api().has_token()? {
            let route = self.route(&format!("/collaborators/{login}/permission"));
            let reply = self.client.get(&route)?;
            if let Some(wire::Permission { permission }) = self.read_if_allowed(&reply)? {
                return Ok(matches!(permission.as_deref(), Some("admin" | "write")));
            }
        }
        // Any reader may ask who can be assigned: writers, and organization
        // members with access. Unlike the check on an issue, a comment earns no place here.
        let reply = self
            .client
            .get(&self.route(&format!("/assignees/{login}")))?;
        Ok(reply.status() == StatusCode::NO_CONTENT)
    }

    fn issue(&self, id: &IssueId) -> Result<Issue> {
        let reply = self.client.get(&self.issue_route(id, "")?)?;
        let issue: wire::Issue = self.read(&reply, Some(id))?;
        issue
            .convert(&self.remote)
            .ok_or_else(|| self.pull_request(id))
    }

    fn issues(&self, query: &Query) -> Result<Vec<Issue>> {
        let state = if query.include_closed { "all" } else { "open" };
        let fetch = |page: usize| {
            let parameters = [
                ("state", Some(state.to_owned())),
                ("labels", Some(query.labels.join(","))),
                ("creator", query.author.as_ref().map(Account::to_string)),
                ("since", query.created_since.map(rest::since)),
                ("per_page", Some(PAGE_SIZE.to_string())),
                ("page", Some(page.to_string())),
            ];
            let route = with_query(&self.route("/issues"), &parameters);
            self.read_page(&self.client.get(&route)?, None)
        };
        rest::list_issues(query, fetch, |issue: wire::Issue| {
            issue.convert(&self.remote)
        })
    }

    fn create_issue(&self, issue: &NewIssue) -> Result<Issue> {
        let post = |assignees: &[Account]| {
            let body = json!({
                "title": issue.title,
                "body": issue.body,
                "labels": issue.labels,
                "assignees": assignees,
            });
            self.client
                .send(Method::POST, &self.route("/issues"), Some(&body))
        };
        let mut reply = post(issue.assignee.as_slice())?;
        // An account that cannot be assigned fails validation, and nothing is created.
        if reply.status() == StatusCode::UNPROCESSABLE_ENTITY && issue.assignee.is_some() {
            reply = post(&[])?;
        }
        let created: wire::Issue = self.read(&reply, None)?;
        created
            .convert(&self.remote)
            .ok_or_else(|| self.pull_request(&issue.key))
    }

    fn update_issue(&self, issue: &Issue, change: &IssueChange) -> Result<()> {
        let fields = rest::changed_fields(change);
        let removals = change.remove_labels.iter();
        let unassign = change.unassign.as_ref();
        let edits = [
            (!fields.is_empty()).then_some(IssueEdit::Fields(fields)),
            (!change.add_labels.is_empty()).then_some(IssueEdit::AddLabels(&change.add_labels)),
            (change.assign.as_ref()).map(|who| IssueEdit::Assignee(Method::POST, who)),
            unassign
                .filter(|_| change.unassign != change.assign)
                .map(|who| IssueEdit::Assignee(Method::DELETE, who)),
        ];
        let edits = edits.into_iter().flatten();
        let edits = edits.chain(removals.map(|name| IssueEdit::RemoveLabel(name)));
        each(edits, |edit| self.apply(&issue.at.id, edit))
            .into_iter()
            .collect()
    }

    fn comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>> {
        let route = self.issue_route(id, "/comments")?;
        let comments: Vec<wire::Comment> = all_pages(|page| {
            let parameters = [
                ("since", from.map(|cursor| rest::since(cursor.created))),
                ("per_page", Some(PAGE_SIZE.to_string())),
                ("page", Some(page.to_string())),
            ];
            let reply = self.client.get(&with_query(&route, &parameters))?;
            self.read_page(&reply, Some(id))
        })?;
        Ok(rest::in_order(comments.into_iter().map(Into::into), from))
    }

    fn add_comment(&self, id: &IssueId, body: &str) -> Result<Comment> {
        let (route, body) = (self.issue_route(id, "/comments")?, json!({ "body": body }));
        let reply = self.client.send(Method::POST, &route, Some(&body))?;
        Ok(self.read::<wire::Comment>(&reply, Some(id))?.into())
    }

    fn delete_comment(&self, id: &IssueId, comment: &CommentId) -> Result<()> {
        let route = self.route(&format!("/issues/comments/{}", rest::serial(comment)));
        self.check_removal(&self.client.send(Method::DELETE, &route, None)?, id)
    }
}
