//! Real repositories for the tests, made by `git` in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;
use std::{env, fs};

use tempfile::TempDir;

use super::{Workspace, command};
use crate::model::Snapshot;
use crate::system::clock::Deadline;

pub fn ample() -> Deadline {
    Deadline::after(Duration::from_secs(120))
}

pub fn open(dir: &Path) -> Workspace {
    Workspace::discover(dir, ample()).unwrap()
}

/// Keeps the developer's own config and variables away from `git`.
pub fn isolate(git: &mut Command, dir: &Path) {
    let needed = ["PATH", "SYSTEMROOT"].map(|name| Some((name, env::var_os(name)?)));
    git.env_clear()
        .envs(needed.into_iter().flatten())
        .env("HOME", dir.join("no-home"))
        .env("GIT_CONFIG_NOSYSTEM", "1");
}

/// How a repository is stored. libgit2 reads only the first.
#[derive(Debug, Clone, Copy)]
pub enum Storage {
    Files,
    /// Git before 2.45 knows only files, and makes those.
    Reftable,
    Sha256,
}

pub struct Repo {
    pub root: PathBuf,
    _scratch: TempDir,
}

impl Repo {
    pub fn new() -> Self {
        Self::with(Storage::Files)
    }

    pub fn with(format: Storage) -> Self {
        let (name, value) = match format {
            Storage::Files => ("GIT_DEFAULT_REF_FORMAT", "files"),
            Storage::Reftable => ("GIT_DEFAULT_REF_FORMAT", "reftable"),
            Storage::Sha256 => ("GIT_DEFAULT_HASH", "sha256"),
        };
        Self::made_by(|git| git.env(name, value).args(["init", "-b", "main"]))
    }

    pub fn clone_with(&self, options: &[&str]) -> Self {
        let source = &self.root;
        Self::made_by(|git| git.args(["clone", "--no-local"]).args(options).arg(source))
    }

    fn made_by(recipe: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = dunce::canonicalize(scratch.path()).unwrap();
        let output = recipe(&mut command::git(&folder)).arg("repo").output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
        let repo = Self {
            root: folder.join("repo"),
            _scratch: scratch,
        };
        repo.git(&["config", "user.name", "Owner"]);
        repo.git(&["config", "user.email", "owner@example.com"]);
        repo
    }

    pub fn open(&self) -> Workspace {
        open(&self.root)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.open().snapshot(ample(), || {}).unwrap()
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.root.with_file_name(name)
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert!(output.status.success(), "{args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn git_fails(&self, args: &[&str]) {
        assert!(!self.run(args).status.success(), "{args:?}");
    }

    fn run(&self, args: &[&str]) -> Output {
        command::git(&self.root).args(args).output().unwrap()
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", "--short", "HEAD"]).trim().into()
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Commits everything, with `subject` as the text of `path` too.
    pub fn commit(&self, path: &str, subject: &str) {
        self.write(path, subject);
        self.git(&["add", "."]);
        self.git(&["commit", "-m", subject]);
    }

    /// Checks out a branch `side` that conflicts with `main`.
    pub fn diverge(&self) {
        self.commit("a.txt", "Base");
        self.commit("a.txt", "On main");
        self.git(&["checkout", "-b", "side", "HEAD~"]);
        self.commit("a.txt", "On side");
    }

    pub fn add_submodule(&self, source: &Self, path: &str) {
        let source = source.root.to_str().unwrap();
        let allow = "protocol.file.allow=always";
        self.git(&["-c", allow, "submodule", "add", source, path]);
        self.git(&["commit", "-m", "Add a submodule"]);
    }
}
