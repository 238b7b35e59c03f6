//! The commit that carries a work tree, and what its message says.
//!
//! ```text
//! HEAD ◄─ the index, if anything is staged ◄─ the files
//! ```
//!
//! A checkpoint records the last commit's hash, which vouches for all the rest.

use serde::{Deserialize, Serialize};

use super::plumbing::{Plumbing, as_text};
use crate::error::{Error, Kind, Result};
use crate::git::Workspace;
use crate::model::{CODE_REFS, IssueId, LeftOut, is_hash};
use crate::system::clock::Deadline;

const SUBJECT: &str = "Uncommitted work, handed over by ckpt-issue [skip ci]";

/// Its fields but `hash` are the JSON in the commit's message. Readers skip those that they do not know.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parcel {
    #[serde(skip)]
    pub hash: String,
    /// The sender's HEAD, unless there was no commit yet.
    pub base: Option<String>,
    pub branch: Option<String>,
    /// The commit that holds the index, if anything was staged.
    pub(super) staged: Option<String>,
    /// Whether the index or the files differ from `base`.
    pub has_changes: bool,
    /// The earlier parcels that the sender had taken in.
    pub after: Vec<String>,
    /// Of the ignored files, only those that git has had. The others' very names may be private.
    pub left_out: Vec<LeftOut>,
}

impl Parcel {
    /// Stands for a commit with no changes on top.
    pub fn of_commit(commit: String, branch: Option<String>) -> Self {
        Self {
            base: Some(commit.clone()),
            hash: commit,
            branch,
            ..Self::default()
        }
    }

    pub(super) fn message(&self) -> String {
        let fields = serde_json::to_string(self).expect("a parcel's keys are strings");
        format!("{SUBJECT}\n\n{fields}\n")
    }

    /// Returns the commit that holds the sender's index.
    pub(super) fn index(&self) -> Option<&str> {
        self.staged.as_deref().or(self.base.as_deref())
    }

    /// Returns the ref that keeps it for `issue`. Each parcel has its own, so none is ever overwritten.
    pub fn reference(hash: &str, issue: &IssueId) -> String {
        format!("{}{}", Self::folder(issue), hash.get(..12).unwrap_or(hash))
    }

    /// Returns the start of the refs of `issue`. Git refuses some names with dots.
    pub fn folder(issue: &IssueId) -> String {
        format!("{CODE_REFS}{}/", issue.as_str().replace('.', "_"))
    }
}

impl Workspace {
    /// Returns the parcel with this hash, if the repository has it.
    pub fn parcel(&self, hash: &str, deadline: Deadline) -> Result<Option<Parcel>> {
        let Some(hash) = self.whole_commit(hash, deadline)? else {
            return Ok(None);
        };
        let commit =
            as_text(&Plumbing::new(self, deadline).bytes(&["cat-file", "commit", &hash], &[])?);
        let parcel = commit
            .lines()
            .next_back()
            .and_then(|line| serde_json::from_str::<Parcel>(line).ok());
        let is_sound = |parcel: &Parcel| {
            let mut hashes = parcel
                .base
                .iter()
                .chain(&parcel.staged)
                .chain(&parcel.after);
            hashes.all(|hash| is_hash(hash, 40))
        };
        match parcel.filter(is_sound) {
            Some(parcel) => Ok(Some(Parcel { hash, ..parcel })),
            None => Err(Error::new(
                Kind::Failure,
                format!("commit {hash} was not made by `ckpt-issue handoff`"),
                "hand the work over again, or add `--no-code`",
            )),
        }
    }

    /// Returns the full hash of a commit, if the repository has it with all that it needs. A fetch
    /// that was cut short can leave a commit without its files.
    pub fn whole_commit(&self, hash: &str, deadline: Deadline) -> Result<Option<String>> {
        if !is_hash(hash, 4) {
            return Ok(None);
        }
        let git = Plumbing::new(self, deadline);
        let mut look_up = git.command(&[
            "rev-parse",
            "--quiet",
            "--verify",
            &format!("{hash}^{{commit}}"),
        ]);
        // A partial clone would fetch it here, with nobody to type a password.
        look_up.env("GIT_ALLOW_PROTOCOL", "none");
        let found = git.run(&mut look_up, &[]).map(|output| as_text(&output));
        // A branch or tag whose name looks like a hash would win over the commit.
        let Some(full) = found.ok().filter(|full| full.starts_with(hash)) else {
            return Ok(None);
        };
        let walk = [
            "rev-list",
            "--objects",
            "--quiet",
            "--missing=allow-promisor",
            &full,
            "--not",
            "--all",
        ];
        Ok(git.answer(&walk)?.map(|_| full.clone()))
    }

    /// Keeps a parcel from git's garbage collection, and removes the refs in `stale`.
    pub fn keep_parcel(
        &self,
        hash: &str,
        issue: &IssueId,
        stale: &[String],
        deadline: Deadline,
    ) -> Result<()> {
        let reference = Parcel::reference(hash, issue);
        let mut commands = format!("update {reference} {hash}\n");
        let stale = stale.iter().filter(|old| **old != reference);
        commands.extend(stale.map(|old| format!("delete {old}\n")));
        Plumbing::new(self, deadline)
            .bytes(&["update-ref", "--stdin"], commands.as_bytes())
            .map(drop)
    }

    /// Removes this repository's refs to the parcels of `issue`.
    pub fn forget_parcels(&self, issue: &IssueId, deadline: Deadline) -> Result<()> {
        let git = Plumbing::new(self, deadline);
        let commands = git.bytes(
            &[
                "for-each-ref",
                "--format=delete %(refname)",
                &Parcel::folder(issue),
            ],
            &[],
        )?;
        git.bytes(&["update-ref", "--stdin"], &commands).map(drop)
    }
}
