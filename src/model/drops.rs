//! Finds the one note or comment that the words of a `--drop` name.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Checkpoint, Comment, Delta, Note, TextKey};

/// What a save's drops came to. Each text follows its heading.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DropReport {
    pub removed: Vec<String>,
    pub missed: Vec<MissedDrop>,
}

/// Words that named nothing, or more than one thing. Nothing was dropped for them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissedDrop {
    pub words: String,
    pub matches: Vec<String>,
    /// Whether `matches` have the words only scattered, and so are suggestions.
    pub is_loose: bool,
}

#[derive(Debug, Default)]
pub(super) struct FoundDrops {
    pub notes: BTreeSet<TextKey>,
    pub comments: BTreeSet<TextKey>,
    pub report: DropReport,
}

struct Droppable<'a> {
    key: TextKey,
    /// `None` for a comment.
    heading: Option<&'a str>,
    text: &'a str,
    words: Vec<String>,
    written: Option<Timestamp>,
    /// Whether the same save removes it anyway.
    is_replaced: bool,
}

/// How well a text matches, the best last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// Not enough to drop it: "use Redis" is in "use Postgres, not Redis".
    HasTheWords,
    /// With another ending, as "test fail" is in "the test fails".
    HasTheStem,
    HasThePhrase,
    SameWords,
    SameText,
}

/// How good a candidate is for a drop. Each field outweighs those after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_close_enough: bool,
    /// A save may wait in the outbox. Its writer cannot have meant a note that was written since,
    /// unless they gave all of its words.
    can_be_meant: bool,
    likeness: Likeness,
    would_stay: bool,
}

/// Looks the drops of `delta` up. It was given at `time`.
pub(super) fn find(
    checkpoint: &Checkpoint,
    comments: &[Comment],
    delta: &Delta,
    time: Timestamp,
) -> FoundDrops {
    let mut found = FoundDrops::default();
    if delta.drops.is_empty() {
        return found;
    }
    let all = droppables(checkpoint, comments, delta);
    for given in &delta.drops {
        let (best, likeness) = best_matches(&all, given, time);
        let shown =
            |it: &&Droppable<'_>| format!("{}: {}", it.heading.unwrap_or("Comment"), it.text);
        let matches = best.iter().map(shown).collect();
        let is_loose = likeness <= Some(Likeness::HasTheWords);
        // The same text in two sections is one thing.
        if is_loose || best.iter().any(|other| other.text != best[0].text) {
            found.report.missed.push(MissedDrop {
                words: given.clone(),
                matches,
                is_loose,
            });
            continue;
        }
        found.report.removed.extend(matches);
        for droppable in best {
            match droppable.heading {
                Some(_) => found.notes.insert(droppable.key),
                None => found.comments.insert(droppable.key),
            };
        }
    }
    found
}

fn droppables<'a>(
    checkpoint: &'a Checkpoint,
    comments: &'a [Comment],
    delta: &Delta,
) -> Vec<Droppable<'a>> {
    let note = |note: Note<'a>| Droppable {
        key: note.key(),
        heading: Some(note.heading),
        text: note.text,
        words: words(note.text),
        written: checkpoint.written(&note),
        is_replaced: note.section.is_some_and(|section| {
            delta.clear.contains(&section)
                || (note.is_replaceable() && !delta.items(section).is_empty())
        }),
    };
    let comment = |comment: &'a Comment| Droppable {
        key: comment.key(),
        heading: None,
        text: comment.body.trim(),
        words: words(&comment.body),
        written: Some(comment.created),
        is_replaced: false,
    };
    checkpoint
        .notes()
        .map(note)
        .chain(comments.iter().map(comment))
        .collect()
}

fn best_matches<'a>(
    all: &'a [Droppable<'a>],
    given: &str,
    time: Timestamp,
) -> (Vec<&'a Droppable<'a>>, Option<Likeness>) {
    let wanted = words(given);
    let rank = |it: &'a Droppable<'a>| {
        let likeness = likeness(it, given, &wanted)?;
        let rank = Rank {
            is_close_enough: likeness > Likeness::HasTheWords,
            can_be_meant: it.written <= Some(time) || likeness >= Likeness::SameWords,
            likeness,
            would_stay: !it.is_replaced,
        };
        Some((rank, it))
    };
    let ranked: Vec<_> = all.iter().filter_map(rank).collect();
    let top = ranked.iter().map(|(rank, _)| *rank).max();
    let best = ranked.into_iter().filter(|(rank, _)| Some(*rank) == top);
    (
        best.map(|(_, it)| it).collect(),
        top.map(|rank| rank.likeness),
    )
}

fn likeness(it: &Droppable<'_>, given: &str, wanted: &[String]) -> Option<Likeness> {
    if it.text == given {
        return Some(Likeness::SameText);
    }
    let (last, start) = wanted.split_last()?;
    let has_stem = |run: &[String]| {
        let ending = run[start.len()].strip_prefix(last);
        run.starts_with(start) && matches!(ending, Some("s" | "es" | "d" | "ed" | "ing"))
    };
    if it.words == wanted {
        Some(Likeness::SameWords)
    } else if it.words.windows(wanted.len()).any(|run| run == wanted) {
        Some(Likeness::HasThePhrase)
    } else if it.words.windows(wanted.len()).any(has_stem) {
        Some(Likeness::HasTheStem)
    } else {
        wanted
            .iter()
            .all(|word| it.words.contains(word))
            .then_some(Likeness::HasTheWords)
    }
}

/// Splits `text` into lowercase words. In Chinese, Japanese and the scripts of South-East Asia,
/// which put no spaces between words, each character is one.
fn words(text: &str) -> Vec<String> {
    let is_unspaced = |c: char| matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}');
    let mut words: Vec<String> = Vec::new();
    let mut is_in_word = false;
    for c in text.to_lowercase().chars() {
        let joins = c.is_alphanumeric() && !is_unspaced(c);
        match words.last_mut() {
            Some(word) if is_in_word && joins => word.push(c),
            _ if c.is_alphanumeric() => words.push(c.into()),
            _ => {}
        }
        is_in_word = joins;
    }
    words
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::Section::{Context, Decisions};
    use crate::model::testing::saved;

    #[rstest]
    #[case("POSTGRES", Ok("Postgres holds item 1"))]
    #[case("item 1", Ok("Postgres holds item 1"))]
    #[case("use redis.", Ok("Use Redis"))]
    #[case("for session", Ok("Use Redis for sessions"))]
    #[case("sessions redis", Err(1))]
    #[case("תלות", Ok("אל תוסיף תלות חדשה"))]
    #[case("לות", Err(0))]
    #[case("数据库", Ok("不要改数据库结构"))]
    #[case("redis", Err(2))]
    #[case("port", Err(0))]
    #[case("?!", Err(0))]
    fn words_name_one_note_or_none(#[case] given: &str, #[case] expected: Result<&str, usize>) {
        let checkpoint = saved(&[
            (Decisions, "Use Redis"),
            (Decisions, "Use Redis for sessions"),
            (Context, "Postgres holds item 1"),
            (Context, "Export item 10"),
            (Context, "אל תוסיף תלות חדשה"),
            (Context, "不要改数据库结构"),
        ]);
        let delta = Delta {
            drops: vec![given.to_owned()],
            ..Delta::default()
        };
        let found = find(&checkpoint, &[], &delta, Timestamp::MAX);
        let dropped = checkpoint
            .notes()
            .find(|note| found.notes.contains(&note.key()));
        let outcome = dropped
            .map(|note| note.text)
            .ok_or_else(|| found.report.missed[0].matches.len());
        assert_eq!(outcome, expected);
    }
}
