//! This clone's own state: the outbox, the journal, and what sessions hold.
//!
//! The store is `ckpt-issue/` in git's common directory. Where that cannot be
//! written, as in a sandbox, `.ckpt-issue/` in the work tree lies over it:
//! reads see both, writes go to the overlay, and the next process that can
//! write the real store moves them in.

mod activity;
mod entry;
mod handovers;
mod heard;
mod journal;
mod live;
mod merge;
mod outbox;
mod prune;
mod records;
mod sessions;
mod witness;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

pub use activity::{Activity, HookFailure};
pub use entry::{Attempt, Draft, Entry, Given, Problem, Rejection, Request, Target};
pub use handovers::{CodeRecord, Handovers, Resumed};
pub use heard::Heard;
pub use live::{LiveSessions, Liveness};
pub use records::{Bookmark, DraftState, Position, Written};

use crate::error::{Error, Kind, Result};
use crate::git::WORK_TREE_STORE;
use crate::model::{Notice, Notices};
use crate::system::clock::Deadline;
use crate::system::disk;
use crate::system::disk::{Durability, Lock};

/// The newest format. A file is written in the oldest one that can say what it holds.
const FORMAT: u32 = 2;
/// The folder of files that could not be parsed.
const DAMAGED: &str = "damaged";

/// Every JSON file of the store, so that a later format can be told from damage.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    data: T,
}

fn is_from_a_newer_release(file: &[u8]) -> bool {
    serde_json::from_slice::<Versioned<IgnoredAny>>(file).is_ok_and(|file| file.format > FORMAT)
}

#[derive(Debug)]
pub struct Store {
    root: PathBuf,
    /// The real store, when `root` is an overlay.
    beneath: Option<PathBuf>,
    /// Keeps an overlay from being merged while it is in use.
    _in_use: Option<Lock>,
    /// The file that says that saves wait, when `root` is an overlay.
    witness: Option<PathBuf>,
    /// Whether git's folder cannot be written, with or without an overlay.
    is_sandboxed: bool,
    notices: Notices,
}

impl Store {
    /// Opens the store, and creates nothing unless an overlay is needed. One that cannot be
    /// written is still opened, so that a recall works and a save can hand its notes back.
    ///
    /// `is_tracked` says whether git tracks the overlay's folder. One that came
    /// with a clone could redirect saves, so it is never read.
    pub fn open(
        work_tree: &Path,
        git_dir: Option<&Path>,
        temporary: &Path,
        is_tracked: impl Fn() -> bool,
        deadline: Deadline,
        notices: &Notices,
    ) -> Self {
        let overlay = Self::at(work_tree.join(WORK_TREE_STORE), notices);
        let Some(git_dir) = git_dir else {
            // Outside git, the folder in the work tree is the real store.
            return overlay;
        };
        let home = Self::at(Self::home_of(work_tree, Some(git_dir)), notices);
        let witness = witness::path(temporary, work_tree);
        home.check_witness(&witness, &overlay);
        let is_foreign = || overlay.root.is_symlink() || (overlay.root.exists() && is_tracked());
        let Err(cause) = home.probe(git_dir) else {
            if merge::has_files(&overlay.root)
                && !is_foreign()
                && let Err(error) = home.merge(&overlay)
            {
                notices.push(Notice::ChoreFailed(error));
            }
            return home;
        };
        let is_full = matches!(
            cause.kind(),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
        );
        let home = Self {
            is_sandboxed: !is_full,
            ..home
        };
        if is_full || is_foreign() || overlay.prepare().is_err() {
            return home;
        }
        match overlay.lock(merge::LOCK, deadline) {
            Ok(lock) => Self {
                _in_use: Some(lock),
                beneath: Some(home.root),
                witness: Some(witness),
                is_sandboxed: true,
                ..overlay
            },
            Err(error) => {
                notices.push(Notice::ChoreFailed(error));
                home
            }
        }
    }

    /// Returns where a work tree's real store is, whether or not it exists.
    pub fn home_of(work_tree: &Path, git_dir: Option<&Path>) -> PathBuf {
        git_dir.map_or_else(
            || work_tree.join(WORK_TREE_STORE),
            |git_dir| git_dir.join("ckpt-issue"),
        )
    }

    /// Returns the store in `root`, with no overlay.
    pub fn at(root: PathBuf, notices: &Notices) -> Self {
        Self {
            root,
            beneath: None,
            _in_use: None,
            witness: None,
            is_sandboxed: false,
            notices: notices.clone(),
        }
    }

    /// Fails if the store cannot be written.
    fn probe(&self, git_dir: &Path) -> io::Result<()> {
        if self.root.exists() {
            disk::open_private(&self.root.join(".writable")).map(drop)
        } else {
            tempfile::tempfile_in(git_dir).map(drop)
        }
    }

    /// Whether the first write would put a new folder among the user's files.
    pub fn would_add_folder_to_work_tree(&self) -> bool {
        self.root.ends_with(WORK_TREE_STORE) && !self.root.exists()
    }

    /// Makes a store in the work tree hide itself from git. Call it before writing below
    /// [`path`](Self::path).
    pub fn prepare(&self) -> Result<()> {
        let ignore = self.root.join(".gitignore");
        if self.root.ends_with(WORK_TREE_STORE) && !ignore.exists() {
            disk::write(&ignore, b"*\n", Durability::Durable)?;
        }
        Ok(())
    }

    /// Whether the real store is read-only, so that writes wait in the overlay.
    pub fn is_overlay(&self) -> bool {
        self.beneath.is_some()
    }

    /// Whether this process may not write git's folder, as in an agent's sandbox.
    pub fn is_sandboxed(&self) -> bool {
        self.is_sandboxed
    }

    /// Returns where `name` is written.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Returns where the real store is, whether or not it can be written.
    pub fn home_dir(&self) -> &Path {
        self.beneath.as_ref().unwrap_or(&self.root)
    }

    /// Returns the folder of local issues, which is always in the real store.
    pub fn issues_dir(&self) -> PathBuf {
        self.home_dir().join("issues")
    }

    /// The folders to read, in order of precedence: any overlay, then the real store.
    fn layers(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.root).chain(&self.beneath)
    }

    /// Reads a JSON file. A damaged one is set aside, named in a notice, and counts as absent.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        for path in self.layers().map(|layer| layer.join(name)) {
            let Some(bytes) = disk::read(&path)? else {
                continue;
            };
            match serde_json::from_slice::<Versioned<T>>(&bytes) {
                Ok(file) if file.format <= FORMAT => return Ok(Some(file.data)),
                _ if is_from_a_newer_release(&bytes) => {
                    let message = format!("{} was written by a newer ckpt-issue", path.display());
                    return Err(Error::new(Kind::Failure, message, "upgrade ckpt-issue"));
                }
                _ => self.set_aside(&path),
            }
        }
        Ok(None)
    }

    pub fn write<T: Serialize>(&self, name: &str, data: &T, durability: Durability) -> Result<()> {
        self.write_as(1, name, data, durability)
    }

    fn write_as<T: Serialize>(
        &self,
        format: u32,
        name: &str,
        data: &T,
        durability: Durability,
    ) -> Result<()> {
        self.prepare()?;
        let path = self.path(name);
        let json = serde_json::to_vec(&Versioned { format, data });
        disk::write(
            &path,
            &json.map_err(|cause| Error::io("write", &path, &cause.into()))?,
            durability,
        )
    }

    fn set_aside(&self, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let folder = self.path(DAMAGED);
        let aside = folder.join(format!("{name}.{:08x}", fastrand::u32(..)));
        let moved =
            disk::create_dir(&folder, Durability::Cache).and_then(|()| fs::rename(path, &aside));
        self.notices.push(Notice::DamagedFile {
            file: path.to_owned(),
            set_aside: moved.is_ok().then_some(aside),
        });
    }

    pub fn lock(&self, name: &str, deadline: Deadline) -> Result<Lock> {
        self.prepare()?;
        Lock::acquire(&self.path("locks").join(name), deadline)
    }
}
