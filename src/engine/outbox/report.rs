//! Says what became of a save.

use std::collections::HashSet;

use serde::{Serialize, Serializer};

use super::Outbox;
use super::deliver::Attempts;
use crate::engine::CommentRange;
use crate::engine::publisher::Delivered;
use crate::error::{Error, Kind, Result};
use crate::model::{Checkpoint, CheckpointId, Comment, IssueRef, Post, Recalled};
use crate::store::Entry;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Delivery {
    Posted,
    Local,
    Unchanged,
    /// In the outbox, with the reason unless it is only waiting its turn.
    Queued(Option<Error>),
}

impl Serialize for Delivery {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::Posted => "posted",
            Self::Local => "local",
            Self::Unchanged => "unchanged",
            Self::Queued(_) => "queued",
        })
    }
}

#[derive(Debug, Clone)]
pub struct Saved {
    pub id: CheckpointId,
    pub delivery: Delivery,
    pub issue: IssueRef,
    /// What `recall` would now print, if the issue has a checkpoint.
    pub recalled: Option<Recalled>,
    /// People's comments since the last written checkpoint.
    pub passed_over: Vec<Comment>,
    /// The checkpoint before this one, if a person has lately written or edited one.
    pub before: Option<Checkpoint>,
}

impl Outbox<'_> {
    pub(super) fn report(&self, entry: &Entry, mut attempts: Attempts) -> Result<Saved> {
        let reason = match attempts.pop() {
            Some((id, Ok(mut delivered))) if id == entry.id => {
                // The user has repeated a queued save. The first one has just gone through, so the
                // repeat has nothing new, but to the user the save is made now.
                let mut earlier = attempts
                    .iter()
                    .filter_map(|(_, outcome)| outcome.as_ref().ok());
                delivered.changed |=
                    earlier.any(|earlier| earlier.changed && earlier.id == delivered.id);
                return Ok(self.report_delivered(&delivered));
            }
            // An earlier save's rejection is not why this one waits.
            Some((id, Err(error))) if id != entry.id && error.kind == Kind::Rejected => None,
            Some((id, Err(error)))
                if !error.kind.is_transient() && (id == entry.id || !self.is_shut_out(entry)) =>
            {
                return Err(error);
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
        let issue = self.store.follow_key(&queued.target.address())?;
        let recalled = self.recaller.recall_offline(&issue)?;
        Ok(Saved {
            id: entry.id,
            delivery: Delivery::Queued(reason),
            issue,
            recalled,
            passed_over: Vec::new(),
            before: None,
        })
    }

    pub(super) fn report_delivered(&self, delivered: &Delivered) -> Saved {
        let Delivered { id, view, changed } = delivered;
        let at = &view.issue.at;
        let delivery = match (changed, self.trackers.traits(&at.place).is_remote) {
            (false, _) => Delivery::Unchanged,
            (true, false) => Delivery::Local,
            (true, true) => Delivery::Posted,
        };
        let answered = if *changed {
            view.thread.answered_by(*id)
        } else {
            Vec::new()
        };
        let answered: HashSet<_> = answered.iter().map(|comment| &comment.id).collect();
        let is_answered = |comment: &&Comment| answered.contains(&comment.id);
        let passed_over = view.talk().iter().filter(is_answered).cloned().collect();
        let mut earlier = view
            .thread
            .checkpoints()
            .rev()
            .skip_while(|post| post.id() != *id);
        let is_edited = view.thread.posts.iter().any(Post::is_by_hand);
        let before = earlier.nth(usize::from(*changed)).filter(|_| is_edited);
        Saved {
            id: *id,
            delivery,
            issue: at.clone(),
            recalled: self.recaller.assemble(at, Some(view), &[]),
            passed_over,
            before: before.map(|post| self.reader.whole(view, post)),
        }
    }

    /// Reports a save that another process delivered while this one waited for the lock.
    pub(super) fn delivered_by_another(&self, entry: &Entry) -> Result<Saved> {
        let receipt = self.store.receipt(entry.id);
        let changed = receipt.is_some();
        let held = self.store.session(entry.session())?.state.held().cloned();
        let at = receipt
            .or(held.filter(|_| entry.given.is_some()))
            .map_or_else(|| self.store.follow_key(&entry.target.address()), Ok)?;
        let Ok(view) = self.reader.read(&at, &CommentRange::Recent) else {
            let delivery = if changed {
                Delivery::Posted
            } else {
                Delivery::Unchanged
            };
            let recalled = self.recaller.recall_offline(&at)?;
            return Ok(Saved {
                id: entry.id,
                delivery,
                issue: at,
                recalled,
                passed_over: Vec::new(),
                before: None,
            });
        };
        if !changed {
            // It may have been dropped because it was refused.
            self.publisher.admit(entry, &view)?;
        }
        let id = view
            .thread
            .newest()
            .filter(|_| !changed)
            .map_or(entry.id, |newest| newest.id());
        Ok(self.report_delivered(&Delivered { id, view, changed }))
    }
}
