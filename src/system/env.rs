//! Where a run takes place: its folder, the user's home and the variables.
//!
//! They are read once and passed down, so one process can serve several projects.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// It holds tokens, so it has no `Debug`.
#[derive(Clone)]
pub struct Env {
    /// Where relative paths start. It is empty for the process's own folder.
    folder: PathBuf,
    home: Option<PathBuf>,
    variables: BTreeMap<OsString, OsString>,
}

impl Env {
    pub fn new<K: Into<OsString>, V: Into<OsString>>(
        folder: PathBuf,
        home: Option<PathBuf>,
        variables: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        let variables = variables
            .into_iter()
            .map(|(name, value)| (key(&name.into()), value.into()))
            .collect();
        Self {
            folder,
            home,
            variables,
        }
    }

    pub fn of_process() -> Self {
        Self::new(PathBuf::new(), std::env::home_dir(), std::env::vars_os())
    }

    /// Returns the same environment, after a `cd` to `folder`.
    pub fn in_folder(self, folder: &Path) -> Self {
        Self {
            folder: self.path(folder),
            ..self
        }
    }

    pub fn folder(&self) -> &Path {
        if self.folder.as_os_str().is_empty() {
            Path::new(".")
        } else {
            &self.folder
        }
    }

    /// Returns the file that the user means by `path`.
    pub fn path(&self, path: &Path) -> PathBuf {
        self.folder.join(path)
    }

    pub fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    pub fn temporary_folder(&self) -> PathBuf {
        self.var_os("TMPDIR")
            .map_or_else(std::env::temp_dir, PathBuf::from)
    }

    /// An empty variable counts as unset, which is how CI passes a missing one.
    pub fn var_os(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(&key(name.as_ref()))?;
        (!value.is_empty()).then_some(value)
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.var_os(name)?.to_str()
    }

    /// Returns every variable whose name and value are text.
    pub fn vars(&self) -> impl Iterator<Item = (&str, &str)> {
        let variables = self.variables.iter();
        variables.filter_map(|(name, value)| name.to_str().zip(value.to_str()))
    }
}

/// Windows ignores the letter case of a variable's name.
fn key(name: &OsStr) -> OsString {
    if cfg!(windows) {
        name.to_ascii_uppercase()
    } else {
        name.to_owned()
    }
}
