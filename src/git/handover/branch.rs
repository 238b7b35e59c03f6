//! Chooses the branch or worktree that handed-over work goes to, and moves HEAD there.
//!
//! A branch is moved only if the parcel has all of its commits, so none can be lost.

use std::path::Path;

use super::plumbing::Plumbing;
use super::{Arrival, OwnCommits};
use crate::error::{Error, Kind, Result};
use crate::git::Workspace;
use crate::system::clock::Deadline;
use crate::text::count;

/// Where HEAD will be.
#[derive(Debug, Clone)]
pub struct HeadTarget {
    /// `None` is a detached HEAD.
    pub branch: Option<String>,
    /// `None` is before the first commit.
    pub commit: Option<String>,
    /// The branch's commit today, if it exists.
    old_tip: Option<String>,
    /// Whether the branch has gone on from the parcel, and is taken as it stands.
    pub is_beyond: bool,
}

/// Fails unless git would take `name` for a branch, and for nothing else.
pub fn check_name(name: &str) -> Result<()> {
    if name != "HEAD"
        && !name.starts_with('-')
        && git2::Reference::is_valid_name(&format!("refs/heads/{name}"))
    {
        return Ok(());
    }
    let message = format!("`{name}` cannot be the name of a branch");
    Err(Error::new(
        Kind::Usage,
        message,
        "give another with `--branch`",
    ))
}

impl Workspace {
    /// Returns the ref of a branch that the user has named.
    pub fn branch_ref(name: &str) -> Result<String> {
        check_name(name).map(|()| format!("refs/heads/{name}"))
    }

    pub fn branch_tip(&self, name: &str) -> Option<String> {
        self.resolve(&format!("refs/heads/{name}"), self.deadline_with_grace())
    }

    /// Makes `folder` a new worktree at `commit` or HEAD.
    pub fn add_worktree(
        &self,
        folder: &Path,
        commit: Option<&str>,
        deadline: Deadline,
    ) -> Result<()> {
        let folder =
            std::path::absolute(folder).map_err(|cause| Error::io("create", folder, &cause))?;
        let git = Plumbing::new(self, deadline);
        let mut add = git.command(&["worktree", "add", "--quiet", "--detach"]);
        git.run(add.arg(folder).arg(commit.unwrap_or("HEAD")), &[])
            .map(drop)
    }
}

impl Plumbing<'_> {
    pub(super) fn choose_target(&self, arrival: &Arrival<'_>) -> Result<HeadTarget> {
        let commit = arrival.parcel.base.clone();
        let Some(wanted) = arrival.branch.or(arrival.parcel.branch.as_deref()) else {
            return Ok(HeadTarget {
                branch: None,
                commit,
                old_tip: None,
                is_beyond: false,
            });
        };
        check_name(wanted)?;
        let current = self.workspace.branch_by(self.deadline);
        // Git lets only one worktree have a branch, so another name is as good.
        let second_choice = arrival.second_choice.map(str::to_owned);
        let numbered = (2..).map(|number| format!("{wanted}-{number}"));
        let mut others = second_choice.into_iter().chain(numbered);
        let mut name = wanted.to_owned();
        loop {
            let old_tip = self.workspace.branch_tip(&name);
            if current.as_ref() == Some(&name)
                || !self.is_checked_out(&format!("refs/heads/{name}"))?
            {
                // After `handoff --branch`, the parcel itself may be the branch's tip.
                let own_commits =
                    self.commits_beyond(old_tip.as_deref(), Some(&arrival.parcel.hash))?;
                let keeps = match arrival.own_commits {
                    OwnCommits::Refuse => false,
                    OwnCommits::KeepIfOnTop => {
                        self.commits_beyond(commit.as_deref(), old_tip.as_deref())? == 0
                    }
                    OwnCommits::Keep => true,
                };
                let is_beyond = own_commits > 0 && keeps && name == wanted;
                if own_commits == 0 || is_beyond {
                    let commit = if is_beyond { old_tip.clone() } else { commit };
                    return Ok(HeadTarget {
                        branch: Some(name),
                        commit,
                        old_tip,
                        is_beyond,
                    });
                }
                if name == wanted && !arrival.may_rename {
                    return Err(Error::new(
                        Kind::Failure,
                        format!(
                            "branch {name} has {} here that the handed-over work lacks",
                            count(own_commits, "commit")
                        ),
                        "put that work on another branch with `--branch NAME`, or in another folder with `--worktree DIR`",
                    ));
                }
            }
            name = others.next().unwrap_or_default();
        }
    }

    fn is_checked_out(&self, reference: &str) -> Result<bool> {
        let worktrees = self.text(&["worktree", "list", "--porcelain"])?;
        Ok(worktrees
            .lines()
            .any(|line| line.strip_prefix("branch ") == Some(reference)))
    }

    fn commits_beyond(&self, tip: Option<&str>, base: Option<&str>) -> Result<usize> {
        let Some(tip) = tip.filter(|tip| Some(*tip) != base) else {
            return Ok(0);
        };
        let args = [
            &["rev-list", "--count", tip, "--not"],
            base.as_slice(),
            &["--"],
        ]
        .concat();
        Ok(self.text(&args)?.parse().unwrap_or(1))
    }

    /// Fails if leaving a detached HEAD would leave commits that nothing else has.
    pub(super) fn check_nothing_is_left(&self, target: &HeadTarget) -> Result<()> {
        if self.workspace.branch_by(self.deadline).is_some() {
            return Ok(());
        }
        let others = [
            "rev-list",
            "-1",
            "HEAD",
            "--not",
            "--branches",
            "--remotes",
            "--tags",
        ];
        if self
            .text(&[&others, target.commit.as_deref().as_slice(), &["--"]].concat())?
            .is_empty()
        {
            return Ok(());
        }
        Err(Error::new(
            Kind::Failure,
            "HEAD is detached, with commits that no branch has",
            "keep them with `git branch NAME`, or use another folder with `--worktree DIR`",
        ))
    }

    /// Creates or fast-forwards the branch, unless it is checked out. No file depends on it yet.
    pub(super) fn prepare_branch(&self, target: &HeadTarget) -> Result<()> {
        let (Some(name), Some(commit)) = (&target.branch, &target.commit) else {
            return Ok(());
        };
        if target.branch == self.workspace.branch_by(self.deadline)
            || target.old_tip == target.commit
        {
            return Ok(());
        }
        // Unlike `update-ref`, this refuses a branch that another worktree is rebasing.
        self.text(&["branch", "--force", "--no-track", name, commit])?;
        if target.old_tip.is_none() {
            // It says no if `origin` has no such branch.
            self.answer(&[
                "branch",
                &format!("--set-upstream-to=refs/remotes/origin/{name}"),
                name,
            ])?;
        }
        Ok(())
    }

    pub(super) fn move_head(&self, target: &HeadTarget) -> Result<()> {
        const REASON: &str = "ckpt-issue resume";
        let is_current = target.branch == self.workspace.branch_by(self.deadline);
        match (&target.branch, &target.commit) {
            (Some(name), _) if !is_current => {
                self.text(&[
                    "symbolic-ref",
                    "-m",
                    REASON,
                    "HEAD",
                    &format!("refs/heads/{name}"),
                ])?;
            }
            (Some(_), Some(commit)) if target.old_tip != target.commit => {
                let old = target.old_tip.as_deref().unwrap_or_default();
                self.text(&["update-ref", "-m", REASON, "HEAD", commit, old])?;
            }
            (None, Some(commit)) => {
                self.text(&["update-ref", "-m", REASON, "--no-deref", "HEAD", commit])?;
            }
            _ => {}
        }
        Ok(())
    }
}
