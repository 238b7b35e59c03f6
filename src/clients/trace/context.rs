//! The size of the model's context, and the times that messages left it unannounced.

use serde::{Deserialize, Serialize};

use super::digest;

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
    /// Identifies the first message, which an undone turn leaves.
    first_message: Option<u64>,
    /// Identifies the last message, which an undone turn removes and a compaction keeps.
    last_message: Option<u64>,
    /// The size and the growth before a file was read again.
    #[serde(skip)]
    before_restart: Option<(u64, u64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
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
        // Sizes that are read a second time are no growth: only the last one counts.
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
        self.first_message.get_or_insert(digest(id));
        self.last_message = Some(digest(id));
    }

    pub(super) fn dropped(&mut self, ids: &[&str], is_repair: bool) {
        let is_compaction = std::mem::take(&mut self.has_summary) || !is_repair;
        let drops = |message| ids.iter().any(|id| Some(digest(id)) == message);
        let drops_last = drops(self.last_message);
        let drops_all = drops_last
            && self
                .first_message
                .take_if(|first| drops(Some(*first)))
                .is_some();
        let is_undo = drops_last && !(drops_all && ids.len() > 1 && is_compaction);
        if let Some(first) = ids.first().filter(|_| !is_undo) {
            self.loss = Some(Loss {
                id: digest(first),
                is_compaction,
            });
        }
    }
}
