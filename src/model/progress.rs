//! The Progress section: labelled lines that the user gives, and three that we measure.

use std::collections::HashSet;

use super::{Checkpoint, Delta, Observation, Section};

pub const CURRENT: &str = "Current";
pub const PHASE: &str = "Phase";
pub const PLAN: &str = "Plan";
pub const TDD: &str = "TDD";
const STEPS: &str = "Steps completed";
const LINES: &str = "Lines";
const ELAPSED: &str = "Elapsed";

/// Returns the item that gives `label` this `value`.
pub fn line(label: &str, value: &str) -> String {
    format!("{label}: {}", value.trim())
}

/// Returns the value of `item`, if it has this `label`.
pub fn value<'a>(item: &'a str, label: &str) -> Option<&'a str> {
    item.strip_prefix(label)?.strip_prefix(": ")
}

/// Whether we measured `item` ourselves.
pub fn is_measured(item: &str) -> bool {
    [STEPS, LINES, ELAPSED]
        .iter()
        .any(|label| value(item, label).is_some())
}

/// Numbers a bare `TDD: PHASE`: each return to RED begins a cycle. Other items pass through.
pub(super) fn carry_cycle(old: Option<&str>, new: &str) -> String {
    let Some(phase @ ("RED" | "GREEN" | "REFACTOR")) = value(new, TDD) else {
        return new.to_owned();
    };
    let before = old.and_then(|old| {
        let (phase, cycle) = value(old, TDD)?.split_once(", cycle ")?;
        Some((phase, cycle.parse::<usize>().ok()?))
    });
    let cycle = before.map_or(1, |(old_phase, cycle)| {
        cycle.saturating_add(usize::from(phase == "RED" && old_phase != "RED"))
    });
    format!("{new}, cycle {cycle}")
}

/// Brings the measured lines up to date, in a checkpoint that reports progress. A figure that the
/// save itself gives, as from an imported state file, is kept.
pub(super) fn measure(
    next: &mut Checkpoint,
    before: &Checkpoint,
    delta: &Delta,
    seen: &Observation,
) {
    let is_reported = !delta.items(Section::Progress).is_empty()
        || next
            .items(Section::Progress)
            .iter()
            .any(|item| !is_measured(item));
    if !is_reported && !delta.clear_progress.is_empty() {
        next.set(Section::Progress, super::Part::default());
    }
    if next.items(Section::Progress).is_empty() {
        return;
    }
    let old = |label| {
        before
            .items(Section::Progress)
            .iter()
            .find_map(|item| value(item, label))
    };
    let was_done: HashSet<_> = before.items(Section::Done).iter().collect();
    let newly_done = next
        .items(Section::Done)
        .iter()
        .filter(|item| !was_done.contains(item));
    let steps = old(STEPS)
        .and_then(|steps| steps.parse().ok())
        .unwrap_or(was_done.len());
    let steps = steps.saturating_add(newly_done.count());

    // Whole minutes of the clock, so that quick saves do not each round down to nothing.
    let minute = |time: super::Time| time.instant().as_second() / 60;
    let gap = before
        .time
        .map_or(0, |then| minute(seen.time) - minute(then));
    let minutes = old(ELAPSED).and_then(parse_minutes).unwrap_or(0);
    let minutes = minutes.saturating_add(gap.try_into().unwrap_or(0));

    let figures = [
        (STEPS, Some(steps.to_string())),
        (
            LINES,
            seen.lines
                .map(|(added, removed)| format!("+{added} -{removed}")),
        ),
        (
            ELAPSED,
            Some(format!("{} h {} min", minutes / 60, minutes % 60)),
        ),
    ];
    next.edit(Section::Progress, |part| {
        for (label, figure) in figures {
            let labelled = |item: &String| value(item, label).is_some();
            if !delta.items(Section::Progress).iter().any(labelled) {
                part.items.retain(|item| !labelled(item));
                part.items.extend(figure.map(|figure| line(label, &figure)));
            }
        }
    });
}

fn parse_minutes(elapsed: &str) -> Option<u64> {
    let (hours, minutes) = elapsed.strip_suffix(" min")?.split_once(" h ")?;
    hours
        .parse::<u64>()
        .ok()?
        .checked_mul(60)?
        .checked_add(minutes.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use crate::model::Section::{Done, Progress};
    use crate::model::testing::{applied, delta, observed, saved};

    #[test]
    fn cycles_steps_and_time_add_up_across_saves() {
        let mut checkpoint = saved(&[(Progress, "Phase: 2"), (Progress, "TDD: RED"), (Done, "a")]);
        for (minute, phase, done) in [(20, "GREEN", "b"), (40, "RED", "b"), (75, "RED", "c")] {
            let mut seen = observed(minute);
            seen.lines = Some((12, 3));
            let change = delta(&[(Progress, &format!("TDD: {phase}")), (Done, done)]);
            checkpoint = applied(Some(&checkpoint), &change, &seen).unwrap();
        }
        assert_eq!(
            checkpoint.items(Progress),
            [
                "Phase: 2",
                "TDD: RED, cycle 2",
                "Steps completed: 3",
                "Lines: +12 -3",
                "Elapsed: 1 h 15 min"
            ]
        );
    }
}
