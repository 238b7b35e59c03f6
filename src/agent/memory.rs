//! What hooks remember about one session between runs.
//!
//! All of it can be read from the transcript again, so it is written without waiting
//! for the disk, and only when it has changed.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::live::LiveSessions;
use crate::clients::trace::{Trace, Worth};
use crate::clients::transcript::TranscriptProgress;
use crate::error::Result;
use crate::format::escape;
use crate::format::recall::{Block, Briefing};
use crate::model::{Extra, IssueId, Recalled, SessionId};
use crate::store::Store;
use crate::system::disk::Durability;
use crate::text::digest;
use crate::tracker::Locator;

/// How many sessions a recall looks through, on each side of the one that saved.
const MAX_SESSIONS: usize = 4;
/// The bytes from which a request is too long for two conversations to begin with it by chance.
const TELLING_REQUEST: usize = 40;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HookState {
    pub trace: Trace,
    pub progress: TranscriptProgress,
    /// A digest of git's state when the session began.
    pub git_at_start: Option<u64>,
    /// Digests of the checkpoint's lines that the model's context holds.
    pub in_context: BTreeSet<u64>,
    /// Whether its last event announced a compaction.
    pub is_compacting: bool,
    /// Whether a compaction is waiting for its restore.
    pub is_compacted: bool,
    /// What was injected last and when, unless another event has come since.
    pub last_injection: Option<(u64, Timestamp)>,
    pub reminder: Reminder,
    /// Until when the end of a turn leaves a tracker alone that did not answer.
    pub quiet_until: Option<Timestamp>,
    /// A digest of the last failure that the user was told of, and when.
    pub last_notice: Option<(u64, Timestamp)>,
}

/// How far the context has grown since the session last saved.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reminder {
    pub saved: Option<Timestamp>,
    pub grown_then: u64,
    pub is_given: bool,
}

/// Whether two ids name one conversation, as far as their transcripts tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TranscriptMatch {
    Same,
    /// They begin with the same short request, such as "continue".
    Alike,
    Unknown,
    Different,
}

fn file(session: &SessionId) -> String {
    format!("traces/{}.json", digest(session.as_str()))
}

impl HookState {
    pub fn load(store: &Store, session: &SessionId) -> Result<Option<Self>> {
        store.read(&file(session))
    }

    pub fn transcript_match(&self, other: &Self) -> TranscriptMatch {
        if self.progress.shares_a_file_with(&other.progress) {
            return TranscriptMatch::Same;
        }
        match self.trace.first_request().zip(other.trace.first_request()) {
            None => TranscriptMatch::Unknown,
            Some((ours, theirs)) if ours != theirs => TranscriptMatch::Different,
            Some((request, _)) if request.len() < TELLING_REQUEST => TranscriptMatch::Alike,
            Some(_) => TranscriptMatch::Same,
        }
    }

    pub fn store(&self, store: &Store, session: &SessionId) -> Result<()> {
        store.write(&file(session), self, Durability::Cache)
    }
}

/// Returns a session's trace. A recall is still worth having without one.
fn trace_of(store: &Store, session: &SessionId) -> Trace {
    HookState::load(store, session)
        .ok()
        .flatten()
        .unwrap_or_default()
        .trace
}

/// Returns what this machine's transcripts show of the work on a recalled issue.
///
/// That is the trace of the session that wrote the checkpoint, after those that it took
/// over from, and before those that have recalled the issue and not saved to it yet.
pub fn automatic_lists(
    store: &Store,
    work_tree: &Path,
    recalled: &Recalled,
    reader: Option<&SessionId>,
) -> Vec<Block> {
    let record = |session: &SessionId| store.session(session).unwrap_or_default();
    let writer = SessionId::parse(&recalled.checkpoint.session);
    let roster = LiveSessions::load(store, work_tree).unwrap_or_default();
    // To its holder, another session that has merely looked at the issue is a stranger.
    let heirs = roster.recent().take(MAX_SESSIONS).filter(|&session| {
        let record = record(session);
        reader != writer.as_ref()
            && [record.held, record.recalled].contains(&Some(recalled.issue.clone()))
    });
    let forebears = std::iter::successors(writer.clone(), |session| record(session).follows);
    let mut newest_first: Vec<_> = forebears.take(MAX_SESSIONS).collect();
    let heirs: Vec<_> = heirs
        .filter(|&session| !newest_first.contains(session))
        .cloned()
        .collect();
    newest_first.splice(..0, heirs);
    let traces = newest_first
        .iter()
        .rev()
        .map(|session| trace_of(store, session));
    blocks(&traces.reduce(Trace::followed_by).unwrap_or_default())
}

/// Returns the issues that the trace shows were opened in the project that saves go to,
/// and that no save has named yet.
pub fn created_issues(store: &Store, locator: &Locator, session: &SessionId) -> Vec<IssueId> {
    let (trace, known) = (
        trace_of(store, session),
        store.session(session).unwrap_or_default().created,
    );
    let issues = trace
        .created_issues()
        .filter_map(|url| locator.resolve(url).ok());
    issues
        .filter(|at| locator.destination().is_ok_and(|place| place == at.place))
        .map(|at| at.id)
        .filter(|id| !known.contains(id))
        .collect()
}

/// Returns the trace as the lists of a recall.
pub fn blocks(trace: &Trace) -> Vec<Block> {
    let block = |list: crate::clients::trace::TraceList| {
        let worth = Briefing::AUTOMATIC_WORTH
            + match list.worth {
                Worth::Low => 0,
                Worth::Medium => 1,
                Worth::High => 2,
            };
        Block {
            remark: Some("automatic".to_owned()),
            oldest_first: list.oldest_first,
            ..Block::list(list.title, &list.lines, worth)
        }
    };
    trace.lists().into_iter().map(block).collect()
}

/// Returns the trace as a section of a comment, for `share.transcript`.
pub fn shared_section(trace: &Trace) -> Option<Extra> {
    let lines = trace.lists().into_iter().flat_map(|list| {
        list.lines.into_iter().map(move |line| {
            escape::item(&format!("{}: {line}", list.title))
                .trim_end()
                .to_owned()
        })
    });
    let body = lines.collect::<Vec<_>>().join("\n");
    (!body.is_empty()).then(|| Extra {
        heading: Extra::AUTOMATIC.to_owned(),
        body,
    })
}
