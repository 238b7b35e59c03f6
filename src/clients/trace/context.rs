//! The size of the model's context, and the compactions of clients that run no hook for them.

use serde::{Deserialize, Serialize};

use crate::text::quick_hash;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContextLog {
    /// Its size at the last request.
    pub context_tokens: u64,
    /// All that it has grown by, across compactions.
    pub grown_tokens: u64,
    /// The most that it can hold, if the transcript says.
    pub window_tokens: Option<u64>,
    /// The last time that messages left it, for clients that announce no compaction.
    pub loss: Option<Loss>,
    /// Whether a summary has been written since then.
    has_summary: bool,
    /// Digests of the ids of the first and the last message. They tell a compaction from a turn
    /// that the user undid: see [`Self::dropped`].
    first_message: Option<u64>,
    last_message: Option<u64>,
    /// The size and the growth as they were when we began to read a transcript again from its start.
    #[serde(skip)]
    before_restart: Option<(u64, u64)>,
}

/// One removal of messages from the context.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// A digest of the first removed message's id, which tells this removal from the next.
    id: u64,
    /// If not, the client dropped messages for a reason of its own, as it may on resume.
    pub is_compaction: bool,
}

impl ContextLog {
    /// Clients report zero where they do not know the size.
    pub(super) fn resize(&mut self, tokens: u64) {
        if tokens == 0 {
            return;
        }
        // While a transcript is read a second time, its old sizes must not count as growth again.
        // So each is measured against the size from before that reading.
        let (size, grown) = self
            .before_restart
            .unwrap_or((self.context_tokens, self.grown_tokens));
        self.grown_tokens = grown.saturating_add(tokens.saturating_sub(size));
        self.context_tokens = tokens;
    }

    pub(super) fn restart(&mut self) {
        if self.context_tokens > 0 {
            self.before_restart = Some((self.context_tokens, self.grown_tokens));
        }
    }

    pub(super) fn end_reading(&mut self) {
        self.before_restart = None;
    }

    pub(super) fn summarise(&mut self) {
        self.has_summary = true;
    }

    /// Whether a client that announces no compaction is recording again the messages that it
    /// keeps. It does so between its summary and dropping the originals.
    pub(super) fn is_copying(&self) -> bool {
        self.has_summary && self.last_message.is_some()
    }

    pub(super) fn message(&mut self, id: &str) {
        self.first_message.get_or_insert(quick_hash(id));
        self.last_message = Some(quick_hash(id));
    }

    /// Records that the client removed messages, unless it did so because the user undid a turn.
    ///
    /// An undo removes the last message. A compaction keeps that one, or else removes them all.
    pub(super) fn dropped(&mut self, ids: &[&str], is_repair: bool) {
        let is_compaction = std::mem::take(&mut self.has_summary) || !is_repair;
        let drops = |message| ids.iter().any(|id| Some(quick_hash(id)) == message);
        let drops_last = drops(self.last_message);
        let drops_all = drops_last && drops(self.first_message);
        if drops_all {
            self.first_message = None;
        }
        let compacts_all = drops_all && ids.len() > 1 && is_compaction;
        let is_undo = drops_last && !compacts_all;
        if !is_undo && let Some(first) = ids.first() {
            self.loss = Some(Loss {
                id: quick_hash(first),
                is_compaction,
            });
        }
    }
}
