//! Settings that change while a save waits, each case set up exactly.

use jiff::SignedDuration;

use super::judge;
use super::moves::{Actor, MoveKind, SaveFlags};
use super::scenario::Scenario;
use super::world::Weather;
use crate::clients::Moment;
use crate::model::{IssueRef, SessionId};

const USER: Actor = (0, "a");

/// Returns the issue that a session holds, by its clone's record.
fn held_by(scenario: &Scenario, (clone, session): Actor) -> IssueRef {
    let session = SessionId::parse(session).unwrap();
    let record = scenario.machines[clone].store().session(&session).unwrap();
    record.state.held().unwrap().clone()
}

#[test]
fn a_first_save_that_was_killed_asks_for_consent_again() {
    for step in 1.. {
        let weather = Weather {
            fatal_step: Some(step),
            ..Weather::default()
        };
        let scenario = Scenario::new(0, weather);
        scenario.run(&[MoveKind::Save(SaveFlags::PLAIN).by(USER)]);
        if scenario.world.state().steps < step {
            break;
        }
        scenario.run(&[MoveKind::SetPublic(true).by(USER)]);
        scenario.run(&[MoveKind::Sync.by(USER)]);
        assert_eq!(judge(&scenario), Ok(()), "killed at step {step}");
    }
}

#[test]
fn moving_to_a_local_issue_posts_no_release_without_consent() {
    let (scenario, other) = (Scenario::new(0, Weather::default()), (0, "b"));
    scenario.perform(&MoveKind::Save(SaveFlags::PLAIN).by(USER));
    scenario.perform(&MoveKind::Hook(Moment::End).by(other));
    scenario.perform(&MoveKind::SetPublic(true).by(USER));

    let placeholder = held_by(&scenario, other);
    let project = scenario.machines[0].open(USER.1, || {});
    let claimed = project.claim(Some(placeholder.id.as_str()), true);

    assert_eq!(claimed.result.unwrap().issue, placeholder.id);
    assert_eq!(judge(&scenario), Ok(()));
}

#[test]
fn a_hook_behind_a_refused_release_leaves_the_session_its_issue() {
    let scenario = Scenario::new(0, Weather::default());
    scenario.perform(&MoveKind::Save(SaveFlags::PLAIN).by(USER));
    let issue = held_by(&scenario, USER);
    scenario.world.state().weather.faults = 1_000;
    scenario.perform(&MoveKind::Release.by(USER));
    scenario.perform(&MoveKind::Hook(Moment::BeforeCompaction).by(USER));
    scenario.world.state().weather.faults = 0;
    scenario.world.state().pass(SignedDuration::from_mins(2));

    scenario.perform(&MoveKind::SetPublic(true).by(USER));
    scenario.perform(&MoveKind::Sync.by(USER));

    assert_eq!(held_by(&scenario, USER), issue);
    assert_eq!(judge(&scenario), Ok(()));
}
