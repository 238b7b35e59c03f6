//! Gathers what `recall` shows: the tracker's newest checkpoint or else the
//! journal's, with this clone's undelivered saves applied on top.

use std::path::Path;

use super::reader::MAX_HOPS;
use super::{CommentRange, IssueView, Reader, Services, SessionView};
use crate::error::{Error, Kind, Result};
use crate::format::{Templates, body, escape, parse, ticket};
use crate::model::{
    CheckpointId, Comment, Issue, IssueArg, IssueRef, Marker, Notice, Notices, OptionalStep, Post,
    RecallSource, Recalled, SessionId, Standing, Ticket, apply,
};
use crate::redact::Redactor;
use crate::store::{Entry, Rejection, Store};
use crate::system::clock::Deadline;
use crate::text::{count, one_line};
use crate::tracker::{Locator, Trackers};

/// Edits to comments that are further back than this are no news.
const RECENT: usize = 20;

/// Returns checkpoints as an agent reads them, with every secret masked.
pub struct Recaller<'a> {
    reader: Reader<'a>,
    root: &'a Path,
    store: &'a Store,
    trackers: &'a Trackers<'a>,
    locator: &'a Locator,
    templates: &'a Templates,
    redactor: &'a Redactor,
    notices: &'a Notices,
    deadline: Deadline,
}

impl<'a> Recaller<'a> {
    pub fn new(services: &'a Services<'_>) -> Self {
        Self {
            reader: Reader::new(services),
            root: services.workspace.root(),
            store: services.store,
            trackers: &services.trackers,
            locator: &services.locator,
            templates: &services.templates,
            redactor: services.redactor,
            notices: services.notices,
            deadline: services.deadline,
        }
    }

    /// Returns the newest checkpoint of `at`. It never writes to the tracker.
    pub fn recall(&self, at: &IssueRef) -> Result<Recalled> {
        let at = self.store.follow_key(at)?;
        let view = match self.reader.read(&at, &self.reader.range_with_talk(&at)) {
            Ok(view) => view,
            Err(error) => return self.recall_without_tracker(&at, error),
        };
        self.of_view(&at, &view)?.ok_or_else(|| {
            let ignored = view
                .thread
                .posts
                .iter()
                .filter(|post| post.standing == Standing::Untrusted)
                .count();
            let name = self.locator.name(&view.issue.at);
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
                format!("start on it with `ckpt-issue resume {name}`, or write one with `ckpt-issue save --issue {name} \"next step\"`{fix}"),
            )
        })
    }

    /// Like `recall`, but reads only the recent comments, and never answers from the journal.
    pub fn recall_recent(&self, at: &IssueRef) -> Result<Option<Recalled>> {
        let at = self.store.follow_key(at)?;
        self.of_view(&at, &self.reader.read(&at, &CommentRange::Recent)?)
    }

    /// Returns the newest checkpoint of an issue that has been read, or with none its ticket alone.
    pub fn checkpoint_or_ticket(&self, view: &IssueView) -> Result<Recalled> {
        let (issue, at) = (&view.issue, &view.issue.at);
        let ticket = || Recalled {
            claim: view.thread.claim.clone(),
            comments: view.talk().to_vec(),
            source: RecallSource::Tracker,
            untrusted: view
                .thread
                .posts
                .iter()
                .filter(|post| post.standing == Standing::Untrusted)
                .count(),
            ..self.of_issue(
                at,
                issue,
                view.is_trusted,
                CheckpointId::derived_from(at.id.as_str()),
            )
        };
        Ok(self.of_view(at, view)?.unwrap_or_else(ticket))
    }

    fn of_view(&self, at: &IssueRef, view: &IssueView) -> Result<Option<Recalled>> {
        let mut pending = self.pending_for(&[at, &view.issue.at])?;
        // An entry whose reply was lost is both on the issue and in the outbox. Apply it only once.
        pending.retain(|entry| view.thread.find(&entry.marker()).is_none());
        self.copy_to_journal(view);
        Ok(self.assemble(at, Some(view), &pending))
    }

    fn recall_without_tracker(&self, at: &IssueRef, mut error: Error) -> Result<Recalled> {
        let Some(mut recalled) = self.recall_offline(at)? else {
            return Err(error);
        };
        if !self.trackers.traits(&at.place).is_remote {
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
        let Some(mut recalled) = self.recall_with_parked(session)? else {
            return Ok(None);
        };
        // Later saves have gone ahead of these, so they add notes and change nothing else.
        for entry in self.store.outbox(Some(session))? {
            if entry.rejection() != Some(Rejection::Overtaken)
                || self.store.follow_key(&entry.target.address())? != recalled.issue
            {
                continue;
            }
            for (&section, items) in &entry.delta.sections {
                recalled.checkpoint.edit(section, |part| {
                    let mut missing = items.clone();
                    missing.retain(|item| !part.items.contains(item));
                    part.items.extend(missing);
                });
            }
            recalled.undelivered += 1;
        }
        Ok(Some(recalled))
    }

    fn recall_with_parked(&self, session: &SessionId) -> Result<Option<Recalled>> {
        let session = SessionView::load(self.store, session)?;
        let mut target = session.target()?.map(|target| target.address());
        let mut pending = session.pending().to_vec();
        pending.retain(Entry::is_parked);
        // Notes that wait for `--issue` or `--new` are no part of the issue that the session holds.
        if let Some(first) = pending.iter().rposition(Entry::names_another_issue) {
            pending.drain(..first);
            target = None;
        }
        let Some(last) = pending.last() else {
            return target.map(|at| self.recall(&at)).transpose();
        };
        let at = target.unwrap_or_else(|| last.target.address());
        let recalled = self
            .recall(&at)
            .ok()
            .or_else(|| self.assemble(&at, None, &[]));
        let refusal = last
            .problem
            .as_ref()
            .map(|problem| format!("{}; {}", problem.message, problem.hint));
        let Some(recalled) = self.apply_pending(recalled, &at, &pending) else {
            return Ok(None);
        };
        let name = match pending[0].issue_arg() {
            Some(IssueArg::Named(id)) => id.clone(),
            _ => recalled.name,
        };
        Ok(Some(Recalled {
            name,
            refusal,
            ..recalled
        }))
    }

    /// Returns an older checkpoint.
    pub fn recall_checkpoint(&self, at: &IssueRef, id: CheckpointId) -> Result<Recalled> {
        let at = self.store.follow_key(at)?;
        let found = match self.reader.history(&at) {
            Ok(views) => views.iter().rev().find_map(|view| {
                let index = view
                    .thread
                    .posts
                    .iter()
                    .rposition(|post| post.is_checkpoint() && post.id() == id)?;
                let (post, later) = view.thread.posts[index..].split_first()?;
                let newer = later.iter().filter(|post| post.is_checkpoint()).count();
                Some(self.with_gone_files(Recalled {
                    newer,
                    ..self.of_post(view, post, later)
                }))
            }),
            Err(error) => {
                let copy = self.store.journal(&at, self.deadline).find(id);
                let recalled = copy
                    .and_then(|copy| self.of_copy(&at, &copy))
                    .ok_or_else(|| error.clone())?;
                Some(Recalled {
                    source: RecallSource::Journal(Some(error.message)),
                    ..recalled
                })
            }
        };
        found
            .or(self.recall_offline(&at)?.filter(|queued| queued.id == id))
            .ok_or_else(|| {
                let name = self.locator.name(&at);
                Error::new(
                    Kind::NotFound,
                    format!("issue {name} has no checkpoint {id}"),
                    format!("`ckpt-issue log {name}` lists them"),
                )
            })
    }

    /// Returns what this machine alone knows of `at`.
    pub fn recall_offline(&self, at: &IssueRef) -> Result<Option<Recalled>> {
        let trail = std::iter::successors(Some(at.clone()), |at| self.store.forwarding(at));
        let asked = at;
        let at = &trail.take(MAX_HOPS).last().unwrap_or_else(|| at.clone());
        let view = self.reader.read_if_local(at);
        Ok(self.assemble(at, view.as_ref(), &self.pending_for(&[asked, at])?))
    }

    /// Returns the outbox's entries for an issue, under any of its `addresses`.
    fn pending_for(&self, addresses: &[&IssueRef]) -> Result<Vec<Entry>> {
        let mut pending = self.store.outbox(None)?;
        pending.retain(|entry| {
            !entry.is_parked()
                && self
                    .store
                    .follow_key(&entry.target.address())
                    .is_ok_and(|target| addresses.contains(&&target))
        });
        Ok(pending)
    }

    /// Returns the newest checkpoint of `view`, or else of the journal, after `pending`.
    pub fn assemble(
        &self,
        at: &IssueRef,
        view: Option<&IssueView>,
        pending: &[Entry],
    ) -> Option<Recalled> {
        let base = match view {
            Some(view) => view.thread.newest().map(|post| {
                let mut recalled = self.of_post(view, post, view.thread.unanswered());
                self.reader.add_missed_notes(&mut recalled.checkpoint, view);
                recalled
            }),
            None => self
                .store
                .journal(at, self.deadline)
                .newest()
                .and_then(|copy| self.of_copy(at, &copy)),
        };
        self.apply_pending(base, at, pending)
    }

    fn of_post(&self, view: &IssueView, post: &Post, later: &[Post]) -> Recalled {
        let having = |standing| later.iter().filter(move |post| post.standing == standing);
        Recalled {
            checkpoint: self.reader.whole(view, post),
            source: if self.trackers.traits(&view.issue.at.place).is_remote {
                RecallSource::Tracker
            } else {
                RecallSource::Local
            },
            claim: view.thread.claim.clone(),
            comments: view.talk().to_vec(),
            edits: view
                .thread
                .posts
                .iter()
                .rev()
                .take(RECENT)
                .filter(|post| post.is_by_hand())
                .map(|post| post.comment.key())
                .collect(),
            untrusted: having(Standing::Untrusted).count(),
            void: having(Standing::Void).count(),
            ..self.of_comment(
                &view.issue.at,
                &view.issue,
                view.is_trusted,
                post.id(),
                &post.comment,
            )
        }
    }

    fn of_copy(&self, at: &IssueRef, copy: &Comment) -> Option<Recalled> {
        let (issue, is_trusted) = self.store.journal(at, self.deadline).issue()?;
        let id = Marker::of(&copy.body).map_or_else(
            || CheckpointId::derived_from(&copy.body),
            |marker| marker.id,
        );
        let mut checkpoint = parse(&copy.body).checkpoint;
        self.redactor.mask_all(&mut checkpoint);
        Some(Recalled {
            checkpoint,
            comments: self.reader.stored_talk(at),
            ..self.of_comment(at, &issue, is_trusted, id, copy)
        })
    }

    fn of_comment(
        &self,
        at: &IssueRef,
        issue: &Issue,
        is_trusted: bool,
        id: CheckpointId,
        comment: &Comment,
    ) -> Recalled {
        Recalled {
            is_automatic: Marker::of(&comment.body).is_some_and(|marker| marker.automatic),
            is_edited: Marker::shows_edit(&comment.body),
            raw: self.masked(&comment.body),
            ..self.of_issue(at, issue, is_trusted, id)
        }
    }

    fn of_issue(
        &self,
        at: &IssueRef,
        issue: &Issue,
        is_trusted: bool,
        id: CheckpointId,
    ) -> Recalled {
        Recalled {
            url: issue.url.clone().or_else(|| self.locator.url(at)),
            title: self.masked(&escape::read_title(&one_line(&issue.title))),
            summary: body::summary(&issue.body).map(|summary| self.masked(&summary)),
            ticket: if is_trusted {
                ticket::read(&self.masked(&issue.body))
            } else {
                Ticket::default()
            },
            is_trusted,
            is_open: issue.open,
            ..Recalled::empty(at.clone(), self.locator.name(at), id)
        }
    }

    fn masked(&self, text: &str) -> String {
        self.redactor.mask(text).text.into_owned()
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
                recalled.title =
                    escape::read_title(&body::title(&entry.opening(), entry.session()));
            }
            let summary = entry.delta.summary.clone().or(recalled.summary.take());
            recalled.summary = summary.or(entry.heading.summary.clone());
            let applied = apply(
                before.as_ref(),
                &entry.comments_before(&recalled.comments),
                &entry.delta_for(before.as_ref()),
                &entry.seen,
            );
            recalled.comments.retain(|comment| {
                !applied
                    .checkpoint
                    .history
                    .dismissed
                    .contains(&comment.key())
            });
            recalled.checkpoint = applied.checkpoint;
            recalled.drops = applied.drops;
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
        base.map(|recalled| self.with_gone_files(recalled))
    }

    fn with_gone_files(&self, mut recalled: Recalled) -> Recalled {
        let paths = recalled.checkpoint.known_paths().into_iter();
        recalled.gone = paths
            .filter(|path| !self.root.join(path).exists())
            .map(str::to_owned)
            .collect();
        recalled
    }

    /// Keeps a copy for when the tracker is out of reach.
    fn copy_to_journal(&self, view: &IssueView) {
        let at = &view.issue.at;
        let Some(post) = view
            .thread
            .newest()
            .filter(|_| self.trackers.traits(&at.place).is_remote)
        else {
            return;
        };
        let journal = self.store.journal(at, self.deadline);
        let mut whole = self.reader.whole(view, post);
        self.reader.add_missed_notes(&mut whole, view);
        whole.trim_history();
        let text = Templates::whole(&whole, &self.locator.name(at), post.marker.as_ref());
        let is_same = |copy: Comment| parse(&copy.body).checkpoint == parse(&text).checkpoint;
        let recorded = if journal.newest().is_some_and(is_same) {
            journal.record_issue(&view.issue, view.is_trusted)
        } else {
            journal.record(&view.issue, view.is_trusted, &text)
        };
        if let Err(error) = recorded {
            self.notices
                .push(Notice::StepFailed(OptionalStep::CopyToJournal, error));
        }
    }
}
