//! Feeds a client's transcript into the trace.
//!
//! The formats are private to the clients and change often, so a reader takes what
//! it knows from each line and passes over the rest: a record that it cannot read
//! costs that record only.

mod claude;
mod codex;
mod cursor;
mod gemini;
mod json;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Client;
use super::trace::{Trace, digest};
use crate::system::clock::Deadline;
use cursor::ReadPosition;

/// A session may switch files and come back, as Gemini CLI does when it resumes.
const MAX_FILES: usize = 3;

/// How far each of a session's transcripts has been read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress(
    /// By a digest of the path, which would give the home folder away. Newest last.
    Vec<(u64, ReadPosition)>,
);

impl Progress {
    pub fn shares_a_file_with(&self, other: &Self) -> bool {
        self.0
            .iter()
            .any(|(file, _)| other.0.iter().any(|(other, _)| file == other))
    }

    /// Adds to `trace` what `path` has gained. What `deadline` cuts off is read next time.
    pub fn read(
        &mut self,
        client: Client,
        path: &Path,
        trace: &mut Trace,
        deadline: Deadline,
    ) -> io::Result<()> {
        let key = digest(path);
        let known = self.0.iter().position(|(file, _)| *file == key);
        let mut cursor = known.map(|at| self.0[at].1).unwrap_or_default();
        cursor.advance(path, deadline, |line| read_line(client, line, trace))?;
        if let Some(at) = known.or((self.0.len() == MAX_FILES).then_some(0)) {
            self.0.remove(at);
        }
        self.0.push((key, cursor));
        Ok(())
    }
}

pub fn read_line(client: Client, line: &[u8], trace: &mut Trace) {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    match client {
        Client::Claude => claude::read(line, trace),
        Client::Codex => codex::read(line, trace),
        Client::Gemini => gemini::read(line, trace),
    };
}
