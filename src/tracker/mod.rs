//! Issues and comments, wherever they are kept.
//!
//! An adapter knows nothing of checkpoints or claims, and never retries a
//! write. Calls block, so the code above reads in order; [`Traits::parallel`]
//! says how many may be under way at once.

mod cache;
mod cached;
#[cfg(test)]
mod contract;
mod facts;
mod gitea;
mod github;
mod gitlab;
mod http;
mod locate;
mod markdown;
mod remotes;
mod rest;
mod site;
mod token;
mod trackers;
mod unsupported;

pub use self::http::RequestLog;
pub use facts::{ProjectInfo, Traits, Visibility};
#[cfg(fuzzing)]
pub use locate::parse as fuzzed;
pub use locate::{Locator, storable_id};
pub use markdown::Markdown;
pub use remotes::{RemoteOptions, Remotes};
pub use site::Site;
pub use token::{TOKEN_VARIABLES, Token, TokenSource, keyring};
pub use trackers::{Connect, Trackers};

use crate::error::Result;
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, NewIssue, Query,
};

/// One project's issues.
///
/// An error's kind tells whether a failed write may have happened: see
/// [`Kind::hides_outcome`](crate::error::Kind::hides_outcome).
pub trait Tracker: Send + Sync {
    fn traits(&self) -> Traits;

    /// Returns the token's account, or `None` when there is no token or the
    /// tracker will not say whose it is.
    fn me(&self) -> Result<Option<Account>>;

    /// Whether `account` is one that programs post under. Its name tells.
    fn is_bot(&self, _account: &Account) -> bool {
        false
    }

    /// Returns the project as it is named today.
    fn project(&self) -> Result<ProjectInfo>;

    /// Fails as creating an issue would, and creates none. The error is
    /// [`Kind::Closed`](crate::error::Kind::Closed) if the project takes none from anyone.
    fn check_writable(&self) -> Result<()>;

    /// Whether `account` may push to the project. It is `false` when the
    /// tracker will not say.
    fn can_write(&self, account: &Account) -> Result<bool>;

    /// Fetches one issue; unlike a list, this never lags. A moved issue is
    /// followed, so [`Issue::at`] may name another project and number.
    fn issue(&self, id: &IssueId) -> Result<Issue>;

    /// Returns the issues that match, newest first, never a pull request. The
    /// list may lag behind writes.
    fn issues(&self, query: &Query) -> Result<Vec<Issue>>;

    /// Returns the newest number that lists show, or 0. Where pull requests take their numbers from
    /// the same sequence, it may be one of theirs.
    fn last_number(&self) -> Result<u64> {
        let newest = self.issues(&Query {
            include_closed: true,
            limit: Some(1),
            ..Query::default()
        })?;
        Ok(newest
            .first()
            .and_then(|issue| issue.at.id.number())
            .unwrap_or(0))
    }

    /// Creates an issue. Without the right to set labels or an assignee, it is
    /// created without them.
    fn create_issue(&self, issue: &NewIssue) -> Result<Issue>;

    /// Changes what `change` names and nothing else. `issue` is the caller's
    /// latest copy. Labels and assignees that may not be set are left alone.
    fn update_issue(&self, issue: &Issue, change: &IssueChange) -> Result<()>;

    /// Returns people's comments, oldest first: all of them, or those from
    /// `from` on, that one included if it still exists.
    fn comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>>;

    /// Returns how much of [`Traits::comment_cap`] an issue has used, once its comments are read.
    fn cap_used(&self, issue: &Issue) -> usize {
        issue.comments
    }

    /// Appends a comment, which sorts after every comment that exists by then.
    fn add_comment(&self, id: &IssueId, body: &str) -> Result<Comment>;

    /// Replaces the text of a comment of ours. It keeps its place, and its time of creation.
    fn edit_comment(&self, id: &IssueId, comment: &CommentId, body: &str) -> Result<()>;

    /// Removes a comment of ours. One that is already gone is no error.
    fn delete_comment(&self, id: &IssueId, comment: &CommentId) -> Result<()>;
}
