//! Runs git's plumbing, whose input and output are bytes, on the real index or on a private one.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::error::{Error, Kind, Result};
use crate::git::Workspace;
use crate::git::command::complaint;
use crate::system::child::{Running, cannot_run};
use crate::system::clock::Deadline;

/// Each command is in a process group of its own, so one that has begun to write files finishes
/// even if this process is interrupted.
pub struct Plumbing<'a> {
    pub workspace: &'a Workspace,
    pub deadline: Deadline,
    /// The folder of a private index.
    private: Option<TempDir>,
}

impl<'a> Plumbing<'a> {
    pub fn new(workspace: &'a Workspace, deadline: Deadline) -> Self {
        Self {
            workspace,
            deadline,
            private: None,
        }
    }

    pub fn with_empty_index(&self) -> Result<Self> {
        let folder = tempfile::tempdir()
            .map_err(|cause| Error::io("write", &std::env::temp_dir(), &cause))?;
        Ok(Self {
            private: Some(folder),
            ..Self::new(self.workspace, self.deadline)
        })
    }

    pub fn with_copy_of_index(&self) -> Result<Self> {
        let copy = self.with_empty_index()?;
        let real = self
            .workspace
            .layout()
            .map(|layout| layout.git_dir.join("index"));
        if let (Some(real), Some(private)) = (real.filter(|real| real.exists()), copy.index()) {
            // Git trusts a file's size and time only if the index is younger, so it keeps its age.
            let copied = fs::metadata(&real).and_then(|real_file| {
                fs::copy(&real, &private)?;
                File::options()
                    .write(true)
                    .open(&private)?
                    .set_modified(real_file.modified()?)
            });
            copied.map_err(|cause| Error::io("copy", &real, &cause))?;
        }
        Ok(copy)
    }

    fn index(&self) -> Option<PathBuf> {
        self.private
            .as_ref()
            .map(|folder| folder.path().join("index"))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut git = self.workspace.git();
        // A replaced object would be screened in place of the one that is pushed.
        git.args(["--no-optional-locks", "--no-replace-objects"]);
        if let Some(index) = self.index() {
            git.env("GIT_INDEX_FILE", index);
            for setting in [
                "core.splitIndex=false",
                "core.fsmonitor=false",
                "index.skipHash=true",
            ] {
                git.args(["-c", setting]);
            }
        }
        git.args(args).env("GIT_FLUSH", "0");
        git
    }

    fn output(&self, git: &mut Command, input: &[u8]) -> Result<Output> {
        if input.is_empty() {
            return Running::start(git)?.finish(self.deadline);
        }
        let as_file = || -> io::Result<File> {
            let mut file = tempfile::tempfile()?;
            file.write_all(input)?;
            file.rewind().map(|()| file)
        };
        let input = as_file().map_err(|cause| cannot_run("git", &cause))?;
        Running::start_with(git, input.into())?.finish(self.deadline)
    }

    /// Returns what `git` printed, or its complaint as the error.
    pub fn run(&self, git: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output(git, input)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = format!("git failed: {}", complaint(&output));
        Err(Error::new(
            Kind::Failure,
            message,
            "mend what it reports, then run the command again",
        ))
    }

    pub fn bytes(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.run(&mut self.command(args), input)
    }

    pub fn text(&self, args: &[&str]) -> Result<String> {
        self.bytes(args, &[]).map(|bytes| as_text(&bytes))
    }

    /// Returns what git printed, or `None` if it said no.
    pub fn answer(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.output(&mut self.command(args), &[])?;
        Ok(output.status.success().then(|| as_text(&output.stdout)))
    }

    /// Returns the tree of `commit`. Before the first commit, that is the one with no files.
    pub fn tree_of(&self, commit: Option<&str>) -> Result<String> {
        match commit {
            Some(commit) => self.text(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]),
            None => self.text(&["mktree"]),
        }
    }
}

pub fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned()
}
