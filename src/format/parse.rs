//! Reads a comment by its headings, whoever wrote or edited it.
//!
//! Parsing never fails: text that fits no known section is kept, as key
//! context or under its own heading.

use super::blocks::{BlockKind, MarkdownBlock, blocks};
use super::escape;
use super::folded::unfold;
use crate::model::{Checkpoint, Extra, Marker, Section, Time, Totals};
use crate::model::{is_drop_heading, plain_words};
use crate::text::{one_line, unify_line_ends};

pub(super) const TITLE: &str = "session checkpoint";

/// How an item of a task list starts.
pub(super) const CHECKBOXES: [&str; 3] = ["[ ] ", "[x] ", "[X] "];

/// How our remark on left-out items goes on after `3 more`. Any other words there are a person's.
const AFTER_MORE: [&str; 4] = [
    "did not fit",
    "in `git log`",
    "in `git status`",
    "on the tracker",
];

/// A comment's content, and the facts about its form that lint asks for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Parsed {
    pub checkpoint: Checkpoint,
    pub marker: Option<Marker>,
    /// What follows `RESUME:` in the comment's head.
    pub resume: Option<String>,
    /// Whether that is its first line.
    pub resume_first: bool,
    /// Whether it has the "Session Checkpoint" title.
    pub titled: bool,
    /// The known sections whose headings it has, in its order.
    pub headings: Vec<Section>,
}

impl Parsed {
    /// Whether the comment is a checkpoint, ours or hand-written.
    pub fn is_checkpoint(&self) -> bool {
        match &self.marker {
            Some(marker) => marker.event.is_checkpoint(),
            // Someone who quotes the RESUME line and adds "Notes" is only talking.
            None if self.titled || self.resume_first => !self.headings.is_empty(),
            None => self.resume.is_some() && self.headings.contains(&Section::Next),
        }
    }
}

/// Reads any comment.
pub fn parse(comment: &str) -> Parsed {
    let comment = unify_line_ends(comment.trim_start_matches('\u{feff}'));
    let comment = unfold(&comment).map_or(comment, |(text, _)| text.into());
    let mut parsed = Parsed {
        resume_first: comment.trim_start().starts_with("RESUME:"),
        ..Parsed::default()
    };
    let text = match Marker::split(&comment) {
        Some((marker, before, after)) => {
            parsed.marker = Some(marker);
            parsed.checkpoint.history = Marker::history_in(&comment);
            format!("{before}{after}")
        }
        None => comment.into_owned(),
    };
    let blocks = blocks(&text);
    let mut parent = None;
    for run in blocks.chunk_by(|_, next| !matches!(next.kind, BlockKind::Heading(..))) {
        parent = read_run(&mut parsed, &text, run, parent);
    }
    parsed
}

/// Reads markdown that has no headings as a list of items.
pub fn read_items(markdown: &str) -> Vec<String> {
    let mut scratch = Checkpoint::default();
    for block in blocks(markdown) {
        read_block(&mut scratch, Section::Context, markdown, &block);
    }
    scratch.items(Section::Context).to_vec()
}

/// Reads one heading and the blocks under it, or the blocks before the first heading.
///
/// `parent` is the section of notes that is still open, with its heading's depth. Returns the next
/// one.
fn read_run(
    parsed: &mut Parsed,
    text: &str,
    run: &[MarkdownBlock],
    parent: Option<(Section, u8)>,
) -> Option<(Section, u8)> {
    let (first, body) = run.split_first()?;
    let BlockKind::Heading(depth, inner) = &first.kind else {
        read_head(parsed, text, run);
        return None;
    };
    let heading = escape::read_line(&text[inner.clone()].replace('\n', " "));
    if let Some(section) = Section::named(&heading) {
        parsed.headings.push(section);
        body.iter()
            .for_each(|block| read_block(&mut parsed.checkpoint, section, text, block));
        return section.is_notes().then_some((section, *depth));
    }
    if heading.is_empty() || plain_words(&heading) == TITLE {
        parsed.titled |= !heading.is_empty();
        read_head(parsed, text, body);
    } else if let Some((section, _)) = parent
        .filter(|(_, above)| depth > above && !is_summary(&heading) && !is_drop_heading(&heading))
    {
        read_group(&mut parsed.checkpoint, section, &heading, text, body);
        return parent;
    } else {
        let end = body.last().unwrap_or(first).range.end;
        let body = escape::read_block(text.get(first.range.end..end).unwrap_or_default());
        parsed.checkpoint.extra.push(Extra { heading, body });
    }
    None
}

/// Reads the items under a subheading into its section, each led by that subheading.
fn read_group(
    checkpoint: &mut Checkpoint,
    section: Section,
    label: &str,
    text: &str,
    blocks: &[MarkdownBlock],
) {
    let start = checkpoint.items(section).len();
    blocks
        .iter()
        .for_each(|block| read_block(checkpoint, section, text, block));
    checkpoint.edit(section, |part| {
        let mut items = part.items.split_off(start);
        lead_with(label, &mut items);
        part.items.extend(items);
    });
}

/// Puts a subheading before each of its items. Where the copies would outweigh the text several
/// times, it is an item of its own instead.
pub(super) fn lead_with(label: &str, items: &mut Vec<String>) {
    let text = label.len() + items.iter().map(String::len).sum::<usize>();
    if items.is_empty() || label.len() * items.len() > 4 * text {
        items.insert(0, label.to_owned());
        return;
    }
    for item in items {
        let gap = if item.contains('\n') { '\n' } else { ' ' };
        // A checkbox is one only at the start of its item.
        let checkbox = CHECKBOXES.iter().find(|&start| item.starts_with(start));
        let (checkbox, text) = item.split_at(checkbox.map_or(0, |checkbox| checkbox.len()));
        *item = format!("{checkbox}{}:{gap}{text}", label.trim_end_matches(':'));
    }
}

pub(super) fn is_summary(heading: &str) -> bool {
    matches!(plain_words(heading).as_str(), "summary" | "goal")
}

/// Reads the RESUME lines and the fields. Other text there is key context.
fn read_head(parsed: &mut Parsed, text: &str, blocks: &[MarkdownBlock]) {
    for block in blocks {
        let source = match block.kind {
            BlockKind::Paragraph => text[block.range.clone()].to_owned(),
            BlockKind::Item => escape::read_item(&text[block.range.clone()]),
            _ => {
                read_block(&mut parsed.checkpoint, Section::Context, text, block);
                continue;
            }
        };
        let rest: Vec<_> = source
            .lines()
            .filter(|line| !read_field(parsed, line))
            .collect();
        let rest = rest.join("\n");
        if !rest.trim().is_empty() {
            parsed.checkpoint.edit(Section::Context, |part| {
                part.items.push(rest.trim().to_owned())
            });
        }
    }
}

/// Takes in `line` if it is one of the head's own, and says whether it was.
fn read_field(parsed: &mut Parsed, line: &str) -> bool {
    if line
        .trim_start()
        .starts_with("After compact, run the command above")
    {
        return true;
    }
    let Some((label, value)) = line.split_once(':') else {
        return false;
    };
    let bold = label.trim_start().starts_with("**") && !label.ends_with("**");
    let value = escape::read_line(match value.strip_prefix("**") {
        Some(after_bold) if bold => after_bold,
        _ => value,
    });
    // In loose notes, "Branch: cut from main" is a note.
    let is_head = parsed.titled || parsed.resume.is_some();
    let checkpoint = &mut parsed.checkpoint;
    match plain_words(label).as_str() {
        "resume" if value.contains("ckpt-issue") => parsed.resume = Some(one_line(&value)),
        "session" if is_head => checkpoint.session = value,
        "branch" if is_head => checkpoint.branch = value,
        "time" if is_head => checkpoint.time = Time::parse(&value),
        _ => return false,
    }
    true
}

fn read_block(checkpoint: &mut Checkpoint, section: Section, text: &str, block: &MarkdownBlock) {
    let source = &text[block.range.clone()];
    let items = match &block.kind {
        BlockKind::Decoration => return,
        BlockKind::Paragraph if read_remark(checkpoint, section, source.trim()) => return,
        BlockKind::Code(content) if section.is_code() => {
            content.lines().map(str::to_owned).collect()
        }
        BlockKind::Paragraph if section.is_code() => source.lines().map(str::to_owned).collect(),
        BlockKind::Item => vec![escape::read_item(source)],
        _ => vec![source.trim().to_owned()],
    };
    let items = items.into_iter().filter(|item| !item.is_empty());
    checkpoint.edit(section, |part| part.items.extend(items));
}

/// Whether `paragraph` only says that its section is empty.
pub(super) fn is_placeholder(paragraph: &str) -> bool {
    let bare = paragraph.trim_matches(['_', '*', '(', ')', '.']);
    ["none", "n/a", "none yet"]
        .iter()
        .any(|word| bare.eq_ignore_ascii_case(word))
}

/// Whether `paragraph` is one of the remarks that we put under a section.
pub(super) fn is_remark(paragraph: &str) -> bool {
    paragraph.starts_with('_')
        && read_remark(&mut Checkpoint::default(), Section::Context, paragraph)
}

/// Takes in a remark of ours about a section, and says whether `paragraph` was one.
fn read_remark(checkpoint: &mut Checkpoint, section: Section, paragraph: &str) -> bool {
    if is_placeholder(paragraph) {
        return true;
    }
    let Some(remark) = paragraph
        .strip_prefix('_')
        .and_then(|rest| rest.strip_suffix("._"))
    else {
        return false;
    };
    if let Some(since) = remark.strip_prefix("As of ").and_then(Time::parse) {
        checkpoint.edit(section, |part| part.since = Some(since));
    } else if let Some(omitted) = read_omitted(remark) {
        checkpoint.edit(section, |part| part.omitted = omitted);
    } else if let Some(totals) = read_totals(remark) {
        checkpoint.totals = totals;
    } else {
        return false;
    }
    true
}

fn read_omitted(remark: &str) -> Option<usize> {
    let (number, rest) = remark.split_once(" more ")?;
    if !AFTER_MORE.iter().any(|ours| rest.starts_with(ours)) {
        return None;
    }
    number.parse().ok()
}

fn read_totals(remark: &str) -> Option<Totals> {
    let (modified, rest) = remark.split_once(" modified, ")?;
    let (added, rest) = rest.split_once(" added, ")?;
    Some(Totals {
        modified: modified.parse().ok()?,
        added: added.parse().ok()?,
        deleted: rest.strip_suffix(" deleted")?.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Templates;
    use crate::model::Part;
    use Section::{Commits, Context, Done, Next};

    const BY_HAND: &str = "\u{feff}RESUME: ckpt-issue recall 7\r\n\r\n# session CHECKPOINT\r\n\
        - Session: night\r\n- **Branch**: `fix/parser`\r\n\r\n\
        ## NEXT STEPS:\r\n1. Fix `lex()`\r\n   - then its test\r\n10) Ship\r\n\r\n\
        #### what was done\r\nRead the grammar,\r\ntwice.\r\n\r\n* Wrote notes\r\n\r\n\
        ## Recent commits\r\n(none)\r\n\r\n## Risks\r\n| a | b |\r\n|---|---|\r\n| 1 | 2 |\r\n";

    #[test]
    fn a_hand_written_comment_is_a_checkpoint() {
        let parsed = parse(BY_HAND);
        assert!(parsed.is_checkpoint() && parsed.resume_first);
        let checkpoint = parsed.checkpoint;
        assert_eq!(
            (&*checkpoint.session, &*checkpoint.branch),
            ("night", "fix/parser")
        );
        assert_eq!(
            checkpoint.items(Next),
            ["Fix `lex()`\n- then its test", "Ship"]
        );
        assert_eq!(
            checkpoint.items(Done),
            ["Read the grammar,\ntwice.", "Wrote notes"]
        );
        assert!(checkpoint.part(Commits).is_empty() && checkpoint.part(Context).is_empty());
        let risks = Extra {
            heading: "Risks".into(),
            body: "| a | b |\n|---|---|\n| 1 | 2 |".into(),
        };
        assert_eq!(checkpoint.extra, [risks]);
    }

    #[test]
    fn a_persons_italics_are_not_a_count_of_left_out_items() {
        let checkpoint = parse("### Key context\n_2 more tests fail._").checkpoint;
        let note = "_2 more tests fail._".to_owned();
        assert_eq!(*checkpoint.part(Context), Part::of(vec![note]));
    }

    #[test]
    fn the_count_of_left_out_items_reads_back_in_every_section() {
        for section in Section::all() {
            let mut checkpoint = Checkpoint::default();
            checkpoint.edit(section, |part| part.omitted = 3);
            let read = parse(&Templates::whole(&checkpoint, "7", None)).checkpoint;
            assert_eq!(read.part(section), checkpoint.part(section), "{section:?}");
        }
    }

    #[test]
    fn talk_is_not_a_checkpoint() {
        for comment in [
            "### Next steps\n- my idea",
            "I ran\n\nRESUME: ckpt-issue recall 7\n\n## Notes\nIt looks off",
            "RESUME: ckpt-issue recall 7",
            "> ## Session Checkpoint\n> ### Next steps",
        ] {
            assert!(!parse(comment).is_checkpoint(), "{comment}");
        }
    }
}
