//! Tells how the work tree differs from the one that a checkpoint recorded.
//!
//! The record may come from a comment that someone edited. Only a hexadecimal
//! hash, and relative paths behind `--`, ever pass from it to `git`.

use std::path::{Component, Path};

use super::Workspace;
use super::command::{ONELINE, RunningGit};
use super::snapshot::UNBORN;
use super::status::Change;
use crate::error::Result;
use crate::model::{MissingWork, Snapshot, is_hash};
use crate::redact::Redactor;
use crate::system::clock::Deadline;
use crate::text::{clip, count};

/// The most commits or files that one sentence names.
const NAMED: usize = 5;
/// The most recorded changes that are looked for, which keeps the command line short.
const CHECKED: usize = 100;

/// Where HEAD is, seen from the recorded commit.
enum Movement {
    Same,
    /// This clone does not have the recorded commit.
    Unknown,
    Moved {
        gained: usize,
        lost: usize,
        newest: Vec<String>,
    },
}

/// Short sentences, each about one difference. The commit subjects and paths in them are masked.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Drift {
    /// What has happened here since.
    pub moved: Vec<String>,
    /// What was there then, and is not here.
    pub missing: Vec<String>,
    /// The same as data, and also a commit that the clone has and HEAD lacks.
    pub missing_work: Option<MissingWork>,
}

impl Workspace {
    pub fn drift(&self, then: &Snapshot, redactor: &Redactor, deadline: Deadline) -> Drift {
        let mut drift = Drift::default();
        if self.layout().is_none() {
            if then.branch.is_some() || !then.commits.is_empty() {
                drift
                    .moved
                    .push("saved in a git repository, but none can be read here".to_owned());
            }
        } else if let Err(error) = self.compare(then, redactor, deadline, &mut drift) {
            drift.moved.push(format!("more may have changed: {error}"));
        }
        for sentence in drift.moved.iter_mut().chain(&mut drift.missing) {
            redactor.mask_all(sentence);
        }
        drift
    }

    fn compare(
        &self,
        then: &Snapshot,
        redactor: &Redactor,
        deadline: Deadline,
        drift: &mut Drift,
    ) -> Result<()> {
        if let Some(saved) = &then.branch {
            match self.branch_by(deadline) {
                Some(now) if now == *saved => {}
                Some(now) => drift
                    .moved
                    .push(format!("saved on branch {saved}, but this is {now}")),
                None => drift
                    .moved
                    .push(format!("saved on branch {saved}, but HEAD is detached")),
            }
        }
        let base = then.head();
        let history = match &base {
            Some(base) => self.history_since(base, redactor, deadline)?,
            None if then.remark.as_deref() == Some(UNBORN) => {
                self.whole_history(redactor, deadline)?
            }
            None => Movement::Same,
        };
        let is_behind = matches!(
            history,
            Movement::Unknown | Movement::Moved { lost: 1.., .. }
        );
        let sentence = describe(&history, base.as_deref(), then.branch.as_deref());
        match history {
            Movement::Unknown => drift.missing.extend(sentence),
            _ => drift.moved.extend(sentence),
        }

        let has_moved = matches!(history, Movement::Moved { .. });
        let missing = self.missing_files(&then.changes, base.clone(), has_moved, deadline)?;
        if is_behind || !missing.is_empty() {
            let is_missing = |line: &&String| {
                Change::from_short(line).is_some_and(|change| missing.contains(&change.path))
            };
            let lines = then.changes.iter().filter(is_missing).cloned().collect();
            drift.missing_work = Some(MissingWork::new(
                base.unwrap_or_default(),
                then.branch.clone(),
                lines,
            ));
        }
        if !missing.is_empty() {
            let files = count(missing.len(), "file");
            let names = listed(&missing, missing.len(), ", ");
            drift.missing.push(format!(
                "uncommitted changes to {files} are not here: {names}"
            ));
        }
        Ok(())
    }

    /// Returns the names of what HEAD and the work tree still lack of `work`: its commit, then files.
    /// A commit that was rebased or picked onto HEAD is here.
    pub fn still_missing(&self, work: &MissingWork, deadline: Deadline) -> Result<Vec<String>> {
        let base = Some(work.commit.clone()).filter(|commit| is_hash(commit, 4));
        let (mut names, mut is_known) = (Vec::new(), true);
        if let Some(base) = &base {
            let both = format!("{base}^{{commit}}...HEAD");
            let lost = self.read_offline(&[
                "rev-list",
                "-1",
                "--cherry-pick",
                "--left-only",
                &both,
                "--",
            ])?;
            let lost = lost.answer(deadline)?;
            is_known = lost.is_some();
            if lost.is_none_or(|lost| !lost.is_empty()) {
                names.push(format!("commit {base}"));
            }
        }
        let has_moved = is_known && self.resolve("HEAD", deadline).is_some();
        let files = self.missing_files(&work.changes, base, has_moved, deadline)?;
        if !files.is_empty() {
            names.push(format!(
                "uncommitted changes to {}",
                listed(&files, files.len(), ", ")
            ));
        }
        Ok(names)
    }

    /// Returns the paths in these lines of a status that have changed neither since `base` nor since HEAD.
    fn missing_files(
        &self,
        changes: &[String],
        base: Option<String>,
        has_moved: bool,
        deadline: Deadline,
    ) -> Result<Vec<String>> {
        let mut missing = self.not_here(changes, deadline)?;
        if !missing.is_empty() && has_moved {
            let base = base.or_else(|| self.empty_tree(deadline));
            let committed = self.committed_since(&base.unwrap_or_default(), &missing, deadline)?;
            missing.retain(|path| !committed.iter().any(|other| overlap(path, other)));
        }
        Ok(missing)
    }

    fn history_since(
        &self,
        base: &str,
        redactor: &Redactor,
        deadline: Deadline,
    ) -> Result<Movement> {
        match self.resolve("HEAD", deadline) {
            Some(head) if head.starts_with(base) => return Ok(Movement::Same),
            _ => {}
        }
        let both = format!("{base}^{{commit}}...HEAD");
        let counts = self.read_offline(&["rev-list", "--count", "--left-right", &both, "--"])?;
        let log = self.newest(&format!("{base}^{{commit}}..HEAD"))?;
        let counts = counts.answer(deadline)?.unwrap_or_default();
        let Some((lost, gained)) = counts.split_once('\t') else {
            return Ok(Movement::Unknown);
        };
        Ok(Movement::Moved {
            gained: gained.parse().unwrap_or(0),
            lost: lost.parse().unwrap_or(0),
            newest: subjects(&log.text(deadline)?, redactor),
        })
    }

    fn whole_history(&self, redactor: &Redactor, deadline: Deadline) -> Result<Movement> {
        if self.resolve("HEAD", deadline).is_none() {
            return Ok(Movement::Same);
        }
        let total = self.read(&["rev-list", "--count", "HEAD", "--"])?;
        let log = self.newest("HEAD")?;
        Ok(Movement::Moved {
            gained: total.text(deadline)?.trim().parse().unwrap_or(0),
            lost: 0,
            newest: subjects(&log.text(deadline)?, redactor),
        })
    }

    fn newest(&self, range: &str) -> Result<RunningGit> {
        self.read_offline(&[&ONELINE[..], &[&format!("-{NAMED}"), range, "--"]].concat())
    }

    /// Reads without letting a partial clone fetch the commit that it lacks.
    fn read_offline(&self, args: &[&str]) -> Result<RunningGit> {
        let mut git = self.git();
        git.env("GIT_ALLOW_PROTOCOL", "none");
        RunningGit::start(git, args)
    }

    /// Returns the paths that were uncommitted then and show no change now.
    fn not_here(&self, changes: &[String], deadline: Deadline) -> Result<Vec<String>> {
        let is_inside = |change: &Change| {
            let mut parts = Path::new(&change.path).components().peekable();
            parts.peek().is_some()
                && parts.all(|part| matches!(part, Component::Normal(_)))
                && !change.path.contains('\0')
        };
        // That a new file exists is enough, even if it has been ignored since.
        let exists = |change: &Change| {
            change.is_untracked() && self.root().join(&change.path).symlink_metadata().is_ok()
        };
        let mut paths: Vec<_> = (changes.iter().take(CHECKED))
            .filter_map(|line| Change::from_short(line))
            .filter(|change| is_inside(change) && !exists(change))
            .map(|change| change.path)
            .collect();
        self.remove_resized(&mut paths);
        if !paths.is_empty() && self.has_work_tree() {
            let now = self.changes(&behind_dashes(&paths), deadline)?;
            paths.retain(|path| !now.iter().any(|change| overlap(path, &change.path)));
        }
        Ok(paths)
    }

    fn committed_since(
        &self,
        base: &str,
        paths: &[String],
        deadline: Deadline,
    ) -> Result<Vec<String>> {
        let base = format!("{base}^{{tree}}");
        let diff = ["diff-tree", "-r", "--name-only", "-z", &base, "HEAD"];
        let names = self.read_offline(&[&diff[..], &behind_dashes(paths)].concat())?;
        let names = names.text(deadline)?;
        Ok(names.split_terminator('\0').map(str::to_owned).collect())
    }
}

fn describe(history: &Movement, base: Option<&str>, branch: Option<&str>) -> Option<String> {
    let base = base.unwrap_or_default();
    let sentence = match *history {
        Movement::Same => return None,
        Movement::Unknown => match branch {
            Some(branch) => format!(
                "this clone lacks commit {base}: fetch branch {branch}, \
                 or push it from where the checkpoint was saved"
            ),
            None => format!(
                "this clone lacks commit {base}: push it to a branch \
                 from where the checkpoint was saved, then fetch"
            ),
        },
        Movement::Moved {
            gained,
            lost,
            ref newest,
        } => {
            let new = count(gained, "new commit");
            let names = listed(newest, gained, "; ");
            match (gained, lost) {
                (0, 0) => return None,
                (_, 0) => format!("{new}: {names}"),
                (0, _) => format!("HEAD is {} behind {base}", count(lost, "commit")),
                _ => format!(
                    "history was rewritten or has diverged: HEAD lacks {} up to {base}, \
                     and has {new}: {names}",
                    count(lost, "commit")
                ),
            }
        }
    };
    Some(sentence)
}

fn subjects(log: &str, redactor: &Redactor) -> Vec<String> {
    log.lines()
        .map(|line| clip(&redactor.mask(line).text, 100).into())
        .collect()
}

fn behind_dashes(paths: &[String]) -> Vec<&str> {
    let paths = paths.iter().map(String::as_str);
    ["--"].into_iter().chain(paths).collect()
}

/// Whether one path is the other, or a folder that holds it.
fn overlap(one: &str, other: &str) -> bool {
    Path::new(one).starts_with(other) || Path::new(other).starts_with(one)
}

/// Joins the first few of `total` items, and counts the rest.
pub(super) fn listed(items: &[String], total: usize, separator: &str) -> String {
    let mut named: Vec<_> = items.iter().take(NAMED).cloned().collect();
    if total > named.len() {
        named.push(format!("and {} more", total - named.len()));
    }
    named.join(separator)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::git::fixture::{Repo, Storage, ample};

    fn drift(repo: &Repo, then: &Snapshot) -> Vec<String> {
        let redactor = Redactor::new(&[], [], "/".as_ref(), None);
        let Drift { moved, missing, .. } = repo.open().drift(then, &redactor, ample());
        [moved, missing].concat()
    }

    #[rstest]
    fn work_that_was_committed_shows_as_commits_only(
        #[values(Storage::Files, Storage::Sha256)] format: Storage,
    ) {
        let repo = Repo::with(format);
        repo.commit("my file.txt", "First");
        repo.write("my file.txt", "edited");
        repo.write("new/b.txt", "");
        let then = repo.snapshot();
        assert_eq!(drift(&repo, &then), [""; 0]);

        repo.commit("my file.txt", "Second");

        let expected = format!("1 new commit: {} Second", repo.head());
        assert_eq!(drift(&repo, &then), [expected]);
    }

    #[test]
    fn many_commits_are_capped_even_after_an_unborn_branch() {
        let repo = Repo::new();
        let then = repo.snapshot();
        assert_eq!(drift(&repo, &then), [""; 0]);
        for number in 1..=7 {
            repo.commit("a.txt", &format!("Step {number}"));
        }

        let newest = repo.snapshot().commits[..5].join("; ");
        let expected = format!("7 new commits: {newest}; and 2 more");
        assert_eq!(drift(&repo, &then), [expected]);
    }

    #[test]
    fn another_clone_is_told_what_it_lacks() {
        let repo = Repo::new();
        repo.commit("a.txt", "First");
        let clone = repo.clone_with(&[]);
        repo.git(&["checkout", "-b", "side"]);
        repo.commit("a.txt", "Second");
        repo.write("a.txt", "edited");
        repo.write("b.txt", "");

        assert_eq!(
            drift(&clone, &repo.snapshot()).join("\n"),
            format!(
                "saved on branch side, but this is main\n\
                 this clone lacks commit {}: fetch branch side, \
                 or push it from where the checkpoint was saved\n\
                 uncommitted changes to 2 files are not here: a.txt, b.txt",
                repo.head()
            )
        );
    }

    #[test]
    fn a_reset_is_behind_and_an_amend_is_a_rewrite() {
        let repo = Repo::new();
        repo.commit("a.txt", "First");
        repo.commit("a.txt", "Second");
        let (then, base) = (repo.snapshot(), repo.head());

        repo.git(&["reset", "--hard", "HEAD~"]);
        let behind = format!("HEAD is 1 commit behind {base}");
        assert_eq!(drift(&repo, &then), [behind]);

        repo.commit("a.txt", "Other");
        let rewritten = format!(
            "history was rewritten or has diverged: HEAD lacks 1 commit up to {base}, \
             and has 1 new commit: {} Other",
            repo.head()
        );
        assert_eq!(drift(&repo, &then), [rewritten]);
    }

    #[test]
    fn edited_text_never_becomes_an_option_or_leaves_the_work_tree() {
        let repo = Repo::new();
        repo.commit("a.txt", "First");
        let then = Snapshot {
            commits: vec!["--output=written Subject".to_owned()],
            changes: [
                " M --help",
                " M :(top)*",
                "?? ../outside",
                " M /outside",
                " M \"\"",
            ]
            .map(str::to_owned)
            .into(),
            ..Snapshot::default()
        };

        let expected = "uncommitted changes to 2 files are not here: --help, :(top)*";
        assert_eq!(drift(&repo, &then), [expected]);
        assert_eq!(repo.snapshot().changes, [""; 0]);
    }

    #[test]
    fn a_failure_of_git_is_not_taken_for_no_drift() {
        let repo = Repo::new();
        repo.commit("a.txt", "First");
        repo.write("a.txt", "edited");
        let then = repo.snapshot();
        repo.write(".git/index", "garbled");

        let sentences = drift(&repo, &then);

        assert!(sentences[0].starts_with("more may have changed: git failed"));
    }
}
