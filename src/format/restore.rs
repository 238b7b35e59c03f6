//! Makes a checkpoint that was shortened to [fit](super::fit) a comment whole again, from the
//! journal.

use std::collections::HashSet;

use super::fit::CUT;
use crate::model::{Checkpoint, Extra, Note, Section, Snapshot};

impl Checkpoint {
    /// Whether it was shortened to fit a comment. The status is cut to its first lines in any case.
    pub fn is_shortened(&self) -> bool {
        let is_short = |section| {
            let part = self.part(section);
            (part.omitted > 0
                && (section != Section::Changes || part.items.len() < Snapshot::MAX_CHANGES))
                || part.items.iter().any(|item| item.ends_with(CUT))
        };
        Section::all().any(is_short) || self.extra.iter().any(is_cut)
    }
}

/// Puts back what `posted` left out, from `whole`: the journal's copy of it, or of a checkpoint
/// before it. What has been edited, added or dropped since stays so.
pub fn restore(mut posted: Checkpoint, whole: &Checkpoint) -> Checkpoint {
    let is_its_copy = posted.time == whole.time;
    for section in Section::all().filter(|section| is_its_copy || section.is_notes()) {
        let full = whole.part(section);
        let mut part = posted.part(section).clone();
        for item in &mut part.items {
            let uncut = item
                .strip_suffix(CUT)
                .and_then(|start| full.items.iter().find(|item| item.starts_with(start)));
            if let Some(uncut) = uncut {
                item.clone_from(uncut);
            }
        }
        let shown: HashSet<_> = part.items.iter().collect();
        // With no item in common, the section has been replaced.
        let is_same_list =
            part.items.is_empty() || full.items.iter().any(|item| shown.contains(item));
        let wanted = if is_same_list {
            part.omitted.saturating_sub(full.omitted)
        } else {
            0
        };
        let is_left_out = |item: &&String| {
            !shown.contains(item) && !posted.has_dropped(&Note::of(section, item), whole)
        };
        let mut left_out: Vec<_> = full.items.iter().filter(is_left_out).cloned().collect();
        if section.grows() {
            left_out.truncate(wanted);
        } else {
            left_out.drain(..left_out.len().saturating_sub(wanted));
        }
        part.omitted -= left_out.len();
        let at = if section.grows() { 0 } else { part.items.len() };
        part.items.splice(at..at, left_out);
        posted.set(section, part);
    }
    if posted.extra.last().is_some_and(is_cut) && (is_its_copy || posted.extra.len() == 1) {
        posted.extra.clone_from(&whole.extra);
    }
    posted.take_ages_of(whole);
    posted
}

fn is_cut(extra: &Extra) -> bool {
    extra.body.ends_with(CUT.trim_start())
}
