//! What one work tree has sent and taken in handovers.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::Result;
use crate::model::{IssueRef, SentCode, SessionId};
use crate::system::clock::Deadline;
use crate::system::disk::Durability;
use crate::text::digest;

const MAX_RECORDS: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handovers {
    /// Oldest first.
    pub records: Vec<CodeRecord>,
    pub resumed: Option<Resumed>,
}

/// Code that the work tree has sent or taken.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeRecord {
    pub issue: IssueRef,
    pub code: SentCode,
    /// The commit under it.
    pub base: Option<String>,
    /// The branch that it is on here.
    pub branch: Option<String>,
    /// Whether it has more than commits.
    pub has_changes: bool,
    /// Whether `handoff` sent it from here, after which the work tree may be tidied or put to other use.
    pub is_handed_off: bool,
    /// The hashes of the code from elsewhere that it contains. Taken code is among them itself.
    pub received: Vec<String>,
}

/// The last `resume` that a person ran here.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resumed {
    pub session: SessionId,
    pub time: Timestamp,
    /// Whether it started a client, with the notes as its prompt.
    pub starts_client: bool,
    /// Whether a session has started here since.
    pub is_taken_up: bool,
}

impl Handovers {
    pub fn load(store: &Store, work_tree: &Path) -> Result<Self> {
        Ok(store.read(&file(work_tree))?.unwrap_or_default())
    }

    pub fn update(
        store: &Store,
        work_tree: &Path,
        deadline: Deadline,
        change: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let _lock = store.lock("handovers", deadline)?;
        let before = Self::load(store, work_tree)?;
        let mut after = before.clone();
        change(&mut after);
        if after == before {
            return Ok(());
        }
        store.write(&file(work_tree), &after, Durability::Durable)
    }

    pub fn find(&self, hash: &str) -> Option<&CodeRecord> {
        self.records.iter().rfind(|entry| entry.code.hash == hash)
    }

    pub fn add(&mut self, new: CodeRecord) {
        self.records
            .retain(|old| (&old.issue, &old.code.hash) != (&new.issue, &new.code.hash));
        self.records.push(new);
        self.records
            .drain(..self.records.len().saturating_sub(MAX_RECORDS));
    }

    /// Returns the hashes of the code from elsewhere that the work tree has, the latest first.
    pub fn received(&self) -> Vec<String> {
        let mut hashes = Vec::new();
        for hash in self.records.iter().rev().flat_map(|entry| &entry.received) {
            if hashes.len() < MAX_RECORDS && !hashes.contains(hash) {
                hashes.push(hash.clone());
            }
        }
        hashes
    }
}

fn file(work_tree: &Path) -> String {
    format!("handovers/{}.json", digest(&work_tree.to_string_lossy()))
}

#[cfg(test)]
mod tests {
    use super::super::Versioned;
    use super::*;

    #[test]
    fn a_frozen_record_reads_whole() {
        let frozen = include_str!("../../tests/fixtures/v2/handover/handovers.json");
        let file: Versioned<Handovers> = serde_json::from_str(frozen).unwrap();
        assert_eq!(serde_json::to_string(&file).unwrap(), frozen);
        assert_eq!(file.data.received().len(), 1);
    }
}
