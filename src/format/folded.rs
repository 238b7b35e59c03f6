//! Folds an earlier checkpoint's comment under a line or two that say what it changed.
//!
//! The comment stays whole inside the fold, so unfolding gives its very bytes back. Both ends of
//! the fold are on lines that the first release skips, and a second checksum covers the first
//! line, so that release too reads a folded checkpoint as it was, and as unedited.

use super::escape;
use crate::model::{Checkpoint, Marker, Note, NoteChanges, Section, changes, checksum};
use crate::text::{clip_at_word, one_line, split_at_colon};

const HEAD: &str = "<!-- ckpt-issue:folded --><details><summary>";
const TAIL: &str = "--></details>";
/// The most that folding adds to a comment, in bytes.
pub const ROOM: usize = 2_500;
/// The characters of each of the two lines. A tracker's page fits about this many.
const WIDTH: usize = 120;
const MAX_CHANGES: usize = 3;
/// What binds the work, or undoes it, comes first.
const FOREMOST: [&str; 3] = ["Rule", "Dropped", "Decided"];
const SEPARATOR: &str = " · ";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FoldState {
    Folded,
    /// Someone has removed one end of the fold.
    Half,
}

/// Returns `comment` folded, unless it has no marker. `before` is the checkpoint that it follows.
pub fn fold(comment: &str, checkpoint: &Checkpoint, before: Option<&Checkpoint>) -> Option<String> {
    let (marker, text, _) = Marker::split(comment)?;
    let head = format!(
        "{HEAD}{}</summary>\n\n",
        outline(checkpoint, before, marker.automatic)
    );
    let sum = checksum(&format!("{head}{text}"));
    Some(format!(
        "{head}{}</details><!-- {sum} -->",
        comment.trim_end()
    ))
}

/// Returns a comment without its fold. Whatever else a person has changed in it stays.
pub fn unfold(comment: &str) -> Option<(String, FoldState)> {
    if !comment.contains("<details>") && !comment.contains(TAIL) {
        return None;
    }
    let (mut text, mut has_head, mut has_tail) = (String::new(), false, false);
    for line in comment.split_inclusive('\n') {
        if line.starts_with("<!-- ckpt-issue:v")
            && let Some((marker, _)) = line.split_once(TAIL)
        {
            has_tail = true;
            text.extend([marker, "-->", if line.ends_with('\n') { "\n" } else { "" }]);
        } else if line.starts_with(HEAD) {
            has_head = true;
        } else {
            text.push_str(line);
        }
    }
    let state = match (has_head, has_tail) {
        (true, true) => FoldState::Folded,
        (false, false) => return None,
        _ => FoldState::Half,
    };
    Some((text.trim_start().to_owned(), state))
}

/// Whether the marker's `line` ends with the marker, or with the end of a fold. Readers overlook
/// anything else there.
pub fn has_nothing_after_marker(line: &str) -> bool {
    let rest = line
        .trim_end()
        .split_once("-->")
        .map_or("", |(_, rest)| rest);
    let sum = rest
        .strip_prefix("</details><!-- sum=")
        .and_then(|rest| rest.strip_suffix(" -->"));
    rest.is_empty() || sum.is_some_and(|sum| sum.chars().all(|c| c.is_ascii_alphanumeric()))
}

/// Returns the two lines, as HTML: where the work stood, then how the notes changed.
fn outline(checkpoint: &Checkpoint, before: Option<&Checkpoint>, is_automatic: bool) -> String {
    let NoteChanges { added, dropped } = NoteChanges::between(before, checkpoint);
    let (steps, added): (Vec<_>, Vec<_>) = added
        .into_iter()
        .partition(|note| matches!(note.section, Some(Section::Done | Section::Next)));
    let lead = match steps.first() {
        Some(step) if step.section == Some(Section::Done) => Phrase::new("Done", step.text),
        Some(step) => Phrase::new("Next", step.text),
        None => {
            let label = if is_automatic {
                "Saved automatically"
            } else {
                "Saved"
            };
            match changes(before, checkpoint).as_slice() {
                [] => Phrase::new(label, "nothing new"),
                phrases => Phrase::new(label, &phrases.join("; ")),
            }
        }
    };
    let mut outline = lead.html(WIDTH);

    // These change at almost every save, and say nothing that the first line does not.
    let is_routine = |note: &&Note<'_>| {
        matches!(
            note.section,
            Some(Section::Files | Section::Read | Section::Progress)
        )
    };
    let dropped = dropped.iter().filter(|note| !is_routine(note));
    let added = added.iter().filter(|note| !is_routine(note));
    let mut phrases: Vec<_> = dropped
        .map(Phrase::dropped)
        .chain(added.map(Phrase::added))
        .collect();
    if !phrases.is_empty() {
        phrases.sort_by_key(Phrase::rank);
        // The space is as wide as the triangle before the first line.
        outline += "<br>&emsp;";
        outline += &second_line(&phrases);
    }
    outline
}

/// Fits `phrases` into one line. Reasons go first, then lesser notes, and only then single words.
fn second_line(phrases: &[Phrase]) -> String {
    let fits = |shown: &[Phrase]| {
        let widths = shown.iter().map(Phrase::width);
        widths.sum::<usize>() <= room_for(shown.len())
    };
    let mut shown = phrases[..phrases.len().min(MAX_CHANGES)].to_vec();
    for index in (0..shown.len()).rev() {
        if !fits(&shown) {
            shown[index].leave_out_reason();
        }
    }
    while !fits(&shown) && shown.len() > 1 && shown[shown.len() - 1].rank() == FOREMOST.len() {
        shown.pop();
    }
    // The widest phrases give way, so that a short one stays whole.
    let total = |most: usize| -> usize { shown.iter().map(|each| each.width().min(most)).sum() };
    let most = (0..=WIDTH)
        .rfind(|&most| total(most) <= room_for(shown.len()))
        .unwrap_or(WIDTH);

    let mut parts: Vec<_> = shown.iter().map(|each| each.html(most)).collect();
    if phrases.len() > shown.len() {
        parts.push(format!("+{}", phrases.len() - shown.len()));
    }
    parts.join(SEPARATOR)
}

/// Returns the characters that `count` phrases share.
fn room_for(count: usize) -> usize {
    WIDTH - SEPARATOR.chars().count() * count.saturating_sub(1)
}

#[derive(Clone)]
struct Phrase {
    label: &'static str,
    text: String,
    /// Whether the text has the form "what: why".
    has_reason: bool,
}

impl Phrase {
    fn new(label: &'static str, text: &str) -> Self {
        Self {
            label,
            text: one_line(&text.replace('`', "")),
            has_reason: false,
        }
    }

    fn of(label: &'static str, note: &Note<'_>) -> Self {
        Self {
            has_reason: matches!(
                note.section,
                Some(Section::Decisions | Section::Failed | Section::Blocked)
            ),
            ..Self::new(label, note.text)
        }
    }

    fn added(note: &Note<'_>) -> Self {
        let label = match note.section {
            Some(Section::Rules) => "Rule",
            Some(Section::Decisions) => "Decided",
            Some(Section::Failed) => "Failed",
            Some(Section::Blocked) => "Blocked",
            Some(Section::Questions) => "Asked",
            _ => "Noted",
        };
        Self::of(label, note)
    }

    fn dropped(note: &Note<'_>) -> Self {
        let label = match note.section {
            Some(Section::Blocked) => "Unblocked",
            Some(Section::Questions) => "Settled",
            _ => "Dropped",
        };
        let mut phrase = Self::of(label, note);
        // It would read as the reason for the drop.
        phrase.leave_out_reason();
        phrase
    }

    /// One word before the colon is a topic, as in "Storage: use Postgres", and cannot stand alone.
    fn leave_out_reason(&mut self) {
        if let Some((what, _)) = split_at_colon(&self.text)
            && self.has_reason
            && what.contains(' ')
        {
            self.text.truncate(what.len());
        }
    }

    fn rank(&self) -> usize {
        let position = FOREMOST.iter().position(|&label| label == self.label);
        position.unwrap_or(FOREMOST.len())
    }

    fn width(&self) -> usize {
        self.label.len() + ": ".len() + self.text.chars().count()
    }

    fn html(&self, width: usize) -> String {
        let text = clip_at_word(&self.text, width - self.label.len() - ": ".len());
        format!("<b>{}:</b> {}", self.label, escape::html(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{Templates, parse};
    use crate::model::Section::{Context, Decisions, Done, Rules};
    use crate::model::testing::{applied, delta, marker, observed, saved};

    fn comment_and_fold() -> (String, String) {
        let first = saved(&[(Decisions, "Use Redis")]);
        let mut notes = delta(&[
            (Done, "Fixed #7 for @kim in `Vec<T>` --> </summary>"),
            (Context, "The pool has ten connections"),
            (Decisions, "Use Postgres: it survives a restart of the host"),
            (Rules, "Never add a dependency"),
        ]);
        notes.drops.push("redis".to_owned());
        let second = applied(Some(&first), &notes, &observed(1)).unwrap();
        let comment = Templates::whole(&second, "7", Some(&marker()));
        let folded = fold(&comment, &second, Some(&first)).unwrap();
        (comment, folded)
    }

    #[test]
    fn the_outline_says_what_changed_and_acts_on_nothing() {
        let (_, folded) = comment_and_fold();
        insta::assert_snapshot!(folded.lines().next().unwrap().replace('\u{2060}', "·"), @r"
        <!-- ckpt-issue:folded --><details><summary><b>Done:</b> Fixed #·7 for @·kim in Vec&lt;T&gt; --&gt; &lt;/summary&gt;<br>&emsp;<b>Rule:</b> Never add a dependency · <b>Dropped:</b> Use Redis · <b>Decided:</b> Use Postgres: it survives a restart of the host · +1</summary>
        ");
    }

    #[test]
    fn a_fold_changes_neither_text_nor_marker() {
        let (comment, folded) = comment_and_fold();
        assert_eq!(unfold(&folded), Some((comment.clone(), FoldState::Folded)));
        assert_eq!(
            (Marker::of(&folded), Marker::shows_edit(&folded)),
            (Some(marker()), false)
        );
        assert_eq!(unfold(&comment), None);
    }

    #[test]
    fn half_a_fold_loses_no_note() {
        let (comment, folded) = comment_and_fold();
        let without_head = folded.split_once('\n').unwrap().1;
        let without_tail = folded.rsplit_once("</details>").unwrap().0;
        for half in [without_head, without_tail] {
            assert_eq!(unfold(half).unwrap().1, FoldState::Half);
            assert_eq!(parse(half), parse(&comment));
        }
    }
}
