//! The world's server, as the `Tracker` of one process.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::machine::{DEFAULT_BRANCH, Machine, PROJECT};
use super::server::FakeServer;
use super::world::World;
use crate::error::Result;
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, Marker, NewIssue, Query,
    Remote,
};
use crate::tracker::{Connect, ProjectInfo, Tracker, Traits, Visibility};

/// The account with no write access.
pub const STRANGER: &str = "stranger";
pub const TEAMMATE: &str = "teammate";

#[derive(Clone)]
pub struct Connection {
    world: Arc<World>,
    account: Account,
    /// What the config said when the process started.
    has_consent: bool,
    /// What the server answered when the process last asked.
    was_told_private: Arc<AtomicBool>,
    before_request: Arc<dyn Fn() + Send + Sync>,
}

impl Connection {
    pub fn new(machine: &Machine, before_request: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            world: machine.world.clone(),
            account: machine.account.clone(),
            has_consent: machine.has_consent(),
            was_told_private: Arc::default(),
            before_request: Arc::new(before_request),
        }
    }

    fn read<T>(&self, request: impl FnOnce(&FakeServer) -> Result<T>) -> Result<T> {
        (self.before_request)();
        self.world.read(request)
    }

    /// Sends a write, and has the server log it if it is a leak.
    ///
    /// A project can be made public between a process's question and its write. No client
    /// can prevent that, so it does not count.
    fn publish<T>(
        &self,
        what: String,
        request: impl FnOnce(&mut FakeServer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        (self.before_request)();
        let is_allowed = self.has_consent || self.was_told_private.load(Ordering::Relaxed);
        self.world.write(what.clone(), move |server| {
            if server.is_public && !is_allowed {
                server.audit.leaks.push(what);
            }
            request(server)
        })
    }
}

impl Connect for Connection {
    fn connect(&self, _: &Remote) -> Arc<dyn Tracker> {
        Arc::new(self.clone())
    }
}

impl Tracker for Connection {
    fn traits(&self) -> Traits {
        Traits::server(self.world.state().server.cap, 1)
    }

    fn me(&self) -> Result<Option<Account>> {
        Ok(Some(self.account.clone()))
    }

    fn project(&self) -> Result<ProjectInfo> {
        let is_public = self.read(|server| Ok(server.is_public))?;
        self.was_told_private.store(!is_public, Ordering::Relaxed);
        let visibility = if is_public {
            Visibility::Public
        } else {
            Visibility::Private
        };
        Ok(ProjectInfo {
            path: PROJECT.to_owned(),
            visibility,
            code_visibility: visibility,
            default_branch: Some(DEFAULT_BRANCH.to_owned()),
        })
    }

    fn check_writable(&self) -> Result<()> {
        self.read(|_| Ok(()))
    }

    fn can_write(&self, account: &Account) -> Result<bool> {
        Ok(account.as_str() != STRANGER)
    }

    fn issue(&self, id: &IssueId) -> Result<Issue> {
        self.read(|server| server.issue(id))
    }

    fn issues(&self, query: &Query) -> Result<Vec<Issue>> {
        self.read(|server| server.list_issues(query))
    }

    fn comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>> {
        self.read(|server| server.list_comments(id, from))
    }

    fn create_issue(&self, issue: &NewIssue) -> Result<Issue> {
        let (me, issue) = (self.account.clone(), issue.clone());
        let what = format!("create {}: {}", issue.key, issue.title);
        self.publish(what, move |server| Ok(server.create_issue(&me, &issue)))
    }

    fn update_issue(&self, issue: &Issue, change: &IssueChange) -> Result<()> {
        let (id, change) = (issue.at.id.clone(), change.clone());
        let verb = if change.close { "close" } else { "edit" };
        let what = format!(
            "{verb} {id} {}",
            change.title.as_deref().unwrap_or_default()
        );
        self.publish(what, move |server| server.update_issue(&id, &change))
    }

    fn add_comment(&self, id: &IssueId, body: &str) -> Result<Comment> {
        let interlude = self.world.state().before_post.take();
        interlude.into_iter().for_each(|run| run());
        let marker = Marker::of(body);
        if let Some(marker) = marker.as_ref().filter(|it| it.event.is_checkpoint()) {
            let sent = (id.clone(), marker.id);
            self.world.state().server.audit.sent.push(sent);
        }
        let marker = marker.map(|marker| marker.to_string());
        let what = format!("post on {id}: {}", marker.unwrap_or_default());
        let (me, id, body) = (self.account.clone(), id.clone(), body.to_owned());
        self.publish(what, move |server| server.add_comment(&id, &me, &body))
    }

    fn edit_comment(&self, id: &IssueId, comment: &CommentId, body: &str) -> Result<()> {
        let what = format!("edit {} on {id}: {:.24}", comment.0, body);
        let (me, id) = (self.account.clone(), id.clone());
        let (comment, body) = (comment.clone(), body.to_owned());
        self.publish(what, move |server| {
            server.edit_comment(&id, &comment, &me, &body)
        })
    }

    fn delete_comment(&self, id: &IssueId, comment: &CommentId) -> Result<()> {
        (self.before_request)();
        let (id, comment) = (id.clone(), comment.clone());
        self.world
            .write(format!("delete {} on {id}", comment.0), move |server| {
                server.delete_comment(&id, &comment)
            })
    }
}
