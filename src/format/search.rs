//! Finds notes in an issue's checkpoints: by their words, or by the path or commit that they explain.
//!
//! Each checkpoint repeats most of the one before. So a comment is parsed only if the lines that
//! could match differ from those of the last one.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use regex::{Regex, RegexBuilder};

use super::parse;
use crate::error::{Error, Kind, Result};
use crate::model::{Checkpoint, CheckpointId, Comment, Note, NoteChanges, Section, is_hash};

/// The sections that say why something was done.
const REASONS: [Section; 5] = [
    Section::Done,
    Section::Context,
    Section::Decisions,
    Section::Failed,
    Section::Files,
];
/// An issue's first checkpoint lists ten commits, and explains only those of the day before it.
const FIRST_SAVE_WITHIN: SignedDuration = SignedDuration::from_hours(24);

pub struct SearchTerms {
    /// In lower case. A note must have all of them.
    words: Vec<String>,
    /// The query as a path from the root, if it may be one.
    path: Option<String>,
    /// The commits whose reasons are wanted, each with its time if that is known.
    commits: Vec<(String, Option<Timestamp>)>,
    /// Matches every comment that is worth parsing, however its text is escaped.
    prefilter: Regex,
}

/// What has become of a note.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoteState {
    Current,
    /// A later list took its place, as with next steps.
    Replaced,
    Dropped,
}

#[derive(Debug, Clone)]
pub struct FoundNote {
    /// The checkpoint that first had it.
    pub checkpoint: CheckpointId,
    /// The key of its section.
    pub section: &'static str,
    pub text: String,
    pub time: Option<Timestamp>,
    pub state: NoteState,
    /// Whether it has the words, or is about the path.
    pub is_match: bool,
    /// The commits of the query that it was written for, by their index.
    pub commits: Vec<usize>,
}

/// What one issue has.
#[derive(Debug, Default)]
pub struct FoundInIssue {
    pub notes: Vec<FoundNote>,
    /// When a checkpoint first listed each commit of the query. If several issues list a commit, it
    /// belongs to the earliest.
    pub sightings: Vec<(usize, Timestamp)>,
}

impl SearchTerms {
    pub fn new(
        query: &str,
        path: Option<String>,
        commits: Vec<(String, Option<Timestamp>)>,
    ) -> Result<Self> {
        let longest_run = |text: &str| {
            let runs = text.split(|c: char| !c.is_alphanumeric());
            regex::escape(runs.max_by_key(|run| run.len()).unwrap_or_default())
        };
        // The list of changes names a new folder, and not the files in it.
        let top = path.as_deref().and_then(|path| path.split_once('/'));
        let new_folder = top.map(|(top, _)| regex::escape(&format!("?? {top}/")));
        let parts = [longest_run(query)]
            .into_iter()
            .chain(path.as_deref().map(longest_run))
            .chain(new_folder);
        let hashes = commits
            .iter()
            .map(|(hash, _)| hash.chars().take(7).collect());
        let pattern = parts.chain(hashes).collect::<Vec<_>>().join("|");
        let prefilter = RegexBuilder::new(&pattern).case_insensitive(true).build();
        let words: Vec<_> = query.split_whitespace().map(str::to_lowercase).collect();
        match prefilter {
            Ok(prefilter) if !words.is_empty() => Ok(Self {
                words,
                path,
                commits,
                prefilter,
            }),
            _ => Err(Error::new(
                Kind::Usage,
                "there is nothing to search for, or too much",
                "give a few words, a path or a commit's hash",
            )),
        }
    }

    /// Whether `text` could hold a match. This is far quicker than parsing it.
    pub fn may_be_in(&self, text: &str) -> bool {
        self.prefilter.is_match(text)
    }

    pub fn matches(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.words.iter().all(|word| text.contains(word))
            || self
                .path
                .as_ref()
                .is_some_and(|path| text.contains(&path.to_lowercase()))
    }

    fn wants_reasons(&self) -> bool {
        self.path.is_some() || !self.commits.is_empty()
    }

    /// Searches an issue's checkpoints, oldest first. `newest` gives the last as a recall shows it.
    pub fn search(
        &self,
        comments: &[&Comment],
        newest: impl FnOnce() -> Option<Checkpoint>,
    ) -> FoundInIssue {
        let mut checkpoints = self.parse_relevant(comments);
        if checkpoints.is_empty() {
            return FoundInIssue::default();
        }
        // Two saves may have raced, so that the last comment lacks the notes of the other.
        if let Some((last, whole)) = comments.last().zip(newest()) {
            checkpoints.push((parse_comment(last).0, whole));
        }
        let periods: Vec<_> = self
            .commits
            .iter()
            .map(|(hash, time)| period_of(&checkpoints, hash, *time))
            .collect();
        let mut found: Vec<FoundNote> = Vec::new();
        let mut places: HashMap<(&str, &str), usize> = HashMap::new();
        for (index, (id, checkpoint)) in checkpoints.iter().enumerate() {
            let before = index.checked_sub(1).map(|before| &checkpoints[before].1);
            let NoteChanges { added, dropped } = NoteChanges::between(before, checkpoint);
            for note in dropped {
                if let Some(&place) = places.get(&(note.heading, note.text)) {
                    found[place].state = NoteState::Dropped;
                }
            }
            let is_changing_path = self
                .path
                .as_ref()
                .is_some_and(|path| changes_path(checkpoint, path));
            let explains = |commit: &usize| {
                periods[*commit]
                    .as_ref()
                    .is_some_and(|period| period.contains(&index))
            };
            for note in added {
                let is_reason = note
                    .section
                    .is_some_and(|section| REASONS.contains(&section));
                // The entries about other files are no reasons for this one.
                let is_about_path =
                    is_changing_path && is_reason && note.section != Some(Section::Files);
                let is_match = is_about_path || self.matches(note.text);
                let commits: Vec<_> = (0..periods.len())
                    .filter(|commit| is_reason && explains(commit))
                    .collect();
                match places.get(&(note.heading, note.text)) {
                    Some(&place) => found[place].state = NoteState::Replaced,
                    None if is_match || !commits.is_empty() => {
                        places.insert((note.heading, note.text), found.len());
                        found.push(FoundNote::new(*id, checkpoint, &note, is_match, commits));
                    }
                    None => {}
                }
            }
        }
        if let Some((_, last)) = checkpoints.last() {
            let current: HashSet<_> = last.notes().map(|note| (note.heading, note.text)).collect();
            let standing = places.iter().filter(|(note, _)| current.contains(note));
            standing.for_each(|(_, &place)| found[place].state = NoteState::Current);
        }
        let sighting = |(commit, period): (usize, &Option<Period>)| {
            Some((
                commit,
                checkpoints[*period.as_ref()?.end()].1.time?.instant(),
            ))
        };
        FoundInIssue {
            notes: found,
            sightings: periods.iter().enumerate().filter_map(sighting).collect(),
        }
    }

    /// Parses the comments at which the result can change.
    fn parse_relevant(&self, comments: &[&Comment]) -> Vec<ParsedCheckpoint> {
        if self.wants_reasons() {
            // A reason need not name its path or commit, so one match makes every comment relevant.
            if !comments.iter().any(|comment| self.may_be_in(&comment.body)) {
                return Vec::new();
            }
            return comments
                .iter()
                .map(|comment| parse_comment(comment))
                .collect();
        }
        let (mut checkpoints, mut last) = (Vec::new(), Vec::new());
        for comment in comments {
            let items = self.candidate_items(&comment.body);
            if items != last {
                checkpoints.push(parse_comment(comment));
                last = items;
            }
        }
        checkpoints
    }

    /// Returns the source of each item that may match, with the heading above it.
    fn candidate_items<'a>(&self, comment: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut items = Vec::new();
        let mut from = 0;
        while from < comment.len()
            && let Some(found) = self.prefilter.find_at(comment, from)
        {
            let (before, after) = comment.split_at(found.start());
            let start = before.rfind('\n').map_or(0, |end| end + 1);
            // An item goes on for as long as its lines are indented or empty.
            let mut ends = after.match_indices('\n').map(|(end, _)| end + 1);
            let end = ends
                .find(|&next| !after[next..].starts_with([' ', '\n']))
                .unwrap_or(after.len());
            let heading = before
                .rfind("\n#")
                .and_then(|at| before[at + 1..].lines().next());
            let item = &comment[start..found.start() + end];
            // These differ in every checkpoint, and hold no notes.
            if !["<!-- ckpt-issue:", "**Time:**", "_As of "]
                .iter()
                .any(|ours| item.starts_with(ours))
            {
                items.push((heading.unwrap_or_default(), item.trim_end()));
            }
            from = found.start() + end;
        }
        items
    }
}

/// Whether a word of a query may be a commit's hash.
pub fn may_be_hash(word: &str) -> bool {
    is_hash(word, 7)
}

type ParsedCheckpoint = (CheckpointId, Checkpoint);
/// Indices into the parsed checkpoints of one issue.
type Period = std::ops::RangeInclusive<usize>;

fn parse_comment(comment: &Comment) -> ParsedCheckpoint {
    let mut parsed = parse(&comment.body);
    parsed.checkpoint.time.get_or_insert(comment.created.into());
    let id = parsed.marker.map_or_else(
        || CheckpointId::derived_from(&comment.id.0),
        |marker| marker.id,
    );
    (id, parsed.checkpoint)
}

/// Returns the checkpoints that were saved while a commit was being made: from the first after the
/// commit before it, to the first that lists it.
fn period_of(
    checkpoints: &[ParsedCheckpoint],
    hash: &str,
    made: Option<Timestamp>,
) -> Option<Period> {
    let position = |checkpoint: &Checkpoint| {
        let mut listed = checkpoint
            .items(Section::Commits)
            .iter()
            .filter_map(|line| line.split(' ').next());
        listed.position(|short| {
            is_hash(short, 4) && (hash.starts_with(short) || short.starts_with(hash))
        })
    };
    let (end, depth) = checkpoints
        .iter()
        .enumerate()
        .find_map(|(index, (_, checkpoint))| Some((index, position(checkpoint)?)))?;
    let Some(last_before) = end.checked_sub(1) else {
        let saved = checkpoints[0].1.time.map(|time| time.instant());
        let is_recent = saved
            .zip(made)
            .map(|(saved, made)| saved.duration_since(made) < FIRST_SAVE_WITHIN);
        return is_recent.unwrap_or(depth == 0).then_some(0..=0);
    };
    let head = |index: usize| checkpoints[index].1.items(Section::Commits).first();
    // The first checkpoint on top of the commit before is still about that one.
    let earlier = (0..last_before).rfind(|&index| head(index) != head(last_before));
    Some(earlier.map_or(0, |index| index + 2)..=end)
}

/// Whether the uncommitted changes of `checkpoint` include `path`, something below it, or a new folder above it.
fn changes_path(checkpoint: &Checkpoint, path: &str) -> bool {
    let names = checkpoint
        .items(Section::Changes)
        .iter()
        .filter_map(|line| line.get(3..));
    names.flat_map(|names| names.split(" -> ")).any(|name| {
        let name = name.trim_matches('"');
        let is_at_or_below = name
            .strip_prefix(path)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        is_at_or_below || (name.ends_with('/') && path.starts_with(name))
    })
}

impl FoundNote {
    fn new(
        id: CheckpointId,
        checkpoint: &Checkpoint,
        note: &Note<'_>,
        is_match: bool,
        commits: Vec<usize>,
    ) -> Self {
        Self {
            checkpoint: id,
            section: note.section.map_or("other", Section::key),
            text: note.text.to_owned(),
            time: checkpoint.written(note),
            state: NoteState::Replaced,
            is_match,
            commits,
        }
    }
}
