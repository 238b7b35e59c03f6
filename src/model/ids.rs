//! The ids of sessions and checkpoints.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::digest;

/// Names a user's agent session: one line of at most 200 characters.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

impl SessionId {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let valid = (1..=200).contains(&text.chars().count()) && !text.contains(char::is_control);
        valid.then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SessionId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("a session id is one line of 1 to 200 characters")
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names a checkpoint, or another comment of ours, as `ckpt_a3f9b2c1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct CheckpointId(u32);

impl CheckpointId {
    pub fn random() -> Self {
        Self(fastrand::u32(..))
    }

    /// Returns the id that every reader gives to the same `text`.
    pub fn derived_from(text: &str) -> Self {
        Self::parse(&digest(text)[..8]).expect("a digest is hex")
    }

    /// Reads eight hex digits, with or without `ckpt_`.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix("ckpt_").unwrap_or(text);
        if digits.len() != 8 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        u32::from_str_radix(digits, 16).ok().map(Self)
    }
}

impl fmt::Display for CheckpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ckpt_{:08x}", self.0)
    }
}

impl From<CheckpointId> for String {
    fn from(id: CheckpointId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for CheckpointId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("a checkpoint id looks like ckpt_a3f9b2c1")
    }
}
