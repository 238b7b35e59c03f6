//! What each client's hooks last did, for `doctor`, and the log of their failures.
//!
//! Hooks run where nobody looks, so one that stops working must leave a mark.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::{Error, Result};
use crate::system::disk;
use crate::system::disk::Durability;
use crate::text::{one_line, printable};

/// Above this size the log is renamed to `hooks.log.old`, replacing any older one.
const MAX_LOG: u64 = 128 * 1024;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    pub last_start: Option<Timestamp>,
    pub last_save: Option<Timestamp>,
    pub last_restore: Option<Timestamp>,
    pub last_failure: Option<HookFailure>,
    /// Why a session's transcript yielded nothing, until one yields again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread_transcript: Option<HookFailure>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookFailure {
    pub time: Timestamp,
    pub event: String,
    pub message: String,
    pub hint: String,
}

fn file(client: &str) -> String {
    format!("hooks/{client}.json")
}

impl Activity {
    pub fn load(store: &Store, client: &str) -> Result<Self> {
        Ok(store.read(&file(client))?.unwrap_or_default())
    }

    /// Takes no lock: of two sessions that race, either one's time will do.
    pub fn update(store: &Store, client: &str, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut activity = Self::load(store, client)?;
        change(&mut activity);
        store.write(&file(client), &activity, Durability::Cache)
    }

    pub fn log_file(store: &Store) -> PathBuf {
        store.path("hooks.log")
    }
}

impl HookFailure {
    pub fn record(self, store: &Store, client: &str) -> Result<()> {
        Activity::update(store, client, |activity| {
            activity.last_failure = Some(self.clone())
        })?;
        self.log(store, client)
    }

    /// Adds it to the log, without making it the last failure.
    pub fn log(&self, store: &Store, client: &str) -> Result<()> {
        let Self {
            time,
            event,
            message,
            hint,
        } = self;
        let line = one_line(&format!("{time:.0} {client} {event}: {message}; {hint}"));
        let path = Activity::log_file(store);
        append(&path, &printable(&line)).map_err(|cause| Error::io("write", &path, &cause))
    }
}

fn append(path: &Path, line: &str) -> io::Result<()> {
    if path.metadata().is_ok_and(|log| log.len() > MAX_LOG) {
        std::fs::rename(path, path.with_extension("log.old"))?;
    }
    disk::open_private(path)?;
    File::options()
        .append(true)
        .open(path)?
        .write_all(format!("{line}\n").as_bytes())
}
