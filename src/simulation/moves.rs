//! What can happen in a scenario, and how a seed picks it.

use fastrand::Rng;

use super::machine::{Breakage, Machine};
use crate::clients::Moment;
use crate::model::Section;

/// A session's clone and id.
pub type Actor = (usize, &'static str);

/// A note that any save may write or drop, any number of times.
pub type Fact = (Section, &'static str);

/// They share words, so that a careless drop of one removes the other.
pub const FACTS: [Fact; 2] = [
    (Section::Rules, "Never add a dependency"),
    (Section::Decisions, "Add a queue"),
];
/// What a teammate may say in a comment, each once in a scenario.
pub const REMARKS: [&str; 2] = ["Mind the tests", "Mind the docs"];

#[derive(Debug, Clone)]
pub struct Move {
    pub clone: usize,
    pub session: &'static str,
    pub kind: MoveKind,
}

#[derive(Debug, Clone)]
pub enum MoveKind {
    Save(SaveFlags),
    Claim {
        issue: u64,
        takeover: bool,
    },
    Release,
    Hook(Moment),
    Recall(u64),
    Sync,
    /// A stranger's forged takeover.
    Forge(u64),
    /// A teammate's comment.
    Remark(u64, &'static str),
    /// A person rewords the next step of an issue's newest checkpoint, on the web.
    Reword(u64),
    UseLocalTracker,
    UseServer,
    BreakConfig(Breakage),
    MendConfig,
    SetPublic(bool),
    SetConsent(bool),
}

/// The command line of a `save` or a `complete`.
#[derive(Debug, Clone, Copy)]
pub struct SaveFlags {
    pub issue: IssueFlag,
    pub completes: bool,
    pub takeover: bool,
    pub has_notes: bool,
    pub has_title: bool,
    /// Only a save with notes has one.
    pub revision: Option<Revision>,
}

/// What a save does beside adding a note of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Revision {
    Write(Fact),
    Drop(Fact),
    DropRemark(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IssueFlag {
    Absent,
    /// `--issue N`.
    Number(u64),
    /// `--new`.
    New,
}

impl SaveFlags {
    /// Notes, and no other flag.
    pub const PLAIN: Self = Self {
        issue: IssueFlag::Absent,
        completes: false,
        takeover: false,
        has_notes: true,
        has_title: false,
        revision: None,
    };
}

impl MoveKind {
    pub fn by(self, (clone, session): Actor) -> Move {
        Move {
            clone,
            session,
            kind: self,
        }
    }

    /// Gives a save with notes this revision, and leaves any other move as it is.
    pub fn with(mut self, revision: Revision) -> Self {
        if let Self::Save(flags) = &mut self {
            flags.revision = flags.has_notes.then_some(revision);
        }
        self
    }

    /// Returns the issue that the command names.
    pub fn issue(&self) -> Option<u64> {
        match *self {
            Self::Save(SaveFlags {
                issue: IssueFlag::Number(issue),
                ..
            })
            | Self::Claim { issue, .. }
            | Self::Recall(issue) => Some(issue),
            _ => None,
        }
    }

    pub fn is_takeover(&self) -> bool {
        match *self {
            Self::Save(SaveFlags { takeover, .. }) | Self::Claim { takeover, .. } => takeover,
            _ => false,
        }
    }
}

/// Picks one of a server's `issues`. Low numbers are likelier, so that sessions meet.
pub fn any_issue(rng: &mut Rng, issues: u64) -> u64 {
    rng.u64(1..=issues.max(1)).min(rng.u64(1..=issues.max(1)))
}

/// Picks a revision. `remarks` have been made so far.
pub fn any_revision(rng: &mut Rng, remarks: &[&'static str]) -> Revision {
    let fact = FACTS[rng.usize(..FACTS.len())];
    match (rng.u8(..5), rng.choice(remarks)) {
        (0, Some(remark)) => Revision::DropRemark(remark),
        (0..3, _) => Revision::Write(fact),
        _ => Revision::Drop(fact),
    }
}

/// Picks a command, on a server that has `issues` issues.
pub fn any_command(rng: &mut Rng, issues: u64) -> MoveKind {
    let issue = any_issue(rng, issues);
    let takeover = rng.bool();
    let plain = SaveFlags::PLAIN;
    let named = SaveFlags {
        issue: IssueFlag::Number(issue),
        takeover,
        has_notes: rng.u8(..4) > 0,
        has_title: rng.u8(..4) == 0,
        ..plain
    };
    match rng.u8(..36) {
        0..11 => MoveKind::Save(plain),
        11..14 => MoveKind::Save(SaveFlags {
            issue: IssueFlag::New,
            has_notes: named.has_notes,
            has_title: rng.u8(..4) > 0,
            ..plain
        }),
        14..20 => MoveKind::Save(named),
        20..22 => MoveKind::Save(SaveFlags {
            completes: true,
            has_notes: rng.bool(),
            has_title: false,
            ..named
        }),
        22 => MoveKind::Save(SaveFlags {
            completes: true,
            has_notes: named.has_notes,
            ..plain
        }),
        23..26 => MoveKind::Claim { issue, takeover },
        26..28 => MoveKind::Release,
        28..30 => MoveKind::Hook(Moment::BeforeCompaction),
        30 => MoveKind::Hook(Moment::TurnEnd),
        31 => MoveKind::Hook(Moment::End),
        32..34 => MoveKind::Recall(issue),
        34 => MoveKind::Sync,
        _ => MoveKind::Forge(issue),
    }
}

/// Mends the clone's config if it is broken, and else breaks it.
pub fn any_config_change(rng: &mut Rng, machine: &Machine) -> MoveKind {
    if machine.is_config_broken() {
        return MoveKind::MendConfig;
    }
    MoveKind::BreakConfig(match rng.u8(..5) {
        0..2 => Breakage::Syntax,
        2..4 => Breakage::Value,
        _ => Breakage::Pattern,
    })
}

/// Reverses the project's visibility, or the clone's consent.
pub fn any_privacy_change(rng: &mut Rng, machine: &Machine) -> MoveKind {
    if rng.u8(..3) == 0 {
        MoveKind::SetConsent(!machine.has_consent())
    } else {
        MoveKind::SetPublic(!machine.world.state().server.is_public)
    }
}
