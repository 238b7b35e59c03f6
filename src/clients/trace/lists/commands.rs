//! Lays out the failures that are still live, and the commands that are worth running again.

use std::cmp::Reverse;

use super::worth::{Line, LineKind};
use crate::clients::trace::commands::{Failure, KnownCommand};
use crate::clients::trace::output::Verdict;
use crate::clients::trace::run::{ProgramRun, Purpose};
use crate::clients::trace::scope::Scope;
use crate::clients::trace::{Kept, Stamp, Trace};
use crate::text::count;

const SHOWN_FAILURES: usize = 3;
/// For how many requests a failed check stays live, if nothing has been edited since.
const LIVE_UNTOUCHED: u32 = 8;
/// For how many requests a failed check stays live once a file has been edited.
const LIVE_AFTER_EDITS: u32 = 1;
/// For how many steps the failure of a program that is not a check stays live.
const LIVE_STEPS: u32 = 6;
/// For how many requests a narrow run, such as that of a single test, is still listed.
const NARROW_TURNS: u32 = 1;

impl Trace {
    pub(super) fn command_lines(&self, kept: &Kept) -> Vec<Line> {
        let failures = self.commands.failures.iter().rev();
        let live = failures.filter(|failure| self.is_live(failure));
        let live: Vec<_> = live.take(SHOWN_FAILURES).collect();
        let mut lines = Vec::new();
        for (place, failure) in live.iter().enumerate() {
            let is_kept = failure
                .runs
                .iter()
                .all(|run| kept.has_command(run.text.as_str()))
                && kept.retells(failure.reason.as_str());
            if !is_kept && !kept.is_recent(failure.at) {
                lines.push(self.failure_line(failure, place));
            }
        }
        for (place, known) in self.commands.known.iter().rev().enumerate() {
            let mut failing = live.iter().flat_map(|failure| &failure.runs);
            let is_lost = !kept.is_recent(known.at) && !kept.has_command(known.run.text.as_str());
            if is_lost
                && !failing.any(|run| run.is_same_command(&known.run))
                && let Some(kind) = self.kind_of(known)
            {
                lines.push(kind.line(place, shown(&known.run), self.last_result(known)));
            }
        }
        lines
    }

    /// Whether nothing suggests that the failure has been fixed, or left behind.
    fn is_live(&self, failure: &Failure) -> bool {
        let is_check = failure.runs.iter().any(|run| run.purpose != Purpose::Other);
        let is_fresh = match (is_check, self.is_edited_since(failure.at)) {
            (true, false) => self.turns_since(failure.at) <= LIVE_UNTOUCHED,
            (true, true) => self.turns_since(failure.at) <= LIVE_AFTER_EDITS,
            (false, _) => self.steps_since(failure.at) <= LIVE_STEPS,
        };
        // In `format && test`, it is hardly ever the formatter that failed.
        let is_likely =
            |run: &&ProgramRun| run.purpose != Purpose::Format || failure.runs.len() == 1;
        let mut suspects = failure.runs.iter().filter(is_likely);
        is_fresh && !suspects.any(|run| self.is_outdated(run, failure.at))
    }

    /// Whether a later run has replaced the result that `run` gave at the time `at`. If no file has
    /// been edited since, the later run must cover all of `run` and have a known verdict.
    fn is_outdated(&self, run: &ProgramRun, at: Stamp) -> bool {
        let (earlier, is_edited) = (Scope::of(run), self.is_edited_since(at));
        let mut later = self.commands.known.iter().filter(|known| known.at > at);
        later.any(|known| {
            let scope = Scope::of(&known.run);
            if scope.covers(&earlier) {
                is_edited || known.verdict != Verdict::Unknown
            } else {
                is_edited && known.verdict == Verdict::Passed && scope.may_cover(&earlier)
            }
        })
    }

    fn failure_line(&self, failure: &Failure, place: usize) -> Line {
        let commands: Vec<_> = failure.runs.iter().map(shown).collect();
        let mut text = commands.join(" or ");
        text.extend(failure.code.map(|code| format!(" (exit {code})")));
        if !failure.reason.as_str().is_empty() {
            text.extend([": ", failure.reason.as_str()]);
        }
        let remark = match self.turns_since(failure.at) {
            _ if self.is_edited_since(failure.at) => {
                " (not run again since the last edits)".to_owned()
            }
            turns @ 2.. => format!(" ({} ago)", count(turns as usize, "request")),
            _ => String::new(),
        };
        LineKind::FAILURE.line(place, text, remark)
    }

    /// Of the ways in which one task was run, two are worth a line: the usual one, and the last
    /// one while its problem is being worked on.
    fn kind_of(&self, known: &KnownCommand) -> Option<LineKind> {
        let scope = Scope::of(&known.run);
        if known.run.purpose == Purpose::Format && scope.names_a_file() {
            return None;
        }
        let ways = self.commands.known.iter();
        let ways = ways.filter(|way| way.has_worked && Scope::of(&way.run).is_same_task(&scope));
        let ways: Vec<_> = ways.collect();
        let routine = ways.iter().filter(|way| way.is_routine());
        let usual = routine.max_by_key(|way| (way.times, Reverse(way.run.text.as_str().len())));
        let is_check = !matches!(known.run.purpose, Purpose::Other | Purpose::Format);
        let is_in_use = (is_check || known.times > 2)
            && self.turns_since(known.at) <= NARROW_TURNS
            && !self.is_outdated(&known.run, known.at);
        match (usual == Some(&known), known.times) {
            (true, 2..) => Some(LineKind::REPEATED_COMMAND),
            (true, _) => Some(LineKind::COMMAND),
            _ if is_in_use && ways.last() == Some(&known) => Some(LineKind::NARROW_COMMAND),
            _ => None,
        }
    }

    fn last_result(&self, known: &KnownCommand) -> &'static str {
        match (known.verdict, self.is_edited_since(known.at)) {
            (Verdict::Unknown, _) => "",
            (Verdict::Passed, false) => ": passed",
            (Verdict::Passed, true) => ": passed, before later edits",
            (Verdict::Failed, _) if self.is_outdated(&known.run, known.at) => "",
            (Verdict::Failed, false) => ": failed",
            (Verdict::Failed, true) => ": failed, before later edits",
        }
    }
}

fn shown(run: &ProgramRun) -> String {
    match run.folder() {
        "" => format!("`{}`", run.text.as_str()),
        folder => format!("`{}` in {folder}", run.text.as_str()),
    }
}
