//! GitHub's issues: find, list, create and update.

use serde_json::Value;

use super::{Answer, Call, check_size, error, failure, invalid, moved, names, text};
use crate::model::{Issue, Kind, Role};
use crate::paging::Page;
use crate::wire::Response;

/// A checked create or update request.
struct Change<'a> {
    title: Option<&'a str>,
    body: Option<&'a str>,
    labels: Option<Vec<String>>,
    assignees: Option<Vec<String>>,
}

impl Call<'_> {
    /// Returns the number of the issue that a path names, or says where it went.
    pub(super) fn locate(&self, number: &str) -> Answer<u64> {
        let issue = number
            .parse()
            .ok()
            .and_then(|number| self.repo().find(number));
        let issue = issue.ok_or_else(|| failure(404))?;
        if !issue.pull_request {
            self.need_issues()?;
        }
        if issue.deleted {
            return Err(error(410, "This issue was deleted"));
        }
        match issue
            .moved_to
            .map(|(repo, new)| (&self.world.repos[&repo], new))
        {
            None => Ok(issue.number),
            Some((repo, new)) if self.is_installation() || repo.readable_by(self.login()) => {
                let rest = self.rest.replacen(number, &new.to_string(), 1);
                Err(moved(
                    301,
                    &format!("{}/repos/{}{rest}", self.api, repo.path),
                ))
            }
            Some(_) => Err(failure(404)),
        }
    }

    /// As [`Self::locate`], for the routes that document no redirect.
    pub(super) fn locate_here(&self, number: &str) -> Answer<u64> {
        self.locate(number).map_err(|refusal| {
            if refusal.status == 301 {
                failure(404)
            } else {
                refusal
            }
        })
    }

    fn need_issues(&self) -> Answer<()> {
        if self.repo().has_issues {
            Ok(())
        } else {
            Err(error(410, "Issues are disabled for this repo"))
        }
    }

    pub(super) fn issue_reply(&self, status: u16, number: u64) -> Response {
        Response::new(status, &self.issue_json(self.repo().issue(number)))
    }

    pub(super) fn list_issues(&self) -> Answer {
        let state = self.choice("state", &["open", "closed", "all"])?;
        let sort = self.choice("sort", &["created", "updated", "comments"])?;
        let direction = self.choice("direction", &["desc", "asc"])?;
        let since = self.since()?;
        let page = Page::of(self.request, 30, 0);
        if page.number * page.size >= 10_000 {
            return Err(error(
                422,
                "The page parameter is not supported for large datasets",
            ));
        }
        let [labels, creator, assignee] =
            ["labels", "creator", "assignee"].map(|name| self.request.param(name));
        if assignee
            .as_deref()
            .is_some_and(|login| !matches!(login, "*" | "none") && self.world.user(login).is_none())
        {
            return Err(invalid("Issue", "assignee", "invalid", "is not a user"));
        }
        let has =
            |list: &[String], name: &str| list.iter().any(|item| item.eq_ignore_ascii_case(name));
        let wanted = |issue: &&Issue| {
            let mut labels = labels
                .iter()
                .flat_map(|list| list.split(','))
                .filter(|label| !label.is_empty());
            (self.repo().has_issues || issue.pull_request)
                && (state == "all" || issue.closed == (state == "closed"))
                && issue.updated_at >= since
                && labels.all(|label| has(&issue.labels, label.trim()))
                && creator
                    .as_ref()
                    .is_none_or(|login| issue.author.eq_ignore_ascii_case(login))
                && assignee.as_deref().is_none_or(|login| match login {
                    "*" => !issue.assignees.is_empty(),
                    "none" => issue.assignees.is_empty(),
                    login => has(&issue.assignees, login),
                })
        };
        let mut issues = self.world.listed_issues(self.repo_id);
        issues.retain(wanted);
        match sort {
            "created" => issues.sort_by_key(|issue| issue.created_at),
            "updated" => issues.sort_by_key(|issue| issue.updated_at),
            _ => issues.sort_by_key(|issue| self.repo().thread(issue.number).len()),
        }
        if direction == "desc" {
            issues.reverse();
        }
        // The docs promise no `last` link, and github.com leaves it off this list.
        Ok(self.page_linking(&issues, |issue| self.issue_json(issue), false))
    }

    pub(super) fn create_issue(&mut self) -> Answer {
        self.need_issues()?;
        let body = self.body()?;
        let change = self.read_change(&body)?;
        if change.title.is_none() {
            return Err(error(422, "Invalid request.\n\n\"title\" wasn't supplied."));
        }
        let author = self.signed_in()?.login.clone();
        let number = self.world.add_issue(self.repo_id, &author, "", "");
        self.apply(number, change);
        let url = format!("{}/issues/{number}", self.repo_url());
        Ok(self.issue_reply(201, number).with("location", url))
    }

    pub(super) fn update_issue(&mut self, number: u64) -> Answer {
        if !self.has(Role::Triage) && self.login() != Some(&self.repo().issue(number).author) {
            return Err(error(403, "Must have admin rights to Repository."));
        }
        let body = self.body()?;
        let change = self.read_change(&body)?;
        let closed = match text(&body, "state")? {
            None => self.repo().issue(number).closed,
            Some("open") => false,
            Some("closed") => true,
            Some(_) => return Err(invalid("Issue", "state", "invalid", "is not a known value")),
        };
        self.apply(number, change);
        self.world
            .edit_issue(self.repo_id, number, |issue| issue.closed = closed);
        Ok(self.issue_reply(200, number))
    }

    fn read_change<'a>(&self, request: &'a Value) -> Answer<Change<'a>> {
        let (title, body) = (text(request, "title")?, text(request, "body")?);
        if title.is_some_and(|title| title.trim().is_empty()) {
            return Err(invalid(
                "Issue",
                "title",
                "missing_field",
                "title can't be blank",
            ));
        }
        if title.is_some_and(|title| title.chars().count() > 256) {
            return Err(invalid(
                "Issue",
                "title",
                "invalid",
                "title is too long (maximum is 256 characters)",
            ));
        }
        check_size("Issue", body.unwrap_or_default())?;
        // Without push access these two are dropped in silence.
        let pushes = self.has(Role::Write);
        let labels = names(request.get("labels"))?.filter(|_| pushes);
        let assignees = names(request.get("assignees"))?.filter(|_| pushes);
        let assignable = |login: String| {
            self.assignable(&login)
                .ok_or_else(|| invalid("Issue", "assignees", "invalid", "cannot be assigned"))
        };
        Ok(Change {
            title,
            body,
            labels: labels.map(|labels| self.spell_labels(labels)).transpose()?,
            assignees: assignees
                .map(|logins| logins.into_iter().map(assignable).collect())
                .transpose()?,
        })
    }

    fn apply(&mut self, number: u64, change: Change) {
        self.world
            .effects
            .scan(Kind::GitHub, change.body.unwrap_or_default());
        self.world.edit_issue(self.repo_id, number, |issue| {
            if let Some(title) = change.title {
                issue.title = title.trim().into();
            }
            if let Some(body) = change.body {
                issue.body = body.into();
            }
            if let Some(labels) = change.labels {
                issue.labels = labels;
            }
            if let Some(assignees) = change.assignees {
                issue.assignees = assignees;
            }
        });
    }
}
