//! Reads the value that a separator points to: a string, a call around one, or a bare word.

use std::ops::Range;

use super::judge::{self, Certainty};
use super::name::NameClass;
use super::{prefix_length, words};

/// A bare value is judged by this many bytes, which keeps the scan linear.
const JUDGED: usize = 80;

/// Calls that only convert their argument. Any other may be looking a secret up by its name.
const CONVERSIONS: &str = "Borrowed byte from new Secret SecretStr SecretString Some String";

/// Where a value may start, and how surely it is data.
#[derive(Clone, Copy)]
pub struct Slot {
    pub start: usize,
    /// For a value without quotes. `None` if that could only be code.
    bare: Option<Certainty>,
    quoted: Certainty,
}

impl Slot {
    pub fn new(start: usize, bare: Certainty, quoted: Certainty) -> Self {
        let bare = Some(bare);
        Self {
            start,
            bare,
            quoted,
        }
    }

    /// A place in code, where only a string is data.
    pub fn string(start: usize, quoted: Certainty) -> Self {
        Self {
            start,
            bare: None,
            quoted,
        }
    }
}

/// Returns the value in `slot`, if it is a secret.
pub fn secret_in(text: &str, slot: Slot, class: NameClass) -> Option<Range<usize>> {
    let rest = &text[slot.start..];
    let found = if let Some(string) = string_at(rest) {
        // Backticks hold code as often as they hold data.
        if rest.starts_with('`') {
            let certainty = slot.quoted.min(Certainty::Likely);
            let value = &rest[string.clone()];
            (!value.contains(' ') && judge::is_bare_secret(value, class, certainty))
                .then_some(string)
        } else {
            secret_string(rest, string, class, slot.quoted)
        }
    } else if let Some((string, certainty)) = wrapped_string(rest) {
        secret_string(rest, string, class, slot.quoted.min(certainty))
    } else {
        secret_word(rest, class, slot.bare?)
    }?;
    Some(slot.start + found.start..slot.start + found.end)
}

/// Whether `text` opens with a string that is the key of a map.
pub fn is_key(text: &str) -> bool {
    string_at(text).is_some_and(|string| {
        let after = text[string.end..].trim_start_matches(['"', '\'', '\\']);
        after.starts_with(':')
    })
}

/// Judges `string`. In `auth("user", "password")`, it judges the string after it instead.
fn secret_string(
    text: &str,
    string: Range<usize>,
    class: NameClass,
    certainty: Certainty,
) -> Option<Range<usize>> {
    if matches!(class, NameClass::Token | NameClass::MaybePassword)
        && let Some(password) = last_argument(text, string.end)
        && judge::is_quoted_secret(
            &text[password.clone()],
            NameClass::Password,
            Certainty::Possible,
        )
        && !judge::is_quoted_secret(&text[string.clone()], class, certainty)
    {
        return Some(password);
    }
    judge::is_quoted_secret(&text[string.clone()], class, certainty).then_some(string)
}

/// Returns the string that ends a call, if it follows the string that closes at `end`.
fn last_argument(text: &str, end: usize) -> Option<Range<usize>> {
    let rest = text.get(end + 1..)?.strip_prefix(',')?;
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let (start, string) = (text.len() - rest.len(), string_at(rest)?);
    let is_last = rest.get(string.end + 1..)?.starts_with(')');
    is_last.then_some(start + string.start..start + string.end)
}

/// Returns the inside of the string that opens `text` and closes on its line.
fn string_at(text: &str) -> Option<Range<usize>> {
    let prefix = ["r#\"", "b\"", "b'", "r\"", "r'", "u\"", "u'", "@\"", "L\""]
        .into_iter()
        .find(|prefix| text.starts_with(prefix))
        .map_or(0, |prefix| prefix.len() - 1);
    let quote = ["\"\"\"", "'''", "\\\"", "\"", "'", "`"]
        .into_iter()
        .find(|quote| text[prefix..].starts_with(quote))?;
    let closing = if text.starts_with("r#") { "\"#" } else { quote };
    let (bytes, start) = (text.as_bytes(), prefix + quote.len());
    let mut at = start;
    while !bytes.get(at..)?.starts_with(closing.as_bytes()) {
        match bytes.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    Some(start..at)
}

/// Finds the string in `String::from("…")`, `new Secret("…")` or `[]byte("…")`.
fn wrapped_string(text: &str) -> Option<(Range<usize>, Certainty)> {
    let near = &text[..text.floor_char_boundary(JUDGED)];
    let mut rest = near.trim_start_matches("new ");
    let mut certainty = Certainty::Sure;
    loop {
        let (callee, after) = rest.split_at(prefix_length(rest, |c| {
            words::is_identifier(c) || ".:[]<>".contains(c)
        }));
        rest = after.strip_prefix('(')?;
        if !words::listed(CONVERSIONS, callee.rsplit(['.', ':', ']']).next()?) {
            certainty = Certainty::Possible;
        }
        let start = near.len() - rest.len();
        if let Some(string) = string_at(&text[start..]) {
            return Some((start + string.start..start + string.end, certainty));
        }
    }
}

fn secret_word(text: &str, class: NameClass, certainty: Certainty) -> Option<Range<usize>> {
    // The word may be in bold, or in a string that was cut off.
    let rest = ["**", "\"", "'"]
        .into_iter()
        .find_map(|opening| text.strip_prefix(opening))
        .unwrap_or(text);
    let near = &rest[..rest.floor_char_boundary(JUDGED)];
    let word = &near[..word_length(near)];
    let is_secret = !judge::is_syntax(word.trim_end_matches(['.', ',', ';']))
        && judge::is_bare_secret(without_punctuation(word), class, certainty);
    let start = text.len() - rest.len();
    is_secret.then(|| start..start + without_punctuation(&rest[..word_length(rest)]).len())
}

fn without_punctuation(word: &str) -> &str {
    let word = word.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '\\', '|']);
    word.strip_suffix("**").unwrap_or(word)
}

/// Measures a bare word. A password may hold punctuation, so that ends it only where something
/// else clearly starts.
fn word_length(text: &str) -> usize {
    let ends_at = |&(at, c): &(usize, char)| match c {
        '"' | '\'' | '`' => true,
        ';' | '&' | ',' => starts_setting(&text[at + 1..]),
        '<' => text[at..].starts_with("</"),
        ']' => text[at..].starts_with("]]>") || text[at..].starts_with("](http"),
        '\\' => text[at..].starts_with("\\n"),
        // Dashes, ellipses and scripts that put no blanks between words lie above this point.
        _ => c.is_whitespace() || c >= '\u{2000}',
    };
    text.char_indices()
        .find(ends_at)
        .map_or(text.len(), |(at, _)| at)
}

/// Whether `text` starts with the next `name=` of a query or a connection string.
pub fn starts_setting(text: &str) -> bool {
    let name = prefix_length(text, |c| c.is_ascii_alphabetic() || "_- ".contains(c));
    text[..name].ends_with(char::is_alphabetic) && text[name..].starts_with('=')
}
