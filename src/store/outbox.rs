//! What sessions have asked for and the tracker has not yet taken.
//!
//! An entry is one file, named so that the files sort in the order of saving.
//! Anyone may add one. Only the holder of a session's delivery lock changes or
//! removes that session's entries.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::records::session_name;
use super::{Position, Store};
use crate::error::Result;
use crate::model::{
    CheckpointId, Delta, Event, IssueId, IssueRef, Marker, Observation, Place, SessionId,
};
use crate::system::clock::Deadline;
use crate::system::disk;
use crate::system::disk::{Durability, Lock};

/// An issue that is yet to be chosen or created.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// Names it in the meantime, and keeps working afterwards.
    pub key: IssueId,
    /// The destination at the time of saving.
    pub place: Place,
    /// Whether it must be a new issue.
    pub fresh: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Issue(IssueRef),
    Draft(Draft),
}

impl Target {
    pub fn place(&self) -> &Place {
        match self {
            Self::Issue(issue) => &issue.place,
            Self::Draft(draft) => &draft.place,
        }
    }

    /// Returns the address that `recall` takes for it.
    pub fn address(&self) -> IssueRef {
        match self {
            Self::Issue(issue) => issue.clone(),
            Self::Draft(draft) => IssueRef::local(draft.key.clone()),
        }
    }
}

/// A write that may have happened. It is on disk before the request is sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub time: Timestamp,
    /// When the server must be done with it.
    pub over: Timestamp,
    /// Where to start looking for it.
    pub start: Option<Position>,
    /// The issue's count of comments before it.
    pub count: usize,
    /// The whole checkpoint, if the comment had to leave something out.
    pub whole: Option<String>,
}

/// Why an entry is still here.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub message: String,
    pub hint: String,
    /// Whether its target will not take it. It then goes wherever the session saves next.
    pub parked: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub id: CheckpointId,
    pub nonce: u32,
    pub event: Event,
    pub target: Target,
    pub delta: Delta,
    pub seen: Observation,
    /// Issues that the session says it has just opened.
    pub created: Vec<IssueId>,
    pub takeover: bool,
    pub automatic: bool,
    pub ended: bool,
    /// A whole checkpoint from another issue, which this one starts from.
    pub seed: Option<String>,
    /// The full issue that the target continues.
    pub continues: Option<IssueRef>,
    pub attempt: Option<Attempt>,
    pub problem: Option<Problem>,
    /// Whether it is being delivered by a later run than the one that saved it.
    #[serde(skip)]
    pub is_late: bool,
    /// Whether a `complete` is waiting behind it, so that a closed issue may take it too.
    #[serde(skip)]
    pub is_finishing: bool,
    /// Its name in the outbox, once it is there.
    #[serde(skip)]
    pub file: Option<String>,
}

impl Entry {
    pub fn session(&self) -> &SessionId {
        &self.seen.session
    }

    pub fn marker(&self) -> Marker {
        Marker {
            takeover: self.takeover,
            automatic: self.automatic,
            late: self.is_late,
            ended: self.ended,
            ..Marker::new(
                self.id,
                self.nonce,
                self.event.clone(),
                self.session().clone(),
            )
        }
    }

    pub fn is_parked(&self) -> bool {
        self.problem.as_ref().is_some_and(|problem| problem.parked)
    }

    /// Whether dropping it would lose nothing that anyone wrote or asked to keep.
    pub fn is_expendable(&self) -> bool {
        let is_bare = self.automatic || (self.event != Event::Checkpoint && self.delta.is_empty());
        is_bare && self.seed.is_none()
    }
}

impl Store {
    /// Returns the entries of one session, or of all, oldest first.
    pub fn outbox(&self, session: Option<&SessionId>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for name in self.outbox_names(session)? {
            let entry: Option<Entry> = self.read(&format!("outbox/{name}"))?;
            entries.extend(entry.map(|entry| Entry {
                file: Some(name),
                ..entry
            }));
        }
        Ok(entries)
    }

    fn outbox_names(&self, session: Option<&SessionId>) -> Result<Vec<String>> {
        let ending = session.map_or_else(String::new, session_name) + ".json";
        let mut names = Vec::new();
        for layer in self.layers() {
            names.extend(disk::names(&layer.join("outbox"))?);
        }
        names.retain(|name| name.ends_with(&ending));
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    /// Writes `entry` durably. A new one goes last, whatever the clock says.
    pub fn enqueue(&self, entry: &mut Entry) -> Result<()> {
        let name = match entry.file.clone() {
            Some(name) => name,
            None => {
                let last = self
                    .outbox_names(None)?
                    .pop()
                    .and_then(|name| name.split_once('-')?.0.parse::<u64>().ok());
                let place = last.map_or(1, |last| last.saturating_add(1));
                format!(
                    "{place:012}-{}-{}.json",
                    entry.id,
                    session_name(entry.session())
                )
            }
        };
        let path = format!("outbox/{name}");
        let written = self.write(&path, entry, Durability::Durable);
        if written.is_err() && entry.file.is_none() {
            // It may be there but not flushed, and must not pass for kept.
            let _ = disk::remove(&self.path(&path));
        }
        written?;
        entry.file = Some(name);
        Ok(())
    }

    pub fn dequeue(&self, entry: &Entry) -> Result<()> {
        entry
            .file
            .as_ref()
            .map_or(Ok(()), |name| disk::remove(&self.path("outbox").join(name)))
    }

    /// Whether `entry` is in the read-only store beneath an overlay.
    pub fn is_out_of_reach(&self, entry: &Entry) -> bool {
        let beneath = self.beneath.as_ref().zip(entry.file.as_ref());
        beneath.is_some_and(|(store, name)| store.join("outbox").join(name).exists())
    }

    /// Takes the right to deliver a session's entries.
    pub fn lock_delivery(&self, session: &SessionId, deadline: Deadline) -> Result<Lock> {
        self.lock(&format!("deliver-{}", session_name(session)), deadline)
    }
}
