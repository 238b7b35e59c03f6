//! Reads the todo list from the SQL with which Copilot CLI's agent keeps it.
//!
//! Only the forms that the client teaches its agent are understood: rows of literal values, and
//! changes by id. Any other statement leaves the list as it was.

use crate::clients::transcript::{EventSink, TranscriptEvent};

#[derive(Debug, PartialEq, Eq)]
enum SqlToken {
    /// A keyword, a name or a number, in lower case.
    Word(String),
    /// A string in quotes.
    Text(String),
    Mark(char),
}

impl SqlToken {
    fn is(&self, word: &str) -> bool {
        matches!(self, Self::Word(own) if own == word)
    }

    fn value(&self) -> Option<&str> {
        match self {
            Self::Word(text) | Self::Text(text) => Some(text),
            Self::Mark(_) => None,
        }
    }
}

pub fn read(query: &str, sink: EventSink<'_>) {
    for statement in tokens(query).split(|token| *token == SqlToken::Mark(';')) {
        read_statement(statement, sink);
    }
}

fn read_statement(statement: &[SqlToken], sink: EventSink<'_>) -> Option<()> {
    let (head, rest) = split_at_word(statement, "todos")?;
    let (verb, before_table) = (head.first()?, head.last()?);
    if (verb.is("insert") || verb.is("replace")) && before_table.is("into") {
        let (columns, rows) = split_at_word(rest, "values")?;
        let columns = lists(columns).into_iter().next()?;
        for row in lists(rows) {
            let get = |name| *row.get(columns.iter().position(|&column| column == Some(name))?)?;
            sink(TranscriptEvent::Todo {
                id: get("id").or(get("title"))?,
                text: get("title"),
                status: get("status"),
            });
        }
    } else if verb.is("update") && head.len() == 1 {
        let (changes, condition) = split_at_word(rest, "where")?;
        let (text, status) = (assigned(changes, "title"), assigned(changes, "status"));
        for id in ids(condition)? {
            sink(TranscriptEvent::Todo { id, text, status });
        }
    } else if verb.is("delete") && head.len() == 2 {
        if rest.is_empty() {
            sink(TranscriptEvent::Todos(&[]));
        }
        for id in ids(split_at_word(rest, "where")?.1)? {
            sink(TranscriptEvent::Todo {
                id,
                text: None,
                status: Some("deleted"),
            });
        }
    }
    Some(())
}

fn split_at_word<'t>(
    tokens: &'t [SqlToken],
    word: &str,
) -> Option<(&'t [SqlToken], &'t [SqlToken])> {
    let at = tokens.iter().position(|token| token.is(word))?;
    Some((&tokens[..at], &tokens[at + 1..]))
}

/// Returns the string in `column = 'string'`.
fn assigned<'t>(tokens: &'t [SqlToken], column: &str) -> Option<&'t str> {
    tokens.windows(3).find_map(|window| match window {
        [name, SqlToken::Mark('='), SqlToken::Text(text)] if name.is(column) => Some(text.as_str()),
        _ => None,
    })
}

/// Returns the ids in `id = …` or `id IN (…)`.
fn ids(condition: &[SqlToken]) -> Option<Vec<&str>> {
    match condition {
        [name, SqlToken::Mark('='), id] if name.is("id") => Some(vec![id.value()?]),
        [name, word, list @ ..] if name.is("id") && word.is("in") => {
            lists(list).into_iter().next()?.into_iter().collect()
        }
        _ => None,
    }
}

/// Returns the items of each list in `(a, b), (c, d)`. One that is not a single value is `None`.
fn lists(tokens: &[SqlToken]) -> Vec<Vec<Option<&str>>> {
    let (mut lists, mut items) = (Vec::new(), Vec::new());
    let (mut depth, mut start) = (0_usize, 0);
    for (at, token) in tokens.iter().enumerate() {
        if depth == 1 && matches!(token, SqlToken::Mark(',' | ')')) {
            items.push(match &tokens[start..at] {
                [only] => only.value(),
                _ => None,
            });
            start = at + 1;
        }
        match (token, depth) {
            (SqlToken::Mark('('), 0) => (depth, start) = (1, at + 1),
            (SqlToken::Mark(','), _) => {}
            (_, 0) => break,
            (SqlToken::Mark('('), _) => depth += 1,
            (SqlToken::Mark(')'), 1) => {
                depth = 0;
                lists.push(std::mem::take(&mut items));
            }
            (SqlToken::Mark(')'), _) => depth -= 1,
            _ => {}
        }
    }
    lists
}

fn tokens(query: &str) -> Vec<SqlToken> {
    let is_in_word = |c: &char| c.is_alphanumeric() || *c == '_';
    let (mut chars, mut tokens) = (query.chars().peekable(), Vec::new());
    while let Some(first) = chars.next() {
        if first == '\'' || first == '"' {
            let mut text = String::new();
            // A quote inside a string is written twice.
            while let Some(c) = chars
                .next()
                .filter(|&c| c != first || chars.next_if_eq(&first).is_some())
            {
                text.push(c);
            }
            tokens.push(SqlToken::Text(text));
        } else if first == '-' && chars.next_if_eq(&'-').is_some() {
            chars.find(|&c| c == '\n');
        } else if is_in_word(&first) {
            let rest = std::iter::from_fn(|| chars.next_if(is_in_word));
            let word: String = std::iter::once(first).chain(rest).collect();
            tokens.push(SqlToken::Word(word.to_lowercase()));
        } else if !first.is_whitespace() {
            tokens.push(SqlToken::Mark(first));
        }
    }
    tokens
}
