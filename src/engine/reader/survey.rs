//! Finds the tracking issues of a place.

use std::cmp::Reverse;

use super::{CommentRange, IssueView, Reader};
use crate::error::{Kind, Result};
use crate::format::{Parsed, body, checkpoint_of, parse};
use crate::model::choice::Candidate;
use crate::model::labels::TRACKING;
use crate::model::{Account, Event, Issue, IssueRef, Place, Query, SessionId, Time};

/// How many of the newest tracking issues a session looks through for its own.
const MAX_CANDIDATES: usize = 100;
/// Reading an issue's comments takes a request. Of the candidates, this many are read because they
/// name the session or its branch, and this many more because they were recently active.
const MAX_READ: usize = 8;
/// How many of an account's own issues to look through for ours, where no limit is given.
const MAX_OWN: usize = 1000;

/// The newest open work that a session may want to go on with.
#[derive(Debug, Default)]
pub struct LatestWork {
    /// The issue that it holds, or else the one where I last left notes on its branch, whoever holds that.
    pub own: Option<IssueRef>,
    /// An issue whose newest checkpoint is on its branch, and by this other account.
    pub teammate: Option<(IssueRef, Account)>,
}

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

    /// Finds the open issues in `place` that `session` may mean when it names none.
    pub fn latest(
        &self,
        place: &Place,
        session: Option<&SessionId>,
        branch: Option<&str>,
    ) -> Result<LatestWork> {
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for view in self.survey(place, session, branch)? {
            let candidate = self.candidate(&view, session)?;
            let rank = (candidate.held_by_me, candidate.rank_on(branch));
            if rank != (false, None) {
                own.push((rank, view.issue.at));
            } else if let Some(post) = view
                .thread
                .newest()
                .filter(|_| candidate.my_newest.is_none())
                && branch.is_some()
                && checkpoint_of(post).branch_name() == branch
                && let Some(author) = post.comment.author.clone()
            {
                others.push((post.comment.created, (view.issue.at, author)));
            }
        }
        // All tasks share the default branch, so it says nothing of which one is meant.
        let teammate = others.into_iter().max_by_key(|(time, _)| *time);
        let teammate = teammate.filter(|_| self.workspace.default_branch().as_deref() != branch);
        Ok(LatestWork {
            own: own
                .into_iter()
                .rev()
                .max_by_key(|(rank, _)| *rank)
                .map(|(_, at)| at),
            teammate: teammate.map(|(_, work)| work),
        })
    }

    /// Returns the issue in `place` that this clone's journal last saw work on `branch` in.
    pub fn latest_in_journal(
        &self,
        place: &Place,
        branch: Option<&str>,
    ) -> Result<Option<IssueRef>> {
        let rank = |at: IssueRef| {
            let Parsed {
                checkpoint, marker, ..
            } = parse(&self.store.journal(&at, self.deadline).newest()?.body);
            let is_open = marker.is_none_or(|marker| marker.event != Event::Complete);
            let rank = (checkpoint.has_notes(), checkpoint.time.map(Time::instant));
            (is_open && checkpoint.branch_name() == branch).then_some((rank, at))
        };
        let ranked = self
            .store
            .journaled_issues(place)?
            .into_iter()
            .filter_map(rank);
        Ok(ranked.max_by_key(|(rank, _)| *rank).map(|(_, at)| at))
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
        let has_ended = self.has_ended(view)?;
        Ok(claim.yields_to(view.me.as_ref(), has_ended, self.clock.now()))
    }

    /// Whether the issue's holder has said that it ended, or this clone has seen it end.
    pub fn has_ended(&self, view: &IssueView) -> Result<bool> {
        let Some(claim) = &view.thread.claim else {
            return Ok(false);
        };
        let holder = self.store.session(&claim.holder.session)?;
        // That the holder ended in this clone counts only for the issue that it held here. A
        // session with the same id may be at work on this issue in another clone.
        let ended_here = holder.ended
            && holder.state.held() == Some(&view.issue.at)
            && view.me.as_ref() == Some(&claim.holder.account);
        Ok(claim.ended || ended_here)
    }
}
