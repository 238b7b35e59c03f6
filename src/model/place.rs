//! Addresses: which tracker, which project, which issue.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

/// The software behind a remote tracker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    GitHub,
    GitLab,
    /// Gitea and Forgejo.
    Gitea,
}

/// A project on a server.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Remote {
    pub service: Service,
    /// The API's root, with its path, such as `https://gitlab.com/api/v4`.
    pub api: Url,
    /// `owner/name` or `group/sub/name`, in lowercase, as services ignore the case.
    pub project: String,
}

/// Where issues are kept.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Local,
    Remote(Remote),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => f.write_str("the local tracker"),
            Self::Remote(remote) => f.write_str(&remote.project),
        }
    }
}

/// An issue's name within its place: a number, or a local folder's name.
///
/// It is safe as it stands in a path, a URL and a shell command.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct IssueId(String);

impl IssueId {
    /// Crockford's base 32, which leaves out the letters that look like digits.
    const KEY_ALPHABET: &[u8] = b"0123456789abcdefghjkmnpqrstvwxyz";

    /// Accepts letters, digits, `-`, `_` and `.`, starting with a letter or digit.
    pub fn parse(text: &str) -> Option<Self> {
        let valid = text.len() <= 200
            && text.starts_with(char::is_alphanumeric)
            && text
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.".contains(c));
        valid.then(|| Self(text.to_owned()))
    }

    /// Returns a new key such as `ck-7m2q9xd4`.
    pub fn random_key() -> Self {
        let digit = |_| char::from(Self::KEY_ALPHABET[fastrand::usize(..32)]);
        Self(format!("ck-{}", (0..8).map(digit).collect::<String>()))
    }

    pub fn number(&self) -> Option<u64> {
        self.0.parse().ok()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<u64> for IssueId {
    fn from(number: u64) -> Self {
        Self(number.to_string())
    }
}

impl TryFrom<String> for IssueId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not an issue id")
    }
}

impl fmt::Display for IssueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An issue's full address.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IssueRef {
    pub place: Place,
    pub id: IssueId,
}

impl IssueRef {
    pub fn local(id: IssueId) -> Self {
        Self {
            place: Place::Local,
            id,
        }
    }
}
