//! Everything that knows about agent clients: their hooks and their transcripts.

mod activity;
mod client;
pub mod hook;
pub mod install;
mod live;
mod memory;
mod payload;
mod reply;
mod trace;
mod transcript;

pub use activity::Activity;
pub use client::{Client, HookEvent, Profile, Scope};
pub use live::LiveSessions;
pub use memory::{automatic_lists, created_issues};
pub use payload::{Moment, Payload};
pub use reply::HookReply;

#[cfg(fuzzing)]
pub mod fuzzed {
    pub use super::trace::{Cleaner, Trace};
    pub use super::transcript::read_line;
}
