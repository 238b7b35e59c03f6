//! Files a person's markdown by its headings.
//!
//! The text is cut at each heading that counts, and each piece goes whole to one place.

use std::collections::HashSet;

use super::outline::{Form, PossibleHeading, Style, field, headings, is_list_item};
use super::topic::text_in_heading;
use super::unwrap::unwrapped;
use super::{FileNotes, Filing, NameMatch, Topic, WarningKind, quoted};
use crate::format::blocks::{BlockKind, blocks};
use crate::format::escape;
use crate::format::parse::{TITLE, is_placeholder, is_remark, lead_with, parse};
use crate::format::render::RESUME;
use crate::model::{Delta, Marker, Section, plain_words};
use crate::text::pasted;

/// A checkpoint's second line.
const AFTER_RESUME: &str =
    "After compact, run the command above FIRST. Do not list all issues or start new work.";

/// Reads notes from `text`. `file` is what the warnings call it.
pub fn read_markdown(text: &str, file: &str) -> FileNotes {
    let mut reader = MarkdownReader::default();
    if Marker::of(text).is_some() && !Marker::shows_edit(text) {
        reader.read_comment(text);
    } else {
        reader.read(&unwrapped(text));
    }
    reader.filing.finish(file)
}

/// What the text under a heading is, and so where it goes.
#[derive(Default)]
enum PieceKind {
    /// It has no heading, and is key context.
    #[default]
    Loose,
    Topic(Topic),
    /// It is under this subheading, which leads each of its items.
    Group(Topic, String),
    Own(String),
    /// Under this heading, a checkpoint has what each save observes.
    LeftOut(String),
}

#[derive(Default)]
struct MarkdownReader {
    filing: Filing,
    /// The line that has been reached.
    line: usize,
    piece: PieceKind,
    /// The line on which `piece` began.
    start: usize,
    /// The text for `piece` so far.
    body: String,
    /// The topic of the real heading or the tag above, with its depth.
    parent: Option<(Topic, u8)>,
    /// The style of the label that began `piece`, if one did.
    label: Option<Style>,
    open_tags: HashSet<String>,
    /// Whether the text is a checkpoint, perhaps copied from its page.
    is_checkpoint: bool,
    /// Whether a heading names the next steps. If so, a `Next:` elsewhere is history.
    has_steps_heading: bool,
}

impl MarkdownReader {
    /// Reads a comment as we wrote it, in which nothing is to be guessed.
    fn read_comment(&mut self, text: &str) {
        let mut notes = Delta::of(&parse(text).checkpoint);
        self.filing.warn(WarningKind::LeftOut, 1, || {
            "this is a checkpoint, so its session, time, issues and state of git are left out"
                .to_owned()
        });
        for extra in std::mem::take(&mut notes.extra) {
            let named = NameMatch::find(&extra.heading).filter(|named| named.is_exact);
            match named.filter(|named| self.filing.takes(named.topic)) {
                Some(named) => self.file(named.topic, None, &extra.body),
                None => notes.extra.push(extra),
            }
        }
        self.filing.delta.extend(notes);
    }

    fn read(&mut self, text: &str) {
        (self.line, self.start) = (1, 1);
        let mut headings = headings(text);
        forget_title(&mut headings);
        self.is_checkpoint = text.lines().any(|line| line.starts_with(RESUME))
            || headings
                .iter()
                .any(|heading| plain_words(&heading.name) == TITLE);
        self.has_steps_heading = headings.iter().any(|heading| {
            !matches!(heading.form, Form::Field(_))
                && heading
                    .named
                    .is_some_and(|named| named.topic == Topic::NEXT)
        });
        let mut done = 0;
        for heading in &headings {
            self.take_text(&text[done..heading.range.start]);
            let source = &text[heading.range.clone()];
            if self.take_heading(heading) {
                self.line += lines_in(source);
            } else {
                self.take_text(source);
            }
            done = heading.range.end;
        }
        self.take_text(&text[done..]);
        self.close();
    }

    fn take_text(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            let is_in_head = self.is_checkpoint && matches!(self.piece, PieceKind::Loose);
            let is_ours = is_in_head && (line.starts_with(RESUME) || is_observed_field(line));
            if is_ours || Marker::of(line).is_some() {
                self.filing.leave_out_observed(self.line, line);
            } else if !(is_in_head && line.trim() == AFTER_RESUME) {
                self.body.push_str(line);
            }
            self.line += lines_in(line);
        }
    }

    /// Returns `false` if `heading` is only text where it stands.
    ///
    /// | Form | Begins a section |
    /// |---|---|
    /// | a real heading, a tag | always; under a known section, it may only begin a group in it |
    /// | a label with a section's full name | always |
    /// | another label that names a topic | unless a real heading has begun a known section |
    /// | a field | for next steps, if nothing else gives them and no known section has begun |
    fn take_heading(&mut self, heading: &PossibleHeading) -> bool {
        match heading.form {
            Form::Real(depth) => self.take_real(heading, depth),
            Form::Tag => {
                self.open_tags.insert(heading.name.clone());
                self.take_real(heading, 0);
            }
            Form::TagEnd if self.open_tags.remove(&heading.name) => {
                self.open(PieceKind::Loose);
                self.parent = None;
            }
            Form::TagEnd => return false,
            Form::Label(style) => return self.take_label(heading, style),
            Form::Field(ref value) => return self.take_field(heading, value),
        }
        true
    }

    fn take_real(&mut self, heading: &PossibleHeading, depth: u8) {
        let name = &heading.name;
        let parent = self.parent.take().filter(|&(_, above)| depth > above);
        let above = parent.map(|(topic, _)| topic);
        let counts = |named: &NameMatch| match above {
            Some(above) => named.is_ours || (is_general(above) && named.topic.is_steps()),
            None => true,
        };
        if let Some(named) = heading.named.filter(counts) {
            self.open_topic(name, named);
            self.parent = has_items(named.topic).then_some((named.topic, depth));
        } else if name.is_empty() || plain_words(name) == TITLE {
            self.open(PieceKind::Loose);
        } else if self.is_checkpoint && is_observed_heading(name) {
            self.open(PieceKind::LeftOut(name.clone()));
        } else if let Some(topic) = above {
            self.open(PieceKind::Group(topic, name.clone()));
            self.parent = parent;
        } else {
            self.open(PieceKind::Own(name.clone()));
        }
    }

    fn take_label(&mut self, heading: &PossibleHeading, style: Style) -> bool {
        let name = &heading.name;
        let begins_section = |named: &NameMatch| {
            let is_full_name = plain_words(name) == plain_words(named.topic.heading());
            // Under a real heading, most labels are details: "Files:" may be those of one bug.
            let is_detail = self.parent.is_some()
                || (matches!(self.piece, PieceKind::Own(_))
                    && self.label.is_none()
                    && !named.topic.is_steps());
            style == Style::BoldParagraph || is_full_name || !is_detail
        };
        if let Some(named) = heading.named.filter(begins_section) {
            self.open_topic(name, named);
        } else if self.body.trim().is_empty() {
            // A label right under another leads a group in its section, and so do those that follow.
            self.label = None;
            return false;
        } else if self.label.is_some_and(|open| is_sibling(name, style, open)) {
            self.filing.warn(WarningKind::Guess, self.line, || {
                format!("{} is read as a section of its own", quoted(name))
            });
            self.open(PieceKind::Own(name.clone()));
        } else {
            return false;
        }
        self.label = Some(style);
        true
    }

    /// A field is taken out of the text around it, which goes on after it.
    fn take_field(&mut self, heading: &PossibleHeading, value: &str) -> bool {
        let Some(named) = heading.named else {
            return false;
        };
        if self.parent.is_some() || value.trim().is_empty() {
            return false;
        }
        let is_taken = match (&self.piece, named.topic) {
            // In front matter, a bare `next` is a link.
            (PieceKind::Loose | PieceKind::Own(_), Topic::NEXT) => {
                !self.has_steps_heading && heading.name != "next"
            }
            (PieceKind::Loose, Topic::Section(Section::Done)) => true,
            _ => false,
        };
        if is_taken {
            self.filing.explain(self.line, &heading.name, named.topic);
            self.file(named.topic, None, value);
        }
        is_taken
    }

    fn open_topic(&mut self, name: &str, named: NameMatch) {
        self.close();
        if self.filing.takes(named.topic) {
            if !named.is_exact {
                self.filing.explain(self.line, name, named.topic);
            }
            self.piece = PieceKind::Topic(named.topic);
            self.body
                .extend(text_in_heading(name).map(|text| format!("{text}\n\n")));
        } else {
            self.piece = PieceKind::Own(name.to_owned());
        }
    }

    fn open(&mut self, piece: PieceKind) {
        self.close();
        self.piece = piece;
    }

    fn close(&mut self) {
        let body = std::mem::take(&mut self.body);
        self.label = None;
        match std::mem::take(&mut self.piece) {
            PieceKind::Loose => self.file(Topic::Section(Section::Context), None, &body),
            PieceKind::Topic(topic) => self.file(topic, None, &body),
            PieceKind::Group(topic, subheading) => self.file(topic, Some(&subheading), &body),
            PieceKind::Own(heading) => self.filing.add_own(&heading, whole_text(&body)),
            PieceKind::LeftOut(heading) => self
                .filing
                .leave_out_observed(self.start, &format!("{heading} {body}")),
        }
        self.start = self.line;
    }

    fn file(&mut self, topic: Topic, subheading: Option<&str>, body: &str) {
        if topic == Topic::Summary {
            let summary = whole_text(body);
            if !summary.is_empty() {
                self.filing.add(topic, summary.trim_start());
            }
            return;
        }
        // An indented list is a list. Any other indented text is code.
        let body = if is_list_item(body.trim_start()) {
            pasted::dedent(body)
        } else {
            body.into()
        };
        let mut items = items(&body);
        if self.is_checkpoint {
            for remark in items.extract_if(.., |item| is_remark(item)) {
                self.filing.leave_out_observed(self.start, &remark);
            }
        }
        if topic.is_steps() {
            let ticked: Vec<_> = items.extract_if(.., |item| is_finished(item)).collect();
            if !ticked.is_empty() {
                self.filing.add_all(Topic::Section(Section::Done), &ticked);
                self.filing.warn(WarningKind::Guess, self.start, || {
                    "the steps that are ticked are read as What was done".to_owned()
                });
            }
        }
        if let Some(subheading) = subheading {
            lead_with(subheading, &mut items);
        }
        self.filing.add_all(topic, &items);
    }
}

/// "# What's next for the parser" names the whole file, if all other headings are below it.
fn forget_title(headings: &mut [PossibleHeading]) {
    let mut real = headings
        .iter_mut()
        .filter(|heading| matches!(heading.form, Form::Real(_)));
    if let Some(first) = real.next().filter(|first| first.form == Form::Real(1)) {
        let mut rest = real.peekable();
        if rest.peek().is_some() && rest.all(|other| other.form != Form::Real(1)) {
            first.named = first.named.filter(|named| named.is_ours);
        }
    }
}

/// Returns each paragraph, list item and other block of `body`.
fn items(body: &str) -> Vec<String> {
    let mut items = Vec::new();
    for block in blocks(body) {
        let source = body[block.range].trim();
        items.push(match block.kind {
            BlockKind::Item => escape::read_item(source),
            BlockKind::Paragraph if is_placeholder(source) => continue,
            BlockKind::Decoration if !source.starts_with('<') => continue,
            BlockKind::Heading(..) => source.trim_end_matches("\n---").to_owned(),
            _ => source.to_owned(),
        });
    }
    items.retain(|item| !item.is_empty());
    items
}

/// Whether a label that we do not know ends the section of the `open` one. A plain label must look
/// like a heading, as "Then run:" is part of a step.
fn is_sibling(name: &str, style: Style, open: Style) -> bool {
    let is_capitalized = name
        .split(' ')
        .all(|word| !word.starts_with(char::is_lowercase));
    style != Style::Plain || (open == Style::Plain && is_capitalized)
}

/// Whether people put all sorts of things under `topic`, next steps too.
fn is_general(topic: Topic) -> bool {
    matches!(topic, Topic::Section(Section::Context | Section::Progress))
}

fn has_items(topic: Topic) -> bool {
    !matches!(topic, Topic::Summary | Topic::Drops)
}

fn is_finished(step: &str) -> bool {
    (step.starts_with("[x] ") || step.starts_with("[X] ")) && !step.contains("[ ] ")
}

fn is_observed_heading(name: &str) -> bool {
    Section::all()
        .any(|section| !section.is_notes() && plain_words(section.heading()) == plain_words(name))
}

fn is_observed_field(line: &str) -> bool {
    field(line.trim_start_matches("- ")).is_some_and(|(name, _)| {
        matches!(plain_words(name).as_str(), "session" | "branch" | "time")
    })
}

/// Returns a section's text as it was written, without the rule that parts it from the next.
fn whole_text(body: &str) -> String {
    let body = body.trim_end();
    escape::read_block(body.strip_suffix("\n---").unwrap_or(body))
}

fn lines_in(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
