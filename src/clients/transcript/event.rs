//! What a transcript says, in terms that no client owns.
//!
//! A client turns each record into these, and needs no memory of earlier records: the
//! trace pairs a result with its call. An event may be given twice, as clients repeat records.

/// Takes the events of a transcript, in order.
pub type EventSink<'s> = &'s mut dyn FnMut(TranscriptEvent<'_>);

#[derive(Clone, Copy)]
pub enum TranscriptEvent<'a> {
    /// A file is about to be read from its start. It may repeat what has been read before.
    Restart,
    Said(UserInput<'a>),
    /// The standing goal is reached, or the user cleared it.
    GoalCleared,
    TakenBack(Rewind<'a>),
    /// The user approved the newest `ProposePlan`, for a client that gives that call no result.
    PlanApproved,
    /// The model's own words to the user.
    Reply(&'a str),
    Call {
        id: &'a str,
        tool: ToolUse<'a>,
    },
    /// How the call with this id ended. The output is decoded only if it is asked for.
    Result {
        id: &'a str,
        end: CallEnd<'a>,
        output: &'a dyn Fn() -> String,
    },
    /// The whole todo list, as texts with the client's word for their status.
    Todos(&'a [(&'a str, &'a str)]),
    /// A todo item is added or changed.
    Todo {
        id: &'a str,
        text: Option<&'a str>,
        status: Option<&'a str>,
    },
    /// The size of the model's context at a request, in tokens.
    ContextSize(u64),
    /// The most tokens that the context can hold.
    ContextWindow(u64),
    /// What a compaction left in the context. Unless `is_whole`, there is more that we cannot read.
    Summary {
        text: &'a str,
        is_whole: bool,
    },
    /// The last message in the user's name was the client's summary, not a prompt. This adds
    /// nothing if that message was already emitted as a `Summary`.
    LastWasSummary,
    /// A message with this id, for a client that announces no compaction.
    Message(&'a str),
    /// A client that announces no compaction dropped these messages from the context. `is_repair`
    /// says that it rewrote others in the same step.
    Dropped {
        ids: &'a [&'a str],
        is_repair: bool,
    },
}

/// The user's own words, without any text that a client wrapped around them.
#[derive(Debug, Clone, Copy)]
pub struct UserInput<'a> {
    pub text: &'a str,
    pub route: Route<'a>,
    /// The message's id, if the client gives one.
    pub id: Option<&'a str>,
    /// The id of the record that it follows, in a transcript that is a tree. A second
    /// prompt after the same record replaces the first, and all that came after that.
    pub parent: Option<&'a str>,
    /// The number of its record, for a client that numbers records across a session's files.
    pub ordinal: Option<u64>,
}

impl<'a> UserInput<'a> {
    pub fn new(text: &'a str, route: Route<'a>) -> Self {
        Self {
            text,
            route,
            id: None,
            parent: None,
            ordinal: None,
        }
    }
}

/// How the user came to say something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route<'a> {
    /// A message that begins a turn. A slash command is given as `/name arguments`.
    Prompt,
    /// A message sent while the agent was at work. If it waited in a queue until the turn
    /// was over, it is given again as a `Prompt`, which replaces this one.
    MidTurn,
    /// Words typed when refusing the call with this id. It comes before that call's result.
    Refusal(&'a str),
    /// The answer to this question of the agent's.
    Answer(&'a str),
    /// The answer to the [`ToolUse::Ask`] with this id. After any other call, it is only a tool's
    /// output, and counts for nothing. It comes before that call's result.
    AnswerTo(&'a str),
    /// A standing goal.
    Goal,
    /// A plan that the user approved.
    Plan,
}

/// What the user took back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rewind<'a> {
    /// The message with this id, and all after it.
    From(&'a str),
    /// This many of the last turns.
    Turns(usize),
    /// All that was said with this ordinal or a higher one.
    FromOrdinal(u64),
    /// Only the mid-turn message with this text, which the agent never saw.
    Queued(&'a str),
}

/// A tool call that matters to the trace. A relative path starts at the client's folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolUse<'a> {
    Shell {
        script: &'a str,
        folder: Option<&'a str>,
    },
    /// Waits for more from the shell command that was left running as this process.
    Poll(&'a str),
    Read(&'a str),
    Edit(&'a [&'a str]),
    /// Asks the user to approve this plan, which is empty if only the result has its text. The
    /// call succeeds if they approve.
    ProposePlan(&'a str),
    /// Opens an issue, whose address is in the output.
    CreateIssue,
    /// Asks the user this question, for a client whose result does not repeat it.
    Ask(&'a str),
    /// Saves or recalls a checkpoint, through our MCP server.
    Checkpoint,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallEnd<'a> {
    Succeeded,
    /// It ran and failed, with this exit code if the client gives one.
    Failed(Option<i64>),
    /// It has not ended: it goes on as this process, or in the background.
    Running(&'a str),
    /// The user or the client refused, cancelled or interrupted it.
    Stopped,
}

impl CallEnd<'_> {
    pub fn of_exit_code(code: i64) -> Self {
        if code == 0 {
            Self::Succeeded
        } else {
            Self::Failed(Some(code))
        }
    }
}
