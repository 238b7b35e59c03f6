//! The values that every other layer shares, and the rules that need nothing else.
//!
//! Nothing here does I/O, or knows how a checkpoint looks as markdown.

mod apply;
mod checkpoint;
pub mod choice;
mod code;
mod delta;
mod diff;
mod drops;
mod history;
mod ids;
mod issue;
pub mod labels;
mod marker;
mod merge;
mod notes;
mod notice;
pub mod paths;
mod place;
pub mod progress;
mod recalled;
mod request;
mod section;
mod session;
mod snapshot;
#[cfg(test)]
pub mod testing;
mod thread;
mod time;

pub use apply::{Applied, Observation, apply, is_own_change};
pub use checkpoint::{Checkpoint, Extra, Part};
pub use code::{CODE_REFS, CodeSeen, LeftOut, LeftOutReason, MissingWork, SentCode, is_hash};
pub use delta::Delta;
pub use diff::{NoteChanges, changes};
pub use drops::{DropReport, MissedDrop};
pub use history::{History, TextKey};
pub use ids::{CheckpointId, SessionId};
pub use issue::{Account, Comment, CommentId, Cursor, Issue, IssueChange, NewIssue, Query};
pub use marker::{Event, Holder, Marker, checksum};
pub use notes::Note;
pub use notice::{Notice, Notices, OptionalStep};
pub use place::{IssueId, IssueRef, Place, Remote, Service};
pub use recalled::{RecallSource, Recalled, Ticket};
pub use request::{Heading, IssueArg};
pub use section::{Merge, Section, is_drop_heading, plain_words};
pub use session::{ReleasedIssue, Session, SessionState};
pub use snapshot::{Snapshot, Totals};
pub use thread::{Claim, EXPIRY, Post, Standing, Thread};
pub use time::Time;
