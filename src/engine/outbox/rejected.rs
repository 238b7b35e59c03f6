//! Entries whose text the tracker will not take.
//!
//! Such an entry would be rejected wherever it went, so it steps aside and later ones go ahead.
//! It stays in the outbox until `sync` delivers it or the user discards it.

use std::collections::HashSet;

use super::Outbox;
use super::deliver::DeliveryMode;
use crate::error::{Error, Kind, Result};
use crate::model::{CheckpointId, Delta, Event, Heading, IssueRef, Merge, Notice, Section, apply};
use crate::store::{Entry, Rejection};

impl Outbox<'_> {
    /// Whether to send a rejected `entry` again. `later` are its session's entries after it.
    pub(super) fn may_resend(
        &self,
        entry: &Entry,
        later: &[Entry],
        mode: DeliveryMode,
    ) -> Result<bool> {
        Ok(match mode {
            DeliveryMode::Due => false,
            // Another process was first to try the save that the user is watching.
            DeliveryMode::Own => later.is_empty(),
            DeliveryMode::All if entry.rejection() == Some(Rejection::Newest) => true,
            // Posting it must not claim an issue that the session has since left.
            DeliveryMode::All => {
                let at = self.store.follow_key(&entry.target.address())?;
                self.store.session(entry.session())?.state.held() == Some(&at)
            }
        })
    }

    /// Lets the `later` entries go ahead of a rejected `entry`, and changes it so that it undoes
    /// none of them if it is ever delivered.
    pub(super) fn step_aside(&self, entry: &mut Entry, later: &mut [Entry]) -> Result<()> {
        let passed = later
            .iter()
            .position(|next| Some(next.id) == entry.overtaken_by);
        let unpassed = later[passed.map_or(0, |index| index + 1)..].iter_mut();
        for next in unpassed.filter(|next| !next.automatic) {
            if !self.let_pass(entry, next)? {
                break;
            }
        }
        Ok(())
    }

    /// Lets `next` go ahead of `entry`. Returns whether anything of `entry` is left in the outbox.
    ///
    /// Each write adds to one of the two before the next write takes from the other, so a crash
    /// between them loses nothing.
    fn let_pass(&self, entry: &mut Entry, next: &mut Entry) -> Result<bool> {
        let at = self.store.follow_key(&entry.target.address())?;
        let is_same_issue = self.store.follow_key(&next.target.address())? == at;
        let is_repeat = is_same_issue && (&next.event, &next.delta) == (&entry.event, &entry.delta);
        let mut left = Delta::clone(&entry.delta);
        let mut spent_drops = Vec::new();
        if is_same_issue && next.event.is_checkpoint() {
            // The issue's first checkpoint must still start from the notes of the one before it.
            if entry.seed.is_some() && next.seed.is_none() {
                next.seed = entry.seed.take();
                next.heading = entry.heading.clone();
                next.continues = entry.continues.take();
            }
            if !is_repeat {
                spent_drops = self.withdraw(&mut left, entry, next, &at);
                let mut delta = Delta::clone(&next.delta);
                move_removals(&mut left, &mut delta);
                next.delta = self.redactor.redact(delta)?;
                next.known_comments.append(&mut entry.known_comments);
            }
            self.store.enqueue(next)?;
        }

        let left = only_adding(&left);
        let is_kept = !is_repeat && !left.is_empty();
        if is_kept {
            entry.delta = self.redactor.redact(left)?;
            entry.heading = self.redactor.redact(Heading::default())?;
            entry.seen = next.seen.clone();
            (entry.event, entry.takeover) = (Event::Checkpoint, false);
            (entry.seed, entry.continues) = (None, None);
            entry.overtaken_by = Some(next.id);
            if let Some(problem) = &mut entry.problem {
                problem.rejection = Some(Rejection::Overtaken);
            }
            self.store.enqueue(entry)?;
        } else {
            self.store.dequeue(entry)?;
        }

        // On the issue these drops would find nothing, or a note that they did not mean.
        if !spent_drops.is_empty() {
            let mut delta = Delta::clone(&next.delta);
            delta.drops.retain(|words| !spent_drops.contains(words));
            next.delta = self.redactor.redact(delta)?;
            self.store.enqueue(next)?;
        }
        Ok(is_kept)
    }

    /// Takes out of `notes`, those of the rejected `entry`, whatever would bring a removed note
    /// back: what the issue `at` has already, and what `next` drops or clears. Returns the drops of
    /// `next` that are used up by this.
    fn withdraw(
        &self,
        notes: &mut Delta,
        entry: &Entry,
        next: &Entry,
        at: &IssueRef,
    ) -> Vec<String> {
        let (posted, comments) = match self.recaller.assemble(at, None, &[]) {
            Some(recalled) => (recalled.checkpoint, recalled.comments),
            None => Default::default(),
        };
        let both = apply(Some(&posted), &comments, notes, &entry.seen).checkpoint;
        notes
            .sections
            .retain(|section, _| !next.delta.clear.contains(section));
        let drops = Delta {
            drops: notes.drops.clone(),
            ..Delta::default()
        };
        let standing = apply(Some(&posted), &comments, &drops, &entry.seen).checkpoint;
        for (&section, items) in &mut notes.sections {
            if section.merge() == Merge::Add {
                let known: HashSet<_> = standing.items(section).iter().collect();
                items.retain(|item| !known.contains(item));
            }
        }

        let mut spent = Vec::new();
        // The same words in both saves mean the same old note: the user has typed the save again.
        let is_new = |words: &&String| !entry.delta.drops.contains(words);
        for words in next.delta.drops.iter().filter(is_new) {
            let alone = Delta {
                drops: vec![words.clone()],
                ..Delta::clone(&next.delta)
            };
            let named = apply(Some(&both), &comments, &alone, &next.seen);
            for (&section, items) in &mut notes.sections {
                let shown = |item: &String| format!("{}: {item}", section.heading());
                let is_named = |item: &mut String| named.drops.removed.contains(&shown(item));
                for item in items.extract_if(.., is_named) {
                    if !posted.items(section).contains(&item) {
                        self.notices.push(Notice::Dropped(shown(&item)));
                        spent.push(words.clone());
                    }
                }
            }
        }
        spent
    }

    /// Removes the entry of checkpoint `id` from the outbox, and returns it.
    pub fn discard(&self, id: CheckpointId) -> Result<Entry> {
        let find = || {
            let mut entries = self.store.outbox(None)?.into_iter();
            entries.find(|entry| entry.id == id).ok_or_else(|| {
                let message = format!("{id} is not in the outbox");
                Error::new(Kind::NotFound, message, "`ckpt-issue status` lists what is")
            })
        };
        let _lock = self.store.lock_delivery(find()?.session(), self.deadline)?;
        // Another process may have delivered it while this one waited for the lock.
        let entry = find()?;
        if self.store.is_out_of_reach(&entry) {
            return Err(Error::read_only_git());
        }
        self.store.dequeue(&entry)?;
        Ok(entry)
    }
}

/// Adds to the rejection of the entry `id` what the user can do about it.
pub(super) fn with_way_out(error: Error, id: CheckpointId) -> Error {
    let hint = format!(
        "later saves go on without this one; `ckpt-issue sync` tries it again, and \
         `ckpt-issue sync --discard {id}` hands its notes back to be reworded"
    );
    Error { hint, ..error }
}

/// Moves the drops and clears of a rejected save to the one after it. They post no words, so they
/// are not what was rejected. A clear that makes room for new notes is left, as those cannot come.
fn move_removals(from: &mut Delta, to: &mut Delta) {
    let is_new = |words: &String| !to.drops.contains(words);
    let drops: Vec<_> = from.drops.drain(..).filter(is_new).collect();
    to.drops.extend(drops);
    let stays_empty = |section: &&Section| !from.sections.contains_key(section);
    to.clear.extend(from.clear.iter().filter(stays_empty));
    to.clear_progress.append(&mut from.clear_progress);
    to.clear_code |= from.clear_code;
    to.clear_extra |= from.clear_extra && from.extra.is_empty();
}

/// Returns a delta with all the words of `delta` that replaces and removes nothing.
pub(super) fn only_adding(delta: &Delta) -> Delta {
    let mut adding = Delta::default();
    let mut replacing = Vec::new();
    for (&section, items) in &delta.sections {
        for item in items {
            if section.merge() == Merge::Add {
                adding.push(section, item);
            } else {
                replacing.push((section.heading(), item));
            }
        }
    }
    replacing.extend(
        delta
            .extra
            .iter()
            .map(|extra| (&*extra.heading, &extra.body)),
    );
    replacing.extend(delta.drops.iter().map(|words| ("Drop", words)));
    replacing.extend(delta.title.iter().map(|title| ("Title", title)));
    replacing.extend(delta.summary.iter().map(|summary| ("Summary", summary)));
    for (heading, text) in replacing {
        adding.push(
            Section::Context,
            &format!("{heading} of an earlier save: {text}"),
        );
    }
    adding
}
