//! What hooks remember about one session between runs.
//!
//! All of it can be read from the transcript again, so it is written without waiting
//! for the disk, and only when it has changed.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::health::TranscriptHealth;
use super::reminder::ContextWindow;
use crate::clients::trace::{Trace, TraceVersion1};
use crate::clients::transcript::TranscriptProgress;
use crate::error::Result;
use crate::model::SessionId;
use crate::ops::killed::ClientProcess;
use crate::store::Store;
use crate::system::disk::Durability;
use crate::text::digest;

/// A first request of at least this many bytes is too long for two conversations to share by
/// chance.
const MIN_DISTINCTIVE_REQUEST: usize = 40;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HookState {
    /// The name of the client that sent the last event.
    pub client: Option<String>,
    /// The ids of the last events and their times, where several of our hooks may be sent each.
    pub events: Vec<(u64, Timestamp)>,
    /// Digests of the ids of the last calls to our MCP server that the client announced.
    pub calls: Vec<String>,
    #[serde(rename = "trace_2")]
    pub trace: Trace,
    /// The trace as the first release stored it. Loading moves it into `trace`.
    #[serde(rename = "trace", skip_serializing)]
    old_trace: Option<TraceVersion1>,
    pub progress: TranscriptProgress,
    /// A digest of git's state when the session began.
    pub git_at_start: Option<u64>,
    /// Digests of the checkpoint's lines that the model's context holds.
    pub in_context: BTreeSet<u64>,
    /// Whether its last event announced a compaction.
    pub is_compacting: bool,
    pub restore_due: RestoreDue,
    /// How the first release stored `RestoreDue::All`. Loading moves it into `restore_due`.
    #[serde(skip_serializing)]
    is_compacted: bool,
    /// What was injected last and when, unless another event has come since.
    pub last_injection: Option<(u64, Timestamp)>,
    pub reminder: Reminder,
    pub window: ContextWindow,
    pub health: TranscriptHealth,
    /// After a delivery has timed out, the end-of-turn hook tries no other until this time.
    pub quiet_until: Option<Timestamp>,
    /// When a hook last looked at the issue for news.
    pub last_poll: Option<Timestamp>,
    /// A digest of the last failure that the user was told of, and when.
    pub last_notice: Option<(u64, Timestamp)>,
    pub process: ClientProcess,
}

/// What the model has not been given yet since the last compaction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RestoreDue {
    #[default]
    Nothing,
    /// The notes, and what the summary lost.
    All,
    /// Only what the summary lost, which has to wait until the summary can be read.
    Trace,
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
        let state: Option<Self> = store.read(&file(session))?;
        Ok(state.map(|mut state| {
            state.trace = state.old_trace.take().map_or(state.trace, Trace::from);
            if std::mem::take(&mut state.is_compacted) {
                state.restore_due = RestoreDue::All;
            }
            state
        }))
    }

    /// Whether hooks keep this session's state in `store`.
    pub fn exists(store: &Store, session: &SessionId) -> bool {
        store.path(&file(session)).exists()
    }

    pub fn transcript_match(&self, other: &Self) -> TranscriptMatch {
        if self.progress.shares_a_file_with(&other.progress) {
            return TranscriptMatch::Same;
        }
        match self.trace.first_request().zip(other.trace.first_request()) {
            None => TranscriptMatch::Unknown,
            Some((ours, theirs)) if ours != theirs => TranscriptMatch::Different,
            Some((request, _)) if request.len() < MIN_DISTINCTIVE_REQUEST => TranscriptMatch::Alike,
            Some(_) => TranscriptMatch::Same,
        }
    }

    pub fn store(&self, store: &Store, session: &SessionId) -> Result<()> {
        store.write(&file(session), self, Durability::Cache)
    }
}
