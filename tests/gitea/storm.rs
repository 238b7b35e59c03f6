//! Sixteen sessions save at once while the network fails and processes are killed.

use std::collections::BTreeSet;
use std::thread;
use std::time::{Duration, Instant};

use test_forge::{Gitea, OWNER, Odds, Proxy};

use crate::rig::{Machine, Posted, posted, seed, succeeded};

const SESSIONS: usize = 16;
const SAVES: usize = 25;
const MAX_SYNCS: usize = 50;
const STILL_QUEUED: i32 = 7;
const KILL_ODDS: f64 = 0.12;
const NETWORK: Odds = Odds {
    drop_request: 0.04,
    drop_reply: 0.05,
    bad_gateway: 0.05,
    delay: 0.2,
    longest_delay: Duration::from_millis(300),
};

/// What one session tried to save.
struct History {
    session: String,
    /// Each next step, and whether its save exited 0. If not, it was killed.
    saves: Vec<(String, bool)>,
}

#[test]
#[ignore = "needs a Gitea binary; run by .ci/suites/gitea"]
fn no_save_is_lost_doubled_or_misplaced() {
    let (gitea, seed) = (Gitea::start(), seed());
    let proxy = Proxy::start(gitea.port(), seed, NETWORK);
    let machines = Machine::four(&gitea, &proxy.url());

    let histories: Vec<_> = thread::scope(|scope| {
        let start = |n: usize| {
            let machine = &machines[n % machines.len()];
            let rng = fastrand::Rng::with_seed(seed.rotate_left(8) ^ n as u64);
            scope.spawn(move || work(machine, format!("session-{n}"), rng))
        };
        let workers: Vec<_> = (0..SESSIONS).map(start).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap())
            .collect()
    });
    let tally = proxy.tally();
    proxy.set_odds(Odds::default());
    thread::scope(|scope| {
        for machine in &machines {
            scope.spawn(|| sync(machine));
        }
    });

    let posted = posted(&gitea);
    let killed = histories
        .iter()
        .flat_map(|history| &history.saves)
        .filter(|(_, acknowledged)| !acknowledged)
        .count();
    println!(
        "{} saves, {killed} killed, {} on the server; {tally:?}",
        SESSIONS * SAVES,
        posted.len()
    );
    assert!(
        killed > 0 && tally.lost_write_replies > 0,
        "nothing went wrong, so nothing was shown"
    );

    let reader = Machine::new(&gitea, &gitea.url(), OWNER);
    let issues: BTreeSet<_> = histories
        .iter()
        .map(|history| check(history, &posted, &reader))
        .collect();
    assert_eq!(issues.len(), SESSIONS, "two sessions share an issue");
    let open = gitea
        .issues()
        .into_iter()
        .filter(|issue| !issue.closed)
        .map(|issue| issue.number);
    assert_eq!(
        open.collect::<BTreeSet<_>>(),
        issues,
        "a retry left a spare issue open"
    );
}

fn work(machine: &Machine, session: String, mut rng: fastrand::Rng) -> History {
    let mut saves = Vec::new();
    let mut usual = Duration::from_millis(300);
    for n in 0..SAVES {
        let step = format!("Do step {n} of {session}");
        let started = Instant::now();
        let mut child = machine.ckpt(&session, &["save", &step]).spawn().unwrap();
        let doomed = rng.f64() < KILL_ODDS;
        if doomed {
            // A share of the last save's time, so that kills land in every phase on any machine.
            thread::sleep(usual.mul_f64(rng.f64()));
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        let killed = doomed && output.status.code().is_none();
        if !killed {
            succeeded(&output);
            usual = started.elapsed();
        }
        saves.push((step, !killed));
    }
    History { session, saves }
}

/// Empties the outbox. One run stops at its deadline, so a slow server may need several.
fn sync(machine: &Machine) {
    let mut runs = (0..MAX_SYNCS).map(|_| machine.run("sync", &["sync"]));
    let last = runs.find(|output| output.status.code() != Some(STILL_QUEUED));
    succeeded(&last.expect("the outbox never emptied"));
}

/// Checks one session's checkpoints, and returns their issue.
fn check(history: &History, posted: &[Posted], reader: &Machine) -> u64 {
    let session = &history.session;
    let mine: Vec<_> = posted
        .iter()
        .filter(|each| each.session == *session)
        .collect();
    let found: Vec<_> = mine.iter().map(|each| &each.next).collect();
    // A killed save may or may not have reached the disk. Either way it is there once at most.
    let due = history
        .saves
        .iter()
        .filter(|(step, acknowledged)| *acknowledged || found.contains(&step));
    let due: Vec<_> = due.map(|(step, _)| step).collect();
    assert_eq!(found, due, "{session} lost, doubled or reordered a save");

    let newest = mine.last().unwrap();
    assert!(
        mine.iter().all(|each| each.issue == newest.issue),
        "{session} has several issues: {mine:?}"
    );
    let recalled = succeeded(&reader.run("reader", &["recall", &newest.issue.to_string()]));
    assert_eq!(recalled["checkpoint"]["next"][0], newest.next);
    newest.issue
}
