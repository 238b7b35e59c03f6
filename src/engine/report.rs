//! Says what became of a save.

use super::deliver::Outcomes;
use super::save::kept;
use super::{CommentRange, Delivered, Engine};
use crate::error::{Error, Kind, Result};
use crate::model::{CheckpointId, Comment, IssueRef, Place, Recalled};
use crate::store::Entry;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Delivery {
    Posted,
    Local,
    Unchanged,
    /// In the outbox, with the reason unless it is only waiting its turn.
    Queued(Option<Error>),
}

impl Delivery {
    /// Returns its name in JSON.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Posted => "posted",
            Self::Local => "local",
            Self::Unchanged => "unchanged",
            Self::Queued(_) => "queued",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Saved {
    pub id: CheckpointId,
    pub delivery: Delivery,
    pub issue: IssueRef,
    /// What `recall` would now print, if the issue has a checkpoint.
    pub recalled: Option<Recalled>,
    /// People's comments that this checkpoint comes after, and `recall` will no longer quote.
    pub passed_over: Vec<Comment>,
}

impl Engine<'_> {
    pub(super) fn report(&self, entry: &Entry, mut outcomes: Outcomes) -> Result<Saved> {
        let reason = match outcomes.pop() {
            Some((id, Ok(mut delivered))) if id == entry.id => {
                // A retry has nothing new because the save that it repeats has only now gone through.
                let mut earlier = outcomes
                    .iter()
                    .filter_map(|(_, outcome)| outcome.as_ref().ok());
                delivered.changed |=
                    earlier.any(|earlier| earlier.changed && earlier.id == delivered.id);
                return Ok(self.report_delivered(&delivered));
            }
            Some((id, Err(error)))
                if !error.kind.is_transient() && (id == entry.id || !self.is_shut_out(entry)) =>
            {
                return Err(if entry.is_expendable() {
                    error
                } else {
                    kept(error)
                });
            }
            Some((_, Err(error))) => Some(error),
            _ => self.store.is_overlay().then(|| {
                let hint = "a hook or `ckpt-issue sync` outside the sandbox delivers it";
                Error::new(Kind::Unreachable, "git's folder is read-only here", hint)
            }),
        };
        let pending = self.store.outbox(Some(entry.session()))?;
        let queued = pending
            .iter()
            .find(|queued| queued.id == entry.id)
            .unwrap_or(entry);
        let issue = self.follow_key(&queued.target.address())?;
        let recalled = self.view_offline(&issue)?;
        Ok(Saved {
            id: entry.id,
            delivery: Delivery::Queued(reason),
            issue,
            recalled,
            passed_over: Vec::new(),
        })
    }

    fn report_delivered(&self, delivered: &Delivered) -> Saved {
        let Delivered {
            id,
            reading,
            changed,
        } = delivered;
        let at = &reading.issue.at;
        let delivery = match (changed, &at.place) {
            (false, _) => Delivery::Unchanged,
            (true, Place::Local) => Delivery::Local,
            (true, Place::Remote(_)) => Delivery::Posted,
        };
        let passed_over = if *changed {
            reading.thread.answered_by(*id)
        } else {
            Vec::new()
        };
        Saved {
            id: *id,
            delivery,
            issue: at.clone(),
            recalled: self.view(at, Some(reading), &[]),
            passed_over,
        }
    }

    /// Reports a save that another process delivered while this one waited for the lock.
    pub(super) fn delivered_by_another(&self, entry: &Entry) -> Result<Saved> {
        let receipt = self.store.receipt(entry.id);
        let changed = receipt.is_some();
        let at = receipt.map_or_else(|| self.follow_key(&entry.target.address()), Ok)?;
        let Ok(reading) = self.read(&at, &CommentRange::Recent) else {
            let delivery = if changed {
                Delivery::Posted
            } else {
                Delivery::Unchanged
            };
            let recalled = self.view_offline(&at)?;
            return Ok(Saved {
                id: entry.id,
                delivery,
                issue: at,
                recalled,
                passed_over: Vec::new(),
            });
        };
        if !changed {
            // It may have been dropped because it was refused.
            self.admit(entry, &reading)?;
        }
        let id = reading
            .thread
            .newest()
            .filter(|_| !changed)
            .map_or(entry.id, |newest| newest.id());
        Ok(self.report_delivered(&Delivered {
            id,
            reading,
            changed,
        }))
    }
}
