//! The trait that each agent client implements.

use std::fmt;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::client_settings::{ClientSettings, RegisteredHook};
use super::install::{Diagnosis, ExtraFile};
use super::payload::{Moment, Payload, PayloadFields};
use super::profile::{InstallScope, Profile};
use super::reply::HookReply;
use super::transcript::EventSink;
use crate::system::env::Env;

/// A coding agent that can run our hooks.
///
/// An implementation only translates to and from the client's formats. It does no I/O,
/// and must not panic, whatever a payload or a record holds.
pub trait Client: fmt::Debug + Sync {
    /// Returns the client's names, folders, events and limits.
    fn profile(&self) -> &'static Profile;

    /// Whether this client sent the payload. Only a client that also runs the hooks which were
    /// installed for other clients needs to implement this.
    ///
    /// Variables alone prove nothing, as a client may have been started from another's shell.
    fn has_sent(&self, _fields: &PayloadFields, _env: &Env) -> bool {
        false
    }

    /// Interprets the JSON object that the client sent to a hook.
    ///
    /// A field that is missing or has the wrong type counts as absent. An unknown event is
    /// `Moment::Other`, and an unnamed one is `Moment::Unsure`. [`Payload::common`] reads
    /// the fields that clients share.
    fn read_payload(&self, fields: PayloadFields) -> Payload;

    /// Returns the JSON that answers `payload`, or `None` if the hook should print nothing.
    ///
    /// Clients silently ignore a reply of the wrong shape. [`HookReply::common_json`]
    /// writes the shape that they share.
    fn write_reply(&self, reply: &HookReply, payload: &Payload) -> Option<Value>;

    /// Returns a line of JSON that shows `notice` to the user, for a client that wants notices on
    /// a separate line from the reply.
    fn write_notice(&self, _notice: &str) -> Option<Value> {
        None
    }

    /// Returns where a session's transcript is, for a client whose events do not all name it.
    fn transcript_of(&self, _session: &str, _env: &Env) -> Option<PathBuf> {
        None
    }

    /// Gives `sink` the events in one line of the client's transcript, or in one of
    /// [`Payload::records`].
    ///
    /// A record that is unknown or damaged is skipped. This runs on every line of a large
    /// file, so it should decode only the values that it needs; see `transcript::json`.
    fn read_record(&self, record: &[u8], sink: EventSink<'_>);

    /// Returns the files that `init` installs besides the settings and the skills.
    fn extra_files(&self, _scope: InstallScope<'_>) -> Vec<ExtraFile> {
        Vec::new()
    }

    /// Returns what the client's settings need in order to start `program` as an MCP server.
    fn mcp_entry(&self, program: &str) -> Value {
        json!({"command": program, "args": ["mcp"]})
    }

    /// Whether a notice in the reply at `moment` reaches the user, and nobody else.
    fn shows_notice_at(&self, moment: Moment) -> bool {
        moment != Moment::End
    }

    /// Returns the size of the context at which the client compacts a window of this many tokens.
    fn compacts_at(&self, window: u64, _settings: &ClientSettings<'_>) -> u64 {
        window
    }

    /// Reports whatever in the client's settings keeps it from running our hooks. `hooks` lists
    /// them from both the user's and the project's settings, and is empty if a plugin provides them.
    fn obstacles(&self, settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis>;
}

/// Writes the client's name, as commands and stored files spell it.
impl fmt::Display for dyn Client + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.profile().name)
    }
}
