//! Lays a checkpoint's notes out under the keys of a state file.

use serde_json::{Map, Value};

use super::schema;
use super::schema::ListKey;
use crate::model::{Checkpoint, Section, progress};

/// What a state file records.
#[derive(Debug, Clone, Copy)]
pub struct State<'a> {
    pub checkpoint: &'a Checkpoint,
    /// The first paragraph.
    pub task: &'a str,
    /// The name of the work tree's folder.
    pub project: &'a str,
}

impl State<'_> {
    pub(super) fn to_value(self) -> Value {
        let checkpoint = self.checkpoint;
        let created = checkpoint.time.map(String::from).unwrap_or_default();
        let header = [&*created, &*checkpoint.session, self.project].map(Value::from);
        let extra = checkpoint
            .extra
            .iter()
            .map(|extra| record(&schema::SECTION_FIELDS, &[&extra.heading, &extra.body]));
        let lists = schema::LISTS
            .iter()
            .map(|list| entry(list, checkpoint.items(list.section).iter()));
        mapping(
            (schema::HEADER.into_iter().zip(header))
                .chain([
                    (schema::TASK, self.task.into()),
                    (schema::PROGRESS, self.progress()),
                ])
                .chain(lists)
                .chain([(schema::SECTIONS, extra.collect())]),
        )
    }

    fn progress(self) -> Value {
        let lines = self.checkpoint.items(Section::Progress);
        let current = lines.iter().find_map(|line| {
            let step = progress::value(line, progress::CURRENT)?;
            (step.trim() == step).then_some((line, step))
        });
        let is_current = |item| current.is_some_and(|(line, _)| std::ptr::eq(line, item));
        let mut entries: Vec<_> = schema::PROGRESS_LISTS
            .iter()
            .map(|list| {
                let items = self.checkpoint.items(list.section).iter();
                entry(list, items.filter(|&item| !is_current(item)))
            })
            .collect();
        entries.insert(
            1,
            (schema::CURRENT, current.map_or("", |(_, step)| step).into()),
        );
        mapping(entries)
    }
}

fn entry<'a>(list: &ListKey, items: impl Iterator<Item = &'a String>) -> (&'static str, Value) {
    let value = |item: &String| match list.fields {
        [] => item.as_str().into(),
        fields => record(fields, &schema::split(item, fields.len())),
    };
    (list.key, items.map(value).collect())
}

fn record(fields: &[&'static str], values: &[&str]) -> Value {
    mapping(
        fields
            .iter()
            .copied()
            .zip(values.iter().map(|&value| value.into())),
    )
}

/// Every key is optional, so those with nothing to say are left out.
fn mapping(entries: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let says_something = |(_, value): &(_, Value)| match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        other => other.as_object().is_some_and(|fields| !fields.is_empty()),
    };
    let given = entries.into_iter().filter(says_something);
    Value::Object(
        given
            .map(|(key, value)| (key.to_owned(), value))
            .collect::<Map<_, _>>(),
    )
}
