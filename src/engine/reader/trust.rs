//! Decides whose words count.
//!
//! Many programs post under one bot's account, and some repeat what strangers wrote. So a trusted
//! bot is believed only where its text is, from the first line to the last, what we would write.

use std::collections::BTreeSet;

use super::{IssueView, Reader};
use crate::error::Result;
use crate::format::folded::{FoldState, has_nothing_after_marker, unfold};
use crate::format::{body, event_comment, thread_of};
use crate::model::{Account, Comment, Event, Issue, Marker, Notice, Standing, Thread};

impl Reader<'_> {
    /// Reads the comments of `issue`. Says too whether the issue's own text is trusted.
    pub(super) fn trusted_thread(
        &self,
        issue: &Issue,
        me: Option<&Account>,
        comments: Vec<Comment>,
    ) -> Result<(Thread, bool)> {
        let tracker = self.trackers.open(&issue.at.place);
        let authors = comments
            .iter()
            .filter_map(|comment| comment.author.as_ref());
        let trusted = self.trusted(issue, me, authors.chain(&issue.author).collect())?;
        for comment in &comments {
            let is_trusted = comment
                .author
                .as_ref()
                .is_some_and(|author| trusted.contains(author));
            if is_trusted && matches!(unfold(&comment.body), Some((_, FoldState::Half))) {
                self.notices.push(Notice::HalfFolded(
                    comment.url.clone().unwrap_or_else(|| comment.id.0.clone()),
                ));
            }
        }

        // The markers that strangers have posted. A bot's comment with one of them is an echo.
        // An edited comment proves nothing: its author could copy a real marker into it afterwards,
        // and so void the bot's checkpoint.
        let mut forged = Vec::new();
        let thread = thread_of(comments, |comment| {
            match comment
                .author
                .as_ref()
                .filter(|&author| trusted.contains(author))
            {
                Some(author) if tracker.is_bot(author) => marker_if_wholly_ours(&comment.body)
                    .is_some_and(|marker| !forged.iter().any(|other| marker.is_repeat_of(other))),
                Some(_) => true,
                None => {
                    forged.extend(Marker::of(&comment.body).filter(|_| !comment.is_edited));
                    false
                }
            }
        });
        let is_trusted = self.is_text_trusted(issue, |author| trusted.contains(author));
        Ok((thread, is_trusted))
    }

    /// Whether the title and body of `issue` count, given which accounts are trusted.
    pub fn is_text_trusted(&self, issue: &Issue, is_trusted: impl Fn(&Account) -> bool) -> bool {
        let tracker = self.trackers.open(&issue.at.place);
        let counts = |author: &Account| {
            is_trusted(author) && (!tracker.is_bot(author) || body::is_wholly_ours(&issue.body))
        };
        !tracker.traits().is_shared || issue.author.as_ref().is_some_and(counts)
    }

    /// Returns a bot that has posted checkpoints or claims on the issue, and is not trusted.
    pub(super) fn untrusted_bot(&self, view: &IssueView) -> Option<Account> {
        let tracker = self.trackers.open(&view.issue.at.place);
        let posts = view.thread.unanswered().iter();
        posts
            .filter(|post| post.standing == Standing::Untrusted)
            .filter(|post| marker_if_wholly_ours(&post.comment.body).is_some())
            .filter_map(|post| post.comment.author.clone())
            .find(|author| tracker.is_bot(author) && !self.is_named(author, view.me.as_ref()))
    }

    /// Returns those of `authors` who are me, are listed in the config, or may write.
    fn trusted(
        &self,
        issue: &Issue,
        me: Option<&Account>,
        authors: BTreeSet<&Account>,
    ) -> Result<BTreeSet<Account>> {
        let place = &issue.at.place;
        let (tracker, parallel) = (self.trackers.open(place), self.trackers.parallel(place));
        let (mut trusted, unknown): (Vec<_>, Vec<_>) = authors
            .into_iter()
            .cloned()
            .partition(|author| self.is_named(author, me));
        for (author, can_write) in unknown
            .iter()
            .zip(parallel.map(&unknown, |author| tracker.can_write(author)))
        {
            trusted.extend(can_write?.then(|| author.clone()));
        }
        Ok(trusted.into_iter().collect())
    }

    fn is_named(&self, author: &Account, me: Option<&Account>) -> bool {
        Some(author) == me || self.config.trusted_authors.contains(author)
    }
}

/// Returns the marker of a comment that starts and ends as ours do. A quotation of one does not.
fn marker_if_wholly_ours(comment: &str) -> Option<Marker> {
    if !has_nothing_after_marker(comment.trim_end().lines().next_back()?) {
        return None;
    }
    let unfolded = unfold(comment).map(|(text, _)| text);
    let (marker, before, after) = Marker::split(unfolded.as_deref().unwrap_or(comment))?;
    let starts_as_ours = match &marker.event {
        Event::Checkpoint | Event::Complete => before.trim_start().starts_with("RESUME:"),
        Event::Continue(next) => event_comment(&marker, &format!("#{next}")).starts_with(before),
        Event::Claim | Event::Release => event_comment(&marker, "").starts_with(before),
    };
    (starts_as_ours && after.trim().is_empty()).then_some(marker)
}
