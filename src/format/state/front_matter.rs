//! The YAML at the top of a markdown file.
//!
//! People write it by hand, so each field is parsed alone: a mistake costs only
//! that field. A value that is not the YAML expected is taken as it was typed.

use serde::Serialize;

use super::tree::{Node, NodeResult, Value};
use super::{emit, yaml};
use crate::format::input::Filing;

const FENCE: &str = "---\n";

/// Returns the front matter of `markdown`, which may be empty, and the text after it.
pub fn split(markdown: &str) -> (&str, &str) {
    let opened = markdown
        .split_once('\n')
        .filter(|(first, _)| first.trim_end() == FENCE.trim_end());
    let inside = opened.map_or("", |(_, inside)| inside);
    let mut length = 0;
    for line in inside.split_inclusive('\n') {
        if line.trim_end() == FENCE.trim_end() {
            return (&inside[..length], &inside[length + line.len()..]);
        }
        length += line.len();
    }
    ("", markdown)
}

/// Like [`split`], for a person's markdown, where two `---` may be rules with prose between them.
pub fn split_fields(markdown: &str) -> Option<(&str, &str)> {
    let (front, rest) = split(markdown);
    let first = front
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with("# "))?;
    let (key, _) = first.split_once(':')?;
    let is_key = key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let has_box = [" [ ]", " [x]", " [X]", " [~]", " [-]"]
        .iter()
        .any(|mark| front.contains(mark));
    (is_key && !has_box && !front.contains("\n## ")).then_some((front, rest))
}

/// Returns front matter with its fences. `kept` is whole lines, which follow `fields`.
pub fn write(fields: &impl Serialize, kept: &str) -> String {
    format!("{FENCE}{}{kept}{FENCE}", emit::to_yaml(fields))
}

/// Splits front matter into its top-level lines, each with the lines that continue it.
pub fn entries(front: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    for line in front.split_inclusive('\n') {
        match entries.last_mut() {
            Some(entry) if line.starts_with([' ', '\t', '-']) => entry.push_str(line),
            _ => entries.push(line.to_owned()),
        }
    }
    entries
}

/// Reads what follows a key's colon as one string.
pub fn text(value: &str) -> String {
    let parsed = parse(value).ok().and_then(text_of);
    // JSON may escape a character as a surrogate pair, which the YAML parser refuses.
    parsed
        .or_else(|| serde_json::from_str(value).ok())
        .unwrap_or_else(|| as_typed(value))
}

/// Like [`text`], for a sentence: without quotes, its `#`, `&` and `!` are no YAML syntax.
pub fn sentence(value: &str) -> String {
    if value.trim_start().starts_with(['"', '\'', '|', '>']) {
        text(value)
    } else {
        as_typed(value)
    }
}

/// Reads a YAML list of strings, or else items that commas or lines separate.
pub fn list(value: &str) -> Vec<String> {
    if let Ok(node) = parse(value)
        && let Value::List(items) = node.value
        && let Some(texts) = items.into_iter().map(text_of).collect()
    {
        return texts;
    }
    let items = value.trim().trim_matches(['[', ']']).split([',', '\n']);
    items
        .map(|item| sentence(item.trim().trim_start_matches("- ")))
        .filter(|item| !item.is_empty())
        .collect()
}

fn parse(value: &str) -> NodeResult {
    yaml::parse(value, &mut Filing::default())
}

fn text_of(node: Node) -> Option<String> {
    match node.value {
        Value::Text(text) => Some(text),
        _ => None,
    }
}

fn as_typed(value: &str) -> String {
    value.trim().trim_matches(['"', '\'']).to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::seeded;

    #[test]
    fn a_sentence_needs_no_quotes() {
        for typed in [
            "Fix: the parser",
            "Close #42 # and more",
            "[WIP]",
            "[WIP] parser",
            "!important step",
            "&c and *d",
            "> 5 retries",
            "null",
            "1.10",
        ] {
            assert_eq!(sentence(&format!(" {typed}\n")), typed);
        }
        assert_eq!(sentence(" 'It''s' # why\n"), "It's");
        assert_eq!(sentence(" >-\n  two\n  lines\n"), "two lines");
        assert_eq!(sentence(" \"left open\n"), "left open");
        assert_eq!(sentence(r#" "\ud83d\ude00""#), "😀");
    }

    #[test]
    fn a_list_reads_in_any_common_form() {
        for value in [
            r#" ["no","type: bug"]"#,
            " [no, 'type: bug'] # why",
            " [no, type: bug]",
            " [no, type: bug",
            " no, type: bug",
            "\n- no\n- type: bug\n",
            "\n  # why\n  - no\n  - 'type: bug'\n",
            "\n\t- no\n\t- type: bug\n",
        ] {
            assert_eq!(list(value), ["no", "type: bug"], "{value}");
        }
        assert_eq!(list("\n"), [""; 0]);
    }

    proptest! {
        #![proptest_config(seeded(300))]

        /// The first release wrote its values as JSON.
        #[test]
        fn json_values_read_whole(item in "( #1|,|\"|\u{85}|\u{2028}|\u{feff}|(?s:.)){0,6}") {
            let json = serde_json::to_string(&item).unwrap();
            prop_assert_eq!(&text(&format!(" {json}\n")), &item);
            prop_assert_eq!(list(&format!(" [{json},{json}]\n")), [item.clone(), item]);
        }
    }
}
