//! The races that matter most, each set up exactly, so that no change of seeds can lose it.

use std::sync::Arc;

use jiff::SignedDuration;

use super::judge;
use super::machine::place;
use super::moves::{Actor, IssueFlag, Move, MoveKind, SaveFlags};
use super::scenario::Scenario;
use super::world::Weather;
use crate::engine::Recaller;
use crate::model::{IssueRef, Section};

pub fn save(who: Actor) -> Move {
    MoveKind::Save(SaveFlags::PLAIN).by(who)
}

pub fn take_over(who: Actor) -> Move {
    let flags = SaveFlags {
        issue: IssueFlag::Number(1),
        takeover: true,
        ..SaveFlags::PLAIN
    };
    MoveKind::Save(flags).by(who)
}

fn complete(who: Actor) -> Move {
    let flags = SaveFlags {
        completes: true,
        ..SaveFlags::PLAIN
    };
    MoveKind::Save(flags).by(who)
}

pub const HOLDER: Actor = (0, "api");
pub const HOLDERS_TWIN: Actor = (1, "api");
pub const TEAMMATE: Actor = (2, "c");

/// Opens an issue, takes it over, fills it if the cap is 12, and completes its continuation.
pub fn one_of_everything() -> [Move; 4] {
    [
        save(HOLDER),
        take_over(TEAMMATE),
        save(TEAMMATE),
        complete(TEAMMATE),
    ]
}

/// Issue 1, with one checkpoint by [`HOLDER`].
pub fn held() -> Arc<Scenario> {
    let scenario = Scenario::new(0, Weather::default());
    scenario.perform(&save(HOLDER));
    Arc::new(scenario)
}

/// Runs all of `inner` after `outer` has read, and before it posts.
pub fn race(scenario: &Arc<Scenario>, outer: &Move, inner: Move) {
    race_with_all(scenario, outer, vec![inner]);
}

pub fn race_with_all(scenario: &Arc<Scenario>, outer: &Move, inner: Vec<Move>) {
    let shared = scenario.clone();
    let run = move || inner.iter().for_each(|command| shared.perform(command));
    scenario.world.state().before_post = Some(Box::new(run));
    scenario.perform(outer);
}

/// Checks the guarantees, and returns how many notes the first issue leads to.
pub fn notes(scenario: &Scenario) -> usize {
    judge(scenario).unwrap();
    let first = IssueRef {
        place: place(),
        id: 1.into(),
    };
    let recalled =
        scenario.machines[2].inspect(|services| Recaller::new(services).recall(&first).unwrap());
    recalled.checkpoint.items(Section::Context).len()
}

#[test]
fn a_save_that_a_takeover_overtakes_keeps_its_notes() {
    let scenario = held();
    race(&scenario, &save(HOLDER), take_over(TEAMMATE));
    assert_eq!(notes(&scenario), 3);
    scenario.perform(&save(TEAMMATE));
    let newest = scenario.world.state().server.comments[0]
        .last()
        .unwrap()
        .value
        .body
        .clone();
    assert_eq!(
        crate::format::parse(&newest)
            .checkpoint
            .items(Section::Context)
            .len(),
        4
    );
}

#[test]
fn a_takeover_keeps_the_notes_of_a_save_that_it_did_not_see() {
    let scenario = held();
    race(&scenario, &take_over(TEAMMATE), save(HOLDER));
    assert_eq!(notes(&scenario), 3);
}

#[test]
fn two_clones_of_one_session_keep_each_others_notes() {
    let scenario = held();
    race(&scenario, &save(HOLDER), save(HOLDERS_TWIN));
    assert_eq!(notes(&scenario), 3);
}

#[test]
fn complete_does_not_close_an_issue_that_was_just_taken_over() {
    let scenario = held();
    race(&scenario, &complete(HOLDER), take_over(TEAMMATE));
    assert_eq!(notes(&scenario), 2);
    assert!(scenario.world.state().server.issues[0].value.open);
}

#[test]
fn a_fast_clock_does_not_make_a_clone_forget_its_own_unlisted_comment() {
    let mut scenario = Scenario::new(0, Weather::default());
    scenario.machines[0].skew = SignedDuration::from_hours(1);
    scenario.world.state().server.lag = SignedDuration::from_secs(30);
    scenario.perform(&save(HOLDER));
    scenario.perform(&save(HOLDER));
    assert!(
        scenario.machines[0]
            .store()
            .outbox(None)
            .unwrap()
            .is_empty()
    );
    assert_eq!(notes(&scenario), 2);
}

#[test]
fn two_clones_that_fill_an_issue_share_one_continuation() {
    let scenario = held();
    scenario.world.state().server.cap = Some(11);
    race(&scenario, &save(HOLDER), save(HOLDERS_TWIN));
    assert_eq!(notes(&scenario), 3);
    assert_eq!(scenario.world.state().server.issues.len(), 2);
}

#[test]
fn a_full_issue_that_was_just_taken_over_is_not_closed() {
    let scenario = held();
    scenario.world.state().server.cap = Some(11);
    race(&scenario, &save(HOLDER), take_over(TEAMMATE));
    assert_eq!(notes(&scenario), 2);
    assert!(scenario.world.state().server.issues[0].value.open);
}

#[test]
fn a_lost_race_does_not_send_a_later_queued_takeover_elsewhere() {
    let scenario = held();
    let start_another = MoveKind::Save(SaveFlags {
        issue: IssueFlag::New,
        ..SaveFlags::PLAIN
    });
    scenario.world.state().weather.faults = 1_000;
    for _ in 0..2 {
        scenario.perform(&take_over(TEAMMATE));
        scenario.perform(&start_another.clone().by(TEAMMATE));
    }
    scenario.world.state().weather.faults = 0;
    scenario.world.state().pass(SignedDuration::from_mins(2));
    race(&scenario, &MoveKind::Sync.by(TEAMMATE), take_over((0, "a")));
    // Those of the first holder, of the race's winner, and of the second queued takeover.
    assert_eq!(notes(&scenario), 3);
}

#[test]
fn the_loser_of_a_race_opens_the_checkpoint_that_it_folded() {
    let scenario = held();
    let claim = MoveKind::Claim {
        issue: 1,
        takeover: true,
    };
    race(&scenario, &take_over((0, "a")), claim.by(TEAMMATE));
    let server = &scenario.world.state().server;
    let first = &server.comments[0][0].value;
    assert_eq!(server.audit.edits.len(), 2);
    assert_eq!(first.body, server.audit.unfolded[&first.id]);
}

#[test]
fn queued_saves_do_not_take_back_an_issue_that_is_taken_over_meanwhile() {
    for lag in [0, 30] {
        let scenario = held();
        scenario.world.state().weather.faults = 1_000;
        for _ in 0..4 {
            scenario.perform(&save(HOLDER));
        }
        scenario.world.state().weather.faults = 0;
        scenario.world.state().pass(SignedDuration::from_mins(20));
        scenario.world.state().server.lag = SignedDuration::from_secs(lag);
        race(&scenario, &MoveKind::Sync.by(HOLDER), take_over(TEAMMATE));
        let page = scenario.world.state().server.comments[0].clone();
        let comments = page.into_iter().map(|comment| comment.value).collect();
        let thread = crate::format::thread_of(comments, |_| true);
        assert_eq!(thread.holder().unwrap().session.as_str(), TEAMMATE.1);
    }
}
