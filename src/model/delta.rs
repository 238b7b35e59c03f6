//! The changes that a user asks of one save.
//!
//! The outbox keeps the [`Delta`], not its result, so that an edit made on the
//! web in the meantime holds.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Checkpoint, Extra, Merge, Note, Section};
use crate::text::split_at_colon;
use crate::text::unify_line_ends;

/// What the user gave to one save.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delta {
    pub sections: BTreeMap<Section, Vec<String>>,
    /// Sections to empty before the new items go in.
    pub clear: Vec<Section>,
    /// The labels of the lines of progress to remove.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clear_progress: Vec<String>,
    /// Each has words that name a note or a comment that is no longer true.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drops: Vec<String>,
    /// Each replaces the section of the same heading, or is added.
    pub extra: Vec<Extra>,
    pub clear_extra: bool,
    /// Whether to forget the code that was sent, and any that is missing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub clear_code: bool,
    pub title: Option<String>,
    /// The first paragraph.
    pub summary: Option<String>,
}

impl Delta {
    /// Adds an item, with LF line ends and no outer blanks. A blank one is left out.
    pub fn push(&mut self, section: Section, item: &str) {
        let item = unify_line_ends(item.trim()).replace('\0', "\u{fffd}");
        if !item.is_empty() {
            self.sections.entry(section).or_default().push(item);
        }
    }

    pub fn push_drop(&mut self, words: &str) {
        let words = unify_line_ends(words.trim());
        if !words.is_empty() {
            self.drops.push(words.into_owned());
        }
    }

    /// Whether the first release can deliver it.
    pub fn fits_format_1(&self) -> bool {
        self.drops.is_empty()
            && self.clear_progress.is_empty()
            && !self.clear_code
            && !self.sections.contains_key(&Section::Rules)
            && !self.clear.contains(&Section::Rules)
    }

    pub fn items(&self, section: Section) -> &[String] {
        self.sections.get(&section).map_or(&[], Vec::as_slice)
    }

    /// Adds all of `other`, after what is here. A title or summary given here wins.
    pub fn extend(&mut self, other: Self) {
        for (section, items) in other.sections {
            self.sections.entry(section).or_default().extend(items);
        }
        self.clear.extend(other.clear);
        self.clear_progress.extend(other.clear_progress);
        self.drops.extend(other.drops);
        self.extra.extend(other.extra);
        self.clear_extra |= other.clear_extra;
        self.clear_code |= other.clear_code;
        self.title = self.title.take().or(other.title);
        self.summary = self.summary.take().or(other.summary);
    }

    /// Returns the delta that writes the notes of `checkpoint`.
    pub fn of(checkpoint: &Checkpoint) -> Self {
        let mut delta = Self {
            extra: checkpoint.extra.clone(),
            ..Self::default()
        };
        for section in Section::notes() {
            for item in checkpoint.items(section) {
                delta.push(section, item);
            }
        }
        delta
    }

    /// Returns the items of `other`'s growing sections that `known` lacks and has not dropped.
    pub fn missing(known: &Checkpoint, other: &Checkpoint) -> Self {
        let mut delta = Self::default();
        for section in Section::notes().filter(|section| section.grows()) {
            let key = |item| {
                if section.merge() == Merge::AddByKey {
                    key_of(item)
                } else {
                    item
                }
            };
            let keys: HashSet<_> = known.items(section).iter().map(|item| key(item)).collect();
            for item in other.items(section).iter().filter(|item| {
                !keys.contains(key(item)) && !known.has_dropped(&Note::of(section, item), other)
            }) {
                delta.push(section, item);
            }
        }
        delta
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Visits all of the user's text.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let extra = self
            .extra
            .iter_mut()
            .flat_map(|extra| [&mut extra.heading, &mut extra.body]);
        let items = self.sections.values_mut().flatten();
        items
            .chain(extra)
            .chain(&mut self.drops)
            .chain(&mut self.title)
            .chain(&mut self.summary)
    }
}

/// Returns an item's key: `path`, for `path (created): summary`. In `Modified: a.rs`, what precedes
/// the colon is no path, so the whole item is its key.
pub(super) fn key_of(item: &str) -> &str {
    const VERBS: [&str; 10] = [
        "added", "changed", "created", "deleted", "done", "edited", "modified", "new", "removed",
        "updated",
    ];
    let is_verb = |key: &str| {
        VERBS
            .iter()
            .any(|verb| key.trim_matches('*').eq_ignore_ascii_case(verb))
    };
    let key = split_at_colon(item)
        .map(|(key, _)| key)
        .filter(|key| !is_verb(key))
        .unwrap_or(item);
    let actions = [" (created)", " (edited)", " (deleted)"];
    actions
        .iter()
        .find_map(|action| key.strip_suffix(action))
        .unwrap_or(key)
}
