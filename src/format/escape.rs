//! Writes users' text as markdown that does nothing, and reads it back exactly.
//!
//! Text stays plain where that is safe. A word that a tracker would act on becomes a code span,
//! padded so that it can be told from the user's own. Anything else goes in a fence. The markdown
//! parser checks the result: a form is used only if it parses as inert and reads back as the
//! original.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{MAX_COMMENT, skeleton};

const OPEN: &str = "`` ";
const CLOSE: &str = " ``";
const WORD_JOINER: char = '\u{2060}';

/// Parses with the extensions that change what is code on the trackers.
pub(super) fn parser(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES)
}

/// Writes `text` as one list item.
pub fn item(text: &str) -> String {
    if is_only_words(text) {
        return bullet(text);
    }
    if is_for_journal(text) {
        return bullet(&fenced(text));
    }
    let wrapped = wrap_live_words(text);
    // The item's end would close an open fence, but not for a reader that goes line by line.
    let fences_close = !(text.contains("```") || text.contains("~~~")) || is_inert(&wrapped);
    let plain = bullet(&wrapped);
    let mut blocks = parser(&plain).into_offset_iter();
    let is_one_item = matches!(blocks.nth(1), Some((Event::Start(Tag::Item), range)) if range == (0..plain.len()));
    if is_one_item && fences_close && is_inert(&plain) && read_item(&plain) == text {
        plain
    } else {
        bullet(&fenced(text))
    }
}

/// Whether `text` is a line with no character that markdown or a tracker acts on.
fn is_only_words(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || " ,.:;'".contains(c))
}

/// Only the journal gets a text that no comment could hold. Checking it would take a lot of memory.
fn is_for_journal(text: &str) -> bool {
    text.len() > MAX_COMMENT
}

/// Returns the text of a list item, given its source from the bullet on.
pub(super) fn read_item(source: &str) -> String {
    let (first, rest) = source.split_once('\n').unwrap_or((source, ""));
    let after_bullet = first
        .trim_start()
        .trim_start_matches(|c: char| c.is_ascii_digit());
    let first_text = after_bullet
        .get(1..)
        .unwrap_or_default()
        .trim_start_matches([' ', '\t']);
    let indent = first.len() - first_text.len();
    let mut text = first_text.to_owned();
    for line in rest.split_terminator('\n') {
        let spaces = line
            .bytes()
            .take(indent)
            .take_while(|&byte| byte == b' ')
            .count();
        text.push('\n');
        text.push_str(&line[spaces..]);
    }
    let text = text.trim();
    unfenced(text).map_or_else(|| unwrap_live_words(text), str::to_owned)
}

/// Writes one line of `text` for a paragraph, a heading or a field.
pub fn line(text: &str) -> String {
    let plain = wrap_live_words(text);
    let is_paragraph = matches!(
        parser(&plain).next(),
        Some(Event::Start(Tag::Paragraph)) | None
    );
    // A heading drops the hashes that end it.
    if is_paragraph && !plain.ends_with('#') && is_inert(&plain) && read_line(&plain) == text {
        return plain;
    }
    let ticks = "`".repeat(longest_backtick_run(text) + 1);
    format!("{ticks} {text} {ticks}")
}

/// Writes an issue's title. Gitea scans it for mentions and references without regard to code
/// spans, so an invisible character breaks each of them up.
pub fn title(text: &str) -> String {
    let title = break_references(text);
    if read_title(&title) == text {
        title
    } else {
        line(&title)
    }
}

/// Undoes [`title`], also as the first release wrote it, which was as a [`line`].
pub fn read_title(source: &str) -> String {
    read_line(source).replace(WORD_JOINER, "")
}

/// Writes one line of `text` for the inside of an HTML element.
pub fn html(text: &str) -> String {
    let text = break_references(text);
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn break_references(text: &str) -> String {
    let mut broken = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let before = &text[..at];
        if (before.ends_with('@') && !c.is_whitespace())
            || (c.is_ascii_digit() && ends_in_sigil(before))
        {
            broken.push(WORD_JOINER);
        }
        broken.push(c);
    }
    broken
}

/// Undoes [`line`]. A line that a person wrote as one code span loses its backticks too.
pub fn read_line(source: &str) -> String {
    let source = source.trim();
    // A word in front keeps three backticks from opening a fence.
    let is_one_span = code_ranges(&format!("x {source}")).first() == Some(&(2..source.len() + 2));
    if is_one_span {
        source.trim_matches('`').trim().to_owned()
    } else {
        unwrap_live_words(source)
    }
}

/// Writes a person's markdown as it is if that is inert, and else as one fenced item.
pub fn block(markdown: &str) -> String {
    let splits = markdown.lines().any(super::blocks::is_bold_heading);
    if !splits
        && !is_for_journal(markdown)
        && is_inert(markdown)
        && read_block(markdown) == markdown
    {
        markdown.to_owned()
    } else {
        bullet(&fenced(markdown))
    }
}

/// Undoes [`block`].
pub(super) fn read_block(source: &str) -> String {
    let source = source.trim_matches('\n').trim_end();
    let inner = source.starts_with("- ```").then(|| read_item(source));
    inner
        .filter(|inner| bullet(&fenced(inner)) == source)
        .unwrap_or_else(|| source.to_owned())
}

/// Wraps `text` in a fence that nothing inside it can close.
pub fn fenced(text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

fn unfenced(source: &str) -> Option<&str> {
    let (opening, rest) = source.split_once('\n')?;
    let fence = opening.strip_suffix("text")?;
    let inner = rest.strip_suffix(fence)?.strip_suffix('\n')?;
    let is_fence = fence.len() >= 3 && fence.bytes().all(|byte| byte == b'`');
    (is_fence && !inner.contains(fence)).then_some(inner)
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Every line but the first is indented, so none can start a heading or a quick action.
fn bullet(text: &str) -> String {
    let mut item = String::from("-");
    for (number, line) in text.split('\n').enumerate() {
        item.push_str(match (number, line.is_empty()) {
            (0, _) => " ",
            (_, true) => "\n",
            (_, false) => "\n  ",
        });
        item.push_str(line);
    }
    item
}

/// Whether a tracker could take `word` for a mention, or a reference that leaves a trace.
fn refers(word: &str) -> bool {
    let names = |rest: &str| rest.starts_with(|c: char| !c.is_whitespace());
    let mut digits = word.match_indices(|c: char| c.is_ascii_digit());
    word.split('@').skip(1).any(names) || digits.any(|(at, _)| ends_in_sigil(&word[..at]))
}

/// Whether a number after `text` would be that of an issue or the like.
fn ends_in_sigil(text: &str) -> bool {
    const SIGILS: [&str; 10] = [
        "#",
        "!",
        "&",
        "gh-",
        "/issues/",
        "/pull/",
        "/pulls/",
        "/merge_requests/",
        "/work_items/",
        "/discussions/",
    ];
    SIGILS.iter().any(|sigil| {
        let end = &text.as_bytes()[text.len().saturating_sub(sigil.len())..];
        end.eq_ignore_ascii_case(sigil.as_bytes())
    })
}

/// Whether `word` needs a code span: it refers, or looks like a quick action or an HTML tag.
fn is_live(word: &str) -> bool {
    let opens_tag =
        |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c));
    let is_command = word
        .strip_prefix('/')
        .is_some_and(|name| !name.is_empty() && !name.contains('/'));
    !word.contains(|c: char| c == '`' || c.is_whitespace())
        && (refers(word) || is_command || word.split('<').skip(1).any(opens_tag))
}

fn code_ranges(markdown: &str) -> Vec<Range<usize>> {
    if markdown.len() > skeleton::LARGE || !markdown.contains(['`', '~']) {
        return Vec::new();
    }
    let code = parser(markdown)
        .into_offset_iter()
        .filter_map(|(event, range)| {
            matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))).then_some(range)
        });
    code.collect()
}

fn wrap_live_words(text: &str) -> String {
    let code = code_ranges(text);
    let mut wrapped = String::with_capacity(text.len());
    let mut start = 0;
    for piece in text.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        let next_code = code.get(code.partition_point(|range| range.end <= start));
        if is_live(word) && !next_code.is_some_and(|range| range.contains(&start)) {
            wrapped.extend([OPEN, word, CLOSE, &piece[word.len()..]]);
        } else {
            wrapped.push_str(piece);
        }
        start += piece.len();
    }
    wrapped
}

fn unwrap_live_words(text: &str) -> String {
    if !text.contains(OPEN) {
        return text.to_owned();
    }
    let mut plain = String::with_capacity(text.len());
    let mut done = 0;
    for range in code_ranges(text) {
        let word = text[range.clone()]
            .strip_prefix(OPEN)
            .and_then(|rest| rest.strip_suffix(CLOSE));
        if let Some(word) = word.filter(|word| is_live(word)) {
            plain.extend([&text[done..range.start], word]);
            done = range.end;
        }
    }
    plain + &text[done..]
}

/// Whether `markdown` notifies nobody, runs nothing, hides nothing, and leaves
/// the sections around it as they are.
fn is_inert(markdown: &str) -> bool {
    // Append a horizontal rule. If the text leaves a fence open, the rule is parsed as code.
    let probe = format!("{markdown}\n\n***");
    let parser = parser(&probe);
    let acts_by_line =
        |line: &str| line.starts_with(['/', '<']) || line.trim_start().starts_with(">>>");
    if markdown.split('\n').any(acts_by_line)
        || parser.reference_definitions().iter().next().is_some()
    {
        return false;
    }
    let (mut prose, mut in_code, mut closed) = (String::new(), false, false);
    // What precedes the last code span has been searched for a URL already.
    let mut last_code = 0;
    for (event, range) in parser.into_offset_iter() {
        closed = event == Event::Rule;
        match event {
            Event::Text(_) if in_code => {}
            // Entities and backslashes split a word into several events.
            Event::Text(text) => prose.push_str(&text),
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Start(Tag::Link { dest_url, .. }) if refers(&dest_url) => return false,
            Event::Code(_) => {
                if ends_in_url(&probe[last_code..range.start]) {
                    return false;
                }
                last_code = range.start;
                prose.push(' ');
            }
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Heading { .. } | Tag::Image { .. } | Tag::FootnoteDefinition(_)) => {
                return false;
            }
            Event::Start(Tag::Paragraph | Tag::Item) | Event::SoftBreak | Event::HardBreak => {
                prose.push('\n')
            }
            _ => prose.push(' '),
        }
    }
    let is_command = |line: &str| {
        line.split(' ')
            .next()
            .is_some_and(|word| word.starts_with('/') && is_live(word))
    };
    closed && !prose.split_whitespace().any(refers) && !prose.lines().any(is_command)
}

/// A bare URL swallows the backtick after it, which turns the code that follows into prose.
fn ends_in_url(before: &str) -> bool {
    let word = before
        .rsplit(char::is_whitespace)
        .next()
        .unwrap_or_default();
    word.contains("://") || word.contains("www.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_takes_the_lightest_form_that_is_safe() {
        let items = [
            "Fix `rotate()` in **api/auth.py**, then GET /api/login",
            "ask @someone about #12 and `@types/node`",
            "return Vec<String>",
            "first\n/close",
            "steps:\n- one\n- two",
            "### Next steps",
            "&#64;someone",
            "an open ``` fence\n```",
        ];
        insta::assert_snapshot!(items.map(item).join("\n"), @r"
        - Fix `rotate()` in **api/auth.py**, then GET /api/login
        - ask `` @someone `` about `` #12 `` and `@types/node`
        - return `` Vec<String> ``
        - first
          `` /close ``
        - steps:
          - one
          - two
        - ```text
          ### Next steps
          ```
        - `` &#64;someone ``
        - ````text
          an open ``` fence
          ```
          ````
        ");
    }

    #[test]
    fn disguised_references_are_not_inert() {
        for text in [
            "&commat;someone",
            "\\@someone",
            "[x](https://h.example/o/r/issues/3)",
            "http://h.example/`a @b`",
            "![](x.png)",
        ] {
            assert!(!is_inert(text), "{text}");
        }
    }

    #[test]
    fn text_that_looks_escaped_already_reads_back_as_typed() {
        for text in ["`` @someone ``", "```text\nx\n```", "`` `x` ``"] {
            assert_eq!(read_item(&item(text)), text);
        }
        assert_eq!(read_line(&line("`main`")), "`main`");
    }
}
