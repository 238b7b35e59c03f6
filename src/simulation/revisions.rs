//! Notes that are dropped and written again at the worst moments, each case set up exactly.

use std::sync::Arc;

use jiff::SignedDuration;

use super::judge;
use super::moves::{Actor, FACTS, Fact, Move, MoveKind, Revision, SaveFlags};
use super::races::{
    HOLDER, HOLDERS_TWIN, TEAMMATE, held, notes, race, race_with_all, save, take_over,
};
use super::scenario::Scenario;
use super::world::Weather;
use crate::format::parse;
use crate::model::Section;

fn revise(who: Actor, revision: fn(Fact) -> Revision) -> Move {
    MoveKind::Save(SaveFlags::PLAIN)
        .with(revision(FACTS[0]))
        .by(who)
}

/// Issue 1, where [`HOLDER`] has written the fact. The clock of its twin is slow.
fn with_a_slow_twin() -> Arc<Scenario> {
    let mut scenario = Scenario::new(0, Weather::default());
    scenario.machines[HOLDERS_TWIN.0].skew = SignedDuration::from_mins(-45);
    scenario.perform(&revise(HOLDER, Revision::Write));
    Arc::new(scenario)
}

/// Fills issue 1, and has the twin's `late` saves reach it just before the pointer to issue 2.
fn fill_with_late_saves(scenario: &Arc<Scenario>, late: Vec<Move>) {
    scenario.world.state().server.cap = Some(11);
    let (shared, world) = (scenario.clone(), scenario.world.clone());
    let save_late = move || {
        shared.world.state().server.cap = None;
        late.iter().for_each(|command| shared.perform(command));
    };
    // The pointer is the second post.
    let wait_for_pointer = move || world.state().before_post = Some(Box::new(save_late));
    scenario.world.state().before_post = Some(Box::new(wait_for_pointer));
    scenario.perform(&save(HOLDER));
    assert_eq!(scenario.world.state().server.issues.len(), 2);
}

#[test]
fn a_drop_holds_against_a_save_that_did_not_see_it() {
    let scenario = held();
    scenario.perform(&revise(HOLDER, Revision::Write));
    race(
        &scenario,
        &take_over(TEAMMATE),
        revise(HOLDER, Revision::Drop),
    );
    assert_eq!(notes(&scenario), 4);
}

#[test]
fn a_drop_holds_though_a_slow_clock_wrote_the_note_last() {
    let scenario = with_a_slow_twin();
    let inner = [Revision::Write, Revision::Drop].map(|it| revise(HOLDERS_TWIN, it));
    race_with_all(&scenario, &save(HOLDER), inner.into());
    assert_eq!(notes(&scenario), 4);
}

#[test]
fn a_drop_holds_against_an_overtaken_save_that_wrote_the_note_again() {
    let scenario = held();
    scenario.perform(&revise(HOLDER, Revision::Write));
    scenario.world.state().pass(SignedDuration::from_mins(1));
    race(
        &scenario,
        &revise(HOLDER, Revision::Write),
        take_over(TEAMMATE),
    );
    scenario.perform(&revise(TEAMMATE, Revision::Drop));
    assert_eq!(notes(&scenario), 5);
}

#[test]
fn a_note_that_a_slow_clock_writes_again_is_back() {
    let scenario = with_a_slow_twin();
    scenario.perform(&revise(HOLDER, Revision::Drop));
    race(
        &scenario,
        &save(HOLDER),
        revise(HOLDERS_TWIN, Revision::Write),
    );
    assert_eq!(notes(&scenario), 4);
}

#[test]
fn a_late_drop_reaches_the_continuation() {
    let scenario = with_a_slow_twin();
    fill_with_late_saves(&scenario, vec![revise(HOLDERS_TWIN, Revision::Drop)]);
    assert_eq!(notes(&scenario), 3);
}

#[test]
fn a_note_that_is_dropped_and_written_again_late_reaches_the_continuation() {
    let scenario = with_a_slow_twin();
    let late = [Revision::Drop, Revision::Write].map(|it| revise(HOLDERS_TWIN, it));
    fill_with_late_saves(&scenario, late.into());
    assert_eq!(notes(&scenario), 4);
}

#[test]
fn a_queued_drop_holds_through_a_move_from_the_local_tracker() {
    let scenario = Scenario::new(0, Weather::default());
    scenario.perform(&MoveKind::UseLocalTracker.by(HOLDER));
    scenario.perform(&revise(HOLDER, Revision::Write));
    scenario.perform(&MoveKind::UseServer.by(HOLDER));
    scenario.world.state().weather.faults = 1_000;
    scenario.perform(&revise(HOLDER, Revision::Drop));
    scenario.perform(&save(HOLDER));

    assert_eq!(judge(&scenario), Ok(()));
    let server = &scenario.world.state().server;
    let newest = parse(&server.comments[0].last().unwrap().value.body).checkpoint;
    assert_eq!(newest.items(Section::Context).len(), 3);
    assert!(newest.items(Section::Rules).is_empty());
}
