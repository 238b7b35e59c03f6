//! The JSON of GitLab's replies.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Call;
use super::people::is_inherited;
use crate::model::{Comment, Issue, Source, non_empty};

fn time(time: Timestamp) -> String {
    format!("{time:.3}")
}

impl Call<'_> {
    /// Returns null for an account that no longer exists.
    pub(super) fn user_json(&self, login: &str) -> Value {
        self.world.user(login).map_or(Value::Null, |user| {
            json!({
                "id": user.id, "username": user.login, "name": user.name, "state": "active",
                "locked": false, "avatar_url": null, "web_url": format!("{}/{}", self.origin, user.login),
            })
        })
    }

    pub(super) fn project_json(&self) -> Value {
        let repo = self.repo();
        let (group, name) = repo.split_path();
        let web = format!("{}/{}", self.origin, repo.path);
        let mut object = json!({
            "id": repo.id, "name": name, "path": name, "description": null, "default_branch": "main",
            "path_with_namespace": repo.path, "name_with_namespace": repo.path.replace('/', " / "),
            "namespace": { "id": 1, "kind": "group", "full_path": group },
            "web_url": web, "http_url_to_repo": format!("{web}.git"),
            "ssh_url_to_repo": format!("git@127.0.0.1:{}.git", repo.path),
            "visibility": repo.visibility, "created_at": "2020-01-01T00:00:00.000Z",
        });
        // A caller without a token gets only the basic details.
        if let Some(login) = self.login() {
            let access = json!(
                repo.role(login)
                    .map(|role| json!({ "access_level": role as u8 }))
            );
            let (project, group) = if is_inherited(login) {
                (Value::Null, access)
            } else {
                (access, Value::Null)
            };
            object["permissions"] = json!({ "project_access": project, "group_access": group });
            object["archived"] = json!(repo.archived);
            object["issues_enabled"] = json!(repo.has_issues);
            object["issues_access_level"] = json!(if repo.has_issues {
                "enabled"
            } else {
                "disabled"
            });
        }
        object
    }

    pub(super) fn label_json(&self, name: &str) -> Value {
        let id = 1 + self
            .repo()
            .labels
            .iter()
            .position(|label| label == name)
            .unwrap_or_default();
        json!({ "id": id, "name": name, "color": "#6699cc", "text_color": "#FFFFFF", "description": null })
    }

    pub(super) fn issue_json(&self, issue: &Issue) -> Value {
        let (repo, iid) = (self.repo(), issue.number);
        let project = format!("{}/api/v4/projects/{}", self.origin, repo.id);
        let assignees: Vec<_> = issue
            .assignees
            .iter()
            .map(|login| self.user_json(login))
            .collect();
        let mut labels = issue.labels.clone();
        labels.sort();
        let short = format!("#{iid}");
        json!({
            "id": issue.id, "iid": iid, "project_id": repo.id, "type": "ISSUE", "issue_type": "issue",
            "title": issue.title, "description": non_empty(&issue.body),
            "state": if issue.closed { "closed" } else { "opened" },
            "author": self.user_json(&issue.author), "assignee": assignees.first(), "assignees": assignees,
            "labels": labels, "milestone": null, "due_date": null, "confidential": issue.confidential,
            "discussion_locked": issue.locked.then_some(true),
            "user_notes_count": repo.people_comments(iid).count(),
            "upvotes": 0, "downvotes": 0, "merge_requests_count": 0,
            "created_at": time(issue.created_at), "updated_at": time(issue.updated_at),
            "closed_at": issue.closed.then(|| time(issue.updated_at)), "closed_by": null,
            "moved_to_id": issue.moved_to.map(|(to, iid)| self.world.repos[&to].issue(iid).id),
            "web_url": format!("{}/{}/-/issues/{iid}", self.origin, repo.path),
            "references": { "short": short, "relative": short, "full": format!("{}{short}", repo.path) },
            "time_stats": { "time_estimate": 0, "total_time_spent": 0 },
            "_links": {
                "self": format!("{project}/issues/{iid}"), "notes": format!("{project}/issues/{iid}/notes"),
                "project": project, "closed_as_duplicate_of": null,
            },
        })
    }

    pub(super) fn note_json(&self, iid: u64, note: &Comment) -> Value {
        let internal = note.source == Source::Internal;
        json!({
            "id": note.id, "type": null, "body": non_empty(&note.body),
            "author": self.user_json(&note.author), "system": !note.source.is_person(),
            "created_at": time(note.created_at), "updated_at": time(note.updated_at),
            "noteable_id": self.repo().issue(iid).id, "noteable_iid": iid, "noteable_type": "Issue",
            "project_id": self.repo_id, "resolvable": false, "confidential": internal, "internal": internal,
        })
    }
}
