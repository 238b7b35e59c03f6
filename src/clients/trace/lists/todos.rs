//! Lays out the todo items that are still of use.

use super::worth::{Line, LineKind};
use crate::clients::trace::todos::{Todo, TodoStatus};
use crate::clients::trace::{Kept, Trace};
use crate::text::count;

/// After this many requests a todo list is shown with its age, and after three times as many it is
/// left out.
const OLD: u32 = 2;
/// The same in steps, as one request can take hundreds.
const OLD_STEPS: u32 = 50;

impl Trace {
    /// Finished items are shown only beside open ones, as they then say how far the work is.
    pub(super) fn todo_lines(&self, kept: &Kept) -> Vec<Line> {
        let todos = &self.todos;
        let (age, steps) = (self.turns_since(todos.at), self.steps_since(todos.at));
        if todos.is_finished()
            || age >= 3 * OLD
            || steps >= 3 * OLD_STEPS
            || kept.is_recent(todos.at)
        {
            return Vec::new();
        }
        let line = |(place, todo): (usize, &Todo)| {
            let is_history = self.turns_since(todo.at) > 0 || self.summary.is_some();
            let (status, kind) = match todo.status {
                TodoStatus::Done if is_history => return None,
                TodoStatus::Done => ("done", LineKind::DONE_TODO),
                TodoStatus::Active => ("in progress", LineKind::ACTIVE_TODO),
                TodoStatus::Open => ("open", LineKind::OPEN_TODO),
            };
            let remark = match todo.status {
                _ if age >= OLD => format!(" ({status} {} ago)", count(age as usize, "request")),
                _ if steps >= OLD_STEPS => format!(" ({status} {steps} steps ago)"),
                TodoStatus::Open => String::new(),
                _ => format!(" ({status})"),
            };
            Some(kind.line(place, todo.text.as_str(), remark))
        };
        let lost = todos
            .items
            .iter()
            .filter(|todo| !kept.retells(todo.text.as_str()));
        lost.enumerate().filter_map(line).collect()
    }
}
