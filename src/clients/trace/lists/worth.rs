//! The trace's lists, and how much the agent would miss each kind of line.

use crate::format::recall::{RankedLine, RankedList};

/// The JSON heading of the requests. The first of them gets one of its own there.
pub const LATER_REQUESTS: &str = "User's later requests";

/// In the order in which they are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum List {
    Goal,
    Plan,
    EarlierRequests,
    LatestRequest,
    Todos,
    Failures,
    Commands,
    EditedFiles,
    MissingFiles,
    ReadFiles,
    Issues,
    Reply,
}

impl List {
    pub fn with(self, lines: Vec<RankedLine>) -> RankedList {
        let (title, heading) = match self {
            Self::Goal => ("Goal", "Goal"),
            Self::Plan => ("Approved plan", "Plan"),
            Self::EarlierRequests => (
                "Earlier requests, oldest first; history, do not redo",
                LATER_REQUESTS,
            ),
            Self::LatestRequest => ("Latest request", LATER_REQUESTS),
            Self::Todos => ("Todo list", "Todo list"),
            Self::Failures => ("Failing now", "Last failing command"),
            Self::Commands => ("Commands, and how each last ended", "Commands"),
            Self::EditedFiles => ("Edited files, newest first", "Edited files"),
            Self::MissingFiles => ("Edited files that are not here now", "Missing files"),
            Self::ReadFiles => ("Files read, newest first", "Files read"),
            Self::Issues => ("Created issues", "Created issues"),
            Self::Reply => ("Last reply", "Last reply"),
        };
        RankedList {
            title,
            heading,
            lines,
        }
    }
}

/// A kind of line: a row of the table below.
#[derive(Debug, Clone, Copy)]
pub struct LineKind {
    list: List,
    /// From 0 to 100. A budget drops the lowest first, and 0 is shown only if there is no budget.
    worth: u32,
    /// How much more room than another line it may take.
    width: usize,
    /// What to call such a line when the user is told what a restore held.
    noun: &'static str,
}

const fn row(list: List, worth: u32, width: usize, noun: &'static str) -> LineKind {
    LineKind {
        list,
        worth,
        width,
        noun,
    }
}

#[rustfmt::skip]
impl LineKind {
    // The columns: list, worth, width, noun.
    pub const LATEST_REQUEST: Self   = row(List::LatestRequest,   95, 10, "request");
    pub const FAILURE: Self          = row(List::Failures,        92,  6, "failure");
    pub const GOAL: Self             = row(List::Goal,            90, 12, "request");
    pub const PLAN: Self             = row(List::Plan,            90, 12, "plan");
    pub const ACTIVE_TODO: Self      = row(List::Todos,           88,  4, "todo item");
    pub const OPEN_TODO: Self        = row(List::Todos,           87,  4, "todo item");
    pub const DECISION: Self         = row(List::EarlierRequests, 85,  3, "answer");
    pub const FIRST_REQUEST: Self    = row(List::EarlierRequests, 80,  3, "request");
    pub const REPEATED_COMMAND: Self = row(List::Commands,        79,  4, "command");
    pub const RECENT_EDIT: Self      = row(List::EditedFiles,     78,  4, "file");
    pub const RECENT_REQUEST: Self   = row(List::EarlierRequests, 76,  3, "request");
    pub const RECENT_READ: Self      = row(List::ReadFiles,       74,  4, "file");
    pub const REPLY: Self            = row(List::Reply,           72,  5, "reply");
    pub const OLD_PLAN: Self         = row(List::Plan,            70,  1, "plan");
    pub const ISSUE: Self            = row(List::Issues,          70,  4, "issue");
    pub const OLD_ORDER: Self        = row(List::EarlierRequests, 68,  2, "request");
    pub const COMMAND: Self          = row(List::Commands,        66,  4, "command");
    pub const OLD_EDIT: Self         = row(List::EditedFiles,     64,  4, "file");
    pub const MISSING_FILE: Self     = row(List::MissingFiles,    64,  4, "file");
    pub const NARROW_COMMAND: Self   = row(List::Commands,        62,  4, "command");
    pub const OLDER_READ: Self       = row(List::ReadFiles,       58,  4, "file");
    pub const OLD_REQUEST: Self      = row(List::EarlierRequests, 55,  1, "request");
    pub const DONE_TODO: Self        = row(List::Todos,           52,  4, "todo item");
    pub const OLDEST_READ: Self      = row(List::ReadFiles,        0,  4, "file");
}

impl LineKind {
    pub fn called(self, noun: &'static str) -> Self {
        Self { noun, ..self }
    }

    /// Returns a line of this kind. Among those, the one with the lower `place` is worth more.
    pub fn line(self, place: usize, text: impl Into<String>, remark: impl Into<String>) -> Line {
        let line = RankedLine {
            text: text.into(),
            remark: remark.into(),
            noun: self.noun,
            worth: (self.worth * 1_000).saturating_sub(place.min(999) as u32),
            weight: self.width,
        };
        (self.list, line)
    }
}

/// A line, and the list that it belongs in.
pub type Line = (List, RankedLine);
