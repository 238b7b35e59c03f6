//! What hooks do at each moment of a session, and what they remember between runs.

mod activity;
pub mod hook;
mod live;
mod memory;

pub use activity::Activity;
pub use live::LiveSessions;
pub use memory::{automatic_lists, created_issues};
