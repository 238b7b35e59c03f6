//! The trace: what a transcript shows about the work, without asking any model.
//!
//! A hook cannot make the model write notes, so this is what survives when nobody saved.
//! Every list has a cap, so the trace stays small however long the session runs.

mod calls;
mod commands;
mod context;
mod excerpt;
mod files;
mod lists;
mod output;
mod requests;
mod said;
mod script;
mod shell;
mod summary;
#[cfg(test)]
pub mod testing;
mod todos;
mod version_1;
mod word_list;
mod wording;

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

pub use self::context::{ContextLog, Loss};
pub use self::requests::LATER_REQUESTS;
pub use self::summary::{Kept, Summary};
pub use self::version_1::TraceVersion1;

use self::calls::{CallEffect, OpenCalls};
use self::commands::Commands;
use self::excerpt::Excerpt;
use self::files::WorkingSet;
use self::said::{Saying, SayingKind, Sayings};
use self::todos::TodoList;
use self::wording::Substance;
use super::transcript::{CallEnd, Rewind, Route, TranscriptEvent, Utterance};

const MAX_ISSUES: usize = 20;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    now: Stamp,
    /// The very first prompt, which tells one conversation from another.
    first_prompt: Option<Excerpt>,
    said: Sayings,
    files: WorkingSet,
    commands: Commands,
    todos: TodoList,
    /// The web addresses of the issues that the session opened.
    issues: Vec<Excerpt>,
    reply: Option<(Excerpt, Stamp)>,
    reply_id: u64,
    calls: OpenCalls,
    /// How often the agent has saved or recalled a checkpoint itself.
    own_commands: u64,
    context: ContextLog,
    /// The newest, until the restore that follows it has been made.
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

    /// Returns this point of a session that began at `start`.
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
            TranscriptEvent::Said(utterance) => self.hear(utterance),
            TranscriptEvent::PlanApproved => {
                if let Some(plan) = self.calls.take_plan() {
                    self.hear(Utterance::new(plan.as_str(), Route::Plan));
                }
            }
            TranscriptEvent::TakenBack(Rewind::FromOrdinal(first)) => {
                self.take_back(|said| said.ordinal >= Some(first))
            }
            TranscriptEvent::TakenBack(Rewind::Queued(text)) => {
                let content = digest((text.trim(), ""));
                self.said
                    .0
                    .retain(|said| (said.kind, said.content) != (SayingKind::MidTurn, content));
            }
            TranscriptEvent::TakenBack(Rewind::From(id)) => {
                self.take_back(|said| said.id == Some(digest(id)))
            }
            TranscriptEvent::TakenBack(Rewind::Turns(turns)) => {
                let kept = self
                    .now
                    .turn
                    .saturating_sub(turns.try_into().unwrap_or(u32::MAX));
                self.take_back(|said| said.at.turn > kept);
            }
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
            TranscriptEvent::LastWasSummary => {
                let now = self.now;
                let is_given = self
                    .summary
                    .as_ref()
                    .is_some_and(|summary| summary.at == now);
                match self.said.0.pop_if(|last| last.at == now && !is_given) {
                    Some(last) => {
                        self.now.turn = now.turn.saturating_sub(1);
                        self.summarise(last.text.as_str(), true);
                    }
                    None => self.context.summarise(),
                }
            }
            TranscriptEvent::Message(id) => self.context.message(id),
            TranscriptEvent::Dropped { ids, is_repair } => self.context.dropped(ids, is_repair),
        }
    }

    fn step(&mut self) -> Stamp {
        self.now.step = self.now.step.saturating_add(1);
        self.now
    }

    fn hear(
        &mut self,
        Utterance {
            text,
            route,
            id,
            parent,
            ordinal,
        }: Utterance<'_>,
    ) {
        let (kind, about) = match route {
            Route::Prompt => (SayingKind::Prompt, self.question_before(text)),
            Route::MidTurn => (SayingKind::MidTurn, None),
            Route::Refusal(call) => (
                SayingKind::Refusal,
                self.calls.effect(call).and_then(CallEffect::subject),
            ),
            Route::Answer(question) => (SayingKind::Answer, Some(Excerpt::new(question))),
            Route::Goal => (SayingKind::Goal, None),
            Route::Plan => (SayingKind::Plan, None),
        };
        let question = if let Route::Answer(question) = route {
            question
        } else {
            ""
        };
        let saying = Saying {
            text: Excerpt::new(text),
            kind,
            substance: kind.substance(text.trim()),
            about,
            content: digest((text.trim(), question)),
            id: id.map(digest),
            parent: parent.map(digest),
            ordinal,
            at: self.now,
        };
        if saying.text.as_str().is_empty() {
            self.said
                .0
                .retain(|said| said.kind != SayingKind::Goal || kind != SayingKind::Goal);
        } else {
            self.add_saying(saying);
        }
    }

    fn add_saying(&mut self, saying: Saying) {
        // A client may state the goal again at every turn, which does not make it newer.
        let is_restated = saying.is_task()
            && self
                .said
                .0
                .iter()
                .any(|said| said.content == saying.content);
        if is_restated || self.said.ends_with(&saying) {
            return;
        }
        if saying.parent.is_some() {
            self.take_back(|earlier| earlier.parent == saying.parent && earlier.id != saying.id);
        }
        let mut earlier = self.said.0.iter().filter(|_| self.context.is_copying());
        if let Some(original) = earlier.find(|said| said.content == saying.content) {
            // A copy shows that the message is still in the context, but begins no turn.
            let (turn, about) = (original.at.turn, original.about.clone());
            let at = Stamp {
                turn,
                ..self.step()
            };
            return self.said.push(Saying {
                at,
                about,
                ..saying
            });
        }
        if saying.kind == SayingKind::Prompt {
            self.now.turn = self.now.turn.saturating_add(1);
            self.first_prompt.get_or_insert_with(|| saying.text.clone());
        }
        let at = self.step();
        self.said.push(Saying { at, ..saying });
    }

    /// Returns the agent's question, if `prompt` means nothing without it.
    fn question_before(&self, prompt: &str) -> Option<Excerpt> {
        let (reply, _) = self.reply.as_ref().filter(|(_, at)| *at == self.now)?;
        let question = wording::closing_question(reply.as_str())?;
        (wording::substance(prompt) == Substance::Assent).then(|| Excerpt::new(question))
    }

    /// Forgets what was said from the first saying that `is_start` on. Edits stay, as the files may have.
    fn take_back(&mut self, is_start: impl Fn(&Saying) -> bool) {
        let Some(start) = self.said.take_back(is_start) else {
            return;
        };
        self.now.turn = start.turn.saturating_sub(1);
        self.reply.take_if(|(_, at)| at.step > start.step);
        if self.todos.at.step > start.step {
            self.todos = TodoList::default();
        }
    }

    fn reply(&mut self, text: &str) {
        // A reply that relays our own output says nothing that the checkpoint lacks.
        if text.trim().is_empty() || text.contains("Resume with: ckpt-issue") {
            return;
        }
        // The hook at the end of a turn is given the reply, which the transcript then repeats.
        let id = digest(text.trim());
        let is_repeat =
            self.reply_id == id && self.reply.as_ref().is_some_and(|(_, at)| *at == self.now);
        if !is_repeat {
            self.reply_id = id;
            self.reply = Some((Excerpt::new(text), self.step()));
        }
    }

    fn end_call(&mut self, id: &str, end: CallEnd<'_>, output: &dyn Fn() -> String) {
        let failure = match end {
            CallEnd::Running(process) => return self.calls.leave_running(id, process),
            CallEnd::Stopped => return drop(self.calls.end(id)),
            CallEnd::Failed(code) => Some(code),
            CallEnd::Succeeded => None,
        };
        let Some((effect, is_first)) = self.calls.end(id) else {
            return;
        };
        let now = self.now;
        match (effect, failure) {
            (CallEffect::Shell(mut script, _), _) => {
                for path in script.read.drain(..) {
                    self.files.touch(path, false, now);
                }
                for path in script.edited.drain(..) {
                    self.files.touch(path, true, now);
                }
                for path in script.removed.drain(..).filter(|_| failure.is_none()) {
                    self.files.remove(path, now);
                }
                self.own_commands += u64::from(script.is_ours && failure.is_none());
                if script.creates_issue && failure.is_none() {
                    self.add_issues(&output());
                }
                self.commands.record(script, failure, output, now, is_first);
            }
            (_, Some(_)) => {}
            (CallEffect::Read(path), None) => self.files.touch(path, false, now),
            (CallEffect::Edit(paths), None) => {
                paths
                    .into_iter()
                    .for_each(|path| self.files.touch(path, true, now));
            }
            (CallEffect::Plan(text), None) => self.hear(Utterance::new(text.as_str(), Route::Plan)),
            (CallEffect::CreateIssue, None) => self.add_issues(&output()),
        }
    }

    fn add_issues(&mut self, output: &str) {
        for url in output::issue_urls(output) {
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

    /// Masks and cuts what was recorded since the last call. Until then it cannot be stored.
    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        self.first_prompt
            .iter_mut()
            .for_each(|prompt| prompt.seal(800, cleaner));
        self.said.seal(cleaner);
        self.files.seal(cleaner);
        self.commands.seal(cleaner);
        self.todos.seal(cleaner);
        self.issues
            .iter_mut()
            .for_each(|url| url.seal(300, cleaner));
        self.reply
            .iter_mut()
            .for_each(|(reply, _)| reply.seal(2_000, cleaner));
        self.calls.seal(cleaner);
        self.summary
            .iter_mut()
            .for_each(|summary| summary.seal(cleaner));
        self.context.end_reading();
    }

    /// Returns this trace with that of a session that took the work over.
    pub fn followed_by(mut self, later: Self) -> Self {
        let start = self.now;
        self.now = later.now.after(start);
        self.said.append(later.said, start);
        self.files.append(later.files, start);
        self.commands.append(later.commands, start);
        if !later.todos.items.is_empty() {
            self.todos = TodoList {
                at: later.todos.at.after(start),
                ..later.todos
            };
        }
        later
            .issues
            .iter()
            .for_each(|url| self.add_issues(url.as_str()));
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

/// The hash may change between Rust versions. That is safe: digests are compared only within
/// one store, and a mismatch at worst makes a hook read a transcript again.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
