//! Holds a warning back until an event whose reply the user sees.
//!
//! It has a file of its own, as a hook that ran out of time or got no lock cannot write the
//! session's state.

use crate::clients::{Client, HookReply, Payload};
use crate::error::Result;
use crate::model::SessionId;
use crate::ops::Project;
use crate::system::disk::{self, Durability};
use crate::text::digest;

fn file(session: &SessionId) -> String {
    format!("traces/{}.warning.json", digest(session.as_str()))
}

fn joined(earlier: Option<String>, line: Option<String>) -> Option<String> {
    match (earlier, line) {
        (Some(earlier), Some(line)) if !earlier.contains(&line) => {
            Some(format!("{earlier}. Also: {line}"))
        }
        (earlier, line) => earlier.or(line),
    }
}

impl Project {
    /// Keeps a masked line for the session's next reply that can carry it.
    pub(super) fn hold_warning(&self, line: String) -> Result<()> {
        let file = file(&self.session()?);
        let lines = joined(self.store.read(&file)?, Some(line));
        self.store.write(&file, &lines, Durability::Cache)
    }

    /// Adds a held warning to `reply`, or holds the reply's own if the user would not see it.
    pub(super) fn with_held_warning(
        &self,
        client: &dyn Client,
        payload: &Payload,
        mut reply: HookReply,
    ) -> HookReply {
        if client.shows_notice_at(payload.moment) {
            if !payload.is_subagent {
                reply.notice = joined(self.take_warning(), reply.notice);
            }
        } else if let Some(line) = reply.notice.clone() {
            // If the store is what failed, the next hook fails too, and says so itself.
            let _ = self.hold_warning(line);
        }
        reply
    }

    fn take_warning(&self) -> Option<String> {
        let file = file(&self.session().ok()?);
        let line = self.store.read(&file).ok()??;
        // One that cannot be removed would be shown at every event.
        disk::remove(&self.store.path(&file)).ok()?;
        Some(line)
    }
}
