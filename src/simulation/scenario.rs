//! Sets up the clones, and plays a seed's moves on them.

use std::sync::Arc;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::connection::TEAMMATE;
use super::ledger::Ledger;
use super::machine::{Machine, place};
use super::moves::{
    Actor, Move, MoveKind, REMARKS, SaveFlags, any_command, any_config_change, any_issue,
    any_privacy_change, any_revision,
};
use super::process;
use super::server::FakeServer;
use super::world::{Weather, World};

/// The most that a clone's clock is off.
pub const MAX_SKEW: SignedDuration = SignedDuration::from_mins(45);
/// The longest that a list takes to show a write.
pub const MAX_LAG: SignedDuration = SignedDuration::from_secs(30);
const ROUNDS: usize = 10;
const ACCOUNTS: [&str; 3] = ["owner", "owner", TEAMMATE];
/// All three clones have the id `api`, as they would if it came from their folder's name.
const SESSIONS: [Actor; 6] = [
    (0, "a"),
    (0, "b"),
    (2, "c"),
    (0, "api"),
    (1, "api"),
    (2, "api"),
];

pub struct Scenario {
    pub world: Arc<World>,
    pub machines: Vec<Machine>,
    pub ledger: Arc<Ledger>,
    folder: TempDir,
}

impl Scenario {
    /// Clones with true clocks, and a private project with no lag and no cap.
    pub fn new(seed: u64, weather: Weather) -> Self {
        // Durable writes cost nothing in memory.
        let folder = tempfile::tempdir_in("/dev/shm")
            .or_else(|_| tempfile::tempdir())
            .unwrap();
        // Local issues are dated by the real clock. At this distance that decides nothing.
        let start: Timestamp = "2200-01-01T00:00:00Z".parse().unwrap();
        let world = World::new(
            FakeServer::new(place(), start, None),
            Rng::with_seed(seed),
            weather,
        );
        let machines = ACCOUNTS.iter().enumerate().map(|(index, account)| {
            Machine::new(&world, folder.path().join(index.to_string()), account)
        });
        Self {
            machines: machines.collect(),
            world,
            ledger: Arc::default(),
            folder,
        }
    }

    /// Returns a clone that has taken no part, and so knows only what the tracker tells it.
    pub fn newcomer(&self) -> Machine {
        let mut machine = Machine::new(&self.world, self.folder.path().join("new"), ACCOUNTS[0]);
        machine.skew = self.machines[0].skew;
        machine
    }

    /// Plays the scenario of `seed`. Each seed has only some of the troubles, so that none hides another.
    pub fn play(&mut self, seed: u64) {
        let mut rng = Rng::with_seed(!seed);
        for machine in &mut self.machines {
            machine.skew = MAX_SKEW * rng.i32(-1..=1);
        }
        let most_lag = [0, 0, 1_000, MAX_LAG.as_millis() as i64][rng.usize(..4)];
        self.world.state().server.cap = (rng.u8(..3) == 0).then(|| rng.usize(13..17));
        let (configs_break, privacy_changes) = (rng.u8(..3) == 0, rng.u8(..3) == 0);
        let mut sessions = SESSIONS.to_vec();
        rng.shuffle(&mut sessions);
        sessions.truncate(rng.usize(1..=4));
        if rng.u8(..4) == 0 {
            self.start_on_the_local_tracker(&mut rng, sessions[0]);
        }
        let mut remarks = 0;
        for _ in 0..ROUNDS {
            let issues = self.world.state().server.issues.len() as u64;
            let mut moves = Vec::new();
            for _ in 0..rng.usize(1..=3) {
                let actor = sessions[rng.usize(..sessions.len())];
                let revision = any_revision(&mut rng, &REMARKS[..remarks]);
                moves.push(any_command(&mut rng, issues).with(revision).by(actor));
            }
            let actor = sessions[rng.usize(..sessions.len())];
            if issues > 0 && remarks < REMARKS.len() && rng.u8(..3) == 0 {
                let issue = any_issue(&mut rng, issues);
                moves.push(MoveKind::Remark(issue, REMARKS[remarks]).by(actor));
                remarks += 1;
            }
            if configs_break && rng.bool() {
                moves.push(any_config_change(&mut rng, &self.machines[actor.0]).by(actor));
            }
            if privacy_changes && rng.bool() {
                moves.push(any_privacy_change(&mut rng, &self.machines[actor.0]).by(actor));
            }
            rng.shuffle(&mut moves);
            self.world.state().server.lag = SignedDuration::from_millis(rng.i64(0..=most_lag));
            self.run(&moves);
            let pause = [0, 0, 1, 5, 40, 40, 900, 20_000][rng.usize(..8)];
            self.world.state().pass(SignedDuration::from_secs(pause));
            // A fold can overwrite an edit that races with it, so people edit in quiet times.
            if pause > MAX_LAG.as_secs() && rng.u8(..4) == 0 {
                self.run(&[MoveKind::Reword(any_issue(&mut rng, issues)).by(actor)]);
            }
        }
    }

    /// Gives `actor` a local issue, which its next plain save moves to the server.
    fn start_on_the_local_tracker(&self, rng: &mut Rng, actor: Actor) {
        self.run(&[MoveKind::UseLocalTracker.by(actor)]);
        for _ in 0..3 {
            let save = MoveKind::Save(SaveFlags::PLAIN).with(any_revision(rng, &[]));
            self.run(&[save.by(actor)]);
        }
        self.run(&[MoveKind::UseServer.by(actor)]);
    }

    /// Runs `moves` at the same time.
    pub fn run(&self, moves: &[Move]) {
        let (ledger, machines) = (self.ledger.clone(), self.machines.clone());
        self.world.run(
            moves,
            |command| self.perform(command),
            move || ledger.look_at_outboxes(&machines),
        );
    }

    pub fn perform(&self, command: &Move) {
        process::perform(command, &self.machines[command.clone], &self.ledger);
    }

    /// Ends the troubles, and runs `sync` in each clone once the lists have caught up.
    pub fn settle(&self) {
        let mut state = self.world.state();
        (state.weather, state.server.lag) = (Weather::default(), SignedDuration::ZERO);
        state.pass(SignedDuration::from_mins(2));
        state.server.is_public = false;
        drop(state);
        for (clone, machine) in self.machines.iter().enumerate() {
            machine.mend_config();
            self.run(&[MoveKind::Sync.by((clone, "sync"))]);
        }
    }
}
