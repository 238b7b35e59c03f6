//! Splits markdown into its top-level blocks, each with its place in the source.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use super::{escape, skeleton};
use crate::model::{Section, is_drop_heading};

/// The depth of a bold line that stands for a heading: below every real one.
pub const BOLD: u8 = 7;

/// A top-level block, or one item of a top-level list.
pub struct MarkdownBlock {
    pub kind: BlockKind,
    pub range: Range<usize>,
}

pub enum BlockKind {
    /// With its depth, and the range of its text.
    Heading(u8, Range<usize>),
    Paragraph,
    Item,
    /// With its content.
    Code(String),
    /// A rule or an HTML comment.
    Decoration,
    Other,
}

pub fn blocks(text: &str) -> Vec<MarkdownBlock> {
    let mut blocks: Vec<MarkdownBlock> = Vec::new();
    let mut depth = 0_usize;
    let skeleton = skeleton::of(text);
    for (event, range) in escape::parser(&skeleton).into_offset_iter() {
        let kind = match (&event, depth) {
            // The items of a top-level list are blocks in their own right.
            (Event::Start(Tag::List(_)) | Event::End(_), 0) => continue,
            (Event::Start(Tag::Heading { level, .. }), 0) => {
                Some(BlockKind::Heading(*level as u8, 0..0))
            }
            (Event::Start(Tag::Paragraph), 0) if is_bold_heading(&text[range.clone()]) => {
                Some(BlockKind::Heading(BOLD, 0..0))
            }
            (Event::Start(Tag::Paragraph), 0) => Some(BlockKind::Paragraph),
            (Event::Start(Tag::Item), 0) => Some(BlockKind::Item),
            (Event::Start(Tag::CodeBlock(_)), 0) => Some(BlockKind::Code(String::new())),
            (Event::Rule, 0) => Some(BlockKind::Decoration),
            (_, 0) if text[range.clone()].starts_with("<!-- ckpt-issue") => {
                Some(BlockKind::Decoration)
            }
            (_, 0) => Some(BlockKind::Other),
            _ => None,
        };
        match (kind, blocks.last_mut().map(|block| &mut block.kind), &event) {
            (Some(kind), ..) => push_block(&mut blocks, text, MarkdownBlock { kind, range }),
            (None, Some(BlockKind::Code(content)), Event::Text(code)) => {
                // The parser makes up some text, such as the spaces for part of a tab.
                let is_copied = code.len() == range.len();
                content.push_str(if is_copied { &text[range] } else { code });
            }
            (None, _, Event::End(_)) => {}
            (None, Some(BlockKind::Heading(_, inner)), _) if inner.end == 0 => *inner = range,
            (None, Some(BlockKind::Heading(_, inner)), _) => inner.end = inner.end.max(range.end),
            _ => {}
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    let end = text.len();
    push_block(
        &mut blocks,
        text,
        MarkdownBlock {
            kind: BlockKind::Decoration,
            range: end..end,
        },
    );
    blocks
}

/// The parser reports no link definitions, so text between two blocks becomes one too.
fn push_block(blocks: &mut Vec<MarkdownBlock>, text: &str, block: MarkdownBlock) {
    let gap = blocks.last().map_or(0, |last| last.range.end)..block.range.start;
    if text
        .get(gap.clone())
        .is_some_and(|gap| !gap.trim().is_empty())
    {
        blocks.push(MarkdownBlock {
            kind: BlockKind::Other,
            range: gap,
        });
    }
    blocks.push(block);
}

/// Whether `line` is a section's name in bold, which people write in place of a heading.
pub fn is_bold_heading(line: &str) -> bool {
    let name = line
        .trim()
        .trim_end_matches(':')
        .strip_prefix("**")
        .and_then(|name| name.strip_suffix("**"));
    name.is_some_and(|name| {
        !name.contains(['*', '\n']) && (Section::named(name).is_some() || is_drop_heading(name))
    })
}
