//! Checkpoints as text: comments, an issue's body, state files and the text of a recall.
//!
//! Everything here takes values and returns values.

mod blocks;
pub mod body;
pub mod escape;
mod event;
mod fit;
pub mod folded;
pub mod input;
mod parse;
pub mod plan;
mod post;
pub mod recall;
mod render;
mod restore;
pub mod search;
mod skeleton;
pub mod state;
pub mod ticket;

pub use event::event_comment;
pub use fit::MAX_COMMENT;
pub use parse::{Parsed, parse, read_items};
pub use post::{add_to_thread, checkpoint_of, is_all_automatic, is_cut_short, thread_of};
pub use render::{Templates, resume_command};
pub use restore::restore;
