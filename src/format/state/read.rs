//! Turns a parsed state file into notes.

use std::collections::HashMap;

use super::schema::ListKey;
use super::tree::{Node, Value};
use super::{Fault, schema};
use crate::format::read_items;
use crate::model::{Delta, Extra, Section, progress};
use crate::text::{clip_words, one_line, unify_line_ends};

/// A line, and what is doubtful about it.
type Warning = (usize, String);

pub fn notes(root: &Node) -> Result<(Delta, Vec<Warning>), Fault> {
    let mut reader = StateReader::default();
    let keys: Vec<_> = schema::top_level().collect();
    let fields = reader.fields(root, &keys, "the file")?;
    reader.lists(&fields, schema::LISTS)?;
    if let Some(task) = fields.get(schema::TASK) {
        reader.delta.summary = Some(clean(&paragraph(task)?)).filter(|task| !task.is_empty());
    }
    if let Some(progress) = fields.get(schema::PROGRESS) {
        reader.progress(progress)?;
    }
    for section in fields
        .get(schema::SECTIONS)
        .into_iter()
        .flat_map(|node| items(node))
    {
        reader.extra(section)?;
    }
    for node in schema::DROPS
        .iter()
        .filter_map(|key| fields.get(key))
        .flat_map(|node| items(node))
    {
        reader.delta.push_drop(&text(node)?);
    }
    reader.warnings.sort();
    Ok((reader.delta, reader.warnings))
}

#[derive(Default)]
struct StateReader {
    delta: Delta,
    warnings: Vec<Warning>,
}

type Fields<'a> = HashMap<&'static str, &'a Node>;

impl StateReader {
    /// Returns a mapping's values by their `known` keys, and warns of the other keys.
    fn fields<'a>(
        &mut self,
        node: &'a Node,
        known: &[&'static str],
        what: &str,
    ) -> Result<Fields<'a>, Fault> {
        let pairs = match &node.value {
            Value::Map(pairs) => pairs.as_slice(),
            Value::Null(_) => &[],
            Value::Text(_) | Value::List(_) => {
                let message = format!(
                    "{what} must be a mapping, with keys such as `{}`",
                    known[known.len() - 1]
                );
                return Err(Fault::new(
                    node.line,
                    message,
                    "put each value under its key",
                ));
            }
        };
        let (mut fields, mut merged) = (Fields::new(), Vec::new());
        for (key, value) in pairs {
            let name = text(key)?;
            if name == "<<" {
                merged.extend(items(value));
            } else if let Some(known) = find(known, &name) {
                if fields.insert(known, value).is_some() {
                    let message = format!("`{known}` is given a second time");
                    return Err(Fault::new(
                        key.line,
                        message,
                        "merge the two, or remove one",
                    ));
                }
            } else {
                self.warnings.push((key.line, unknown(&name, known)));
            }
        }
        for base in merged {
            for (key, value) in self.fields(base, known, what)? {
                fields.entry(key).or_insert(value);
            }
        }
        Ok(fields)
    }

    fn lists(&mut self, fields: &Fields, lists: &[ListKey]) -> Result<(), Fault> {
        for list in lists {
            let Some(node) = fields.get(list.key) else {
                continue;
            };
            // `blocked: []` says that nothing is blocked, and likewise for questions. Any other
            // empty list must not clear earlier notes.
            let is_empty = matches!(&node.value, Value::List(items) if items.is_empty());
            if is_empty && matches!(list.section, Section::Blocked | Section::Questions) {
                self.delta.clear.push(list.section);
            }
            for item in items(node) {
                self.item(item, list)?;
            }
        }
        Ok(())
    }

    fn item(&mut self, node: &Node, list: &ListKey) -> Result<(), Fault> {
        let is_field =
            |(key, _): &(Node, Node)| text(key).is_ok_and(|key| find(list.fields, &key).is_some());
        match &node.value {
            Value::Map(pairs) if pairs.iter().any(is_field) => {
                let values = self.record(node, list.fields)?;
                let values: Vec<_> = values.iter().map(String::as_str).collect();
                self.delta.push(list.section, &schema::join(&values));
            }
            _ => self.delta.push(list.section, &text(node)?),
        }
        Ok(())
    }

    /// Returns the text of each of `names`, which is empty where it is not given.
    fn record(&mut self, node: &Node, names: &[&'static str]) -> Result<Vec<String>, Fault> {
        let fields = self.fields(node, names, "an entry")?;
        let value = |name| {
            fields
                .get(name)
                .map_or(Ok(String::new()), |node| paragraph(node))
        };
        names.iter().map(value).collect()
    }

    fn progress(&mut self, node: &Node) -> Result<(), Fault> {
        let lists = schema::PROGRESS_LISTS.iter().map(|list| list.key);
        let keys: Vec<_> = lists.chain([schema::CURRENT]).collect();
        let fields = self.fields(node, &keys, "`progress`")?;
        if let Some(current) = fields.get(schema::CURRENT) {
            let current = paragraph(current)?;
            if !current.is_empty() {
                self.delta.push(
                    Section::Progress,
                    &progress::line(progress::CURRENT, &current),
                );
            }
        }
        self.lists(&fields, schema::PROGRESS_LISTS)
    }

    fn extra(&mut self, node: &Node) -> Result<(), Fault> {
        let values = self.record(node, &schema::SECTION_FIELDS)?;
        let (heading, body) = (one_line(&clean(&values[0])), clean(&values[1]));
        // The first release wrote rules as a section of a person's own.
        if Section::named(&heading) == Some(Section::Rules) {
            read_items(&body)
                .iter()
                .for_each(|rule| self.delta.push(Section::Rules, rule));
            return Ok(());
        }
        if heading.is_empty() || Section::named(&heading).is_some() {
            let message = "a section needs a heading that is not one of the comment's own";
            return Err(Fault::new(
                node.line,
                message,
                "rename it, or move its text to the key for that section",
            ));
        }
        self.delta.extra.push(Extra { heading, body });
        Ok(())
    }
}

/// Finds a key however it is cased or joined: `openQuestions`, `Open-Questions`.
fn find(known: &[&'static str], name: &str) -> Option<&'static str> {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars()
            .filter(|c| !"_- ".contains(*c))
            .map(|c| c.to_ascii_lowercase())
    }
    known
        .iter()
        .copied()
        .find(|key| letters(key).eq(letters(name)))
}

fn unknown(name: &str, known: &[&str]) -> String {
    let name = one_line(&clip_words(name, 60));
    let nested = schema::PROGRESS_LISTS
        .iter()
        .map(|list| list.key)
        .chain([schema::CURRENT]);
    let elsewhere = nested.filter(|key| !known.contains(key) && name.starts_with(key));
    let nearest = elsewhere
        .map(|key| format!("progress.{key}"))
        .next()
        .or_else(|| {
            let distance = |key: &&&str| strsim::damerau_levenshtein(key, &name);
            known.iter().min_by_key(distance).map(|&key| key.to_owned())
        });
    format!(
        "unknown key `{name}` is left out; the nearest is `{}`",
        nearest.unwrap_or_default()
    )
}

/// One value stands for a list of one.
fn items(node: &Node) -> &[Node] {
    match &node.value {
        Value::List(items) => items,
        Value::Null(_) => &[],
        Value::Text(_) | Value::Map(_) => std::slice::from_ref(node),
    }
}

/// Reads a value where one text is expected. A list gives a line for each of its items.
fn paragraph(node: &Node) -> Result<String, Fault> {
    let lines: Result<Vec<_>, _> = items(node).iter().map(text).collect();
    Ok(lines?.join("\n").trim().to_owned())
}

/// Returns an item as its writer saw it: to YAML, `- fix: the parser` is a mapping.
fn text(node: &Node) -> Result<String, Fault> {
    let pair = |(key, value): &(Node, Node)| {
        let rest = match &value.value {
            Value::List(steps) => {
                let step = |step| Ok(format!("\n- {}", text(step)?.replace('\n', "\n  ")));
                steps.iter().map(step).collect::<Result<String, Fault>>()?
            }
            Value::Map(_) => format!("\n  {}", text(value)?.replace('\n', "\n  ")),
            Value::Text(_) | Value::Null(_) => format!(" {}", text(value)?),
        };
        Ok(format!("{}:{}", text(key)?, rest.trim_end()))
    };
    match &node.value {
        Value::Null(typed) if typed == "~" => Ok(String::new()),
        Value::Text(typed) | Value::Null(typed) => Ok(typed.clone()),
        Value::Map(pairs) => Ok(pairs
            .iter()
            .map(pair)
            .collect::<Result<Vec<_>, Fault>>()?
            .join("\n")),
        Value::List(_) => Err(Fault::new(
            node.line,
            "a list stands where text is expected",
            "flatten it, or put quotes around text that starts with `[` or `-`",
        )),
    }
}

/// An escape can bring in what [`Delta::push`] keeps out of items.
fn clean(text: &str) -> String {
    unify_line_ends(text).replace('\0', "\u{fffd}")
}
