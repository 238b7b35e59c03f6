//! Tool calls whose result has not been read yet.

use serde::{Deserialize, Serialize};

use super::Cleaner;
use super::excerpt::Excerpt;
use super::script::Script;
use crate::clients::transcript::ToolUse;
use crate::text::quick_hash;

const MAX_CALLS: usize = 32;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenCalls {
    open: Vec<OpenCall>,
    /// The ids of the last calls that ended. Clients record some calls twice, and those count once.
    ended: Vec<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct OpenCall {
    id: u64,
    /// The background process that the call started, if it did.
    process: Option<u64>,
    /// The id of the last call that polled that process. Its result ends this call.
    poll: Option<u64>,
    effect: CallEffect,
}

/// What a call does to the trace if it runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallEffect {
    /// The excerpt is the script's text, to show what the user refused if they refuse the call.
    Shell(Script, Excerpt),
    Read(Excerpt),
    Edit(Vec<Excerpt>),
    Plan(Excerpt),
    CreateIssue,
    Ask(Excerpt),
    Checkpoint,
}

impl OpenCalls {
    /// Returns whether the call is new.
    pub fn begin(&mut self, id: &str, tool: ToolUse<'_>) -> bool {
        let id = quick_hash(id);
        if self.find(id).is_some() {
            return false;
        }
        let effect = match tool {
            ToolUse::Shell { script, folder } => {
                CallEffect::Shell(Script::new(script, folder), Excerpt::new(script))
            }
            ToolUse::Read(path) => CallEffect::Read(Excerpt::new(path)),
            ToolUse::Edit(paths) => {
                CallEffect::Edit(paths.iter().map(|path| Excerpt::new(path)).collect())
            }
            ToolUse::ProposePlan(text) => CallEffect::Plan(Excerpt::new(text)),
            ToolUse::CreateIssue => CallEffect::CreateIssue,
            ToolUse::Ask(question) => CallEffect::Ask(Excerpt::new(question)),
            ToolUse::Checkpoint => CallEffect::Checkpoint,
            ToolUse::Poll(process) => {
                let polled = self
                    .open
                    .iter_mut()
                    .rfind(|call| call.process == Some(quick_hash(process)));
                if let Some(call) = polled {
                    call.poll = Some(id);
                }
                return false;
            }
        };
        push_newest(
            &mut self.open,
            OpenCall {
                id,
                process: None,
                poll: None,
                effect,
            },
        );
        !self.ended.contains(&id)
    }

    fn find(&self, id: u64) -> Option<usize> {
        self.open
            .iter()
            .rposition(|call| call.id == id || call.poll == Some(id))
    }

    pub fn effect(&self, id: &str) -> Option<&CallEffect> {
        Some(&self.open[self.find(quick_hash(id))?].effect)
    }

    /// Removes and returns the newest plan that waits for approval.
    pub fn take_plan(&mut self) -> Option<Excerpt> {
        let at = self
            .open
            .iter()
            .rposition(|call| matches!(call.effect, CallEffect::Plan(_)))?;
        match self.open.remove(at).effect {
            CallEffect::Plan(text) => Some(text),
            _ => None,
        }
    }

    pub fn leave_running(&mut self, id: &str, process: &str) {
        if let Some(at) = self.find(quick_hash(id)) {
            self.open[at].process = Some(quick_hash(process));
        }
    }

    /// Returns the call's effect, and whether this is the first time that it ends.
    pub fn end(&mut self, id: &str) -> Option<(CallEffect, bool)> {
        let call = self.open.remove(self.find(quick_hash(id))?);
        let is_first = !self.ended.contains(&call.id);
        if is_first {
            push_newest(&mut self.ended, call.id);
        }
        Some((call.effect, is_first))
    }

    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        for call in &mut self.open {
            match &mut call.effect {
                CallEffect::Shell(script, text) => {
                    script.seal(cleaner);
                    text.seal(200, cleaner);
                }
                CallEffect::Read(path) => path.seal_path(cleaner),
                CallEffect::Edit(paths) => {
                    paths.iter_mut().for_each(|path| path.seal_path(cleaner))
                }
                CallEffect::Plan(text) | CallEffect::Ask(text) => {
                    text.seal(super::messages::LONG, cleaner)
                }
                CallEffect::CreateIssue | CallEffect::Checkpoint => {}
            }
        }
    }
}

fn push_newest<T>(list: &mut Vec<T>, item: T) {
    if list.len() == MAX_CALLS {
        list.remove(0);
    }
    list.push(item);
}

impl CallEffect {
    /// Returns what a refusal of this call was about.
    pub fn subject(&self) -> Option<Excerpt> {
        match self {
            Self::Shell(_, text) | Self::Read(text) => Some(text.clone()),
            Self::Edit(paths) => paths.first().cloned(),
            Self::Plan(_) => Some(Excerpt::from("a plan".to_owned())),
            Self::CreateIssue | Self::Ask(_) | Self::Checkpoint => None,
        }
    }
}
