//! Folds an earlier checkpoint's comment under a line or two that say what it changed.
//!
//! The comment stays whole inside the fold, so unfolding gives its very bytes back. Both ends of
//! the fold are on lines that the first release skips, and a second checksum covers the first
//! line, so that release too reads a folded checkpoint as it was, and as unedited.

use super::escape;
use crate::model::{Checkpoint, Marker, Note, NoteChanges, Section, changes, checksum};
use crate::text::{clip_at_word, one_line};

const HEAD: &str = "<!-- ckpt-issue:folded --><details><summary>";
const TAIL: &str = "--></details>";
/// The most that folding adds to a comment, in bytes.
pub const ROOM: usize = 2_500;
/// The characters of each of the two lines. A tracker's page fits about this many.
const WIDTH: usize = 110;
const MOST_CHANGES: usize = 3;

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
        match line
            .split_once(TAIL)
            .filter(|_| line.starts_with("<!-- ckpt-issue:v"))
        {
            Some((marker, _)) => {
                has_tail = true;
                text.extend([marker, "-->", if line.ends_with('\n') { "\n" } else { "" }]);
            }
            None if line.starts_with(HEAD) => has_head = true,
            None => text.push_str(line),
        }
    }
    let state = match (has_head, has_tail) {
        (true, true) => FoldState::Folded,
        (false, false) => return None,
        _ => FoldState::Half,
    };
    Some((text.trim_start().to_owned(), state))
}

/// Returns the two lines, as HTML: where the work stood, then how the notes changed.
fn outline(checkpoint: &Checkpoint, before: Option<&Checkpoint>, is_automatic: bool) -> String {
    let NoteChanges { added, dropped } = NoteChanges::between(before, checkpoint);
    let (steps, added): (Vec<_>, Vec<_>) = added
        .into_iter()
        .partition(|note| matches!(note.section, Some(Section::Done | Section::Next)));
    let lead = match steps.first() {
        Some(step) if step.section == Some(Section::Done) => ("Done", step.text.to_owned()),
        Some(step) => ("Next", step.text.to_owned()),
        None => {
            let label = if is_automatic {
                "Saved automatically"
            } else {
                "Saved"
            };
            let phrases = changes(before, checkpoint).join("; ");
            (
                label,
                if phrases.is_empty() {
                    "nothing new".to_owned()
                } else {
                    phrases
                },
            )
        }
    };
    let mut outline = phrase(lead.0, &lead.1, WIDTH);

    let mut notes: Vec<_> = dropped.iter().map(|note| ("Dropped", note.text)).collect();
    notes.extend(added.iter().map(|note| (label(note), note.text)));
    // What binds the work, or undoes it, comes first.
    notes.sort_by_key(|(label, _)| {
        ["Rule", "Dropped", "Decided"]
            .iter()
            .position(|first| first == label)
            .unwrap_or(usize::MAX)
    });
    let shown = notes.len().min(MOST_CHANGES);
    for (index, (label, text)) in notes[..shown].iter().enumerate() {
        outline += if index == 0 { "<br>" } else { " · " };
        outline += &phrase(label, text, WIDTH / shown);
    }
    if notes.len() > shown {
        outline += &format!(" · +{}", notes.len() - shown);
    }
    outline
}

fn label(note: &Note<'_>) -> &'static str {
    match note.section {
        Some(Section::Rules) => "Rule",
        Some(Section::Decisions) => "Decided",
        Some(Section::Failed) => "Failed",
        Some(Section::Blocked) => "Blocked",
        Some(Section::Questions) => "Asked",
        _ => "Noted",
    }
}

fn phrase(label: &str, text: &str, width: usize) -> String {
    let text = one_line(&text.replace('`', ""));
    format!(
        "<b>{label}:</b> {}",
        escape::html(&clip_at_word(&text, width - label.len()))
    )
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
        <!-- ckpt-issue:folded --><details><summary><b>Done:</b> Fixed #·7 for @·kim in Vec&lt;T&gt; --&gt; &lt;/summary&gt;<br><b>Rule:</b> Never add a dependency · <b>Dropped:</b> Use Redis · <b>Decided:</b> Use Postgres: it survives a… · +1</summary>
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
