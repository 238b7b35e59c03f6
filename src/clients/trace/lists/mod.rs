//! The trace as titled lists of lines, each line with how much the agent would miss it.

mod commands;
mod files;
mod requests;
mod todos;
mod worth;

use std::collections::BTreeMap;

pub use self::worth::LATER_REQUESTS;

use self::worth::{Line, LineKind};
use super::{Kept, Stamp, Trace};
use crate::format::recall::RankedList;
use crate::text::{clip_middle, one_line};

/// The most characters that are shown of the last reply.
const REPLY_LENGTH: usize = 2_000;

impl Trace {
    /// Returns the lists that have something which `kept` lacks. `exists` is asked about
    /// paths from the work tree's root.
    pub fn lists(&self, kept: &Kept, exists: &dyn Fn(&str) -> bool) -> Vec<RankedList> {
        let parts = [
            self.request_lines(kept),
            self.todo_lines(kept),
            self.command_lines(kept),
            self.file_lines(kept, exists),
            self.missing_lines(kept, exists),
            self.issue_lines(kept),
            self.reply_lines(kept),
        ];
        let mut lists = BTreeMap::<_, Vec<_>>::new();
        for (list, line) in parts.into_iter().flatten() {
            lists.entry(list).or_default().push(line);
        }
        lists
            .into_iter()
            .map(|(list, lines)| list.with(lines))
            .collect()
    }

    fn turns_since(&self, at: Stamp) -> u32 {
        self.now.turn.saturating_sub(at.turn)
    }

    fn steps_since(&self, at: Stamp) -> u32 {
        self.now.step.saturating_sub(at.step)
    }

    fn is_edited_since(&self, at: Stamp) -> bool {
        self.files
            .last_edit()
            .is_some_and(|edit| edit.step > at.step)
    }

    fn issue_lines(&self, kept: &Kept) -> Vec<Line> {
        let lost = self.created_issues().filter(|url| !kept.has(url));
        lost.map(|url| LineKind::ISSUE.line(0, url, "")).collect()
    }

    /// Returns the agent's last reply, unless the summary retells it or it is out of date.
    fn reply_lines(&self, kept: &Kept) -> Vec<Line> {
        let Some((reply, at)) = &self.reply else {
            return Vec::new();
        };
        let reply = one_line(reply.as_str());
        let remark = match self.turns_since(*at) {
            _ if kept.is_recent(*at) || kept.retells(&reply) => return Vec::new(),
            // It announced a tool call, whose outcome the summary has.
            _ if self.summary.is_some() && reply.ends_with(':') => return Vec::new(),
            0 => String::new(),
            1 => " (before the last request)".to_owned(),
            _ if self.is_edited_since(*at) => return Vec::new(),
            age => format!(" ({age} requests ago)"),
        };
        vec![LineKind::REPLY.line(0, clip_middle(&reply, REPLY_LENGTH), remark)]
    }
}
