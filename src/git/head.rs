//! Branches, HEAD, and the operation that git is in the middle of.

use std::fs;

use super::Workspace;
use crate::error::{Error, Kind, Result};
use crate::system::clock::Deadline;

/// A git command that has stopped half-way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Operation {
    pub command: &'static str,
    pub remark: &'static str,
}

/// What each operation leaves in the git directory. A rebase can stop inside a
/// merge or a pick, so it comes first.
const OPERATIONS: [(&str, &str, &str); 6] = [
    ("rebase-merge", "rebase", "rebasing"),
    ("rebase-apply/applying", "am", "applying patches"),
    ("rebase-apply", "rebase", "rebasing"),
    ("MERGE_HEAD", "merge", "merging"),
    ("CHERRY_PICK_HEAD", "cherry-pick", "cherry-picking"),
    ("REVERT_HEAD", "revert", "reverting"),
];

impl Workspace {
    /// Returns the checked-out branch; during a rebase, the one being rebased.
    pub fn branch(&self) -> Option<String> {
        self.branch_by(self.deadline_with_grace())
    }

    pub(super) fn branch_by(&self, deadline: Deadline) -> Option<String> {
        let git_dir = &self.layout()?.git_dir;
        let rebased = |folder| fs::read_to_string(git_dir.join(folder).join("head-name")).ok();
        let name = self
            .symbolic_target("HEAD", deadline)
            .or_else(|| rebased("rebase-merge"))
            .or_else(|| rebased("rebase-apply"))?;
        let branch = name.trim_ascii_end().strip_prefix("refs/heads/")?;
        Some(branch.to_owned())
    }

    /// Returns the branch that `origin/HEAD` names, or else the likeliest one.
    pub fn default_branch(&self) -> Option<String> {
        const ORIGIN: &str = "refs/remotes/origin/";
        self.layout()?;
        let deadline = self.deadline_with_grace();
        if let Some(target) = self.symbolic_target(&format!("{ORIGIN}HEAD"), deadline) {
            return target.strip_prefix(ORIGIN).map(str::to_owned);
        }
        let exists = |name: &&str| {
            ["refs/heads/", ORIGIN]
                .iter()
                .any(|folder| self.resolve(&format!("{folder}{name}"), deadline).is_some())
        };
        let configured = self.setting("init.defaultBranch");
        let mut likely = (configured.as_deref().into_iter()).chain(["main", "master", "trunk"]);
        match likely.find(exists) {
            Some(name) => Some(name.to_owned()),
            // The first commit's branch will be the only one.
            None if self.resolve("HEAD", deadline).is_none() => self.branch_by(deadline),
            None => None,
        }
    }

    /// Fails without a work tree, or in the middle of a merge or rebase, whose state is in no commit.
    pub(super) fn require_no_operation(&self, deadline: Deadline) -> Result<()> {
        if !self.has_work_tree() {
            return Err(Error::new(
                Kind::Failure,
                "there is no git work tree here",
                "run the command in one",
            ));
        }
        let Some(operation) = self.operation(deadline) else {
            return Ok(());
        };
        let command = operation.command;
        let hint = format!("finish it with `git {command} --continue`, or abort it");
        Err(Error::new(
            Kind::Failure,
            format!("`git {command}` is under way"),
            hint,
        ))
    }

    pub(super) fn operation(&self, deadline: Deadline) -> Option<Operation> {
        let layout = self.layout()?;
        let reftable = layout.library.is_none() && layout.git_dir.join("reftable").is_dir();
        let is_there = |marker: &str| {
            layout.git_dir.join(marker).exists()
                || (reftable
                    && marker.ends_with("_HEAD")
                    && self.resolve(marker, deadline).is_some())
        };
        let (_, command, remark) = OPERATIONS.iter().find(|(marker, ..)| is_there(marker))?;
        Some(Operation { command, remark })
    }

    /// Returns the full hash that the reference `name` leads to.
    pub(super) fn resolve(&self, name: &str, deadline: Deadline) -> Option<String> {
        match self.library() {
            Some(repository) => Some(repository.refname_to_id(name).ok()?.to_string()),
            None => self.ask(&["rev-parse", "--quiet", "--verify", name], deadline),
        }
    }

    /// Returns the hash of the tree with no files, which stands for HEAD before the first commit.
    pub(super) fn empty_tree(&self, deadline: Deadline) -> Option<String> {
        self.ask(&["hash-object", "-t", "tree", "--stdin"], deadline)
    }

    fn symbolic_target(&self, name: &str, deadline: Deadline) -> Option<String> {
        let Some(repository) = self.library() else {
            return self.ask(&["symbolic-ref", "--quiet", name], deadline);
        };
        let reference = repository.find_reference(name).ok()?;
        Some(String::from_utf8_lossy(reference.symbolic_target_bytes()?).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use crate::git::fixture::{Repo, Storage};

    #[rstest]
    fn the_default_branch_is_origins_or_else_a_usual_name(
        #[values(Storage::Files, Storage::Sha256)] format: Storage,
    ) {
        let repo = Repo::with(format);
        let default = || repo.open().default_branch();
        repo.git(&["checkout", "-b", "first"]);
        assert_eq!(default().as_deref(), Some("first"));

        repo.commit("a.txt", "First");
        assert_eq!(default(), None);

        repo.git(&["branch", "master"]);
        assert_eq!(default().as_deref(), Some("master"));

        let stable = "refs/remotes/origin/release/stable";
        repo.git(&["update-ref", stable, "HEAD"]);
        repo.git(&["symbolic-ref", "refs/remotes/origin/HEAD", stable]);
        assert_eq!(default().as_deref(), Some("release/stable"));
    }
}
