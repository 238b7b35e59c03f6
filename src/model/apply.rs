//! How a save turns the previous checkpoint into the next.

use std::collections::{HashMap, HashSet, VecDeque};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::delta::key_of;
use super::{
    Checkpoint, CodeSeen, Comment, Delta, DropReport, Extra, Merge, Note, Part, Section, SessionId,
    Snapshot, TextKey, Time, drops, progress,
};
use crate::text::{clip, one_line};

/// What the tool saw for itself at one save.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub session: SessionId,
    pub time: Time,
    pub git: Snapshot,
    /// Lines added and removed against HEAD, where the session reports progress.
    #[serde(default)]
    pub lines: Option<(usize, usize)>,
    /// The starts of the paths that saves write in the work tree. A change there is not news.
    #[serde(default)]
    pub own_paths: Vec<String>,
    /// The paths in the save's notes that exist.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<TextKey>,
    /// Whether the user shares the trace. If not, one that was shared before is not carried along.
    #[serde(default)]
    pub shares_trace: bool,
    /// The name of the agent client that the session runs in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    #[serde(default, skip_serializing_if = "CodeSeen::is_empty")]
    pub code: CodeSeen,
}

/// What a save comes to.
#[derive(Debug)]
pub struct Applied {
    /// Its lists of issues are the caller's to fill.
    pub checkpoint: Checkpoint,
    /// Whether the notes or git have anything new.
    pub has_news: bool,
    pub drops: DropReport,
}

/// Applies `delta`. `comments` are people's comments, which it may drop too.
pub fn apply(
    previous: Option<&Checkpoint>,
    comments: &[Comment],
    delta: &Delta,
    seen: &Observation,
) -> Applied {
    let nothing = Checkpoint::default();
    let before = previous.unwrap_or(&nothing);
    let mut found = drops::find(before, comments, delta, seen.time.instant());
    found.notes.extend(
        before
            .notes()
            .filter(|note| is_cleared(note, delta))
            .map(|note| note.key()),
    );
    let mut next = before.clone();
    next.history.written = before.dates();
    next.history.dismissed = found.comments;
    next.drop_notes(&found.notes);

    observe(&mut next, seen);
    for section in Section::notes() {
        next.edit(section, |part| {
            if delta.clear.contains(&section) {
                *part = Part::default();
            }
            merge(section, part, delta.items(section), before.time);
        });
    }
    next.extra
        .retain(|extra| seen.shares_trace || !extra.is_automatic());
    found
        .report
        .removed
        .extend(replaced_constraints(&next.extra, delta));
    merge_extra(&mut next.extra, delta);
    let has_new_code = update_code(&mut next, before, delta, seen);
    let has_news = previous.is_none()
        || has_new_code
        || !next.history.dismissed.is_empty()
        || !same_content(before, &next, &seen.own_paths);
    progress::measure(&mut next, before, delta, seen);
    date_new_notes(&mut next, delta, seen);
    Applied {
        checkpoint: next,
        has_news,
        drops: found.report,
    }
}

/// Returns whether code was sent or forgotten.
fn update_code(
    next: &mut Checkpoint,
    before: &Checkpoint,
    delta: &Delta,
    seen: &Observation,
) -> bool {
    let forgets =
        delta.clear_code && (before.history.code.is_some() || before.history.missing.is_some());
    if delta.clear_code {
        (next.history.code, next.history.missing) = (None, None);
    }
    let has_sent = seen.code.apply(before, next);
    next.history.has_cleared_code =
        forgets || (before.history.missing.is_some() && next.history.missing.is_none());
    has_sent || forgets
}

/// A person's own section is replaced whole. If it binds the work, they must hear what that removes.
fn replaced_constraints(extra: &[Extra], delta: &Delta) -> Vec<String> {
    let mut given: HashMap<&str, HashSet<&str>> = HashMap::new();
    for new in delta.extra.iter().filter(|new| new.is_binding()) {
        given
            .entry(&new.heading)
            .or_default()
            .extend(new.items().map(|(text, _)| text));
    }
    let mut removed = Vec::new();
    for old in extra {
        if let Some(kept) = given.get(old.heading.as_str()) {
            let gone = old.items().filter(|(text, _)| !kept.contains(text));
            removed.extend(gone.map(|(text, _)| format!("{}: {text}", clip(&old.heading, 60))));
        }
    }
    removed
}

fn is_cleared(note: &Note<'_>, delta: &Delta) -> bool {
    let has_label = |label: &String| progress::value(note.text, label).is_some();
    match note.section {
        Some(section) => {
            delta.clear.contains(&section)
                || (section == Section::Progress && delta.clear_progress.iter().any(has_label))
        }
        None => delta.clear_extra,
    }
}

/// Dates the notes that `delta` gave. Those that were carried over have their dates already.
fn date_new_notes(next: &mut Checkpoint, delta: &Delta, seen: &Observation) {
    let mut given = Checkpoint::default();
    given.extra.clone_from(&delta.extra);
    for (&section, items) in &delta.sections {
        given.set(section, Part::of(items.clone()));
    }
    let unknown = next
        .notes()
        .map(|note| note.key())
        .filter(|key| !next.history.written.contains_key(key));
    let keys: Vec<_> = unknown
        .chain(given.notes().map(|note| note.key()))
        .collect();
    for key in keys {
        // It must be newer than a dropped copy, even within one second or by a slow clock.
        let dropped = next.history.dropped_as_of(key);
        let least = dropped.and_then(|time| time.checked_add(SignedDuration::from_secs(1)).ok());
        // Nor may it be older than the copy that it replaces, or a drop would miss that copy.
        let least = least.max(next.history.written.get(&key).copied());
        let now = seen.time.instant();
        next.history
            .written
            .insert(key, least.map_or(now, |least| least.max(now)));
    }
    next.history.files.extend(&seen.files);
    next.trim_history();
}

fn observe(checkpoint: &mut Checkpoint, seen: &Observation) {
    let git = &seen.git;
    let branch = match (&git.branch, &git.remark) {
        (Some(branch), None) => branch.clone(),
        (Some(branch), Some(remark)) => format!("{branch} ({remark})"),
        (None, remark) => format!("({})", remark.as_deref().unwrap_or("no git")),
    };
    let lines = |lines: &[String]| {
        lines
            .iter()
            .map(|line| line.replace(['\r', '\n', '\0'], " "))
            .collect()
    };
    let mut changes = Part::of(lines(&git.changes));
    changes.omitted = git.totals.all().saturating_sub(git.changes.len());

    checkpoint.session = seen.session.to_string();
    checkpoint.branch = clip(&one_line(&branch), 400).into_owned();
    checkpoint.time = Some(seen.time);
    checkpoint.totals = git.totals;
    checkpoint.set(Section::Commits, Part::of(lines(&git.commits)));
    checkpoint.set(Section::Changes, changes);
}

fn merge(section: Section, part: &mut Part, given: &[String], written: Option<Time>) {
    if given.is_empty() {
        part.since = if section.is_dated() {
            part.since.or(written)
        } else {
            None
        };
        return;
    }
    part.since = None;
    if section.merge() == Merge::Replace {
        *part = Part::default();
    }
    if section.merge() == Merge::AddByKey {
        add_by_key(&mut part.items, given);
    } else {
        let mut known: HashSet<_> = part.items.iter().map(String::as_str).collect();
        let new: Vec<_> = given
            .iter()
            .filter(|item| known.insert(item))
            .cloned()
            .collect();
        part.items.extend(new);
    }
}

/// The items given for a key together replace those that had it, in the place of the first.
fn add_by_key(items: &mut Vec<String>, given: &[String]) {
    // A bare path says less than an entry that describes it.
    let described: HashSet<_> = items
        .iter()
        .chain(given)
        .filter(|item| key_of(item) != *item)
        .map(|item| key_of(item))
        .collect();
    let mut seen = HashSet::new();
    let wanted: Vec<_> = given
        .iter()
        .filter(|item| !described.contains(item.as_str()) && seen.insert(*item))
        .collect();
    let mut by_key: HashMap<&str, Vec<&String>> = HashMap::new();
    for item in &wanted {
        by_key.entry(key_of(item)).or_default().push(item);
    }
    // The first item with a key takes all the new ones, which leaves none for later ones.
    let mut merged = Vec::new();
    for item in items.iter() {
        match by_key.get_mut(key_of(item)) {
            Some(new) => merged.extend(
                new.drain(..)
                    .map(|new| progress::carry_cycle(Some(item), new)),
            ),
            None => merged.push(item.clone()),
        }
    }
    for item in wanted {
        let new = by_key.remove(key_of(item)).unwrap_or_default();
        merged.extend(new.into_iter().map(|new| progress::carry_cycle(None, new)));
    }
    *items = merged;
}

fn merge_extra(extra: &mut Vec<Extra>, delta: &Delta) {
    if delta.clear_extra {
        extra.clear();
    }
    // One input may use a heading twice; each use replaces the next old one.
    let mut places: HashMap<String, VecDeque<usize>> = HashMap::new();
    for (place, old) in extra.iter().enumerate() {
        places
            .entry(old.heading.clone())
            .or_default()
            .push_back(place);
    }
    for new in &delta.extra {
        match places.get_mut(&new.heading).and_then(VecDeque::pop_front) {
            Some(place) => extra[place].clone_from(new),
            None => extra.push(new.clone()),
        }
    }
}

/// Whether a line of `git status` is about a file that saves write, which `own_paths` start.
pub fn is_own_change(line: &str, own_paths: &[String]) -> bool {
    let path = line.get(3..).unwrap_or_default().trim_start_matches('"');
    let in_untracked_folder = |own: &String| path.ends_with('/') && own.starts_with(path);
    own_paths
        .iter()
        .any(|own| path.starts_with(own) || in_untracked_folder(own))
}

fn same_content(a: &Checkpoint, b: &Checkpoint, own_paths: &[String]) -> bool {
    let is_work = |line: &&String| !is_own_change(line, own_paths);
    let same_part = |section| {
        let (a, b) = (a.part(section), b.part(section));
        a.omitted == b.omitted
            && match section {
                Section::Changes => a
                    .items
                    .iter()
                    .filter(is_work)
                    .eq(b.items.iter().filter(is_work)),
                _ => a.items == b.items,
            }
    };
    a.branch == b.branch && a.extra == b.extra && Section::all().all(same_part)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{applied, delta, observed, saved};
    use Section::{Blocked, Context, Files, Next, Read};

    #[test]
    fn each_section_merges_by_its_own_rule() {
        let first = saved(&[
            (Next, "a"),
            (Context, "x"),
            (Files, "f.rs: old"),
            (Files, "g.rs: g"),
        ]);
        let change = delta(&[
            (Next, "b"),
            (Context, "x"),
            (Context, "y"),
            (Files, "f.rs (edited): new"),
            (Files, "g.rs"),
        ]);
        let second = applied(Some(&first), &change, &observed(1)).unwrap();
        assert_eq!(second.items(Next), ["b"]);
        assert_eq!(second.items(Context), ["x", "y"]);
        assert_eq!(second.items(Files), ["f.rs (edited): new", "g.rs: g"]);
    }

    #[test]
    fn a_carried_section_keeps_the_time_it_was_written() {
        let first = saved(&[(Next, "a"), (Read, "f.rs")]);
        let second = applied(Some(&first), &delta(&[(Context, "x")]), &observed(1)).unwrap();
        let third = applied(Some(&second), &delta(&[(Context, "y")]), &observed(2)).unwrap();
        assert_eq!(third.part(Next).since, first.time);
        assert_eq!(third.part(Read).since, None);
    }

    #[test]
    fn clearing_comes_before_adding() {
        let first = saved(&[(Context, "x"), (Blocked, "review")]);
        let change = Delta {
            clear: vec![Context, Blocked],
            ..delta(&[(Context, "y")])
        };
        let second = applied(Some(&first), &change, &observed(1)).unwrap();
        assert_eq!(second.items(Context), ["y"]);
        assert!(second.part(Blocked).is_empty());
    }

    #[test]
    fn only_notes_or_git_make_a_save_new() {
        let notes = [(Next, "a"), (Context, "x"), (Section::Progress, "TDD: RED")];
        let first = saved(&notes);
        let mut later = observed(90);
        assert_eq!(applied(Some(&first), &delta(&notes), &later), None);
        later.own_paths.push("issues/".into());
        later.git.changes.push("?? issues/ck-1/a.md".into());
        later.git.totals.added += 1;
        assert_eq!(applied(Some(&first), &Delta::default(), &later), None);
        later.git.commits.insert(0, "1234567 Newer".into());
        assert!(applied(Some(&first), &Delta::default(), &later).is_some());
    }
}
