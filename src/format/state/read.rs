//! Turns a parsed state file into notes.
//!
//! A key is one of ours, or another tool's name for a section, or unknown. An unknown one is kept
//! as text, so no value is lost.

use std::collections::HashSet;

use super::Fault;
use super::record::{self, Pair, paragraph};
use super::schema::{self, find};
use super::tree::{Node, Value};
use crate::format::input::{Filing, NameMatch, Topic, WarningKind, quoted};
use crate::format::read_items;
use crate::model::{Section, progress};
use crate::redact::names_secrets;
use crate::text::{one_line, unify_line_ends};

/// The heading under which unknown keys are kept.
const OTHER_FIELDS: &str = "Other fields";

/// A longer key is not repeated before each key under it.
const LONGEST_KEY: usize = 20;

pub fn notes(root: &Node, filing: Filing) -> Result<Filing, Fault> {
    if !matches!(root.value, Value::Map(_) | Value::Null(_)) {
        return Err(Fault::new(
            root.line,
            "the file must be a mapping, with keys such as `progress`",
            "put each value under its key",
        ));
    }
    let mut reader = StateReader {
        filing,
        unknown: Vec::new(),
    };
    reader.top_level(root)?;
    let StateReader {
        mut filing,
        unknown,
    } = reader;
    // A file with no key that we know was given by mistake, and must not be posted.
    if !unknown.is_empty() && filing.has_notes() {
        filing.add_own(OTHER_FIELDS, clean(&unknown.join("\n")));
        filing.conclude(format!(
            "unknown keys are saved with their values, under {OTHER_FIELDS}"
        ));
    }
    Ok(filing)
}

struct StateReader {
    filing: Filing,
    /// A markdown item for each unknown key.
    unknown: Vec<String>,
}

impl StateReader {
    fn top_level(&mut self, root: &Node) -> Result<(), Fault> {
        let keys: Vec<_> = schema::top_level().collect();
        let (ours, theirs) = split(root, &keys)?;
        let is_export = ours
            .iter()
            .filter(|(key, _)| schema::HEADER.contains(key))
            .count()
            == schema::HEADER.len();
        for (key, node) in ours {
            match key {
                schema::TASK => self.summary(key, node),
                schema::PROGRESS => self.progress(node)?,
                schema::SECTIONS => node
                    .items()
                    .iter()
                    .try_for_each(|node| self.own_section(node))?,
                _ if schema::DROPS.contains(&key) => self.list(Topic::Drops, node)?,
                _ if schema::HEADER.contains(&key) && is_export => {}
                _ if schema::HEADER.contains(&key) => {
                    self.filing
                        .leave_out_observed(node.line, &format!("{key}: {}", node.text()));
                }
                _ => self.our_list(schema::LISTS, key, node)?,
            }
        }
        theirs
            .iter()
            .try_for_each(|(key, node)| self.foreign(key, node, &keys))
    }

    fn progress(&mut self, node: &Node) -> Result<(), Fault> {
        if !matches!(node.value, Value::Map(_)) {
            return self.list(Topic::Section(Section::Progress), node);
        }
        let keys: Vec<_> = schema::progress_keys().collect();
        let (mut ours, theirs) = split(node, &keys)?;
        // An export reads back with this line first in Progress.
        ours.sort_by_key(|(key, _)| *key != schema::CURRENT);
        for (key, node) in ours {
            if key != schema::CURRENT {
                self.our_list(schema::PROGRESS_LISTS, key, node)?;
                continue;
            }
            let step = paragraph(node);
            if !step.is_empty() {
                let line = progress::line(progress::CURRENT, &step);
                self.filing.add(Topic::Section(Section::Progress), &line);
            }
        }
        theirs
            .iter()
            .try_for_each(|(key, node)| self.foreign(key, node, &keys))
    }

    fn our_list(&mut self, lists: &[schema::ListKey], key: &str, node: &Node) -> Result<(), Fault> {
        let list = lists.iter().find(|list| list.key == key);
        list.map_or(Ok(()), |list| self.list(Topic::Section(list.section), node))
    }

    /// Reads a key that is none of `ours`.
    fn foreign(&mut self, key: &str, node: &Node, ours: &[&str]) -> Result<(), Fault> {
        match topic_of(key, node) {
            Some(named) if named.topic == Topic::Summary => self.summary(key, node),
            Some(named) => self.their_list(key, named, node)?,
            None => self.unknown_key(key, node, ours)?,
        }
        Ok(())
    }

    fn their_list(&mut self, key: &str, named: NameMatch, node: &Node) -> Result<(), Fault> {
        if !named.is_exact {
            self.filing.explain(node.line, key, named.topic);
        }
        self.list(named.topic, node)
    }

    /// A tool may keep its steps one level down, as in `handoff.next_steps`.
    fn unknown_key(&mut self, key: &str, node: &Node, ours: &[&str]) -> Result<(), Fault> {
        // A bare `next` down there may be a package or a page.
        let steps = |(key, node): &Pair<'_>| {
            topic_of(key, node)
                .filter(|named| named.topic == Topic::NEXT && key.len() > "next".len())
        };
        let pairs = record::pairs(node);
        if key.len() > LONGEST_KEY
            || names_secrets(key)
            || !pairs.iter().any(|pair| steps(pair).is_some())
        {
            self.keep(key, node, ours);
            return Ok(());
        }
        for pair @ (inner, node) in &pairs {
            let path = format!("{key}.{inner}");
            match steps(pair) {
                Some(named) => self.their_list(
                    &path,
                    NameMatch {
                        is_exact: false,
                        ..named
                    },
                    node,
                )?,
                None => self.keep(&path, &record::without_secrets(inner, node), &[]),
            }
        }
        Ok(())
    }

    fn summary(&mut self, key: &str, node: &Node) {
        let text = clean(&paragraph(node));
        // In some tools' files, `task` is the number of a task.
        let is_number = text.chars().all(|c| c.is_ascii_digit());
        if !is_number && self.filing.takes(Topic::Summary) {
            self.filing.add(Topic::Summary, &text);
        } else if !text.is_empty() {
            self.unknown.push(bullet(key, &text));
        }
    }

    fn list(&mut self, topic: Topic, node: &Node) -> Result<(), Fault> {
        let fields = match topic {
            Topic::Section(section) => schema::fields_of(section),
            _ => &[],
        };
        let items = node.items().iter().map(|entry| record::item(entry, fields));
        let items = items.collect::<Result<Vec<_>, _>>()?;
        match &node.value {
            // `blocked: []` and `blocked: none` say that nothing is blocked. `blocked:` says nothing.
            Value::Text(_) => self.filing.add_all(topic, &items),
            Value::List(_) if items.is_empty() => self.filing.add_all(topic, &items),
            _ => {
                for (entry, item) in node.items().iter().zip(&items) {
                    let is_done = topic.is_steps() && record::is_finished(entry);
                    let topic = if is_done {
                        Topic::Section(Section::Done)
                    } else {
                        topic
                    };
                    self.filing.add(topic, item);
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, key: &str, node: &Node, ours: &[&str]) {
        self.filing.warn(WarningKind::Unknown, node.line, || {
            let nearest = nearest(key, ours).map(|key| format!("; the nearest is `{key}`"));
            format!("unknown key {}{}", quoted(key), nearest.unwrap_or_default())
        });
        let value = record::without_secrets(key, node).text();
        if !value.trim().is_empty() {
            self.unknown.push(bullet(key, &value));
        }
    }

    fn own_section(&mut self, node: &Node) -> Result<(), Fault> {
        let (values, rest) = record::take(&record::pairs(node), &schema::SECTION_FIELDS);
        let [heading, body] =
            [0, 1].map(|field| clean(&values[field].map(paragraph).unwrap_or_default()));
        for (key, node) in rest {
            self.keep(&key, node, &schema::SECTION_FIELDS);
        }
        match Section::named(&heading) {
            None if !heading.is_empty() => self.filing.add_own(&one_line(&heading), body),
            // The first release wrote rules as a section of a person's own.
            Some(Section::Rules) => self
                .filing
                .add_all(Topic::Section(Section::Rules), &read_items(&body)),
            _ => {
                return Err(Fault::new(
                    node.line,
                    "a section needs a heading that is not one of the comment's own",
                    "rename it, or move its text to the key for that section",
                ));
            }
        }
        Ok(())
    }
}

/// Returns what another tool's key is about, if its value can be notes. `done: false` and
/// `pending: 2` are none.
fn topic_of(key: &str, value: &Node) -> Option<NameMatch> {
    let is_no_note = |item: &Node| match &item.value {
        Value::List(_) => true,
        Value::Text(text) => {
            !text.contains(char::is_alphabetic)
                || matches!(&*text.to_lowercase(), "true" | "false" | "yes" | "no")
        }
        Value::Map(_) | Value::Null(_) => false,
    };
    NameMatch::find(key).filter(|_| !value.items().iter().any(is_no_note))
}

type OurPair<'a> = (&'static str, &'a Node);

/// Parts a mapping into the keys that are `ours`, and the others.
fn split<'a>(
    map: &'a Node,
    ours: &[&'static str],
) -> Result<(Vec<OurPair<'a>>, Vec<Pair<'a>>), Fault> {
    let (mut known, mut others, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for (name, value) in record::pairs(map) {
        match find(ours, &name) {
            Some(key) if !seen.insert(key) => {
                let message = format!("`{key}` is given a second time");
                return Err(Fault::new(
                    value.line,
                    message,
                    "merge the two, or remove one",
                ));
            }
            Some(key) => known.push((key, value)),
            None => others.push((name, value)),
        }
    }
    Ok((known, others))
}

/// Returns the key of ours that `name` may be a slip for.
fn nearest(name: &str, ours: &[&str]) -> Option<String> {
    if let Some(key) =
        schema::progress_keys().find(|key| !ours.contains(key) && name.starts_with(key))
    {
        return Some(format!("{}.{key}", schema::PROGRESS));
    }
    let is_near = |key: &&&str| {
        name.len() < 40 && strsim::damerau_levenshtein(key, name) <= 1 + key.len() / 5
    };
    ours.iter().find(is_near).map(|&key| key.to_owned())
}

fn bullet(key: &str, value: &str) -> String {
    let gap = if value.contains('\n') || value.starts_with("- ") {
        '\n'
    } else {
        ' '
    };
    format!("- {}", format!("{key}:{gap}{value}").replace('\n', "\n  "))
}

/// An escape can bring in what [`Delta::push`](crate::model::Delta::push) keeps out of items.
fn clean(text: &str) -> String {
    unify_line_ends(text).replace('\0', "\u{fffd}")
}
