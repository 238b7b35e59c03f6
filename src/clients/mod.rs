//! The agent clients: their hook payloads and replies, transcripts and settings.
//!
//! All that is particular to one client is in its folder, behind [`Client`]. The other
//! modules hold what the clients share, and name none of them.

mod client;
mod client_settings;
pub mod install;
mod payload;
mod profile;
mod reply;
pub mod trace;
pub mod transcript;

pub use client::Client;
pub use client_settings::{ClientSettings, RegisteredHook};
pub use payload::{Moment, Payload, StartReason};
pub use profile::{AfterCompaction, InstallScope};
pub use reply::HookReply;

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;

/// Every supported client, in the order in which help and reports list them.
pub static ALL: &[&dyn Client] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &copilot::Copilot,
    &opencode::OpenCode,
    &cursor::CursorAgent,
];

/// Returns the client with exactly this name.
pub fn find(name: &str) -> Option<&'static dyn Client> {
    let mut clients = ALL.iter().copied();
    clients.find(|client| client.profile().name == name)
}

pub fn names() -> Vec<&'static str> {
    ALL.iter().map(|client| client.profile().name).collect()
}

/// Returns the name of each client's folder in a project.
pub fn folders() -> Vec<&'static str> {
    ALL.iter().map(|client| client.profile().folder).collect()
}

/// Returns the path, in a project, of the file that registers each client's hooks.
pub fn hook_files() -> Vec<String> {
    let profiles = ALL.iter().map(|client| client.profile());
    profiles
        .map(|profile| format!("{}/{}", profile.folder, profile.settings))
        .collect()
}
