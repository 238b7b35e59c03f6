//! Makes a parcel of the work tree, in a private index.
//!
//! Only the paths that `git status` names are read, and sizes are checked before anything is
//! hashed. The same state always gives the same hash, so a repeat sends nothing new.

use std::collections::{BTreeMap, BTreeSet};

use super::Parcel;
use super::plumbing::{Plumbing, as_text};
use super::screen::MAX_FILE;
use super::tree::{Blob, FileVersion, GitPath, SUBMODULE, shown};
use crate::error::{Error, Kind, Result};
use crate::git::discover::path_from;
use crate::git::{WORK_TREE_STORE, Workspace};
use crate::model::{LeftOut, LeftOutReason};
use crate::redact::Redactor;
use crate::system::clock::Deadline;
use crate::system::parallel::both;

/// More than this is a folder of builds or data that nobody has ignored yet.
const MAX_TOTAL: u64 = 100_000_000;

/// A new parcel, with what only its sender may know.
#[derive(Debug, Clone)]
pub struct Packed {
    pub parcel: Parcel,
    /// How many changed files it holds.
    pub files: usize,
    /// The ignored files too.
    pub left_out: Vec<LeftOut>,
}

/// What `git status` says of one path.
#[derive(Debug, Default)]
struct PathStatus {
    in_head: FileVersion,
    is_staged: bool,
    /// Whether the work tree has a file that the index lacks, or has otherwise.
    is_edited: bool,
    is_deleted: bool,
    left_out: Option<LeftOutReason>,
}

#[derive(Debug, Default)]
struct Changes {
    paths: BTreeMap<GitPath, PathStatus>,
    ignored: Vec<GitPath>,
}

/// HEAD, which the parcel is built on.
struct Base {
    commit: Option<String>,
    tree: String,
    /// The parcel's commits take this date, as the present one would change their hashes.
    date: String,
    has_identity: bool,
}

impl Workspace {
    /// Changes no file, no ref and no index. `after` are the parcels that the work tree has taken in.
    pub fn pack(
        &self,
        after: Vec<String>,
        redactor: &Redactor,
        deadline: Deadline,
    ) -> Result<Packed> {
        self.require_no_operation(deadline)?;
        let git = Plumbing::new(self, deadline);
        let (changes, base) = both(|| Changes::read(&git), || Base::read(&git));
        let (mut changes, base) = (changes?, base?);
        changes.check_sizes(self)?;
        let branch = self.branch_by(deadline);
        let submodules = moved_submodules(&git, &base, redactor)?;
        // Screen the commit and not the files, which may change meanwhile. If it has an unfit file,
        // leave that out and build it again. Each round leaves out more paths, so the loop ends.
        loop {
            let mut left_out = changes.left_out(redactor);
            let known = left_out.len();
            let unnamed: Vec<_> = submodules
                .iter()
                .filter(|submodule| !left_out.contains(submodule))
                .cloned()
                .collect();
            left_out.extend(unnamed);
            let contents = Parcel {
                branch: branch.clone(),
                after: after.clone(),
                left_out: left_out.clone(),
                ..Parcel::default()
            };
            let parcel = build(&git, &changes, &base, contents, redactor)?;
            let commits: Vec<_> = parcel
                .staged
                .iter()
                .chain([&parcel.hash])
                .cloned()
                .collect();
            let findings = git.screen_files(&commits, redactor)?;
            if findings.is_empty() {
                let ignored = changes.ignored.iter();
                left_out.extend(ignored.map(|path| named(path, LeftOutReason::Ignored, redactor)));
                return Ok(Packed {
                    parcel,
                    files: changes.sent().count(),
                    left_out,
                });
            }
            for finding in findings {
                let status = changes
                    .paths
                    .get_mut(&finding.path)
                    .ok_or_else(changed_meanwhile)?;
                status.left_out = Some(finding.reason);
            }
            if changes.left_out(redactor).len() == known {
                return Err(changed_meanwhile());
            }
        }
    }
}

fn changed_meanwhile() -> Error {
    Error::new(
        Kind::Failure,
        "git's index changed while it was being read",
        "run the command again",
    )
}

fn named(path: &[u8], reason: LeftOutReason, redactor: &Redactor) -> LeftOut {
    LeftOut {
        path: redactor.mask(&shown(path)).text.into_owned(),
        reason,
    }
}

/// Writes the commits, and fills in the rest of `parcel`.
fn build(
    git: &Plumbing<'_>,
    changes: &Changes,
    base: &Base,
    mut parcel: Parcel,
    redactor: &Redactor,
) -> Result<Parcel> {
    let hash_length = base.tree.len();
    let mut tree = base.tree.clone();
    parcel.base.clone_from(&base.commit);
    if changes.sent().next().is_some() {
        let private = git.with_copy_of_index()?;
        let unstaged = changes
            .paths
            .iter()
            .filter(|(_, status)| status.left_out.is_some() && status.is_staged);
        let unstaged = unstaged.map(|(path, status)| (path.clone(), status.in_head.clone()));
        private.set_entries(&unstaged.collect(), hash_length)?;
        if changes.sent().any(|(_, status)| status.is_staged) {
            let staged = private.text(&["write-tree"])?;
            parcel.staged =
                Some(base.commit_tree(git, &staged, base.commit.as_deref(), "Staged changes\n")?);
        }
        let deleted = changes.sent().filter(|(_, status)| status.is_deleted);
        private.set_entries(
            &deleted.map(|(path, _)| (path.clone(), None)).collect(),
            hash_length,
        )?;
        private.add(
            &[],
            changes
                .sent()
                .filter(|(_, status)| status.is_edited)
                .map(|(path, _)| path),
        )?;
        tree = private.text(&["write-tree"])?;
    }
    let ignored = newly_ignored(git, changes, &parcel.after, &tree)?;
    parcel.left_out.extend(
        ignored
            .iter()
            .map(|path| named(path, LeftOutReason::Ignored, redactor)),
    );
    parcel.has_changes = parcel.staged.is_some() || tree != base.tree;
    parcel.hash = base.commit_tree(git, &tree, parcel.index(), &parcel.message())?;
    Ok(parcel)
}

/// Returns the files that HEAD or the last parcel taken in has, and that are still here but ignored now.
/// Their names are no secret, and the receiver must not take their absence for a deletion.
fn newly_ignored(
    git: &Plumbing<'_>,
    changes: &Changes,
    after: &[String],
    tree: &str,
) -> Result<BTreeSet<GitPath>> {
    let mut paths: BTreeSet<_> = changes.sent().map(|(path, _)| path.clone()).collect();
    if let Some(last) = after.first().filter(|_| !changes.ignored.is_empty())
        && git.workspace.whole_commit(last, git.deadline)?.is_some()
    {
        let gone = git.differences(
            "diff-tree",
            &["--no-renames", "--diff-filter=D", last, tree],
            &[],
        )?;
        paths.extend(gone.into_iter().map(|file| file.path));
    }
    // A folder that is ignored whole is listed once, with its `/`.
    let covers = |ignored: &GitPath, path: &GitPath| {
        ignored == path || (ignored.ends_with(b"/") && path.starts_with(ignored))
    };
    paths.retain(|path| {
        changes.ignored.iter().any(|ignored| covers(ignored, path))
            && git
                .workspace
                .root()
                .join(path_from(path))
                .symlink_metadata()
                .is_ok_and(|file| !file.is_dir())
    });
    Ok(paths)
}

/// Returns the submodules that unpushed commits point elsewhere. What they point at does not travel.
fn moved_submodules(git: &Plumbing<'_>, base: &Base, redactor: &Redactor) -> Result<Vec<LeftOut>> {
    let Some(head) = base
        .commit
        .as_ref()
        .filter(|_| git.workspace.root().join(".gitmodules").exists())
    else {
        return Ok(Vec::new());
    };
    let unpushed = git.bytes(
        &["rev-list", "-200", head, "--not", "--remotes=origin", "--"],
        &[],
    )?;
    let changed = git.differences("diff-tree", &["--stdin", "--root", "-c"], &unpushed)?;
    let moved = changed
        .into_iter()
        .filter(|file| file.new.as_ref().is_some_and(Blob::is_submodule));
    let paths: BTreeSet<_> = moved.map(|file| file.path).collect();
    Ok(paths
        .iter()
        .map(|path| named(path, LeftOutReason::Repository, redactor))
        .collect())
}

impl Changes {
    fn read(git: &Plumbing<'_>) -> Result<Self> {
        let status = [
            "status",
            "--porcelain=2",
            "-z",
            "--no-renames",
            "-uall",
            "--ignored=matching",
        ];
        let mut changes = Self::default();
        for record in git.bytes(&status, &[])?.split(|&byte| byte == 0) {
            match record {
                [b'1', b' ', fields @ ..] => changes.read_tracked(fields),
                [b'?', b' ', path @ ..] => {
                    // With `-uall`, git names a folder only if it is a repository.
                    let folder = path.strip_suffix(b"/");
                    let status = changes
                        .paths
                        .entry(folder.unwrap_or(path).to_vec())
                        .or_default();
                    status.is_edited = true;
                    if folder.is_some() {
                        status.left_out.get_or_insert(LeftOutReason::Repository);
                    }
                }
                [b'!', b' ', path @ ..] if !path.starts_with(WORK_TREE_STORE.as_bytes()) => {
                    changes.ignored.push(path.to_vec());
                }
                [b'u', b' ', fields @ ..] => {
                    let path = fields
                        .splitn(10, |&byte| byte == b' ')
                        .last()
                        .unwrap_or_default();
                    let message = format!("{} has an unresolved conflict", shown(path));
                    return Err(Error::new(
                        Kind::Failure,
                        message,
                        "resolve it, then `git add` it",
                    ));
                }
                _ => {}
            }
        }
        Ok(changes)
    }

    /// Reads `XY SUB MODE MODE MODE HASH HASH PATH`, which go from HEAD to the work tree.
    fn read_tracked(&mut self, record: &[u8]) {
        let fields: Vec<_> = record.splitn(8, |&byte| byte == b' ').collect();
        let [
            &[in_index, in_files],
            _,
            head_mode,
            index_mode,
            file_mode,
            head_hash,
            _,
            path,
        ] = fields[..]
        else {
            return;
        };
        let is_repository = [head_mode, index_mode, file_mode].contains(&SUBMODULE.as_bytes());
        let status = PathStatus {
            in_head: Blob::parse(&as_text(head_mode), &as_text(head_hash)),
            is_staged: in_index != b'.',
            is_edited: !matches!(in_files, b'.' | b'D'),
            is_deleted: in_files == b'D',
            left_out: is_repository.then_some(LeftOutReason::Repository),
        };
        self.paths.insert(path.to_vec(), status);
    }

    /// Leaves out the files that are too large, and fails if the rest are too much.
    fn check_sizes(&mut self, workspace: &Workspace) -> Result<()> {
        let mut sizes: BTreeMap<&[u8], u64> = BTreeMap::new();
        for (path, status) in self.paths.iter_mut().filter(|(_, status)| status.is_edited) {
            let file = workspace.root().join(path_from(path)).symlink_metadata();
            match file.map_or(0, |file| file.len()) {
                size if size > MAX_FILE => status.left_out = Some(LeftOutReason::TooLarge),
                size => {
                    let top = path.split(|&byte| byte == b'/').next().unwrap_or_default();
                    *sizes.entry(top).or_default() += size;
                }
            }
        }
        let largest = sizes.iter().max_by_key(|(_, size)| **size);
        match largest.filter(|_| sizes.values().sum::<u64>() > MAX_TOTAL) {
            None => Ok(()),
            Some((top, _)) => Err(Error::new(
                Kind::Failure,
                format!(
                    "the changed files come to over 100 MB, the largest part in {}",
                    shown(top)
                ),
                "add what is not source to .gitignore",
            )),
        }
    }

    fn sent(&self) -> impl Iterator<Item = (&GitPath, &PathStatus)> {
        self.paths
            .iter()
            .filter(|(_, status)| status.left_out.is_none())
    }

    fn left_out(&self, redactor: &Redactor) -> Vec<LeftOut> {
        let paths = self.paths.iter();
        paths
            .filter_map(|(path, status)| Some(named(path, status.left_out?, redactor)))
            .collect()
    }
}

impl Base {
    fn read(git: &Plumbing<'_>) -> Result<Self> {
        let workspace = git.workspace;
        let has_identity =
            workspace.user_name().is_some() && workspace.setting("user.email").is_some();
        let commit = workspace.resolve("HEAD", git.deadline);
        let facts = match &commit {
            Some(commit) => git.text(&[
                "log",
                "-1",
                "--no-show-signature",
                "--format=%T %ct",
                commit,
                "--",
            ])?,
            None => git.tree_of(None)?,
        };
        let (tree, seconds) = facts.split_once(' ').unwrap_or((&facts, "0"));
        Ok(Self {
            commit,
            tree: tree.to_owned(),
            date: format!("@{seconds} +0000"),
            has_identity,
        })
    }

    fn commit_tree(
        &self,
        git: &Plumbing<'_>,
        tree: &str,
        parent: Option<&str>,
        message: &str,
    ) -> Result<String> {
        let mut commit = git.command(&[
            "-c",
            "i18n.commitEncoding=UTF-8",
            "commit-tree",
            "--no-gpg-sign",
            tree,
        ]);
        commit.args(parent.into_iter().flat_map(|parent| ["-p", parent]));
        for role in ["AUTHOR", "COMMITTER"] {
            commit.env(format!("GIT_{role}_DATE"), &self.date);
            // Git would refuse, or make an address of this machine's name.
            if !self.has_identity {
                commit.env(format!("GIT_{role}_NAME"), "ckpt-issue");
                commit.env(format!("GIT_{role}_EMAIL"), "ckpt-issue@localhost");
            }
        }
        git.run(&mut commit, message.as_bytes())
            .map(|hash| as_text(&hash))
    }
}
