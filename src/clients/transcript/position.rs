//! Reads the lines that a file has gained, in bounded memory.
//!
//! A transcript grows to hundreds of megabytes and hooks run on every turn, so each
//! run starts where the last one stopped. A digest of the bytes at both ends of the
//! part already read tells a file that grew from one that was replaced.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::read_ahead::ReadAhead;
use crate::system::clock::Deadline;
use crate::text::quick_hash;

/// Small enough to stay in the processor's cache between the read and the scans.
const CHUNK: usize = 256 * 1024;
/// Larger, because handing a chunk back wakes the other thread, which is slow.
const CHUNK_AHEAD: usize = 1024 * 1024;
/// With more unread bytes than this, a second thread reads ahead.
const WORTH_A_THREAD: u64 = 4 * 1024 * 1024;
/// A longer record is an embedded image or file, and is skipped.
const MAX_LINE: usize = 16 * 1024 * 1024;
/// How many bytes at each end identify the part already read.
const EDGE: u64 = 512;

/// How far a file has been read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadPosition {
    offset: u64,
    /// A digest of the first and the last [`EDGE`] bytes before `offset`.
    edges: u64,
}

pub enum ReadStep<'a> {
    /// The lines that follow are the first of the file.
    Start,
    Line(&'a [u8]),
}

impl ReadPosition {
    /// Calls `visit` with each new whole line of `path`, until its end or `deadline`.
    pub fn advance(
        &mut self,
        path: &Path,
        deadline: Deadline,
        mut visit: impl FnMut(ReadStep<'_>),
    ) -> io::Result<()> {
        // Opening a pipe would wait for a writer.
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut file = File::open(path)?;
        if metadata.len() < self.offset || edges(&mut file, self.offset)? != self.edges {
            self.offset = 0;
        } else if metadata.len() == self.offset {
            return Ok(());
        }
        if self.offset == 0 {
            visit(ReadStep::Start);
        }
        let visit = |line: &[u8]| visit(ReadStep::Line(line));
        // A handle of its own, as reading ahead may go on after the deadline.
        let mut unread = File::open(path)?;
        unread.seek(SeekFrom::Start(self.offset))?;
        self.offset += if metadata.len() - self.offset > WORTH_A_THREAD {
            lines(ReadAhead::start(unread, CHUNK_AHEAD)?, deadline, visit)?
        } else {
            lines(BufReader::with_capacity(CHUNK, unread), deadline, visit)?
        };
        self.edges = edges(&mut file, self.offset)?;
        Ok(())
    }
}

fn edges(file: &mut File, end: u64) -> io::Result<u64> {
    let length = EDGE.min(end);
    let mut bytes = Vec::with_capacity(2 * EDGE as usize);
    for start in [0, end - length] {
        file.seek(SeekFrom::Start(start))?;
        file.take(length).read_to_end(&mut bytes)?;
    }
    Ok(quick_hash(bytes))
}

/// Visits each line, and returns how many bytes need not be read again.
fn lines(
    mut reader: impl BufRead,
    deadline: Deadline,
    mut visit: impl FnMut(&[u8]),
) -> io::Result<u64> {
    let (mut read, mut done) = (0, 0);
    // Only a line that spans chunks is copied.
    let mut partial = Vec::new();
    while !deadline.left().is_zero() {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            // A last line with no line end is whole if it parses.
            if partial.ends_with(b"}") && serde_json::from_slice::<IgnoredAny>(&partial).is_ok() {
                visit(&partial);
                done = read;
            }
            break;
        }
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            if partial.is_empty() {
                visit(&chunk[start..end]);
            } else if partial.len() <= MAX_LINE {
                partial.extend_from_slice(&chunk[..end]);
                visit(&partial);
            }
            partial.clear();
            start = end + 1;
            done = read + start as u64;
        }
        if partial.len() <= MAX_LINE {
            partial.extend_from_slice(&chunk[start..]);
        }
        let length = chunk.len();
        read += length as u64;
        reader.consume(length);
    }
    Ok(done)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Writes each version of a file in turn, and returns the lines that were new in it.
    fn new_lines(versions: &[&str]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("transcript");
        let mut position = ReadPosition::default();
        let read = |version: &&str| {
            std::fs::write(&path, version).unwrap();
            let mut seen = Vec::new();
            let visit = |step: ReadStep<'_>| {
                seen.push(match step {
                    ReadStep::Start => "start".to_owned(),
                    ReadStep::Line(line) => String::from_utf8_lossy(line).into_owned(),
                })
            };
            position
                .advance(&path, Deadline::after(Duration::from_secs(60)), visit)
                .unwrap();
            seen.join("|")
        };
        versions.iter().map(read).collect()
    }

    #[test]
    fn each_line_is_read_once() {
        assert_eq!(
            new_lines(&["a\nb\n", "a\nb\n", "a\nb\nc\n"]),
            ["start|a|b", "", "c"]
        );
    }

    #[test]
    fn a_half_written_line_waits_for_its_end() {
        assert_eq!(
            new_lines(&["a\n{\"k\":{}", "a\n{\"k\":{}}", "a\n{\"k\":{}}"]),
            ["start|a", "{\"k\":{}}", ""]
        );
    }

    #[test]
    fn a_rewritten_file_is_read_from_its_start() {
        assert_eq!(
            new_lines(&["a\nb\n", "x\ny\n", "x\nz\nw\n", "q\n"]),
            ["start|a|b", "start|x|y", "start|x|z|w", "start|q"]
        );
    }

    #[test]
    fn a_long_line_is_joined_and_an_oversized_one_skipped() {
        let (long, oversized) = ("l".repeat(2 * CHUNK), "o".repeat(MAX_LINE + 2 * CHUNK));
        assert!(
            new_lines(&[&format!("a\n{long}\n{oversized}\nb\n")]) == [format!("start|a|{long}|b")]
        );
    }

    #[test]
    fn nothing_is_read_after_the_deadline() {
        let done = lines(&b"a\n"[..], Deadline::after(Duration::ZERO), |_| {
            panic!("read a line")
        });
        assert_eq!(done.unwrap(), 0);
    }
}
