//! Finds the issues to lint, and gathers what the rules need to know of each.

use url::Url;

use crate::engine::{CommentRange, IssueView, Reader, Services};
use crate::error::Result;
use crate::format::{body, escape};
use crate::lint::{Facts, SubjectReport, repair};
use crate::model::labels::{IN_PROGRESS, TRACKING};
use crate::model::{Holder, Issue, IssueChange, IssueId, IssueRef, Place, Query};
use crate::ops::batches::IssueToRead;

/// An issue to check.
#[derive(Debug, Clone)]
pub enum Subject {
    Named(IssueRef),
    /// It came with a list, which spares a request.
    Listed(Box<Issue>),
}

/// An issue that has been checked. Its comments are not kept, as there may be very many.
#[derive(Debug)]
pub struct LintedIssue {
    pub outcome: SubjectReport,
    pub issue: Issue,
    /// Who holds it, if it is open.
    pub holder: Option<Holder>,
    /// What `--fix` would change.
    pub repair: IssueChange,
}

impl IssueToRead for Subject {
    fn place(&self) -> &Place {
        &self.at().place
    }

    fn requests(&self) -> usize {
        match self {
            Self::Named(_) => 2,
            Self::Listed(issue) => issue.requests(),
        }
    }
}

impl Subject {
    /// Lists the open tracking issues, and the closed ones that look claimed.
    pub fn all(services: &Services<'_>) -> Result<Vec<Self>> {
        let place = services.locator.destination()?;
        let mut issues = Reader::new(services).tracking_issues(&place, &Query::default())?;
        let claimed = Query {
            include_closed: true,
            labels: vec![IN_PROGRESS.to_owned(), TRACKING.to_owned()],
            ..Query::default()
        };
        let claimed = services.trackers.open(&place).issues(&claimed)?;
        issues.extend(claimed.into_iter().filter(|issue| !issue.open));
        Ok(issues
            .into_iter()
            .map(|issue| Self::Listed(issue.into()))
            .collect())
    }

    pub fn at(&self) -> &IssueRef {
        match self {
            Self::Named(at) => at,
            Self::Listed(issue) => &issue.at,
        }
    }

    pub fn check(&self, services: &Services<'_>) -> Result<LintedIssue> {
        let reader = Reader::new(services);
        let IssueView { issue, thread, .. } = match self {
            Self::Named(at) => {
                reader.read_one(&services.store.follow_key(at)?, &CommentRange::Whole)?
            }
            Self::Listed(issue) => reader.read_listed(Issue::clone(issue), &CommentRange::Whole)?,
        };
        let facts = Facts {
            issue: &issue,
            thread: &thread,
            is_named_by: &|id| leads_to(services, id, &issue),
            redactor: services.redactor,
            now: services.clock.now(),
        };
        let mut repair = repair(&issue, &thread);
        let tracker = services.trackers.open(&issue.at.place);
        // Most bots cannot be assigned.
        repair.assign.take_if(|holder| tracker.is_bot(holder));
        Ok(LintedIssue {
            outcome: SubjectReport {
                name: issue.at.id.to_string(),
                // A CI job's log may have more readers than the issue.
                title: escape::read_title(issue.quotable_title()),
                url: issue.url.clone(),
                findings: facts.check(),
                ..SubjectReport::default()
            },
            holder: thread.holder().filter(|_| issue.open).cloned(),
            repair,
            issue,
        })
    }
}

/// Whether `ckpt-issue recall ID` would print `issue`.
fn leads_to(services: &Services<'_>, id: &str, issue: &Issue) -> bool {
    if let Some(id) = IssueId::parse(id.trim_start_matches('#')) {
        return id == issue.at.id || body::has_key(&issue.body, &id);
    }
    let origin = |url: &str| Some(Url::parse(url).ok()?.origin());
    let own = services.locator.url(&issue.at);
    // A comment's text must not send us to another server.
    if origin(id).is_none() || origin(id) != own.as_deref().and_then(origin) {
        return false;
    }
    // A project's old name, or an issue's old home, redirects.
    let follow = |at: IssueRef| services.trackers.open(&at.place).issue(&at.id);
    match services.locator.resolve(id) {
        Ok(at) if at == issue.at => true,
        at => at
            .and_then(follow)
            .is_ok_and(|found| found.url == issue.url),
    }
}
