//! GitLab's issues and labels: find, list, create and update.

use serde_json::json;

use super::{Answer, Call, error, failure, framework_error, quick_actions};
use crate::model::{Issue, Kind, Role, Source, add_missing};
use crate::wire::Response;

const UPDATABLE: [&str; 9] = [
    "title",
    "description",
    "labels",
    "add_labels",
    "remove_labels",
    "assignee_id",
    "assignee_ids",
    "state_event",
    "discussion_locked",
];

impl Call<'_> {
    pub(super) fn locate(&self, iid: &str) -> Answer<u64> {
        let iid = iid
            .parse()
            .map_err(|_| framework_error(400, "issue_iid is invalid"))?;
        let issue = self
            .repo()
            .find(iid)
            .filter(|issue| !issue.deleted && self.repo().has_issues && self.may_see(issue));
        issue
            .map(|issue| issue.number)
            .ok_or_else(|| error(404, "404 Not found"))
    }

    fn may_see(&self, issue: &Issue) -> bool {
        !issue.confidential || self.may_update(issue.number)
    }

    pub(super) fn issue_reply(&self, status: u16, iid: u64) -> Response {
        Response::new(status, &self.issue_json(self.repo().issue(iid)))
    }

    pub(super) fn list_issues(&self) -> Answer {
        if !self.repo().has_issues {
            return Err(failure(403));
        }
        let mut issues = self.world.listed_issues(self.repo_id);
        issues.retain(|issue| self.may_see(issue));
        self.filter_by_content(&mut issues)?;
        self.filter_by_people(&mut issues)?;
        match self
            .params
            .choice("order_by", &["created_at", "updated_at"])?
        {
            "created_at" => issues.sort_by_key(|issue| issue.created_at),
            _ => issues.sort_by_key(|issue| issue.updated_at),
        }
        if self.params.choice("sort", &["desc", "asc"])? == "desc" {
            issues.reverse();
        }
        Ok(self.page(&issues, |issue| Some(self.issue_json(issue))))
    }

    fn filter_by_content(&self, issues: &mut Vec<&Issue>) -> Answer<()> {
        let params = &self.params;
        let state = params.choice("state", &["all", "opened", "closed"])?;
        let labels = params.list("labels").unwrap_or_default();
        let iids = params.list("iids");
        let search = params.get("search").unwrap_or_default().to_lowercase();
        let created = (
            params.time("created_after")?,
            params.time("created_before")?,
        );
        let updated = (
            params.time("updated_after")?,
            params.time("updated_before")?,
        );
        let within = |time, (from, to): (Option<_>, Option<_>)| {
            from.is_none_or(|from| time >= from) && to.is_none_or(|to| time <= to)
        };
        issues.retain(|issue| {
            (state == "all" || issue.closed == (state == "closed"))
                && labels.iter().all(|label| includes(&issue.labels, label))
                && iids
                    .as_ref()
                    .is_none_or(|iids| iids.contains(&issue.number.to_string()))
                && [&issue.title, &issue.body]
                    .iter()
                    .any(|text| text.to_lowercase().contains(&search))
                && within(issue.created_at, created)
                && within(issue.updated_at, updated)
        });
        Ok(())
    }

    fn filter_by_people(&self, issues: &mut Vec<&Issue>) -> Answer<()> {
        let (mut author, mut assignee) = (self.person("author")?, self.person("assignee")?);
        match self
            .params
            .choice("scope", &["all", "created_by_me", "assigned_to_me"])?
        {
            "created_by_me" => author = Some(self.signed_in()?),
            "assigned_to_me" => assignee = Some(self.signed_in()?),
            _ => {}
        }
        issues.retain(|issue| {
            author.as_ref().is_none_or(|login| issue.author == *login)
                && assignee
                    .as_ref()
                    .is_none_or(|login| includes(&issue.assignees, login))
        });
        Ok(())
    }

    /// Reads `ROLE_id` or `ROLE_username`. What names no account is returned as it came.
    fn person(&self, role: &str) -> Answer<Option<String>> {
        let (by_id, by_name) = (format!("{role}_id"), format!("{role}_username"));
        let (given, user) = match (self.params.get(&by_id), self.params.get(&by_name)) {
            (None, None) => return Ok(None),
            (Some(id), None) => (id, self.world.user_by_id(id)),
            (None, Some(name)) => (name, self.world.user(name)),
            _ => {
                return Err(framework_error(
                    400,
                    &format!("{by_id}, {by_name} are mutually exclusive"),
                ));
            }
        };
        Ok(Some(user.map_or(given, |user| &user.login).to_owned()))
    }

    pub(super) fn create_issue(&mut self) -> Answer {
        self.params.require("title")?;
        if !self.repo().has_issues {
            return Err(failure(403));
        }
        self.check_text()?;
        let author = self.signed_in()?;
        let iid = self.world.add_issue(self.repo_id, &author, "", "");
        let confidential = self.params.get("confidential") == Some("true");
        self.world
            .edit_issue(self.repo_id, iid, |issue| issue.confidential = confidential);
        // A guest may label and assign a new issue, but not an existing one.
        self.apply(iid, &author, self.has(Role::Read));
        Ok(self.issue_reply(201, iid))
    }

    pub(super) fn update_issue(&mut self, iid: u64) -> Answer {
        if !UPDATABLE.iter().any(|name| self.params.has(name)) {
            let missing = UPDATABLE.join(", ");
            return Err(framework_error(
                400,
                &format!("{missing} are missing, at least one parameter must be provided"),
            ));
        }
        let event = self
            .params
            .choice("state_event", &["", "close", "reopen"])?;
        if !self.may_update(iid) {
            return Err(failure(403));
        }
        self.check_text()?;
        let login = self.signed_in()?;
        let before = self.repo().issue(iid).clone();
        if !event.is_empty() {
            self.world
                .edit_issue(self.repo_id, iid, |issue| issue.closed = event == "close");
        }
        self.apply(iid, &login, self.has(Role::Triage));
        let after = self.repo().issue(iid);
        let changes = [
            ("changed title", before.title != after.title),
            ("changed the description", before.body != after.body),
        ];
        for (note, _) in changes.into_iter().filter(|(_, changed)| *changed) {
            self.world
                .add_comment(self.repo_id, iid, &login, note, Source::System);
        }
        Ok(self.issue_reply(200, iid))
    }

    pub(super) fn may_update(&self, iid: u64) -> bool {
        let issue = self.repo().issue(iid);
        let involved = |login: &str| {
            issue.author == login || issue.assignees.iter().any(|known| known == login)
        };
        self.has(Role::Triage) || self.login().is_some_and(involved)
    }

    fn check_text(&self) -> Answer<()> {
        let title = self.params.get("title");
        let complaint = if title.is_some_and(|title| title.trim().is_empty()) {
            json!({ "title": ["can't be blank"] })
        } else if title.is_some_and(|title| title.chars().count() > 255) {
            json!({ "title": ["is too long (maximum is 255 characters)"] })
        } else if self
            .params
            .get("description")
            .is_some_and(|text| text.len() > 1 << 20)
        {
            json!({ "description": ["is too long (maximum is 1 MiB)"] })
        } else {
            return Ok(());
        };
        Err(error(400, complaint))
    }

    /// Applies the request's fields. Without the right, labels and assignees are dropped in silence.
    fn apply(&mut self, iid: u64, login: &str, sets_metadata: bool) {
        let mut issue = self.repo().issue(iid).clone();
        if let Some(title) = self.params.get("title") {
            issue.title = title.trim().into();
        }
        let mut commands = Vec::new();
        if let Some(description) = self.params.get("description") {
            (issue.body, commands) = quick_actions::extract(description);
            self.world.effects.scan(Kind::GitLab, &issue.body);
        }
        if sets_metadata {
            self.apply_metadata(&mut issue);
        }
        let assigned = issue.assignees != self.repo().issue(iid).assignees;
        let note = issue
            .assignees
            .first()
            .map_or("unassigned".into(), |to| format!("assigned to @{to}"));
        self.world.edit_issue(self.repo_id, iid, |stored| {
            *stored = Issue {
                updated_at: stored.updated_at,
                ..issue
            }
        });
        if assigned {
            self.world
                .add_comment(self.repo_id, iid, login, &note, Source::System);
        }
        self.run_quick_actions(iid, &commands);
    }

    fn apply_metadata(&self, issue: &mut Issue) {
        let params = &self.params;
        if let Some(labels) = params.list("labels") {
            issue.labels = labels;
        }
        add_missing(
            &mut issue.labels,
            params.list("add_labels").unwrap_or_default(),
        );
        let removed = params.list("remove_labels").unwrap_or_default();
        issue.labels.retain(|label| !removed.contains(label));
        if let Some(ids) = params
            .list("assignee_ids")
            .or_else(|| params.list("assignee_id"))
        {
            let logins = ids
                .iter()
                .filter_map(|id| self.world.user_by_id(id))
                .map(|user| user.login.clone());
            // The free tier keeps one assignee.
            issue.assignees = logins
                .filter(|login| self.repo().readable_by(Some(login)))
                .take(1)
                .collect();
        }
        if let Some(locked) = params.get("discussion_locked") {
            issue.locked = locked == "true";
        }
    }

    pub(super) fn create_label(&mut self) -> Answer {
        let name = self.params.require("name")?.to_owned();
        self.params.require("color")?;
        if !self.has(Role::Triage) {
            return Err(failure(403));
        }
        if self.repo().labels.contains(&name) {
            return Err(error(409, "Label already exists"));
        }
        self.world.repo_mut(self.repo_id).labels.push(name.clone());
        Ok(Response::new(201, &self.label_json(&name)))
    }
}

/// Tells whether `list` holds `wanted`, which may also be `None` or `Any`.
fn includes(list: &[String], wanted: &str) -> bool {
    match wanted.to_lowercase().as_str() {
        "none" => list.is_empty(),
        "any" => !list.is_empty(),
        _ => list.iter().any(|item| item == wanted),
    }
}
