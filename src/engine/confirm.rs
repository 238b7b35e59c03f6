//! Finds out whether a write happened, when its reply did not say or the list lags.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{CommentRange, Engine, IssueView};
use crate::error::{Error, Kind, Result};
use crate::model::Place;
use crate::store::Entry;

/// How long a server may work on a request whose sender has gone. GitHub stops at this.
const ABANDONED: SignedDuration = SignedDuration::from_secs(10);
/// The same once a gateway has answered with an error, or closed the connection.
const ANSWERED: SignedDuration = SignedDuration::from_secs(2);
/// How long we wait for a list to show what the issue's count promises. A hidden comment never shows.
const PATIENCE: SignedDuration = SignedDuration::from_mins(10);
/// The same, when the count has not grown: a deletion may have made up for our comment.
const SHORT_PATIENCE: SignedDuration = SignedDuration::from_mins(1);
const REREAD_AFTER: [Duration; 3] = [
    Duration::from_millis(100),
    Duration::from_millis(300),
    Duration::from_millis(900),
];

impl Engine<'_> {
    /// Returns a reading that either holds the earlier attempt or proves that it failed.
    pub(super) fn look_for_attempt(
        &self,
        entry: &Entry,
        mut reading: IssueView,
        began: Timestamp,
    ) -> Result<IssueView> {
        let Some(attempt) = &entry.attempt else {
            return Ok(reading);
        };
        let is_found = |reading: &IssueView| reading.thread.find(&entry.marker()).is_some();
        // A read that `began` too early proves nothing, however late it ended.
        if !is_found(&reading) && began < attempt.over {
            self.settle(attempt.over)?;
            reading = self.reread(&reading)?;
        }
        let waited = self.clock.now().duration_since(attempt.time);
        let is_hidden = |reading: &IssueView| {
            let has_grown = reading.issue.comments > attempt.count;
            let patience = if has_grown { PATIENCE } else { SHORT_PATIENCE };
            !is_found(reading) && reading.is_behind() && waited < patience
        };
        let reading = self.reread_until(reading, |reading| !is_hidden(reading))?;
        if is_hidden(&reading) {
            return Err(lagging());
        }
        match reading.thread.continued {
            Some(_) if !is_found(&reading) => self.read(&reading.issue.at, &CommentRange::Recent),
            _ => Ok(reading),
        }
    }

    /// Returns when a write must be over: one that is about to be sent, or one that has just `failed`.
    pub(super) fn over_by(&self, place: &Place, failed: Option<&Error>) -> Timestamp {
        self.clock.now()
            + match (place, failed) {
                (Place::Local, _) => SignedDuration::ZERO,
                (_, Some(error)) if error.kind == Kind::Server => ANSWERED,
                _ => ABANDONED,
            }
    }

    /// Waits until an earlier request is `over`, or fails if this run has no time for that.
    pub(super) fn settle(&self, over: Timestamp) -> Result<()> {
        let left = over.duration_since(self.clock.now()).min(ABANDONED);
        let wait = Duration::try_from(left).unwrap_or_default();
        if wait > self.deadline.left() {
            return Err(Error::new(
                Kind::Server,
                "the tracker may still be at work on an earlier request",
                "try again in a few seconds",
            ));
        }
        self.clock.sleep(wait);
        Ok(())
    }

    pub(super) fn reread(&self, reading: &IssueView) -> Result<IssueView> {
        self.read_one(
            &reading.issue.at,
            &CommentRange::From(reading.bookmark.start.clone()),
        )
    }

    /// Gives a lagging list a moment. Returns the last reading, done or not.
    pub(super) fn reread_until(
        &self,
        mut reading: IssueView,
        is_done: impl Fn(&IssueView) -> bool,
    ) -> Result<IssueView> {
        for pause in REREAD_AFTER {
            if is_done(&reading) || self.deadline.left() < 2 * pause {
                break;
            }
            self.clock.sleep(pause);
            reading = self.reread(&reading)?;
        }
        Ok(reading)
    }

    /// Reads the entry's comment back. Returns `None` if the list does not show it.
    pub(super) fn confirm(&self, entry: &Entry, before: IssueView) -> Option<Result<IssueView>> {
        let is_found = |reading: &IssueView| reading.thread.find(&entry.marker()).is_some();
        let after = self.reread(&before).and_then(|after| {
            self.reread_until(after, |after| is_found(after) || !after.is_behind())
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
