//! What a forge stores, in terms that both services share.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    GitHub,
    GitLab,
}

impl Kind {
    /// Returns the service's name in lowercase.
    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::GitLab => "gitlab",
        }
    }
}

/// GitHub's roles. The numbers are GitLab's access levels, from Guest to Owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Read = 10,
    Triage = 20,
    Write = 30,
    Maintain = 40,
    Admin = 50,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    Private,
    /// Any account can read it.
    Internal,
    Public,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Issue {
    /// Unique on the server, and never equal to a `number`, so a mix-up shows.
    pub id: u64,
    pub number: u64,
    pub title: String,
    /// Served as null when empty.
    pub body: String,
    pub author: String,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub closed: bool,
    pub locked: bool,
    /// On GitLab, only its author, its assignees and members above Guest can see it.
    pub confidential: bool,
    pub pull_request: bool,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The project's id and the issue's number there.
    pub(crate) moved_to: Option<(u64, u64)>,
    pub(crate) deleted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    /// Served as null when empty.
    pub body: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    #[serde(skip)]
    pub(crate) source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Person,
    /// A person's GitLab note that only members above Guest can see.
    Internal,
    /// GitLab's own record of an event.
    System,
    /// A GitLab cross-reference that the reader may not see. It still takes a place on its page.
    Hidden,
}

impl Source {
    pub fn is_person(self) -> bool {
        matches!(self, Self::Person | Self::Internal)
    }
}

#[derive(Clone, Debug)]
pub struct User {
    pub id: u64,
    pub login: String,
    pub name: Option<String>,
}

/// What a token allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub login: String,
    pub read_only: bool,
}

#[derive(Clone, Debug)]
pub struct Repo {
    pub id: u64,
    pub path: String,
    pub former_paths: Vec<String>,
    pub visibility: Visibility,
    pub has_issues: bool,
    pub archived: bool,
    pub members: BTreeMap<String, Role>,
    pub labels: Vec<String>,
    /// In order of number, from 1, with the deleted ones kept in place.
    pub issues: Vec<Issue>,
    /// By issue number, oldest first.
    pub comments: BTreeMap<u64, Vec<Comment>>,
}

impl Repo {
    pub fn role(&self, login: &str) -> Option<Role> {
        self.members.get(login).copied()
    }

    pub fn readable_by(&self, login: Option<&str>) -> bool {
        match self.visibility {
            Visibility::Public => true,
            Visibility::Internal => login.is_some(),
            Visibility::Private => login.is_some_and(|login| self.members.contains_key(login)),
        }
    }

    /// Splits the path into the namespace and the name.
    pub fn split_path(&self) -> (&str, &str) {
        self.path
            .rsplit_once('/')
            .expect("a project's path has a namespace")
    }

    pub fn find(&self, number: u64) -> Option<&Issue> {
        self.issues
            .get(usize::try_from(number).ok()?.checked_sub(1)?)
    }

    pub fn issue(&self, number: u64) -> &Issue {
        self.find(number)
            .unwrap_or_else(|| panic!("{} has no issue {number}", self.path))
    }

    pub fn issue_mut(&mut self, number: u64) -> &mut Issue {
        let issue = self.issues.iter_mut().rfind(|issue| issue.number == number);
        issue.unwrap_or_else(|| panic!("{} has no issue {number}", self.path))
    }

    /// Returns an issue's comments, system notes included.
    pub fn thread(&self, number: u64) -> &[Comment] {
        self.comments.get(&number).map_or(&[], Vec::as_slice)
    }

    pub fn people_comments(&self, number: u64) -> impl Iterator<Item = &Comment> {
        self.thread(number)
            .iter()
            .filter(|comment| comment.source.is_person())
    }

    /// Returns a comment and its issue's number.
    pub fn find_comment(&self, id: u64) -> Option<(u64, &Comment)> {
        self.comments.iter().find_map(|(number, thread)| {
            Some((*number, thread.iter().find(|comment| comment.id == id)?))
        })
    }
}

/// Appends the names that `list` lacks.
pub fn add_missing(list: &mut Vec<String>, names: impl IntoIterator<Item = String>) {
    for name in names {
        if !list.contains(&name) {
            list.push(name);
        }
    }
}

pub fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
