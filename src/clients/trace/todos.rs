//! The agent's todo list.

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::{Cleaner, Stamp};

const MAX_TODOS: usize = 40;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TodoList {
    pub items: Vec<Todo>,
    /// When the agent last changed the list.
    pub at: Stamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    id: Option<String>,
    pub text: Excerpt,
    pub status: TodoStatus,
    /// When its status last changed.
    #[serde(default)]
    pub at: Stamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TodoStatus {
    Open,
    Active,
    Done,
}

impl TodoStatus {
    /// Reads a client's word for a status; `None` means that the item is gone.
    fn parse(word: &str) -> Option<Self> {
        match word {
            "deleted" | "cancelled" => None,
            "completed" | "done" => Some(Self::Done),
            "in_progress" => Some(Self::Active),
            _ => Some(Self::Open),
        }
    }
}

impl TodoList {
    pub fn replace(&mut self, items: &[(&str, &str)], at: Stamp) {
        let before = std::mem::take(&mut self.items);
        self.at = at;
        for (text, status) in items {
            if let Some(status) = TodoStatus::parse(status) {
                let is_same =
                    |todo: &&Todo| todo.status == status && todo.text.as_str() == text.trim();
                self.push(Todo {
                    at: before.iter().find(is_same).map_or(at, |todo| todo.at),
                    id: None,
                    text: Excerpt::new(text),
                    status,
                });
            }
        }
    }

    /// Changes the item `id`, or adds it if it is new and has a text.
    pub fn change(&mut self, id: &str, text: Option<&str>, status: Option<&str>, at: Stamp) {
        self.at = at;
        let is_it = |todo: &Todo| todo.id.as_deref() == Some(id);
        let status = match status.map(TodoStatus::parse) {
            Some(None) => return self.items.retain(|todo| !is_it(todo)),
            given => given.flatten(),
        };
        let text = text.map(Excerpt::new);
        if let Some(todo) = self.items.iter_mut().find(|todo| is_it(todo)) {
            if let Some(text) = text {
                todo.text = text;
            }
            todo.status = status.unwrap_or(todo.status);
            todo.at = at;
        } else if let Some(text) = text {
            let status = status.unwrap_or(TodoStatus::Open);
            self.push(Todo {
                id: Some(id.to_owned()),
                text,
                status,
                at,
            });
        }
    }

    pub fn is_finished(&self) -> bool {
        self.items
            .iter()
            .all(|todo| todo.status == TodoStatus::Done)
    }

    /// Takes the list of a later session, whose stamps count from `start`, unless it has none.
    pub fn append(&mut self, later: Self, start: Stamp) {
        if !later.items.is_empty() {
            *self = later;
            self.at = self.at.after(start);
            self.items
                .iter_mut()
                .for_each(|todo| todo.at = todo.at.after(start));
        }
    }

    fn push(&mut self, todo: Todo) {
        self.items.push(todo);
        if self.items.len() > MAX_TODOS {
            let done = self
                .items
                .iter()
                .position(|todo| todo.status == TodoStatus::Done);
            self.items.remove(done.unwrap_or(MAX_TODOS));
        }
    }

    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        self.items
            .iter_mut()
            .for_each(|todo| todo.text.seal(300, cleaner));
    }
}
