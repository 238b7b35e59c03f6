//! Issues, comments and accounts, as every tracker has them.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{IssueId, IssueRef, TextKey};

/// A login name. Trackers ignore its letter case, so it is kept in lowercase.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Account(String);

impl Account {
    pub fn new(login: &str) -> Self {
        Self(login.to_lowercase())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Account {
    fn from(login: String) -> Self {
        Self::new(&login)
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Issue {
    /// Where the issue is today.
    pub at: IssueRef,
    /// Its web page; a local issue has none.
    pub url: Option<String>,
    pub title: String,
    /// With LF line ends; empty where the tracker has null.
    pub body: String,
    /// `None` for a deleted user.
    pub author: Option<Account>,
    pub created: Timestamp,
    /// When it was last changed or commented on, as far as the tracker says.
    pub updated: Timestamp,
    pub open: bool,
    pub locked: bool,
    /// Whether the tracker hides it from some of the project's readers.
    pub is_confidential: bool,
    pub labels: Vec<String>,
    pub assignees: Vec<Account>,
    /// How many comments people wrote. It is 0 where counting would cost a read
    /// and the tracker neither lags nor has a cap.
    pub comments: usize,
}

impl Issue {
    /// Returns the title for use outside the issue's own page. A confidential issue has none.
    pub fn quotable_title(&self) -> &str {
        if self.is_confidential {
            ""
        } else {
            &self.title
        }
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels
            .iter()
            .any(|label| label.eq_ignore_ascii_case(name))
    }
}

/// Which issues to list. The default is every open one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Query {
    pub include_closed: bool,
    /// An issue must have all of these.
    pub labels: Vec<String>,
    pub author: Option<Account>,
    pub created_since: Option<Timestamp>,
    /// Stops after this many. Where a tracker's list holds pull requests too, they count, so that
    /// the cost does not grow with their number.
    pub limit: Option<usize>,
}

impl Query {
    /// Whether `issue` matches. Adapters check with it, as a service may ignore a filter.
    pub fn matches(&self, issue: &Issue) -> bool {
        (issue.open || self.include_closed)
            && self.labels.iter().all(|label| issue.has_label(label))
            && (self.author.is_none() || self.author == issue.author)
            && self
                .created_since
                .is_none_or(|since| issue.created >= since)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewIssue {
    /// The id to use, on a tracker that does not number issues itself.
    pub key: IssueId,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub assignee: Option<Account>,
    /// Only for a tracker that has such issues.
    pub is_confidential: bool,
}

/// An edit to an issue. The default changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct IssueChange {
    pub title: Option<String>,
    pub body: Option<String>,
    pub close: bool,
    pub add_labels: Vec<String>,
    pub remove_labels: Vec<String>,
    pub assign: Option<Account>,
    pub unassign: Option<Account>,
}

/// A comment's name on its tracker. It says nothing about order.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CommentId(pub String);

/// A position in an issue's comments.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub id: CommentId,
    pub created: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    pub id: CommentId,
    /// `None` for a deleted user.
    pub author: Option<Account>,
    /// With LF line ends; empty where the tracker has null.
    pub body: String,
    /// By the tracker's clock.
    pub created: Timestamp,
    /// Its web page, or a local comment's path.
    pub url: Option<String>,
    /// Whether the tracker hides it from some of the issue's readers. Its body is then left empty,
    /// so that nothing can copy it.
    #[serde(skip)]
    pub is_internal: bool,
    /// Whether a service says that it has changed since it was posted.
    #[serde(skip)]
    pub is_edited: bool,
}

impl Comment {
    /// Stands for the comment as it reads now, so that an edit makes it news again.
    pub fn key(&self) -> TextKey {
        TextKey::new(&self.id.0, &self.body)
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            id: self.id.clone(),
            created: self.created,
        }
    }
}
