//! Lets the markdown parser find the blocks of a very large text in little memory.
//!
//! The parser keeps a node for each character that may be emphasis, code or a link: up to 70 times
//! the size of the text. Where only blocks matter, it is given a copy without those characters.

use std::borrow::Cow;

/// No tracker takes a larger comment. Such a text is a file of notes, or is in the journal.
pub const LARGE: usize = 1 << 20;
/// How far into a line its indent, bullets and fence are looked for.
const LINE_START: usize = 64;

/// Returns a text with the same blocks at the same offsets.
pub fn of(markdown: &str) -> Cow<'_, str> {
    if markdown.len() <= LARGE {
        return Cow::Borrowed(markdown);
    }
    let mut skeleton = String::with_capacity(markdown.len());
    for line in markdown.split_inclusive('\n') {
        let (start, rest) = line.split_at(structure_length(line));
        let is_mark = |c: char| "*_[]`~&\\!<|".contains(c);
        let is_bullet = |c: char| start.len() == LINE_START && !c.is_whitespace() && c.is_ascii();
        let mut rest = rest.chars();
        skeleton.push_str(start);
        skeleton.extend(
            rest.next()
                .map(|c| if is_mark(c) || is_bullet(c) { 'x' } else { c }),
        );
        skeleton.extend(rest.map(|c| if is_mark(c) { 'x' } else { c }));
    }
    Cow::Owned(skeleton)
}

/// Returns how much of `line` says which blocks it begins or ends.
fn structure_length(line: &str) -> usize {
    let start = &line[..line.floor_char_boundary(LINE_START)];
    let rest = start.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-+*.)#=".contains(c));
    let after_fence = rest.trim_start_matches(['`', '~']);
    let is_fence = rest.len() - after_fence.len() >= 3
        && !line[start.len() - after_fence.len()..].contains('`');
    let rest = match rest {
        _ if is_fence => after_fence,
        _ if rest.starts_with("<!--") => &rest["<!--".len()..],
        _ => rest,
    };
    start.len() - rest.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::blocks::{BlockKind, blocks};

    #[test]
    fn a_large_text_has_the_blocks_of_a_small_one() {
        let part = "## **Next** [steps]\n* `a` *b*\n  ```\n  - c\n  ```\n\n```d``` é\n\n~~~text\n# [e]\n~~~\n<!-- ckpt-issue -->\n***\n";
        let describe = |text: &str| -> Vec<String> {
            let described = blocks(text)
                .into_iter()
                .take(6)
                .map(|block| match block.kind {
                    BlockKind::Heading(_, inner) => format!("heading {}", &text[inner]),
                    BlockKind::Code(content) => format!("code {content}"),
                    _ => text[block.range].to_owned(),
                });
            described.collect()
        };
        let large = format!("{part}{}", "- ".repeat(LARGE));
        assert!(!of(&large).contains('['));
        assert_eq!(describe(&large), describe(part));
    }
}
