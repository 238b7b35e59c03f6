//! GitLab's replies, cut down to what is used.

use jiff::Timestamp;
use serde::Deserialize;

use crate::model::{Account, CommentId, Remote};
use crate::tracker;
use crate::tracker::Visibility;
use crate::tracker::rest::{ProjectState, User, address, body, nullable, was_edited};

#[derive(Deserialize)]
pub struct Project {
    path_with_namespace: String,
    /// Missing for an anonymous reader, who sees public projects only.
    visibility: Option<String>,
    default_branch: Option<String>,
    archived: Option<bool>,
    issues_enabled: Option<bool>,
    issues_access_level: Option<String>,
    repository_access_level: Option<String>,
}

impl From<Project> for ProjectState {
    fn from(wire: Project) -> Self {
        let issues = wire.issues_access_level.as_deref();
        // A public project can keep its issues to its members.
        let visibility_of = |part| match (wire.visibility.as_deref(), part) {
            (Some("private"), _) | (_, Some("private")) => Visibility::Private,
            (Some("internal"), _) => Visibility::Internal,
            _ => Visibility::Public,
        };
        Self {
            project: tracker::ProjectInfo {
                path: wire.path_with_namespace.to_lowercase(),
                visibility: visibility_of(issues),
                code_visibility: visibility_of(wire.repository_access_level.as_deref()),
                default_branch: wire.default_branch,
            },
            archived: wire.archived == Some(true),
            has_issues: wire.issues_enabled != Some(false) && issues != Some("disabled"),
        }
    }
}

#[derive(Deserialize)]
pub struct Member {
    #[serde(flatten)]
    user: User,
    access_level: Option<u8>,
    membership_state: Option<String>,
}

impl Member {
    const DEVELOPER: u8 = 30;

    pub fn is(&self, account: &Account) -> bool {
        self.user.account().as_ref() == Some(account)
    }

    pub fn can_push(&self) -> bool {
        self.access_level >= Some(Self::DEVELOPER)
            && self.membership_state.as_deref() != Some("awaiting")
    }
}

#[derive(Deserialize)]
struct References {
    /// Such as `group/name#7`.
    full: Option<String>,
}

#[derive(Deserialize)]
pub struct Issue {
    iid: u64,
    references: Option<References>,
    web_url: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    title: String,
    #[serde(default, deserialize_with = "body")]
    description: String,
    author: Option<User>,
    created_at: Timestamp,
    updated_at: Option<Timestamp>,
    state: String,
    discussion_locked: Option<bool>,
    confidential: Option<bool>,
    #[serde(default, deserialize_with = "nullable")]
    labels: Vec<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub assignees: Vec<User>,
    user_notes_count: Option<usize>,
    moved_to_id: Option<u64>,
}

impl Issue {
    pub fn has_moved(&self) -> bool {
        self.moved_to_id.is_some() && self.state == "closed"
    }

    pub fn convert(self, remote: &Remote) -> tracker::Issue {
        let reference = self.references.and_then(|references| references.full);
        let project = reference.as_deref().and_then(|full| full.split('#').next());
        tracker::Issue {
            at: address(remote, project, self.iid),
            url: self.web_url,
            title: self.title,
            body: self.description,
            author: self.author.and_then(|user| user.account()),
            created: self.created_at,
            updated: self.updated_at.unwrap_or(self.created_at),
            open: self.state != "closed",
            locked: self.discussion_locked == Some(true),
            is_confidential: self.confidential == Some(true),
            labels: self.labels,
            assignees: self.assignees.iter().filter_map(User::account).collect(),
            comments: self.user_notes_count.unwrap_or(0),
        }
    }
}

#[derive(Deserialize)]
pub struct Note {
    pub id: u64,
    author: Option<User>,
    #[serde(default, deserialize_with = "body")]
    body: String,
    created_at: Timestamp,
    updated_at: Option<Timestamp>,
    /// Whether GitLab wrote it, to record an event.
    #[serde(default, deserialize_with = "nullable")]
    pub system: bool,
    internal: Option<bool>,
    /// The older name of `internal`.
    confidential: Option<bool>,
}

impl Note {
    /// Returns the project and number that this note says an issue of `from` went to.
    pub fn move_target(&self, from: &str) -> Option<(String, u64)> {
        let reference = self
            .body
            .strip_prefix("moved to ")
            .filter(|_| self.system)?;
        let (project, number) = reference.trim().split_once('#')?;
        // Within one namespace, the reference leaves the namespace out.
        let project = match from.rsplit_once('/') {
            Some((namespace, _)) if !project.contains('/') => format!("{namespace}/{project}"),
            _ => project.to_owned(),
        };
        Some((project.to_lowercase(), number.parse().ok()?))
    }

    pub fn convert(self, issue_page: &str) -> tracker::Comment {
        let is_internal = [self.internal, self.confidential].contains(&Some(true));
        tracker::Comment {
            id: CommentId(self.id.to_string()),
            author: self.author.and_then(|user| user.account()),
            body: if is_internal {
                String::new()
            } else {
                self.body
            },
            created: self.created_at,
            url: Some(format!("{issue_page}#note_{}", self.id)),
            is_internal,
            is_edited: was_edited(self.created_at, self.updated_at),
        }
    }
}
