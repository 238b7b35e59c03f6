//! What sessions have asked for and the tracker has not yet taken.
//!
//! An entry is one file, named so that the files sort in the order of saving.
//! Anyone may add one. Only the holder of a session's delivery lock changes or
//! removes that session's entries.

use std::path::PathBuf;

use super::records::session_name;
use super::{DAMAGED, Entry, Store};
use crate::error::Result;
use crate::model::SessionId;
use crate::system::clock::Deadline;
use crate::system::disk;
use crate::system::disk::{Durability, Lock};

impl Store {
    /// Returns the entries of one session, or of all, oldest first.
    pub fn outbox(&self, session: Option<&SessionId>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for name in self.outbox_names(session)? {
            let entry: Option<Entry> = self.read(&format!("outbox/{name}"))?;
            entries.extend(entry.map(|entry| Entry {
                file: Some(name),
                ..entry.migrated()
            }));
        }
        Ok(entries)
    }

    fn outbox_names(&self, session: Option<&SessionId>) -> Result<Vec<String>> {
        let ending = session.map_or_else(String::new, session_name) + ".json";
        let mut names = Vec::new();
        for layer in self.layers() {
            names.extend(disk::names(&layer.join("outbox"))?);
        }
        names.retain(|name| name.ends_with(&ending));
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    /// Writes `entry` durably. A new one goes last, whatever the clock says.
    pub fn enqueue(&self, entry: &mut Entry) -> Result<()> {
        let name = match entry.file.clone() {
            Some(name) => name,
            None => {
                let last = self
                    .outbox_names(None)?
                    .pop()
                    .and_then(|name| name.split_once('-')?.0.parse::<u64>().ok());
                let place = last.map_or(1, |last| last.saturating_add(1));
                format!(
                    "{place:012}-{}-{}.json",
                    entry.id,
                    session_name(entry.session())
                )
            }
        };
        let path = format!("outbox/{name}");
        // A release that knows only format 1 would ignore `given`, and deliver to the wrong issue.
        // It would also ignore drops and code, and take rules for damage.
        let format = if entry.given.is_none()
            && entry.delta.fits_format_1()
            && entry.seen.code.sent.is_none()
        {
            1
        } else {
            2
        };
        let written = self.write_as(format, &path, entry, Durability::Durable);
        if written.is_err() && entry.file.is_none() {
            // The file may exist without being flushed. Remove it, so that the user is not told
            // that the notes are kept.
            let _ = disk::remove(&self.path(&path));
        }
        written?;
        entry.file = Some(name);
        self.update_witness();
        Ok(())
    }

    pub fn dequeue(&self, entry: &Entry) -> Result<()> {
        if let Some(name) = &entry.file {
            disk::remove(&self.path("outbox").join(name))?;
            self.update_witness();
        }
        Ok(())
    }

    /// Returns the entries that were damaged and set aside. Their notes were never delivered.
    pub fn damaged_entries(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for folder in self.layers().map(|layer| layer.join(DAMAGED)) {
            let names = disk::names(&folder)?.into_iter();
            let entries = names.filter(|name| name.contains("-ckpt_"));
            files.extend(entries.map(|name| folder.join(name)));
        }
        Ok(files)
    }

    /// Whether `entry` is in the read-only store beneath an overlay.
    pub fn is_out_of_reach(&self, entry: &Entry) -> bool {
        let beneath = self.beneath.as_ref().zip(entry.file.as_ref());
        beneath.is_some_and(|(store, name)| store.join("outbox").join(name).exists())
    }

    /// Takes the right to deliver a session's entries.
    pub fn lock_delivery(&self, session: &SessionId, deadline: Deadline) -> Result<Lock> {
        self.lock(&format!("deliver-{}", session_name(session)), deadline)
    }
}
