//! Finds the tracking issues of a place.

use super::{CommentRange, IssueView, Reader};
use crate::error::{Kind, Result};
use crate::format::{body, checkpoint_of};
use crate::model::choice::Candidate;
use crate::model::labels::TRACKING;
use crate::model::{Issue, IssueRef, Place, Query, SessionId};

/// How many of the newest tracking issues a session looks through for its own.
const MAX_CANDIDATES: usize = 100;

impl Reader<'_> {
    /// Lists tracking issues, newest first. Those that this account opened count even without the
    /// label, because not every account may set labels.
    pub fn tracking_issues(&self, place: &Place, query: &Query) -> Result<Vec<Issue>> {
        let (tracker, parallel) = (self.trackers.open(place), self.trackers.parallel(place));
        if !tracker.traits().is_shared {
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
        let parallel = self.trackers.parallel(place);
        let views = parallel.map(issues, |issue| self.read_listed(issue.clone(), range));
        let is_gone = |view: &Result<IssueView>| {
            view.as_ref()
                .is_err_and(|error| matches!(error.kind, Kind::NotFound | Kind::NotAnIssue))
        };
        views.into_iter().filter(|view| !is_gone(view)).collect()
    }

    /// Reads the newest open tracking issues.
    pub fn survey(&self, place: &Place) -> Result<Vec<IssueView>> {
        let query = Query {
            limit: Some(MAX_CANDIDATES),
            ..Query::default()
        };
        let mut views = self.read_all(
            place,
            &self.tracking_issues(place, &query)?,
            &CommentRange::Recent,
        )?;
        views.retain(|view| view.thread.continued.is_none());
        Ok(views)
    }

    /// Returns the open issue in `place` that `session` holds, or else the one
    /// where I last left notes on `branch`, whoever holds it.
    pub fn latest(
        &self,
        place: &Place,
        session: Option<&SessionId>,
        branch: Option<&str>,
    ) -> Result<Option<IssueRef>> {
        let mut ranked = Vec::new();
        for view in self.survey(place)? {
            let candidate = self.candidate(&view, session)?;
            let rank = (candidate.held_by_me, candidate.rank_on(branch));
            ranked.extend((rank != (false, None)).then_some((rank, view.issue.at)));
        }
        Ok(ranked
            .into_iter()
            .rev()
            .max_by_key(|(rank, _)| *rank)
            .map(|(_, at)| at))
    }

    /// Returns what choosing an issue for `session` needs to know of this one.
    pub fn candidate(&self, view: &IssueView, session: Option<&SessionId>) -> Result<Candidate> {
        let newest = view
            .thread
            .newest()
            .filter(|post| post.comment.author == view.me);
        Ok(Candidate {
            held_by_me: session.is_some_and(|session| view.is_held_by(session)),
            available: self.is_available(view)?,
            my_newest: newest.map(checkpoint_of),
        })
    }

    /// Whether a session of mine may claim the issue without `--takeover`.
    pub fn is_available(&self, view: &IssueView) -> Result<bool> {
        let Some(claim) = &view.thread.claim else {
            return Ok(true);
        };
        let holder = self.store.session(&claim.holder.session)?;
        // That the holder ended in this clone counts only for the issue that it held here. A
        // session with the same id may be at work on this issue in another clone.
        let ended_here = holder.ended && holder.state.held() == Some(&view.issue.at);
        Ok(claim.yields_to(view.me.as_ref(), ended_here, self.clock.now()))
    }
}
