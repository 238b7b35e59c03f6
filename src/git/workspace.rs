//! The folder where the user works, and the settings of its repository.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::MutexGuard;
use std::time::Duration;

use git2::Repository;
use jiff::Timestamp;

use super::command::RunningGit;
use super::discover::{Found, Layout};
use super::{command, discover};
use crate::error::{Error, Kind, Result};
use crate::system::clock::Deadline;

/// The name of a store that is kept in the work tree. Outside git, it marks a project's root.
pub const WORK_TREE_STORE: &str = ".ckpt-issue";

/// A work tree, a bare repository or a plain folder.
pub struct Workspace {
    root: PathBuf,
    pub(super) found: Found,
    deadline: Deadline,
}

impl Workspace {
    /// The time that a quick question still gets once the run's deadline has
    /// passed, as it may have behind a prompt or a commit hook.
    const GRACE: Duration = Duration::from_millis(250);

    /// Finds the workspace around `dir`. Neither a repository nor `git` is needed.
    pub fn discover(dir: &Path, deadline: Deadline) -> Result<Self> {
        let dir = dunce::canonicalize(dir.join(".")).map_err(|cause| Error {
            kind: Kind::Usage,
            ..Error::io("enter", dir, &cause)
        })?;
        let found = discover::find(&dir, deadline)?;
        let root = match &found {
            Found::Repository(layout) => layout.work_tree.as_ref().unwrap_or(&layout.git_dir),
            Found::Folder(_) => dir
                .ancestors()
                .find(|folder| has_own_store(folder, &dir))
                .unwrap_or(&dir),
        };
        Ok(Self {
            root: root.to_owned(),
            found,
            deadline,
        })
    }

    /// Returns the work tree's root. Outside git, it is the nearest folder with a store, or else
    /// this one.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the root, renamed if another of the repository's worktrees had its name first.
    pub fn distinct_root(&self) -> PathBuf {
        let renamed = || {
            let layout = self
                .layout()
                .filter(|layout| layout.git_dir != layout.common_dir)?;
            // Git numbers the linked worktrees that share a name: `wt`, `wt1`.
            let (name, numbered) = (self.root.file_name()?, layout.git_dir.file_name()?);
            let is_taken = (numbered != name && layout.git_dir.with_file_name(name).exists())
                || layout.common_dir.parent()?.file_name()? == name;
            is_taken.then(|| {
                self.root
                    .with_file_name(format!("{}-linked", numbered.display()))
            })
        };
        renamed().unwrap_or_else(|| self.root.clone())
    }

    /// Returns the git directory that all of the repository's worktrees share.
    pub fn common_dir(&self) -> Option<&Path> {
        self.layout().map(|layout| layout.common_dir.as_path())
    }

    /// Returns the root, or for a linked worktree the folder of the repository that it belongs to.
    pub fn main_root(&self) -> &Path {
        match self
            .layout()
            .filter(|layout| layout.git_dir != layout.common_dir)
        {
            Some(Layout { common_dir, .. }) if common_dir.ends_with(".git") => {
                common_dir.parent().unwrap_or(common_dir)
            }
            Some(layout) => &layout.common_dir,
            None => &self.root,
        }
    }

    /// Returns the URL that `origin` is fetched from, after `insteadOf`.
    pub fn origin_url(&self) -> Option<String> {
        self.layout()?;
        let Some(repository) = self.library_with_whole_config() else {
            return self.ask(&["remote", "get-url", "origin"], self.deadline_with_grace());
        };
        let config = repository.config().ok()?;
        // Of several URLs git fetches from the first, and libgit2 from the last.
        let mut urls = 0;
        let entries = config.multivar("remote.origin.url", None).ok()?;
        entries.for_each(|_| urls += 1).ok()?;
        if urls > 1 {
            return self.ask(&["remote", "get-url", "origin"], self.deadline_with_grace());
        }
        let origin = repository.find_remote("origin").ok()?;
        let url = origin.url().ok().filter(|url| !url.is_empty());
        url.map(str::to_owned)
    }

    /// Whether git may track anything at or below `path`, which starts at the root.
    pub fn tracks(&self, path: &str) -> bool {
        let any_case = format!(":(icase){path}");
        let listed = self.ask(
            &["--no-literal-pathspecs", "ls-files", "--", &any_case],
            self.deadline_with_grace(),
        );
        listed.is_none_or(|files| !files.is_empty())
    }

    /// Whether a commit of this branch has deleted a file below `folder` that held `text`.
    pub fn has_deleted(&self, text: &str, folder: &Path) -> bool {
        let (search, folder) = (format!("-S{text}"), folder.to_string_lossy());
        let args = [
            "log",
            "-1",
            "--format=%h",
            "--full-history",
            "--diff-filter=D",
            &search,
            "--",
            &folder,
        ];
        self.ask(&args, self.deadline_with_grace())
            .is_some_and(|commit| !commit.is_empty())
    }

    /// Whether a tracked file in one of these folders of the root holds `text`.
    pub fn tracks_text(&self, text: &str, folders: &[&str]) -> bool {
        let search = [
            &[
                "grep",
                "--cached",
                "--quiet",
                "--fixed-strings",
                "-e",
                text,
                "--",
            ],
            folders,
        ]
        .concat();
        self.layout().is_some() && self.ask(&search, self.deadline_with_grace()).is_some()
    }

    /// Returns the hash and time of each commit that `git log` lists for these arguments.
    fn dated_commits(&self, args: &[&str]) -> Vec<(String, Timestamp)> {
        let log = [&["log", "--no-show-signature", "--format=%H %ct"], args].concat();
        let commit = |line: &str| {
            let (hash, seconds) = line.split_once(' ')?;
            Some((
                hash.to_owned(),
                Timestamp::from_second(seconds.parse().ok()?).ok()?,
            ))
        };
        let listed = self
            .layout()
            .and_then(|_| self.ask(&log, self.deadline_with_grace()));
        listed
            .unwrap_or_default()
            .lines()
            .filter_map(commit)
            .collect()
    }

    /// Returns the latest commits of HEAD that changed `path`, with their times.
    pub fn commits_of(&self, path: &str) -> Vec<(String, Timestamp)> {
        self.dated_commits(&["-50", "HEAD", "--", path])
    }

    /// Returns when a commit was made. `hash` must be hexadecimal.
    pub fn commit_time(&self, hash: &str) -> Option<Timestamp> {
        Some(self.dated_commits(&["-1", hash, "--"]).pop()?.1)
    }

    /// Returns the full hash of HEAD.
    pub fn head(&self) -> Option<String> {
        self.layout()
            .and_then(|_| self.resolve("HEAD", self.deadline_with_grace()))
    }

    /// Returns `user.name`.
    pub fn user_name(&self) -> Option<String> {
        self.setting("user.name")
    }

    pub(super) fn setting(&self, key: &str) -> Option<String> {
        let value = match self.library_with_whole_config() {
            Some(repository) => repository.config().ok()?.get_string(key).ok(),
            None => self.ask(&["config", "--get", key], self.deadline_with_grace()),
        };
        value.filter(|value| !value.is_empty())
    }

    pub(super) fn layout(&self) -> Option<&Layout> {
        match &self.found {
            Found::Repository(layout) => Some(layout),
            Found::Folder(_) => None,
        }
    }

    pub(super) fn has_work_tree(&self) -> bool {
        self.layout()
            .is_some_and(|layout| layout.work_tree.is_some())
    }

    pub(super) fn library(&self) -> Option<MutexGuard<'_, Repository>> {
        self.layout()?.library.as_ref()?.lock().ok()
    }

    /// Returns libgit2's repository, unless some config comes from where it does not look.
    pub(super) fn library_with_whole_config(&self) -> Option<MutexGuard<'_, Repository>> {
        let variables = ["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"];
        if variables.iter().any(|name| env::var_os(name).is_some()) {
            return None;
        }
        let repository = self.library()?;
        let mut whole = true;
        let check = |entry: &git2::ConfigEntry<'_>| {
            whole &= !entry.name_bytes().starts_with(b"includeif.hasconfig:");
        };
        let config = repository.config().ok()?;
        config.entries(None).ok()?.for_each(check).ok()?;
        whole.then_some(repository)
    }

    /// Returns `git`, to be run at the root.
    pub(super) fn git(&self) -> Command {
        let mut git = command::git(&self.root);
        // Relative paths in the variables were meant from the folder where we started.
        if let Some(layout) = self.layout()
            && discover::is_redirected()
        {
            git.env("GIT_DIR", &layout.git_dir);
            git.envs(layout.work_tree.iter().map(|root| ("GIT_WORK_TREE", root)));
        }
        git
    }

    pub(super) fn read(&self, args: &[&str]) -> Result<RunningGit> {
        RunningGit::start(self.git(), args)
    }

    /// Asks git a question whose answer we can do without.
    pub(super) fn ask(&self, args: &[&str], deadline: Deadline) -> Option<String> {
        self.read(args).ok()?.answer(deadline).ok()?
    }

    /// Returns the deadline for a quick question, which is at least [`Self::GRACE`] away.
    pub(super) fn deadline_with_grace(&self) -> Deadline {
        self.deadline.max(Deadline::after(Self::GRACE))
    }
}

/// Whether `folder` has a store that work in `dir` belongs to. One in a shared folder or the home
/// is not a project's.
fn has_own_store(folder: &Path, dir: &Path) -> bool {
    let Ok(store) = folder.join(WORK_TREE_STORE).symlink_metadata() else {
        return false;
    };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&store) != rustix::process::geteuid().as_raw() {
        return false;
    }
    let is_shared = folder.parent().is_none()
        || folder == env::temp_dir()
        || Some(folder) == env::home_dir().as_deref();
    store.is_dir() && (folder == dir || !is_shared)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::git::fixture::{Repo, Storage, ample};

    #[rstest]
    fn origin_is_the_first_url_after_rewriting(
        #[values(Storage::Files, Storage::Sha256)] format: Storage,
    ) {
        let repo = Repo::with(format);
        assert_eq!(repo.open().origin_url(), None);

        repo.git(&["remote", "add", "origin", "work:o/r.git"]);
        repo.git(&["config", "url.https://git.example/.insteadOf", "work:"]);
        let rewritten = Some("https://git.example/o/r.git");
        assert_eq!(repo.open().origin_url().as_deref(), rewritten);

        repo.git(&["remote", "set-url", "--add", "origin", "work:mirror/r.git"]);
        assert_eq!(repo.open().origin_url().as_deref(), rewritten);
    }

    #[test]
    fn the_user_name_follows_an_include_that_libgit2_ignores() {
        let repo = Repo::new();
        assert_eq!(repo.open().user_name().as_deref(), Some("Owner"));

        repo.write(".git/work", "[user]\nname = Owner at Work\n");
        repo.git(&["remote", "add", "origin", "https://git.example/o/r"]);
        let key = "includeIf.hasconfig:remote.*.url:https://git.example/**.path";
        repo.git(&["config", key, "work"]);

        let name = repo.git(&["config", "user.name"]);
        assert_eq!(repo.open().user_name().as_deref(), Some(name.trim()));
    }

    #[test]
    fn a_missing_folder_is_a_usage_error() {
        let missing = Repo::new().beside("missing");
        let error = Workspace::discover(&missing, ample()).err().unwrap();
        assert_eq!(error.kind, Kind::Usage);
    }
}
