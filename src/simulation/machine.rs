//! One clone: a real store and engine, on the world's tracker and a skewed clock.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::world::World;
use crate::config::Config;
use crate::engine::Engine;
use crate::error::Result;
use crate::format::Templates;
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, Marker, NewIssue, Place,
    Query, Service,
};
use crate::store::Store;
use crate::system::clock::{Clock, Deadline};
use crate::tracker::{Connect, Locator, Markdown, ProjectInfo, Tracker, Traits, Visibility};

pub const STRANGER: &str = "stranger";

#[derive(Clone)]
pub struct Machine {
    pub world: Arc<World>,
    pub root: PathBuf,
    pub account: Account,
    pub skew: SignedDuration,
}

fn config() -> Config {
    Config {
        tracker: Some(Service::GitHub),
        project: Some("acme/api".to_owned()),
        api_url: "https://tracker.invalid/api/v3".parse().ok(),
        ..Config::default()
    }
}

/// Deadlines run on the real clock, so none may pass.
fn never() -> Deadline {
    Deadline::after(Duration::from_hours(1))
}

fn locator() -> Locator {
    Locator::new(&config(), || None, true, never())
}

pub fn place() -> Place {
    locator().destination().unwrap()
}

impl Machine {
    /// Runs `command` as a new process would, with nothing in memory.
    pub fn start<T>(&self, command: impl FnOnce(&Engine) -> T) -> T {
        command(&Engine {
            config: &config(),
            store: &Store::at(self.root.clone()),
            clock: self,
            trackers: Box::new(self.clone()),
            locator: Arc::new(locator()),
            templates: Templates::default(),
            default_branch: Box::new(|| None),
            redact: Box::new(|_| {}),
            deadline: never(),
        })
    }
}

impl Clock for Machine {
    fn now(&self) -> Timestamp {
        self.world.state().server.now + self.skew
    }

    fn local(&self) -> ZonedDateTime {
        unreachable!("the engine needs no time zone")
    }

    fn sleep(&self, duration: Duration) {
        self.world.give_way();
        self.world.state().pass(duration.try_into().unwrap());
    }
}

impl Connect for Machine {
    fn connect(&self, place: &Place) -> Result<Arc<dyn Tracker>> {
        Ok(match place {
            Place::Remote(_) => Arc::new(self.clone()),
            Place::Local => Arc::new(Markdown::new(
                self.root.join("issues"),
                self.root.join("cache/local"),
                self.account.clone(),
                never(),
            )),
        })
    }
}

impl Tracker for Machine {
    fn traits(&self) -> Traits {
        Traits::server(self.world.state().server.cap, 1)
    }

    fn me(&self) -> Result<Option<Account>> {
        Ok(Some(self.account.clone()))
    }

    fn project(&self) -> Result<ProjectInfo> {
        self.world.read(|_| {
            Ok(ProjectInfo {
                path: "acme/api".to_owned(),
                visibility: Visibility::Private,
                default_branch: Some("main".to_owned()),
            })
        })
    }

    fn can_write(&self, account: &Account) -> Result<bool> {
        Ok(account.as_str() != STRANGER)
    }

    fn issue(&self, id: &IssueId) -> Result<Issue> {
        self.world.read(|server| server.issue(id))
    }

    fn issues(&self, query: &Query) -> Result<Vec<Issue>> {
        self.world.read(|server| server.list_issues(query))
    }

    fn comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>> {
        self.world.read(|server| server.list_comments(id, from))
    }

    fn create_issue(&self, issue: &NewIssue) -> Result<Issue> {
        let (me, issue) = (self.account.clone(), issue.clone());
        self.world
            .write(format!("create {}", issue.key), move |server| {
                Ok(server.create_issue(&me, &issue))
            })
    }

    fn update_issue(&self, issue: &Issue, change: &IssueChange) -> Result<()> {
        let (id, change) = (issue.at.id.clone(), change.clone());
        let verb = if change.close { "close" } else { "edit" };
        self.world.write(format!("{verb} {id}"), move |server| {
            server.update_issue(&id, &change)
        })
    }

    fn add_comment(&self, id: &IssueId, body: &str) -> Result<Comment> {
        let interlude = self.world.state().before_post.take();
        interlude.into_iter().for_each(|run| run());
        let what = format!(
            "post on {id}: {}",
            Marker::of(body)
                .map(|marker| marker.to_string())
                .unwrap_or_default()
        );
        let (me, id, body) = (self.account.clone(), id.clone(), body.to_owned());
        self.world
            .write(what, move |server| server.add_comment(&id, &me, &body))
    }

    fn delete_comment(&self, id: &IssueId, comment: &CommentId) -> Result<()> {
        let (id, comment) = (id.clone(), comment.clone());
        self.world
            .write(format!("delete {} on {id}", comment.0), move |server| {
                server.delete_comment(&id, &comment)
            })
    }
}
