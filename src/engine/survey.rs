//! Finds the tracking issues of a place.

use super::{CommentRange, Engine, IssueView};
use crate::error::{Kind, Result};
use crate::format::body;
use crate::model::choice::Candidate;
use crate::model::labels::TRACKING;
use crate::model::{Issue, Place, Query, SessionId};

/// How many of the newest tracking issues a session looks through for its own.
const MAX_CANDIDATES: usize = 100;

impl Engine<'_> {
    /// Lists tracking issues, newest first. Mine count without the label, which not everyone may set.
    pub fn tracking_issues(&self, place: &Place, query: &Query) -> Result<Vec<Issue>> {
        let (tracker, parallel) = self.tracker(place)?;
        if *place == Place::Local {
            return tracker.issues(query);
        }
        let labelled = || {
            tracker.issues(&Query {
                labels: vec![TRACKING.to_owned()],
                ..query.clone()
            })
        };
        let mine = || match self.me(place)? {
            None => Ok(Vec::new()),
            author => tracker.issues(&Query {
                author,
                ..query.clone()
            }),
        };
        let (labelled, mine) = parallel.join(labelled, mine);
        let mut issues = labelled?;
        issues.extend(mine?.into_iter().filter(|issue| body::is_ours(&issue.body)));
        issues.sort_by_key(|issue| std::cmp::Reverse(issue.at.id.number()));
        issues.dedup_by(|a, b| a.at == b.at);
        Ok(issues)
    }

    /// Reads each of `issues`. One that has gone since it was listed is left out.
    pub fn read_all(
        &self,
        place: &Place,
        issues: &[Issue],
        range: &CommentRange,
    ) -> Result<Vec<IssueView>> {
        let (_, parallel) = self.tracker(place)?;
        let readings = parallel.map(issues, |issue| self.read_listed(issue.clone(), range));
        let is_gone = |reading: &Result<IssueView>| {
            reading
                .as_ref()
                .is_err_and(|error| matches!(error.kind, Kind::NotFound | Kind::NotAnIssue))
        };
        readings
            .into_iter()
            .filter(|reading| !is_gone(reading))
            .collect()
    }

    /// Reads the newest open tracking issues.
    pub(super) fn survey(&self, place: &Place) -> Result<Vec<IssueView>> {
        let query = Query {
            limit: Some(MAX_CANDIDATES),
            ..Query::default()
        };
        let mut readings = self.read_all(
            place,
            &self.tracking_issues(place, &query)?,
            &CommentRange::Recent,
        )?;
        readings.retain(|reading| reading.thread.continued.is_none());
        Ok(readings)
    }

    pub(super) fn candidate(
        &self,
        reading: &IssueView,
        session: Option<&SessionId>,
    ) -> Result<Candidate> {
        let newest = reading
            .thread
            .newest()
            .filter(|post| post.comment.author == reading.me);
        Ok(Candidate {
            held_by_me: session.is_some_and(|session| reading.is_held_by(session)),
            available: self.is_available(reading)?,
            my_newest: newest.map(|post| crate::format::checkpoint_of(post)),
        })
    }

    /// Whether a session of mine may claim the issue without `--takeover`.
    pub(super) fn is_available(&self, reading: &IssueView) -> Result<bool> {
        let Some(claim) = &reading.thread.claim else {
            return Ok(true);
        };
        let holder = self.store.session(&claim.holder.session)?;
        // The same id may be at work in another clone, on an issue that this one never held.
        let ended_here = holder.ended && holder.held.as_ref() == Some(&reading.issue.at);
        Ok(claim.yields_to(reading.me.as_ref(), ended_here, self.clock.now()))
    }
}
