//! `list`.

use jiff::Timestamp;
use serde::Serialize;

use super::{Outcome, Project};
use crate::engine::{CommentRange, IssueView, Reader, Services};
use crate::format::escape;
use crate::model::{
    Account, CheckpointId, Claim, IssueId, Place, Post, Query, Section, SessionId, Time,
};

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
    pub holder: Option<HolderReport>,
    pub checkpoint: Option<CheckpointId>,
    pub time: Option<Time>,
    pub branch: Option<String>,
    pub next: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct HolderReport {
    pub session: SessionId,
    pub account: Account,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    pub last_heard: Timestamp,
    /// Whether it has ended, or been silent for too long.
    pub stale: bool,
    #[serde(skip)]
    pub ended: bool,
}

impl Project {
    /// Lists the open tracking issues of the destination, then the local ones.
    pub fn list(&self) -> Outcome<ListReport> {
        self.outcome(|| {
            let services = self.services()?;
            let (reader, destination) = (Reader::new(&services), services.locator.destination()?);
            let mut places = vec![&destination, &Place::Local];
            places.dedup();
            let mut issues = Vec::new();
            for place in places {
                let views = self.waiting(|| {
                    let listed = reader.tracking_issues(place, &Query::default())?;
                    // A claim may be older than the recent comments.
                    reader.read_all(place, &listed, &CommentRange::Whole)
                })?;
                issues.extend(views.iter().map(|view| ListedIssue::new(&services, view)));
            }
            Ok(ListReport {
                issues,
                destination,
            })
        })
    }
}

impl ListedIssue {
    fn new(
        services: &Services<'_>,
        IssueView {
            issue,
            thread,
            is_trusted,
            ..
        }: &IssueView,
    ) -> Self {
        let checkpoint = thread
            .newest()
            .map(|post| Reader::new(services).posted(post));
        let caution = if *is_trusted { "" } else { "(untrusted) " };
        let title = escape::read_title(&issue.title);
        Self {
            issue: issue.at.id.clone(),
            url: issue.url.clone(),
            title: format!("{caution}{}", services.redactor.mask(&title).text),
            holder: thread
                .claim
                .as_ref()
                .map(|claim| HolderReport::new(claim, services.clock.now())),
            checkpoint: thread.newest().map(Post::id),
            time: checkpoint.as_ref().and_then(|checkpoint| checkpoint.time),
            next: checkpoint
                .as_ref()
                .and_then(|checkpoint| checkpoint.items(Section::Next).first().cloned()),
            branch: checkpoint.map(|checkpoint| checkpoint.branch),
        }
    }
}

impl HolderReport {
    pub(super) fn new(claim: &Claim, now: Timestamp) -> Self {
        Self {
            session: claim.holder.session.clone(),
            account: claim.holder.account.clone(),
            since: Some(claim.since),
            last_heard: claim.last_heard,
            stale: claim.ended || claim.is_stale(now),
            ended: claim.ended,
        }
    }
}
