//! What a checkpoint knows of code that is not on a branch of `origin`: where it was sent, and
//! what its writer never got.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Checkpoint;
use super::marker::{decoded, encoded};

/// Where sent code is kept, unless the user names a branch.
pub const CODE_REFS: &str = "refs/ckpt-issue/";

/// A commit that holds a work tree's unpushed commits and uncommitted files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SentCode {
    /// The full hash. Nothing else is ever restored, wherever the ref points by then.
    pub hash: String,
    /// Its ref on `origin`. For a local issue it is only in the repository that made it.
    pub reference: Option<String>,
    pub time: Timestamp,
    /// Whether a later writer had it, and has since committed or discarded changes.
    pub is_outdated: bool,
}

/// Commits and files that an earlier checkpoint recorded, and that a later writer did not have.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissingWork {
    /// HEAD at that checkpoint, abbreviated. It is empty before the first commit.
    pub commit: String,
    pub branch: Option<String>,
    /// Lines of `git status --short`.
    pub changes: Vec<String>,
}

/// What one save saw of sent and missing code.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CodeSeen {
    /// What this very save sent.
    pub sent: Option<SentCode>,
    /// The hashes that the work tree has sent or taken, each with whether it is outdated now.
    pub outdated: BTreeMap<String, bool>,
    /// What the session's recall found missing.
    pub missing: Option<MissingWork>,
    /// Whether all of `missing` is here now.
    pub has_arrived: bool,
}

/// A changed file that does not travel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: LeftOutReason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutReason {
    Secret,
    TooLarge,
    /// A submodule or a nested repository.
    Repository,
    Ignored,
}

impl fmt::Display for LeftOutReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Secret => "seems to hold a secret",
            Self::TooLarge => "is over 10 MB",
            Self::Repository => "is another repository",
            Self::Ignored => "is ignored by git",
        })
    }
}

/// Whether `text` is a hash of at least `least` digits, and so is safe as an argument of git.
pub fn is_hash(text: &str, least: usize) -> bool {
    (least..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl SentCode {
    /// Reads the value of a marker's field, `HASH,SECONDS,REF[,outdated]`.
    pub(super) fn parse(value: &str) -> Option<Self> {
        let mut parts = value.split(',');
        let hash = parts.next().filter(|hash| is_hash(hash, 40))?;
        let time = Timestamp::from_second(parts.next()?.parse().ok()?).ok()?;
        let reference = decoded(parts.next()?)?;
        Some(Self {
            hash: hash.to_owned(),
            reference: Some(reference).filter(|reference| !reference.is_empty()),
            time,
            is_outdated: parts.next() == Some("outdated"),
        })
    }

    pub(super) fn field(&self) -> String {
        let reference = encoded(self.reference.as_deref().unwrap_or_default());
        let outdated = if self.is_outdated { ",outdated" } else { "" };
        format!(
            "{},{},{reference}{outdated}",
            self.hash,
            self.time.as_second()
        )
    }

    /// Returns the start of the hash, for people.
    pub fn short_hash(&self) -> &str {
        self.hash.get(..12).unwrap_or(&self.hash)
    }
}

impl MissingWork {
    /// A marker has little room, so it keeps this many lines, of at most this many bytes.
    const MAX_CHANGES: usize = 10;
    const MAX_LINE: usize = 200;

    pub fn new(commit: String, branch: Option<String>, mut changes: Vec<String>) -> Self {
        changes.retain(|line| line.len() <= Self::MAX_LINE);
        changes.truncate(Self::MAX_CHANGES);
        Self {
            commit,
            branch,
            changes,
        }
    }

    /// Reads the value of a marker's field, `COMMIT,BRANCH[,LINE]...`.
    pub(super) fn parse(value: &str) -> Option<Self> {
        let mut parts = value.split(',').filter_map(decoded);
        let commit = parts
            .next()
            .filter(|commit| commit.is_empty() || is_hash(commit, 4))?;
        let branch = Some(parts.next()?).filter(|branch| !branch.is_empty());
        Some(Self::new(commit, branch, parts.collect()))
    }

    pub(super) fn field(&self) -> String {
        let head = [
            self.commit.as_str(),
            self.branch.as_deref().unwrap_or_default(),
        ];
        let parts = head
            .into_iter()
            .chain(self.changes.iter().map(String::as_str));
        parts.map(encoded).collect::<Vec<_>>().join(",")
    }

    fn was_recorded_by(&self, checkpoint: &Checkpoint) -> bool {
        let then = checkpoint.snapshot();
        then.branch == self.branch && then.head().unwrap_or_default() == self.commit
    }
}

impl CodeSeen {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Brings the code that `next` has from `before` up to date. Returns whether that is news.
    pub(super) fn apply(&self, before: &Checkpoint, next: &mut Checkpoint) -> bool {
        let history = &mut next.history;
        if let Some(seen) = &self.missing {
            if self.has_arrived {
                history.missing.take_if(|known| known.commit == seen.commit);
            } else if history.missing.is_none() && seen.was_recorded_by(before) {
                history.missing = Some(seen.clone());
            }
        }
        if let Some(sent) = &self.sent {
            let is_known = |code: &SentCode| {
                (&code.hash, &code.reference) == (&sent.hash, &sent.reference) && !code.is_outdated
            };
            if history.code.as_ref().is_some_and(is_known) {
                return false;
            }
            history.code = Some(sent.clone());
            return true;
        }
        if let Some(code) = &mut history.code {
            code.is_outdated = *self.outdated.get(&code.hash).unwrap_or(&code.is_outdated);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::super::History;
    use super::*;

    #[test]
    fn code_survives_a_marker_whatever_its_names_hold() {
        let history = History {
            code: Some(SentCode {
                hash: "ab".repeat(20),
                reference: Some("refs/heads/a,b-->c".to_owned()),
                time: Timestamp::from_second(1_798_000_000).unwrap(),
                is_outdated: true,
            }),
            missing: Some(MissingWork::new(
                "9c1e2ab".to_owned(),
                None,
                vec![" M a, b.rs".to_owned(), "?? é -->".to_owned()],
            )),
            ..History::default()
        };
        let fields = history.to_string();
        assert!(!fields.contains("-->"), "{fields}");
        assert_eq!(History::parse(&fields), history);
    }

    #[test]
    fn only_a_full_hash_is_read() {
        for hash in ["--upload-pack=x", "main", "abcdef12"] {
            assert_eq!(SentCode::parse(&format!("{hash},1,")), None);
        }
    }
}
