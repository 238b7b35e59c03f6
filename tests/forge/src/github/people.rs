//! GitHub's accounts: who is calling, who may do what, and who is assigned.

use serde_json::{Value, json};

use super::shapes::{merge, permissions};
use super::{Answer, Call, error, names};
use crate::model::{Role, Visibility, add_missing};
use crate::wire::Response;

impl Call<'_> {
    pub(super) fn current_user(&self) -> Answer {
        if self.is_installation() {
            return Err(error(403, "Resource not accessible by integration"));
        }
        Ok(Response::new(
            200,
            &self.profile_json(&self.signed_in()?.login),
        ))
    }

    /// Answers the one GraphQL query that is served. Unlike `/user`, it is open to an installation.
    pub(super) fn viewer(&self) -> Answer {
        let login = &self.signed_in()?.login;
        let query = self.body()?["query"]
            .as_str()
            .unwrap_or_default()
            .replace(' ', "");
        let reply = if query.trim_start_matches("query") == "{viewer{login}}" {
            json!({ "data": { "viewer": { "login": login } } })
        } else {
            json!({ "errors": [{ "message": "This server knows no such query" }] })
        };
        Ok(Response::new(200, &reply))
    }

    pub(super) fn list_collaborators(&self) -> Answer {
        self.need_push("Must have push access to view repository collaborators.")?;
        let least = self.choice(
            "permission",
            &["pull", "triage", "push", "maintain", "admin"],
        )?;
        let mut members: Vec<_> = self.repo().members.iter().collect();
        members.retain(|(_, role)| permissions(Some(**role))[least] == true);
        Ok(self.page(&members, |(login, role)| {
            self.collaborator_json(login, Some(**role))
        }))
    }

    pub(super) fn permission(&self, login: &str) -> Answer {
        self.need_push("Must have push access to view collaborator permission.")?;
        let user = self
            .world
            .user(login)
            .ok_or_else(|| error(404, &format!("{login} is not a user")))?;
        let everyone = (self.repo().visibility != Visibility::Private).then_some(Role::Read);
        let role = self.repo().role(&user.login).or(everyone);
        let permission = match role {
            Some(Role::Admin) => "admin",
            Some(Role::Maintain | Role::Write) => "write",
            Some(Role::Triage | Role::Read) => "read",
            None => "none",
        };
        let user = self.collaborator_json(&user.login, role);
        Ok(Response::new(
            200,
            &json!({ "permission": permission, "role_name": role_name(role), "user": user }),
        ))
    }

    /// Open to anyone who can read the repository.
    pub(super) fn check_assignee(&self, login: &str) -> Answer {
        self.assignable(login)
            .map(|_| Response::empty(204))
            .ok_or_else(|| error(404, "Not Found"))
    }

    /// `POST` assigns and `DELETE` unassigns. What cannot be done is skipped in silence.
    pub(super) fn change_assignees(&mut self, number: u64) -> Answer {
        let logins = names(self.body()?.get("assignees"))?.unwrap_or_default();
        let add = self.request.method == "POST";
        if self.has(Role::Write) {
            let assignable: Vec<_> = logins
                .iter()
                .filter_map(|login| self.assignable(login))
                .collect();
            self.world.edit_issue(self.repo_id, number, |issue| {
                if add {
                    add_missing(&mut issue.assignees, assignable);
                } else {
                    issue.assignees.retain(|known| {
                        !logins.iter().any(|login| login.eq_ignore_ascii_case(known))
                    });
                }
            });
        }
        Ok(self.issue_reply(if add { 201 } else { 200 }, number))
    }

    /// Returns the account's own spelling of `login`, if it can be assigned.
    pub(super) fn assignable(&self, login: &str) -> Option<String> {
        let login = &self.world.user(login)?.login;
        self.repo().role(login).map(|_| login.clone())
    }

    fn need_push(&self, refusal: &str) -> Answer<()> {
        self.signed_in()?;
        if self.has(Role::Write) {
            Ok(())
        } else {
            Err(error(403, refusal))
        }
    }

    fn collaborator_json(&self, login: &str, role: Option<Role>) -> Value {
        merge(
            self.user_json(login),
            json!({ "permissions": permissions(role), "role_name": role_name(role) }),
        )
    }
}

fn role_name(role: Option<Role>) -> String {
    role.map(|role| format!("{role:?}").to_lowercase())
        .unwrap_or_default()
}
