//! Works out which issue an entry is for, from the settings and the store.
//!
//! No issue is read from a server yet: where the session has none, the answer is a draft.

use crate::engine::{Reader, Recaller, Services, SessionView};
use crate::error::{Error, Kind, Result};
use crate::format::{Templates, body};
use crate::model::{
    Comment, Delta, Event, Heading, IssueArg, IssueId, IssueRef, Notice, Notices, Observation,
    OptionalStep, Place, Section,
};
use crate::redact::Redactor;
use crate::store::{Draft, Entry, Store, Target};
use crate::tracker::Locator;

/// Changes entries in memory. It writes only that a draft must be confidential.
pub struct Addresser<'a> {
    reader: Reader<'a>,
    recaller: Recaller<'a>,
    store: &'a Store,
    locator: &'a Locator,
    redactor: &'a Redactor,
    notices: &'a Notices,
}

impl<'a> Addresser<'a> {
    pub fn new(services: &'a Services<'_>) -> Self {
        Self {
            reader: Reader::new(services),
            recaller: Recaller::new(services),
            store: services.store,
            locator: &services.locator,
            redactor: services.redactor,
            notices: services.notices,
        }
    }

    /// Returns `entry` with a target in place of the user's words. `earlier` are the
    /// session's entries that are queued before it.
    pub fn address(&self, entry: &Entry, earlier: &[Entry]) -> Result<Entry> {
        let mut entry = entry.clone();
        let Some(given) = entry.given.take() else {
            return Ok(entry);
        };
        // An entry that was stored while the config was broken may have missed some of
        // `redact.patterns`, so redact it again.
        let is_late = entry.problem.take().is_some();
        if is_late {
            entry.delta = self.redactor.redact(Delta::clone(&entry.delta))?;
            entry.seen = self.redactor.redact(Observation::clone(&entry.seen))?;
        }
        let mut pending = earlier.to_vec();
        // A rejected save has claimed nothing that could be released.
        pending.retain(|earlier| earlier.rejection().is_none() || entry.event != Event::Release);
        let session = SessionView::after(self.store, entry.session(), pending)?;
        let issue = match given.issue {
            // After a release, a hook must not open or claim an issue on the tracker.
            IssueArg::Own if entry.automatic && session.has_released() => IssueArg::OwnOrLocal,
            issue => issue,
        };
        let last = earlier
            .iter()
            .rfind(|earlier| !earlier.automatic && !earlier.is_parked());
        let target = match last {
            // A second `complete` is meant for the same issue, and must not pick another to close.
            Some(last)
                if issue == IssueArg::Own
                    && [&last.event, &entry.event] == [&Event::Complete; 2] =>
            {
                last.target.clone()
            }
            _ => self.target(&issue, &session, entry.automatic)?,
        };
        if given.is_guess {
            self.spare_the_issue(&mut entry)?;
        } else if is_late
            && issue == IssueArg::Own
            && entry.event == Event::Complete
            && !session.has_written_to(&target.address())
        {
            // The session has come to this issue since, by recalling it.
            entry.event = Event::Checkpoint;
        }
        // A key may name a draft that is still in the outbox.
        let mut queued = earlier
            .iter()
            .filter(|entry| entry.given.is_none())
            .map(|entry| &entry.target);
        let draft = queued.find(|queued| queued.address() == target.address());
        entry.target = draft.cloned().unwrap_or(target);
        if !entry.delta.drops.is_empty() && !is_late {
            let talk = self
                .reader
                .stored_talk(&self.store.follow_key(&entry.target.address())?);
            entry.known_comments = talk.iter().map(Comment::key).collect();
        }
        entry.created.clear();
        for id in &given.created {
            match self.created(id) {
                // It is too late to correct the command, and its notes matter more.
                Err(error) if is_late => self
                    .notices
                    .push(Notice::StepFailed(OptionalStep::ListCreatedIssue, error)),
                created => entry.created.push(created?),
            }
        }
        if issue == IssueArg::Own && entry.event.is_checkpoint() {
            self.promote(&mut entry, earlier)?;
        }
        Ok(entry)
    }

    fn target(
        &self,
        issue: &IssueArg,
        session: &SessionView<'_>,
        is_automatic: bool,
    ) -> Result<Target> {
        let current = if is_automatic {
            session.automatic_target()?
        } else {
            session.target()?
        };
        Ok(match (issue, current) {
            (IssueArg::Named(id), _) => {
                Target::Issue(self.store.follow_key(&self.locator.resolve(id)?)?)
            }
            (IssueArg::New, _) => Target::new_draft(self.locator.destination()?, true),
            (_, Some(current)) => current,
            (IssueArg::Own, None) => Target::new_draft(self.locator.destination()?, false),
            // After a release the draft must become a new issue. Choosing by branch could pick the
            // one that was just released.
            (IssueArg::OwnOrLocal, None) => Target::new_draft(Place::Local, session.has_released()),
        })
    }

    fn created(&self, id: &str) -> Result<IssueId> {
        let created = self.locator.resolve(id)?;
        if created.place == Place::Local
            || self.locator.home()?.map(Place::Remote) == Some(created.place)
        {
            return Ok(created.id);
        }
        let message = format!("`--created {id}` is an issue of another project");
        Err(Error::new(
            Kind::Usage,
            message,
            "note it with `--context` instead",
        ))
    }

    /// Moves a session's local issue, with its notes, to the tracker that has been set up since.
    fn promote(&self, entry: &mut Entry, earlier: &[Entry]) -> Result<()> {
        if *entry.target.place() != Place::Local {
            return Ok(());
        }
        let place = self.locator.destination()?;
        if place == Place::Local {
            return Ok(());
        }
        let at = entry.target.address();
        let mut queued = earlier.to_vec();
        queued.retain(|earlier| earlier.target == entry.target);
        self.start_from(entry, &at, &queued)?;
        entry.target = Target::Draft(Draft {
            key: at.id,
            place,
            fresh: false,
        });
        Ok(())
    }

    /// Whether a refused `entry` may go to the target of `next`. What was meant for a confidential
    /// issue goes only to another of that project, or to a new one that can be made confidential.
    pub fn may_follow(&self, entry: &Entry, next: &Entry) -> bool {
        if next.target == entry.target || !self.is_confidential(&entry.target) {
            return true;
        }
        let is_yet_to_create =
            |draft: &Draft| draft.fresh && matches!(self.store.draft_state(&draft.key), Ok(None));
        next.target.place() == entry.target.place()
            && (self.is_confidential(&next.target)
                || matches!(&next.target, Target::Draft(draft) if is_yet_to_create(draft)))
    }

    pub fn is_confidential(&self, target: &Target) -> bool {
        let at = target.address();
        self.store
            .is_confidential(&self.store.follow_key(&at).unwrap_or(at))
    }

    /// Points a refused `entry` at the target of `next`, a later entry of the same session.
    pub fn follow(&self, entry: &mut Entry, next: &Entry) -> Result<()> {
        if (&next.target, next.takeover) == (&entry.target, entry.takeover) {
            return Ok(());
        }
        if matches!(next.target, Target::Draft(_)) && self.is_confidential(&entry.target) {
            self.store.set_confidential(&next.target.address(), true)?;
        }
        // The entry's notes build on the checkpoint of the issue that the session has lost, so the
        // draft starts from that checkpoint. A project's text is not copied to another project,
        // which may have other readers.
        if let (Target::Issue(lost), Target::Draft(_)) = (entry.target.clone(), &next.target)
            && self.store.session(entry.session())?.state.held() == Some(&lost)
            && (lost.place == Place::Local || lost.place == *next.target.place())
        {
            self.start_from(entry, &lost, &[])?;
        }
        if next.target != entry.target {
            self.spare_the_issue(entry)?;
        } else if entry.event == Event::Complete {
            // The session has gone on working there.
            entry.event = Event::Checkpoint;
        }
        (entry.target, entry.takeover) = (next.target.clone(), next.takeover);
        (entry.given, entry.attempt, entry.continues) = (None, None, None);
        Ok(())
    }

    /// Keeps an entry that was meant for another issue from closing this one, or changing its heading.
    pub fn spare_the_issue(&self, entry: &mut Entry) -> Result<()> {
        if entry.event == Event::Complete {
            entry.event = Event::Checkpoint;
        }
        let Delta { title, summary, .. } = entry.opening();
        entry.heading = self.redactor.redact(Heading { title, summary })?;
        let mut delta = Delta {
            title: None,
            ..Delta::clone(&entry.delta)
        };
        // The issue may have a summary of its own, and these words must not be lost.
        if let Some(summary) = delta.summary.take() {
            delta.push(Section::Context, &summary);
        }
        entry.delta = self.redactor.redact(delta)?;
        Ok(())
    }

    /// Makes `entry` carry the notes and heading of `old` to the issue that replaces it.
    fn start_from(&self, entry: &mut Entry, old: &IssueRef, queued: &[Entry]) -> Result<()> {
        let view = self.reader.read_if_local(old);
        let Some(old) = self.recaller.assemble(old, view.as_ref(), queued) else {
            return Ok(());
        };
        if old.checkpoint.has_notes() {
            let seed = Templates::whole(&old.checkpoint, &old.name, Some(&entry.marker()));
            entry.seed = Some(self.redactor.redact(seed)?);
        }
        // Copying an untrusted author's title or summary would post it under our account.
        if old.is_trusted {
            let title = Some(old.title).filter(|title| !body::is_untitled(title));
            entry.heading = self.redactor.redact(Heading {
                title,
                summary: old.summary,
            })?;
        }
        Ok(())
    }
}
