//! What each process was asked to do, and what it answered.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use super::machine::Machine;
use super::moves::{Move, MoveKind, SaveFlags};
use crate::model::CheckpointId;
use crate::ops::Delivery;
use crate::system::disk;

/// What a save told its user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SaveAnswer {
    Acknowledged(Delivery),
    /// It failed, and said that the notes are kept.
    Kept,
    /// It failed, and printed the notes.
    HandedBack,
    /// It failed, and did neither.
    Failed,
}

/// One move that was started.
#[derive(Debug)]
pub struct Invocation {
    /// How many were started before it.
    pub number: usize,
    pub command: Move,
    /// The id of a save's checkpoint, which is also the text of its note.
    pub id: CheckpointId,
    /// The server's time at its start.
    pub began: Timestamp,
    /// How many issues there were at its start.
    pub issues_before: u64,
    /// How many had been started when it ended or was killed.
    pub ended_at: Option<usize>,
    /// Whether its entry was seen in the outbox, or it has sent a request to the tracker.
    pub must_be_on_disk: bool,
    /// `None` if it was killed, or is no save.
    pub answer: Option<SaveAnswer>,
}

impl Invocation {
    pub fn save_flags(&self) -> Option<SaveFlags> {
        match self.command.kind {
            MoveKind::Save(flags) => Some(flags),
            _ => None,
        }
    }

    /// Whether its notes must arrive, or else stay in the outbox.
    pub fn is_binding(&self) -> bool {
        match self.answer {
            Some(SaveAnswer::Acknowledged(_) | SaveAnswer::Kept) => true,
            Some(SaveAnswer::HandedBack) => false,
            Some(SaveAnswer::Failed) | None => self.must_be_on_disk,
        }
    }

    pub fn ended_before(&self, other: &Self) -> bool {
        self.ended_at.is_some_and(|end| end <= other.number)
    }

    /// Whether both ran in one session and one clone.
    pub fn has_actor_of(&self, other: &Self) -> bool {
        (self.command.clone, self.command.session) == (other.command.clone, other.command.session)
    }
}

/// Returns the `--title` of the save `id`.
pub fn title_of(id: CheckpointId) -> String {
    format!("Task of {id}")
}

#[derive(Default)]
pub struct Ledger(Mutex<Vec<Invocation>>);

/// Marks its invocation as ended when it is dropped, as it is by a kill too.
pub struct OpenInvocation<'a> {
    ledger: &'a Ledger,
    pub number: usize,
}

impl Ledger {
    pub fn invocations(&self) -> MutexGuard<'_, Vec<Invocation>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, command: &Move, id: CheckpointId, machine: &Machine) -> OpenInvocation<'_> {
        let (state, mut invocations) = (machine.world.state(), self.invocations());
        let number = invocations.len();
        invocations.push(Invocation {
            number,
            command: command.clone(),
            id,
            began: state.server.now,
            issues_before: state.server.issues.len() as u64,
            ended_at: None,
            must_be_on_disk: false,
            answer: None,
        });
        OpenInvocation {
            ledger: self,
            number,
        }
    }

    /// Notes which of the saves under way have an entry in their clone's outbox by now.
    pub fn look_at_outboxes(&self, machines: &[Machine]) {
        for save in self.invocations().iter_mut() {
            if save.save_flags().is_some() && save.ended_at.is_none() && !save.must_be_on_disk {
                let outbox = machines[save.command.clone].store().path("outbox");
                let (names, id) = (disk::names(&outbox).unwrap(), save.id.to_string());
                save.must_be_on_disk = names.iter().any(|name| name.contains(&id));
            }
        }
    }
}

impl Drop for OpenInvocation<'_> {
    fn drop(&mut self) {
        let mut invocations = self.ledger.invocations();
        invocations[self.number].ended_at = Some(invocations.len());
    }
}
