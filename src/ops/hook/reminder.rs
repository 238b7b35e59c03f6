//! Asks the agent for notes: after its context has grown, and as a compaction draws near.

use serde::{Deserialize, Serialize};

use super::HookRun;
use crate::clients::{Moment, StartReason};

/// The agent is asked with this share of the room left, so that it can finish a step and save.
const MARGIN_PERCENT: u64 = 15;
/// In a large window, that share would leave the notes old by the time of the compaction.
const MAX_MARGIN: u64 = 60_000;

const HOW_TO_SAVE: &str =
    "use the checkpoint skill, or `ckpt-issue save \"next step\" --done … --decision …`.";

/// What is known of the model's context window. Not every event tells its size.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContextWindow {
    tokens: Option<u64>,
    /// The size of the context at which the client compacts.
    compacts_at: Option<u64>,
    /// Whether the agent has saved, or was asked to, since the context came near that size.
    is_handled: bool,
}

impl ContextWindow {
    fn margin(&self) -> Option<u64> {
        Some((self.compacts_at? / 100 * MARGIN_PERCENT).min(MAX_MARGIN))
    }

    fn is_near(&self, context_tokens: u64) -> bool {
        let limit = self.compacts_at.zip(self.margin());
        limit.is_some_and(|(limit, margin)| context_tokens >= limit - margin)
    }
}

impl HookRun<'_> {
    /// Takes note of the window's size, and of a context that has room again.
    /// `saved_at` is the size of the context at a save that was made since the last run.
    pub(super) fn watch_window(&mut self, saved_at: Option<u64>) {
        let (context, window) = (self.state.trace.context(), &mut self.state.window);
        if saved_at.is_some_and(|tokens| window.is_near(tokens)) {
            window.is_handled = true;
        }
        // A subagent may run on another model.
        if self.payload.is_subagent {
            return;
        }
        let told = self.payload.window_tokens.or(context.window_tokens);
        let tokens = told.filter(|&tokens| tokens > 0).or(window.tokens);
        // The client's settings are read only now, so that an idle hook opens none of them.
        if tokens != window.tokens || matches!(self.payload.moment, Moment::Start(_)) {
            let settings = self.project.client_settings();
            window.tokens = tokens;
            window.compacts_at = tokens.map(|tokens| self.client.compacts_at(tokens, &settings));
        }
        if self.payload.moment == Moment::Start(StartReason::Compacted) {
            // The transcript gives the old size until the next reply, so count growth from here.
            self.state.reminder.grown_then = context.grown_tokens;
            window.is_handled = false;
        }
        window.is_handled &= window.is_near(context.context_tokens);
    }

    /// Returns the reminder, if one is due.
    pub(super) fn remind(&mut self) -> Option<String> {
        let limit = self.config.map_or(0, |config| config.hooks.remind_tokens);
        if limit == 0 {
            return None;
        }
        let context = self.state.trace.context();
        let (reminder, window) = (&mut self.state.reminder, &mut self.state.window);
        let grown = context.grown_tokens.saturating_sub(reminder.grown_then);
        let has_grown = grown >= limit && !std::mem::replace(&mut reminder.is_given, true);
        let has_new_work = window.margin().is_some_and(|margin| grown > margin / 2);
        if has_new_work && window.is_near(context.context_tokens) && !window.is_handled {
            window.is_handled = true;
            // Growth need not ask for the same notes again.
            reminder.is_given = true;
            return Some(format!(
                "The context is nearly full, and will soon be compacted. \
                 Save a checkpoint now: {HOW_TO_SAVE}"
            ));
        }
        has_grown.then(|| {
            format!(
                "The context has grown by {grown} tokens with no new notes. \
                 At the next pause, save a checkpoint: {HOW_TO_SAVE}"
            )
        })
    }
}
