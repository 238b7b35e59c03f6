//! Notices a transcript that yields nothing, as when a client has changed its format.
//!
//! Clients write their transcripts late, so an empty trace is a fault only once the session has
//! gone far enough.

use serde::{Deserialize, Serialize};

use super::HookRun;
use crate::clients::{Moment, StartReason};
use crate::error::Result;
use crate::store::{Activity, HookFailure};

/// After this many prompts and tool results, the first request is in any transcript.
const ENOUGH_STEPS: u8 = 10;
/// Hooks at two scopes count each turn twice, so fewer could all be the first.
const ENOUGH_TURNS: u8 = 3;
/// Where other records are read, the first prompts may just have had no words, as an image has.
const ENOUGH_WORDLESS_TURNS: u8 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TranscriptHealth {
    /// No request has been read yet, after this many events.
    Waiting {
        steps: u8,
        turns: u8,
    },
    /// The user was told that it yields nothing.
    Reported,
    Working,
}

impl Default for TranscriptHealth {
    fn default() -> Self {
        Self::Waiting { steps: 0, turns: 0 }
    }
}

impl HookRun<'_> {
    /// Tells the user once if the transcript yields nothing, and keeps `doctor` up to date.
    pub(super) fn check_transcript(&mut self) -> Result<()> {
        let client = self.client.profile().name;
        if self.state.trace.first_request().is_some() {
            let was = std::mem::replace(&mut self.state.health, TranscriptHealth::Working);
            if was != TranscriptHealth::Working
                && Activity::load(self.store, client)?
                    .unread_transcript
                    .is_some()
            {
                Activity::update(self.store, client, |activity| {
                    activity.unread_transcript = None
                })?;
            }
            return Ok(());
        }
        let TranscriptHealth::Waiting { steps, turns } = self.state.health else {
            return Ok(());
        };
        if self.payload.is_subagent {
            return Ok(());
        }
        let moment = self.payload.moment;
        let steps = (steps + u8::from(moment == Moment::Step)).min(ENOUGH_STEPS);
        let turns = turns.saturating_add(u8::from(moment == Moment::TurnEnd));
        self.state.health = TranscriptHealth::Waiting { steps, turns };
        let Some((cause, hint)) = self.transcript_fault(steps, turns) else {
            return Ok(());
        };
        let failure = HookFailure {
            time: self.now,
            event: self.payload.event.clone().unwrap_or_default(),
            message: format!(
                "{} {cause}, so a restore may hold only written notes and git's state",
                self.client.profile().title
            ),
            hint: hint.to_owned(),
        };
        self.project
            .hold_warning(format!("{}; {hint}", failure.message))?;
        self.state.health = TranscriptHealth::Reported;
        failure.log(self.store, client)?;
        Activity::update(self.store, client, |activity| {
            activity.unread_transcript = Some(failure)
        })
    }

    /// Returns what is wrong with a transcript that has shown no request, and the fix, unless it
    /// is too early to tell.
    fn transcript_fault(&self, steps: u8, turns: u8) -> Option<(&'static str, &'static str)> {
        const TURN_ON: &str = "let it keep its sessions on disk, or save notes often";
        const UPGRADE: &str = "upgrade ckpt-issue, and report it if that does not help";
        if self.payload.records.is_some() {
            let cause = "sends events in which no request can be read";
            return (turns >= ENOUGH_TURNS).then_some((cause, UPGRADE));
        }
        let trace = &self.state.trace;
        if trace.context().context_tokens > 0 || trace.has_edits() || trace.own_commands() > 0 {
            let cause = "writes a transcript in which no request can be read";
            return (turns >= ENOUGH_WORDLESS_TURNS).then_some((cause, UPGRADE));
        }
        let moment = self.payload.moment;
        let is_past_a_turn = turns > 0 && matches!(moment, Moment::Step | Moment::End);
        let is_overdue = is_past_a_turn || steps >= ENOUGH_STEPS || turns >= ENOUGH_TURNS;
        let Some(path) = &self.payload.transcript else {
            return is_overdue.then_some(("names no transcript", TURN_ON));
        };
        match self.project.env.path(path).metadata() {
            // The attempt to read it has reported that.
            Ok(file) if !file.is_file() => None,
            Ok(file) if file.len() > 0 => {
                let has_worked = matches!(
                    moment,
                    Moment::TurnEnd
                        | Moment::BeforeCompaction
                        | Moment::Start(StartReason::Compacted)
                );
                let cause = "writes a transcript in a format that is not known";
                (is_overdue || has_worked).then_some((cause, UPGRADE))
            }
            _ => is_overdue.then_some(("has not written the transcript that it names", TURN_ON)),
        }
    }
}
