//! Lets a session's queued saves share their requests, so that each costs one read and one write.
//!
//! The first save reads the project, the issue, its comments and the lists of issues. The next ones
//! read only the comments. They cannot skip that: a holder who posts twice without noticing a
//! takeover would take the issue back, as its second comment follows directly on its first.
//!
//! A series lasts no longer than one deadline. That is how late it may notice that the issue was
//! closed, or the project made public.

use super::Publisher;
use crate::engine::composer::{Lists, text_change};
use crate::engine::{CommentRange, IssueView};
use crate::error::Result;
use crate::model::{Event, IssueChange, Post};
use crate::store::Entry;

/// One session's entries, posted in a row.
#[derive(Debug, Default)]
pub struct Series {
    /// The issue, as the last entry that was delivered left it.
    view: Option<IssueView>,
    /// The lists, if that entry was a checkpoint and nothing has been tried since.
    lists: Option<Lists>,
    /// Whether another checkpoint for the same issue comes right after the current entry.
    pub has_next: bool,
}

impl Publisher<'_> {
    /// Reads only the comments, if `entry` goes on where the series is and nobody else has written.
    pub(super) fn read_on(
        &self,
        entry: &Entry,
        series: &mut Series,
    ) -> Result<Option<(IssueView, Lists)>> {
        let (Some(before), Some(lists)) = (&series.view, series.lists.take()) else {
            return Ok(None);
        };
        let at = &before.issue.at;
        let is_same_issue = *entry.target.place() == at.place
            && self.store.follow_key(&entry.target.address())? == *at;
        // An edit that starts from an old copy of the issue would erase what people wrote since.
        let is_plain_save = entry.event == Event::Checkpoint
            && entry.attempt.is_none()
            && text_change(entry, &before.issue) == IssueChange::default();
        if !(is_same_issue && is_plain_save && before.is_held_by(entry.session())) {
            return Ok(None);
        }
        let view = self
            .reader
            .read_listed(before.issue.clone(), &CommentRange::Recent)?;
        let last = |view: &IssueView| view.thread.posts.last().map(Post::id);
        // A list that lags behind our own comment may hide a takeover before it.
        let is_unchanged = view.lists_all_of_ours()
            && last(&view) == last(before)
            && view.is_held_by(entry.session());
        Ok(is_unchanged.then_some((view, lists)))
    }

    /// Notes that an entry was delivered. `lists` is `None` if the next one must fetch its own.
    pub(super) fn advance(&self, series: &mut Series, view: &IssueView, lists: Option<Lists>) {
        series.lists = lists;
        if let Some(before) = series.view.replace(view.clone())
            && before.issue.at != view.issue.at
        {
            self.reopen(&before);
        }
    }

    /// Opens the last checkpoint, if it was posted folded and the next one did not come.
    pub fn end_series(&self, series: Series) {
        if let Some(view) = &series.view {
            self.reopen(view);
        }
    }

    fn reopen(&self, view: &IssueView) {
        let is_folded = view.thread.newest().is_some_and(|post| post.is_folded);
        // The next save may have stayed away because the project has become public.
        if is_folded && self.opener.ask_consent(&view.issue.at.place).is_ok() {
            self.unfold_newest(view);
        }
    }
}
