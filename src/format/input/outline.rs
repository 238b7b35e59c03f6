//! Finds what may be a heading in markdown: the real ones, and the lines that people write in their
//! place. Whether such a line is one depends on where it stands, which is for the caller to judge.

use std::collections::HashSet;
use std::ops::Range;

use super::NameMatch;
use crate::format::blocks::{BOLD, BlockKind, MarkdownBlock, blocks};
use crate::format::escape;

/// The most bytes that the name of a label or a field has.
const LONGEST_NAME: usize = 80;

pub struct PossibleHeading {
    pub form: Form,
    pub name: String,
    pub named: Option<NameMatch>,
    /// Its source. For a field, that includes the value.
    pub range: Range<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    /// `## Next steps`, with its depth.
    Real(u8),
    /// `<next_steps>`
    Tag,
    /// `</next_steps>`
    TagEnd,
    /// A name on a line of its own.
    Label(Style),
    /// `Next: fix the parser`, with its value.
    Field(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// One of our names in bold, with a blank line on each side.
    BoldParagraph,
    /// `**Next steps:**`
    Bold,
    /// `Next steps:`
    Plain,
}

impl PossibleHeading {
    fn new(form: Form, name: &str, range: Range<usize>) -> Self {
        Self {
            form,
            name: name.to_owned(),
            named: NameMatch::find(name),
            range,
        }
    }
}

/// Returns the possible headings of `text`, in order. None is inside code.
pub fn headings(text: &str) -> Vec<PossibleHeading> {
    let closed_tags: HashSet<_> = text.lines().filter_map(closing_tag).collect();
    let mut found = Vec::new();
    for block in blocks(text) {
        let source = &text[block.range.clone()];
        if let Some(heading) = real_heading(text, &block) {
            found.push(heading);
        } else if !matches!(block.kind, BlockKind::Code(_)) && !source.starts_with("<!--") {
            let mut at = block.range.start;
            if matches!(block.kind, BlockKind::Item) {
                at += item_length(source);
                let range = block.range.start..at;
                found.extend(named_field(&escape::read_item(&text[range.clone()]), range));
            }
            find_in_lines(text, at..block.range.end, &closed_tags, &mut found);
        }
    }
    found
}

fn real_heading(text: &str, block: &MarkdownBlock) -> Option<PossibleHeading> {
    let BlockKind::Heading(depth, inner) = &block.kind else {
        return None;
    };
    let form = match *depth {
        BOLD => Form::Label(Style::BoldParagraph),
        depth => Form::Real(depth),
    };
    let (source, inner) = (&text[block.range.clone()], &text[inner.clone()]);
    let name = escape::read_line(&inner.replace('\n', " "));
    let heading = PossibleHeading::new(form, &name, block.range.clone());
    // To markdown, a rule right under a paragraph makes it a heading. Its writer rarely meant that.
    let is_above_rule = source.trim_end().ends_with("\n---") && heading.named.is_none();
    (!is_above_rule && !inner.contains('\n')).then_some(heading)
}

/// To markdown, a line right under a list item goes on with it, however it is indented. Returns the
/// length of the item without such lines.
fn item_length(source: &str) -> usize {
    let mut starts = source.match_indices('\n').map(|(at, _)| at + 1);
    let is_outside = |&at: &usize| source[at..].starts_with(|c: char| !c.is_whitespace());
    starts.find(is_outside).unwrap_or(source.len())
}

fn find_in_lines(
    text: &str,
    range: Range<usize>,
    closed_tags: &HashSet<&str>,
    found: &mut Vec<PossibleHeading>,
) {
    let mut start = range.start;
    // Whether the line before was a field, whose value may go on.
    let mut is_in_field = false;
    for line in text[range].split_inclusive('\n') {
        let place = start..start + line.len();
        start = place.end;
        let known = found.len();
        if !line.starts_with(char::is_whitespace) {
            read_line(text, place.clone(), closed_tags, found);
        }
        if found.len() > known {
            is_in_field = matches!(found[found.len() - 1].form, Form::Field(_));
        } else if is_in_field
            && field(line).is_none()
            && let Some(PossibleHeading {
                form: Form::Field(value),
                range,
                ..
            }) = found.last_mut()
        {
            value.push_str(line);
            range.end = place.end;
        } else {
            is_in_field = false;
        }
    }
}

fn read_line(
    text: &str,
    place: Range<usize>,
    closed_tags: &HashSet<&str>,
    found: &mut Vec<PossibleHeading>,
) {
    let line = &text[place.clone()];
    // Within a line of text, a tag counts only if it names a topic.
    let counts = |name: &&str| {
        line.trim_end().len() <= name.len() + "</>".len() || NameMatch::find(name).is_some()
    };
    let (opening, closing) = (
        opening_tag(line).filter(counts),
        closing_tag(line).filter(counts),
    );
    if let Some(name) = opening.filter(|name| closed_tags.contains(name)) {
        let end = place.start + name.len() + "<>".len();
        found.push(PossibleHeading::new(
            Form::Tag,
            &name.replace('_', " "),
            place.start..end,
        ));
    }
    if let Some(name) = closing {
        let start = place.start + line.trim_end().len() - name.len() - "</>".len();
        found.push(PossibleHeading::new(
            Form::TagEnd,
            &name.replace('_', " "),
            start..place.end,
        ));
    }
    if opening.or(closing).is_some() {
        return;
    }
    let after_hashes = line.trim_start_matches('#');
    let depth = u8::try_from(line.len() - after_hashes.len()).unwrap_or(0);
    if (1..BOLD).contains(&depth) && after_hashes.starts_with(' ') {
        // Markdown sees no heading in the lines right under an HTML tag.
        found.push(PossibleHeading::new(
            Form::Real(depth),
            after_hashes.trim(),
            place,
        ));
    } else if let Some((style, name)) = label(line, &text[place.end..]) {
        found.push(PossibleHeading::new(Form::Label(style), name, place));
    } else {
        found.extend(named_field(line, place));
    }
}

/// Reads `text` as a field whose name is a topic.
fn named_field(text: &str, range: Range<usize>) -> Option<PossibleHeading> {
    let (name, value) = field(text)?;
    let heading = PossibleHeading::new(Form::Field(value.to_owned()), name, range);
    heading.named.is_some().then_some(heading)
}

fn opening_tag(line: &str) -> Option<&str> {
    let (name, _) = line.strip_prefix('<')?.split_once('>')?;
    is_section_tag(name).then_some(name)
}

fn closing_tag(line: &str) -> Option<&str> {
    let (_, name) = line.trim_end().strip_suffix('>')?.rsplit_once("</")?;
    is_section_tag(name).then_some(name)
}

/// Tells `<current_state>` and `<blockers>` from HTML.
fn is_section_tag(name: &str) -> bool {
    name.len() <= LONGEST_NAME
        && name
            .chars()
            .all(|c| c.is_ascii_alphabetic() || "_-".contains(c))
        && (name.contains('_') || (name != "summary" && NameMatch::find(name).is_some()))
}

fn label<'a>(line: &'a str, after: &str) -> Option<(Style, &'a str)> {
    let line = line.trim_end();
    if line.len() > LONGEST_NAME
        || !line.contains(char::is_alphanumeric)
        || is_list_item(line)
        || line.starts_with(['>', '|', '`', '<'])
    {
        return None;
    }
    let name = line.trim_end_matches(':');
    let bold = name
        .strip_suffix("**")
        .and_then(|name| name.split_once("**"));
    if let Some((before, name)) = bold.filter(|(_, name)| !name.contains('*')) {
        // An emoji may come first.
        return (!before.contains(char::is_alphanumeric))
            .then(|| (Style::Bold, name.trim_end_matches(':')));
    }
    // With no colon, a single word is a name only above a list: "Blocked" alone may be a status.
    let is_name = || {
        NameMatch::find(name).is_some_and(|named| named.is_exact)
            && !name.contains([':', '.'])
            && (name.contains(' ') || is_list_item(after.trim_start()))
    };
    (name.len() < line.len() || is_name()).then_some((Style::Plain, name))
}

/// Splits `Name: value` and `**Name:** value`.
pub fn field(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once(':')?;
    let is_name = name.len() <= LONGEST_NAME && !name.contains(['\n', '`', '|', '>']);
    let value = if name.matches("**").count() == 1 {
        value.strip_prefix("**")?
    } else {
        value
    };
    (is_name && !is_list_item(name) && value.starts_with(char::is_whitespace))
        .then(|| (name.trim_matches('*'), value.trim_start_matches(' ')))
}

pub fn is_list_item(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let bullets: &[&str] = if after_number.len() < line.len() {
        &[". ", ") "]
    } else {
        &["- ", "* ", "+ "]
    };
    bullets
        .iter()
        .any(|bullet| after_number.starts_with(bullet))
}
