//! Edits our entry in a client's list of MCP servers, which is JSON or TOML.
//!
//! No I/O happens here: text comes in and text goes out.

use std::path::Path;

use serde_json::Value;

use super::mcp::McpSettings;
use super::program::NAME;
use super::settings::{BOM, SettingsFile};
use super::toml_servers::TomlServers;
use crate::error::Result;

pub struct ServerList<'a> {
    key: &'static str,
    file: ServerFile<'a>,
}

enum ServerFile<'a> {
    Json(SettingsFile<'a>),
    Toml {
        bom: &'static str,
        servers: Box<TomlServers<'a>>,
    },
}

impl<'a> ServerList<'a> {
    pub fn parse(text: Option<String>, path: &'a Path, settings: &McpSettings) -> Result<Self> {
        let (text, key) = (text.unwrap_or_default(), settings.key);
        let file = if path
            .extension()
            .is_some_and(|extension| extension == "toml")
        {
            let bom = if text.starts_with(BOM) { BOM } else { "" };
            ServerFile::Toml {
                bom,
                servers: TomlServers::parse(text[bom.len()..].to_owned(), path, key)?.into(),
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
            ServerFile::Toml { servers, .. } => servers.value(),
        };
        all.get(self.key)?.get(NAME).cloned()
    }

    pub fn insert(&mut self, entry: &Value) -> Result<()> {
        match &mut self.file {
            ServerFile::Json(settings) => settings.insert([self.key, NAME], entry),
            ServerFile::Toml { servers, .. } => servers.insert(entry),
        }
    }

    pub fn set_program(&mut self, program: &str) -> Result<()> {
        match &mut self.file {
            ServerFile::Json(settings) => settings.set_program([self.key, NAME], program),
            ServerFile::Toml { servers, .. } => servers.set_program(program)?,
        }
        Ok(())
    }

    pub fn remove(&mut self) -> Result<()> {
        match &mut self.file {
            ServerFile::Json(settings) => settings.remove([self.key, NAME]),
            ServerFile::Toml { servers, .. } => servers.remove()?,
        }
        Ok(())
    }

    pub fn is_blank(&self) -> bool {
        match &self.file {
            ServerFile::Json(settings) => settings.is_blank(),
            ServerFile::Toml { .. } => self.text().is_empty(),
        }
    }

    pub fn text(&self) -> String {
        match &self.file {
            ServerFile::Json(settings) => settings.text(),
            ServerFile::Toml { bom, servers } => [bom, servers.text()].concat(),
        }
    }
}
