//! GitHub: github.com, ghe.com and Enterprise Server.

mod client;
mod wire;

use std::sync::Arc;

use http::StatusCode;
use octocrab::issues::IssueHandler;
use octocrab::models::IssueState;
use octocrab::params::State;
use octocrab::repos::RepoHandler;

use super::http::{Api, PAGE_SIZE, Reply, all_pages};
use super::rest::{Numbered, ProjectState, Rest, User, encode};
use super::{ProjectInfo, Tracker, Traits, rest};
use crate::error::Result;
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, NewIssue, Query, Remote,
};
use crate::system::parallel::each;

const PER_PAGE: u8 = PAGE_SIZE as u8;

pub struct GitHub {
    api: Arc<Api>,
    remote: Remote,
}

/// One request of an update. Labels and assignees have routes of their own,
/// which leave alone what others set meanwhile.
enum IssueEdit<'a> {
    Fields(&'a IssueChange),
    AddLabels(&'a [String]),
    RemoveLabel(&'a str),
    Assign(&'a Account),
    Unassign(&'a Account),
}

impl GitHub {
    pub fn new(api: Arc<Api>, remote: Remote) -> Self {
        Self { api, remote }
    }

    fn owner_and_name(&self) -> (&str, &str) {
        let project = &self.remote.project;
        project.split_once('/').unwrap_or((project, ""))
    }

    /// Sends the request that `call` makes about the repository.
    fn on_repo<T>(
        &self,
        call: impl AsyncFnOnce(RepoHandler<'_>) -> octocrab::Result<T>,
    ) -> Result<Reply> {
        let (owner, name) = self.owner_and_name();
        client::send(&self.api, async |github| {
            call(github.repos(owner, name)).await
        })
    }

    /// Sends the request that `call` makes about the repository's issues.
    fn on_issues<T>(
        &self,
        call: impl AsyncFnOnce(IssueHandler<'_>) -> octocrab::Result<T>,
    ) -> Result<Reply> {
        let (owner, name) = self.owner_and_name();
        client::send(&self.api, async |github| {
            call(github.issues(owner, name)).await
        })
    }

    fn apply(&self, id: &IssueId, edit: IssueEdit<'_>) -> Result<()> {
        let number = self.number(id)?;
        let reply = match edit {
            IssueEdit::Fields(change) => {
                return self.check(&self.set_fields(number, change)?, Some(id));
            }
            IssueEdit::AddLabels(names) => {
                self.on_issues(async |issues| issues.add_labels(number, names).await)
            }
            IssueEdit::RemoveLabel(name) => {
                self.on_issues(async |issues| issues.remove_label(number, name).await)
            }
            IssueEdit::Assign(who) => {
                self.on_issues(async |issues| issues.add_assignees(number, &[who.as_str()]).await)
            }
            IssueEdit::Unassign(who) => self
                .on_issues(async |issues| issues.remove_assignees(number, &[who.as_str()]).await),
        };
        self.check_optional(&reply?, Some(id))
    }

    fn set_fields(&self, number: u64, change: &IssueChange) -> Result<Reply> {
        self.on_issues(async |issues| {
            let mut update = issues.update(number);
            if let Some(title) = &change.title {
                update = update.title(title);
            }
            if let Some(body) = &change.body {
                update = update.body(body);
            }
            if change.close {
                update = update.state(IssueState::Closed);
            }
            update.send().await
        })
    }

    fn list_page(&self, query: &Query, page: usize) -> Result<Reply> {
        let state = if query.include_closed {
            State::All
        } else {
            State::Open
        };
        self.on_issues(async |issues| {
            let mut list = issues.list().state(state);
            if !query.labels.is_empty() {
                list = list.labels(&query.labels);
            }
            if let Some(author) = &query.author {
                list = list.creator(author.as_str());
            }
            if let Some(moment) = query.created_since {
                list = list.since(rest::since(moment));
            }
            list.per_page(PER_PAGE).page(page as u32).send().await
        })
    }
}

impl Rest for GitHub {
    fn api(&self) -> &Api {
        &self.api
    }

    fn remote(&self) -> &Remote {
        &self.remote
    }

    fn state(&self) -> Result<ProjectState> {
        let reply = self.on_repo(async |repo| repo.get().await)?;
        Ok(self.read_project::<wire::Repository>(&reply)?.into())
    }
}

impl Tracker for GitHub {
    fn traits(&self) -> Traits {
        Traits::server(Some(2500), 8)
    }

    fn me(&self) -> Result<Option<Account>> {
        let reply = client::send(&self.api, async |github| github.current().user().await)?;
        let mut user: Option<User> = self.read_if_allowed(&reply)?;
        // That route is closed to an app's installation, such as a job of GitHub Actions.
        if user.is_none() && self.api.has_token()? {
            let reply = client::query(&self.api, "{ viewer { login } }")?;
            user = self
                .read_if_allowed(&reply)?
                .and_then(wire::ViewerReply::viewer);
        }
        Ok(user.and_then(|user| user.account()))
    }

    fn is_bot(&self, account: &Account) -> bool {
        account.as_str().ends_with("[bot]")
    }

    fn project(&self) -> Result<ProjectInfo> {
        Ok(self.state()?.project)
    }

    fn check_writable(&self) -> Result<()> {
        self.probe_writing(|_| self.on_issues(async |issues| issues.create("").send().await))
    }

    fn can_write(&self, account: &Account) -> Result<bool> {
        let login = encode(account.as_str());
        if self.api().has_token()? {
            let reply =
                self.on_repo(async |repo| repo.get_contributor_permission(&login).send().await)?;
            if let Some(wire::Permission { permission }) = self.read_if_allowed(&reply)? {
                return Ok(matches!(permission.as_deref(), Some("admin" | "write")));
            }
        }
        // Any reader may ask who can be assigned: writers, and organization members with access.
        // The same check on a single issue would also accept anyone who has commented there.
        let reply = self.on_issues(async |issues| issues.check_assignee(&login).await)?;
        Ok(reply.status() == StatusCode::NO_CONTENT)
    }

    fn issue(&self, id: &IssueId) -> Result<Issue> {
        let number = self.number(id)?;
        let reply = self.on_issues(async |issues| issues.get(number).await)?;
        let issue: wire::Issue = self.read(&reply, Some(id))?;
        issue
            .convert(&self.remote)
            .ok_or_else(|| self.pull_request(id))
    }

    fn issues(&self, query: &Query) -> Result<Vec<Issue>> {
        let fetch = |page| self.read_page(&self.list_page(query, page)?, None);
        rest::list_issues(query, fetch, |issue: wire::Issue| {
            issue.convert(&self.remote)
        })
    }

    fn last_number(&self) -> Result<u64> {
        let reply = self
            .on_issues(async |issues| issues.list().state(State::All).per_page(1).send().await)?;
        let newest: Vec<Numbered> = self.read(&reply, None)?;
        Ok(newest.first().map_or(0, |item| item.number))
    }

    fn create_issue(&self, issue: &NewIssue) -> Result<Issue> {
        let post = |assignees: &[Account]| {
            self.on_issues(async |issues| {
                issues
                    .create(&issue.title)
                    .body(&issue.body)
                    .labels(issue.labels.clone())
                    .assignees(assignees.iter().map(Account::to_string).collect::<Vec<_>>())
                    .send()
                    .await
            })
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
        let mut edits = Vec::new();
        if change.title.is_some() || change.body.is_some() || change.close {
            edits.push(IssueEdit::Fields(change));
        }
        if !change.add_labels.is_empty() {
            edits.push(IssueEdit::AddLabels(&change.add_labels));
        }
        edits.extend(change.assign.iter().map(IssueEdit::Assign));
        if change.unassign != change.assign {
            edits.extend(change.unassign.iter().map(IssueEdit::Unassign));
        }
        for name in &change.remove_labels {
            edits.push(IssueEdit::RemoveLabel(name));
        }
        each(edits, |edit| self.apply(&issue.at.id, edit))
            .into_iter()
            .collect()
    }

    fn comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>> {
        let number = self.number(id)?;
        let comments: Vec<wire::Comment> = all_pages(|page| {
            let reply = self.on_issues(async |issues| {
                let mut list = issues.list_comments(number);
                if let Some(cursor) = from {
                    list = list.since(rest::since(cursor.created));
                }
                list.per_page(PER_PAGE).page(page as u32).send().await
            })?;
            self.read_page(&reply, Some(id))
        })?;
        Ok(rest::in_order(comments.into_iter().map(Into::into), from))
    }

    fn add_comment(&self, id: &IssueId, body: &str) -> Result<Comment> {
        let number = self.number(id)?;
        let reply = self.on_issues(async |issues| issues.create_comment(number, body).await)?;
        Ok(self.read::<wire::Comment>(&reply, Some(id))?.into())
    }

    /// octocrab's handler for this sends a POST, which GitHub does not document.
    fn edit_comment(&self, id: &IssueId, comment: &CommentId, body: &str) -> Result<()> {
        let (owner, name) = self.owner_and_name();
        let route = format!(
            "/repos/{owner}/{name}/issues/comments/{}",
            rest::serial(comment)
        );
        let body = serde_json::json!({ "body": body });
        let reply = client::send(&self.api, async |github| {
            github._patch(route, Some(&body)).await
        })?;
        self.check(&reply, Some(id))
    }

    fn delete_comment(&self, id: &IssueId, comment: &CommentId) -> Result<()> {
        let comment = rest::serial(comment).into();
        let reply = self.on_issues(async |issues| issues.delete_comment(comment).await)?;
        self.check_removal(&reply, id)
    }
}
