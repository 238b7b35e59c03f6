//! Gathers what `recall` shows: the tracker's newest checkpoint or else the
//! journal's, with this clone's undelivered saves applied on top.

use super::read::MAX_HOPS;
use super::{CommentRange, Engine, IssueView};
use crate::error::{Error, Kind, Result};
use crate::format::{Templates, body, escape, parse};
use crate::model::{
    CheckpointId, Comment, Issue, IssueRef, Marker, Place, Post, RecallSource, Recalled, SessionId,
    Standing, apply,
};
use crate::store::Entry;
use crate::text::{count, one_line};

impl Engine<'_> {
    /// Returns the newest checkpoint of `at`. It never writes to the tracker.
    pub fn recall(&self, at: &IssueRef) -> Result<Recalled> {
        let at = self.follow_key(at)?;
        let reading = match self.read(&at, &CommentRange::Recent) {
            Ok(reading) => reading,
            Err(error) => return self.recall_without_tracker(&at, error),
        };
        let mut pending = self.pending_for(&[&at, &reading.issue.at])?;
        // An entry whose reply was lost is in both places.
        pending.retain(|entry| reading.thread.find(&entry.marker()).is_none());
        self.copy_to_journal(&reading);
        self.view(&at, Some(&reading), &pending).ok_or_else(|| {
            let ignored = reading
                .thread
                .posts
                .iter()
                .filter(|post| post.standing == Standing::Untrusted)
                .count();
            let name = self.locator.name(&reading.issue.at);
            let (why, fix) = match ignored {
                0 => (String::new(), ""),
                _ => (
                    format!(
                        "; ignored {} by people without write access",
                        count(ignored, "comment")
                    ),
                    ", or trust an author with `trusted_authors`",
                ),
            };
            Error::new(
                Kind::NotFound,
                format!("issue {name} has no checkpoint{why}"),
                format!("write one with `ckpt-issue save --issue {name} \"next step\"`{fix}"),
            )
        })
    }

    fn recall_without_tracker(&self, at: &IssueRef, mut error: Error) -> Result<Recalled> {
        let Some(mut recalled) = self.view_offline(at)? else {
            return Err(error);
        };
        if at.place == Place::Local {
            return Ok(recalled);
        }
        if matches!(error.kind, Kind::NotFound | Kind::NotAnIssue) {
            error.hint = format!(
                "`ckpt-issue recall {} --offline` shows this clone's copy; {}",
                recalled.name, error.hint
            );
            return Err(error);
        }
        recalled.source = RecallSource::Journal(Some(error.message));
        Ok(recalled)
    }

    /// Returns the checkpoint of a session's own issue, with any notes that an issue refused.
    pub fn recall_own(&self, session: &SessionId) -> Result<Option<Recalled>> {
        let mut pending = self.store.outbox(Some(session))?;
        let target = self
            .current_target(session, &pending)?
            .map(|target| target.address());
        pending.retain(Entry::is_parked);
        let Some(last) = pending.last() else {
            return target.map(|at| self.recall(&at)).transpose();
        };
        let at = target.unwrap_or_else(|| last.target.address());
        let recalled = self.recall(&at).ok().or_else(|| self.view(&at, None, &[]));
        let refusal = last
            .problem
            .as_ref()
            .map(|problem| format!("{}; {}", problem.message, problem.hint));
        let recalled = self.apply_pending(recalled, &at, &pending);
        Ok(recalled.map(|recalled| Recalled {
            refusal,
            ..recalled
        }))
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
        for reading in self.survey(place)? {
            let candidate = self.candidate(&reading, session)?;
            let rank = (candidate.held_by_me, candidate.rank_on(branch));
            ranked.extend((rank != (false, None)).then_some((rank, reading.issue.at)));
        }
        Ok(ranked
            .into_iter()
            .rev()
            .max_by_key(|(rank, _)| *rank)
            .map(|(_, at)| at))
    }

    /// Returns an older checkpoint.
    pub fn recall_checkpoint(&self, at: &IssueRef, id: CheckpointId) -> Result<Recalled> {
        let at = self.follow_key(at)?;
        let found = match self.history(&at) {
            Ok(readings) => readings.iter().rev().find_map(|reading| {
                let index = reading
                    .thread
                    .posts
                    .iter()
                    .rposition(|post| post.is_checkpoint() && post.id() == id)?;
                let (post, later) = reading.thread.posts[index..].split_first()?;
                let newer = later.iter().filter(|post| post.is_checkpoint()).count();
                Some(Recalled {
                    newer,
                    ..self.view_post(reading, post, later)
                })
            }),
            Err(error) => {
                let copy = self.store.journal(&at, self.deadline).find(id);
                let recalled = copy
                    .and_then(|copy| self.view_copy(&at, &copy))
                    .ok_or_else(|| error.clone())?;
                Some(Recalled {
                    source: RecallSource::Journal(Some(error.message)),
                    ..recalled
                })
            }
        };
        found
            .or(self.view_offline(&at)?.filter(|queued| queued.id == id))
            .ok_or_else(|| {
                let name = self.locator.name(&at);
                Error::new(
                    Kind::NotFound,
                    format!("issue {name} has no checkpoint {id}"),
                    format!("`ckpt-issue log {name}` lists them"),
                )
            })
    }

    /// Reads all of `at`, and of each issue that continues it.
    pub fn history(&self, at: &IssueRef) -> Result<Vec<IssueView>> {
        let mut readings: Vec<IssueView> = Vec::new();
        let mut next = Some(self.follow_key(at)?);
        while let Some(at) =
            next.filter(|at| readings.iter().all(|reading| reading.issue.at != *at))
        {
            let reading = self.read_one(&at, &CommentRange::Whole)?;
            next = reading.thread.continued.clone().map(|id| IssueRef {
                place: reading.issue.at.place.clone(),
                id,
            });
            readings.push(reading);
        }
        Ok(readings)
    }

    /// Makes `recalled` the issue that the session's next save goes to, unless it holds one.
    pub fn remember(&self, session: &SessionId, recalled: &Recalled) -> Result<()> {
        let now = self.clock.now();
        let is_foreign = match &recalled.claim {
            Some(claim) => self
                .me(&recalled.issue.place)?
                .is_some_and(|me| me != claim.holder.account),
            None => false,
        };
        let remember = |record: &mut crate::store::Session| {
            let is_free = record.held.is_none() || record.holds_stand_in();
            let takes_saves = recalled.is_open && recalled.refusal.is_none();
            if is_free && takes_saves && record.held.as_ref() != Some(&recalled.issue) {
                let writer = SessionId::parse(&recalled.checkpoint.session);
                record.follows = writer.filter(|writer| writer != session);
                record.began.get_or_insert(now);
                let before = record.recalled.replace(recalled.issue.clone());
                // The journal does not say who holds an issue.
                if before != record.recalled || !matches!(recalled.source, RecallSource::Journal(_))
                {
                    record.is_recalled_foreign = is_foreign;
                }
            }
        };
        self.store
            .update_session(session, self.deadline, remember)
            .map(drop)
    }

    /// Returns what this machine alone knows of `at`.
    pub fn view_offline(&self, at: &IssueRef) -> Result<Option<Recalled>> {
        let trail = std::iter::successors(Some(at.clone()), |at| self.store.forwarding(at));
        let asked = at;
        let at = &trail.take(MAX_HOPS).last().unwrap_or_else(|| at.clone());
        let reading = self.read_if_local(at);
        Ok(self.view(at, reading.as_ref(), &self.pending_for(&[asked, at])?))
    }

    pub(super) fn read_if_local(&self, at: &IssueRef) -> Option<IssueView> {
        (at.place == Place::Local).then(|| self.read(at, &CommentRange::Recent).ok())?
    }

    /// Returns the outbox's entries for an issue, under any of its `addresses`.
    fn pending_for(&self, addresses: &[&IssueRef]) -> Result<Vec<Entry>> {
        let mut pending = self.store.outbox(None)?;
        pending.retain(|entry| {
            !entry.is_parked()
                && self
                    .follow_key(&entry.target.address())
                    .is_ok_and(|target| addresses.contains(&&target))
        });
        Ok(pending)
    }

    /// Returns the newest checkpoint of `reading`, or else of the journal, after `pending`.
    pub(super) fn view(
        &self,
        at: &IssueRef,
        reading: Option<&IssueView>,
        pending: &[Entry],
    ) -> Option<Recalled> {
        let base = match reading {
            Some(reading) => reading.thread.newest().map(|post| {
                let mut recalled = self.view_post(reading, post, reading.thread.unanswered());
                self.add_missed_notes(&mut recalled.checkpoint, reading);
                recalled
            }),
            None => self
                .store
                .journal(at, self.deadline)
                .newest()
                .and_then(|copy| self.view_copy(at, &copy)),
        };
        self.apply_pending(base, at, pending)
    }

    fn view_post(&self, reading: &IssueView, post: &Post, later: &[Post]) -> Recalled {
        let having = |standing| later.iter().filter(move |post| post.standing == standing);
        Recalled {
            checkpoint: self.whole(&reading.issue.at, post),
            source: if reading.issue.at.place == Place::Local {
                RecallSource::Local
            } else {
                RecallSource::Tracker
            },
            claim: reading.thread.claim.clone(),
            comments: having(Standing::Talk)
                .map(|post| post.comment.clone())
                .collect(),
            untrusted: having(Standing::Untrusted).count(),
            void: having(Standing::Void).count(),
            ..self.view_text(
                &reading.issue.at,
                &reading.issue,
                reading.is_trusted,
                post.id(),
                &post.comment,
            )
        }
    }

    fn view_copy(&self, at: &IssueRef, copy: &Comment) -> Option<Recalled> {
        let (issue, is_trusted) = self.store.journal(at, self.deadline).issue()?;
        let id = Marker::of(&copy.body).map_or_else(
            || CheckpointId::derived_from(&copy.body),
            |marker| marker.id,
        );
        Some(Recalled {
            checkpoint: parse(&copy.body).checkpoint,
            ..self.view_text(at, &issue, is_trusted, id, copy)
        })
    }

    fn view_text(
        &self,
        at: &IssueRef,
        issue: &Issue,
        is_trusted: bool,
        id: CheckpointId,
        comment: &Comment,
    ) -> Recalled {
        Recalled {
            url: issue.url.clone().or_else(|| self.locator.url(at)),
            title: escape::read_line(&one_line(&issue.title)),
            summary: body::summary(&issue.body),
            is_trusted,
            is_open: issue.open,
            is_automatic: Marker::of(&comment.body).is_some_and(|marker| marker.automatic),
            is_edited: Marker::shows_edit(&comment.body),
            raw: comment.body.clone(),
            ..Recalled::empty(at.clone(), self.locator.name(at), id)
        }
    }

    fn apply_pending(
        &self,
        mut base: Option<Recalled>,
        at: &IssueRef,
        pending: &[Entry],
    ) -> Option<Recalled> {
        let mut last = None;
        for entry in pending.iter().filter(|entry| entry.event.is_checkpoint()) {
            let seed = || entry.seed.as_deref().map(|seed| parse(seed).checkpoint);
            let before = base
                .as_ref()
                .map(|base| base.checkpoint.clone())
                .or_else(seed);
            let recalled = base.get_or_insert_with(|| Recalled {
                url: self.locator.url(at),
                ..Recalled::empty(at.clone(), self.locator.name(at), entry.id)
            });
            if entry.delta.title.is_some() || recalled.title.is_empty() {
                recalled.title = escape::read_line(&body::title(&entry.delta, entry.session()));
            }
            recalled.summary = entry.delta.summary.clone().or(recalled.summary.take());
            recalled.checkpoint = apply(before.as_ref(), &entry.delta, &entry.seen).0;
            recalled.id = entry.id;
            recalled.is_automatic = entry.automatic;
            recalled.undelivered += 1;
            last = Some(entry);
        }
        if let (Some(recalled), Some(entry)) = (&mut base, last) {
            recalled.raw = self
                .templates
                .comment(&recalled.checkpoint, &recalled.name, &entry.marker())
                .text;
        }
        base
    }

    /// Keeps a copy for when the tracker is out of reach.
    fn copy_to_journal(&self, reading: &IssueView) {
        let at = &reading.issue.at;
        let Some(post) = reading.thread.newest().filter(|_| at.place != Place::Local) else {
            return;
        };
        let journal = self.store.journal(at, self.deadline);
        let mut whole = self.whole(at, post);
        self.add_missed_notes(&mut whole, reading);
        if journal
            .newest()
            .is_some_and(|copy| parse(&copy.body).checkpoint == whole)
        {
            return;
        }
        let text = Templates::whole(&whole, &self.locator.name(at), post.marker.as_ref());
        if let Err(error) = journal.record(&reading.issue, reading.is_trusted, &text) {
            self.store
                .warn(format!("no copy was kept for offline use: {error}"));
        }
    }
}
