//! GitHub's replies, cut down to what is used. octocrab's own models reject
//! nulls that the service does send.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::model::{CommentId, Remote};
use crate::tracker;
use crate::tracker::rest::{ProjectState, User, address, body, nullable, was_edited};
use crate::tracker::{ProjectInfo, Visibility};

#[derive(Deserialize)]
pub struct Repository {
    full_name: String,
    private: Option<bool>,
    visibility: Option<String>,
    default_branch: Option<String>,
    archived: Option<bool>,
    has_issues: Option<bool>,
}

impl From<Repository> for ProjectState {
    fn from(wire: Repository) -> Self {
        // A project that does not say it is private is taken for public.
        let visibility = match (wire.visibility.as_deref(), wire.private) {
            (Some("internal"), _) => Visibility::Internal,
            (Some("private"), _) | (_, Some(true)) => Visibility::Private,
            _ => Visibility::Public,
        };
        Self {
            project: ProjectInfo {
                path: wire.full_name.to_lowercase(),
                visibility,
                code_visibility: visibility,
                default_branch: wire.default_branch,
            },
            archived: wire.archived == Some(true),
            has_issues: wire.has_issues != Some(false),
        }
    }
}

#[derive(Deserialize)]
pub struct ViewerReply {
    data: Option<ViewerData>,
}

#[derive(Deserialize)]
struct ViewerData {
    viewer: Option<User>,
}

impl ViewerReply {
    pub fn viewer(self) -> Option<User> {
        self.data?.viewer
    }
}

#[derive(Deserialize)]
pub struct Permission {
    /// The maintain role reads as `write` here, and triage as `read`.
    pub permission: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Label {
    Name(String),
    Object { name: Option<String> },
}

#[derive(Deserialize)]
pub struct Issue {
    number: u64,
    repository_url: Option<String>,
    html_url: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    title: String,
    #[serde(default, deserialize_with = "body")]
    body: String,
    user: Option<User>,
    created_at: Timestamp,
    updated_at: Option<Timestamp>,
    state: String,
    locked: Option<bool>,
    #[serde(default, deserialize_with = "nullable")]
    labels: Vec<Label>,
    #[serde(default, deserialize_with = "nullable")]
    assignees: Vec<Option<User>>,
    comments: Option<usize>,
    pull_request: Option<IgnoredAny>,
}

impl Issue {
    /// Returns `None` for a pull request.
    pub fn convert(self, remote: &Remote) -> Option<tracker::Issue> {
        if self.pull_request.is_some() {
            return None;
        }
        let repository = self.repository_url.as_deref();
        let project = repository.and_then(|url| Some(url.split_once("/repos/")?.1));
        let labels = self.labels.into_iter().filter_map(|label| match label {
            Label::Name(name) => Some(name),
            Label::Object { name } => name,
        });
        let assignees = self.assignees.iter().flatten();
        Some(tracker::Issue {
            at: address(remote, project, self.number),
            url: self.html_url,
            title: self.title,
            body: self.body,
            author: self.user.and_then(|user| user.account()),
            created: self.created_at,
            updated: self.updated_at.unwrap_or(self.created_at),
            open: self.state == "open",
            locked: self.locked == Some(true),
            is_confidential: false,
            labels: labels.collect(),
            assignees: assignees.filter_map(User::account).collect(),
            comments: self.comments.unwrap_or(0),
        })
    }
}

#[derive(Deserialize)]
pub struct Comment {
    id: u64,
    user: Option<User>,
    #[serde(default, deserialize_with = "body")]
    body: String,
    created_at: Timestamp,
    updated_at: Option<Timestamp>,
    html_url: Option<String>,
}

impl From<Comment> for tracker::Comment {
    fn from(wire: Comment) -> Self {
        Self {
            id: CommentId(wire.id.to_string()),
            author: wire.user.and_then(|user| user.account()),
            body: wire.body,
            created: wire.created_at,
            url: wire.html_url,
            is_internal: false,
            is_edited: was_edited(wire.created_at, wire.updated_at),
        }
    }
}
