//! The trace: what a transcript shows about the work, without asking any model.
//!
//! A hook cannot make the model write notes, so this is what survives when nobody
//! saved. Every list has a cap, so the trace stays a few kilobytes however long the
//! session runs. Reading a record twice changes nothing, because clients repeat
//! records and rewrite files.

pub mod command;
mod excerpt;
mod lists;
mod prompt;

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use excerpt::Excerpt;
pub use lists::{TraceList, Worth};

const MAX_REQUESTS: usize = 16;
/// This many of the newest requests are always kept, as they describe the present task.
const NEWEST_REQUESTS: usize = 2;
const MAX_TODOS: usize = 40;
const MAX_FILES: usize = 40;
const MAX_ISSUES: usize = 20;
const MAX_CALLS: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// Oldest first. The first is the goal, and is never dropped.
    requests: Vec<Excerpt>,
    /// Whether the last user message became the last request.
    ends_in_request: bool,
    todos: Vec<Todo>,
    plan: Option<Excerpt>,
    /// Most recently edited last.
    files: Vec<Excerpt>,
    failure: Option<FailedCommand>,
    issues: Vec<Excerpt>,
    reply: Option<Excerpt>,
    /// Tool calls whose result has not been read yet.
    calls: Vec<(String, Call)>,
    /// How often the agent has saved or recalled a checkpoint itself.
    own_commands: u64,
    /// The size of the model's context at its last request.
    context_tokens: u64,
    /// All that the context has grown by, across compactions.
    grown_tokens: u64,
    window_tokens: Option<u64>,
    /// The last time that messages left the context, for clients that announce no compaction.
    loss: Option<Loss>,
    /// Whether a summary has been written since then.
    has_summary: bool,
    /// Identifies the first message, which an undone turn leaves.
    first_message: Option<u64>,
    /// Identifies the last message, which an undone turn removes and a compaction keeps.
    last_message: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    id: u64,
    /// If not, the client dropped messages for a reason of its own, as it may on resume.
    pub is_compaction: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Todo {
    id: Option<String>,
    text: Excerpt,
    status: Status,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Active,
    Done,
}

impl Status {
    /// Reads a client's word for a status; `None` means that the item is gone.
    fn parse(word: &str) -> Option<Self> {
        match word {
            "deleted" | "cancelled" => None,
            "completed" => Some(Self::Done),
            "in_progress" => Some(Self::Active),
            _ => Some(Self::Open),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct FailedCommand {
    command: ShellCommand,
    code: Option<i64>,
    output: Excerpt,
}

/// A shell command, with a digest that still identifies it once its text is masked and cut.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShellCommand {
    text: Excerpt,
    digest: u64,
    creates_issue: bool,
    /// Whether it saves or recalls a checkpoint.
    is_ours: bool,
}

impl ShellCommand {
    pub fn new(text: &str) -> Self {
        Self {
            text: Excerpt::start_of(text),
            digest: digest(text.trim()),
            creates_issue: command::creates_issue(text),
            is_ours: command::is_ours(text),
        }
    }
}

/// A tool call whose meaning depends on its result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Shell(ShellCommand),
    /// The first edit of this file, to be taken back if it is refused.
    FirstEdit(Excerpt),
    /// A new todo item, whose id comes with the result.
    NewTodo,
    NewIssue,
}

impl Call {
    /// Whether the trace needs the call's output even if the call succeeded.
    pub fn needs_output(&self) -> bool {
        match self {
            Self::Shell(command) => command.creates_issue,
            Self::FirstEdit(_) => false,
            Self::NewTodo | Self::NewIssue => true,
        }
    }
}

/// How full the model's context is.
#[derive(Debug, Clone, Copy)]
pub struct ContextSize {
    pub context_tokens: u64,
    pub grown_tokens: u64,
    pub window_tokens: Option<u64>,
}

/// How a tool call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallEnd {
    Succeeded,
    /// It ran and failed, with this exit code if the client gives one.
    Failed(Option<i64>),
    /// The user or the client did not let it run.
    Refused,
}

impl CallEnd {
    pub fn of_exit_code(code: i64) -> Self {
        if code == 0 {
            Self::Succeeded
        } else {
            Self::Failed(Some(code))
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
    /// Records the user's own words in a user message.
    pub fn request(&mut self, message: &str) {
        self.ends_in_request = false;
        let Some(text) = prompt::typed(message) else {
            return;
        };
        let request = Excerpt::start_of(&text);
        if self.requests.first() == Some(&request) {
            return;
        }
        self.requests.retain(|earlier| *earlier != request);
        self.requests.push(request);
        self.ends_in_request = true;
        if self.requests.len() > MAX_REQUESTS {
            let older = 1..self.requests.len() - NEWEST_REQUESTS;
            let text = |at: usize| self.requests[at].as_str();
            let acknowledgement = older
                .clone()
                .find(|&at| prompt::is_acknowledgement(text(at)));
            let least = acknowledgement.or_else(|| {
                older
                    .clone()
                    .find(|&at| prompt::substance(text(at)) == prompt::Substance::Plain)
            });
            self.requests.remove(least.unwrap_or(1));
        }
    }

    /// Takes back the last user message, which turned out to be the client's summary.
    pub fn summarised(&mut self) {
        self.has_summary = true;
        if std::mem::take(&mut self.ends_in_request) {
            self.requests.pop();
        }
    }

    pub fn reply(&mut self, text: &str) {
        // A reply that relays our own output says nothing that the checkpoint lacks.
        if !text.trim().is_empty() && !text.contains("Resume with: ckpt-issue") {
            self.reply = Some(Excerpt::start_of(text));
        }
    }

    pub fn plan(&mut self, text: &str) {
        self.plan = Some(Excerpt::start_of(text));
    }

    /// Replaces the todo list with these texts and statuses.
    pub fn set_todos<'a>(&mut self, items: impl IntoIterator<Item = (&'a str, &'a str)>) {
        self.todos.clear();
        for (text, status) in items {
            self.add_todo(None, text, status);
        }
    }

    pub fn add_todo(&mut self, id: Option<&str>, text: &str, status: &str) {
        let Some(status) = Status::parse(status) else {
            return;
        };
        self.todos
            .retain(|todo| id.is_none() || todo.id.as_deref() != id);
        self.todos.push(Todo {
            id: id.map(str::to_owned),
            text: Excerpt::start_of(text),
            status,
        });
        if self.todos.len() > MAX_TODOS {
            let done = self
                .todos
                .iter()
                .position(|todo| todo.status == Status::Done);
            self.todos.remove(done.unwrap_or(MAX_TODOS));
        }
    }

    pub fn update_todo(&mut self, id: &str, text: Option<&str>, status: Option<&str>) {
        let Some(at) = self
            .todos
            .iter()
            .position(|todo| todo.id.as_deref() == Some(id))
        else {
            return;
        };
        if let Some(text) = text {
            self.todos[at].text = Excerpt::start_of(text);
        }
        match status.map(Status::parse) {
            Some(Some(status)) => self.todos[at].status = status,
            Some(None) => drop(self.todos.remove(at)),
            None => {}
        }
    }

    /// Records an edit. If it is the file's first, returns the call that can take it back.
    pub fn edit(&mut self, path: &str) -> Option<Call> {
        let path = Excerpt::start_of(path);
        let first = (!self.files.contains(&path)).then(|| Call::FirstEdit(path.clone()));
        push_newest(&mut self.files, path, MAX_FILES);
        first
    }

    /// Remembers a call until its result is read.
    pub fn begin(&mut self, id: &str, call: Call) {
        if self.calls.len() == MAX_CALLS {
            self.calls.remove(0);
        }
        self.calls.push((id.to_owned(), call));
    }

    /// Whether any call's result is still of interest.
    pub fn awaits_result(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Removes and returns the call with this id, if it is waiting.
    pub fn take_call(&mut self, id: &str) -> Option<Call> {
        let at = self.calls.iter().rposition(|(waiting, _)| waiting == id)?;
        Some(self.calls.remove(at).1)
    }

    pub fn finish(&mut self, call: Call, outcome: CallEnd, output: &str) {
        match (call, outcome) {
            (Call::Shell(command), CallEnd::Succeeded) => {
                self.failure
                    .take_if(|failure| failure.command.digest == command.digest);
                self.own_commands += u64::from(command.is_ours);
                if command.creates_issue {
                    self.finish(Call::NewIssue, outcome, output);
                }
            }
            (Call::Shell(command), CallEnd::Failed(code))
                if !command.is_ours && command::is_failure(command.text.as_str(), code) =>
            {
                self.failure = Some(FailedCommand {
                    command,
                    code,
                    output: Excerpt::end_of(output),
                });
            }
            (Call::FirstEdit(path), CallEnd::Failed(_) | CallEnd::Refused) => {
                self.files.retain(|file| *file != path);
            }
            (Call::NewIssue, CallEnd::Succeeded) => {
                for url in command::issue_urls(output) {
                    push_newest(&mut self.issues, Excerpt::start_of(url), MAX_ISSUES);
                }
            }
            _ => {}
        }
    }

    /// Records the size of the context. Clients report zero where they do not know it.
    pub fn context_size(&mut self, tokens: u64) {
        if tokens > 0 {
            self.grown_tokens = self
                .grown_tokens
                .saturating_add(tokens.saturating_sub(self.context_tokens));
            self.context_tokens = tokens;
        }
    }

    pub fn message(&mut self, id: &str) {
        self.first_message.get_or_insert(digest(id));
        self.last_message = Some(digest(id));
    }

    /// Records that the client dropped the messages with these ids from the context.
    /// `is_repair` says that it rewrote others in the same step.
    pub fn dropped(&mut self, ids: &[impl AsRef<str>], is_repair: bool) {
        let is_compaction = std::mem::take(&mut self.has_summary) || !is_repair;
        let drops = |message| ids.iter().any(|id| Some(digest(id.as_ref())) == message);
        let drops_last = drops(self.last_message);
        let drops_all = drops_last
            && self
                .first_message
                .take_if(|first| drops(Some(*first)))
                .is_some();
        let is_undo = drops_last && !(drops_all && ids.len() > 1 && is_compaction);
        if let Some(first) = ids.first().filter(|_| !is_undo) {
            self.loss = Some(Loss {
                id: digest(first.as_ref()),
                is_compaction,
            });
        }
    }

    /// Returns this trace with that of a session that took the work over.
    pub fn followed_by(self, mut later: Self) -> Self {
        for (earlier, list) in [
            (self.requests, &mut later.requests),
            (self.files, &mut later.files),
            (self.issues, &mut later.issues),
        ] {
            list.splice(..0, earlier);
        }
        later.drop_repeats();
        if later.todos.is_empty() {
            later.todos = self.todos;
        }
        Self {
            plan: later.plan.or(self.plan),
            failure: later.failure.or(self.failure),
            reply: later.reply.or(self.reply),
            ..later
        }
    }

    /// Whether it shows no work at all.
    pub fn is_empty(&self) -> bool {
        self.lists().is_empty()
    }

    pub fn has_edits(&self) -> bool {
        !self.files.is_empty()
    }

    pub fn first_request(&self) -> Option<&str> {
        self.requests.first().map(Excerpt::as_str)
    }

    pub fn own_commands(&self) -> u64 {
        self.own_commands
    }

    pub fn grown_tokens(&self) -> u64 {
        self.grown_tokens
    }

    pub fn window_size(&mut self, tokens: Option<u64>) {
        self.window_tokens = tokens.or(self.window_tokens);
    }

    pub fn context(&self) -> ContextSize {
        ContextSize {
            context_tokens: self.context_tokens,
            grown_tokens: self.grown_tokens,
            window_tokens: self.window_tokens,
        }
    }

    pub fn loss(&self) -> Option<Loss> {
        self.loss
    }

    /// Returns the web addresses of the issues that the session opened.
    pub fn created_issues(&self) -> impl Iterator<Item = &str> {
        self.issues.iter().map(Excerpt::as_str)
    }

    /// Cleans and cuts what was recorded since the last call. Until then it cannot be stored.
    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        let text = |text: &str| cleaner.text(text);
        let path = |path: &str| {
            cleaner
                .path(path)
                .map(|path| cleaner.text(&path))
                .unwrap_or_default()
        };
        // One length for all, so that a repeat of the first request is still seen as one.
        self.requests
            .iter_mut()
            .for_each(|request| request.seal(800, &text));
        self.todos
            .iter_mut()
            .for_each(|todo| todo.text.seal(200, &text));
        self.plan
            .iter_mut()
            .for_each(|plan| plan.seal(1_200, &text));
        self.files.iter_mut().for_each(|file| file.seal(200, &path));
        self.issues.iter_mut().for_each(|url| url.seal(300, &text));
        self.reply
            .iter_mut()
            .for_each(|reply| reply.seal(600, &text));
        if let Some(failure) = &mut self.failure {
            failure.command.text.seal(240, &text);
            failure.output.seal(300, &text);
        }
        for (_, call) in &mut self.calls {
            match call {
                Call::Shell(command) => command.text.seal(240, &text),
                Call::FirstEdit(file) => file.seal(200, &path),
                Call::NewTodo | Call::NewIssue => {}
            }
        }
        // Texts that differed when raw may be equal now.
        self.files.retain(|file| !file.as_str().is_empty());
        self.drop_repeats();
    }

    fn drop_repeats(&mut self) {
        drop_repeats(&mut self.files, 0);
        drop_repeats(&mut self.issues, 0);
        drop_repeats(&mut self.requests, 1);
    }
}

/// The hash may change between Rust versions. That is safe: digests are compared only within
/// one store, and a mismatch at worst makes a hook read a transcript again.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn push_newest(list: &mut Vec<Excerpt>, item: Excerpt, most: usize) {
    list.retain(|earlier| *earlier != item);
    if list.len() == most {
        list.remove(0);
    }
    list.push(item);
}

/// Keeps the last of equal items, except that the first `pinned` stay where they are.
fn drop_repeats(list: &mut Vec<Excerpt>, pinned: usize) {
    for item in list.split_off(pinned.min(list.len())) {
        if !list[..pinned].contains(&item) {
            push_newest(list, item, usize::MAX);
        }
    }
}
