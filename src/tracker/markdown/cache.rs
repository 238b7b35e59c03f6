//! Remembers what a large folder holds for as long as the folder is unchanged.
//!
//! Adding, removing or renaming an entry sets a folder's modification time to
//! the present. That clock is coarse, so a second change in the same tick would
//! not show. A summary is therefore tied only to a time that is already past,
//! and after our own writes we move the folder's time back to make it so.
//!
//! A summary also expires. That bounds what no folder's time can show: an edit
//! inside a subfolder, or a foreign write between two of our system calls.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::publish::StagedFile;
use crate::error::Result;
use crate::system::disk;
use crate::system::disk::Durability;

/// With fewer entries, listing the folder is as quick as reading a summary.
pub const LARGE: usize = 64;
/// Longer than the coarsest file time, FAT's two seconds.
const TICK: Duration = Duration::from_secs(3);
const LIFETIME: Duration = Duration::from_mins(10);

/// One state of a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    modified: SystemTime,
    /// The inode and its change time, which show a copy that kept `modified`.
    identity: (u64, i64, i64),
}

impl Stamp {
    fn of(folder: &Path) -> Option<Self> {
        let metadata = folder.metadata().ok()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = Default::default();
        let modified = metadata.modified().ok()?;
        Some(Self { modified, identity })
    }

    fn is_past(&self) -> bool {
        self.modified.elapsed().is_ok_and(|age| age >= TICK)
    }
}

#[derive(Serialize, Deserialize)]
struct Record<T> {
    stamp: Stamp,
    listed: SystemTime,
    summary: T,
}

/// The summary of one folder. Failing to keep it is never an error.
pub struct Cache<'a> {
    folder: &'a Path,
    scratch_dir: &'a Path,
    file: PathBuf,
}

impl<'a> Cache<'a> {
    pub fn new(folder: &'a Path, scratch_dir: &'a Path) -> Self {
        let mut hasher = DefaultHasher::new();
        folder.hash(&mut hasher);
        let file = scratch_dir.join(format!("folder-{:016x}.json", hasher.finish()));
        Self {
            folder,
            scratch_dir,
            file,
        }
    }

    /// Returns the summary, if it is still true.
    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        self.record().map(|record| record.summary)
    }

    /// Lists the folder. The stamp is there if a summary of these names is worth keeping.
    pub fn list(&self) -> Result<(Vec<String>, Option<Stamp>)> {
        let before = Stamp::of(self.folder).filter(Stamp::is_past);
        let names = disk::names(self.folder)?;
        // The first write makes the scratch folder; a read creates nothing.
        if names.len() < LARGE || !self.scratch_dir.is_dir() {
            return Ok((names, None));
        }
        if before.is_some() {
            return Ok((names, before));
        }
        self.forget();
        match self.backdate() {
            Some(stamp) => Ok((disk::names(self.folder)?, Some(stamp))),
            None => Ok((names, None)),
        }
    }

    pub fn store<T: Serialize>(&self, stamp: Stamp, summary: T) {
        self.write(&Record {
            stamp,
            listed: SystemTime::now(),
            summary,
        });
    }

    /// Publishes `staged`, and has `amend` make the same change to the summary.
    pub fn publish<T>(&self, staged: StagedFile, amend: impl FnOnce(&mut T)) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let record = self.record::<T>();
        self.forget();
        let record = record.filter(|record| Stamp::of(self.folder) == Some(record.stamp));
        staged.rename()?;
        if let Some(mut record) = record
            && let Some(stamp) = self.backdate()
        {
            record.stamp = stamp;
            amend(&mut record.summary);
            self.write(&record);
        } else {
            // A reader may be summarising now, and a change in a subfolder would not show.
            self.set_modified(SystemTime::now());
        }
        staged.flush()
    }

    pub fn forget(&self) {
        let _absent = fs::remove_file(&self.file);
    }

    fn record<T: DeserializeOwned>(&self) -> Option<Record<T>> {
        let record: Record<T> = serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        let young = record.listed.elapsed().is_ok_and(|age| age < LIFETIME);
        (young && Stamp::of(self.folder) == Some(record.stamp)).then_some(record)
    }

    fn write<T: Serialize>(&self, record: &Record<T>) {
        if let Ok(bytes) = serde_json::to_vec(record) {
            let _read_only = disk::write(&self.file, &bytes, Durability::Cache);
        }
    }

    /// Gives the folder a past time that no earlier summary is likely to carry.
    fn backdate(&self) -> Option<Stamp> {
        let back = TICK + Duration::from_micros(fastrand::u64(..60_000_000));
        self.set_modified(SystemTime::now().checked_sub(back)?)?;
        Stamp::of(self.folder).filter(Stamp::is_past)
    }

    fn set_modified(&self, time: SystemTime) -> Option<()> {
        let mut options = File::options();
        #[cfg(windows)]
        {
            use std::os::windows::fs::OpenOptionsExt;
            const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
            const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
            options
                .access_mode(FILE_WRITE_ATTRIBUTES)
                .custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
        }
        let folder = options.read(true).open(self.folder).ok()?;
        folder.set_modified(time).ok()
    }
}
