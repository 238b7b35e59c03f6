//! Fills a checkpoint's two lists of issues.

use jiff::Timestamp;

use super::Composer;
use crate::engine::IssueView;
use crate::error::{Error, Result};
use crate::format::{body, escape};
use crate::model::labels::IN_PROGRESS;
use crate::model::{Checkpoint, Issue, Notice, OptionalStep, Part, Place, Query, Section, Session};
use crate::redact::Redactor;
use crate::text::{clip_at_word, one_line};

const MAX_LISTED: usize = 20;

/// A list is `None` when it could not be fetched, which is no reason to fail a save.
#[derive(Debug, Default)]
pub struct Lists {
    active: Option<Vec<Issue>>,
    opened: Option<Vec<Issue>>,
}

impl Composer<'_> {
    pub fn lists(&self, place: &Place, session: &Session) -> Lists {
        let (tracker, parallel) = (self.trackers.open(place), self.trackers.parallel(place));
        let limited = Query {
            limit: Some(MAX_LISTED),
            ..Query::default()
        };
        // A search of files reads them all whatever it asks, so one serves both lists.
        let all_open = (!tracker.traits().is_remote).then(|| tracker.issues(&Query::default()));
        let search = |query: &Query| match &all_open {
            Some(issues) => {
                let issues = issues.as_ref().map_err(Error::clone)?.iter();
                let matching = issues.filter(|issue| query.matches(issue));
                Ok(matching.take(MAX_LISTED).cloned().collect())
            }
            None => tracker.issues(query),
        };
        let active = || {
            search(&Query {
                labels: vec![IN_PROGRESS.to_owned()],
                ..limited.clone()
            })
        };
        let opened = || -> Result<Vec<Issue>> {
            if !session.created.is_empty() {
                let newest = &session.created[session.created.len().saturating_sub(MAX_LISTED)..];
                let mut open = Vec::new();
                for fetched in parallel.map(newest, |id| tracker.issue(id)) {
                    match fetched {
                        Ok(issue) => open.extend(issue.open.then_some(issue)),
                        Err(error) if error.kind.is_transient() => return Err(error),
                        Err(error) => self
                            .notices
                            .push(Notice::StepFailed(OptionalStep::ListCreatedIssue, error)),
                    }
                }
                return Ok(open);
            }
            let Some(me) = self.reader.me(place)? else {
                return Ok(Vec::new());
            };
            // Trackers keep whole seconds.
            let created_since = session
                .began
                .and_then(|began| Timestamp::from_second(began.as_second()).ok());
            let mut issues: Vec<Issue> = search(&Query {
                author: Some(me),
                created_since,
                ..limited.clone()
            })?;
            issues.retain(|issue| !body::is_ours(&issue.body));
            Ok(issues)
        };
        let (active, opened) = parallel.join(active, opened);
        Lists {
            active: active.ok(),
            opened: opened.ok(),
        }
    }

    /// Writes each list that was fetched. One that was not stays as in the previous checkpoint.
    /// `own` goes first among the active issues.
    pub fn fill_lists(
        &self,
        checkpoint: &mut Checkpoint,
        lists: &Lists,
        own: &Issue,
        view: &IssueView,
    ) {
        // A title that we post would count as our own words.
        let line = |issue: &Issue| {
            let is_trusted = self
                .reader
                .is_text_trusted(issue, |author| view.is_known_trusted(author));
            line(issue, is_trusted, self.redactor)
        };
        let others = |issues: &'_ Vec<Issue>| {
            issues
                .iter()
                .filter(|issue| issue.at != own.at)
                .map(line)
                .collect::<Vec<_>>()
        };
        if let Some(active) = &lists.active {
            checkpoint.set(
                Section::Active,
                Part::of([vec![line(own)], others(active)].concat()),
            );
        }
        if let Some(opened) = &lists.opened {
            checkpoint.set(Section::Opened, Part::of(others(opened)));
        }
    }
}

fn line(issue: &Issue, has_title: bool, redactor: &Redactor) -> String {
    let sigil = if issue.at.id.number().is_some() {
        "#"
    } else {
        ""
    };
    let title = if has_title {
        escape::read_title(&one_line(issue.quotable_title()))
    } else {
        String::new()
    };
    format!(
        "{sigil}{} {}",
        issue.at.id,
        clip_at_word(&redactor.mask(&title).text, 120)
    )
    .trim_end()
    .to_owned()
}
