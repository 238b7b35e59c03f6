//! What lies between the processes and the server: time, faults, and whose turn it is.
//!
//! Each process is a thread, and only one runs at a time. At each step (a tracker
//! call or a store write) the seed decides who goes next and what goes wrong.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::server::FakeServer;
use crate::error::{Error, Kind, Result};
use crate::system::disk::steps;
use crate::system::disk::steps::Step;

/// How often things go wrong, in steps per thousand.
#[derive(Debug, Clone, Copy, Default)]
pub struct Weather {
    pub faults: u32,
    pub crashes: u32,
    /// The one step of the run at which a process is sure to die.
    pub fatal_step: Option<usize>,
}

/// Unwinds a killed process. That frees its locks, as the system would.
struct Killed;

type PendingWrite = Box<dyn FnOnce(&mut FakeServer) + Send>;

pub struct WorldState {
    pub server: FakeServer,
    pub rng: Rng,
    pub weather: Weather,
    pub steps: usize,
    /// Whether any request has failed, or any process has been killed.
    pub had_mishap: bool,
    /// What happened, to print if the run fails.
    pub log: Vec<String>,
    /// Runs once, just before the next comment is sent.
    pub before_post: Option<Box<dyn FnOnce() + Send>>,
    /// Requests that the server is still working on, though their senders have given up.
    in_flight: Vec<(Timestamp, PendingWrite)>,
    outage: Option<(Kind, Timestamp)>,
    /// The processes that have not ended. The first is running.
    turns: Vec<usize>,
}

impl WorldState {
    pub fn pass(&mut self, time: SignedDuration) {
        let end = self.server.now + time;
        self.in_flight.sort_by_key(|(due, _)| *due);
        for (due, write) in self.in_flight.extract_if(.., |(due, _)| *due <= end) {
            self.server.now = due;
            write(&mut self.server);
        }
        self.server.now = end;
    }

    pub fn note(&mut self, what: impl std::fmt::Display) {
        let process = self.turns.first().map(|process| format!("[{process}]"));
        self.log.push(format!(
            "{:.1} {} {what}",
            self.server.now,
            process.unwrap_or_default()
        ));
    }

    fn chance(&mut self, per_thousand: u32) -> bool {
        self.rng.u32(..1000) < per_thousand
    }

    fn millis(&mut self, range: std::ops::Range<i64>) -> SignedDuration {
        SignedDuration::from_millis(self.rng.i64(range))
    }
}

pub struct World {
    state: Mutex<WorldState>,
    turn_changed: Condvar,
}

impl World {
    pub fn new(server: FakeServer, rng: Rng, weather: Weather) -> Arc<Self> {
        let state = WorldState {
            server,
            rng,
            weather,
            steps: 0,
            had_mishap: false,
            log: Vec::new(),
            before_post: None,
            in_flight: Vec::new(),
            outage: None,
            turns: Vec::new(),
        };
        Arc::new(Self {
            state: Mutex::new(state),
            turn_changed: Condvar::new(),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, WorldState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs a process for each of `commands`, interleaved, until all have ended or been killed.
    ///
    /// A process calls `before_disk` each time that it is about to write or to wait for a lock.
    pub fn run<T: Sync>(
        self: &Arc<Self>,
        commands: &[T],
        process: impl Fn(&T) + Sync,
        before_disk: impl Fn() + Clone + Sync + 'static,
    ) {
        let seed = self.state().rng.u64(..);
        self.state().turns = (0..commands.len()).collect();
        let live = |me: usize| {
            self.wait_for_turn(me);
            fastrand::seed(seed.wrapping_add(me as u64));
            let (world, before_disk) = (self.clone(), before_disk.clone());
            steps::watch(Some(Box::new(move |step| {
                before_disk();
                match step {
                    Step::Write => world.step(),
                    Step::Wait => world.give_way(),
                }
            })));
            let outcome = catch_unwind(AssertUnwindSafe(|| process(&commands[me])));
            steps::watch(None);
            self.state().turns.remove(0);
            self.turn_changed.notify_all();
            if let Some(panic) = outcome.err().filter(|cause| !cause.is::<Killed>()) {
                resume_unwind(panic);
            }
        };
        std::thread::scope(|scope| {
            for me in 1..commands.len() {
                scope.spawn(move || live(me));
            }
            live(0);
        });
    }

    fn wait_for_turn(&self, me: usize) {
        drop(
            self.turn_changed
                .wait_while(self.state(), |state| state.turns[0] != me),
        );
    }

    pub fn give_way(&self) {
        let mut state = self.state();
        if let [me, _, ..] = state.turns[..] {
            state.turns.rotate_left(1);
            drop(state);
            self.turn_changed.notify_all();
            self.wait_for_turn(me);
        }
    }

    /// A point at which another process may get ahead, or this one may be killed.
    fn step(&self) {
        if self.state().chance(200) {
            self.give_way();
        }
        let mut state = self.state();
        state.steps += 1;
        let Weather {
            crashes,
            fatal_step,
            ..
        } = state.weather;
        if state.chance(crashes) || fatal_step == Some(state.steps) {
            state.note("killed");
            state.had_mishap = true;
            drop(state);
            resume_unwind(Box::new(Killed));
        }
    }

    /// Fails a request that never gets to the server's data.
    fn send(&self) -> Result<MutexGuard<'_, WorldState>> {
        self.step();
        let mut state = self.state();
        let (faults, latency) = (state.weather.faults, state.millis(5..60));
        state.pass(latency);
        if state.chance(faults / 8) {
            let kind = [Kind::RateLimited, Kind::Unreachable][state.rng.usize(..2)];
            state.outage = Some((kind, state.server.now + state.millis(100..90_000)));
        }
        let outage = state.outage.filter(|(_, until)| state.server.now < *until);
        match outage
            .map(|(kind, _)| kind)
            .or(state.chance(faults).then_some(Kind::Server))
        {
            Some(kind) => Err(fail(&mut state, kind, "refused")),
            None => Ok(state),
        }
    }

    pub fn read<T>(&self, request: impl FnOnce(&FakeServer) -> Result<T>) -> Result<T> {
        request(&self.send()?.server)
    }

    pub fn write<T>(
        &self,
        what: String,
        request: impl FnOnce(&mut FakeServer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut state = self.send()?;
        state.note(what);
        let faults = state.weather.faults;
        let reply = if state.chance(2 * faults) {
            let due = state.server.now + state.millis(0..1_500);
            state
                .in_flight
                .push((due, Box::new(|server| drop(request(server)))));
            Err(fail(&mut state, Kind::Timeout, "still at work"))
        } else if state.chance(4 * faults) {
            drop(request(&mut state.server));
            Err(fail(
                &mut state,
                Kind::Server,
                "done, but the reply is lost",
            ))
        } else {
            request(&mut state.server)
        };
        drop(state);
        self.step();
        reply
    }
}

fn fail(state: &mut WorldState, kind: Kind, how: &str) -> Error {
    state.note(format_args!("{kind:?}: {how}"));
    state.had_mishap = true;
    Error::new(kind, how, "")
}
