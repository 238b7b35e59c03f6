//! Commits through `git`, so that the user's hooks and signing apply.

use std::io::{self, Read, Seek};
use std::process::Stdio;

use super::Workspace;
use super::status::Change;
use crate::error::{Error, Kind, Result};
use crate::system::child;
use crate::system::clock::Deadline;

/// How many of a failed commit's last lines the error carries.
const LAST_LINES: usize = 40;

/// What a commit would take and leave.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pending {
    /// What is staged, or else every changed tracked file.
    pub paths: Vec<String>,
    pub untracked: Vec<String>,
    staged: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Committed {
    /// Abbreviated as git does.
    pub hash: String,
    /// The untracked files that were left out.
    pub untracked: Vec<String>,
}

impl Workspace {
    /// Returns what [`commit`](Self::commit) would do, or the reason why it would refuse.
    pub fn pending(&self, deadline: Deadline) -> Result<Pending> {
        let refuse = |message: &str, hint: &str| Err(Error::new(Kind::Failure, message, hint));
        if !self.has_work_tree() {
            return refuse("there is no git work tree here", "leave out `--commit`");
        }
        self.require_no_operation(deadline)?;
        // Edits inside a submodule are not this repository's to commit.
        let changes = self.changes(&["--ignore-submodules=dirty"], deadline)?;
        // `git commit --all` would take the conflict markers.
        if let Some(conflict) = changes.iter().find(|change| change.is_conflict()) {
            let message = format!("{} has an unresolved conflict", conflict.path);
            return refuse(&message, "resolve it, then `git add` it");
        }
        let staged = changes.iter().any(Change::is_staged);
        let paths_where = |wanted: &dyn Fn(&Change) -> bool| {
            let changes = changes.iter().filter(|change| wanted(change));
            changes.map(|change| change.path.clone()).collect()
        };
        Ok(Pending {
            paths: paths_where(&|change| !change.is_untracked() && change.is_staged() == staged),
            untracked: paths_where(&Change::is_untracked),
            staged,
        })
    }

    /// Commits what is staged, or else the changes to tracked files.
    ///
    /// The time that hooks and signing take does not count against `deadline`.
    pub fn commit(&self, message: &str, deadline: Deadline) -> Result<Committed> {
        let pending = self.pending(deadline)?;
        if pending.paths.is_empty() {
            let hint = match pending.untracked.first() {
                Some(path) => format!("`git add` the new files to commit, such as {path}"),
                None => "leave out `--commit`".to_owned(),
            };
            return Err(Error::new(Kind::Failure, "nothing to commit", hint));
        }
        let left = deadline.left();
        let complaint = self
            .run_commit(message, pending.staged)
            .map_err(|cause| child::cannot_run("git", &cause))?;
        if let Some(complaint) = complaint {
            return Err(Error::new(
                Kind::Failure,
                format!("`git commit` failed:\n{complaint}"),
                "mend what it reports, then commit again",
            ));
        }
        let deadline = Deadline::after(left).max(self.deadline_with_grace());
        let hash = self.read(&["rev-parse", "--short", "HEAD"])?;
        Ok(Committed {
            hash: hash.text(deadline)?.trim().to_owned(),
            untracked: pending.untracked,
        })
    }

    /// Returns the end of what git and its hooks said, if the commit failed.
    ///
    /// Git stays in our process group, where a signing prompt can reach the terminal.
    fn run_commit(&self, message: &str, staged: bool) -> io::Result<Option<String>> {
        // A pipe would be held open by whatever a hook leaves running.
        let mut log = tempfile::tempfile()?;
        let status = self
            .git()
            .args(["commit", "--quiet", "--cleanup=whitespace"])
            .args((!staged).then_some("--all"))
            .arg(format!("--message={message}"))
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .status()?;
        if status.success() {
            return Ok(None);
        }
        let mut said = Vec::new();
        log.rewind()?;
        log.read_to_end(&mut said)?;
        let said = String::from_utf8_lossy(&said);
        let lines: Vec<_> = said.trim().lines().collect();
        Ok(Some(match lines.len() {
            0 => format!("a hook refused it without a word ({status})"),
            all => lines[all.saturating_sub(LAST_LINES)..].join("\n"),
        }))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use crate::git::fixture::{Repo, Storage, ample};

    fn dirty() -> Repo {
        let repo = Repo::new();
        for name in ["a.txt", "b.txt"] {
            repo.commit(name, name);
        }
        for name in ["a.txt", "b.txt", "new.txt"] {
            repo.write(name, "edited");
        }
        repo
    }

    #[test]
    fn tracked_changes_are_committed_when_nothing_is_staged() {
        let repo = dirty();
        repo.git(&["config", "commit.cleanup", "strip"]);
        let message = "--amend it\n\n#42 stays";
        let pending = repo.open().pending(ample()).unwrap();

        let committed = repo.open().commit(message, ample()).unwrap();

        assert_eq!(pending.paths, ["a.txt", "b.txt"]);
        assert_eq!(committed.hash, repo.head());
        assert_eq!(committed.untracked, ["new.txt"]);
        assert_eq!(repo.git(&["log", "-1", "--format=%B"]).trim(), message);
        assert_eq!(repo.snapshot().changes, ["?? new.txt"]);
    }

    #[test]
    fn only_what_is_staged_is_committed() {
        let repo = dirty();
        repo.git(&["add", "b.txt"]);
        assert_eq!(repo.open().pending(ample()).unwrap().paths, ["b.txt"]);

        repo.open().commit("Part", ample()).unwrap();

        assert_eq!(repo.snapshot().changes, [" M a.txt", "?? new.txt"]);
    }

    #[test]
    fn untracked_files_alone_are_nothing_to_commit() {
        let repo = Repo::new();
        repo.write("new.txt", "");
        let error = repo.open().commit("None", ample()).unwrap_err();
        assert_eq!(error.message, "nothing to commit");
        assert!(error.hint.ends_with("new.txt"));
    }

    #[rstest]
    fn an_operation_under_way_is_refused_even_with_its_conflict_resolved(
        #[values(Storage::Files, Storage::Reftable)] format: Storage,
        #[values("merge", "rebase", "cherry-pick")] command: &str,
    ) {
        let repo = Repo::with(format);
        repo.diverge();
        repo.git_fails(&[command, "main"]);
        repo.git(&["add", "."]);

        let error = repo.open().commit("No", ample()).unwrap_err();

        assert_eq!(error.message, format!("`git {command}` is under way"));
    }

    #[test]
    fn conflict_markers_from_a_stash_are_never_committed() {
        let repo = dirty();
        repo.git(&["stash"]);
        repo.commit("a.txt", "Other");
        repo.git_fails(&["stash", "pop"]);

        let error = repo.open().commit("No", ample()).unwrap_err();

        assert_eq!(error.message, "a.txt has an unresolved conflict");
    }

    #[cfg(unix)]
    #[test]
    fn a_failing_hook_is_quoted_and_changes_nothing() {
        use std::os::unix::fs::PermissionsExt;

        let repo = dirty();
        let before = repo.snapshot();
        let hook = ".git/hooks/pre-commit";
        repo.write(hook, "#!/bin/sh\necho checking; echo too long >&2; exit 1");
        std::fs::set_permissions(repo.root.join(hook), PermissionsExt::from_mode(0o755)).unwrap();

        let error = repo.open().commit("No", ample()).unwrap_err();

        assert_eq!(error.message, "`git commit` failed:\nchecking\ntoo long");
        assert_eq!(repo.snapshot(), before);
    }
}
