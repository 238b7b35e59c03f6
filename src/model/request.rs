//! Which issue a request is for, and what a new issue takes over from an old one.

use serde::{Deserialize, Serialize};

/// The issue that the user asked for, before anything is looked up.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IssueArg {
    /// The session's own, found or created.
    #[default]
    Own,
    /// The session's own if it has one, and else a placeholder.
    OwnOrLocal,
    /// A number, URL or local key.
    Named(String),
    New,
}

/// An issue's title and first paragraph.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heading {
    pub title: Option<String>,
    pub summary: Option<String>,
}
