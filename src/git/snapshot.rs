//! Asks git for the state of the work tree.

use super::Workspace;
use super::command::ONELINE;
use super::discover::{Found, NO_GIT};
use crate::error::{Kind, Result};
use crate::model::{Snapshot, Totals};
use crate::system::clock::Deadline;

/// How many commits a snapshot keeps.
const COMMITS: usize = 10;
/// The remark on a branch before its first commit.
pub const UNBORN: &str = "no commits yet";

/// Counts the lines of `git status --short` by the kind of change.
fn totals_of(status: &str) -> Totals {
    let mut totals = Totals::default();
    for line in status.lines() {
        match line.as_bytes() {
            [b'U', ..] | [_, b'U', ..] => totals.modified += 1,
            [b'D', ..] | [_, b'D', ..] => totals.deleted += 1,
            [b'A' | b'C' | b'?', ..] | [_, b'A', ..] => totals.added += 1,
            _ => totals.modified += 1,
        }
    }
    totals
}

impl Workspace {
    /// Records the branch, the last commits and the changes. It fails only if `git` hangs or fails.
    /// `meanwhile` is work that the caller can have done while git runs.
    pub fn snapshot(&self, deadline: Deadline, meanwhile: fn()) -> Result<Snapshot> {
        if let Found::Folder(reason) = self.found {
            return Ok(Snapshot {
                remark: reason.map(str::to_owned),
                ..Snapshot::default()
            });
        }
        match self.ask_git_for_snapshot(deadline, meanwhile) {
            Err(error) if error.kind == Kind::NotFound => Ok(Snapshot {
                branch: self.branch_by(deadline),
                remark: Some(NO_GIT.to_owned()),
                ..Snapshot::default()
            }),
            snapshot => snapshot,
        }
    }

    fn ask_git_for_snapshot(&self, deadline: Deadline, meanwhile: fn()) -> Result<Snapshot> {
        // The status takes longest, so everything else happens while it runs.
        let status = self
            .has_work_tree()
            .then(|| self.read(&["status", "--short", "--no-branch"]))
            .transpose()?;
        let commits = self.last_commits(deadline)?;
        let branch = self.branch_by(deadline);
        let operation = self.operation(deadline);
        meanwhile();
        let status = status.map(|status| status.text(deadline)).transpose()?;

        let head = commits.first().and_then(|line| line.split(' ').next());
        let remark = match (operation, head) {
            (Some(operation), _) => Some(operation.remark.to_owned()),
            (None, None) => Some(UNBORN.to_owned()),
            (None, Some(hash)) if branch.is_none() => Some(format!("detached at {hash}")),
            (None, Some(_)) => status.is_none().then(|| "bare repository".to_owned()),
        };
        let status = status.unwrap_or_default();
        Ok(Snapshot {
            branch,
            remark,
            commits,
            changes: status
                .lines()
                .take(Snapshot::MAX_CHANGES)
                .map(str::to_owned)
                .collect(),
            totals: totals_of(&status),
        })
    }

    fn last_commits(&self, deadline: Deadline) -> Result<Vec<String>> {
        if let Some(commits) = self.recent_commits(COMMITS) {
            return Ok(commits);
        }
        let range = [&format!("-{COMMITS}"), "--ignore-missing", "HEAD", "--"];
        let log = self.read(&[ONELINE, range].concat())?.text(deadline)?;
        Ok(log.lines().map(str::to_owned).collect())
    }

    /// Counts the lines added to and removed from tracked files since HEAD.
    pub fn line_counts(&self, deadline: Deadline) -> Option<(usize, usize)> {
        if !self.has_work_tree() {
            return None;
        }
        let base = self
            .resolve("HEAD", deadline)
            .or_else(|| self.empty_tree(deadline))?;
        // `git diff` would refresh the index, and lock it, whatever it is told.
        let counts = self.ask(&["diff-index", "--numstat", "-M", &base, "--"], deadline)?;
        let column = |index| {
            let cell = |line: &str| line.split('\t').nth(index)?.parse::<usize>().ok();
            counts.lines().filter_map(cell).sum()
        };
        Some((column(0), column(1)))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rstest::rstest;

    use super::*;
    use crate::git::fixture::{Repo, Storage, ample, open};

    /// Checks the lists against `git`, and returns the branch and the remark.
    fn agreed(repo: &Repo) -> String {
        let snapshot = repo.snapshot();
        let log = repo.git(&["log", "--oneline", "-10"]);
        let status = repo.git(&["-c", "core.quotePath=false", "status", "--short"]);
        assert_eq!(snapshot.commits, Vec::from_iter(log.lines()));
        assert_eq!(snapshot.changes, Vec::from_iter(status.lines().take(20)));
        assert_eq!(snapshot.totals.all(), status.lines().count());
        Vec::from_iter(snapshot.branch.into_iter().chain(snapshot.remark)).join(", ")
    }

    #[rstest]
    fn each_state_of_head_agrees_with_git(
        #[values(Storage::Files, Storage::Reftable, Storage::Sha256)] format: Storage,
    ) {
        let repo = Repo::with(format);
        repo.write("a.txt", "new");
        let unborn = repo.snapshot();
        assert_eq!(unborn.branch.as_deref(), Some("main"));
        assert_eq!(unborn.remark.as_deref(), Some("no commits yet"));
        assert_eq!(unborn.changes, ["?? a.txt"]);

        repo.diverge();
        assert_eq!(agreed(&repo), "side");
        for (command, remark) in [
            ("rebase", "side, rebasing"),
            ("merge", "side, merging"),
            ("cherry-pick", "side, cherry-picking"),
        ] {
            repo.git_fails(&[command, "main"]);
            assert_eq!(agreed(&repo), remark);
            repo.git(&[command, "--abort"]);
        }

        repo.git(&["checkout", "--detach"]);
        assert_eq!(agreed(&repo), format!("detached at {}", repo.head()));
    }

    #[test]
    fn changes_are_counted_by_kind_beyond_those_listed() {
        let repo = Repo::new();
        for name in ["edited", "gone", "moved"] {
            repo.commit(name, name);
        }
        repo.write("edited", "again");
        repo.git(&["rm", "gone"]);
        repo.git(&["mv", "moved", "moved here"]);
        for number in 0..30 {
            repo.write(&format!("次 {number}"), "");
        }

        agreed(&repo);

        let totals = repo.snapshot().totals;
        assert_eq!((totals.modified, totals.added, totals.deleted), (2, 30, 1));
    }

    #[test]
    fn config_changes_the_abbreviation_but_not_the_form() {
        let repo = Repo::new();
        repo.commit("sub/a.txt", "Café");
        repo.write("sub/café.txt", "");
        repo.git(&["config", "core.abbrev", "12"]);
        let expected = [format!("{} Café", repo.head())];
        for (key, value) in [
            ("color.ui", "always"),
            ("color.status", "always"),
            ("log.decorate", "full"),
            ("log.showSignature", "true"),
            ("format.pretty", "fuller"),
            ("i18n.logOutputEncoding", "ISO-8859-1"),
            ("status.branch", "true"),
            ("status.relativePaths", "true"),
        ] {
            repo.git(&["config", key, value]);
        }

        let snapshot = open(&repo.root.join("sub"))
            .snapshot(ample(), || {})
            .unwrap();

        assert_eq!(snapshot.commits, expected);
        assert_eq!(snapshot.changes, ["?? sub/café.txt"]);
    }

    #[test]
    fn shallow_sparse_and_submodule_states_agree_with_git() {
        let source = Repo::new();
        source.commit("kept/a.txt", "First");
        source.commit("left/b.txt", "Second");
        let repo = source.clone_with(&["--depth=1"]);
        repo.add_submodule(&source, "kept/lib");
        repo.git(&["sparse-checkout", "set", "--sparse-index", "kept"]);
        repo.write("kept/lib/kept/a.txt", "edited");

        assert_eq!(agreed(&repo), "main");
        assert_eq!(repo.snapshot().changes, [" m kept/lib"]);
    }

    #[test]
    fn a_bare_repository_has_commits_and_no_changes() {
        let source = Repo::new();
        source.commit("a.txt", "First");

        let snapshot = source.clone_with(&["--bare"]).snapshot();

        let expected = Snapshot {
            remark: Some("bare repository".to_owned()),
            ..source.snapshot()
        };
        assert_eq!(snapshot, expected);
    }

    #[test]
    fn reading_leaves_a_stale_index_as_it_is() {
        let repo = Repo::new();
        repo.commit("a.txt", "same");
        let file = fs::File::options()
            .write(true)
            .open(repo.root.join("a.txt"));
        file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let index = || fs::read(repo.root.join(".git/index")).unwrap();
        let before = index();

        assert_eq!(repo.snapshot().changes, [""; 0]);
        assert_eq!(repo.open().line_counts(ample()), Some((0, 0)));

        assert_eq!(index(), before);
        repo.git(&["status"]);
        assert_ne!(index(), before, "plain `git status` does rewrite it");
    }

    #[test]
    fn a_damaged_index_is_an_error_in_gits_words() {
        let repo = Repo::new();
        repo.write(".git/index", "garbled");
        let error = repo.open().snapshot(ample(), || {}).unwrap_err();
        assert!(error.message.contains("index file"), "{error}");
    }

    #[test]
    fn lines_are_counted_staged_or_not_and_before_the_first_commit() {
        let repo = Repo::new();
        repo.write("a.txt", "1\n2\n3\n");
        repo.write("binary", "\0");
        repo.git(&["add", "."]);
        assert_eq!(repo.open().line_counts(ample()), Some((3, 0)));

        repo.git(&["commit", "-m", "First"]);
        repo.write("a.txt", "1\n3\n4\n5\n");
        assert_eq!(repo.open().line_counts(ample()), Some((2, 1)));
    }
}
