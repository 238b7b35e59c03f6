//! Parses YAML and JSON into one tree of text, with lines, and with bounds on its size.

use std::borrow::Cow;
use std::collections::HashMap;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput, Tag};

use super::Fault;
use crate::text::MAX_INPUT;

const MAX_DEPTH: usize = 32;
const QUOTE_IT: &str = "correct that line: indent with spaces; text that holds `: ` or starts with punctuation needs quotes";

/// Replaces the `#` of `#42` while YAML is parsed. Unicode reserves this character for such use.
const KEPT_HASH: char = '\u{fdd0}';

type NodeResult = Result<Node, Fault>;

#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    pub value: Value,
}

#[derive(Debug, Clone)]
pub enum Value {
    /// Nothing, `~` or `null`, as typed.
    Null(String),
    /// Any other scalar, as typed.
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// Returns roughly the bytes that a copy takes, and how deep it nests.
    fn measure(&self) -> (usize, usize) {
        let add = |(size, depth): (usize, usize), child: &Node| {
            let (child_size, child_depth) = child.measure();
            (size + child_size, depth.max(child_depth + 1))
        };
        let own = (size_of::<Self>(), 0);
        match &self.value {
            Value::Null(text) | Value::Text(text) => (own.0 + text.len(), 0),
            Value::List(items) => items.iter().fold(own, add),
            Value::Map(pairs) => pairs.iter().flat_map(|(k, v)| [k, v]).fold(own, add),
        }
    }
}

fn too_deep(line: usize) -> Fault {
    let message = format!("it nests more than {MAX_DEPTH} levels deep");
    Fault::new(
        line,
        message,
        "flatten it; state needs three levels at most",
    )
}

pub fn from_yaml(text: &str) -> NodeResult {
    let guarded = keep_issue_numbers(text);
    let mut yaml = Yaml {
        events: Parser::new_from_str(&guarded),
        has_kept_hashes: matches!(guarded, Cow::Owned(_)),
        anchors: HashMap::new(),
        copied: 0,
    };
    let mut root = Node {
        line: 1,
        value: Value::Null(String::new()),
    };
    loop {
        match yaml.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match (yaml.node(event, span, 0)?, &root.value) {
                (
                    Node {
                        value: Value::Null(_),
                        ..
                    },
                    _,
                ) => {}
                (node, Value::Null(_)) => root = node,
                (node, _) => {
                    let hint = "keep one document, or remove the `---` between them";
                    return Err(Fault::new(node.line, "a second document starts here", hint));
                }
            },
        }
    }
}

/// To YAML, `- close #42` ends in a comment. Its writer meant an issue, so the `#` is kept.
fn keep_issue_numbers(text: &str) -> Cow<'_, str> {
    let is_reference = |&at: &usize| {
        let before = text[..at].trim_end_matches(' ');
        let value_ended =
            before.is_empty() || before.ends_with(['\n', ':', '"', '\'', ']', '}', '|', '>']);
        text[at + 2..].starts_with(|c: char| c.is_ascii_digit()) && !value_ended
    };
    let places: Vec<_> = text
        .match_indices(" #")
        .map(|(at, _)| at)
        .filter(is_reference)
        .collect();
    if places.is_empty() || text.contains(KEPT_HASH) {
        return Cow::Borrowed(text);
    }
    let (mut guarded, mut copied) = (String::new(), 0);
    for at in places {
        guarded.push_str(&text[copied..=at]);
        guarded.push(KEPT_HASH);
        copied = at + 2;
    }
    Cow::Owned(guarded + &text[copied..])
}

struct Yaml<'a> {
    events: Parser<'a, StrInput<'a>>,
    has_kept_hashes: bool,
    anchors: HashMap<usize, Node>,
    /// The bytes that anchors and aliases have copied.
    copied: usize,
}

impl<'a> Yaml<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
        let event = self
            .events
            .next_event()
            .unwrap_or(Ok((Event::StreamEnd, Span::default())));
        event.map_err(|fault| Fault::new(fault.marker().line(), fault.info(), QUOTE_IT))
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> NodeResult {
        let line = span.start.line();
        if depth > MAX_DEPTH {
            return Err(too_deep(line));
        }
        let (value, anchor, tag) = match event {
            Event::Scalar(text, style, anchor, tag) => (self.scalar(text, style), anchor, tag),
            Event::SequenceStart(anchor, tag) => (Value::List(self.children(depth)?), anchor, tag),
            Event::MappingStart(anchor, tag) => {
                let mut children = self.children(depth)?.into_iter();
                let pairs = std::iter::from_fn(|| children.next().zip(children.next()));
                (Value::Map(pairs.collect()), anchor, tag)
            }
            Event::Alias(anchor) => return self.alias(anchor, line, depth),
            _ => return Err(Fault::new(line, "a value is missing", QUOTE_IT)),
        };
        // Dropping the tag would drop the first word of `- !important step`.
        if tag
            .as_deref()
            .is_some_and(|tag| !Tag::is_yaml_core_schema(tag))
        {
            return Err(Fault::new(
                line,
                "YAML reads a leading `!` as a tag",
                QUOTE_IT,
            ));
        }
        let node = Node { line, value };
        if anchor != 0 {
            self.charge(node.measure().0, line)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn scalar(&self, text: Cow<'_, str>, style: ScalarStyle) -> Value {
        let is_null = matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
        match style {
            ScalarStyle::Plain if is_null => Value::Null(text.into_owned()),
            _ if self.has_kept_hashes => Value::Text(text.replace(KEPT_HASH, "#")),
            _ => Value::Text(text.into_owned()),
        }
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>, Fault> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(children),
                (event, span) => children.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn alias(&mut self, anchor: usize, line: usize, depth: usize) -> NodeResult {
        let Some(node) = self.anchors.get(&anchor).cloned() else {
            return Err(Fault::new(
                line,
                "an alias refers to itself",
                "write the value out",
            ));
        };
        let (size, nested) = node.measure();
        self.charge(size, line)?;
        if depth + nested > MAX_DEPTH {
            return Err(too_deep(line));
        }
        Ok(node)
    }

    fn charge(&mut self, size: usize, line: usize) -> Result<(), Fault> {
        self.copied += size;
        if self.copied > MAX_INPUT {
            return Err(Fault::new(
                line,
                "aliases expand to more than 4 MiB",
                "use fewer aliases",
            ));
        }
        Ok(())
    }
}

/// Comments and trailing commas are accepted, as people write this by hand too.
pub fn from_json(text: &str) -> NodeResult {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        .map_err(|fault| {
            let message = fault.kind().to_string().to_lowercase();
            Fault::new(
                fault.line_display(),
                message,
                "correct that line; the file is JSON",
            )
        })?;
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    match parsed.value {
        Some(value) => json_node(value, &line_ends, 0),
        None => from_yaml(""),
    }
}

fn json_node(json: ast::Value<'_>, line_ends: &[usize], depth: usize) -> NodeResult {
    let line_at = |offset| line_ends.partition_point(|&end| end < offset) + 1;
    let line = line_at(json.start());
    if depth > MAX_DEPTH {
        return Err(too_deep(line));
    }
    let child = |json| json_node(json, line_ends, depth + 1);
    let pair = |property: ast::ObjectProp<'_>| {
        let key = Node {
            line: line_at(property.start()),
            value: Value::Text(property.name.into_string()),
        };
        Ok((key, json_node(property.value, line_ends, depth + 1)?))
    };
    let value = match json {
        ast::Value::NullKeyword(_) => Value::Null(String::new()),
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::NumberLit(number) => Value::Text(number.value.to_owned()),
        ast::Value::BooleanLit(switch) => Value::Text(switch.value.to_string()),
        ast::Value::Array(array) => Value::List(
            array
                .elements
                .into_iter()
                .map(child)
                .collect::<Result<_, _>>()?,
        ),
        ast::Value::Object(object) => Value::Map(
            object
                .properties
                .into_iter()
                .map(pair)
                .collect::<Result<_, _>>()?,
        ),
    };
    Ok(Node { line, value })
}
