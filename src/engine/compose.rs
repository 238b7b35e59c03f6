//! Works out an entry's comment, from the issue as it stands.

use super::lists::Lists;
use super::{Engine, IssueView};
use crate::format::{Templates, event_comment, parse};
use crate::model::{Checkpoint, Delta, Event, IssueRef, Marker, Section, apply};
use crate::store::Entry;

/// A comment that is ready to be posted.
pub(super) struct Composed {
    pub(super) text: String,
    /// The whole checkpoint, if `text` leaves something out.
    pub(super) whole: Option<String>,
}

impl Engine<'_> {
    /// Returns the entry's comment, or `None` if it would say nothing new.
    pub(super) fn compose(
        &self,
        entry: &Entry,
        reading: &IssueView,
        lists: &Lists,
    ) -> Option<Composed> {
        let is_holder = reading.is_held_by(entry.session());
        let marker = claiming_marker(entry, reading);
        if !entry.event.is_checkpoint() {
            let is_needed = if entry.event == Event::Claim {
                !is_holder
            } else {
                reading.thread.claim.is_some()
            };
            return is_needed.then(|| Composed {
                text: event_comment(&marker, ""),
                whole: None,
            });
        }

        let before = self.base(entry, reading);
        let (mut checkpoint, has_news) = apply(before.as_ref(), &entry.delta, &entry.seen);
        let mut issue = reading.issue.clone();
        issue.title = super::follow_up::text_change(entry, &issue)
            .title
            .unwrap_or(issue.title);
        lists.fill(&mut checkpoint, &issue);
        let lists_more = !entry.created.is_empty()
            && before.is_some_and(|before| {
                before.items(Section::Opened) != checkpoint.items(Section::Opened)
            });
        let moves_claim = entry.event == Event::Complete || (!is_holder && !entry.automatic);
        if !(has_news || lists_more || moves_claim || entry.seed.is_some()) {
            return None;
        }
        Some(self.render(&checkpoint, &reading.issue.at, &marker))
    }

    pub(super) fn render(
        &self,
        checkpoint: &Checkpoint,
        at: &IssueRef,
        marker: &Marker,
    ) -> Composed {
        let name = self.locator.name(at);
        let rendered = self.templates.comment(checkpoint, &name, marker);
        rendered
            .warning
            .into_iter()
            .for_each(|warning| self.store.warn(warning));
        Composed {
            text: rendered.text,
            whole: rendered
                .shortened
                .then(|| Templates::whole(checkpoint, &name, Some(marker))),
        }
    }

    /// Returns the checkpoint that the entry's delta applies to.
    pub(super) fn base(&self, entry: &Entry, reading: &IssueView) -> Option<Checkpoint> {
        match (
            self.newest(reading),
            entry.seed.as_deref().map(|seed| parse(seed).checkpoint),
        ) {
            (Some(newest), Some(seed)) => {
                Some(apply(Some(&newest), &Delta::of(&seed), &entry.seen).0)
            }
            (newest, seed) => newest.or(seed),
        }
    }
}

/// Returns the entry's marker, with what its writer has read and whom it displaces.
pub(super) fn claiming_marker(entry: &Entry, reading: &IssueView) -> Marker {
    let replaces = reading
        .thread
        .holder()
        .filter(|_| !reading.is_held_by(entry.session()))
        .cloned();
    Marker {
        saw: reading.seen(),
        takeover: entry.takeover && replaces.is_some(),
        replaces,
        ..entry.marker()
    }
}
