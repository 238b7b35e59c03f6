//! The trace as titled lists of lines, each line with how much the agent would miss it.

use std::cmp::Reverse;

use super::commands::{KnownCommand, LiveFailure};
use super::script::{ProgramRun, Purpose};
use super::todos::TodoStatus;
use super::{Kept, Stamp, Trace};
use crate::format::recall::{RankedLine, RankedList};
use crate::text::count;

/// After this many requests a todo list shows its age, and after three times as many it goes.
const OLD_TODOS: u32 = 2;
/// The same in steps, as one request can take hundreds.
const OLD_TODO_STEPS: u32 = 50;

/// Returns a line's worth. Within a class, from 0 to 100, the newer is worth more. Class 0 is worth nothing.
pub(super) fn rank(class: u32, newer_ones: usize) -> u32 {
    (class * 1_000).saturating_sub(newer_ones.min(999) as u32)
}

fn line(text: impl Into<String>, noun: &'static str, worth: u32) -> RankedLine {
    RankedLine {
        text: text.into(),
        remark: String::new(),
        noun,
        worth,
        weight: 4,
    }
}

impl Trace {
    /// Returns the lists that have something which `kept` lacks. `exists` is asked about
    /// paths from the work tree's root.
    pub fn lists(&self, kept: &Kept, exists: &dyn Fn(&str) -> bool) -> Vec<RankedList> {
        let list = |title, heading, lines| RankedList {
            title,
            heading,
            lines,
        };
        let [edited, read] = self.file_lines(kept, exists);
        let mut lists = Vec::from(self.request_lists(kept));
        lists.extend([
            list("Todo list", "Todo list", self.todo_lines(kept)),
            list(
                "Failing now",
                "Last failing command",
                self.failure_lines(kept),
            ),
            list(
                "Commands, and how each last ended",
                "Commands",
                self.command_lines(kept),
            ),
            list("Edited files, newest first", "Edited files", edited),
            list(
                "Edited files that are not here now",
                "Missing files",
                self.missing_lines(kept, exists),
            ),
            list("Files read, newest first", "Files read", read),
            list("Created issues", "Created issues", self.issue_lines(kept)),
            list("Last reply", "Last reply", self.reply_lines(kept)),
        ]);
        lists.retain(|list| !list.lines.is_empty());
        lists
    }

    fn turns_since(&self, at: Stamp) -> u32 {
        self.now.turn.saturating_sub(at.turn)
    }

    fn is_edited_since(&self, at: Stamp) -> bool {
        self.files
            .last_edit()
            .is_some_and(|edit| edit.step > at.step)
    }

    /// Finished items are shown only beside open ones, as they then say how far the work is.
    fn todo_lines(&self, kept: &Kept) -> Vec<RankedLine> {
        let (todos, age) = (&self.todos, self.turns_since(self.todos.at));
        let is_finished = todos
            .items
            .iter()
            .all(|todo| todo.status == TodoStatus::Done);
        let steps = self.now.step.saturating_sub(todos.at.step);
        if is_finished
            || age >= 3 * OLD_TODOS
            || steps >= 3 * OLD_TODO_STEPS
            || kept.is_recent(todos.at)
        {
            return Vec::new();
        }
        let lost = todos
            .items
            .iter()
            .filter(|todo| !kept.retells(todo.text.as_str()));
        let todo_line = |(index, todo): (usize, &super::todos::Todo)| {
            let (status, class) = match todo.status {
                TodoStatus::Done if age >= OLD_TODOS || self.summary.is_some() => return None,
                TodoStatus::Done => ("done", 52),
                TodoStatus::Active => ("in progress", 88),
                TodoStatus::Open => ("open", 87),
            };
            let remark = match (age >= OLD_TODOS, todo.status) {
                (true, _) => format!(" ({status} {} ago)", count(age as usize, "request")),
                (false, _) if steps >= OLD_TODO_STEPS => format!(" ({status} {steps} steps ago)"),
                (false, TodoStatus::Open) => String::new(),
                (false, _) => format!(" ({status})"),
            };
            Some(RankedLine {
                remark,
                ..line(todo.text.as_str(), "todo item", rank(class, index))
            })
        };
        lost.enumerate().filter_map(todo_line).collect()
    }

    /// Whether nothing suggests that the failure has been fixed, or left behind.
    fn is_live(&self, failure: &LiveFailure) -> bool {
        let is_check = failure.runs.iter().any(|run| run.purpose != Purpose::Other);
        match (is_check, self.is_edited_since(failure.at)) {
            (true, false) => self.turns_since(failure.at) <= 8,
            (true, true) => self.turns_since(failure.at) <= 1 && !self.has_built_since(failure),
            (false, _) => self.now.step.saturating_sub(failure.at.step) <= 6,
        }
    }

    /// Whether the failure is a build's, and a test or check has since got past building.
    fn has_built_since(&self, failure: &LiveFailure) -> bool {
        let has_built = |known: &KnownCommand| {
            matches!(known.run.purpose, Purpose::Test | Purpose::Check)
                && known.at > failure.at
                && known.has_passed == Some(true)
        };
        failure.runs.iter().all(|run| run.purpose == Purpose::Build)
            && self.commands.known.iter().any(has_built)
    }

    fn live_failures(&self) -> impl Iterator<Item = &LiveFailure> {
        self.commands
            .failures
            .iter()
            .rev()
            .filter(|failure| self.is_live(failure))
    }

    fn failure_lines(&self, kept: &Kept) -> Vec<RankedLine> {
        let is_lost = |failure: &&LiveFailure| {
            let names_command = failure.runs.iter().all(|run| kept.has(run.text.as_str()));
            let is_told = names_command && kept.retells(failure.reason.as_str());
            !kept.is_recent(failure.at) && !is_told
        };
        let failure_line = |(index, failure): (usize, &LiveFailure)| {
            let commands: Vec<_> = failure.runs.iter().map(command).collect();
            let mut text = commands.join(" or ");
            text.extend(failure.code.map(|code| format!(" (exit {code})")));
            if !failure.reason.as_str().is_empty() {
                text.extend([": ", failure.reason.as_str()]);
            }
            let remark = match (
                self.is_edited_since(failure.at),
                self.turns_since(failure.at),
            ) {
                (true, _) => " (not run again since the last edits)".to_owned(),
                (false, turns @ 2..) => format!(" ({} ago)", count(turns as usize, "request")),
                (false, _) => String::new(),
            };
            RankedLine {
                remark,
                weight: 6,
                ..line(text, "failure", rank(92, index))
            }
        };
        self.live_failures()
            .filter(is_lost)
            .enumerate()
            .map(failure_line)
            .collect()
    }

    fn command_lines(&self, kept: &Kept) -> Vec<RankedLine> {
        let is_failing = |known: &KnownCommand| {
            self.live_failures()
                .flat_map(|failure| &failure.runs)
                .any(|run| run.id == known.run.id)
        };
        let commands: Vec<_> = self.commands.known.iter().rev().collect();
        // Of the ways in which one task was run, the usual one is the most frequent, then the shortest.
        let is_usual = |known: &KnownCommand| {
            let ways = commands
                .iter()
                .rev()
                .filter(|other| other.run.task == known.run.task && other.is_usual());
            let usual =
                ways.max_by_key(|other| (other.times, Reverse(other.run.text.as_str().len())));
            usual.is_some_and(|usual| usual.run.id == known.run.id)
        };
        let (mut lines, mut specific) = (Vec::new(), Vec::new());
        for (index, known) in commands.iter().enumerate() {
            let is_check = !matches!(known.run.purpose, Purpose::Other | Purpose::Format);
            let class = if is_usual(known) {
                if known.times > 1 { 79 } else { 66 }
            } else if known.is_usual() && known.times > 2 {
                66
            } else if (is_check || known.times > 2)
                && self.turns_since(known.at) <= 2
                && !specific.contains(&known.run.task)
            {
                // The last run of a task on one problem may be wanted again.
                specific.push(known.run.task);
                62
            } else {
                continue;
            };
            if is_failing(known)
                || !known.has_worked
                || kept.is_recent(known.at)
                || kept.has(known.run.text.as_str())
            {
                continue;
            }
            let remark = match (known.has_passed, self.is_edited_since(known.at)) {
                (None, _) => "",
                (Some(true), false) => ": passed",
                (Some(true), true) => ": passed, before later edits",
                (Some(false), false) => ": failed",
                (Some(false), true) => ": failed, before later edits",
            };
            lines.push(RankedLine {
                remark: remark.to_owned(),
                ..line(command(&known.run), "command", rank(class, index))
            });
        }
        lines
    }

    /// Returns the edited files, and those that were only read.
    fn file_lines(&self, kept: &Kept, exists: &dyn Fn(&str) -> bool) -> [Vec<RankedLine>; 2] {
        let files: Vec<_> = self
            .files
            .0
            .iter()
            .rev()
            .filter(|file| exists(file.path.as_str()))
            .collect();
        let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
        let (mut edited, mut read) = (Vec::new(), Vec::new());
        for (index, file) in files.iter().enumerate() {
            let path = file.path.as_str();
            if kept.is_recent(file.at) || kept.has(distinct_end(path, &paths)) {
                continue;
            }
            let (list, class) = match (file.edited, index) {
                (Some(_), ..30) => (&mut edited, 78),
                (Some(_), _) => (&mut edited, 64),
                (None, ..12) => (&mut read, 74),
                (None, ..30) => (&mut read, 58),
                (None, _) => (&mut read, 0),
            };
            list.push(line(path, "file", rank(class, index)));
        }
        [edited, read]
    }

    /// A file that is gone is left out. But if all that the agent edited is gone, and not by
    /// its own hand, then its work is on another branch or in a stash, and it must know.
    fn missing_lines(&self, kept: &Kept, exists: &dyn Fn(&str) -> bool) -> Vec<RankedLine> {
        let edited = || {
            self.files
                .0
                .iter()
                .rev()
                .filter(|file| file.edited.is_some() && !file.is_removed)
        };
        if edited().any(|file| exists(file.path.as_str())) {
            return Vec::new();
        }
        let lost = edited().filter(|file| !kept.is_recent(file.at)).enumerate();
        lost.map(|(index, file)| line(file.path.as_str(), "file", rank(64, index)))
            .collect()
    }

    fn issue_lines(&self, kept: &Kept) -> Vec<RankedLine> {
        let lost = self.created_issues().filter(|url| !kept.has(url));
        lost.map(|url| line(url, "issue", rank(70, 0))).collect()
    }

    /// A summary tells the story better, and an older reply is out of date once files have changed.
    fn reply_lines(&self, kept: &Kept) -> Vec<RankedLine> {
        let Some((reply, at)) = &self.reply else {
            return Vec::new();
        };
        let age = self.turns_since(*at);
        let is_outdated = age > 1 && self.is_edited_since(*at);
        if is_outdated || kept.is_recent(*at) || kept.retells(reply.as_str()) {
            return Vec::new();
        }
        let remark = match age {
            0 => String::new(),
            1 => " (before the last request)".to_owned(),
            _ => format!(" ({age} requests ago)"),
        };
        vec![RankedLine {
            remark,
            weight: 5,
            ..line(reply.as_str(), "reply", rank(72, 0))
        }]
    }
}

fn command(run: &ProgramRun) -> String {
    match run.folder.as_ref().map(|folder| folder.as_str()) {
        None | Some("") => format!("`{}`", run.text.as_str()),
        Some(folder) => format!("`{}` in {folder}", run.text.as_str()),
    }
}

/// Returns the shortest end of `path` that no other of `paths` has, which is enough to name it.
fn distinct_end<'a>(path: &'a str, paths: &[&str]) -> &'a str {
    let is_shared = |end: &str| {
        let ends_with = |other: &str| {
            other
                .strip_suffix(end)
                .is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        paths.iter().any(|other| *other != path && ends_with(other))
    };
    let mut ends = path.rmatch_indices('/').map(|(at, _)| &path[at + 1..]);
    ends.find(|end| !is_shared(end)).unwrap_or(path)
}
