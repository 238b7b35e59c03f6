//! What a compaction left in the model's context.

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::{Cleaner, Kept, Stamp};

/// About four times the length of a client's usual summary.
const MAX_LENGTH: usize = 100_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    text: Excerpt,
    /// If not, the context holds more, which we cannot read.
    pub is_whole: bool,
    /// When the compaction happened. All that came later is still in the context.
    pub at: Stamp,
}

impl Summary {
    pub fn new(text: &str, is_whole: bool, at: Stamp) -> Self {
        Self {
            text: Excerpt::with_window(text, MAX_LENGTH),
            is_whole,
            at,
        }
    }

    pub fn seal(&mut self, cleaner: &dyn Cleaner) {
        self.text.seal_lines(MAX_LENGTH, cleaner);
    }

    pub fn kept(&self) -> Kept {
        Kept::new(self.text.as_str(), self.at)
    }
}
