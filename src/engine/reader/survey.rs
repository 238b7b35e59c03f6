//! Finds the tracking issues of a place.

use std::cmp::Reverse;

use super::{CommentRange, IssueView, Reader};
use crate::error::{Kind, Result};
use crate::format::{body, checkpoint_of, parse};
use crate::model::choice::Candidate;
use crate::model::labels::TRACKING;
use crate::model::{Account, Issue, IssueRef, Place, Query, SessionId};

/// How many of the newest tracking issues a session looks through for its own.
const MAX_CANDIDATES: usize = 100;
/// Reading an issue's comments takes a request. Of the candidates, this many are read because they
/// name the session or its branch, and this many more because they were recently active.
const MAX_READ: usize = 8;
/// How many of an account's own issues to look through for ours, where no limit is given.
const MAX_OWN: usize = 1000;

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
                limit: query.limit.or(Some(MAX_OWN)),
                ..query.clone()
            }),
        };
        let (labelled, mine) = parallel.join(labelled, mine);
        let mut issues = labelled?;
        issues.extend(mine?.into_iter().filter(|issue| body::is_ours(&issue.body)));
        issues.sort_by_key(|issue| Reverse(issue.at.id.number()));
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

    /// Reads the open tracking issues that `session` is most likely to hold, or to find work on
    /// `branch` in. They come newest first.
    pub fn survey(
        &self,
        place: &Place,
        session: Option<&SessionId>,
        branch: Option<&str>,
    ) -> Result<Vec<IssueView>> {
        let mut issues = self.tracking_issues(
            place,
            &Query {
                limit: Some(MAX_CANDIDATES),
                ..Query::default()
            },
        )?;
        if self.trackers.traits(place).is_remote && issues.len() > MAX_READ {
            issues = self.shortlist(issues, self.me(place)?.as_ref(), session, branch);
        }
        let mut views = self.read_all(place, &issues, &CommentRange::Recent)?;
        views.retain(|view| view.thread.continued.is_none());
        Ok(views)
    }

    /// Picks the issues whose comments are worth a request, by what a list and this clone's
    /// journal say of them.
    fn shortlist(
        &self,
        mut issues: Vec<Issue>,
        me: Option<&Account>,
        session: Option<&SessionId>,
        branch: Option<&str>,
    ) -> Vec<Issue> {
        let is_sessions =
            |issue: &Issue| session.is_some_and(|session| body::is_opened_by(&issue.body, session));
        let is_on_branch = |issue: &Issue| {
            branch.is_some_and(|branch| {
                let copy = || self.store.journal(&issue.at, self.deadline).newest();
                body::is_opened_on(&issue.body, branch)
                    || copy().is_some_and(|copy| {
                        parse(&copy.body).checkpoint.branch_name() == Some(branch)
                    })
            })
        };
        let is_mine = |issue: &Issue| {
            issue
                .author
                .iter()
                .chain(&issue.assignees)
                .any(|account| Some(account) == me)
        };
        issues.sort_by_cached_key(|issue| {
            Reverse((is_sessions(issue), is_mine(issue), issue.updated))
        });
        let (named, others): (Vec<_>, Vec<_>) = issues
            .into_iter()
            .partition(|issue| is_sessions(issue) || is_on_branch(issue));
        let mut picked: Vec<_> = named.into_iter().take(MAX_READ).collect();
        picked.extend(others.into_iter().take(MAX_READ));
        picked.sort_by_key(|issue| Reverse(issue.at.id.number()));
        picked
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
        for view in self.survey(place, session, branch)? {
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
