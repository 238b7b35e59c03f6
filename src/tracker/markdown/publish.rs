//! Makes a file or folder appear, or vanish, in one step.
//!
//! It is built and flushed in the scratch folder and then renamed, so a killed writer leaves
//! nothing half-made, and nothing to be committed by mistake. Each function takes the writers' lock
//! as proof that no other writer is using the staging path.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Markdown;
use crate::error::{Error, Result};
use crate::system::disk;
use crate::system::disk::{Durability, Lock};

/// The name of the staging path. It is hidden, because it sometimes has to be beside the issues.
pub(super) const STAGE: &str = ".markdown-stage";

impl Markdown {
    pub(super) fn publish_file(&self, _: &Lock, target: &Path, text: &str) -> Result<()> {
        self.publish(target, |stage| write_flushed(stage, text))
    }

    /// Publishes a folder that holds one file.
    pub(super) fn publish_folder(
        &self,
        _: &Lock,
        target: &Path,
        name: &str,
        text: &str,
    ) -> Result<()> {
        self.publish(target, |stage| {
            disk::create_dir(stage, Durability::Cache)?;
            write_flushed(&stage.join(name), text)?;
            disk::sync_dir(stage, Durability::Durable)
        })
    }

    /// Removes a file or folder, if it is there.
    pub(super) fn withdraw(&self, _: &Lock, target: &Path) -> Result<()> {
        let attempt = || {
            let stage = self.empty_stage()?;
            match disk::rename(target, &stage) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
                outcome => outcome?,
            }
            sync_parent(target)?;
            clear(&stage)
        };
        attempt().map_err(|cause| Error::io("remove", target, &cause))
    }

    fn publish(&self, target: &Path, build: impl Fn(&Path) -> io::Result<()>) -> Result<()> {
        let attempt = || {
            disk::create_dir(&self.issues_dir, Durability::Durable)?;
            let stage = self.empty_stage()?;
            // On a full disk, give back the space that the attempt took.
            build(&stage).inspect_err(|_| drop(clear(&stage)))?;
            disk::rename(&stage, target)?;
            sync_parent(target)
        };
        attempt().map_err(|cause| Error::io("write", target, &cause))
    }

    fn empty_stage(&self) -> io::Result<PathBuf> {
        let folder = if renames_across(&self.scratch_dir, &self.issues_dir) {
            &self.scratch_dir
        } else {
            &self.issues_dir
        };
        let stage = folder.join(STAGE);
        clear(&stage)?;
        Ok(stage)
    }
}

/// Whether a rename can go from one folder to the other.
fn renames_across(from: &Path, to: &Path) -> bool {
    // Two mounts of one device refuse too. Linux says so before it looks for the file.
    let trial = fs::rename(from.join(".absent"), to.join(".absent"));
    device(from) == device(to)
        && !trial.is_err_and(|cause| cause.kind() == io::ErrorKind::CrossesDevices)
}

#[cfg(unix)]
fn device(folder: &Path) -> Option<u64> {
    Some(std::os::unix::fs::MetadataExt::dev(
        &folder.metadata().ok()?,
    ))
}

#[cfg(not(unix))]
fn device(folder: &Path) -> Option<PathBuf> {
    Some(folder.canonicalize().ok()?.iter().next()?.into())
}

fn write_flushed(path: &Path, text: &str) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_data()
}

fn sync_parent(path: &Path) -> io::Result<()> {
    disk::sync_dir(path.parent().unwrap_or(path), Durability::Durable)
}

fn clear(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
