//! What a compaction left in the model's context, and whether that holds a given fact.

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::{Cleaner, Stamp};

/// A client's summary is a quarter of this.
const MAX_LENGTH: usize = 100_000;
/// A summary that has this many of a text's first words is quoting it.
const OPENING_WORDS: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    text: Excerpt,
    /// If not, the context holds more, which we cannot read.
    pub is_whole: bool,
    /// What came later is still in the context.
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
        self.text.seal(MAX_LENGTH, cleaner);
    }

    pub fn kept(&self) -> Kept {
        Kept {
            words: plain(self.text.as_str()),
            since: self.at,
        }
    }
}

/// Answers whether the model can still see something. The default has kept nothing.
#[derive(Debug)]
pub struct Kept {
    words: String,
    since: Stamp,
}

impl Default for Kept {
    fn default() -> Self {
        Self {
            words: String::new(),
            since: Stamp::NEVER,
        }
    }
}

impl Kept {
    /// Whether something that happened `at` came after the compaction.
    pub fn is_recent(&self, at: Stamp) -> bool {
        at > self.since
    }

    /// Whether the summary has `text` as whole words: `make test` is not in `make test:all`.
    pub fn has(&self, text: &str) -> bool {
        let text = plain(text);
        let goes_on = |rest: &str| {
            let rest = rest.strip_prefix(['.', ':', '-']).unwrap_or(rest);
            rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        };
        let is_whole = |(at, _): (usize, &str)| {
            let starts_inside =
                self.words[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
            let ends_in_a_word = text.ends_with(|c: char| c.is_ascii_alphanumeric());
            !(starts_inside || (ends_in_a_word && goes_on(&self.words[at + text.len()..])))
        };
        !text.is_empty() && self.words.match_indices(&text).any(is_whole)
    }

    /// Whether the summary quotes the start of `text`.
    pub fn has_opening(&self, text: &str) -> bool {
        let words: Vec<_> = text.split_whitespace().take(OPENING_WORDS).collect();
        self.has(words.join(" ").trim_end_matches(['.', '?', '!', ',']))
    }

    /// Whether the summary has most of the long words of `text`, as one that retells it does.
    pub fn retells(&self, text: &str) -> bool {
        let text = plain(text);
        let mut words: Vec<_> = text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| word.len() >= 5)
            .collect();
        words.sort_unstable();
        words.dedup();
        let found = words
            .iter()
            .filter(|word| self.words.contains(**word))
            .count();
        !words.is_empty() && found * 3 >= words.len() * 2
    }
}

/// Drops what differs when a text is quoted in markdown: letter case, quotes and emphasis.
fn plain(text: &str) -> String {
    let text = text.replace(['`', '*', '"', '\'', '\\'], "").to_lowercase();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_counts_as_kept_only_as_whole_words() {
        let text = "Ran `Make test:all`. Edited **src/lex_test.py**.";
        let kept = Summary::new(text, true, Stamp::default()).kept();
        assert!(kept.has("make test:all") && kept.has("lex_test.py"));
        assert!(!kept.has("make test") && !kept.has("test.py"));
    }
}
