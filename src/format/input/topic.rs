//! What a heading or a key is about.

use crate::format::parse::is_summary;
use crate::model::{Section, is_drop_heading, plain_words};

/// A longer heading is a sentence, whatever words it has.
const MAX_WORDS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Section(Section),
    /// Work that remains. It follows the next steps, wherever the file has it.
    Later,
    Summary,
    Drops,
}

/// A topic, and how surely a name gave it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NameMatch {
    pub topic: Topic,
    /// Whether it is a name that we document, perhaps with a number before or a remark after.
    pub is_ours: bool,
    /// Whether the name has no words but those. Otherwise the user is told how it was read.
    pub is_exact: bool,
}

/// Words that people put around a name without changing what it means.
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "all", "and", "concrete", "critical", "current", "exact", "far", "first", "for", "immediate",
    "important", "in", "is", "key", "known", "made", "main", "my", "order", "ordered", "our", "possible",
    "prioritized", "priority", "proposed", "recent", "recommended", "s", "session", "so", "still",
    "suggested", "the", "this", "today",
];

/// Other tools' and people's names for each topic, without their fillers.
#[rustfmt::skip]
const NAMES: &[(Topic, &[&str])] = &[
    (Topic::Section(Section::Next), &[
        "next", "up next", "next up", "what next", "whats next", "what comes next", "what to do next",
        "do next", "next work", "next priorities", "next agent", "next time", "action items", "resume here",
        "start here", "pick up here", "where to pick up", "where to resume",
    ]),
    (Topic::Later, &[
        "todo", "todos", "to do", "remaining", "remaining work", "remaining tasks", "remaining steps",
        "work remaining", "what remains", "what left", "what left to do", "left to do", "pending",
        "pending tasks", "pending work", "open", "open items", "open tasks", "open work", "ongoing tasks", "outstanding", "outstanding work",
        "not done", "not done yet", "not yet done", "unfinished work",
    ]),
    (Topic::Section(Section::Done), &[
        "done", "what done", "what was done", "what we did", "work done", "completed", "completed work",
        "completed tasks", "work completed", "what was completed", "accomplished", "what was accomplished",
    ]),
    (Topic::Section(Section::Decisions), &["decisions", "design decisions", "technical decisions"]),
    (Topic::Section(Section::Failed), &[
        "failed attempts", "dead ends", "what failed", "what didn t work", "what did not work",
    ]),
    (Topic::Section(Section::Blocked), &["blockers", "blocker", "blocked on"]),
    (Topic::Section(Section::Questions), &["questions", "open questions", "unresolved questions"]),
    (Topic::Section(Section::Files), &[
        "files changed", "changed files", "files modified", "modified files", "files touched",
    ]),
    (Topic::Section(Section::Context), &["context", "context notes"]),
];

impl Topic {
    pub const NEXT: Self = Self::Section(Section::Next);

    pub fn is_steps(self) -> bool {
        matches!(self, Self::NEXT | Self::Later)
    }

    /// Returns what a message calls it.
    pub fn heading(self) -> &'static str {
        match self {
            Self::Section(section) => section.heading(),
            Self::Later => Section::Next.heading(),
            Self::Summary => "Summary",
            Self::Drops => "No longer true",
        }
    }
}

impl NameMatch {
    /// Reads a heading, a label, a tag or a key.
    pub fn find(name: &str) -> Option<Self> {
        let name = without_number(name);
        let words = plain_words(name);
        if let Some(topic) = ours(name) {
            return Some(Self {
                topic,
                is_ours: true,
                is_exact: ours(&words) == Some(topic),
            });
        }
        // What follows one of these is a remark.
        let end = ["(", ":", " - ", " — ", " – ", " / ", " for "]
            .iter()
            .filter_map(|mark| name.find(mark))
            .min();
        Some(Self {
            topic: theirs(name).or_else(|| theirs(&name[..end?]))?,
            is_ours: false,
            is_exact: false,
        })
    }
}

/// Removes the `2.` or `2.1` of a numbered heading.
fn without_number(name: &str) -> &str {
    let name = name.trim_start_matches(|c: char| !c.is_alphanumeric());
    let rest = name.trim_start_matches(|c: char| c.is_ascii_digit() || ".)".contains(c));
    let number = &name[..name.len() - rest.len()];
    if number.len() <= 5 && number.contains(['.', ')']) {
        rest
    } else {
        name
    }
}

fn ours(name: &str) -> Option<Topic> {
    if is_summary(name) {
        Some(Topic::Summary)
    } else if is_drop_heading(name) {
        Some(Topic::Drops)
    } else {
        let section = Section::named(name).filter(|section| section.is_notes());
        section.map(Topic::Section)
    }
}

fn theirs(name: &str) -> Option<Topic> {
    let words = plain_words(&spaced(name).replace('&', " and "));
    let words: Vec<_> = words.split(' ').take(MAX_WORDS + 1).collect();
    if words.len() > MAX_WORDS {
        return None;
    }
    if says_next_steps(&words) {
        return Some(Topic::NEXT);
    }
    let core: Vec<_> = words.into_iter().filter(|word| !is_filler(word)).collect();
    let core = core.join(" ");
    let found = NAMES.iter().find(|(_, names)| names.contains(&&*core));
    found.map(|&(topic, _)| topic)
}

/// "Status and next steps" and "Next steps after the merge" do. "Next steps we rejected" does not.
fn says_next_steps(words: &[&str]) -> bool {
    const LINKS: [&str; 7] = ["after", "needed", "on", "required", "to", "when", "with"];
    let is_name = |pair: &[&str]| {
        pair[0] == "next" && matches!(pair[1].trim_end_matches('s'), "step" | "action" | "task")
    };
    words.windows(2).position(is_name).is_some_and(|at| {
        let (before, after) = (&words[..at], words.get(at + 2));
        (before.last() == Some(&"and") || before.iter().all(|word| is_filler(word)))
            && after.is_none_or(|word| is_filler(word) || LINKS.contains(word))
    })
}

fn is_filler(word: &str) -> bool {
    FILLERS.contains(&word) || word.starts_with(|c: char| c.is_ascii_digit())
}

/// Returns the note in a heading such as `Next: ship it`.
pub fn text_in_heading(heading: &str) -> Option<&str> {
    let (name, text) = heading.split_once(": ")?;
    let is_note = !name.contains('(') && !plain_words(text).split(' ').all(is_filler);
    is_note.then_some(text)
}

/// Parts the words of `nextSteps`.
fn spaced(name: &str) -> String {
    let mut spaced = String::with_capacity(name.len());
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    spaced
}
