//! The tree of text that YAML and JSON are both parsed into, with lines.

use super::Fault;

pub const MAX_DEPTH: usize = 32;

pub type NodeResult = Result<Node, Fault>;

#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    pub value: Value,
}

#[derive(Debug, Clone)]
pub enum Value {
    /// Nothing, `~` or `null`, as typed.
    Null(String),
    /// Any other scalar, as typed.
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub fn empty() -> Self {
        Self {
            line: 1,
            value: Value::Null(String::new()),
        }
    }

    /// One value stands for a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            Value::Null(_) => &[],
            Value::Text(_) | Value::Map(_) => std::slice::from_ref(self),
        }
    }

    /// Returns the value as its writer saw it: to YAML, `- fix: the parser` is a mapping.
    pub fn text(&self) -> String {
        let indented = |node: &Self| node.text().replace('\n', "\n  ");
        let pair = |(key, value): &(Self, Self)| {
            let rest = match &value.value {
                Value::List(_) => format!("\n{}", value.text()),
                Value::Map(_) => format!("\n  {}", indented(value)),
                Value::Text(_) | Value::Null(_) => format!(" {}", value.text()),
            };
            format!("{}:{}", key.text(), rest.trim_end())
        };
        let lines: Vec<_> = match &self.value {
            Value::Null(typed) if typed == "~" => return String::new(),
            Value::Text(typed) | Value::Null(typed) => return typed.clone(),
            Value::Map(pairs) => pairs.iter().map(pair).collect(),
            Value::List(items) => items
                .iter()
                .map(|item| format!("- {}", indented(item)))
                .collect(),
        };
        lines.join("\n")
    }

    /// Returns roughly the bytes that a copy takes, and how deep it nests.
    pub fn measure(&self) -> (usize, usize) {
        let add = |(size, depth): (usize, usize), child: &Node| {
            let (child_size, child_depth) = child.measure();
            (size + child_size, depth.max(child_depth + 1))
        };
        let own = (size_of::<Self>(), 0);
        match &self.value {
            Value::Null(text) | Value::Text(text) => (own.0 + text.len(), 0),
            Value::List(items) => items.iter().fold(own, add),
            Value::Map(pairs) => pairs.iter().flat_map(|(k, v)| [k, v]).fold(own, add),
        }
    }
}

/// A message about a value names the line of its key.
pub fn pair(key: Node, value: Node) -> (Node, Node) {
    let line = key.line;
    (key, Node { line, ..value })
}

pub fn too_deep(line: usize) -> Fault {
    let message = format!("it nests more than {MAX_DEPTH} levels deep");
    Fault::new(
        line,
        message,
        "flatten it; state needs three levels at most",
    )
}
