//! Parses YAML into the tree, with bounds on its size.

use std::borrow::Cow;
use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput, Tag};

use super::Fault;
use super::tree::{MAX_DEPTH, Node, NodeResult, Value, pair, too_deep};
use super::yaml_gaps::Gaps;
use crate::format::input::Filing;
use crate::text::MAX_INPUT;

const QUOTE_IT: &str = "correct that line: indent with spaces; text that holds `: ` or starts with punctuation needs quotes";

/// Replaces the `#` of `#42` while YAML is parsed. Unicode reserves this character for such use.
pub(super) const KEPT_HASH: char = '\u{fdd0}';

pub fn parse(text: &str, filing: &mut Filing) -> NodeResult {
    let guarded = keep_issue_numbers(text);
    let mut yaml = Yaml {
        events: Parser::new_from_str(&guarded),
        has_kept_hashes: matches!(guarded, Cow::Owned(_)),
        anchors: HashMap::new(),
        copied: 0,
        gaps: Gaps::new(&guarded, filing),
    };
    let mut root = Node::empty();
    loop {
        let document = match yaml.next()? {
            (Event::StreamEnd, _) => break,
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => continue,
            (event, span) => yaml.node(event, span, 0)?,
        };
        match (&mut root.value, document.value) {
            (_, Value::Null(_)) => {}
            (Value::Null(_), value) => root = Node { value, ..document },
            // Some tools start a YAML file with front matter.
            (Value::Map(pairs), Value::Map(more)) => pairs.extend(more),
            _ => {
                let hint = "keep one document, or remove the `---` between them";
                return Err(Fault::new(
                    document.line,
                    "a second document starts here",
                    hint,
                ));
            }
        }
    }
    yaml.gaps.finish();
    Ok(root)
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
    gaps: Gaps<'a>,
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
            Event::Scalar(text, style, anchor, tag) => {
                if !(text.is_empty() && style == ScalarStyle::Plain) {
                    self.gaps.pass(span, style == ScalarStyle::Plain);
                }
                (self.scalar(text, style), anchor, tag)
            }
            Event::SequenceStart(anchor, tag) => (Value::List(self.children(depth)?), anchor, tag),
            Event::MappingStart(anchor, tag) => {
                let mut children = self.children(depth)?.into_iter();
                let pairs = std::iter::from_fn(|| Some(pair(children.next()?, children.next()?)));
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
