//! Tries the guarantees on made-up days of work, with everything going wrong.
//!
//! Each process opens a `Project` and makes one call, as a front end does. The use cases,
//! the engine, the stores and the config files are real. The tracker, the clocks and the
//! order in which processes run come from a seed, so any failure can be replayed:
//! `CKPT_SIM_SEED=n` prints one run, and `CKPT_SIM_SEEDS=n` sets how many are tried.

mod check;
mod connection;
mod ledger;
mod machine;
mod moves;
mod process;
mod races;
mod revisions;
mod scenario;
mod server;
mod settings;
mod world;

use check::{Verdict, check};
use scenario::Scenario;
use world::Weather;

use crate::system::parallel::Parallel;

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().unwrap())
}

fn weather(seed: u64) -> Weather {
    Weather {
        faults: [0, 10, 40][seed as usize % 3],
        crashes: [0, 10][seed as usize % 2],
        fatal_step: None,
    }
}

fn play(seed: u64, weather: Weather) -> Scenario {
    let mut scenario = Scenario::new(seed, weather);
    scenario.play(seed);
    scenario
}

fn judge(scenario: &Scenario) -> Verdict {
    scenario.settle();
    check(scenario)
}

/// Tries every case, a panic being one more way to fail, and names those that do.
fn try_all(
    label: &str,
    cases: &[u64],
    run: impl Fn(u64) -> Verdict + Sync + std::panic::RefUnwindSafe,
) {
    let width = std::thread::available_parallelism().map_or(1, usize::from);
    let failures = Parallel::new(width).map(cases, |&case| {
        let verdict = std::panic::catch_unwind(|| run(case)).unwrap_or(Err("panicked".to_owned()));
        verdict.err().map(|why| format!("{label}={case} {why}"))
    });
    let failures: Vec<_> = failures.into_iter().flatten().collect();
    assert!(
        failures.is_empty(),
        "{} of {} failed:\n{}",
        failures.len(),
        cases.len(),
        failures.join("\n")
    );
}

#[test]
fn the_guarantees_hold_on_every_seed() {
    if let Some(seed) = variable("CKPT_SIM_SEED") {
        let scenario = play(seed, weather(seed));
        let verdict = judge(&scenario);
        println!("{}", scenario.world.state().log.join("\n"));
        return verdict.unwrap();
    }
    let seeds: Vec<_> = (0..variable("CKPT_SIM_SEEDS").unwrap_or(200)).collect();
    try_all("CKPT_SIM_SEED", &seeds, |seed| {
        judge(&play(seed, weather(seed)))
    });
}

/// In these, a save loses a race for the claim and is posted again after its note was dropped, or
/// a new takeover waits behind one that lost. The first 200 seeds have neither.
#[test]
fn the_guarantees_hold_when_a_save_is_posted_twice() {
    try_all(
        "CKPT_SIM_SEED",
        &[862, 2434, 5195, 5405, 9179, 8110],
        |seed| judge(&play(seed, weather(seed))),
    );
}

#[test]
fn a_process_may_be_killed_at_any_step() {
    let kill_at = |step| {
        let scenario = Scenario::new(
            0,
            Weather {
                fatal_step: Some(step as usize),
                ..Weather::default()
            },
        );
        scenario.world.state().server.cap = Some(12);
        for command in races::one_of_everything() {
            scenario.run(&[command]);
        }
        scenario
    };
    let steps: Vec<_> = (1..=kill_at(0).world.state().steps as u64).collect();
    assert!(steps.len() > 50);
    try_all("step", &steps, |step| judge(&kill_at(step)));
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..3 {
        let log = || play(seed, weather(seed)).world.state().log.clone();
        assert_eq!(log(), log());
    }
}
