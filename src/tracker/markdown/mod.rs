//! The local tracker: a folder for each issue, a markdown file for each comment.
//!
//! ```text
//! ck-7m2q9xd4/issue.md
//! ck-7m2q9xd4/20261225T081403.512Z-k3x9q2-owner.md
//! ```
//!
//! No file lists the others and no name is counted up, so branches that add
//! issues or comments merge without conflict. People may add and edit files by
//! hand. Locks and half-written files stay in a scratch folder.

mod closed;
mod comments;
mod issue_file;
mod publish;
#[cfg(test)]
mod tests;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use self::closed::{ClosedIssues, versions_of};
use self::issue_file::IssueFile;
use super::unsupported::{is_foreign_key, unsupported_tracker};
use super::{ProjectInfo, Tracker, Traits, Visibility};
use crate::error::{Error, Kind, Result};
use crate::model::{
    Account, Comment, CommentId, Cursor, Issue, IssueChange, IssueId, NewIssue, Notice, Notices,
    Query,
};
use crate::system::clock::Deadline;
use crate::system::disk::{self, Lock};
use crate::text;

/// The file with an issue's title, body and labels. Every other `.md` file is a comment.
const ISSUE_FILE: &str = "issue.md";

#[derive(Debug)]
pub struct Markdown {
    issues_dir: PathBuf,
    scratch_dir: PathBuf,
    me: Account,
    deadline: Deadline,
    notices: Notices,
    is_in_work_tree: bool,
}

impl Markdown {
    /// Touches nothing on disk. `deadline` bounds the wait for other writers.
    pub fn new(
        issues_dir: PathBuf,
        scratch_dir: PathBuf,
        me: Account,
        deadline: Deadline,
        notices: Notices,
    ) -> Self {
        Self {
            issues_dir,
            scratch_dir,
            me,
            deadline,
            notices,
            is_in_work_tree: false,
        }
    }

    pub fn in_work_tree(self, is_in_work_tree: bool) -> Self {
        Self {
            is_in_work_tree,
            ..self
        }
    }

    /// Makes an account of git's `user.name`: its words in lowercase, joined by `-`.
    pub fn account(user_name: Option<&str>) -> Account {
        let name: String = user_name.unwrap_or_default().chars().take(40).collect();
        let words = name.split(|c: char| !c.is_alphanumeric());
        let slug = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
        Account::new(if slug.is_empty() { "local" } else { &slug })
    }

    /// Returns the folder of an issue that exists.
    fn folder(&self, id: &IssueId) -> Result<PathBuf> {
        let folder = self.issues_dir.join(id.as_str());
        match folder.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => Ok(folder),
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                Err(Error::io("read", &folder, &cause))
            }
            _ if is_foreign_key(id.as_str()) => {
                Err(unsupported_tracker(Kind::NotFound, id.as_str()))
            }
            _ => Err(Error::new(
                Kind::NotFound,
                format!("issue {id} does not exist in {}", self.issues_dir.display()),
                "check the ID with `ckpt-issue list`",
            )),
        }
    }

    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.scratch_dir.join("markdown.lock"), self.deadline)
    }

    /// Reads the open issues among the folders `names`.
    fn open_issues(&self, names: &[String]) -> Vec<Issue> {
        let stored = ClosedIssues::load(&self.scratch_dir);
        let (mut open, mut closed) = (Vec::new(), Vec::new());
        // Taken before the read, so that an edit during the read makes them out of date.
        let versions = versions_of(&self.issues_dir, names);
        for (name, version) in names.iter().zip(versions) {
            if version.is_some_and(|version| stored.has(version)) {
                closed.extend(version);
                continue;
            }
            match self.listed_issue(name) {
                Some(issue) if issue.open => open.push(issue),
                Some(_) => closed.extend(version),
                None => {}
            }
        }
        stored.replace(closed);
        open
    }

    /// Reads the issue in the folder `name`. A stray file beside the issues is not one.
    fn listed_issue(&self, name: &str) -> Option<Issue> {
        let Some(id) = IssueId::parse(name) else {
            let folder = self.issues_dir.join(name);
            if folder.is_dir() {
                let advice = "name it with letters, digits, `-`, `_` and `.` only";
                self.warn(format!("{} was skipped: {advice}", folder.display()));
            }
            return None;
        };
        match self.issue(&id) {
            Ok(issue) => Some(issue),
            Err(error) if error.kind == Kind::NotFound => None,
            Err(error) => {
                self.warn(format!("{error}; it was skipped"));
                None
            }
        }
    }

    fn warn(&self, warning: String) {
        self.notices.push(Notice::SkippedFile(warning));
    }

    /// Reads a file, or names it in a notice if it is there and unreadable.
    fn read_or_warn(&self, path: &Path) -> Option<String> {
        read_text(path)
            .inspect_err(|error| self.warn(format!("{error}; it was skipped")))
            .ok()?
    }
}

/// Returns a file's text, or `None` if there is no such file.
fn read_text(path: &Path) -> Result<Option<String>> {
    let attempt = || {
        // A link that came with a clone could point at any of the user's files.
        if path.symlink_metadata()?.is_file() {
            fs::read(path)
        } else {
            Err(io::Error::other("it is not a plain file"))
        }
    };
    match attempt() {
        Ok(bytes) => text::decode(&bytes, &path.to_string_lossy()).map(Some),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::io("read", path, &cause)),
    }
}

/// Returns `text` as it will read back. A NUL would mark the file as damaged.
fn storable(text: &str) -> String {
    text::unify_line_ends(text).replace('\0', "\u{fffd}")
}

/// Dates a file that was made by hand.
fn modified(path: &Path) -> Option<Timestamp> {
    path.symlink_metadata()
        .ok()?
        .modified()
        .ok()?
        .try_into()
        .ok()
}

impl Tracker for Markdown {
    fn traits(&self) -> Traits {
        Traits {
            comment_cap: None,
            can_hide_issues: false,
            parallel: 1,
            is_remote: false,
            is_in_work_tree: self.is_in_work_tree,
            uses_keys: true,
            is_shared: false,
            can_cut_short: true,
        }
    }

    fn me(&self) -> Result<Option<Account>> {
        Ok(Some(self.me.clone()))
    }

    fn project(&self) -> Result<ProjectInfo> {
        Ok(ProjectInfo {
            path: "local".to_owned(),
            visibility: Visibility::Private,
            code_visibility: Visibility::Private,
            default_branch: None,
        })
    }

    fn check_writable(&self) -> Result<()> {
        disk::check_writable(&self.issues_dir)
    }

    fn can_write(&self, _: &Account) -> Result<bool> {
        Ok(true)
    }

    fn issue(&self, id: &IssueId) -> Result<Issue> {
        let folder = self.folder(id)?;
        let text = self.read_or_warn(&folder.join(ISSUE_FILE));
        Ok(IssueFile::parse(&text.unwrap_or_default(), id, &folder).issue)
    }

    fn issues(&self, query: &Query) -> Result<Vec<Issue>> {
        let names = disk::names(&self.issues_dir)?;
        let mut issues = if query.include_closed {
            let issues = names.iter().filter_map(|name| self.listed_issue(name));
            issues.collect()
        } else {
            self.open_issues(&names)
        };
        issues.retain(|issue| query.matches(issue));
        issues.sort_by(|a, b| (b.created, &b.at.id).cmp(&(a.created, &a.at.id)));
        issues.truncate(query.limit.unwrap_or(usize::MAX));
        Ok(issues)
    }

    /// The key is the issue's identity, so creating it again returns the first one.
    fn create_issue(&self, new: &NewIssue) -> Result<Issue> {
        let lock = self.lock()?;
        if self.folder(&new.key).is_ok() {
            return self.issue(&new.key);
        }
        let file = IssueFile::new(new, &self.me, Timestamp::now());
        let folder = self.issues_dir.join(new.key.as_str());
        self.publish_folder(&lock, &folder, ISSUE_FILE, &file.render())?;
        Ok(file.issue)
    }

    fn update_issue(&self, issue: &Issue, change: &IssueChange) -> Result<()> {
        let folder = self.folder(&issue.at.id)?;
        let path = folder.join(ISSUE_FILE);
        let lock = self.lock()?;
        // The caller's copy may be older than another process's edit.
        let text = match read_text(&path) {
            Ok(text) => text.unwrap_or_default(),
            Err(error) => {
                let aside = format!("{ISSUE_FILE}.damaged-{}", Timestamp::now().as_millisecond());
                fs::rename(&path, folder.join(&aside))
                    .map_err(|cause| Error::io("set aside", &path, &cause))?;
                self.warn(format!("{error}; it was set aside as {aside}"));
                String::new()
            }
        };
        let before = IssueFile::parse(&text, &issue.at.id, &folder);
        let after = before.clone().changed(change);
        if after == before {
            return Ok(());
        }
        self.publish_file(&lock, &path, &after.render())
    }

    fn comments(&self, id: &IssueId, from: Option<&Cursor>) -> Result<Vec<Comment>> {
        self.read_comments(&self.folder(id)?, from)
    }

    fn add_comment(&self, id: &IssueId, body: &str) -> Result<Comment> {
        self.append_comment(&self.folder(id)?, storable(body))
    }

    fn edit_comment(&self, id: &IssueId, comment: &CommentId, body: &str) -> Result<()> {
        let path = self.folder(id)?.join(&comment.0);
        let lock = self.lock()?;
        if !comments::is_comment(&comment.0) || !path.is_file() {
            return Err(Error::new(
                Kind::NotFound,
                format!("issue {id} has no comment {}", comment.0),
                "read the issue again",
            ));
        }
        self.publish_file(&lock, &path, &storable(body))
    }

    fn delete_comment(&self, id: &IssueId, comment: &CommentId) -> Result<()> {
        let folder = self.folder(id)?;
        if !comments::is_comment(&comment.0) {
            return Ok(());
        }
        self.withdraw(&self.lock()?, &folder.join(&comment.0))
    }
}
