//! Files as git's trees and index have them: a path of bytes, a mode and a hash.

use std::collections::BTreeMap;

use super::plumbing::{Plumbing, as_text};
use crate::error::Result;

/// From the root, with `/`. It need not be UTF-8.
pub type GitPath = Vec<u8>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    pub mode: String,
    pub hash: String,
}

/// A path's state in one tree. `None` is absent.
pub type FileVersion = Option<Blob>;

pub type FileVersions = BTreeMap<GitPath, FileVersion>;

/// The mode of a submodule's commit.
pub const SUBMODULE: &str = "160000";

impl Blob {
    pub fn parse(mode: &str, hash: &str) -> FileVersion {
        (mode != "000000").then(|| Self {
            mode: mode.to_owned(),
            hash: hash.to_owned(),
        })
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }
}

/// One line of a raw diff.
#[derive(Debug, Clone)]
pub struct Difference {
    /// The commit that made it, if git was asked about commits.
    pub commit: String,
    pub path: GitPath,
    /// One for each parent.
    pub old: Vec<FileVersion>,
    pub new: FileVersion,
}

impl Plumbing<'_> {
    /// Runs `diff-tree` or `diff-index`.
    pub fn differences(
        &self,
        command: &str,
        args: &[&str],
        input: &[u8],
    ) -> Result<Vec<Difference>> {
        let options = [
            command,
            "--raw",
            "-r",
            "-z",
            "--no-abbrev",
            "--ignore-submodules=none",
        ];
        Ok(read_raw_diff(
            &self.bytes(&[&options, args].concat(), input)?,
        ))
    }

    /// Gives paths of the index these versions.
    pub fn set_entries(&self, entries: &FileVersions, hash_length: usize) -> Result<()> {
        // Removals go first, as a file may take the place of a folder.
        let (added, removed): (Vec<_>, Vec<_>) =
            entries.iter().partition(|(_, version)| version.is_some());
        let mut input = Vec::new();
        for (path, version) in removed.into_iter().chain(added) {
            let entry = match version {
                Some(Blob { mode, hash }) => format!("{mode} {hash}\t"),
                None => format!("0 {}\t", "0".repeat(hash_length)),
            };
            input.extend([entry.as_bytes(), path, b"\0"].concat());
        }
        if !input.is_empty() {
            self.bytes(&["update-index", "-z", "--index-info"], &input)?;
        }
        Ok(())
    }

    /// Takes these paths from the work tree into the index.
    pub fn add<'p>(
        &self,
        options: &[&str],
        paths: impl Iterator<Item = &'p GitPath>,
    ) -> Result<()> {
        let input: Vec<u8> = paths
            .flat_map(|path| path.iter().copied().chain([0]))
            .collect();
        if !input.is_empty() {
            // A line end that git would change is no reason to leave a file behind.
            let update = [
                "-c",
                "core.safecrlf=false",
                "update-index",
                "--add",
                "--remove",
                "--replace",
            ];
            self.bytes(&[&update, options, &["-z", "--stdin"]].concat(), &input)?;
        }
        Ok(())
    }

    pub fn entries(&self) -> Result<BTreeMap<GitPath, Blob>> {
        let entry = |record: &[u8]| {
            let (head, path) = record.split_at(record.iter().position(|&byte| byte == b'\t')?);
            let mut fields = str::from_utf8(head).ok()?.split(' ');
            Some((
                path[1..].to_vec(),
                Blob::parse(fields.next()?, fields.next()?)?,
            ))
        };
        let listed = self.bytes(&["ls-files", "--stage", "-z"], &[])?;
        Ok(listed.split(|&byte| byte == 0).filter_map(entry).collect())
    }
}

/// Each entry is `:MODE MODE HASH HASH STATUS` and a path, with one more colon, mode and hash for
/// each further parent. A rename has its old path first. Any other record names a commit.
fn read_raw_diff(output: &[u8]) -> Vec<Difference> {
    let (mut differences, mut commit) = (Vec::new(), String::new());
    let mut records = output.split(|&byte| byte == 0);
    while let Some(record) = records.next() {
        let record = as_text(record);
        if !record.starts_with(':') {
            commit = record;
            continue;
        }
        let mut fields: Vec<_> = record.trim_start_matches(':').split(' ').collect();
        let status = fields.pop().unwrap_or_default();
        let (modes, hashes) = fields.split_at(fields.len() / 2);
        let mut old: Vec<_> = modes
            .iter()
            .zip(hashes)
            .map(|(mode, hash)| Blob::parse(mode, hash))
            .collect();
        let new = old.pop().flatten();
        let has_old_path = old.len() == 1 && status.starts_with(['R', 'C']);
        if let Some(path) = records.nth(usize::from(has_old_path)) {
            differences.push(Difference {
                commit: commit.clone(),
                path: path.to_vec(),
                old,
                new,
            });
        }
    }
    differences
}

/// Returns the folders above `path`, the outermost first.
pub fn folders_of(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|end| &path[..end])
}

pub fn shown(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}
