//! File primitives: private folders, atomic writes and locks.
//!
//! A reader sees a file whole or not at all, whenever the writer is killed.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::clock::Deadline;
use crate::error::{Error, Kind, Result};

/// Whether a write must survive a power cut.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Flushed to the device before the call returns.
    Durable,
    /// Left to the system, for what can be worked out again.
    Cache,
}

/// Creates `path` and its parents, for this user only.
pub fn create_dir(path: &Path, durability: Durability) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let parent = folder_of(path);
    create_dir(parent, durability)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)?;
    sync_dir(parent, durability)
}

/// Replaces `path` atomically with a file for this user only, creating its folder.
pub fn write(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    #[cfg(test)]
    steps::take(steps::Step::Write);
    let attempt = || {
        let folder = folder_of(path);
        create_dir(folder, durability)?;
        let mut file = temporary_in(folder, private_options())?;
        file.as_file_mut().write_all(bytes)?;
        if durability == Durability::Durable {
            file.as_file().sync_data()?;
        }
        put_in_place(file, path)?;
        sync_dir(folder, durability)
    };
    attempt().map_err(|cause| Error::io("write", path, &cause))
}

/// Replaces a file of the user's atomically. A link to it and its permissions survive,
/// and a new one is as readable as any other that the user makes.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    /// As many as Linux follows.
    const MAX_LINKS: usize = 40;
    let attempt = || {
        let old = unless_absent(fs::metadata(path))?.map(|old| old.permissions());
        if old.as_ref().is_some_and(fs::Permissions::readonly) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let follow = |link: &std::path::PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
        let chain = std::iter::successors(Some(path.to_owned()), follow);
        let target = chain.take(MAX_LINKS).last().unwrap_or_default();
        fs::create_dir_all(folder_of(&target))?;
        let mut file = temporary_in(folder_of(&target), File::options())?;
        if let Some(old) = old {
            file.as_file().set_permissions(old)?;
        }
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_data()?;
        put_in_place(file, &target)
    };
    attempt().map_err(|cause: io::Error| Error::io("write", path, &cause))
}

/// Creates a file in `folder` that is removed unless it is put in place.
///
/// `Builder::tempfile_in` would add the file's random name to an error, which is no use to the user.
fn temporary_in(folder: &Path, mut options: OpenOptions) -> io::Result<NamedTempFile> {
    options.write(true).create_new(true);
    // The leading dot keeps a killed writer's leftover out of `names`.
    tempfile::Builder::new()
        .prefix(".tmp-")
        .make_in(folder, |path| options.open(path))
}

/// `NamedTempFile::persist` would do, but on Windows it fails while anyone has `target` open.
fn put_in_place(file: NamedTempFile, target: &Path) -> io::Result<()> {
    let (_, temporary) = file.keep()?;
    rename(&temporary, target).inspect_err(|_| drop(fs::remove_file(&temporary)))
}

/// Renames a file or folder, replacing a file at `to`.
///
/// Windows refuses while a program such as a virus scanner has either open without sharing it, or
/// has a file open in the folder. That soon passes, so there a refusal is tried again.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(1);
    const POLL: Duration = Duration::from_millis(10);
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let is_in_use = |cause: &io::Error| {
        cfg!(windows)
            && matches!(
                cause.raw_os_error(),
                Some(ACCESS_DENIED | SHARING_VIOLATION)
            )
    };
    let deadline = Deadline::after(PATIENCE);
    loop {
        match fs::rename(from, to) {
            Err(cause) if is_in_use(&cause) && !deadline.left().is_zero() => {
                std::thread::sleep(POLL);
            }
            outcome => return outcome,
        }
    }
}

/// Opens `path` for appending, creating it for this user only.
pub fn open_private(path: &Path) -> io::Result<File> {
    private_options().create(true).append(true).open(path)
}

/// Returns the options for a file that only this user may read.
fn private_options() -> OpenOptions {
    let mut options = File::options();
    options.read(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Returns the bytes of `path`, or `None` if it does not exist.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    unless_absent(fs::read(path)).map_err(|cause| Error::io("read", path, &cause))
}

/// Fails unless files can be made in `folder`, which need not exist yet. It leaves nothing behind.
pub fn check_writable(folder: &Path) -> Result<()> {
    let existing = folder
        .ancestors()
        .find(|path| path.exists())
        .unwrap_or(folder);
    let file = tempfile::tempfile_in(existing);
    file.map(drop)
        .map_err(|cause| Error::io("write", folder, &cause))
}

/// Removes the file at `path`, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    #[cfg(test)]
    steps::take(steps::Step::Write);
    unless_absent(fs::remove_file(path))
        .map(drop)
        .map_err(|cause| Error::io("remove", path, &cause))
}

/// Returns the sorted names in `folder`, without hidden ones. A missing folder is empty.
pub fn names(folder: &Path) -> Result<Vec<String>> {
    let attempt = || {
        let mut names = Vec::new();
        for entry in unless_absent(fs::read_dir(folder))?.into_iter().flatten() {
            let name = entry?.file_name().into_string().ok();
            names.extend(name.filter(|name| !name.starts_with('.')));
        }
        names.sort_unstable();
        Ok(names)
    };
    attempt().map_err(|cause| Error::io("list", folder, &cause))
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Makes the names in `folder` durable. Windows cannot open a folder, and journals renames itself.
pub fn sync_dir(folder: &Path, durability: Durability) -> io::Result<()> {
    if cfg!(unix) && durability == Durability::Durable {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// An exclusive lock across processes. The system frees it when its holder dies.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    const POLL: Duration = Duration::from_millis(2);

    /// Takes the lock at `path`, waiting until `deadline` at most.
    pub fn acquire(path: &Path, deadline: Deadline) -> Result<Self> {
        loop {
            if let Some(lock) = Self::try_acquire(path)? {
                return Ok(lock);
            }
            if deadline.left().is_zero() {
                return Err(Error::new(
                    Kind::Timeout,
                    "another ckpt-issue process is still using the store",
                    "wait for it to finish, then run `ckpt-issue sync`",
                ));
            }
            #[cfg(test)]
            if steps::take(steps::Step::Wait) {
                continue;
            }
            std::thread::sleep(Self::POLL);
        }
    }

    /// Takes the lock at `path`, or returns `None` if it is held.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let attempt = || {
            create_dir(folder_of(path), Durability::Cache)?;
            let file = open_private(path)?;
            match file.try_lock() {
                Ok(()) => Ok(Some(Self { _file: file })),
                Err(TryLockError::WouldBlock) => Ok(None),
                Err(TryLockError::Error(cause)) => Err(cause),
            }
        };
        attempt().map_err(|cause| Error::io("lock", path, &cause))
    }
}

/// Lets the simulation kill or pause a process where it touches the disk.
#[cfg(test)]
pub mod steps {
    use std::cell::RefCell;

    pub enum Step {
        Write,
        /// Another process holds a lock.
        Wait,
    }

    type Watcher = Box<dyn Fn(Step)>;

    thread_local!(static WATCHER: RefCell<Option<Watcher>> = const { RefCell::new(None) });

    /// Has `watcher` called before each step of this thread, or nobody.
    pub fn watch(watcher: Option<Watcher>) {
        WATCHER.set(watcher);
    }

    /// Says whether anyone is watching.
    pub(super) fn take(step: Step) -> bool {
        WATCHER.with_borrow(|watcher| watcher.as_ref().map(|watcher| watcher(step)).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_cannot_be_put_in_place_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let taken = folder.path().join("taken");
        fs::create_dir(&taken).unwrap();

        write(&taken, b"text", Durability::Cache).unwrap_err();

        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    /// The path is as long as Linux allows, so only the temporary file's is too long. Unlike a
    /// read-only folder, that stops root too.
    #[cfg(target_os = "linux")]
    #[test]
    fn an_error_does_not_name_the_temporary_file() {
        const FOLDER_LENGTH: usize = 4_090;
        let top = tempfile::tempdir().unwrap();
        let mut folder = top.path().to_owned();
        while folder.as_os_str().len() < FOLDER_LENGTH {
            let room = FOLDER_LENGTH - folder.as_os_str().len();
            folder.push("d".repeat(room.min(200)));
        }
        fs::create_dir_all(&folder).unwrap();
        let path = folder.join("a");

        for outcome in [write(&path, b"", Durability::Cache), replace(&path, b"")] {
            let message = outcome.unwrap_err().message;
            assert!(!message.contains(".tmp-"), "{message}");
        }
    }
}
