//! A test's handle on one project: what people do on the web, and what they would see.
//!
//! These calls skip the API, so they check no right, log no request and ping nobody.

use std::sync::Arc;

use crate::OWNER;
use crate::model::{Comment, Issue, Kind, Repo, Role, Source, Visibility, add_missing};
use crate::server::lock;
use crate::service::Shared;
use crate::world::World;

#[derive(Clone)]
pub struct Project {
    shared: Shared,
    id: u64,
}

impl Project {
    pub(crate) fn new(shared: &Shared, id: u64) -> Self {
        Self {
            shared: Arc::clone(shared),
            id,
        }
    }

    fn world<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        act(&mut lock(&self.shared).world)
    }

    fn repo<T>(&self, act: impl FnOnce(&mut Repo) -> T) -> T {
        self.world(|world| act(world.repo_mut(self.id)))
    }

    // Reading

    pub fn path(&self) -> String {
        self.repo(|repo| repo.path.clone())
    }

    /// Returns the open and closed issues, by number, without pull requests.
    pub fn issues(&self) -> Vec<Issue> {
        self.world(|world| {
            let issues = world.repos[&self.id].issues.iter();
            issues
                .filter(|issue| world.keeps(issue) && !issue.pull_request)
                .cloned()
                .collect()
        })
    }

    pub(crate) fn has(&self, number: u64) -> bool {
        self.repo(|repo| repo.find(number).is_some())
    }

    pub fn issue(&self, number: u64) -> Issue {
        self.repo(|repo| repo.issue(number).clone())
    }

    /// Returns an issue's comments, oldest first, without system notes.
    pub fn comments(&self, number: u64) -> Vec<Comment> {
        self.repo(|repo| repo.people_comments(number).cloned().collect())
    }

    pub fn labels(&self) -> Vec<String> {
        self.repo(|repo| repo.labels.clone())
    }

    // Issues

    /// Returns the new issue's number. An empty body is served as null.
    pub fn add_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        self.world(|world| world.add_issue(self.id, author, title, body))
    }

    /// Returns its number. GitLab counts merge requests apart, so there it names no issue.
    pub fn add_pull_request(&self, author: &str, title: &str) -> u64 {
        let number = self.add_issue(author, title, "");
        let gitlab = self.world(|world| world.kind == Kind::GitLab);
        self.edit_issue(number, |issue| {
            (issue.pull_request, issue.deleted) = (true, gitlab)
        });
        number
    }

    /// Changes any field: labels, assignees, times. `change` must not call the forge.
    pub fn edit_issue(&self, number: u64, change: impl FnOnce(&mut Issue)) {
        self.world(|world| world.edit_issue(self.id, number, change));
    }

    /// Replaces an issue's body as a browser does, with CRLF line ends.
    pub fn edit_body_on_web(&self, number: u64, body: &str) {
        self.edit_issue(number, |issue| issue.body = crlf(body));
    }

    pub fn label(&self, number: u64, label: &str) {
        self.edit_issue(number, |issue| {
            add_missing(&mut issue.labels, [label.to_owned()])
        });
    }

    pub fn assign(&self, number: u64, login: &str) {
        self.edit_issue(number, |issue| {
            add_missing(&mut issue.assignees, [login.to_owned()])
        });
    }

    pub fn close(&self, number: u64) {
        self.edit_issue(number, |issue| issue.closed = true);
    }

    pub fn reopen(&self, number: u64) {
        self.edit_issue(number, |issue| issue.closed = false);
    }

    /// Locks the discussion. Writers on GitHub, and all members on GitLab, can still comment.
    pub fn lock(&self, number: u64) {
        self.edit_issue(number, |issue| issue.locked = true);
    }

    /// Hides a GitLab issue from guests and outsiders.
    pub fn make_confidential(&self, number: u64) {
        self.edit_issue(number, |issue| issue.confidential = true);
    }

    /// GitHub then answers 410, and GitLab 404.
    pub fn delete(&self, number: u64) {
        self.edit_issue(number, |issue| issue.deleted = true);
    }

    /// Moves an issue to another project on this server, and returns its number there.
    pub fn transfer(&self, number: u64, to: &Self) -> u64 {
        self.world(|world| world.transfer(self.id, number, to.id))
    }

    // Comments

    /// Returns the new comment's id. An empty body is served as null.
    pub fn add_comment(&self, number: u64, author: &str, body: &str) -> u64 {
        self.world(|world| {
            world
                .add_comment(self.id, number, author, body, Source::Person)
                .id
        })
    }

    /// Adds a GitLab note that guests and outsiders cannot see.
    pub fn add_internal_note(&self, number: u64, author: &str, body: &str) {
        self.world(|world| world.add_comment(self.id, number, author, body, Source::Internal));
    }

    /// Replaces a comment's body as a browser does, with CRLF line ends.
    pub fn edit_comment_on_web(&self, id: u64, body: &str) {
        self.world(|world| world.edit_comment(self.id, id, &crlf(body)));
    }

    pub fn delete_comment(&self, id: u64) {
        self.world(|world| world.delete_comment(self.id, id));
    }

    /// Adds a system note on GitLab. GitHub lists no events among comments.
    pub fn add_system_note(&self, number: u64, body: &str) {
        self.add_event(number, body, Source::System);
    }

    /// Adds GitLab notes that are counted but not shown, so that pages come back short or empty.
    pub fn add_hidden_notes(&self, number: u64, count: usize) {
        for _ in 0..count {
            self.add_event(number, "mentioned in a confidential issue", Source::Hidden);
        }
    }

    fn add_event(&self, number: u64, body: &str, source: Source) {
        self.world(|world| {
            if world.kind == Kind::GitLab {
                world.add_comment(self.id, number, OWNER, body, source);
            }
        });
    }

    // Settings

    /// Changes the path. The old one redirects.
    pub fn rename(&self, path: &str) {
        self.repo(|repo| {
            repo.former_paths
                .push(std::mem::replace(&mut repo.path, path.into()))
        });
    }

    pub fn set_visibility(&self, visibility: Visibility) {
        self.repo(|repo| repo.visibility = visibility);
    }

    /// Gives an account a role, or with `None` removes it from the project.
    pub fn set_role(&self, login: &str, role: Option<Role>) {
        self.repo(|repo| match role {
            Some(role) => repo.members.insert(login.into(), role),
            None => repo.members.remove(login),
        });
    }

    pub fn set_issues_enabled(&self, enabled: bool) {
        self.repo(|repo| repo.has_issues = enabled);
    }

    pub fn set_archived(&self, archived: bool) {
        self.repo(|repo| repo.archived = archived);
    }
}

fn crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}
