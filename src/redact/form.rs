//! Tells what a value looks like: a word, a name, a made-up password or a generated key.

use super::words::{self, listed};

/// What a value looks like, from the most ordinary to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueForm {
    /// Words with blanks between them.
    Phrase,
    /// One word: `swordfish`.
    Word,
    /// Joined words: `db_password`, `SecretStr`, `oauth2-proxy`.
    Name,
    /// No letters: `4096`, `12/12`.
    Number,
    /// Words with digits or symbols: `hunter22`, `Spring!Rain`.
    Mixed,
    /// No words to speak of: `9f8e7d6c5b`.
    Random,
}

/// Numbers that are part of technical words such as `base64` and `Ed25519`.
const TECHNICAL_NUMBERS: &str = "8 16 32 64 128 256 384 509 512 25519";

impl ValueForm {
    pub fn of(value: &str) -> Self {
        let symbols = ['!', '@', '#', '$', '%', '^', '&', '*', '+', '=', '~', '?'];
        let has_symbol = value.trim_end_matches(['!', '?']).contains(symbols);
        let mut parts = words::from_end(value);
        if value.contains(char::is_whitespace) {
            Self::Phrase
        } else if !value.contains(char::is_alphabetic) {
            Self::Number
        } else if is_random(value) {
            Self::Random
        } else if has_symbol || has_free_digits(value) {
            Self::Mixed
        } else if parts.nth(1).is_some() {
            Self::Name
        } else {
            Self::Word
        }
    }
}

/// Generated text changes often between digits, capitals and small letters, or has no vowels.
fn is_random(value: &str) -> bool {
    let length = value.bytes().filter(u8::is_ascii_alphanumeric).count();
    let runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    let changes = words::from_end(value).count() - runs.filter(|run| !run.is_empty()).count();
    let is_unpronounceable = |word: &str| {
        let mut consonants = word.split(|c: char| "aeiouyAEIOUY".contains(c) || c.is_ascii_digit());
        word.len() >= 20 || (word.len() >= 7 && consonants.any(|run| run.len() >= 7))
    };
    let is_word =
        |word: &&str| word.len() >= 3 && word[1..].contains(['a', 'e', 'i', 'o', 'u', 'y']);
    let in_words: usize = words::from_end(value).filter(is_word).map(str::len).sum();
    let is_choppy = changes >= 4 && changes * 4 >= length && in_words * 3 < length * 2;
    is_choppy || words::from_end(value).any(is_unpronounceable)
}

/// Whether `value` has digits that a programmer would not put in a name.
fn has_free_digits(value: &str) -> bool {
    let mut rest = value;
    while let Some((before, part)) = words::split_last(rest) {
        rest = before;
        if !part.starts_with(char::is_numeric) {
            continue;
        }
        let after = &value[before.len() + part.len()..];
        let ends_inner_word = after.starts_with(|c: char| c.is_uppercase() || "_-.:/".contains(c));
        // `v2`, `S3Client`, `OAuth2Token` and `arg1_name` are names.
        let word_before = words::from_end(before).next().unwrap_or_default();
        let is_version = part.len() == 1
            && (listed("v auth oauth", word_before)
                || after.starts_with('_')
                || (ends_inner_word && word_before.len() <= 2));
        let is_technical = listed(TECHNICAL_NUMBERS, part) && (ends_inner_word || part.len() > 2);
        if !is_version && !is_technical {
            return true;
        }
    }
    false
}

/// Whether `value` is unlike a word or a name in code.
pub fn is_unusual(value: &str) -> bool {
    use ValueForm::{Mixed, Number, Random};
    matches!(ValueForm::of(value), Number | Mixed | Random)
}
