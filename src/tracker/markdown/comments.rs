//! An issue's comments: their file names and their order.
//!
//! Our names carry the time, a random part and the author. Any other `.md`
//! file is dated by its modification time.

use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use percent_encoding::percent_decode_str;

use super::{ISSUE_FILE, Markdown, modified};
use crate::error::Result;
use crate::model::{Account, Comment, CommentId, Cursor, IssueId};
use crate::system::disk;

const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%.3fZ";
/// The length of a time in that format.
const TIME_LENGTH: usize = 20;
/// Dates stop in the year 9999. One after the year 9000 would leave no room to go on.
const LAST_TIME: Timestamp = Timestamp::constant(221_845_392_000, 0);

/// A comment's file. The fields' order is the comments' order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct CommentFile {
    created: Timestamp,
    name: String,
}

impl CommentFile {
    fn of(folder: &Path, name: String) -> Option<Self> {
        let created = match time_in(&name) {
            Some(time) => time,
            None => modified(&folder.join(&name))?.min(LAST_TIME),
        };
        Some(Self { created, name })
    }

    /// Names a comment that sorts after `newest`, whatever the clock says.
    fn after(newest: Option<&Self>, author: &Account) -> Self {
        let step = SignedDuration::from_millis(1);
        let earliest = newest.and_then(|entry| entry.created.checked_add(step).ok());
        let time = Timestamp::now().max(earliest.unwrap_or_default());
        let created = Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time);
        let random: String = (0..6).map(|_| fastrand::digit(36)).collect();
        let (time, author) = (created.strftime(TIME_FORMAT), encode(author));
        let name = format!("{time}-{random}-{author}.md");
        Self { created, name }
    }

    fn author(&self) -> Account {
        let named = || {
            time_in(&self.name)?;
            let rest = self.name.get(TIME_LENGTH..)?.strip_prefix('-')?;
            let (_random, author) = rest.strip_suffix(".md")?.split_once('-')?;
            percent_decode_str(author).decode_utf8().ok()
        };
        // No author would mean a deleted user, whom nobody trusts.
        Account::new(named().as_deref().unwrap_or("unknown"))
    }

    fn comment(self, folder: &Path, body: String) -> Comment {
        Comment {
            author: Some(self.author()),
            body,
            created: self.created,
            url: Some(folder.join(&self.name).display().to_string()),
            id: CommentId(self.name),
            is_internal: false,
            is_edited: false,
        }
    }
}

fn time_in(name: &str) -> Option<Timestamp> {
    let text = name.get(..TIME_LENGTH)?.strip_suffix('Z')?;
    let time = Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?);
    let room = SignedDuration::from_hours(24 * 365);
    time.ok().filter(|&time| time < LAST_TIME + room)
}

/// Spells an account so that any file system takes it.
fn encode(account: &Account) -> String {
    let spell = |c: char| match c {
        _ if c.is_alphanumeric() || !c.is_ascii() || "-_.".contains(c) => c.to_string(),
        _ => format!("%{:02X}", u32::from(c)),
    };
    account.as_str().chars().map(spell).collect()
}

/// Whether `name` is a file name that holds a comment.
pub fn is_comment(name: &str) -> bool {
    let path = Path::new(name);
    name != ISSUE_FILE
        && path.file_name() == Some(path.as_os_str())
        && path
            .extension()
            .is_some_and(|e| e.eq_ignore_ascii_case("md"))
}

/// Lists an issue's comments, oldest first, without opening any.
fn comment_files(folder: &Path) -> Result<Vec<CommentFile>> {
    let mut files: Vec<_> = disk::names(folder)?
        .into_iter()
        .filter(|name| is_comment(name))
        .filter_map(|name| CommentFile::of(folder, name))
        .collect();
    files.sort();
    Ok(files)
}

impl Markdown {
    /// Returns an issue's last readable comment, without reading the others.
    pub fn newest_comment(&self, id: &IssueId) -> Result<Option<Comment>> {
        let folder = self.folder(id)?;
        let mut newest_first = comment_files(&folder)?.into_iter().rev();
        Ok(newest_first.find_map(|entry| self.read_comment(&folder, entry)))
    }

    pub(super) fn read_comments(
        &self,
        folder: &Path,
        from: Option<&Cursor>,
    ) -> Result<Vec<Comment>> {
        let start = from.map(|cursor| {
            // A hand-made file is dated by its modification time, so an edit moves it to the end.
            // Start from the earlier of its two times, so that the comments that followed it are
            // still read.
            let now = CommentFile::of(folder, cursor.id.0.clone());
            CommentFile {
                created: now.map_or(cursor.created, |now| now.created.min(cursor.created)),
                name: cursor.id.0.clone(),
            }
        });
        Ok(comment_files(folder)?
            .into_iter()
            .filter(|entry| Some(entry) >= start.as_ref())
            .filter_map(|entry| self.read_comment(folder, entry))
            .collect())
    }

    pub(super) fn append_comment(&self, folder: &Path, body: String) -> Result<Comment> {
        let lock = self.lock()?;
        let entry = CommentFile::after(comment_files(folder)?.last(), &self.me);
        self.publish_file(&lock, &folder.join(&entry.name), &body)?;
        Ok(entry.comment(folder, body))
    }

    fn read_comment(&self, folder: &Path, entry: CommentFile) -> Option<Comment> {
        let body = self.read_or_warn(&folder.join(&entry.name))?;
        Some(entry.comment(folder, body))
    }
}
