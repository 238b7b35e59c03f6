//! Makes up what the sessions do, runs it, and records what each was told.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::machine::{Machine, STRANGER, place};
use super::server::Server;
use super::world::{Weather, World};
use crate::engine::{Choice, Delivery, Engine, Request};
use crate::error::Result;
use crate::format::event_comment;
use crate::model::{
    Account, Delta, Event, IssueRef, Marker, Observation, Section, SessionId, Snapshot,
};

/// The most that a clone's clock is off.
pub const MAX_SKEW: SignedDuration = SignedDuration::from_mins(45);
const ROUNDS: usize = 10;
const ACCOUNTS: [&str; 3] = ["owner", "owner", "teammate"];
/// Each session's clone and id. `api` is a folder's name, so all three clones have it.
const SESSIONS: [(usize, &str); 6] = [
    (0, "a"),
    (0, "b"),
    (2, "c"),
    (0, "api"),
    (1, "api"),
    (2, "api"),
];

#[derive(Debug, Clone)]
pub enum Action {
    /// Notes with `Checkpoint` or `Complete`; else a claim or a release.
    Write {
        event: Event,
        choice: Choice,
        takeover: bool,
    },
    Automatic {
        choice: Choice,
        ended: bool,
    },
    Recall(IssueRef),
    Sync,
    /// A stranger's forged takeover.
    Forge(IssueRef),
}

#[derive(Debug, Clone)]
pub struct Move {
    pub clone: usize,
    pub session: &'static str,
    pub action: Action,
}

/// A request that reached its clone's disk.
#[derive(Debug)]
pub struct Record {
    pub clone: usize,
    pub request: Request,
    /// `None` if the process was killed.
    pub told: Option<Result<Delivery>>,
}

pub struct Scenario {
    pub world: Arc<World>,
    pub machines: Vec<Machine>,
    pub records: Mutex<Vec<Record>>,
    pub folder: TempDir,
}

impl Scenario {
    /// Clones with true clocks, and a server with no lag and no cap.
    pub fn new(seed: u64, weather: Weather) -> Self {
        // Durable writes cost nothing in memory.
        let folder = tempfile::tempdir_in("/dev/shm")
            .or_else(|_| tempfile::tempdir())
            .unwrap();
        // Local issues are dated by the real clock. At this distance that decides nothing.
        let start: Timestamp = "2200-01-01T00:00:00Z".parse().unwrap();
        let world = World::new(
            Server::new(place(), start, None),
            Rng::with_seed(seed),
            weather,
        );
        let machines = ACCOUNTS.iter().enumerate().map(|(index, account)| Machine {
            world: world.clone(),
            root: folder.path().join(index.to_string()),
            account: Account::new(account),
            skew: SignedDuration::ZERO,
        });
        Self {
            machines: machines.collect(),
            world,
            records: Mutex::default(),
            folder,
        }
    }

    /// Plays the scenario of `seed`. Each seed has only some of the troubles, so that none hides another.
    pub fn play(&mut self, seed: u64) {
        let mut rng = Rng::with_seed(!seed);
        for machine in &mut self.machines {
            machine.skew = MAX_SKEW * rng.i32(-1..=1);
        }
        let most_lag = [0, 0, 1_000, 30_000][rng.usize(..4)];
        self.world.state().server.cap = (rng.u8(..3) == 0).then(|| rng.usize(13..17));
        let mut sessions = SESSIONS.to_vec();
        rng.shuffle(&mut sessions);
        sessions.truncate(rng.usize(1..=4));
        for _ in 0..ROUNDS {
            let commands: Vec<_> = (0..rng.usize(1..=3))
                .map(|_| self.any_command(&mut rng, &sessions))
                .collect();
            self.world.state().server.lag = SignedDuration::from_millis(rng.i64(0..=most_lag));
            self.run(&commands);
            let pause = [0, 0, 1, 5, 40, 40, 900, 20_000][rng.usize(..8)];
            self.world.state().pass(SignedDuration::from_secs(pause));
        }
    }

    fn any_command(&self, rng: &mut Rng, sessions: &[(usize, &'static str)]) -> Move {
        let (clone, session) = sessions[rng.usize(..sessions.len())];
        let count = self.world.state().server.issues.len().max(1) as u64;
        // Low numbers are likelier, so that sessions meet.
        let issue = IssueRef {
            place: place(),
            id: rng.u64(1..=count).min(rng.u64(1..=count)).into(),
        };
        let write = |event, choice, takeover| Action::Write {
            event,
            choice,
            takeover,
        };
        let action = match rng.u8(..32) {
            0..12 => write(Event::Checkpoint, Choice::Own, false),
            12 => write(Event::Checkpoint, Choice::New, false),
            13..19 => write(Event::Checkpoint, Choice::Named(issue), rng.bool()),
            19..22 => write(Event::Claim, Choice::Named(issue), rng.bool()),
            22..24 => write(Event::Release, Choice::Own, false),
            24 => write(Event::Complete, Choice::Own, false),
            25..27 => Action::Automatic {
                choice: Choice::Own,
                ended: false,
            },
            27 => Action::Automatic {
                choice: Choice::OwnOrLocal,
                ended: true,
            },
            28..30 => Action::Recall(issue),
            30 => Action::Sync,
            _ => Action::Forge(issue),
        };
        Move {
            clone,
            session,
            action,
        }
    }

    /// Runs `commands` at the same time.
    pub fn run(&self, commands: &[Move]) {
        self.world.run(commands, |command| self.perform(command));
    }

    pub fn perform(&self, command: &Move) {
        self.machines[command.clone].start(|engine| self.act(engine, command));
    }

    fn act(&self, engine: &Engine, command: &Move) {
        let session = SessionId::parse(command.session).unwrap();
        let mut request = request(engine, &session);
        let summary = format!("{command:?}").replace(&format!("place: {:?}, ", place()), "");
        self.world
            .state()
            .note(format_args!("{} {summary}", request.id));
        match command.action.clone() {
            Action::Write {
                event,
                choice,
                takeover,
            } => {
                if event.is_checkpoint() {
                    request
                        .delta
                        .push(Section::Next, &format!("After {}", request.id));
                    request
                        .delta
                        .push(Section::Context, &request.id.to_string());
                }
                self.save(
                    engine,
                    command.clone,
                    Request {
                        event,
                        choice,
                        takeover,
                        ..request
                    },
                );
            }
            Action::Automatic { choice, ended } => {
                self.save(
                    engine,
                    command.clone,
                    Request {
                        choice,
                        ended,
                        automatic: true,
                        ..request
                    },
                );
            }
            Action::Recall(issue) => {
                if let Ok(recalled) = engine.recall(&issue) {
                    engine.remember(&session, &recalled).unwrap();
                }
            }
            Action::Sync => drop(engine.sync().unwrap()),
            Action::Forge(issue) => {
                let forged = event_comment(&Marker::new(request.id, 0, Event::Claim, session), "");
                let _ = self.world.state().server.add_comment(
                    &issue.id,
                    &Account::new(STRANGER),
                    &forged,
                );
            }
        }
    }

    fn save(&self, engine: &Engine, clone: usize, request: Request) {
        let id = request.id;
        let staged = engine.stage(request.clone()).unwrap();
        let mut records = self.records.lock().unwrap();
        let index = records.len();
        records.push(Record {
            clone,
            request,
            told: None,
        });
        drop(records);
        let told = engine.finish(staged).map(|saved| saved.delivery);
        self.world
            .state()
            .note(format_args!("{id} is told {told:?}"));
        self.records.lock().unwrap()[index].told = Some(told);
    }

    /// Ends the troubles, and runs `sync` in each clone once the lists have caught up.
    pub fn settle(&self) {
        let mut state = self.world.state();
        (state.weather, state.server.lag) = (Weather::default(), SignedDuration::ZERO);
        state.pass(SignedDuration::from_mins(2));
        drop(state);
        for clone in 0..self.machines.len() {
            self.run(&[Move {
                clone,
                session: "sync",
                action: Action::Sync,
            }]);
        }
    }
}

fn request(engine: &Engine, session: &SessionId) -> Request {
    let git = Snapshot {
        branch: Some(["main", "fix"][fastrand::usize(..2)].to_owned()),
        changes: vec![format!(" M {}.rs", fastrand::u8(..3))],
        ..Snapshot::default()
    };
    let seen = Observation {
        session: session.clone(),
        time: engine.clock.now().into(),
        git,
        lines: None,
        own_paths: Vec::new(),
    };
    Request::new(Event::Checkpoint, Delta::default(), seen)
}
