//! What can happen in a scenario, and how a seed picks it.

use fastrand::Rng;

use super::machine::{Breakage, Machine};
use crate::clients::Moment;

/// A session's clone and id.
pub type Actor = (usize, &'static str);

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

/// Picks a command, on a server that has `issues` issues.
pub fn any_command(rng: &mut Rng, issues: u64) -> MoveKind {
    // Low numbers are likelier, so that sessions meet.
    let issue = rng.u64(1..=issues.max(1)).min(rng.u64(1..=issues.max(1)));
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
