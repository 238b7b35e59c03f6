//! Gives a resumed session the part of its checkpoint that its context lacks.

use std::collections::BTreeSet;

use super::HookRun;
use super::restore::copy_of;
use crate::clients::StartReason;
use crate::error::Result;
use crate::format::recall::fit_ranked;
use crate::model::{Recalled, Section};
use crate::ops::{news, traces};
use crate::text::quick_hash;

const RESUMED: &str = "This part of the saved state of your work is not in the context yet.";

impl HookRun<'_> {
    /// Returns what a resumed context lacks, which is often nothing.
    pub(super) fn resume(&mut self, reason: StartReason) -> Option<String> {
        let services = self.project.services_for_reading();
        let mut recalled = self.own_or_inherited(&services, reason)?;
        let whole = recalled.clone();
        let mut drift = self.drift(&recalled);
        let is_others = recalled.checkpoint.session != self.session.as_str();
        let lists = if self.is_new && is_others {
            fit_ranked(
                &mut traces::of_issue(self.project, &recalled, None),
                traces::TOKENS,
            )
        } else {
            Vec::new()
        };

        let held = &mut self.state.in_context;
        drift.retain(|line| held.insert(quick_hash(line)));
        let has_notes = keep_new(&mut recalled, held);
        if !has_notes && drift.is_empty() && lists.is_empty() {
            return None;
        }
        let text = format!(
            "{RESUMED}\n\n{}",
            self.brief(&recalled, drift, lists, self.budget())
        );
        news::mark_shown(self.store, &self.session, &whole, &text);
        self.inject(quick_hash(&text), text)
    }

    /// Notes that the agent has seen its checkpoint, having just saved or recalled it itself.
    pub(super) fn learn_own_notes(&mut self) -> Result<()> {
        if let Some(recalled) = copy_of(&self.project.services_for_reading(), &self.session)? {
            self.state.in_context.extend(notes(&recalled));
        }
        Ok(())
    }
}

/// Returns a digest of each thing that someone wrote.
pub(super) fn notes(recalled: &Recalled) -> impl Iterator<Item = u64> {
    let checkpoint = &recalled.checkpoint;
    let items = Section::notes().flat_map(|section| {
        checkpoint
            .items(section)
            .iter()
            .map(move |item| quick_hash((section.key(), item)))
    });
    let extra = checkpoint.extra.iter().map(|extra| quick_hash(&extra.body));
    let ticket = recalled
        .ticket
        .checklist
        .iter()
        .chain(&recalled.ticket.rest)
        .map(quick_hash);
    items.chain(extra).chain(ticket).chain(
        recalled
            .comments
            .iter()
            .map(|comment| quick_hash(&comment.body)),
    )
}

/// Removes from `recalled` what git can tell, and the notes whose digests are in `held`, which the
/// context has already. Returns whether anything is left.
fn keep_new(recalled: &mut Recalled, held: &mut BTreeSet<u64>) -> bool {
    let all: Vec<_> = notes(recalled).collect();
    for section in Section::all() {
        recalled.checkpoint.edit(section, |part| {
            let is_new = |item: &String| {
                section.is_notes() && !held.contains(&quick_hash((section.key(), item)))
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
        .retain(|extra| !extra.is_automatic() && !held.contains(&quick_hash(&extra.body)));
    recalled
        .comments
        .retain(|comment| !held.contains(&quick_hash(&comment.body)));
    for lines in [&mut recalled.ticket.checklist, &mut recalled.ticket.rest] {
        lines.retain(|line| !held.contains(&quick_hash(line)));
    }
    held.extend(all);
    notes(recalled).next().is_some()
}
