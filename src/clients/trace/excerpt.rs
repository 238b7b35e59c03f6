//! A piece of transcript text on its way into the store.
//!
//! Masking is too slow to run on everything read, and cutting text first could
//! split a secret so that it no longer looks like one. So an excerpt starts as a
//! wide raw window, and only those still kept at the end are masked, then cut.

use serde::{Deserialize, Serialize, Serializer};

use crate::text::{clip, one_line};

/// Wider than the longest excerpt plus the longest secret, a private key. A word that
/// its edge would split is left out, since folding blanks can bring the edge into view.
const WINDOW: usize = 12 * 1024;

/// Transcript text that cannot be stored until [`Excerpt::seal`] has masked it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Excerpt {
    text: String,
    raw: Option<Keep>,
}

/// The end of the text that matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Keep {
    Start,
    End,
}

impl Excerpt {
    pub fn start_of(text: &str) -> Self {
        let text = text.trim();
        let mut window = &text[..text.floor_char_boundary(WINDOW)];
        if window.len() < text.len() {
            window = window
                .rsplit_once(char::is_whitespace)
                .map_or(window, |(whole, _)| whole);
        }
        Self {
            text: window.to_owned(),
            raw: Some(Keep::Start),
        }
    }

    pub fn end_of(text: &str) -> Self {
        let text = text.trim();
        let from = text.ceil_char_boundary(text.len().saturating_sub(WINDOW));
        let mut window = &text[from..];
        if from > 0 {
            window = window
                .split_once(char::is_whitespace)
                .map_or(window, |(_, whole)| whole);
        }
        Self {
            text: window.to_owned(),
            raw: Some(Keep::End),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Masks raw text, then cuts it to one line of `most` characters.
    pub fn seal(&mut self, most: usize, mask: &dyn Fn(&str) -> String) {
        let Some(keep) = self.raw.take() else { return };
        let line = one_line(&mask(&self.text));
        let excess = line.chars().count().saturating_sub(most);
        self.text = match keep {
            Keep::End if excess > 0 => std::iter::once('…')
                .chain(line.chars().skip(excess + 1))
                .collect(),
            _ => clip(&line, most).into_owned(),
        };
    }
}

impl From<String> for Excerpt {
    fn from(text: String) -> Self {
        Self { text, raw: None }
    }
}

impl Serialize for Excerpt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.raw {
            None => serializer.serialize_str(&self.text),
            Some(_) => Err(serde::ser::Error::custom("transcript text was not masked")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_across_the_cut_is_masked_whole() {
        let mask = |text: &str| text.replace("open-sesame", "***");
        let mut start = Excerpt::start_of("use open-sesame to get in");
        let mut end = Excerpt::end_of("it refused\nopen-sesame twice");
        start.seal(10, &mask);
        end.seal(12, &mask);
        assert_eq!(
            [start.as_str(), end.as_str()],
            ["use *** t…", "…d *** twice"]
        );
    }

    #[test]
    fn raw_text_cannot_be_stored() {
        assert!(serde_json::to_string(&Excerpt::start_of("raw")).is_err());
    }
}
