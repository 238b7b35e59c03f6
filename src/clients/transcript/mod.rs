//! Reads a client's transcript as events.
//!
//! The formats are private to the clients and change often, so each client reads what
//! it recognises in a record and skips the rest. Many of their functions return `Option<()>`
//! only so that `?` can skip a record that lacks a field; callers may ignore that result.

mod event;
pub(super) mod json;
pub(super) mod markup;
mod position;
mod read_ahead;
#[cfg(test)]
pub(super) mod testing;
pub(super) mod tools;

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Client;
use crate::system::clock::Deadline;
use crate::text::quick_hash;
use position::{ReadPosition, ReadStep};

pub use event::{CallEnd, EventSink, Rewind, Route, ToolUse, TranscriptEvent, UserInput};
pub use tools::patched_files;

/// A session may switch to another file and back, as some clients do when they resume.
const MAX_FILES: usize = 3;

/// How far each of a session's transcripts has been read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TranscriptProgress(
    /// Keyed by a digest of the path, as the path would reveal the home folder. Newest last.
    Vec<(u64, ReadPosition)>,
);

impl TranscriptProgress {
    pub fn shares_a_file_with(&self, other: &Self) -> bool {
        self.0
            .iter()
            .any(|(file, _)| other.0.iter().any(|(other, _)| file == other))
    }

    /// Gives `sink` the new events of `path`. What `deadline` cuts off is read next time.
    pub fn read(
        &mut self,
        client: &dyn Client,
        path: &Path,
        deadline: Deadline,
        sink: EventSink<'_>,
    ) -> io::Result<()> {
        let key = quick_hash(path);
        let known = self.0.iter().position(|(file, _)| *file == key);
        let mut position = known.map(|at| self.0[at].1).unwrap_or_default();
        position.advance(path, deadline, |step| match step {
            ReadStep::Start => sink(TranscriptEvent::Restart),
            ReadStep::Line(line) => read_line(client, line, sink),
        })?;
        if let Some(at) = known {
            self.0.remove(at);
        } else if self.0.len() == MAX_FILES {
            self.0.remove(0);
        }
        self.0.push((key, position));
        Ok(())
    }
}

pub fn read_line(client: &dyn Client, line: &[u8], sink: EventSink<'_>) {
    let record = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    client.read_record(record, sink);
}
