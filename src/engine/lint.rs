//! Gathers what the lint rules need from a tracker, and makes lint's edits.

use url::Url;

use super::{CommentRange, Engine, IssueView};
use crate::error::Result;
use crate::format::{body, escape};
use crate::lint::{Facts, SubjectReport, describe, repair};
use crate::model::labels::{IN_PROGRESS, TRACKING};
use crate::model::{Holder, Issue, IssueChange, IssueId, IssueRef, Place, Query};
use crate::redact::Redactor;

/// An issue to check.
#[derive(Debug, Clone)]
pub enum Subject {
    Named(IssueRef),
    /// It came with a list, which spares a request.
    Listed(Box<Issue>),
}

impl Subject {
    pub fn at(&self) -> &IssueRef {
        match self {
            Self::Named(at) => at,
            Self::Listed(issue) => &issue.at,
        }
    }

    /// Estimates how many requests it takes to read.
    pub fn requests(&self) -> usize {
        match self {
            _ if self.at().place == Place::Local => 0,
            Self::Named(_) => 2,
            Self::Listed(issue) => 1 + issue.comments / 100,
        }
    }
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

impl Engine<'_> {
    /// Lists the open tracking issues, and the closed ones that look claimed.
    pub fn issues_to_lint(&self) -> Result<Vec<Subject>> {
        let place = self.locator.destination()?;
        let mut issues = self.tracking_issues(&place, &Query::default())?;
        let claimed = Query {
            include_closed: true,
            labels: vec![IN_PROGRESS.to_owned(), TRACKING.to_owned()],
            ..Query::default()
        };
        let claimed = self.trackers.connect(&place)?.issues(&claimed)?;
        issues.extend(claimed.into_iter().filter(|issue| !issue.open));
        Ok(issues
            .into_iter()
            .map(|issue| Subject::Listed(issue.into()))
            .collect())
    }

    pub fn lint(&self, subject: &Subject, redactor: &Redactor) -> Result<LintedIssue> {
        let IssueView { issue, thread, .. } = match subject {
            Subject::Named(at) => self.read_one(&self.follow_key(at)?, &CommentRange::Whole)?,
            Subject::Listed(issue) => {
                self.read_listed(Issue::clone(issue), &CommentRange::Whole)?
            }
        };
        let facts = Facts {
            issue: &issue,
            thread: &thread,
            is_named_by: &|id| self.leads_to(id, &issue),
            redactor,
            now: self.clock.now(),
        };
        Ok(LintedIssue {
            outcome: SubjectReport {
                name: issue.at.id.to_string(),
                title: escape::read_line(&issue.title),
                url: issue.url.clone(),
                findings: facts.check(),
                ..SubjectReport::default()
            },
            holder: thread.holder().filter(|_| issue.open).cloned(),
            repair: repair(&issue, &thread),
            issue,
        })
    }

    /// Makes `change`, and says what really changed.
    pub fn relabel(&self, issue: &Issue, change: &IssueChange) -> Result<Vec<String>> {
        let tracker = self.trackers.connect(&issue.at.place)?;
        tracker.update_issue(issue, change)?;
        Ok(describe(issue, &tracker.issue(&issue.at.id)?))
    }

    /// Whether `ckpt-issue recall ID` would print `issue`.
    fn leads_to(&self, id: &str, issue: &Issue) -> bool {
        if let Some(id) = IssueId::parse(id.trim_start_matches('#')) {
            return id == issue.at.id || body::has_key(&issue.body, &id);
        }
        let origin = |url: &str| Some(Url::parse(url).ok()?.origin());
        let own = self.locator.url(&issue.at);
        // A comment's text must not send us to another server.
        if origin(id).is_none() || origin(id) != own.as_deref().and_then(origin) {
            return false;
        }
        // A project's old name, or an issue's old home, redirects.
        let follow = |at: IssueRef| self.trackers.connect(&at.place)?.issue(&at.id);
        match self.locator.resolve(id) {
            Ok(at) if at == issue.at => true,
            at => at
                .and_then(follow)
                .is_ok_and(|found| found.url == issue.url),
        }
    }
}
