//! The trace: what a transcript shows about the work, without asking any model.
//!
//! A hook cannot make the model write notes, so this is what survives when nobody saved.
//! Every list has a cap, so the trace stays small however long the session runs.
//!
//! A hook applies the transcript's new events, then *seals* the trace: it masks the new text and
//! cuts it to length. Only a sealed trace can be stored.

mod answer;
mod calls;
mod commands;
mod context;
mod conversation;
mod excerpt;
mod files;
mod issues;
mod kept;
mod lists;
mod messages;
mod output;
mod question;
mod run;
mod scope;
mod script;
mod shell;
mod summary;
#[cfg(test)]
pub mod testing;
mod todos;
mod version_1;
mod word_list;
mod wording;

use serde::{Deserialize, Serialize};

pub use self::context::{ContextLog, Loss};
pub use self::kept::Kept;
pub use self::lists::LATER_REQUESTS;
pub use self::summary::Summary;
pub use self::version_1::TraceVersion1;

use self::calls::{CallEffect, OpenCalls};
use self::commands::{Commands, Exit};
use self::excerpt::Excerpt;
use self::files::WorkingSet;
use self::messages::{MessageKind, UserMessages};
use self::todos::TodoList;
use super::transcript::{CallEnd, Route, TranscriptEvent, UserInput};

const MAX_ISSUES: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    now: Stamp,
    /// The very first prompt, which tells one conversation from another.
    first_prompt: Option<Excerpt>,
    #[serde(rename = "said")]
    messages: UserMessages,
    files: WorkingSet,
    commands: Commands,
    todos: TodoList,
    /// The web addresses of the issues that the session opened.
    issues: Vec<Excerpt>,
    reply: Option<(Excerpt, Stamp)>,
    /// A digest of that reply as it was written.
    reply_id: u64,
    calls: OpenCalls,
    /// How often the agent has saved or recalled a checkpoint itself.
    own_commands: u64,
    context: ContextLog,
    /// The summary of the last compaction. It is kept until the restore that follows it.
    summary: Option<Summary>,
}

/// A point in a session. Later ones compare greater.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Stamp {
    /// How many calls, replies and messages of the user's there have been.
    step: u32,
    /// How many of those were prompts.
    turn: u32,
}

impl Stamp {
    const NEVER: Self = Self {
        step: u32::MAX,
        turn: u32::MAX,
    };

    /// Returns this stamp as counted from the beginning of an earlier session that ended at `start`.
    fn after(self, start: Self) -> Self {
        Self {
            step: self.step.saturating_add(start.step),
            turn: self.turn.saturating_add(start.turn),
        }
    }
}

/// Turns what a transcript holds into what may be stored.
pub trait Cleaner {
    /// Masks secrets, and takes the work tree and the home folder out of paths.
    fn text(&self, text: &str) -> String;

    /// Returns `path` relative to the work tree, or `None` if it lies outside.
    fn path(&self, path: &str) -> Option<String>;
}

impl Trace {
    pub fn apply(&mut self, event: TranscriptEvent<'_>) {
        match event {
            TranscriptEvent::Restart => {
                self.context.restart();
                self.calls = OpenCalls::default();
            }
            TranscriptEvent::Said(input) => self.record_input(input),
            TranscriptEvent::PlanApproved => {
                if let Some(plan) = self.calls.take_plan() {
                    self.record_input(UserInput::new(plan.as_str(), Route::Plan));
                }
            }
            TranscriptEvent::GoalCleared => self
                .messages
                .0
                .retain(|message| message.kind != MessageKind::Goal),
            TranscriptEvent::TakenBack(rewind) => self.rewind(rewind),
            TranscriptEvent::Reply(text) => self.reply(text),
            TranscriptEvent::Call { id, tool } => {
                if self.calls.begin(id, tool) {
                    self.step();
                }
            }
            TranscriptEvent::Result { id, end, output } => self.end_call(id, end, output),
            TranscriptEvent::Todos(items) => {
                let at = self.step();
                self.todos.replace(items, at);
            }
            TranscriptEvent::Todo { id, text, status } => {
                let at = self.step();
                self.todos.change(id, text, status, at);
            }
            TranscriptEvent::ContextSize(tokens) => self.context.resize(tokens),
            TranscriptEvent::ContextWindow(tokens) => self.context.window_tokens = Some(tokens),
            TranscriptEvent::Summary { text, is_whole } => self.summarise(text, is_whole),
            TranscriptEvent::LastWasSummary => self.take_last_message_as_summary(),
            TranscriptEvent::Message(id) => self.context.message(id),
            TranscriptEvent::Dropped { ids, is_repair } => self.context.dropped(ids, is_repair),
        }
    }

    fn step(&mut self) -> Stamp {
        self.now.step = self.now.step.saturating_add(1);
        self.now
    }

    fn end_call(&mut self, id: &str, end: CallEnd<'_>, output: &dyn Fn() -> String) {
        let exit = match end {
            CallEnd::Running(process) => return self.calls.leave_running(id, process),
            CallEnd::Stopped => return drop(self.calls.end(id)),
            CallEnd::Failed(code) => Exit::Failure { code },
            CallEnd::Succeeded => Exit::Success,
        };
        let Some((effect, is_first)) = self.calls.end(id) else {
            return;
        };
        let (now, has_succeeded) = (self.now, exit == Exit::Success);
        match effect {
            CallEffect::Shell(mut script, _) => {
                for path in script.read.drain(..) {
                    self.files.touch(path, false, now);
                }
                for path in script.edited.drain(..) {
                    self.files.touch(path, true, now);
                }
                for path in script.removed.drain(..).filter(|_| has_succeeded) {
                    self.files.remove(path, now);
                }
                self.own_commands += u64::from(script.is_ours && has_succeeded);
                if script.creates_issue && has_succeeded {
                    self.add_issues(&output());
                }
                self.commands.record(&script, exit, output, now, is_first);
            }
            _ if !has_succeeded => {}
            CallEffect::Read(path) => self.files.touch(path, false, now),
            CallEffect::Edit(paths) => {
                for path in paths {
                    self.files.touch(path, true, now);
                }
            }
            CallEffect::Plan(text) => self.record_input(UserInput::new(text.as_str(), Route::Plan)),
            CallEffect::CreateIssue => self.add_issues(&output()),
            CallEffect::Checkpoint => self.own_commands += 1,
            CallEffect::Ask(_) => {}
        }
    }

    fn add_issues(&mut self, output: &str) {
        for url in issues::issue_urls(output) {
            self.issues.retain(|known| known.as_str() != url);
            self.issues.push(Excerpt::new(url));
        }
        self.issues
            .drain(..self.issues.len().saturating_sub(MAX_ISSUES));
    }

    fn summarise(&mut self, text: &str, is_whole: bool) {
        self.context.summarise();
        self.summary = Some(Summary::new(text, is_whole, self.now));
    }

    /// Corrects a summary that was read as a prompt. One that was read as a summary stays as it is.
    fn take_last_message_as_summary(&mut self) {
        let now = self.now;
        let has_summary = self
            .summary
            .as_ref()
            .is_some_and(|summary| summary.at == now);
        match self
            .messages
            .0
            .pop_if(|last| last.at == now && !has_summary)
        {
            Some(last) => {
                self.now.turn = now.turn.saturating_sub(1);
                self.summarise(last.text.as_str(), true);
            }
            None => self.context.summarise(),
        }
    }

    /// Masks and cuts what was recorded since the last call. Until then it cannot be stored.
    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        if let Some(prompt) = &mut self.first_prompt {
            prompt.seal(800, cleaner);
        }
        self.messages.seal(cleaner);
        self.files.seal(cleaner);
        self.commands.seal(cleaner);
        self.todos.seal(cleaner);
        for url in &mut self.issues {
            url.seal(300, cleaner);
        }
        if let Some((reply, _)) = &mut self.reply {
            reply.seal_lines(messages::LONG, cleaner);
        }
        self.calls.seal(cleaner);
        if let Some(summary) = &mut self.summary {
            summary.seal(cleaner);
        }
        self.context.end_reading();
    }

    /// Returns this trace joined with `later`, the trace of a session that took the work over.
    pub fn followed_by(mut self, later: Self) -> Self {
        let start = self.now;
        self.now = later.now.after(start);
        self.messages.append(later.messages, start);
        self.files.append(later.files, start);
        self.commands.append(later.commands, start);
        self.todos.append(later.todos, start);
        for url in &later.issues {
            self.add_issues(url.as_str());
        }
        self.reply = later
            .reply
            .map(|(reply, at)| (reply, at.after(start)))
            .or(self.reply);
        self.summary = later.summary.map(|mut summary| {
            summary.at = summary.at.after(start);
            summary
        });
        self
    }

    /// Whether it shows no work at all.
    pub fn is_empty(&self) -> bool {
        self.now == Stamp::default()
    }

    /// Returns how far the session has got.
    pub fn now(&self) -> Stamp {
        self.now
    }

    pub fn has_edits(&self) -> bool {
        self.files.last_edit().is_some()
    }

    pub fn first_request(&self) -> Option<&str> {
        self.first_prompt.as_ref().map(Excerpt::as_str)
    }

    pub fn own_commands(&self) -> u64 {
        self.own_commands
    }

    pub fn context(&self) -> &ContextLog {
        &self.context
    }

    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }

    pub fn forget_summary(&mut self) {
        self.summary = None;
    }

    /// Returns the web addresses of the issues that the session opened.
    pub fn created_issues(&self) -> impl Iterator<Item = &str> {
        self.issues.iter().map(Excerpt::as_str)
    }
}
