//! Takes a session's request into the outbox, then tries to deliver it.

use super::deliver::DeliveryMode;
use super::lists::Lists;
use super::{CommentRange, Engine, Saved};
use crate::error::{Error, Result};
use crate::model::{CheckpointId, Delta, Event, IssueId, IssueRef, Observation, Place};
use crate::store::{Draft, Entry, Problem, Session, Target};
use crate::system::disk::Lock;

/// Which issue a request is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Choice {
    /// The session's own, found or created.
    Own,
    /// The session's own if it has one, and else one that stays on this machine for now.
    OwnOrLocal,
    Named(IssueRef),
    New,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub id: CheckpointId,
    pub event: Event,
    pub choice: Choice,
    /// Already redacted, like `seen`.
    pub delta: Delta,
    pub seen: Observation,
    /// Issues that the session says it has opened.
    pub created: Vec<IssueId>,
    pub takeover: bool,
    /// Whether a hook is asking. Such saves are rate-limited, and give way to later ones.
    pub automatic: bool,
    pub ended: bool,
}

impl Request {
    pub fn new(event: Event, delta: Delta, seen: Observation) -> Self {
        Self {
            id: CheckpointId::random(),
            event,
            choice: Choice::Own,
            delta,
            seen,
            created: Vec::new(),
            takeover: false,
            automatic: false,
            ended: false,
        }
    }

    pub(super) fn into_entry(self, target: Target) -> Entry {
        Entry {
            id: self.id,
            nonce: fastrand::u32(..),
            event: self.event,
            target,
            delta: self.delta,
            seen: self.seen,
            created: self.created,
            takeover: self.takeover,
            automatic: self.automatic,
            ended: self.ended,
            seed: None,
            continues: None,
            attempt: None,
            problem: None,
            is_late: false,
            is_finishing: false,
            file: None,
        }
    }
}

/// A request that is safe on disk, or is about to be by a local write.
#[derive(Debug)]
pub struct Staged {
    entry: Entry,
    lock: Option<Lock>,
}

impl Engine<'_> {
    /// Saves, claims, releases or completes.
    ///
    /// A tracker that is out of reach is no error. After any other refusal, the notes are still kept.
    pub fn save(&self, request: Request) -> Result<Saved> {
        self.finish(self.stage(request)?)
    }

    pub fn stage(&self, request: Request) -> Result<Staged> {
        let session = request.seen.session.clone();
        // One save at a time chooses its issue, so that two first saves choose the same.
        let _choosing = self.store.lock("choose", self.deadline)?;
        self.store
            .update_session(&session, self.deadline, |record| {
                note_request(record, &request, self.clock.now())
            })?;
        let pending = self.store.outbox(Some(&session))?;
        let mut entry = match self.entry(&request, &pending) {
            Ok(entry) => entry,
            Err(error) => return Err(park(self.store, request, error)),
        };
        // A write to the local tracker is itself the durable one, so it can spare the outbox's.
        if !(pending.is_empty() && *entry.target.place() == Place::Local) {
            self.store.enqueue(&mut entry)?;
        }
        Ok(Staged { entry, lock: None })
    }

    /// Settles which issue a staged save is for, so that a commit can name it.
    /// Nobody else delivers the save until it is finished.
    pub fn reserve(&self, staged: &mut Staged) -> Result<IssueRef> {
        staged.lock = Some(
            self.store
                .lock_delivery(staged.entry.session(), self.deadline)?,
        );
        self.store.enqueue(&mut staged.entry)?;
        let entry = &staged.entry;
        let opened = match &entry.target {
            Target::Draft(draft) if !self.is_shut_out(entry) => self.open(entry, draft).ok(),
            _ => None,
        };
        // If the tracker cannot say, the key will do; delivery reports why.
        Ok(opened.map_or_else(|| entry.target.address(), |opened| opened.at().clone()))
    }

    /// Replaces what a reserved save saw, after a commit has changed that.
    pub fn amend(&self, staged: &mut Staged, seen: Observation) -> Result<()> {
        staged.entry.seen = seen;
        self.store.enqueue(&mut staged.entry)
    }

    pub fn finish(&self, staged: Staged) -> Result<Saved> {
        let Staged { mut entry, lock } = staged;
        let mut others = self.store.outbox(None)?;
        others.retain(|other| other.session() != entry.session() && !other.is_parked());
        // An older save goes first only if it may be a handover to this session.
        let may_hand_over = |other: &Entry| match &entry.target {
            Target::Issue(_) => other.target == entry.target,
            Target::Draft(draft) => !draft.fresh && *other.target.place() == draft.place,
        };
        let (before, after): (Vec<_>, Vec<_>) = others.into_iter().partition(may_hand_over);
        self.deliver_in_passing(&before);

        let outcomes = match lock.map_or_else(
            || self.store.lock_delivery(entry.session(), self.deadline),
            Ok,
        ) {
            Ok(_lock) => {
                let mut entries = self.store.outbox(Some(entry.session()))?;
                match entries.iter().position(|queued| queued.file == entry.file) {
                    // Later entries are their own processes' to deliver and report.
                    Some(index) => entries.truncate(index + 1),
                    None if entry.file.is_none() => entries.push(entry.clone()),
                    None => return self.delivered_by_another(&entry),
                }
                let is_kept = entry.file.is_some() && !entry.is_expendable();
                self.drain(entries, DeliveryMode::Own)
                    .map_err(|error| if is_kept { kept(error) } else { error })?
            }
            Err(error) if entry.file.is_some() => vec![(entry.id, Err(error))],
            Err(error) => self
                .store
                .enqueue(&mut entry)
                .map(|()| vec![(entry.id, Err(error))])?,
        };
        let saved = self.report(&entry, outcomes)?;
        self.deliver_in_passing(&after);
        self.store
            .prune(std::time::SystemTime::now())
            .unwrap_or_else(|error| self.store.warn(error.message));
        Ok(saved)
    }

    /// Trouble with other sessions' saves must not fail this one.
    fn deliver_in_passing(&self, entries: &[Entry]) {
        if let Err(error) = self.deliver_sessions(entries, DeliveryMode::Due) {
            self.store.warn(error.message);
        }
    }

    /// Returns the comment that `request` would post. It writes nothing and opens no issue.
    pub fn preview(&self, request: Request) -> Result<String> {
        let mut pending = self.store.outbox(Some(&request.seen.session))?;
        let entry = self.entry(&request, &pending)?;
        let at = self.follow_key(&entry.target.address())?;
        pending.retain(|earlier| earlier.target == entry.target || earlier.is_parked());
        let reading = match &entry.target {
            Target::Draft(draft) if at.id == draft.key => None,
            _ => self
                .read(&at, &CommentRange::Recent)
                .map(Some)
                .or_else(|error| {
                    if error.kind.is_transient() {
                        Ok(None)
                    } else {
                        Err(error)
                    }
                })?,
        };
        let mut lists = Lists::default();
        if let Some(reading) = &reading {
            self.admit(&entry, reading)?;
            lists = self.lists(&at.place, &self.store.session(entry.session())?);
        }
        let marker = entry.marker();
        pending.push(entry);
        let mut checkpoint = self
            .view(&at, reading.as_ref(), &pending)
            .map(|view| view.checkpoint)
            .unwrap_or_default();
        if let Some(reading) = &reading {
            lists.fill(&mut checkpoint, &reading.issue);
        }
        Ok(self
            .render(
                &checkpoint,
                reading.as_ref().map_or(&at, |reading| &reading.issue.at),
                &marker,
            )
            .text)
    }
}

/// Keeps the notes of a request that cannot even be addressed, for the session's next save.
pub fn park(store: &crate::store::Store, request: Request, error: Error) -> Error {
    let draft = Draft {
        key: IssueId::random_key(),
        place: Place::Local,
        fresh: request.choice == Choice::New,
    };
    let mut entry = request.into_entry(Target::Draft(draft));
    entry.problem = Some(Problem {
        message: error.message.clone(),
        hint: error.hint.clone(),
        parked: true,
    });
    if entry.is_expendable() || entry.delta.is_empty() {
        return error;
    }
    store
        .enqueue(&mut entry)
        .map_or_else(|failure| failure, |()| kept(error))
}

pub(super) fn kept(error: Error) -> Error {
    Error {
        hint: format!("your notes are kept; {}", error.hint),
        ..error
    }
}

fn note_request(record: &mut Session, request: &Request, now: jiff::Timestamp) {
    if request.choice == Choice::New {
        *record = Session {
            held: record.held.take(),
            ..Session::default()
        };
    }
    record.began.get_or_insert(now);
    record.ended = request.ended;
    if !request.automatic {
        record.has_let_go = false;
        record.last_request = Some(now);
    }
    record.reports_progress |= !request
        .delta
        .items(crate::model::Section::Progress)
        .is_empty();
    for id in &request.created {
        if !record.created.contains(id) {
            record.created.push(id.clone());
        }
    }
}
