//! The text of a recall, within a budget of tokens.

mod budget;
mod ranked;
mod text;
mod tokens;

pub use budget::{Block, Budget, fit};
pub use ranked::{RankedLine, RankedList, fit_ranked};
pub use text::{Briefing, comment_block, outgrown, quotes};
pub use tokens::estimate_tokens;
