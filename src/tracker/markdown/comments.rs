//! An issue's comments: their file names and their order.
//!
//! Our names carry the time, a random part and the author. Any other `.md`
//! file is dated by its modification time.

use std::path::Path;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{ISSUE_FILE, Markdown, modified};
use crate::error::Result;
use crate::model::{Account, Comment, CommentId, Cursor, IssueId};

/// How many of the newest names a large folder's summary keeps.
const RECENT: usize = 32;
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

/// The summary of a large folder.
#[derive(Serialize, Deserialize)]
struct Tail {
    /// The newest of the names that carry a time, oldest first.
    recent: Vec<String>,
    /// Every other name. An edit changes such a file's date, so it is asked for each time.
    by_hand: Vec<String>,
}

impl Tail {
    fn of(entries: &[CommentFile]) -> Self {
        let names = entries.iter().map(|entry| entry.name.clone());
        let (recent, by_hand) = names.partition(|name| time_in(name).is_some());
        let mut tail = Self { recent, by_hand };
        tail.trim();
        tail
    }

    fn trim(&mut self) {
        self.recent
            .drain(..self.recent.len().saturating_sub(RECENT));
    }

    /// Returns the last entries of the folder, with none missing between them.
    fn entries(self, folder: &Path) -> Vec<CommentFile> {
        let start = self.recent.first().cloned();
        let start = start.and_then(|name| CommentFile::of(folder, name));
        let mut entries = sorted(folder, self.recent.into_iter().chain(self.by_hand));
        entries.retain(|entry| Some(entry) >= start.as_ref());
        entries
    }
}

fn sorted(folder: &Path, names: impl Iterator<Item = String>) -> Vec<CommentFile> {
    let mut entries: Vec<_> = names
        .filter_map(|name| CommentFile::of(folder, name))
        .collect();
    entries.sort();
    entries
}

impl Markdown {
    /// Returns an issue's last readable comment, without reading the others.
    pub fn newest_comment(&self, id: &IssueId) -> Result<Option<Comment>> {
        let folder = self.folder(id)?;
        let newest = |entries: Vec<CommentFile>| {
            let mut entries = entries.into_iter().rev();
            entries.find_map(|entry| self.read_comment(&folder, entry))
        };
        match self.last_entries(&folder).and_then(newest) {
            None => self.all_entries(&folder).map(newest),
            found => Ok(found),
        }
    }

    pub(super) fn read_comments(
        &self,
        folder: &Path,
        from: Option<&Cursor>,
    ) -> Result<Vec<Comment>> {
        let start = from.map(|cursor| {
            // An edit moves a hand-made file to the end, which must not hide what followed it.
            let now = CommentFile::of(folder, cursor.id.0.clone());
            CommentFile {
                created: now.map_or(cursor.created, |now| now.created.min(cursor.created)),
                name: cursor.id.0.clone(),
            }
        });
        let reaches =
            |entries: &Vec<CommentFile>| !entries.is_empty() && entries.first() <= start.as_ref();
        let entries = match self.last_entries(folder).filter(reaches) {
            Some(entries) => entries,
            None => self.all_entries(folder)?,
        };
        Ok(entries
            .into_iter()
            .filter(|entry| Some(entry) >= start.as_ref())
            .filter_map(|entry| self.read_comment(folder, entry))
            .collect())
    }

    pub(super) fn append_comment(&self, folder: &Path, body: String) -> Result<Comment> {
        let lock = self.lock()?;
        let entries = match self.last_entries(folder) {
            Some(entries) => entries,
            None => self.all_entries(folder)?,
        };
        let entry = CommentFile::after(entries.last(), &self.me);
        let staged = self.stage_file(&lock, &folder.join(&entry.name), &body)?;
        self.cache(folder).publish(staged, |tail: &mut Tail| {
            tail.recent.push(entry.name.clone());
            tail.trim();
        })?;
        Ok(entry.comment(folder, body))
    }

    fn read_comment(&self, folder: &Path, entry: CommentFile) -> Option<Comment> {
        let body = self.read_or_warn(&folder.join(&entry.name))?;
        Some(entry.comment(folder, body))
    }

    fn last_entries(&self, folder: &Path) -> Option<Vec<CommentFile>> {
        Some(self.cache(folder).load::<Tail>()?.entries(folder))
    }

    fn all_entries(&self, folder: &Path) -> Result<Vec<CommentFile>> {
        let cache = self.cache(folder);
        let (names, stamp) = cache.list()?;
        let entries = sorted(folder, names.into_iter().filter(|name| is_comment(name)));
        if let Some(stamp) = stamp {
            cache.store(stamp, Tail::of(&entries));
        }
        Ok(entries)
    }
}
