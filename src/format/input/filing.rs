//! Collects what a reader finds: the notes, and what the user should hear about them.

use std::collections::BTreeMap;

use super::Topic;
use crate::format::parse::TITLE;
use crate::model::{Delta, Extra, Section, plain_words};
use crate::text::{clip_unmasked, one_line};

/// How many warnings of one kind are spelt out. The rest are counted.
const SHOWN: usize = 5;
/// Further sections of a person's own become text in the last one, as each costs a lot of memory.
const MAX_SECTIONS: usize = 1_000;
/// A longer heading becomes text, as a heading is part of the key of each item under it.
const LONGEST_HEADING: usize = 1_000;

/// What a file of notes comes to.
#[derive(Debug)]
pub struct FileNotes {
    pub delta: Delta,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WarningKind {
    /// Text is not stored.
    LeftOut,
    /// Text is stored, but not as a note of any known kind.
    Unknown,
    /// Text is filed by a name that is not ours.
    Guess,
}

impl WarningKind {
    fn plural(self) -> &'static str {
        match self {
            Self::LeftOut => "are left out",
            Self::Unknown => "unknown keys",
            Self::Guess => "are filed by what they seem to mean",
        }
    }
}

/// The warnings of one kind.
#[derive(Default)]
struct Warnings {
    /// The first few, each with its line.
    shown: Vec<(usize, String)>,
    count: usize,
}

/// The [`FileNotes`] of a file that is still being read.
#[derive(Default)]
pub struct Filing {
    pub delta: Delta,
    /// The items of [`Topic::Later`].
    later: Vec<String>,
    warnings: BTreeMap<WarningKind, Warnings>,
    conclusion: Option<String>,
}

impl Filing {
    /// Whether there is room for `topic`. A save has one summary.
    pub fn takes(&self, topic: Topic) -> bool {
        topic != Topic::Summary || self.delta.summary.is_none()
    }

    pub fn add(&mut self, topic: Topic, text: &str) {
        match topic {
            // People fill in a template's empty section. That must not become a rule, nor drop a note.
            Topic::Drops | Topic::Section(Section::Rules) if says_nothing(text) => {}
            Topic::Section(section) => self.delta.push(section, text),
            Topic::Later => self.later.push(text.to_owned()),
            Topic::Summary => self.delta.summary = Some(text.to_owned()),
            Topic::Drops => self.delta.push_drop(text),
        }
    }

    /// Adds all that stands under one name. "Blocked: none" says that the blockers are resolved,
    /// and likewise for questions.
    pub fn add_all(&mut self, topic: Topic, items: &[String]) {
        match topic {
            Topic::Section(section @ (Section::Blocked | Section::Questions))
                if items.iter().all(|item| says_nothing(item)) =>
            {
                self.delta.clear.retain(|&cleared| cleared != section);
                self.delta.clear.push(section);
            }
            _ => items.iter().for_each(|item| self.add(topic, item)),
        }
    }

    /// Adds a section of the person's own.
    pub fn add_own(&mut self, heading: &str, body: String) {
        let with_heading = || format!("{heading}:\n{body}").trim_end().to_owned();
        if let Some(last) = self.delta.extra.get_mut(MAX_SECTIONS - 1) {
            let gap = if last.body.is_empty() { "" } else { "\n\n" };
            last.body.extend([gap, &with_heading()]);
            return;
        }
        let (heading, body) = if heading.len() > LONGEST_HEADING {
            ("Other".to_owned(), with_heading())
        } else if Section::named(heading).is_some() || plain_words(heading) == TITLE {
            // `parse` would take it for one of the comment's own.
            (format!("Notes on {heading}"), body)
        } else {
            (heading.to_owned(), body)
        };
        self.delta.extra.push(Extra { heading, body });
    }

    /// Tells the user how `name` was read.
    pub fn explain(&mut self, line: usize, name: &str, topic: Topic) {
        self.warn(WarningKind::Guess, line, || {
            format!("{} is read as {}", quoted(name), topic.heading())
        });
    }

    /// Names `text`, which is of a kind that each save observes afresh.
    pub fn leave_out_observed(&mut self, line: usize, text: &str) {
        self.warn(WarningKind::LeftOut, line, || {
            format!(
                "{} is left out, as each save records that for itself",
                quoted(text)
            )
        });
    }

    pub fn warn(&mut self, kind: WarningKind, line: usize, message: impl FnOnce() -> String) {
        let Warnings { shown, count } = self.warnings.entry(kind).or_default();
        *count += 1;
        if shown.len() < SHOWN {
            shown.push((line, message()));
        }
    }

    /// Sets a last warning, about the file as a whole.
    pub fn conclude(&mut self, message: String) {
        self.conclusion = Some(message);
    }

    pub fn has_notes(&self) -> bool {
        !self.delta.is_empty() || !self.later.is_empty()
    }

    /// Whether a reader met something that it could not place.
    pub fn has_trouble(&self) -> bool {
        self.warnings.keys().any(|&kind| kind != WarningKind::Guess)
    }

    /// `file` is what the warnings call the input.
    pub fn finish(mut self, file: &str) -> FileNotes {
        for step in &self.later {
            self.delta.push(Section::Next, step);
        }
        let mut warnings = Vec::new();
        for (kind, Warnings { mut shown, count }) in self.warnings {
            shown.sort();
            let more = count - shown.len();
            let located = |(line, message)| format!("{file}, line {line}: {message}");
            warnings.extend(shown.into_iter().map(located));
            if more > 0 {
                warnings.push(format!("{file}: {more} more {}", kind.plural()));
            }
        }
        warnings.extend(self.conclusion.map(|message| format!("{file}: {message}")));
        FileNotes {
            delta: self.delta,
            warnings,
        }
    }
}

/// Quotes the user's text in a warning.
pub fn quoted(text: &str) -> String {
    format!("`{}`", one_line(&clip_unmasked(text, 200)))
}

fn says_nothing(text: &str) -> bool {
    text.len() < 30
        && matches!(
            plain_words(text).as_str(),
            "none" | "nothing" | "n a" | "none yet" | "nothing yet"
        )
}
