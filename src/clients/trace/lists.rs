//! The trace as titled lists of lines, for a recall or a comment.

use super::prompt::{Substance, substance};
use super::{Excerpt, NEWEST_REQUESTS, Status, Trace};
use crate::text::clip;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TraceList {
    pub title: &'static str,
    pub lines: Vec<String>,
    pub worth: Worth,
    /// Whether the lines are in order of time, so that the first matter least.
    pub oldest_first: bool,
}

/// How much the agent would miss a list. A budget takes from the lowest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    Low,
    Medium,
    High,
}

impl Trace {
    /// Returns the lists that have content, the most useful first.
    pub fn lists(&self) -> Vec<TraceList> {
        let list = |title, lines, worth| TraceList {
            title,
            lines,
            worth,
            oldest_first: false,
        };
        let history = |title, lines, worth| TraceList {
            oldest_first: true,
            ..list(title, lines, worth)
        };
        let (binding, other) = self.later_requests();
        let lists = [
            list(
                "User's first request",
                texts(self.requests.first()),
                Worth::High,
            ),
            history("User's later requests", binding, Worth::High),
            list("Todo list", self.todo_lines(false), Worth::High),
            list(
                "Last failing command",
                Vec::from_iter(self.failure_line()),
                Worth::High,
            ),
            list("Plan", texts(&self.plan), Worth::Medium),
            history("Edited files", texts(&self.files), Worth::Medium),
            history("Created issues", texts(&self.issues), Worth::Medium),
            list("Last reply", texts(&self.reply), Worth::Medium),
            history("User's other requests", other, Worth::Low),
            history("Todo items done", self.todo_lines(true), Worth::Low),
        ];
        lists
            .into_iter()
            .filter(|list| !list.lines.is_empty())
            .collect()
    }

    /// Splits the requests after the first: the constraints and the newest, then the rest.
    fn later_requests(&self) -> (Vec<String>, Vec<String>) {
        let (mut binding, mut other) = (Vec::new(), Vec::new());
        for (at, request) in self
            .requests
            .iter()
            .map(Excerpt::as_str)
            .enumerate()
            .skip(1)
        {
            match substance(request) {
                _ if at + NEWEST_REQUESTS >= self.requests.len() => {
                    binding.push(request.to_owned())
                }
                Substance::Constraint => binding.push(clip(request, 400).into_owned()),
                Substance::Plain => other.push(clip(request, 240).into_owned()),
                Substance::Acknowledgement => {}
            }
        }
        (binding, other)
    }

    fn todo_lines(&self, done: bool) -> Vec<String> {
        let todos = self
            .todos
            .iter()
            .filter(|todo| (todo.status == Status::Done) == done);
        todos
            .map(|todo| {
                let remark = if todo.status == Status::Active {
                    " (in progress)"
                } else {
                    ""
                };
                format!("{}{remark}", todo.text.as_str())
            })
            .collect()
    }

    fn failure_line(&self) -> Option<String> {
        let failure = self.failure.as_ref()?;
        let mut line = failure.command.text.as_str().to_owned();
        line.extend(failure.code.map(|code| format!(" (exit {code})")));
        if !failure.output.as_str().is_empty() {
            line.extend([": ", failure.output.as_str()]);
        }
        Some(line)
    }
}

fn texts<'a>(excerpts: impl IntoIterator<Item = &'a Excerpt>) -> Vec<String> {
    excerpts
        .into_iter()
        .map(|excerpt| excerpt.as_str().to_owned())
        .collect()
}
