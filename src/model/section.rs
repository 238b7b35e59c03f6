//! The sections of a checkpoint, as rows of one table.

use serde::{Deserialize, Serialize};

/// A section, in the order of the comment. The names are part of the outbox's format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    Done,
    Active,
    Opened,
    Commits,
    Changes,
    Next,
    Context,
    Rules,
    Decisions,
    Failed,
    Blocked,
    Questions,
    Files,
    Read,
    Progress,
}

/// How a save changes a section.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// Taken afresh from git or the tracker at every save.
    Observe,
    /// New items replace all the old ones.
    Replace,
    /// New items follow the old ones; the same text is added once.
    Add,
    /// Like `Add`, but an item replaces one with the same text before its colon.
    AddByKey,
}

struct Row {
    section: Section,
    /// Its name in JSON, in templates and after `--clear`.
    key: &'static str,
    heading: &'static str,
    /// Other headings that people write for it, in lowercase.
    aliases: &'static [&'static str],
    merge: Merge,
    traits: u8,
}

/// In every comment, even when empty.
const ALWAYS: u8 = 1;
/// Shows its own age when it is carried over.
const DATED: u8 = 2;
/// Lines of a code block, not a list.
const CODE: u8 = 4;

#[rustfmt::skip]
const ROWS: [Row; 15] = {
    use {Merge::*, Section::*};
    const fn row(section: Section, key: &'static str, heading: &'static str, merge: Merge, traits: u8, aliases: &'static [&'static str]) -> Row {
        Row { section, key, heading, aliases, merge, traits }
    }
    [
        row(Done,      "done",      "What was done",       Replace,  ALWAYS | DATED, &["completed"]),
        row(Active,    "active",    "Active issues",       Observe,  ALWAYS,         &[]),
        row(Opened,    "opened",    "Open issues (created this session)", Observe, ALWAYS, &[]),
        row(Commits,   "commits",   "Recent commits",      Observe,  ALWAYS | CODE,  &[]),
        row(Changes,   "changes",   "Uncommitted changes", Observe,  ALWAYS | CODE,  &[]),
        row(Next,      "next",      "Next steps",          Replace,  ALWAYS | DATED, &["next step"]),
        row(Context,   "context",   "Key context",         Add,      ALWAYS,         &["notes"]),
        row(Rules,     "rules",     "Rules",               Add,      0,              &["rule"]),
        row(Decisions, "decisions", "Decisions",           Add,      0,              &["decision"]),
        row(Failed,    "failed",    "Tried and failed",    Add,      0,              &["failed approaches"]),
        row(Blocked,   "blocked",   "Blocked",             Replace,  DATED,          &["blockers"]),
        row(Questions, "questions", "Open questions",      Replace,  DATED,          &["question"]),
        row(Files,     "files",     "Files changed",       AddByKey, 0,              &["file", "files modified"]),
        row(Read,      "read",      "Read first",          Replace,  0,              &[]),
        row(Progress,  "progress",  "Progress",            AddByKey, DATED,          &[]),
    ]
};

impl Section {
    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|row| row.section)
    }

    /// The sections that people write, as opposed to those we observe.
    pub fn notes() -> impl Iterator<Item = Self> {
        Self::all().filter(|section| section.is_notes())
    }

    /// Finds the section by its heading, key or alias, in any case and with any decoration.
    pub fn named(name: &str) -> Option<Self> {
        let wanted = plain_words(name);
        let matches = |row: &&Row| {
            row.key == wanted
                || row.aliases.contains(&wanted.as_str())
                || plain_words(row.heading) == wanted
        };
        let without_remark = || {
            Self::named(
                name.trim_end_matches([':', '*', ' '])
                    .strip_suffix(')')?
                    .split_once('(')?
                    .0,
            )
        };
        ROWS.iter()
            .find(matches)
            .map(|row| row.section)
            .or_else(without_remark)
    }

    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn key(self) -> &'static str {
        self.row().key
    }

    pub fn heading(self) -> &'static str {
        self.row().heading
    }

    pub fn merge(self) -> Merge {
        self.row().merge
    }

    pub fn is_notes(self) -> bool {
        self.merge() != Merge::Observe
    }

    pub fn is_always_there(self) -> bool {
        self.row().traits & ALWAYS != 0
    }

    pub fn is_dated(self) -> bool {
        self.row().traits & DATED != 0
    }

    pub fn is_code(self) -> bool {
        self.row().traits & CODE != 0
    }

    /// Whether it only grows, so that its first items are its oldest.
    pub fn grows(self) -> bool {
        matches!(self.merge(), Merge::Add | Merge::AddByKey) && !self.is_dated()
    }
}

/// Whether `heading` is the one under which a file of notes lists what to drop.
pub fn is_drop_heading(heading: &str) -> bool {
    plain_words(heading) == "no longer true"
}

/// Returns the words of a heading in lowercase, without punctuation, emphasis or emoji.
pub fn plain_words(heading: &str) -> String {
    let words = heading.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_section_is_found_by_its_key_and_heading() {
        for section in Section::all() {
            assert_eq!(section.row().section, section);
            assert_eq!(Section::named(section.key()), Some(section));
            assert_eq!(Section::named(section.heading()), Some(section));
            assert_eq!(serde_json::to_value(section).unwrap(), section.key());
        }
    }

    #[test]
    fn decoration_does_not_hide_a_heading() {
        assert_eq!(Section::named("🚀 **NEXT STEPS:**"), Some(Section::Next));
        assert_eq!(Section::named("Next steps for later"), None);
    }
}
