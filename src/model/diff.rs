//! Says how one checkpoint differs from the one before.

use std::collections::HashSet;

use super::{Checkpoint, Merge, Note, Section, progress};
use crate::text::{clip, count, one_line};

/// The notes that one checkpoint has and the other lacks.
#[derive(Debug)]
pub struct NoteChanges<'a> {
    pub added: Vec<Note<'a>>,
    /// Without those that were replaced in the ordinary way, or that only did not fit.
    pub dropped: Vec<Note<'a>>,
}

impl<'a> NoteChanges<'a> {
    pub fn between(before: Option<&'a Checkpoint>, after: &'a Checkpoint) -> Self {
        let texts = |checkpoint: &'a Checkpoint| -> HashSet<_> {
            checkpoint
                .notes()
                .map(|note| (note.heading, note.text))
                .collect()
        };
        let (old, new) = (before.map(texts).unwrap_or_default(), texts(after));
        // An old note that did not fit one comment may fit the next.
        let was_left_out = |note: &Note<'_>| {
            let has_gap = before
                .zip(note.section)
                .is_some_and(|(before, section)| before.part(section).omitted > 0);
            has_gap && after.written(note) < after.shown_time(note)
        };
        let added = after
            .notes()
            .filter(|note| !old.contains(&(note.heading, note.text)) && !was_left_out(note));
        let dropped = before.into_iter().flat_map(|before| {
            // A person who deletes a line on the web leaves no record of a drop.
            let is_deleted = |note: &Note<'_>| {
                note.section.is_none_or(|section| {
                    section.merge() == Merge::Add && after.part(section).omitted == 0
                })
            };
            let gone = before
                .notes()
                .filter(|note| !new.contains(&(note.heading, note.text)));
            gone.filter(move |note| after.has_dropped(note, before) || is_deleted(note))
        });
        Self {
            added: added.collect(),
            dropped: dropped.collect(),
        }
    }
}

/// Returns one phrase for each change, the next step first.
pub fn changes(before: Option<&Checkpoint>, after: &Checkpoint) -> Vec<String> {
    let nothing = Checkpoint::default();
    let old = before.unwrap_or(&nothing);
    let only_in = |this: &Checkpoint, that: &Checkpoint, section| {
        let known: HashSet<_> = that.items(section).iter().collect();
        let is_measured = |item: &str| section == Section::Progress && progress::is_measured(item);
        this.items(section)
            .iter()
            .filter(|item| !known.contains(item) && !is_measured(item))
            .count()
    };
    let mut phrases = Vec::new();
    let new_step = after
        .items(Section::Next)
        .first()
        .filter(|&step| Some(step) != old.items(Section::Next).first());
    phrases.extend(new_step.map(|step| format!("next: {}", clip(&one_line(step), 80))));
    for section in
        Section::notes().filter(|&section| section != Section::Next || new_step.is_none())
    {
        let within = |notes: &[Note<'_>]| {
            notes
                .iter()
                .filter(|note| note.section == Some(section))
                .count()
        };
        let is_whole = old.part(section).omitted == 0 && after.part(section).omitted == 0;
        let counts = if is_whole {
            (only_in(after, old, section), only_in(old, after, section))
        } else {
            let NoteChanges { added, dropped } = NoteChanges::between(before, after);
            (within(&added), within(&dropped))
        };
        match counts {
            (0, 0) => {}
            (0, removed) => phrases.push(format!("{} -{removed}", section.key())),
            (added, _) => phrases.push(format!("{} +{added}", section.key())),
        }
    }
    if before.is_some() {
        let commits = only_in(after, old, Section::Commits);
        if after.branch != old.branch {
            phrases.push(format!("on {}", after.branch));
        }
        if commits > 0 {
            phrases.push(count(commits, "new commit"));
        }
        if after.items(Section::Changes) != old.items(Section::Changes)
            || after.totals != old.totals
        {
            phrases.push(count(after.totals.all(), "uncommitted file"));
        }
    }
    phrases
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{applied, delta, observed, saved};
    use Section::{Blocked, Context, Next};

    #[test]
    fn notes_and_git_both_show() {
        let first = saved(&[(Next, "a"), (Context, "x"), (Blocked, "review")]);
        let (mut notes, mut seen) = (delta(&[(Next, "b"), (Context, "y")]), observed(1));
        notes.clear.push(Blocked);
        seen.git.commits.insert(0, "1234567 Newer".into());
        let second = applied(Some(&first), &notes, &seen).unwrap();
        assert_eq!(
            changes(None, &first),
            ["next: a", "context +1", "blocked +1"]
        );
        assert_eq!(
            changes(Some(&first), &second),
            ["next: b", "context +1", "blocked -1", "1 new commit"]
        );
    }
}
