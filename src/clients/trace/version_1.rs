//! Reads a trace as the first release stored it.

use serde::Deserialize;

use super::commands::Failure;
use super::excerpt::Excerpt;
use super::messages::{MessageKind, UserMessage};
use super::script::Script;
use super::todos::{Todo, TodoList};
use super::{ContextLog, Trace};
use crate::text::quick_hash;

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct TraceVersion1 {
    requests: Vec<Excerpt>,
    todos: Vec<Todo>,
    plan: Option<Excerpt>,
    files: Vec<Excerpt>,
    failure: Option<FailureVersion1>,
    issues: Vec<Excerpt>,
    reply: Option<Excerpt>,
    own_commands: u64,
    #[serde(flatten)]
    context: ContextLog,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
struct FailureVersion1 {
    command: CommandVersion1,
    code: Option<i64>,
    output: Excerpt,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
struct CommandVersion1 {
    text: String,
}

/// That format had no times, so all but the requests count as having just happened.
impl From<TraceVersion1> for Trace {
    fn from(old: TraceVersion1) -> Self {
        let mut trace = Self {
            first_prompt: old.requests.first().cloned(),
            issues: old.issues,
            own_commands: old.own_commands,
            context: old.context,
            ..Self::default()
        };
        let plan = old.plan.map(|plan| (plan, MessageKind::Plan));
        let requests = old
            .requests
            .into_iter()
            .map(|text| (text, MessageKind::Prompt));
        for (text, kind) in plan.into_iter().chain(requests) {
            let content = quick_hash(text.as_str());
            trace.add_message(UserMessage {
                substance: kind.substance(text.as_str()),
                text,
                kind,
                about: None,
                content,
                occasion: None,
                id: None,
                parent: None,
                ordinal: None,
                at: trace.now,
            });
        }
        for path in old.files {
            let at = trace.step();
            trace.files.touch(path, true, at);
        }
        if !old.todos.is_empty() {
            let items = TodoList {
                items: old.todos,
                ..TodoList::default()
            };
            let at = trace.step();
            trace.todos.append(items, at);
        }
        if let Some(FailureVersion1 {
            command,
            code,
            output,
        }) = old.failure
        {
            let mut runs = Script::new(&command.text, None).runs;
            runs.iter_mut().for_each(|run| run.seal(&AlreadyClean));
            let at = trace.step();
            if !runs.is_empty() {
                trace.commands.failures.push(Failure {
                    runs,
                    code,
                    reason: output,
                    at,
                });
            }
        }
        trace.reply = old.reply.map(|reply| (reply, trace.step()));
        trace
    }
}

/// The stored text was masked when it was written.
struct AlreadyClean;

impl super::Cleaner for AlreadyClean {
    fn text(&self, text: &str) -> String {
        text.to_owned()
    }

    fn path(&self, path: &str) -> Option<String> {
        Some(path.to_owned())
    }
}
