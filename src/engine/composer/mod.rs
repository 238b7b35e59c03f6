//! Works out an entry's comment, from the issue as it stands.

mod lists;

pub use lists::Lists;

use super::{IssueView, Reader, Services};
use crate::format::{Templates, body, escape, event_comment, parse};
use crate::model::{
    Applied, Checkpoint, Delta, Event, Issue, IssueChange, IssueRef, Marker, Notice, Notices,
    Section, apply,
};
use crate::redact::Redactor;
use crate::store::Entry;
use crate::tracker::{Locator, Trackers};

/// A comment that is ready to be posted.
pub struct Composed {
    pub text: String,
    /// The whole checkpoint, if `text` leaves something out.
    pub whole: Option<String>,
}

/// Writes the text of comments. It posts nothing.
pub struct Composer<'a> {
    reader: Reader<'a>,
    trackers: &'a Trackers<'a>,
    locator: &'a Locator,
    templates: &'a Templates,
    redactor: &'a Redactor,
    notices: &'a Notices,
}

impl<'a> Composer<'a> {
    pub fn new(services: &'a Services<'_>) -> Self {
        Self {
            reader: Reader::new(services),
            trackers: &services.trackers,
            locator: &services.locator,
            templates: &services.templates,
            redactor: services.redactor,
            notices: services.notices,
        }
    }

    /// Returns the entry's comment, or `None` if it would say nothing new.
    pub fn compose(&self, entry: &Entry, view: &IssueView, lists: &Lists) -> Option<Composed> {
        let is_holder = view.is_held_by(entry.session());
        let marker = claiming_marker(entry, view);
        if !entry.event.is_checkpoint() {
            let is_needed = if entry.event == Event::Claim {
                !is_holder
            } else {
                view.thread.claim.is_some()
            };
            return is_needed.then(|| Composed {
                text: event_comment(&marker, ""),
                whole: None,
            });
        }

        let before = self.base(entry, view);
        let talk = if entry.is_late {
            entry.comments_before(view.talk())
        } else {
            view.talk().to_vec()
        };
        let Applied {
            mut checkpoint,
            mut has_news,
            drops,
        } = apply(
            before.as_ref(),
            &talk,
            &entry.delta_for(before.as_ref()),
            &entry.seen,
        );
        self.notices.extend(Notice::of_drops(drops, false));
        let mut issue = view.issue.clone();
        let change = text_change(entry, &issue);
        issue.title = change.title.unwrap_or(issue.title);
        issue.body = change.body.unwrap_or(issue.body);
        if !view.is_trusted {
            has_news |= vouch(&mut checkpoint, &entry.delta, &issue);
        }
        self.fill_lists(&mut checkpoint, lists, &issue, view);
        let lists_more = !entry.created.is_empty()
            && before.is_some_and(|before| {
                before.items(Section::Opened) != checkpoint.items(Section::Opened)
            });
        let moves_claim = entry.event == Event::Complete || (!is_holder && !entry.automatic);
        if !(has_news || lists_more || moves_claim || entry.seed.is_some()) {
            return None;
        }
        Some(self.render(&checkpoint, &view.issue.at, &marker))
    }

    pub fn render(&self, checkpoint: &Checkpoint, at: &IssueRef, marker: &Marker) -> Composed {
        let name = self.locator.name(at);
        let rendered = self.templates.comment(checkpoint, &name, marker);
        self.notices
            .extend(rendered.warning.map(Notice::BrokenTemplate));
        Composed {
            text: rendered.text,
            whole: rendered
                .shortened
                .then(|| Templates::whole(checkpoint, &name, Some(marker))),
        }
    }

    /// Returns the checkpoint that the entry's delta applies to.
    pub fn base(&self, entry: &Entry, view: &IssueView) -> Option<Checkpoint> {
        match (
            self.reader.newest(view),
            entry.seed.as_deref().map(|seed| parse(seed).checkpoint),
        ) {
            (Some(newest), Some(seed)) => Some(newest.with_seed(seed, &entry.seen)),
            (newest, seed) => newest.or(seed),
        }
    }
}

/// Records which of an untrusted author's `issue` texts `delta` wrote. Returns whether that is news.
fn vouch(checkpoint: &mut Checkpoint, delta: &Delta, issue: &Issue) -> bool {
    let title = escape::read_title(&issue.title);
    let summary = body::summary(&issue.body).unwrap_or_default();
    let mut is_news = false;
    for (given, text) in [(&delta.title, &title), (&delta.summary, &summary)] {
        if given.is_some() && !checkpoint.history.vouches_for(text) {
            checkpoint.history.vouch_for(text, &[&title, &summary]);
            is_news = true;
        }
    }
    is_news
}

/// Returns the entry's marker, with what its writer has read and whom it displaces.
pub fn claiming_marker(entry: &Entry, view: &IssueView) -> Marker {
    let replaces = view
        .thread
        .holder()
        .filter(|_| !view.is_held_by(entry.session()))
        .cloned();
    Marker {
        saw: view.seen(),
        takeover: entry.takeover && replaces.is_some(),
        replaces,
        ..entry.marker()
    }
}

/// Returns the edit that an entry's title and summary ask for.
///
/// What the user gave always applies. What the entry carries from another issue, or would
/// make up from its notes, only fills a gap in an issue that we opened.
pub fn text_change(entry: &Entry, issue: &Issue) -> IssueChange {
    let is_ours = body::is_ours(&issue.body);
    let title = if entry.delta.title.is_some() {
        Some(body::title(&entry.delta, entry.session()))
    } else if is_ours && body::is_untitled(&issue.title) {
        let title = body::title(&entry.opening(), entry.session());
        Some(title).filter(|title| !body::is_untitled(title))
    } else {
        None
    };
    let carried = entry.heading.summary.as_ref();
    let carried = carried.filter(|_| is_ours && body::summary(&issue.body).is_none());
    let summary = entry.delta.summary.as_ref().or(carried);
    let body = summary.map(|summary| body::with_summary(&issue.body, summary));
    IssueChange {
        title: title.filter(|title| *title != issue.title),
        body: body.filter(|body| *body != issue.body),
        ..IssueChange::default()
    }
}
