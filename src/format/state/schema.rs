//! The keys of a state file, and how a record and a section's item turn into each other.

use crate::model::Section;
use crate::text::split_at_colon;

/// Written for other tools, and ignored on reading.
pub const HEADER: [&str; 3] = ["created", "session_id", "project"];
pub const TASK: &str = "task";
pub const PROGRESS: &str = "progress";
pub const CURRENT: &str = "current";
/// Two names for the list of what to drop, which is only read.
pub const DROPS: [&str; 2] = ["no_longer_true", "drop"];
/// The sections that people add under headings of their own.
pub const SECTIONS: &str = "sections";
pub const SECTION_FIELDS: [&str; 2] = ["heading", "body"];

/// A list that stands for a section.
pub struct ListKey {
    pub key: &'static str,
    pub section: Section,
    /// The fields of its records, in the order of `what (action): why`. Empty for plain text.
    pub fields: &'static [&'static str],
}

const fn list(key: &'static str, section: Section, fields: &'static [&'static str]) -> ListKey {
    ListKey {
        key,
        section,
        fields,
    }
}

#[rustfmt::skip]
pub const LISTS: &[ListKey] = &[
    list("files_modified", Section::Files,     &["path", "action", "summary"]),
    list("decisions",      Section::Decisions, &["decision", "rationale"]),
    list("blocked",        Section::Blocked,   &["item", "reason"]),
    list("open_questions", Section::Questions, &[]),
    list("context_files",  Section::Read,      &[]),
    list("key_context",    Section::Context,   &[]),
    list("failed",         Section::Failed,    &[]),
    list("rules",          Section::Rules,     &[]),
];

/// The lists under `progress`.
pub const PROGRESS_LISTS: &[ListKey] = &[
    list("completed", Section::Done, &[]),
    list("next", Section::Next, &[]),
    list("details", Section::Progress, &[]),
];

/// Each action, then the other words that people use for it.
const ACTIONS: [&[&str]; 3] = [
    &["created", "create", "added", "add", "new"],
    &["edited", "edit", "modified", "modify", "updated", "changed"],
    &["deleted", "delete", "removed"],
];

pub fn top_level() -> impl Iterator<Item = &'static str> + Clone {
    let lists = LISTS.iter().map(|list| list.key);
    HEADER
        .into_iter()
        .chain([TASK, PROGRESS, SECTIONS])
        .chain(DROPS)
        .chain(lists)
}

pub fn progress_keys() -> impl Iterator<Item = &'static str> {
    PROGRESS_LISTS.iter().map(|list| list.key).chain([CURRENT])
}

/// Whether `name` is `key`, however it is cased or joined: `openQuestions`, `Open-Questions`.
pub fn is_key(name: &str, key: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars()
            .filter(|c| !"_- ".contains(*c))
            .map(|c| c.to_ascii_lowercase())
    }
    letters(key).eq(letters(name))
}

/// Returns the one of the `known` keys that `name` is.
pub fn find(known: &[&'static str], name: &str) -> Option<&'static str> {
    known.iter().copied().find(|key| is_key(name, key))
}

/// Returns the fields of our records in `section`.
pub fn fields_of(section: Section) -> &'static [&'static str] {
    let list = LISTS.iter().find(|list| list.section == section);
    list.map_or(&[], |list| list.fields)
}

/// Joins a record's values, some of which may be empty, into an item.
pub fn join(values: &[&str]) -> String {
    let (what, why) = match *values {
        [path, action, summary] => {
            let known = ACTIONS
                .iter()
                .find(|words| words.contains(&&*action.to_lowercase()));
            match known {
                Some(words) => (format!("{path} ({})", words[0]), summary.to_owned()),
                // Files are told apart by what precedes the colon, so an unknown action goes after
                // the colon.
                None => (path.to_owned(), joined(&[action, summary], "; ")),
            }
        }
        _ => return joined(values, ": "),
    };
    joined(&[&what, &why], ": ")
}

fn joined(parts: &[&str], separator: &str) -> String {
    let given: Vec<_> = parts
        .iter()
        .copied()
        .filter(|part| !part.is_empty())
        .collect();
    given.join(separator)
}

/// Splits an item into `width` values that [`join`] turns back into it.
pub fn split(item: &str, width: usize) -> Vec<&str> {
    let (what, why) = split_at_colon(item).unwrap_or((item, ""));
    let with_action = ACTIONS.iter().find_map(|words| {
        let path = what
            .strip_suffix(')')?
            .strip_suffix(words[0])?
            .strip_suffix(" (")?;
        Some(vec![path, words[0], why])
    });
    let values = match width {
        3 => with_action.unwrap_or_else(|| vec![what, "", why]),
        _ => vec![what, why],
    };
    let is_exact = values.iter().all(|value| value.trim() == *value) && join(&values) == item;
    if is_exact { values } else { vec![item] }
}
