//! Settings that change while a save waits, each case set up exactly.

use super::judge;
use super::moves::{Actor, MoveKind, SaveFlags};
use super::scenario::Scenario;
use super::world::Weather;

const USER: Actor = (0, "a");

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
