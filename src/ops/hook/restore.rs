//! Puts the session's checkpoint back into the model's context.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use super::HookRun;
use super::save::Occasion;
use crate::clients::StartReason;
use crate::clients::trace::digest;
use crate::engine::{Recaller, Services, SessionView};
use crate::error::Result;
use crate::format::recall::{Block, Briefing, Budget, fit};
use crate::model::{Recalled, Section, SessionId};
use crate::ops::traces;
use crate::text::printable;

/// Leaves room within 2,000 tokens for our own lines, and for the estimate to be low.
const TOKENS: usize = 1_700;
/// Room for our own lines within a client's limit.
const FRAME: usize = 600;
/// Hooks at two scopes that answer the same event are never further apart than this.
const REPEAT: SignedDuration = SignedDuration::from_secs(10);

const COMPACTED: &str =
    "The context was compacted. This is the saved state of your work: go on from it.";
const RESUMED: &str = "This part of the saved state of your work is not in the context yet.";
const NO_CHECKPOINT: &str =
    "No checkpoint could be saved, so this is only what the transcript shows.\n";
const ASK_FOR_NOTES: &str = "No notes were written. Before you go on, save the next steps, decisions and failed \
    approaches: use the checkpoint skill, or `ckpt-issue save \"next step\" --decision \"what: why\"`.";

impl HookRun<'_> {
    /// Returns everything, for a context that has just been compacted.
    pub(super) fn restore(&mut self) -> Option<String> {
        let found = self.after_compaction();
        self.state.is_compacted = false;
        self.state.in_context.clear();
        let (recalled, text) = found?;
        self.state
            .in_context
            .extend(recalled.iter().flat_map(notes));
        // The restore has just asked for notes, or shown how old they are.
        self.state.reminder.grown_then = self.state.trace.grown_tokens();
        self.state.reminder.is_given = false;
        // If the transcript holds more by now, this is another compaction, and not a second
        // hook answering the same one.
        let lists = self.state.trace.lists().into_iter().map(|list| list.lines);
        let what = digest((recalled.map(|recalled| recalled.id), Vec::from_iter(lists)));
        self.inject(what, text)
    }

    /// Like `restore`, for text that the client keeps for one request only. The restore stays due
    /// until an event whose text remains in the context.
    pub(super) fn restore_for_one_request(&mut self) -> Option<String> {
        let (_, text) = self.after_compaction()?;
        self.attempt(|run| run.note(|activity| &mut activity.last_restore));
        Some(text)
    }

    /// Returns the checkpoint, if there is one, and the text of the restore.
    fn after_compaction(&mut self) -> Option<(Option<Recalled>, String)> {
        let services = self.project.services_for_reading();
        let mut recalled = self.own_or_inherited(&services, StartReason::Compacted);
        if !has_notes(recalled.as_ref()) {
            recalled = self
                .attempt(|run| run.take_up_folders_issue(&services))
                .flatten()
                .or(recalled);
        }
        if recalled.is_none() && !self.state.trace.is_empty() {
            // No hook saved before the compaction, so save now.
            self.attempt(|run| run.save(Occasion::Compaction));
            recalled = self
                .attempt(|run| copy_of(&services, &run.session))
                .flatten();
        }
        let (store, root) = (self.store, self.project.workspace.root());
        let lists = recalled
            .as_ref()
            .map(|recalled| traces::automatic_lists(store, root, recalled, Some(&self.session)));
        let lists = lists
            .filter(|lists| !lists.is_empty())
            .unwrap_or_else(|| traces::blocks(&self.state.trace));
        let state = match &recalled {
            Some(recalled) => self.brief(recalled, self.drift(recalled), lists),
            None if lists.is_empty() => {
                return self.point_to_notes(&services).map(|line| (None, line));
            }
            None => printable(&fit(
                NO_CHECKPOINT,
                &lists,
                self.budget(),
                "ckpt-issue recall",
            ))
            .into_owned(),
        };
        let mut ask = String::new();
        if !has_notes(recalled.as_ref()) {
            ask.extend(self.point_to_notes(&services).map(|line| line + "\n"));
            ask += ASK_FOR_NOTES;
        }
        Some((recalled, format!("{COMPACTED}\n\n{state}\n{ask}")))
    }

    /// Returns what a resumed context lacks, which is often nothing.
    pub(super) fn resume(&mut self, reason: StartReason) -> Option<String> {
        let services = self.project.services_for_reading();
        let mut recalled = self.own_or_inherited(&services, reason)?;
        let mut drift = self.drift(&recalled);
        let is_others = recalled.checkpoint.session != self.session.as_str();
        let lists = if self.is_new && is_others {
            traces::automatic_lists(self.store, self.project.workspace.root(), &recalled, None)
        } else {
            Vec::new()
        };

        let held = &mut self.state.in_context;
        drift.retain(|line| held.insert(digest(line)));
        let has_notes = keep_new(&mut recalled, held);
        if !has_notes && drift.is_empty() && lists.is_empty() {
            return None;
        }
        let text = format!("{RESUMED}\n\n{}", self.brief(&recalled, drift, lists));
        self.inject(digest(&text), text)
    }

    /// Notes that the agent has seen its checkpoint, having just saved or recalled it itself.
    pub(super) fn learn_own_notes(&mut self) -> Result<()> {
        if let Some(recalled) = copy_of(&self.project.services_for_reading(), &self.session)? {
            self.state.in_context.extend(notes(&recalled));
        }
        Ok(())
    }

    /// Whether the hook at another scope has just answered this event with the same text.
    pub(super) fn is_repeat(&mut self, what: u64) -> bool {
        let last = self.state.last_injection.replace((what, self.now));
        last.is_some_and(|(was, time)| was == what && self.now.duration_since(time).abs() < REPEAT)
    }

    fn inject(&mut self, what: u64, text: String) -> Option<String> {
        if self.is_repeat(what) {
            return None;
        }
        self.attempt(|run| run.note(|activity| &mut activity.last_restore));
        Some(text)
    }

    fn budget(&self) -> Budget {
        Budget {
            tokens: TOKENS,
            bytes: self.client.profile().injection_limit - FRAME,
        }
    }

    fn drift(&self, recalled: &Recalled) -> Vec<String> {
        self.project.workspace.drift(
            &recalled.checkpoint.snapshot(),
            self.project.redactor(),
            self.deadline,
        )
    }

    fn brief(&self, recalled: &Recalled, drift: Vec<String>, automatic: Vec<Block>) -> String {
        Briefing {
            recalled,
            drift,
            automatic,
            reader: Some(&self.session),
            now: self.now,
        }
        .text(self.budget())
    }
}

/// Returns what this machine knows of a session's checkpoint, without asking a tracker.
pub(super) fn copy_of(services: &Services<'_>, session: &SessionId) -> Result<Option<Recalled>> {
    let Some(target) = SessionView::load(services.store, session)?.automatic_target()? else {
        return Ok(None);
    };
    Recaller::new(services).recall_offline(&services.store.follow_key(&target.address())?)
}

fn has_notes(recalled: Option<&Recalled>) -> bool {
    recalled.is_some_and(|recalled| recalled.checkpoint.has_notes())
}

/// Returns a digest of each thing that someone wrote.
fn notes(recalled: &Recalled) -> impl Iterator<Item = u64> {
    let checkpoint = &recalled.checkpoint;
    let items = Section::notes().flat_map(|section| {
        checkpoint
            .items(section)
            .iter()
            .map(move |item| digest((section.key(), item)))
    });
    let extra = checkpoint.extra.iter().map(|extra| digest(&extra.body));
    items.chain(extra).chain(
        recalled
            .comments
            .iter()
            .map(|comment| digest(&comment.body)),
    )
}

/// Removes from `recalled` what git can tell, and the notes whose digests are in `held`, which the
/// context has already. Returns whether anything is left.
fn keep_new(recalled: &mut Recalled, held: &mut BTreeSet<u64>) -> bool {
    let all: Vec<_> = notes(recalled).collect();
    for section in Section::all() {
        recalled.checkpoint.edit(section, |part| {
            let is_new = |item: &String| {
                section.is_notes() && !held.contains(&digest((section.key(), item)))
            };
            // A list that replaces the one before it makes sense only whole.
            if section.grows() || !part.items.iter().any(is_new) {
                part.items.retain(is_new);
                part.omitted = 0;
            }
        });
    }
    recalled
        .checkpoint
        .extra
        .retain(|extra| !extra.is_automatic() && !held.contains(&digest(&extra.body)));
    recalled
        .comments
        .retain(|comment| !held.contains(&digest(&comment.body)));
    held.extend(all);
    notes(recalled).next().is_some()
}
