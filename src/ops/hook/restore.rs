//! After a compaction, puts back into the model's context what the client lost.

use super::resume::notes;
use super::save::Occasion;
use super::state::RestoreDue;
use super::{HookRun, REPEAT};
use crate::clients::trace::Kept;
use crate::clients::{AfterCompaction, StartReason};
use crate::engine::{Recaller, Services, SessionView};
use crate::error::Result;
use crate::format::recall::{
    Block, Briefing, Budget, RankedList, estimate_tokens, fit, fit_ranked,
};
use crate::model::{Recalled, Section, SessionId};
use crate::ops::{news, traces};
use crate::text::{count, printable, quick_hash};

/// Leaves room within 2,000 tokens for our own lines, and for the estimate to be low.
const TOKENS: usize = 1_700;
/// Room for our own lines within a client's limit.
const FRAME: usize = 600;

/// The room for what a summary lost. It holds the story already.
const LOST_TOKENS: usize = 640;
/// A restore shows this many commits, as `git log` has the rest.
const COMMITS: usize = 3;

const COMPACTED: &str = "The context was compacted.";
const NOTES: &str = "This is the saved state of your work: go on from it.";
const LOST: &str = "When the context was compacted, the summary left these out.\n";
const UNCHECKED: &str = "Before the context was compacted, the transcript showed these.\n";
const ASK_FOR_NOTES: &str = "No notes were written. Before you go on, save the next steps, decisions and failed \
    approaches: use the checkpoint skill, or `ckpt-issue save \"next step\" --decision \"what: why\"`.";

/// What is due after a compaction.
#[derive(Default)]
struct Restore {
    recalled: Option<Recalled>,
    text: String,
    /// For the user.
    receipt: Option<String>,
    /// Whether the trace's part has been left for when the summary can be read.
    awaits_summary: bool,
}

impl HookRun<'_> {
    pub(super) fn is_restore_due(&self) -> bool {
        self.state.restore_due != RestoreDue::Nothing
    }

    /// Whether the client is still writing the summary of the compaction that it announced.
    fn is_summarising(&self) -> bool {
        self.client.profile().after_compaction == AfterCompaction::Background
            && self.state.trace.summary().is_none()
    }

    /// Whether a prompt or a tool's result has any of a restore to take along.
    pub(super) fn can_restore(&self) -> bool {
        match self.state.restore_due {
            RestoreDue::Nothing => false,
            RestoreDue::All => true,
            RestoreDue::Trace => !self.is_summarising(),
        }
    }

    /// Returns all that is due, but for the part that needs a summary which is yet to come.
    pub(super) fn restore_at_step(&mut self) -> Option<String> {
        let restore = self.gather(self.is_summarising());
        self.give(restore)
    }

    /// Returns the written notes, and what the summary lost if that can be read already.
    pub(super) fn restore_after_compaction(&mut self) -> Option<String> {
        let due_before = std::mem::replace(&mut self.state.restore_due, RestoreDue::All);
        let restore = self.gather(true);
        // If the transcript holds more by now, this is another compaction, and not a second
        // hook answering the same one.
        let what = quick_hash((
            restore.recalled.as_ref().map(|recalled| recalled.id),
            self.state.trace.now(),
        ));
        if self.is_repeat(what) {
            self.state.restore_due = match due_before {
                RestoreDue::Trace => RestoreDue::Trace,
                RestoreDue::All | RestoreDue::Nothing => RestoreDue::Nothing,
            };
            return None;
        }
        self.give(restore)
    }

    /// Returns all that is still due, whether or not the summary can be read.
    pub(super) fn restore(&mut self) -> Option<String> {
        let restore = self.gather(false);
        self.give(restore)
    }

    fn give(&mut self, restore: Restore) -> Option<String> {
        let has_notes_part = self.state.restore_due == RestoreDue::All;
        self.state.restore_due = if restore.awaits_summary {
            RestoreDue::Trace
        } else {
            RestoreDue::Nothing
        };
        self.receipt = restore.receipt;
        if has_notes_part {
            self.state.in_context = restore.recalled.iter().flat_map(notes).collect();
            // The restore has just asked for notes, or shown how old they are.
            self.state.reminder.grown_then = self.state.trace.context().grown_tokens;
            self.state.reminder.is_given = false;
        }
        self.deliver(restore.text)
    }

    /// Like `restore`, for text that the client keeps for one request only. The restore stays due
    /// until an event whose text remains in the context.
    pub(super) fn restore_for_one_request(&mut self) -> Option<String> {
        let restore = self.gather(false);
        self.deliver(restore.text)
    }

    /// With `can_wait`, a later event will be able to add the trace's part.
    fn gather(&mut self, can_wait: bool) -> Restore {
        let own = &self.state.trace;
        // A summary that other records follow is that of an earlier compaction.
        let is_readable = own.summary().is_some_and(|summary| summary.at == own.now());
        let mut restore = Restore {
            awaits_summary: can_wait && !is_readable,
            ..Restore::default()
        };
        let mut parts = Vec::new();
        if self.state.restore_due == RestoreDue::All {
            let services = self.project.services_for_reading();
            restore.recalled = self.find_checkpoint(&services);
            let room = if restore.awaits_summary {
                TOKENS
            } else {
                Budget::RESTORED_NOTES.tokens
            };
            let notes = self.notes_part(&services, restore.recalled.as_ref(), room);
            parts.extend(notes.map(|notes| format!("{COMPACTED} {notes}")));
        }
        if !restore.awaits_summary {
            let used = parts.first().map_or("", String::as_str);
            let (part, receipt) = self.trace_part(used);
            parts.extend(part);
            restore.receipt = receipt;
        }
        restore.text = parts.join("\n");
        restore
    }

    fn find_checkpoint(&mut self, services: &Services<'_>) -> Option<Recalled> {
        let mut recalled = self.own_or_inherited(services, StartReason::Compacted);
        if !has_notes(recalled.as_ref()) {
            recalled = self
                .attempt(|run| run.take_up_folders_issue(services))
                .flatten()
                .or(recalled);
        }
        if recalled.is_none() && !self.state.trace.is_empty() {
            // No hook saved before the compaction, so save now.
            self.attempt(|run| run.save(Occasion::Compaction));
            recalled = self
                .attempt(|run| copy_of(services, &run.session))
                .flatten();
        }
        recalled
    }

    /// Returns what people wrote, within `tokens`, and asks for notes if there are none.
    fn notes_part(
        &mut self,
        services: &Services<'_>,
        recalled: Option<&Recalled>,
        tokens: usize,
    ) -> Option<String> {
        let mut text = String::new();
        match recalled {
            Some(recalled) if notes(recalled).next().is_some() || recalled.summary.is_some() => {
                let drift = self.drift(recalled);
                let mut recalled = recalled.clone();
                recalled
                    .checkpoint
                    .edit(Section::Commits, |part| part.items.truncate(COMMITS));
                if !self.state.trace.is_empty() {
                    recalled
                        .checkpoint
                        .extra
                        .retain(|extra| !extra.is_automatic());
                }
                let bytes = self.budget().bytes * tokens / TOKENS;
                let brief = self.brief(&recalled, drift, Vec::new(), Budget { tokens, bytes });
                news::mark_shown(self.store, &self.session, &recalled, &brief);
                text = format!("{NOTES}\n\n{brief}");
            }
            Some(recalled) => {
                text = format!("Issue {} tracks this work. ", printable(&recalled.name))
            }
            None if self.state.trace.is_empty() => return self.point_to_notes(services),
            None => text += "No checkpoint could be saved. ",
        }
        if !has_notes(recalled) {
            text.extend(self.point_to_notes(services).map(|line| line + "\n"));
            text.extend([ASK_FOR_NOTES, "\n"]);
        }
        Some(text)
    }

    /// Returns what the summary lacks of the trace, in the room that `used` leaves, and the
    /// receipt. With no summary to check, it returns all of the trace.
    fn trace_part(&self, used: &str) -> (Option<String>, Option<String>) {
        let trace = traces::of_session(self.store, &self.session);
        let (head, kept, most) = match trace.summary() {
            Some(summary) if summary.is_whole => (LOST, summary.kept(), LOST_TOKENS),
            Some(summary) => (UNCHECKED, summary.kept(), LOST_TOKENS),
            None => (UNCHECKED, Kept::default(), traces::TOKENS),
        };
        let mut lists = traces::lists(self.project, &trace, &kept);
        let blocks = fit_ranked(
            &mut lists,
            most.min(TOKENS.saturating_sub(estimate_tokens(used))),
        );
        let bytes = self.budget().bytes.saturating_sub(used.len());
        let text = fit(
            head,
            &blocks,
            Budget {
                bytes,
                ..Budget::FULL
            },
            "ckpt-issue recall",
        );
        let receipt = trace
            .summary()
            .map(|summary| receipt(&lists, summary.is_whole));
        (
            (!blocks.is_empty()).then(|| printable(&text).into_owned()),
            receipt,
        )
    }

    /// Whether the hook at another scope has just answered this event with the same text.
    pub(super) fn is_repeat(&mut self, what: u64) -> bool {
        let last = self.state.last_injection.replace((what, self.now));
        last.is_some_and(|(was, time)| was == what && self.now.duration_since(time).abs() < REPEAT)
    }

    pub(super) fn inject(&mut self, what: u64, text: String) -> Option<String> {
        if self.is_repeat(what) {
            None
        } else {
            self.deliver(text)
        }
    }

    fn deliver(&mut self, text: String) -> Option<String> {
        if text.is_empty() {
            return None;
        }
        self.attempt(|run| run.note(|activity| &mut activity.last_restore));
        Some(text)
    }

    pub(super) fn budget(&self) -> Budget {
        Budget {
            tokens: TOKENS,
            bytes: self.client.profile().injection_limit - FRAME,
        }
    }

    pub(super) fn drift(&self, recalled: &Recalled) -> Vec<String> {
        self.project.drift(recalled).sentences
    }

    pub(super) fn brief(
        &self,
        recalled: &Recalled,
        drift: Vec<String>,
        automatic: Vec<Block>,
        budget: Budget,
    ) -> String {
        Briefing {
            recalled,
            drift,
            automatic,
            reader: Some(&self.session),
            now: self.now,
        }
        .text(budget)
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

/// Tells the user what was restored. Unless `is_whole`, we could read only part of what was kept.
fn receipt(lists: &[RankedList], is_whole: bool) -> String {
    let mut tally: Vec<(&str, usize)> = Vec::new();
    for line in lists.iter().flat_map(|list| &list.lines) {
        match tally.iter_mut().find(|(noun, _)| *noun == line.noun) {
            Some((_, number)) => *number += 1,
            None => tally.push((line.noun, 1)),
        }
    }
    let mut counts: Vec<_> = tally
        .iter()
        .map(|(noun, number)| count(*number, noun))
        .collect();
    let Some(mut items) = counts.pop() else {
        return "the compaction lost nothing that needs restoring".to_owned();
    };
    if !counts.is_empty() {
        items = format!("{} and {items}", counts.join(", "));
    }
    if is_whole {
        format!("the summary lost {items}; restored")
    } else {
        format!("restored {items} after the compaction")
    }
}
