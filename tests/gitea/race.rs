//! Sixteen sessions go for one issue at once.

use std::process::Output;
use std::thread;
use std::time::Duration;

use test_forge::{Gitea, OWNER, Odds, Proxy};

use crate::rig::{Machine, posted, seed, succeeded};

const SESSIONS: usize = 16;
const ROUNDS: usize = 2;
const MAX_TRIES: usize = 10;
const HELD: i32 = 5;

/// Slow replies hold the window open between a session's read and its write.
const NETWORK: Odds = Odds {
    drop_request: 0.0,
    drop_reply: 0.0,
    bad_gateway: 0.0,
    delay: 1.0,
    longest_delay: Duration::from_millis(300),
};

struct Race {
    gitea: Gitea,
    machines: [Machine; 4],
    issue: String,
    _proxy: Proxy,
}

impl Race {
    fn new(seed: u64) -> Self {
        let gitea = Gitea::start();
        let proxy = Proxy::start(gitea.port(), seed, NETWORK);
        let issue = gitea.add_issue(OWNER, "Contested", "").to_string();
        Self {
            machines: Machine::four(&gitea, &proxy.url()),
            gitea,
            issue,
            _proxy: proxy,
        }
    }

    fn machine(&self, n: usize) -> &Machine {
        &self.machines[n % self.machines.len()]
    }

    /// Runs `command` in every session at once. Returns the only one that was not refused.
    fn winner(&self, command: impl Fn(usize) -> Vec<String> + Sync) -> usize {
        // A queued request has neither won nor lost yet, so its session asks again.
        let settle = |n| {
            let run = |_| {
                self.machine(n)
                    .ckpt(&session(n), &[])
                    .args(command(n))
                    .output()
                    .unwrap()
            };
            let is_settled = |output: &Output| {
                !output.status.success() || succeeded(output)["delivery"] != "queued"
            };
            (0..MAX_TRIES)
                .map(run)
                .find(is_settled)
                .expect("it stayed queued")
        };
        let outputs: Vec<_> = thread::scope(|scope| {
            let racers: Vec<_> = (0..SESSIONS)
                .map(|n| scope.spawn(move || settle(n)))
                .collect();
            racers
                .into_iter()
                .map(|racer| racer.join().unwrap())
                .collect()
        });
        let unrefused = outputs
            .iter()
            .enumerate()
            .filter(|(_, output)| output.status.code() != Some(HELD));
        let winners: Vec<_> = unrefused.collect();
        let [(winner, output)] = winners[..] else {
            panic!("not one winner: {winners:?}")
        };
        succeeded(output);
        winner
    }

    /// Fails unless every machine, and a new one, takes `winner` for the holder.
    fn assert_held_by(&self, winner: usize) {
        assert_eq!(
            self.winner(|_| vec!["claim".into(), self.issue.clone()]),
            winner
        );
        let newcomer = Machine::new(&self.gitea, &self.gitea.url(), OWNER);
        assert_eq!(
            newcomer
                .run("newcomer", &["claim", &self.issue])
                .status
                .code(),
            Some(HELD)
        );
    }
}

fn session(n: usize) -> String {
    format!("session-{n}")
}

fn step(n: usize) -> String {
    format!("Do the step of session {n} next")
}

#[test]
#[ignore = "needs a Gitea binary; run by .ci/suites/gitea"]
fn of_sixteen_claims_one_holds() {
    for seed in (seed()..).take(ROUNDS) {
        let race = Race::new(seed);
        race.assert_held_by(race.winner(|_| vec!["claim".into(), race.issue.clone()]));
    }
}

#[test]
#[ignore = "needs a Gitea binary; run by .ci/suites/gitea"]
fn of_sixteen_saves_one_holds_and_the_rest_keep_their_notes() {
    for seed in (seed()..).take(ROUNDS) {
        let race = Race::new(seed);
        let winner =
            race.winner(|n| vec!["save".into(), step(n), "--issue".into(), race.issue.clone()]);

        let reader = Machine::new(&race.gitea, &race.gitea.url(), OWNER);
        let recalled = succeeded(&reader.run("reader", &["recall", &race.issue]));
        assert_eq!(recalled["checkpoint"]["next"][0], step(winner));
        let sessions: Vec<_> = posted(&race.gitea)
            .into_iter()
            .map(|each| each.session)
            .collect();
        assert_eq!(
            sessions,
            [session(winner)],
            "a loser's checkpoint stayed on the issue"
        );

        for loser in (0..SESSIONS).filter(|&n| n != winner) {
            let kept = succeeded(
                &race
                    .machine(loser)
                    .run(&session(loser), &["--offline", "recall"]),
            );
            assert_eq!(kept["checkpoint"]["next"][0], step(loser));
        }
        race.assert_held_by(winner);
    }
}
