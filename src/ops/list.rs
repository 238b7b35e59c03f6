//! `list`.

use jiff::Timestamp;
use serde::Serialize;

use super::{Outcome, Project};
use crate::engine::{CommentRange, IssueView, Reader, Services};
use crate::error::{Kind, Result};
use crate::format::escape;
use crate::model::{
    Account, CheckpointId, Claim, IssueId, Place, Post, Query, Section, SessionId, Time,
};

/// Which issues to list. The default is every open one.
#[derive(Debug, Clone, Copy, Default)]
pub struct ListFilter {
    pub blocked: bool,
    /// Those that this account holds, and the free ones that it wrote to last.
    pub mine: bool,
    /// The closed ones, in place of the open ones.
    pub closed: bool,
}

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct ListReport {
    pub issues: Vec<ListedIssue>,
    #[serde(skip)]
    pub destination: Place,
}

#[derive(Debug, Serialize)]
pub struct ListedIssue {
    pub issue: IssueId,
    pub url: Option<String>,
    pub title: String,
    pub state: WorkState,
    /// What its newest checkpoint says is blocked.
    pub blocked: Vec<String>,
    pub holder: Option<HolderReport>,
    pub checkpoint: Option<CheckpointId>,
    pub time: Option<Time>,
    pub branch: Option<String>,
    pub next: Option<String>,
    #[serde(skip)]
    is_mine: bool,
}

/// How the work on an issue stands. The first that fits applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(into = "&'static str")]
pub enum WorkState {
    Closed,
    /// Nobody holds it.
    Free,
    /// Its holder's session is over.
    Ended,
    Blocked,
    /// Its holder has not written for hours.
    Silent,
    Working,
}

impl From<WorkState> for &'static str {
    fn from(state: WorkState) -> Self {
        match state {
            WorkState::Closed => "closed",
            WorkState::Free => "free",
            WorkState::Ended => "ended",
            WorkState::Blocked => "blocked",
            WorkState::Silent => "silent",
            WorkState::Working => "working",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct HolderReport {
    pub session: SessionId,
    pub account: Account,
    /// The agent client that it last wrote from.
    pub client: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    pub last_heard: Timestamp,
    /// Whether it has ended, or been silent for too long.
    pub stale: bool,
    #[serde(skip)]
    pub ended: bool,
}

impl Project {
    /// Lists the tracking issues of the destination, then the local ones.
    pub fn list(&self, filter: ListFilter) -> Outcome<ListReport> {
        self.outcome(|| {
            let services = self.services()?;
            let destination = services.locator.destination()?;
            self.end_killed_sessions(None);
            let mut places = vec![&destination, &Place::Local];
            places.dedup();
            let query = Query {
                include_closed: filter.closed,
                ..Query::default()
            };
            let mut issues = Vec::new();
            for place in places {
                let mut listed =
                    self.waiting(|| Reader::new(&services).tracking_issues(place, &query))?;
                listed.retain(|issue| issue.open != filter.closed);
                let results = self.in_batches(&listed, "read", |services, issue| {
                    // A claim may be older than the recent comments.
                    let view =
                        Reader::new(services).read_listed(issue.clone(), &CommentRange::Whole)?;
                    ListedIssue::new(services, &view)
                })?;
                for result in results {
                    match result {
                        // It has gone since it was listed.
                        Err(error) if matches!(error.kind, Kind::NotFound | Kind::NotAnIssue) => {}
                        result => issues.push(result?),
                    }
                }
            }
            issues.retain(|issue| {
                (issue.is_mine || !filter.mine) && !(filter.blocked && issue.blocked.is_empty())
            });
            Ok(ListReport {
                issues,
                destination,
            })
        })
    }
}

impl ListedIssue {
    fn new(services: &Services<'_>, view: &IssueView) -> Result<Self> {
        let (reader, IssueView { issue, thread, .. }) = (Reader::new(services), view);
        let checkpoint = thread.newest().map(|post| reader.posted(post));
        let items = |section| {
            checkpoint
                .as_ref()
                .map_or(&[][..], |checkpoint| checkpoint.items(section))
        };
        let ended = reader.has_ended(view)?;
        let holder = thread.claim.as_ref().map(|claim| {
            HolderReport::new(
                &Claim {
                    ended,
                    ..claim.clone()
                },
                services.clock.now(),
            )
        });
        let state = match &holder {
            _ if !issue.open => WorkState::Closed,
            None => WorkState::Free,
            Some(holder) if holder.ended => WorkState::Ended,
            Some(_) if !items(Section::Blocked).is_empty() => WorkState::Blocked,
            Some(holder) if holder.stale => WorkState::Silent,
            Some(_) => WorkState::Working,
        };
        let last_writer = || thread.newest()?.comment.author.as_ref();
        let account = holder
            .as_ref()
            .map(|holder| &holder.account)
            .or_else(last_writer);
        let caution = if view.is_trusted { "" } else { "(untrusted) " };
        let title = escape::read_title(&issue.title);
        Ok(Self {
            issue: issue.at.id.clone(),
            url: issue.url.clone(),
            title: format!("{caution}{}", services.redactor.mask(&title).text),
            state,
            blocked: items(Section::Blocked).to_vec(),
            is_mine: account.is_some() && account == view.me.as_ref(),
            holder,
            checkpoint: thread.newest().map(Post::id),
            time: checkpoint.as_ref().and_then(|checkpoint| checkpoint.time),
            next: items(Section::Next).first().cloned(),
            branch: checkpoint
                .as_ref()
                .map(|checkpoint| checkpoint.branch.clone()),
        })
    }
}

impl HolderReport {
    pub(super) fn new(claim: &Claim, now: Timestamp) -> Self {
        Self {
            session: claim.holder.session.clone(),
            account: claim.holder.account.clone(),
            client: claim.client.clone(),
            since: Some(claim.since),
            last_heard: claim.last_heard,
            stale: claim.ended || claim.is_stale(now),
            ended: claim.ended,
        }
    }
}
