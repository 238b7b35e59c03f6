//! A piece of transcript text on its way into the store.
//!
//! Masking is too slow to run on everything read, and cutting text first could split a
//! secret so that it no longer looks like one. So an excerpt starts raw, with a wide window
//! at each end, and only those still kept when the reading stops are masked, then cut.

use serde::{Deserialize, Serialize, Serializer};

use super::output::without_colours;
use super::{Cleaner, answer};
use crate::text::{clip_middle, one_line};

/// Wider than either end of the longest excerpt plus the longest secret, a private key.
const WINDOW: usize = 12 * 1024;
const MAX_PATH: usize = 400;

/// Transcript text that cannot be stored until it is sealed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Excerpt {
    text: String,
    is_raw: bool,
    /// While it is raw: the question that it answers, which may show it to be a secret.
    question: Option<String>,
}

impl Excerpt {
    pub fn new(text: &str) -> Self {
        Self::with_window(text, WINDOW)
    }

    pub fn answering(question: &str, text: &str) -> Self {
        Self {
            question: Some(question.to_owned()),
            ..Self::new(text)
        }
    }

    pub fn with_window(text: &str, window: usize) -> Self {
        let text = text.trim();
        if text.len() <= 2 * window {
            return Self {
                text: text.to_owned(),
                is_raw: true,
                question: None,
            };
        }
        // A word that a window's edge splits may be half of a secret, which masking would miss.
        // Collapsing white space can later bring that edge into the stored text, so drop the word.
        let start = &text[..text.floor_char_boundary(window)];
        let start = start
            .rsplit_once(char::is_whitespace)
            .map_or(start, |(whole, _)| whole);
        let end = &text[text.ceil_char_boundary(text.len() - window)..];
        let end = end
            .split_once(char::is_whitespace)
            .map_or(end, |(_, whole)| whole);
        Self {
            text: format!("{start} … {end}"),
            is_raw: true,
            question: None,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Masks raw text, then cuts it to one line of `most` characters that keeps both ends.
    pub fn seal(&mut self, most: usize, cleaner: &dyn Cleaner) {
        self.seal_as(most, cleaner, one_line);
    }

    /// Like [`Self::seal`], but keeps the line breaks.
    pub fn seal_lines(&mut self, most: usize, cleaner: &dyn Cleaner) {
        self.seal_as(most, cleaner, str::to_owned);
    }

    /// Like [`Self::seal`], but keeps only the part that `pick` finds in the masked text.
    pub fn seal_part(&mut self, most: usize, cleaner: &dyn Cleaner, pick: impl Fn(&str) -> String) {
        self.seal_as(most, cleaner, |masked| one_line(&pick(masked)));
    }

    fn seal_as(&mut self, most: usize, cleaner: &dyn Cleaner, shape: impl Fn(&str) -> String) {
        if std::mem::take(&mut self.is_raw) {
            let mut masked = cleaner.text(&without_colours(&self.text));
            if let Some(question) = self.question.take() {
                masked = answer::mask(&masked, &question, cleaner);
            }
            self.text = shape(&masked);
        }
        if self.text.len() > most {
            self.text = clip_middle(&self.text, most).into_owned();
        }
    }

    /// Makes a raw path start at the work tree's root. One outside the work tree becomes empty.
    pub fn seal_path(&mut self, cleaner: &dyn Cleaner) {
        if self.is_raw {
            self.text = cleaner.path(&self.text).unwrap_or_default();
        }
        self.seal(MAX_PATH, cleaner);
    }

    /// Like [`Self::seal_path`], but a folder outside the work tree stays. The root becomes empty.
    pub fn seal_folder(&mut self, cleaner: &dyn Cleaner) {
        if self.is_raw
            && !self.text.is_empty()
            && let Some(inside) = cleaner.path(&self.text)
        {
            self.text = inside;
        }
        self.seal(MAX_PATH, cleaner);
    }
}

impl From<String> for Excerpt {
    fn from(text: String) -> Self {
        Self {
            text,
            is_raw: false,
            question: None,
        }
    }
}

impl Serialize for Excerpt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_raw {
            return Err(serde::ser::Error::custom("transcript text was not masked"));
        }
        serializer.serialize_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::trace::testing::InRepo;

    #[test]
    fn a_secret_across_a_cut_is_masked_whole() {
        let mut excerpt =
            Excerpt::new("log in with hunter2 and then a long way round to hunter2 again");
        excerpt.seal(30, &InRepo);
        assert_eq!(excerpt.as_str(), "log in with *** and … again");
    }

    #[test]
    fn raw_text_cannot_be_stored() {
        assert!(serde_json::to_string(&Excerpt::new("raw")).is_err());
    }
}
