//! What a checkpoint remembers about its notes, out of sight: their ages, and which were dropped.
//! It also says where the code is.
//!
//! It travels in the marker, as fields that the first release skips. Notes are known by digests,
//! so a person can move or delete lines without making the rest wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::marker::field_value;
use super::{MissingWork, SentCode, is_hash};

/// A drop has to outlive only the saves that were under way when it was made.
const MAX_DROPPED: usize = 100;
const KEY_DIGITS: usize = 8;

/// Stands for a note, a comment or a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TextKey(u32);

impl TextKey {
    /// `kind` keeps the same text in two sections apart.
    pub fn new(kind: &str, text: &str) -> Self {
        let sum = Sha256::new()
            .chain_update(kind)
            .chain_update("\n")
            .chain_update(text)
            .finalize();
        Self(u32::from_be_bytes([sum[0], sum[1], sum[2], sum[3]]))
    }

    pub fn of_path(path: &str) -> Self {
        Self::new("path", path)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct History {
    /// When each note was written, where the visible text does not say.
    pub(super) written: BTreeMap<TextKey, Timestamp>,
    /// The notes that were dropped, the latest last, each with the time when it had been written.
    /// The same words, written after that time, are another note.
    pub(super) dropped: Vec<(TextKey, Timestamp)>,
    /// The people's comments that this very checkpoint dropped.
    pub dismissed: BTreeSet<TextKey>,
    /// The paths in the notes that existed when they were named.
    pub(super) files: BTreeSet<TextKey>,
    /// Proof of the title and summary that a trusted writer gave to an untrusted author's issue.
    pub(super) vouched: BTreeSet<String>,
    /// The code that was last sent for this issue.
    pub code: Option<SentCode>,
    pub missing: Option<MissingWork>,
    /// Whether this very checkpoint forgot `code` or `missing`. It keeps the history from being
    /// empty: readers take an empty one for the first release's, and fill it from the checkpoint
    /// before, which would bring the forgotten code back.
    pub(super) has_cleared_code: bool,
}

impl History {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns when the latest dropped note with this key had been written.
    pub(super) fn dropped_as_of(&self, key: TextKey) -> Option<Timestamp> {
        let found = self.dropped.iter().find(|(dropped, _)| *dropped == key);
        found.map(|(_, written)| *written)
    }

    pub(super) fn record_drop(&mut self, key: TextKey, written: Timestamp) {
        if self.dropped_as_of(key) >= Some(written) {
            return;
        }
        self.dropped.retain(|(dropped, _)| *dropped != key);
        self.dropped.push((key, written));
        self.dropped
            .drain(..self.dropped.len().saturating_sub(MAX_DROPPED));
    }

    /// Takes the code of `other`, if that was sent later.
    pub(super) fn take_code_of(&mut self, other: &Self) {
        let time = |history: &Self| history.code.as_ref().map(|code| code.time);
        if time(other) > time(self) {
            self.code.clone_from(&other.code);
        }
    }

    /// Records that a trusted writer wrote `text`, and forgets the texts that are not `current`.
    pub fn vouch_for(&mut self, text: &str, current: &[&str]) {
        self.vouched
            .retain(|known| current.iter().any(|text| proof(text) == *known));
        self.vouched.insert(proof(text));
    }

    pub fn vouches_for(&self, text: &str) -> bool {
        !self.vouched.is_empty() && self.vouched.contains(&proof(text))
    }

    /// Reads the fields of a marker. One that is damaged costs only itself.
    pub fn parse(fields: &str) -> Self {
        let field = |name| field_value(fields, name).unwrap_or_default();
        let proofs = field("vouched")
            .split(',')
            .filter(|proof| is_hash(proof, 1));
        Self {
            written: read_dated(field("written")).collect(),
            dropped: read_dated(field("dropped")).take(MAX_DROPPED).collect(),
            dismissed: read_keys(field("dismissed")).collect(),
            files: read_keys(field("files")).collect(),
            vouched: proofs.take(2).map(str::to_owned).collect(),
            code: SentCode::parse(field("sent")),
            missing: MissingWork::parse(field("missing")),
            has_cleared_code: field("cleared") == "code",
        }
    }
}

/// Prints the marker's fields, each after a space.
impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written: Vec<_> = self
            .written
            .iter()
            .map(|(key, time)| (*key, *time))
            .collect();
        written.sort_by_key(|(_, time)| *time);
        let vouched: Vec<_> = self.vouched.iter().map(String::as_str).collect();
        let sent = self.code.as_ref().map(SentCode::field);
        let missing = self.missing.as_ref().map(MissingWork::field);
        let cleared = if self.has_cleared_code { "code" } else { "" };
        for (name, value) in [
            ("written", write_dated(&written)),
            ("dropped", write_dated(&self.dropped)),
            ("dismissed", write_keys(&self.dismissed)),
            ("files", write_keys(&self.files)),
            ("vouched", vouched.join(",")),
            ("sent", sent.unwrap_or_default()),
            ("missing", missing.unwrap_or_default()),
            ("cleared", cleared.to_owned()),
        ] {
            if !value.is_empty() {
                write!(f, " {name}={value}")?;
            }
        }
        Ok(())
    }
}

/// Long enough that the author cannot find other words with the same digest.
fn proof(text: &str) -> String {
    Sha256::digest(text)[..16]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn write_keys<'a>(keys: impl IntoIterator<Item = &'a TextKey>) -> String {
    keys.into_iter()
        .map(|key| format!("{:0KEY_DIGITS$x}", key.0))
        .collect()
}

fn read_keys(digits: &str) -> impl Iterator<Item = TextKey> {
    let key = |digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    digits
        .as_bytes()
        .chunks_exact(KEY_DIGITS)
        .filter_map(key)
        .map(TextKey)
}

/// Writes `SECONDS:KEYS,SECONDS:KEYS`.
fn write_dated(keys: &[(TextKey, Timestamp)]) -> String {
    let group = |group: &[(TextKey, Timestamp)]| {
        let keys = write_keys(group.iter().map(|(key, _)| key));
        format!("{}:{keys}", group[0].1.as_second())
    };
    let groups: Vec<_> = keys.chunk_by(|a, b| a.1 == b.1).map(group).collect();
    groups.join(",")
}

fn read_dated(groups: &str) -> impl Iterator<Item = (TextKey, Timestamp)> {
    let group = |group| {
        let (seconds, keys) = str::split_once(group, ':')?;
        let time = Timestamp::from_second(seconds.parse().ok()?).ok()?;
        Some(read_keys(keys).map(move |key| (key, time)))
    };
    groups.split(',').filter_map(group).flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_back_and_survives_damage() {
        let time = |seconds| Timestamp::from_second(seconds).unwrap();
        let mut history = History {
            written: [
                (TextKey(1), time(20)),
                (TextKey(2), time(10)),
                (TextKey(3), time(20)),
            ]
            .into(),
            dismissed: [TextKey(5)].into(),
            files: [TextKey(6)].into(),
            ..History::default()
        };
        history.record_drop(TextKey(4), time(10));
        history.vouch_for("Goal", &[]);
        let text = history.to_string();
        assert!(text.starts_with(" written=10:00000002,20:0000000100000003 dropped=10:00000004 "));
        assert_eq!(History::parse(&text), history);

        let damaged = History::parse(&text.replace("10:00000002", "é:0é"));
        assert_eq!(
            (damaged.written.len(), damaged.dropped),
            (2, history.dropped)
        );
    }
}
