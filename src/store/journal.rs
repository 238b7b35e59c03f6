//! This clone's copy of the checkpoints it has posted or read, never shortened.
//!
//! It is the local tracker's format, in the store: a folder for each place, and
//! in it a folder for each issue.

use std::path::PathBuf;

use super::Store;
use super::records::place_name;
use crate::error::{Kind, Result};
use crate::model::{
    Account, CheckpointId, Comment, Issue, IssueChange, IssueId, IssueRef, Marker, NewIssue, Place,
};
use crate::system::clock::Deadline;
use crate::system::disk;
use crate::tracker::{Markdown, Tracker};

/// Marks the copy of an issue whose author is not trusted.
const UNTRUSTED: &str = "untrusted";

/// The journal of one issue.
pub struct Journal<'a> {
    store: &'a Store,
    /// One for each layer of the store; the first can be written.
    layers: Vec<Markdown>,
    id: IssueId,
}

impl Store {
    /// Returns the issues of `place` that have a journal.
    pub fn journaled_issues(&self, place: &Place) -> Result<Vec<IssueRef>> {
        let mut names = Vec::new();
        for layer in self.layers() {
            names.extend(disk::names(&layer.join("journal").join(place_name(place)))?);
        }
        names.sort_unstable();
        names.dedup();
        let ids = names.iter().filter_map(|name| IssueId::parse(name));
        Ok(ids
            .map(|id| IssueRef {
                place: place.clone(),
                id,
            })
            .collect())
    }

    pub fn journal(&self, issue: &IssueRef, deadline: Deadline) -> Journal<'_> {
        let place = place_name(&issue.place);
        let layer = |root: &PathBuf| {
            let scratch = self.path("cache/journal").join(&place);
            Markdown::new(
                root.join("journal").join(&place),
                scratch,
                Account::new("journal"),
                deadline,
                self.notices.clone(),
            )
        };
        Journal {
            store: self,
            layers: self.layers().map(layer).collect(),
            id: issue.id.clone(),
        }
    }
}

impl Journal<'_> {
    /// Appends a checkpoint, and brings the copy of the issue's own text up to date.
    pub fn record(&self, issue: &Issue, is_trusted: bool, checkpoint: &str) -> Result<()> {
        self.record_issue(issue, is_trusted)?;
        self.layers[0].add_comment(&self.id, checkpoint).map(drop)
    }

    pub fn record_issue(&self, issue: &Issue, is_trusted: bool) -> Result<()> {
        self.store.prepare()?;
        let journal = &self.layers[0];
        let (title, body) = (issue.title.clone(), issue.body.clone());
        let untrusted = || vec![UNTRUSTED.to_owned()];
        let (labels, stale_labels) = if is_trusted {
            (Vec::new(), untrusted())
        } else {
            (untrusted(), Vec::new())
        };
        let is_current = |copy: &Issue| {
            copy.title == title
                && copy.body.trim() == body.trim()
                && copy.has_label(UNTRUSTED) != is_trusted
        };
        match journal.issue(&self.id) {
            Ok(copy) if is_current(&copy) => {}
            Ok(copy) => {
                let change = IssueChange {
                    title: Some(title),
                    body: Some(body),
                    add_labels: labels,
                    remove_labels: stale_labels,
                    ..IssueChange::default()
                };
                journal.update_issue(&copy, &change)?;
            }
            Err(error) if error.kind == Kind::NotFound => {
                let new = NewIssue {
                    key: self.id.clone(),
                    title,
                    body,
                    labels,
                    assignee: None,
                    is_confidential: false,
                };
                // Another process may be making the same copy.
                journal
                    .create_issue(&new)
                    .or_else(|error| journal.issue(&self.id).map_err(|_| error))?;
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Returns the copy of the issue, and whether its author is trusted.
    pub fn issue(&self) -> Option<(Issue, bool)> {
        let issue = self
            .layers
            .iter()
            .find_map(|layer| layer.issue(&self.id).ok())?;
        let is_trusted = !issue.has_label(UNTRUSTED);
        Some((issue, is_trusted))
    }

    pub fn newest(&self) -> Option<Comment> {
        self.layers
            .iter()
            .find_map(|layer| layer.newest_comment(&self.id).ok()?)
    }

    /// Returns every copy, oldest first.
    pub fn all(&self) -> Vec<Comment> {
        let layers = self.layers.iter().rev();
        layers
            .filter_map(|layer| layer.comments(&self.id, None).ok())
            .flatten()
            .collect()
    }

    /// Returns the last copy of a checkpoint.
    pub fn find(&self, id: CheckpointId) -> Option<Comment> {
        let is_it = |copy: &Comment| Marker::of(&copy.body).is_some_and(|marker| marker.id == id);
        self.newest()
            .filter(is_it)
            .or_else(|| self.all().into_iter().rfind(is_it))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::model::Notices;

    #[test]
    fn the_copy_follows_a_change_of_trust() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path().to_owned(), &Notices::default());
        let issue = Issue {
            at: IssueRef::local(7.into()),
            url: None,
            title: "Title".to_owned(),
            body: "Body".to_owned(),
            author: None,
            created: jiff::Timestamp::UNIX_EPOCH,
            updated: jiff::Timestamp::UNIX_EPOCH,
            open: true,
            locked: false,
            is_confidential: false,
            labels: Vec::new(),
            assignees: Vec::new(),
            comments: 0,
        };
        let journal = store.journal(&issue.at, Deadline::after(Duration::from_hours(1)));
        for is_trusted in [true, false, true] {
            journal.record(&issue, is_trusted, "A checkpoint").unwrap();
            assert_eq!(journal.issue().unwrap().1, is_trusted);
        }
    }
}
