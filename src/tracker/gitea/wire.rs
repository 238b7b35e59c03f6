//! Gitea's replies, cut down to what is used.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::model::{Account, CommentId, Remote};
use crate::tracker;
use crate::tracker::rest::{ProjectState, User, address, body, nullable, was_edited};
use crate::tracker::{ProjectInfo, Visibility};

#[derive(Deserialize)]
struct Owner {
    visibility: Option<String>,
}

#[derive(Deserialize)]
pub struct Repository {
    full_name: String,
    owner: Option<Owner>,
    private: Option<bool>,
    default_branch: Option<String>,
    archived: Option<bool>,
    has_issues: Option<bool>,
    external_tracker: Option<IgnoredAny>,
}

impl From<Repository> for ProjectState {
    fn from(wire: Repository) -> Self {
        // A public repository is no more visible than its owner.
        let owner = wire.owner.and_then(|owner| owner.visibility);
        let visibility = match (wire.private, owner.as_deref()) {
            (Some(true), _) | (_, Some("private")) => Visibility::Private,
            (_, Some("limited")) => Visibility::Internal,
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
            has_issues: wire.has_issues != Some(false) && wire.external_tracker.is_none(),
        }
    }
}

#[derive(Deserialize)]
pub struct Permission {
    pub permission: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Label {
    pub id: u64,
    pub name: String,
}

#[derive(Clone, Deserialize)]
struct Home {
    full_name: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Issue {
    number: u64,
    repository: Option<Home>,
    html_url: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    title: String,
    #[serde(default, deserialize_with = "body")]
    body: String,
    user: Option<User>,
    original_author: Option<String>,
    created_at: Timestamp,
    updated_at: Option<Timestamp>,
    state: String,
    is_locked: Option<bool>,
    #[serde(default, deserialize_with = "nullable")]
    pub labels: Vec<Label>,
    #[serde(default, deserialize_with = "nullable")]
    pub assignees: Vec<User>,
    comments: Option<usize>,
    pull_request: Option<IgnoredAny>,
}

impl Issue {
    /// Returns `None` for a pull request.
    pub fn convert(self, remote: &Remote) -> Option<tracker::Issue> {
        let project = self.repository.and_then(|home| home.full_name);
        self.pull_request.is_none().then(|| tracker::Issue {
            at: address(remote, project.as_deref(), self.number),
            url: self.html_url,
            title: self.title,
            body: self.body,
            author: author(self.user, self.original_author),
            created: self.created_at,
            updated: self.updated_at.unwrap_or(self.created_at),
            open: self.state == "open",
            locked: self.is_locked == Some(true),
            is_confidential: false,
            labels: self.labels.into_iter().map(|label| label.name).collect(),
            assignees: self.assignees.iter().filter_map(User::account).collect(),
            comments: self.comments.unwrap_or(0),
        })
    }
}

#[derive(Deserialize)]
pub struct Comment {
    id: u64,
    user: Option<User>,
    original_author: Option<String>,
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
            author: author(wire.user, wire.original_author),
            body: wire.body,
            created: wire.created_at,
            url: wire.html_url,
            is_internal: false,
            is_edited: was_edited(wire.created_at, wire.updated_at),
        }
    }
}

/// Returns `None` for migrated text. Gitea lists that under the account that ran the migration, and
/// an outsider's text must not be trusted as that account's.
fn author(user: Option<User>, original: Option<String>) -> Option<Account> {
    user.filter(|_| original.is_none_or(|name| name.is_empty()))?
        .account()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case(false, "public", Visibility::Public)]
    #[case(false, "limited", Visibility::Internal)]
    #[case(false, "private", Visibility::Private)]
    #[case(true, "limited", Visibility::Private)]
    fn a_repository_is_no_more_visible_than_its_owner(
        #[case] private: bool,
        #[case] owner: &str,
        #[case] expected: Visibility,
    ) {
        let reply =
            json!({ "full_name": "a/b", "private": private, "owner": { "visibility": owner } });
        let repository: Repository = serde_json::from_value(reply).unwrap();
        assert_eq!(ProjectState::from(repository).project.visibility, expected);
    }
}
