//! Finds the repository that a folder belongs to.
//!
//! Every hook pays for this, so the usual layouts cost no process. Whenever
//! libgit2's answer is in doubt, `git` decides.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use git2::{ErrorCode, Repository, RepositoryOpenFlags};

use super::command::{RunningGit, git};
use crate::error::{Kind, Result};
use crate::system::clock::Deadline;

/// The remark on a repository that nothing can read.
pub const NO_GIT: &str = "git is not installed";

/// Where a repository's parts are. Every path is canonical.
pub struct Layout {
    /// `None` in a bare repository.
    pub work_tree: Option<PathBuf>,
    /// This work tree's own state: HEAD, the index, a rebase under way.
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    /// `None` where only `git` can read the repository.
    pub library: Option<Mutex<Repository>>,
}

pub enum Found {
    Repository(Layout),
    /// No repository, or one that may not be used, with the reason.
    Folder(Option<&'static str>),
}

/// Looks from `dir`, which is canonical, upwards.
pub fn find(dir: &Path, deadline: Deadline) -> Result<Found> {
    if !is_redirected()
        && let Some(found) = ask_library(dir)
    {
        return Ok(found);
    }
    match ask_git(dir, deadline) {
        Err(error) if error.kind == Kind::NotFound => Ok(Found::Folder(Some(NO_GIT))),
        found => found,
    }
}

/// Whether the environment names the repository, as it does inside a git hook.
pub fn is_redirected() -> bool {
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR"]
        .iter()
        .any(|name| env::var_os(name).is_some())
}

fn ask_library(dir: &Path) -> Option<Found> {
    let nearest = dir.ancestors().find(|folder| folder.join(".git").exists());
    let ceilings = env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
    let flags = RepositoryOpenFlags::FROM_ENV;
    let repository = match Repository::open_ext(dir, flags, env::split_paths(&ceilings)) {
        Ok(repository) => repository,
        Err(error) => {
            let absent = error.code() == ErrorCode::NotFound && nearest.is_none();
            return absent.then_some(Found::Folder(None));
        }
    };
    // libgit2 follows a linked worktree's back-link, which is stale after a move or a copy.
    let work_tree = dunce::canonicalize(repository.workdir()?).ok()?;
    if nearest != Some(&work_tree) {
        return None;
    }
    Some(Found::Repository(Layout {
        work_tree: Some(work_tree),
        git_dir: dunce::canonicalize(repository.path()).ok()?,
        common_dir: dunce::canonicalize(repository.commondir()).ok()?,
        library: Some(Mutex::new(repository)),
    }))
}

fn ask_git(dir: &Path, deadline: Deadline) -> Result<Found> {
    // The last question fails outside a work tree, after the others are answered.
    let questions = [
        "rev-parse",
        "--is-bare-repository",
        "--git-dir",
        "--git-common-dir",
        "--show-toplevel",
    ];
    let output = RunningGit::start(git(dir), &questions)?.output(deadline)?;
    let mut answers = output.stdout.split(|&byte| byte == b'\n');
    let bare = answers.next() == Some(b"true");
    let mut next_path = || {
        let answer = answers.next().filter(|answer| !answer.is_empty())?;
        dunce::canonicalize(dir.join(path_from(answer))).ok()
    };
    let (Some(git_dir), Some(common_dir)) = (next_path(), next_path()) else {
        // Such a repository's config could run programs, so the refusal stands.
        let dubious = String::from_utf8_lossy(&output.stderr).contains("safe.directory");
        let reason = "git distrusts this repository's owner; see safe.directory";
        return Ok(Found::Folder(dubious.then_some(reason)));
    };
    let around = git_dir
        .parent()
        .filter(|_| !bare && git_dir.ends_with(".git"));
    Ok(Found::Repository(Layout {
        work_tree: next_path().or_else(|| around.map(Path::to_owned)),
        git_dir,
        common_dir,
        library: None,
    }))
}

/// Returns the path that git has printed.
#[cfg(unix)]
pub fn path_from(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub fn path_from(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rstest::rstest;

    use crate::git::fixture::{Repo, Storage, open};

    #[rstest]
    fn every_folder_of_a_work_tree_leads_to_its_root(
        #[values(Storage::Files, Storage::Sha256)] format: Storage,
        #[values("", "sub/deep", ".git", ".git/objects")] start: &str,
    ) {
        let repo = Repo::with(format);
        repo.commit("sub/deep/a.txt", "First");

        let workspace = open(&repo.root.join(start));

        assert_eq!(workspace.root(), repo.root);
        assert_eq!(workspace.common_dir(), Some(&*repo.root.join(".git")));
    }

    #[test]
    fn a_linked_worktree_shares_the_common_dir_even_when_relative_and_moved() {
        let repo = Repo::new();
        repo.commit("a.txt", "First");
        repo.git(&["worktree", "add", "../linked", "-b", "side"]);
        let check = |name: &str| {
            let workspace = open(&repo.beside(name));
            assert_eq!(workspace.root(), repo.beside(name));
            assert_eq!(workspace.common_dir(), Some(&*repo.root.join(".git")));
            assert_eq!(workspace.branch().as_deref(), Some("side"));
        };
        check("linked");

        repo.write("../linked/.git", "gitdir: ../repo/.git/worktrees/linked\n");
        repo.write(".git/worktrees/linked/gitdir", "../../../../linked/.git\n");
        check("linked");

        fs::rename(repo.beside("linked"), repo.beside("moved")).unwrap();
        check("moved");
    }

    #[test]
    fn a_submodule_is_its_own_workspace() {
        let (outer, inner) = (Repo::new(), Repo::new());
        inner.commit("a.txt", "Inner");
        outer.add_submodule(&inner, "lib");

        let workspace = open(&outer.root.join("lib"));

        assert_eq!(workspace.root(), outer.root.join("lib"));
        let modules = outer.root.join(".git/modules/lib");
        assert_eq!(workspace.common_dir(), Some(&*modules));
    }

    #[test]
    fn a_plain_folder_is_its_own_root() {
        let repo = Repo::new();
        let plain = repo.beside("plain");
        fs::create_dir(&plain).unwrap();

        let workspace = open(&plain);

        assert_eq!((workspace.root(), workspace.common_dir()), (&*plain, None));
    }
}
