//! Edits our entry in a TOML list of MCP servers.
//!
//! A table of its own is added and removed as text, so no comment or line end of the user's moves.
//! Only a list that is written inline or with dotted keys has to be printed anew.

use std::ops::Range;
use std::path::Path;

use serde_json::Value;
use toml_edit::{Document, DocumentMut, Item, Table};

use super::program::NAME;
use super::settings::refusal;
use crate::clients::client_settings::from_toml;
use crate::error::Result;

pub struct TomlServers<'a> {
    path: &'a Path,
    /// The key that holds the servers.
    key: &'static str,
    document: Document<String>,
}

impl<'a> TomlServers<'a> {
    pub fn parse(text: String, path: &'a Path, key: &'static str) -> Result<Self> {
        let refuse = |span: Option<Range<usize>>, cause: &str| {
            let before = span
                .and_then(|span| text.get(..span.start))
                .unwrap_or_default();
            refusal(path, before.matches('\n').count() + 1, cause)
        };
        let document = Document::parse(text.clone())
            .map_err(|fault| refuse(fault.span(), fault.message().trim_end()))?;
        match document.get(key).filter(|servers| !servers.is_table_like()) {
            Some(other) => Err(refuse(other.span(), &format!("`{key}` is not a table"))),
            None => Ok(Self {
                path,
                key,
                document,
            }),
        }
    }

    pub fn text(&self) -> &str {
        self.document.raw()
    }

    pub fn value(&self) -> Value {
        from_toml(self.document.as_item())
    }

    pub fn insert(&mut self, entry: &Value) -> Result<()> {
        let (key, entry) = (
            self.key,
            to_toml(entry)
                .as_inline_table()
                .cloned()
                .unwrap_or_default(),
        );
        if self.document.get(key).is_some_and(Item::is_inline_table) {
            return self.reprint(|document| document[key][NAME] = toml_edit::value(entry));
        }
        let fields = DocumentMut::from(entry.into_table()).to_string();
        let (text, end) = (self.text(), self.line_end());
        let table = format!("[{key}.{NAME}]\n{}", fields.trim_end()).replace('\n', end);
        // It goes before the last line end, so that a file without one gets that back too.
        let new = match text.strip_suffix(end) {
            _ if text.is_empty() => format!("{table}{end}"),
            Some(before) => format!("{before}{end}{end}{table}{end}"),
            None => format!("{text}{end}{end}{table}"),
        };
        self.replace_text(new)
    }

    pub fn set_program(&mut self, program: &str) -> Result<()> {
        let mut text = self.text().to_owned();
        if let Some(span) = self.document[self.key][NAME]["command"].span() {
            text.replace_range(span, &toml_edit::Value::from(program).to_string());
        }
        self.replace_text(text)
    }

    pub fn remove(&mut self) -> Result<()> {
        let key = self.key;
        let Some(table) = self.document[key][NAME]
            .as_table()
            .filter(|table| !table.is_dotted())
        else {
            return self.reprint(|document| {
                if let Some(servers) = document[key].as_table_like_mut() {
                    servers.remove(NAME);
                }
            });
        };
        let mut spans = Vec::new();
        spans_of(table, &mut spans);
        spans.sort_by_key(|span| span.start);
        let (mut text, end) = (self.text().to_owned(), self.line_end());
        for span in spans.into_iter().rev() {
            let (before, rest) = (&text[..span.start], &text[span.end..]);
            let after = &rest[rest.find(['\r', '\n']).unwrap_or(rest.len())..];
            // The blank line that set it apart goes with it.
            text = match before.strip_suffix(&end.repeat(2)) {
                Some(before) => [before, after].concat(),
                None => [before, after.strip_prefix(end).unwrap_or(after)].concat(),
            };
        }
        self.replace_text(text)
    }

    fn reprint(&mut self, change: impl FnOnce(&mut DocumentMut)) -> Result<()> {
        let mut document = self.document.clone().into_mut();
        change(&mut document);
        self.replace_text(
            document
                .to_string()
                .replace("\r\n", "\n")
                .replace('\n', self.line_end()),
        )
    }

    fn replace_text(&mut self, text: String) -> Result<()> {
        *self = Self::parse(text, self.path, self.key)?;
        Ok(())
    }

    /// Returns how the last line that has an end ends.
    fn line_end(&self) -> &'static str {
        let before = self.text().rsplit_once('\n').map(|(before, _)| before);
        if before.is_some_and(|before| before.ends_with('\r')) {
            "\r\n"
        } else {
            "\n"
        }
    }
}

/// Adds where `table` stands, from its heading to its last value, and each table below it.
fn spans_of(table: &Table, spans: &mut Vec<Range<usize>>) {
    if let Some(heading) = table.span().filter(|_| !table.is_implicit()) {
        let ends = table
            .get_values()
            .into_iter()
            .filter_map(|(_, value)| value.span());
        spans.push(heading.start..ends.map(|span| span.end).max().unwrap_or(heading.end));
    }
    for below in table.iter().filter_map(|(_, item)| item.as_table()) {
        if !below.is_dotted() {
            spans_of(below, spans);
        }
    }
}

/// An entry holds only objects, lists and strings.
fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key, to_toml(value)))
            .collect(),
        Value::Array(items) => items.iter().map(to_toml).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}
