//! What the checks look at: the server, the outboxes, and what each process was asked.

use crate::engine::{CommentRange, Reader, Services};
use crate::format::{body, thread_of};
use crate::model::{
    CheckpointId, Comment, Holder, Issue, IssueId, Marker, Place, Post, Query, SessionId, Standing,
    Thread,
};
use crate::simulation::connection::STRANGER;
use crate::simulation::ledger::Invocation;
use crate::simulation::scenario::Scenario;
use crate::simulation::server::AuditLog;
use crate::store::Entry;
use crate::text::digest;

pub struct FinalState<'a> {
    pub scenario: &'a Scenario,
    pub invocations: &'a [Invocation],
    /// Every issue on the server, with all of its comments as they would be with no folds.
    pub issues: Vec<(Issue, Thread)>,
    /// The comments of each of those issues, as its page shows them.
    pub pages: Vec<Vec<Comment>>,
    /// The checkpoints on every clone's local issues.
    pub local: Vec<Post>,
    pub audit: AuditLog,
    /// The entries of every clone.
    pub outbox: Vec<Entry>,
}

/// Returns who wrote a trusted post that has a marker, and that marker.
pub fn writer(post: &Post) -> Option<(Holder, &Marker)> {
    let marker = post
        .marker
        .as_ref()
        .filter(|_| post.standing != Standing::Untrusted)?;
    let holder = Holder {
        account: post.comment.author.clone()?,
        session: marker.session.clone(),
    };
    Some((holder, marker))
}

pub fn accepted(thread: &Thread) -> impl Iterator<Item = &Post> {
    thread.posts.iter().filter(|post| post.is_accepted())
}

pub fn read_thread(comments: Vec<Comment>) -> Thread {
    thread_of(comments, |comment| {
        let author = comment.author.as_ref();
        author.is_some_and(|author| author.as_str() != STRANGER)
    })
}

fn local_checkpoints(services: &Services<'_>) -> Vec<Post> {
    let reader = Reader::new(services);
    let all = Query {
        include_closed: true,
        ..Query::default()
    };
    let issues = reader.tracking_issues(&Place::Local, &all).unwrap();
    let views = reader
        .read_all(&Place::Local, &issues, &CommentRange::Whole)
        .unwrap();
    let posts = views.iter().flat_map(|view| view.thread.checkpoints());
    posts.cloned().collect()
}

impl<'a> FinalState<'a> {
    pub fn new(scenario: &'a Scenario, invocations: &'a [Invocation]) -> Self {
        let local = scenario.machines.iter();
        let local = local
            .flat_map(|machine| machine.inspect(local_checkpoints))
            .collect();
        let server = &scenario.world.state().server;
        let pages = server.comments.iter();
        let pages: Vec<Vec<_>> = pages
            .map(|page| page.iter().map(|comment| comment.value.clone()).collect())
            .collect();
        let unfolded = |comment: &Comment| Comment {
            body: server.audit.unfolded[&comment.id].clone(),
            ..comment.clone()
        };
        let issues = server.issues.iter().zip(&pages).map(|(issue, page)| {
            let thread = read_thread(page.iter().map(unfolded).collect());
            (issue.value.clone(), thread)
        });
        let issues = issues.collect();
        let machines = scenario.machines.iter();
        Self {
            scenario,
            invocations,
            issues,
            pages,
            local,
            audit: server.audit.clone(),
            outbox: machines
                .flat_map(|machine| machine.store().outbox(None).unwrap())
                .collect(),
        }
    }

    pub fn posts(&self) -> impl Iterator<Item = &Post> {
        self.issues.iter().flat_map(|(_, thread)| &thread.posts)
    }

    pub fn saves_with_notes(&self) -> impl Iterator<Item = &Invocation> {
        let has_notes = |save: &&Invocation| save.save_flags().is_some_and(|flags| flags.has_notes);
        self.invocations.iter().filter(has_notes)
    }

    pub fn is_queued(&self, id: CheckpointId) -> bool {
        self.outbox.iter().any(|entry| entry.id == id)
    }

    /// Returns the account and the session that a process acted as.
    pub fn holder_of(&self, invocation: &Invocation) -> Holder {
        let command = &invocation.command;
        Holder {
            account: self.scenario.machines[command.clone].account.clone(),
            session: SessionId::parse(command.session).unwrap(),
        }
    }

    /// Returns the comment in which the save `id` counts, and its issue.
    pub fn landing(&self, id: CheckpointId) -> Option<(&Issue, &Post)> {
        self.issues.iter().find_map(|(issue, thread)| {
            Some((issue, thread.checkpoints().find(|post| post.id() == id)?))
        })
    }

    /// Returns the issue `first`, if it exists, and every issue that continues it.
    ///
    /// They are found by their keys, since a race can leave a full issue with no pointer.
    pub fn with_continuations(&self, first: &IssueId) -> Vec<&(Issue, Thread)> {
        let mut found: Vec<&(Issue, Thread)> = Vec::new();
        for candidate @ (issue, _) in &self.issues {
            let continues = |(full, _): &&(Issue, Thread)| {
                let key = digest(&format!("{} {}", full.at.place, full.at.id));
                body::has_key(&issue.body, &IssueId::parse(&format!("ck-{key}")).unwrap())
            };
            if issue.at.id == *first || found.iter().any(continues) {
                found.push(candidate);
            }
        }
        found
    }

    /// Whether `issue` is `first`, or continues it.
    pub fn leads_to(&self, first: &IssueId, issue: &IssueId) -> bool {
        let found = self.with_continuations(first);
        found.iter().any(|(found, _)| found.at.id == *issue)
    }
}
