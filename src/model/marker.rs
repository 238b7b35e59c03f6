//! The hidden line that ends each comment of ours.
//!
//! It carries what the claim protocol needs, and the notes' history: nothing that a person would
//! want to edit. Readers skip fields that they do not know, so a later version
//! can add some.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::{Account, CheckpointId, History, IssueId, SessionId};
use crate::text::digest;

const PREFIX: &str = "<!-- ckpt-issue:v";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(super) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub(super) fn decoded(value: &str) -> Option<String> {
    Some(percent_decode_str(value).decode_utf8().ok()?.into_owned())
}

/// Finds `name=value` among the fields of a marker's line, and returns the value as it is written.
pub(super) fn field_value<'a>(fields: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = fields.split(' ');
    fields.find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
}

/// Whom a claim belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub account: Account,
    pub session: SessionId,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "session {} ({})", self.session, self.account)
    }
}

/// What a comment does. Each claims the issue, unless it gives it up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Checkpoint,
    /// A last checkpoint, which also releases the issue.
    Complete,
    Claim,
    Release,
    /// Releases a full issue, and names the one where the work goes on.
    Continue(IssueId),
}

impl Event {
    pub fn is_checkpoint(&self) -> bool {
        matches!(self, Self::Checkpoint | Self::Complete)
    }

    pub fn releases(&self) -> bool {
        matches!(self, Self::Complete | Self::Release | Self::Continue(_))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marker {
    pub id: CheckpointId,
    /// A second random number. With `id`, it tells a repeated write from a chance collision.
    pub nonce: u32,
    pub event: Event,
    pub session: SessionId,
    /// The agent client that the session runs in, if that is known.
    pub client: Option<String>,
    /// The last marker that the writer had read.
    pub saw: Option<CheckpointId>,
    /// The holder that the writer displaces.
    pub replaces: Option<Holder>,
    /// Whether it displaces that holder even if they have just written.
    pub takeover: bool,
    /// Whether a hook wrote it.
    pub automatic: bool,
    /// Whether it waited in the outbox, so that comments before it may be newer.
    pub late: bool,
    /// Whether the session ended with it.
    pub ended: bool,
}

impl Marker {
    pub fn new(id: CheckpointId, nonce: u32, event: Event, session: SessionId) -> Self {
        Self {
            id,
            nonce,
            event,
            session,
            client: None,
            saw: None,
            replaces: None,
            takeover: false,
            automatic: false,
            late: false,
            ended: false,
        }
    }

    /// Whether both stand for the same write.
    pub fn is_repeat_of(&self, other: &Self) -> bool {
        (self.id, self.nonce) == (other.id, other.nonce)
    }

    /// Returns a comment's marker, and its text before and after that line.
    ///
    /// People add text below the marker when they edit a checkpoint. In any
    /// other comment, a marker that is not last is only being quoted.
    pub fn split(comment: &str) -> Option<(Self, &str, &str)> {
        let starts_line = |&start: &usize| start == 0 || comment[..start].ends_with('\n');
        let start = comment
            .rmatch_indices(PREFIX)
            .map(|(start, _)| start)
            .find(starts_line)?;
        let (before, rest) = comment.split_at(start);
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let is_checkpoint = comment.trim_start().starts_with("RESUME:");
        if !is_checkpoint && !after.trim().is_empty() {
            return None;
        }
        Some((Self::parse(line)?, before, after))
    }

    /// Returns `text` with this marker below it, and a checksum that shows later edits.
    pub fn seal(&self, text: &str) -> String {
        self.seal_checkpoint(text, &History::default())
    }

    /// The same for a checkpoint, whose history goes in the marker's line too.
    pub fn seal_checkpoint(&self, text: &str, history: &History) -> String {
        format!("{text}\n\n{self}{history} {} -->", checksum(text))
    }

    /// Returns the history that a sealed comment holds.
    pub fn history_in(comment: &str) -> History {
        let line = Self::split(comment)
            .map(|(_, before, after)| &comment[before.len()..comment.len() - after.len()]);
        History::parse(line.unwrap_or_default())
    }

    /// Whether a sealed comment's text is no longer what was posted.
    pub fn shows_edit(comment: &str) -> bool {
        Self::split(comment).is_some_and(|(_, before, after)| {
            !after.trim().is_empty() || !comment[before.len()..].contains(&checksum(before))
        })
    }

    pub fn of(comment: &str) -> Option<Self> {
        Self::split(comment).map(|(marker, ..)| marker)
    }

    fn parse(line: &str) -> Option<Self> {
        let (fields, rest) = line.trim_end().strip_prefix(PREFIX)?.split_once("-->")?;
        // Only HTML may follow on the line, such as the `</details>` of a folded checkpoint.
        if !rest.is_empty() && !rest.ends_with('>') {
            return None;
        }
        let flag = |name| fields.split(' ').any(|field| field == name);
        let field = |name| decoded(field_value(fields, name)?);
        let event = match field("event").as_deref() {
            None => Event::Checkpoint,
            Some("complete") => Event::Complete,
            Some("claim") => Event::Claim,
            Some("release") => Event::Release,
            Some("continue") => Event::Continue(IssueId::parse(&field("in")?)?),
            Some(_) => return None,
        };
        let replaces = field("replaces")
            .zip(field("of"))
            .and_then(|(session, account)| {
                Some(Holder {
                    account: Account::new(&account),
                    session: SessionId::parse(&session)?,
                })
            });
        Some(Self {
            id: CheckpointId::parse(&field("id")?)?,
            nonce: field("n")
                .and_then(|nonce| u32::from_str_radix(&nonce, 16).ok())
                .unwrap_or(0),
            event,
            session: SessionId::parse(&field("session")?)?,
            client: field("client").filter(|name| is_client_name(name)),
            saw: field("saw").and_then(|id| CheckpointId::parse(&id)),
            replaces,
            takeover: flag("takeover"),
            automatic: flag("auto"),
            late: flag("late"),
            ended: flag("ended"),
        })
    }
}

/// Any plain word will do, as a later release may know more clients.
fn is_client_name(name: &str) -> bool {
    (1..=32).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Prints the line up to its checksum.
impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{PREFIX}1 id={} n={:x} session={}",
            self.id,
            self.nonce,
            encoded(self.session.as_str())
        )?;
        match &self.event {
            Event::Checkpoint => {}
            Event::Complete => f.write_str(" event=complete")?,
            Event::Claim => f.write_str(" event=claim")?,
            Event::Release => f.write_str(" event=release")?,
            Event::Continue(next) => write!(f, " event=continue in={}", encoded(next.as_str()))?,
        }
        if let Some(client) = &self.client {
            write!(f, " client={}", encoded(client))?;
        }
        if let Some(saw) = self.saw {
            write!(f, " saw={saw}")?;
        }
        if let Some(Holder { account, session }) = &self.replaces {
            write!(
                f,
                " replaces={} of={}",
                encoded(session.as_str()),
                encoded(account.as_str())
            )?;
        }
        for (set, flag) in [
            (self.takeover, " takeover"),
            (self.automatic, " auto"),
            (self.late, " late"),
            (self.ended, " ended"),
        ] {
            if set {
                f.write_str(flag)?;
            }
        }
        Ok(())
    }
}

/// Returns the marker's field that shows whether `text` has been edited.
pub fn checksum(text: &str) -> String {
    format!("sum={}", digest(text.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::marker;

    #[test]
    fn every_field_survives_and_no_text_can_end_the_line() {
        let session = SessionId::parse("a --> @b auto").unwrap();
        let written = Marker {
            event: Event::Continue(43.into()),
            saw: Some(CheckpointId::random()),
            replaces: Some(Holder {
                account: Account::new("ci[bot]"),
                session: session.clone(),
            }),
            session,
            takeover: true,
            ended: true,
            ..marker()
        };
        let line = written.seal("");
        assert_eq!(line.matches("-->").count(), 1);
        assert_eq!(Marker::of(&line), Some(written));
    }

    #[test]
    fn a_quoted_marker_is_not_the_comments_own() {
        let line = marker().seal("").trim().to_owned();
        assert_eq!(Marker::of(&format!("See this:\n```\n{line}\n```")), None);
        assert_eq!(Marker::of(&format!("> {line}")), None);
        assert!(Marker::of(&format!("RESUME: x\n\n{line}\n- added on the web")).is_some());
    }

    #[test]
    fn an_edit_shows() {
        let sealed = marker().seal("RESUME: x");
        assert!(!Marker::shows_edit(&sealed) && !Marker::shows_edit("no marker"));
        assert!(Marker::shows_edit(&sealed.replace(": x", ": y")));
        assert!(Marker::shows_edit(&format!("{sealed}\nmore")));
    }

    #[test]
    fn fields_of_a_later_version_are_skipped() {
        let line = marker()
            .seal("")
            .trim()
            .to_owned()
            .replace("v1 ", "v2 new=1 ");
        assert_eq!(Marker::of(&line), Some(marker()));
    }
}
