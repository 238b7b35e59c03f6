//! What a checkpoint holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{History, Section, Snapshot, Time, Totals, plain_words};

/// The content of one section.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Part {
    pub items: Vec<String>,
    /// When the items were written, if that was before this checkpoint.
    pub since: Option<Time>,
    /// How many more items there are than those here.
    pub omitted: usize,
}

impl Part {
    pub fn of(items: Vec<String>) -> Self {
        Self {
            items,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.omitted == 0
    }
}

/// A section that a person added under a heading of their own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extra {
    pub heading: String,
    /// Markdown, as it was written.
    pub body: String,
}

impl Extra {
    /// The heading of what hooks read from a transcript, where the user shares that.
    pub const AUTOMATIC: &str = "From the transcript (automatic)";

    pub fn is_automatic(&self) -> bool {
        self.heading == Self::AUTOMATIC
    }

    /// Whether it ranks with the rules.
    pub fn is_binding(&self) -> bool {
        plain_words(&self.heading)
            .split(' ')
            .any(|word| matches!(word, "constraint" | "constraints"))
    }

    /// Returns each item's text and its source. An item is a paragraph or an entry of a list, with
    /// whatever is indented under it.
    pub fn items(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut rest = self.body.as_str();
        std::iter::from_fn(move || {
            let mut starts = rest.match_indices('\n').map(|(at, _)| at + 1);
            let next = starts.find(|&at| {
                let (before, line) = rest.split_at(at);
                let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
                let has_bullet = ["- ", "* ", "+ ", ". ", ") "]
                    .iter()
                    .any(|bullet| after_number.starts_with(bullet));
                has_bullet
                    || (before.ends_with("\n\n") && line.starts_with(|c: char| !c.is_whitespace()))
            });
            let source;
            (source, rest) = rest.split_at(next.unwrap_or(rest.len()));
            let text = source.trim();
            let text = ["- ", "* "]
                .iter()
                .find_map(|bullet| text.strip_prefix(bullet))
                .unwrap_or(text);
            (!source.is_empty()).then_some((text, source))
        })
    }
}

/// The content of a checkpoint comment. A hand-written one may lack any of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Checkpoint {
    pub session: String,
    /// The branch, with any remark in brackets: `main`, `fix (rebasing)`, `(no git)`.
    pub branch: String,
    pub time: Option<Time>,
    /// Holds no empty part, so that equal content compares equal.
    parts: BTreeMap<Section, Part>,
    pub totals: Totals,
    pub extra: Vec<Extra>,
    pub history: History,
}

impl Checkpoint {
    pub fn part(&self, section: Section) -> &Part {
        static EMPTY: Part = Part {
            items: Vec::new(),
            since: None,
            omitted: 0,
        };
        self.parts.get(&section).unwrap_or(&EMPTY)
    }

    pub fn items(&self, section: Section) -> &[String] {
        &self.part(section).items
    }

    /// Changes one section.
    pub fn edit<T>(&mut self, section: Section, change: impl FnOnce(&mut Part) -> T) -> T {
        let mut part = self.parts.remove(&section).unwrap_or_default();
        let outcome = change(&mut part);
        if !part.is_empty() {
            self.parts.insert(section, part);
        }
        outcome
    }

    pub fn set(&mut self, section: Section, part: Part) {
        self.edit(section, |old| *old = part);
    }

    /// Visits its notes, its lists and its branch.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let extra = self
            .extra
            .iter_mut()
            .flat_map(|extra| [&mut extra.heading, &mut extra.body]);
        self.parts
            .values_mut()
            .flat_map(|part| &mut part.items)
            .chain(extra)
            .chain([&mut self.branch])
    }

    /// Whether anyone wrote anything in it.
    pub fn has_notes(&self) -> bool {
        self.extra.iter().any(|extra| !extra.is_automatic())
            || self.parts.keys().any(|section| section.is_notes())
    }

    /// Returns the branch without its remark. Git allows no space in a name.
    pub fn branch_name(&self) -> Option<&str> {
        let remark_only = self.branch.starts_with('(') && self.branch.ends_with(')');
        self.branch
            .split(' ')
            .next()
            .filter(|name| !name.is_empty() && !remark_only)
    }

    /// Returns the state of git that this checkpoint records.
    pub fn snapshot(&self) -> Snapshot {
        let bracketed = self
            .branch
            .strip_suffix(')')
            .and_then(|b| b.rsplit_once('('));
        let remark = bracketed.filter(|(name, _)| name.is_empty() || name.ends_with(' '));
        Snapshot {
            branch: self.branch_name().map(str::to_owned),
            remark: remark.map(|(_, remark)| remark.to_owned()),
            commits: self.items(Section::Commits).to_vec(),
            changes: self.items(Section::Changes).to_vec(),
            totals: self.totals,
        }
    }
}
