//! Remembers who the token is and who may write, so a usual run asks for neither.

use std::sync::Arc;
use std::time::Duration;

use super::http::Api;
use super::{ProjectInfo, Tracker, Traits};
use crate::error::Result;
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, NewIssue, Query,
};

/// A token never changes hands, but its account can be renamed.
const ACCOUNT_TTL: Duration = Duration::from_hours(24);
const POSITIVE_TTL: Duration = Duration::from_hours(1);
/// How long "no account" or "may not write" is cached. It is short, so that a new teammate's
/// comments are soon trusted.
const NEGATIVE_TTL: Duration = Duration::from_mins(5);

pub struct CachedTracker {
    pub inner: Box<dyn Tracker>,
    pub api: Arc<Api>,
    pub project: String,
}

impl Tracker for CachedTracker {
    fn me(&self) -> Result<Option<Account>> {
        let cache = self.api.cache()?;
        if !self.api.has_token()? {
            return Ok(None);
        }
        if let Some(me) = cache.get("me") {
            return Ok(me);
        }
        let me = self.inner.me()?;
        let ttl = if me.is_some() {
            ACCOUNT_TTL
        } else {
            NEGATIVE_TTL
        };
        cache.put("me", &me, ttl);
        Ok(me)
    }

    fn can_write(&self, account: &Account) -> Result<bool> {
        let cache = self.api.cache()?.within("writers").within(&self.project);
        if let Some(answer) = cache.get(account.as_str()) {
            return Ok(answer);
        }
        let answer = self.inner.can_write(account)?;
        let ttl = if answer { POSITIVE_TTL } else { NEGATIVE_TTL };
        cache.put(account.as_str(), &answer, ttl);
        Ok(answer)
    }

    fn traits(&self) -> Traits {
        self.inner.traits()
    }

    fn is_bot(&self, account: &Account) -> bool {
        self.inner.is_bot(account)
    }

    fn project(&self) -> Result<ProjectInfo> {
        self.inner.project()
    }

    fn check_writable(&self) -> Result<()> {
        self.inner.check_writable()
    }

    fn issue(&self, id: &IssueId) -> Result<Issue> {
        self.inner.issue(id)
    }

    fn issues(&self, query: &Query) -> Result<Vec<Issue>> {
        self.inner.issues(query)
    }

    fn last_number(&self) -> Result<u64> {
        self.inner.last_number()
    }

    fn create_issue(&self, issue: &NewIssue) -> Result<Issue> {
        self.inner.create_issue(issue)
    }

    fn update_issue(&self, issue: &Issue, change: &IssueChange) -> Result<()> {
        self.inner.update_issue(issue, change)
    }

    fn comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>> {
        self.inner.comments(id, from)
    }

    fn cap_used(&self, issue: &Issue) -> usize {
        self.inner.cap_used(issue)
    }

    fn add_comment(&self, id: &IssueId, body: &str) -> Result<Comment> {
        self.inner.add_comment(id, body)
    }

    fn edit_comment(&self, id: &IssueId, comment: &CommentId, body: &str) -> Result<()> {
        self.inner.edit_comment(id, comment, body)
    }

    fn delete_comment(&self, id: &IssueId, comment: &CommentId) -> Result<()> {
        self.inner.delete_comment(id, comment)
    }
}
