//! Turns an entry of a list in a state file into one item of a section.

use std::collections::HashSet;

use super::Fault;
use super::schema::{self, find, is_key};
use super::tree::{Node, Value};
use crate::redact::{MASK, names_secrets};
use crate::text::split_at_colon;

/// The fields in which other tools say what an entry is, the likeliest first.
const TITLES: [&str; 11] = [
    "title",
    "name",
    "task",
    "action",
    "step",
    "content",
    "text",
    "description",
    "question",
    "issue",
    "file",
];

const REASONS: [&str; 3] = ["rationale", "reason", "why"];

/// Returns the item for `entry`. `fields` are those of our own records in its section.
pub fn item(entry: &Node, fields: &[&'static str]) -> Result<String, Fault> {
    let pairs = match &entry.value {
        Value::Map(_) => pairs(entry),
        // To YAML, `- [wip]` is a list. Its writer may have meant text, or steps within a step.
        Value::List(_) => {
            return Err(Fault::new(
                entry.line,
                "a list stands where text is expected",
                "flatten it, or put quotes around text that starts with `[` or `-`",
            ));
        }
        Value::Text(_) | Value::Null(_) => return Ok(entry.text()),
    };
    let (values, mut rest) = take(&pairs, fields);
    let mut values: Vec<_> = values
        .iter()
        .map(|value| value.map(paragraph).unwrap_or_default())
        .collect();
    if values.first().is_none_or(String::is_empty) && pairs.len() > 1 {
        let title = TITLES
            .iter()
            .find_map(|title| rest.iter().position(|(key, _)| is_key(key, title)));
        if let Some(title) = title {
            values.resize(values.len().max(1), String::new());
            values[0] = paragraph(rest.remove(title).1);
        }
    }
    if values.iter().all(String::is_empty) && rest.len() == pairs.len() {
        // A single pair is a sentence with a colon, as in `- token: refresh it early`.
        return Ok(if pairs.len() == 1 {
            entry.text()
        } else {
            without_secrets("", entry).text()
        });
    }
    if let [_, .., why] = &mut values[..]
        && why.is_empty()
        && let Some(place) = rest
            .iter()
            .position(|(key, _)| find(&REASONS, key).is_some())
    {
        *why = paragraph(rest.remove(place).1);
    }
    let text = schema::join(&values.iter().map(String::as_str).collect::<Vec<_>>());
    if rest.is_empty() {
        return Ok(text);
    }
    let details: Vec<_> = rest.iter().map(detail).collect();
    let details = details.join("; ");
    // A file is known by what precedes the first colon.
    if fields.first() == Some(&"path") && split_at_colon(&text).is_none() {
        Ok(format!("{text}: {details}"))
    } else {
        Ok(format!("{text} ({details})"))
    }
}

/// Writes a field that our records do not have.
fn detail((key, value): &Pair<'_>) -> String {
    let value = paragraph(&without_secrets(key, value));
    if value.is_empty() {
        format!("{key}: none")
    } else {
        format!("{key}: {}", value.replace('\n', ", "))
    }
}

/// Masks all that is under a key which promises secrets. Once it is text, it has lost the quotes
/// and the nesting by which redaction would know it.
pub fn without_secrets(key: &str, node: &Node) -> Node {
    let value = match &node.value {
        Value::Text(switch) if switch == "true" || switch == "false" => node.value.clone(),
        Value::Text(_) | Value::List(_) | Value::Map(_) if names_secrets(key) => {
            Value::Text(MASK.to_owned())
        }
        Value::List(items) => {
            Value::List(items.iter().map(|item| without_secrets("", item)).collect())
        }
        Value::Map(pairs) => {
            let masked =
                |(key, value): &(Node, Node)| (key.clone(), without_secrets(&key.text(), value));
            Value::Map(pairs.iter().map(masked).collect())
        }
        Value::Text(_) | Value::Null(_) => node.value.clone(),
    };
    Node {
        line: node.line,
        value,
    }
}

/// Whether `entry` is a task that says that it is done.
pub fn is_finished(entry: &Node) -> bool {
    pairs(entry).iter().any(|(key, value)| {
        key == "status"
            && matches!(
                &*value.text().to_lowercase(),
                "done" | "complete" | "completed"
            )
    })
}

pub type Pair<'a> = (String, &'a Node);

/// Returns a mapping's keys and values, and then those that it takes from others with `<<`.
pub fn pairs(map: &Node) -> Vec<Pair<'_>> {
    let Value::Map(own) = &map.value else {
        return Vec::new();
    };
    let is_base = |node: &Node| matches!(node.value, Value::Map(_));
    let (bases, mut pairs): (Vec<_>, Vec<_>) = own
        .iter()
        .map(|(key, value)| (key.text(), value))
        .partition(|(key, value)| key == "<<" && value.items().iter().all(is_base));
    if !bases.is_empty() {
        let mut keys: HashSet<_> = pairs.iter().map(|(key, _)| key.clone()).collect();
        let inherited = bases
            .iter()
            .flat_map(|(_, base)| base.items())
            .flat_map(self::pairs);
        pairs.extend(inherited.filter(|(key, _)| keys.insert(key.clone())));
    }
    pairs
}

/// Returns the first value for each of `names`, and the other pairs.
pub fn take<'a>(
    pairs: &[Pair<'a>],
    names: &[&'static str],
) -> (Vec<Option<&'a Node>>, Vec<Pair<'a>>) {
    let (mut values, mut rest) = (vec![None; names.len()], Vec::new());
    for (key, value) in pairs {
        match names.iter().position(|name| is_key(key, name)) {
            Some(place) if values[place].is_none() => values[place] = Some(*value),
            _ => rest.push((key.clone(), *value)),
        }
    }
    (values, rest)
}

/// Reads a value where one text is expected. A list gives a line for each of its items.
pub fn paragraph(node: &Node) -> String {
    let lines: Vec<_> = node.items().iter().map(Node::text).collect();
    lines.join("\n").trim().to_owned()
}
