//! The text of a recall, within a budget of tokens.

mod budget;
mod text;
mod tokens;

pub use budget::{Block, Budget, fit};
pub use text::Briefing;
pub use tokens::estimate_tokens;
