//! Edits our entry in a client's list of MCP servers, which is JSON or TOML.
//!
//! No I/O happens here: text comes in and text goes out.

use std::path::Path;

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

use super::mcp::McpSettings;
use super::program::NAME;
use super::settings::{BOM, SettingsFile, refusal};
use crate::clients::client_settings::from_toml;
use crate::error::Result;

pub struct ServerList<'a> {
    key: &'static str,
    file: ServerFile<'a>,
}

enum ServerFile<'a> {
    Json(SettingsFile<'a>),
    Toml {
        document: DocumentMut,
        /// As it was read. The document forgets a BOM, and how lines end.
        original: String,
    },
}

impl<'a> ServerList<'a> {
    pub fn parse(text: Option<String>, path: &'a Path, settings: &McpSettings) -> Result<Self> {
        let (text, key) = (text.unwrap_or_default(), settings.key);
        let file = if path
            .extension()
            .is_some_and(|extension| extension == "toml")
        {
            ServerFile::Toml {
                document: parse_toml(text.trim_start_matches(BOM), path, key)?,
                original: text,
            }
        } else {
            ServerFile::Json(SettingsFile::parse_with(
                &text,
                path,
                settings.allows_trailing_commas,
            )?)
        };
        Ok(Self { key, file })
    }

    /// Returns the entry that has our name.
    pub fn ours(&self) -> Option<Value> {
        let all = match &self.file {
            ServerFile::Json(settings) => settings.value(),
            ServerFile::Toml { document, .. } => from_toml(document.as_item()),
        };
        all.get(self.key)?.get(NAME).cloned()
    }

    pub fn insert(&mut self, entry: &Value) -> Result<()> {
        let document = match &mut self.file {
            ServerFile::Json(settings) => return settings.insert([self.key, NAME], entry),
            ServerFile::Toml { document, .. } => document,
        };
        let mut heading = Table::new();
        heading.set_implicit(true);
        let mut table = to_toml(entry)
            .as_inline_table()
            .cloned()
            .unwrap_or_default()
            .into_table();
        // Comments at the end of the file were about what stood above them.
        let trailing = document.trailing().as_str().unwrap_or_default().to_owned();
        let is_first = document.is_empty() && trailing.is_empty();
        let servers = document.entry(self.key).or_insert(Item::Table(heading));
        if servers.as_table().is_some_and(Table::is_empty) && !is_first {
            table.decor_mut().set_prefix(format!("{trailing}\n"));
            servers[NAME] = Item::Table(table);
            document.set_trailing("");
        } else if servers.is_table() {
            servers[NAME] = Item::Table(table);
        } else {
            servers[NAME] = toml_edit::value(table.into_inline_table());
        }
        Ok(())
    }

    pub fn set_program(&mut self, program: &str) {
        match &mut self.file {
            ServerFile::Json(settings) => settings.set_program([self.key, NAME], program),
            ServerFile::Toml { document, .. } => {
                document[self.key][NAME]["command"] = toml_edit::value(program);
            }
        }
    }

    pub fn remove(&mut self) {
        let document = match &mut self.file {
            ServerFile::Json(settings) => return settings.remove([self.key, NAME]),
            ServerFile::Toml { document, .. } => document,
        };
        let servers = document[self.key].as_table_like_mut();
        let removed = servers.and_then(|servers| servers.remove(NAME));
        // Comments above its heading are the user's.
        let above = removed
            .as_ref()
            .and_then(|item| item.as_table()?.decor().prefix()?.as_str());
        let above = above.unwrap_or_default();
        let kept = above
            .strip_suffix("\n")
            .filter(|rest| rest.is_empty() || rest.ends_with('\n'));
        let trailing = document.trailing().as_str().unwrap_or_default();
        document.set_trailing([kept.unwrap_or(above), trailing].concat());
    }

    pub fn is_blank(&self) -> bool {
        match &self.file {
            ServerFile::Json(settings) => settings.is_blank(),
            ServerFile::Toml { .. } => self.text().is_empty(),
        }
    }

    pub fn text(&self) -> String {
        let (document, original) = match &self.file {
            ServerFile::Json(settings) => return settings.text(),
            ServerFile::Toml { document, original } => (document, original),
        };
        let mut text = document.to_string();
        if !original.is_empty() && !original.ends_with('\n') {
            text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
        }
        if original.contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        if original.starts_with(BOM) {
            text.insert_str(0, BOM);
        }
        text
    }
}

fn parse_toml(text: &str, path: &Path, key: &str) -> Result<DocumentMut> {
    let mut text = text.replace("\r\n", "\n");
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let refuse = |span: Option<std::ops::Range<usize>>, cause: &str| {
        let before = span
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        refusal(path, before.matches('\n').count() + 1, cause)
    };
    let document = toml_edit::Document::parse(text.as_str())
        .map_err(|fault| refuse(fault.span(), fault.message().trim_end()))?;
    match document.get(key).filter(|servers| !servers.is_table_like()) {
        Some(other) => Err(refuse(other.span(), &format!("`{key}` is not a table"))),
        None => Ok(document.into_mut()),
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
