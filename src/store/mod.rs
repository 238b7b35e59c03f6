//! This clone's own state: the outbox, the journal, and what sessions hold.
//!
//! The store is `ckpt-issue/` in git's common directory. Where that cannot be
//! written, as in a sandbox, `.ckpt-issue/` in the work tree lies over it:
//! reads see both, writes go to the overlay, and the next process that can
//! write the real store moves them in.

mod journal;
mod merge;
mod outbox;
mod prune;
mod records;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use outbox::{Attempt, Draft, Entry, Problem, Target};
pub use records::{Bookmark, DraftState, Position, Session, Written};

use crate::error::{Error, Kind, Result};
use crate::system::clock::Deadline;
use crate::system::disk;
use crate::system::disk::{Durability, Lock};

/// The store's name in the work tree.
pub const OVERLAY: &str = ".ckpt-issue";
const FORMAT: u32 = 1;

/// Every JSON file of the store, so that a later format can be told from damage.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    data: T,
}

#[derive(Debug)]
pub struct Store {
    root: PathBuf,
    /// The real store, when `root` is an overlay.
    beneath: Option<PathBuf>,
    /// Keeps an overlay from being merged while it is in use.
    _in_use: Option<Lock>,
    warnings: Mutex<Vec<String>>,
}

impl Store {
    /// Returns where the real store is, whether or not it can be written.
    pub fn home(work_tree: &Path, git_dir: Option<&Path>) -> PathBuf {
        git_dir.map_or_else(
            || work_tree.join(OVERLAY),
            |git_dir| git_dir.join("ckpt-issue"),
        )
    }

    /// Opens the store. Outside git, nothing is created until something is written.
    ///
    /// `is_tracked` says whether git tracks the overlay's folder. One that came
    /// with a clone could redirect saves, so it is never read.
    pub fn open(
        work_tree: &Path,
        git_dir: Option<&Path>,
        is_tracked: impl Fn() -> bool,
        deadline: Deadline,
    ) -> Result<Self> {
        let home = Self::at(Self::home(work_tree, git_dir));
        if git_dir.is_none() {
            return Ok(home);
        }
        let overlay = Self::at(work_tree.join(OVERLAY));
        let is_foreign = || overlay.root.is_symlink() || (overlay.root.exists() && is_tracked());
        let Err(cause) = home.probe() else {
            if merge::has_files(&overlay.root) && !is_foreign() {
                home.merge(&overlay)
                    .unwrap_or_else(|error| home.warn(error.message));
            }
            return Ok(home);
        };
        // On a full disk it can still be read, and a save must get as far as handing its notes back.
        if matches!(
            cause.kind(),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
        ) {
            return Ok(home);
        }
        if is_foreign() {
            return Err(Error::io("write", &home.root, &cause));
        }
        // With the work tree read-only too, the store can still be read.
        match overlay.prepare() {
            Err(_) => Ok(home),
            Ok(()) => Ok(Self {
                _in_use: Some(overlay.lock(merge::LOCK, deadline)?),
                beneath: Some(home.root),
                ..overlay
            }),
        }
    }

    /// Returns the store in `root`, with no overlay.
    pub fn at(root: PathBuf) -> Self {
        Self {
            root,
            beneath: None,
            _in_use: None,
            warnings: Mutex::default(),
        }
    }

    fn probe(&self) -> io::Result<()> {
        disk::create_dir(&self.root, Durability::Durable)?;
        disk::open_private(&self.root.join(".writable")).map(drop)
    }

    /// Makes a store in the work tree hide itself from git. Call it before writing below [`path`](Self::path).
    pub fn prepare(&self) -> Result<()> {
        let ignore = self.root.join(".gitignore");
        if self.root.ends_with(OVERLAY) && !ignore.exists() {
            disk::write(&ignore, b"*\n", Durability::Durable)?;
        }
        Ok(())
    }

    /// Whether the real store is read-only, so that writes wait in the overlay.
    pub fn is_overlay(&self) -> bool {
        self.beneath.is_some()
    }

    /// Returns where `name` is written.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Returns the folder of local issues, which is always in the real store.
    pub fn issues_dir(&self) -> PathBuf {
        self.beneath.as_ref().unwrap_or(&self.root).join("issues")
    }

    /// The folders to read, the one that wins first.
    fn layers(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.root).chain(&self.beneath)
    }

    /// Reads a JSON file. A damaged one is set aside, named in a warning, and counts as absent.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        for path in self.layers().map(|layer| layer.join(name)) {
            let Some(bytes) = disk::read(&path)? else {
                continue;
            };
            let file = serde_json::from_slice::<Versioned<&RawValue>>(&bytes);
            if file.as_ref().is_ok_and(|file| file.format > FORMAT) {
                let message = format!("{} was written by a newer ckpt-issue", path.display());
                return Err(Error::new(Kind::Failure, message, "upgrade ckpt-issue"));
            }
            match file.and_then(|file| serde_json::from_str(file.data.get())) {
                Ok(value) => return Ok(Some(value)),
                Err(_) => self.set_aside(&path),
            }
        }
        Ok(None)
    }

    pub fn write<T: Serialize>(&self, name: &str, data: &T, durability: Durability) -> Result<()> {
        self.prepare()?;
        let path = self.path(name);
        let json = serde_json::to_vec(&Versioned {
            format: FORMAT,
            data,
        });
        disk::write(
            &path,
            &json.map_err(|cause| Error::io("write", &path, &cause.into()))?,
            durability,
        )
    }

    fn set_aside(&self, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let folder = self.path("damaged");
        let aside = folder.join(format!("{name}.{:08x}", fastrand::u32(..)));
        let moved =
            disk::create_dir(&folder, Durability::Cache).and_then(|()| fs::rename(path, &aside));
        self.warn(match moved {
            Ok(()) => format!(
                "{} was damaged, and is set aside as {}",
                path.display(),
                aside.display()
            ),
            Err(_) => format!("{} is damaged, and was skipped", path.display()),
        });
    }

    pub fn lock(&self, name: &str, deadline: Deadline) -> Result<Lock> {
        self.prepare()?;
        Lock::acquire(&self.path("locks").join(name), deadline)
    }

    /// Notes something that the user should hear once the command ends.
    pub fn warn(&self, warning: String) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
