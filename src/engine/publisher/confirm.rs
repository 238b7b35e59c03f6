//! Finds out whether a write happened, when its reply did not say or the list lags.

use jiff::{SignedDuration, Timestamp};

use super::Publisher;
use crate::engine::unanswered::wait_until;
use crate::engine::{CommentRange, IssueView};
use crate::error::{Error, Kind, Result};
use crate::store::Entry;

/// How long to wait for a comment that the issue counts but its list lacks. There must be a limit,
/// because a hidden comment is never listed.
const LISTING_WAIT: SignedDuration = SignedDuration::from_mins(10);
/// The same, when the count has not grown. Our comment may still have arrived, if another one was
/// deleted meanwhile.
const SHORT_LISTING_WAIT: SignedDuration = SignedDuration::from_mins(1);
impl Publisher<'_> {
    /// Returns a view that either holds the earlier attempt or proves that it failed.
    pub(super) fn look_for_attempt(
        &self,
        entry: &Entry,
        mut view: IssueView,
        began: Timestamp,
    ) -> Result<IssueView> {
        let Some(attempt) = &entry.attempt else {
            return Ok(view);
        };
        let is_found = |view: &IssueView| view.thread.find(&entry.marker()).is_some();
        // The server may still have been storing the comment when our read began. Wait until it
        // must have finished, and read again.
        if !is_found(&view) && began < attempt.over {
            wait_until(attempt.over, self.clock, self.deadline)?;
            view = self.reader.reread(&view)?;
        }
        let waited = self.clock.now().duration_since(attempt.time);
        let is_hidden = |view: &IssueView| {
            let has_grown = view.issue.comments > attempt.count;
            let limit = if has_grown {
                LISTING_WAIT
            } else {
                SHORT_LISTING_WAIT
            };
            !is_found(view) && view.is_behind() && waited < limit
        };
        let view = self.reader.reread_until(view, |view| !is_hidden(view))?;
        if is_hidden(&view) {
            return Err(lagging());
        }
        match view.thread.continued {
            Some(_) if !is_found(&view) => self.reader.read(&view.issue.at, &CommentRange::Recent),
            _ => Ok(view),
        }
    }

    /// Reads the entry's comment back. Returns `None` if the list does not show it.
    pub(super) fn confirm(&self, entry: &Entry, before: IssueView) -> Option<Result<IssueView>> {
        let is_found = |view: &IssueView| view.thread.find(&entry.marker()).is_some();
        let after = self.reader.reread(&before).and_then(|after| {
            self.reader
                .reread_until(after, |after| is_found(after) || !after.is_behind())
        });
        after
            .map(|after| is_found(&after).then_some(after))
            .transpose()
    }
}

pub(super) fn lagging() -> Error {
    Error::new(
        Kind::Server,
        "the tracker does not list its newest comments yet, so the save is not confirmed",
        "try again in a moment",
    )
}
