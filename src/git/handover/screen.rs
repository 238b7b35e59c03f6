//! Looks through commits for what must not be pushed: a new secret, or a very large file.

use super::Parcel;
use super::plumbing::{Plumbing, as_text};
use super::tree::{Difference, GitPath, shown};
use crate::error::{Error, Kind, Result};
use crate::git::Workspace;
use crate::model::LeftOutReason;
use crate::redact::{Redactor, Secret};
use crate::system::clock::Deadline;

/// The largest file that travels, in bytes.
pub const MAX_FILE: u64 = 10_000_000;
/// How many bytes of objects are in memory at once, give or take one file.
const BATCH: u64 = 32_000_000;

/// A file that must not be pushed.
pub struct UnfitFile {
    commit: String,
    pub path: GitPath,
    pub reason: LeftOutReason,
    secret: Option<Secret>,
}

impl Workspace {
    /// Counts the commits below `parcel` that `origin` lacks. Fails if one must not be pushed.
    pub fn screen_commits(
        &self,
        parcel: &Parcel,
        redactor: &Redactor,
        deadline: Deadline,
    ) -> Result<usize> {
        let Some(base) = &parcel.base else {
            return Ok(0);
        };
        let git = Plumbing::new(self, deadline);
        let listed = git.text(&["rev-list", base, "--not", "--remotes=origin", "--"])?;
        let commits: Vec<_> = listed.lines().map(str::to_owned).collect();
        let refuse = |commit: &str, problem: String| {
            let message = format!(
                "unpushed commit {} {problem}",
                commit.get(..12).unwrap_or(commit)
            );
            let hint = "take that out of the commit, or if it is harmless push the branch yourself";
            Err(Error::new(
                Kind::Failure,
                redactor.mask(&message).text,
                hint,
            ))
        };
        if let Some(file) = git.screen_files(&commits, redactor)?.first() {
            let place = file
                .secret
                .map(|Secret { kind, line }| format!(" ({kind}, line {line})"));
            let (path, place) = (shown(&file.path), place.unwrap_or_default());
            return refuse(
                &file.commit,
                format!("has {path}, which {}{place}", file.reason),
            );
        }
        let hashes: Vec<_> = commits.iter().map(String::as_str).collect();
        for (hash, object) in hashes.iter().zip(git.contents(&hashes)?) {
            let object = as_text(&object);
            let message = object.split_once("\n\n").map_or("", |(_, message)| message);
            if let Some(Secret { kind, .. }) = redactor.find_secrets(message).first() {
                return refuse(
                    hash,
                    format!("seems to have a secret in its message ({kind})"),
                );
            }
        }
        Ok(commits.len())
    }

    /// Counts the commits of HEAD that no remote has. With no remote, none could be pushed.
    pub fn unpushed_commits(&self, deadline: Deadline) -> usize {
        if self.layout().is_none() || self.remotes().is_empty() {
            return 0;
        }
        let count = self.ask(
            &["rev-list", "--count", "HEAD", "--not", "--remotes", "--"],
            deadline,
        );
        count.and_then(|count| count.parse().ok()).unwrap_or(0)
    }
}

impl Plumbing<'_> {
    /// Returns the unfit files among those that `commits` add or change.
    pub fn screen_files(&self, commits: &[String], redactor: &Redactor) -> Result<Vec<UnfitFile>> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        // With `-c`, a merge shows only what none of its parents has.
        let options = ["--stdin", "--root", "-c", "-M"];
        let differences = self.differences(
            "diff-tree",
            &options,
            (commits.join("\n") + "\n").as_bytes(),
        )?;
        let changed: Vec<_> = differences
            .iter()
            .filter_map(|file| Some((file, new_content(file)?)))
            .collect();
        let sizes = self.sizes(&changed.iter().map(|(_, hash)| *hash).collect::<Vec<_>>())?;
        let unfit = |file: &Difference, reason, secret| UnfitFile {
            commit: file.commit.clone(),
            path: file.path.clone(),
            reason,
            secret,
        };
        let mut found = Vec::new();
        let mut batches = vec![Vec::new()];
        let mut total = 0;
        for (&(file, hash), size) in changed.iter().zip(sizes) {
            if size > MAX_FILE {
                found.push(unfit(file, LeftOutReason::TooLarge, None));
                continue;
            }
            total += size;
            batches.resize(usize::try_from(total / BATCH).unwrap_or(0) + 1, Vec::new());
            if let Some(batch) = batches.last_mut() {
                batch.push((file, hash));
            }
        }
        for batch in batches {
            let (files, hashes): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            for (file, bytes) in files.into_iter().zip(self.contents(&hashes)?) {
                let earlier = || {
                    let old = file.old.iter().flatten().filter(|old| !old.is_submodule());
                    self.contents(&old.map(|old| old.hash.as_str()).collect::<Vec<_>>())
                };
                if let Some(secret) = redactor.new_secret(&shown(&file.path), &bytes, earlier)? {
                    found.push(unfit(file, LeftOutReason::Secret, Some(secret)));
                }
            }
        }
        Ok(found)
    }

    fn cat_file(&self, option: &str, hashes: &[&str]) -> Result<Vec<u8>> {
        if hashes.is_empty() {
            return Ok(Vec::new());
        }
        self.bytes(
            &["cat-file", "--buffer", option],
            (hashes.join("\n") + "\n").as_bytes(),
        )
    }

    fn sizes(&self, hashes: &[&str]) -> Result<Vec<u64>> {
        let sizes = as_text(&self.cat_file("--batch-check=%(objectsize)", hashes)?);
        sizes
            .lines()
            .map(|size| size.parse().map_err(|_| unreadable(size)))
            .collect()
    }

    fn contents(&self, hashes: &[&str]) -> Result<Vec<Vec<u8>>> {
        let output = self.cat_file("--batch=%(objectsize)", hashes)?;
        let mut rest = output.as_slice();
        let mut next = || {
            let (size, after) = rest.split_at(memchr::memchr(b'\n', rest)?);
            let (content, after) = after[1..].split_at_checked(as_text(size).parse().ok()?)?;
            rest = after.get(1..)?;
            Some(content.to_vec())
        };
        hashes
            .iter()
            .map(|hash| next().ok_or_else(|| unreadable(hash)))
            .collect()
    }
}

/// Returns the hash of a file's content, unless only its name or mode has changed.
fn new_content(file: &Difference) -> Option<&str> {
    let new = file.new.as_ref().filter(|new| !new.is_submodule())?;
    let is_new = file.old.iter().flatten().all(|old| old.hash != new.hash);
    is_new.then_some(&new.hash)
}

fn unreadable(object: &str) -> Error {
    Error::new(
        Kind::Failure,
        format!("git cannot read the object {object}"),
        "run `git fsck`",
    )
}
