//! Looks into JSON Lines records cheaply.
//!
//! Most of a transcript's bytes are tool output that the trace ignores. A quote
//! inside a JSON string is always escaped, so a plain search for a quoted word finds
//! only real keys and values, and rules most lines out without parsing them.

use std::borrow::Cow;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

/// A search that is prepared once, since preparing it costs more than running it on a line.
pub type Needle = &'static Finder<'static>;

macro_rules! needle {
    ($text:expr) => {{
        use {memchr::memmem::Finder, std::sync::LazyLock};
        static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new($text));
        &*FINDER
    }};
}

/// The needle for a whole key or string value.
macro_rules! quoted {
    ($word:literal) => {
        $crate::clients::transcript::json::needle!(concat!('"', $word, '"'))
    };
}

pub(in crate::clients) use {needle, quoted};

/// A JSON string, borrowed unless it has escapes.
#[derive(Debug, Default, Deserialize)]
pub struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Str<'_> {
    fn as_ref(&self) -> &str {
        self
    }
}

pub fn has(line: &[u8], needle: Needle) -> bool {
    needle.find(line).is_some()
}

/// Returns the start of `line`, where a record says what it is.
pub fn head(line: &[u8]) -> &[u8] {
    &line[..line.len().min(400)]
}

/// Returns what follows each occurrence of `key` and its colon.
fn after_each_key(line: &[u8], key: Needle) -> impl Iterator<Item = &[u8]> {
    key.find_iter(line).filter_map(move |at| {
        let rest = line[at + key.needle().len()..].trim_ascii_start();
        Some(rest.strip_prefix(b":")?.trim_ascii_start())
    })
}

pub fn after_key(line: &[u8], key: Needle) -> Option<&[u8]> {
    after_each_key(line, key).next()
}

/// Whether any occurrence of `key` is `true`.
pub fn is_true(line: &[u8], key: Needle) -> bool {
    after_each_key(line, key).any(|rest| rest.starts_with(b"true"))
}

/// Parses the value of the first occurrence of `key`, and nothing else.
pub fn field<'a, T: Deserialize<'a>>(line: &'a [u8], key: Needle) -> Option<T> {
    value(after_key(line, key)?)
}

/// Parses the value that `bytes` start with.
pub fn value<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    T::deserialize(&mut serde_json::Deserializer::from_slice(bytes)).ok()
}

pub fn parse<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

/// Returns the text of content that is a string, or a list of parts with `text`.
pub fn text(content: &RawValue) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct TextPart<'a> {
        #[serde(borrow)]
        text: Option<Str<'a>>,
    }
    if content.get().starts_with('"') {
        return parse::<Str>(content).map(|text| text.0);
    }
    let parts: Vec<TextPart> = parse(content)?;
    let texts: Vec<&str> = parts
        .iter()
        .filter_map(|part| part.text.as_deref())
        .collect();
    (!texts.is_empty()).then(|| Cow::Owned(texts.join("\n")))
}

/// An item of a todo list, under any client's name for its text.
#[derive(Deserialize)]
pub struct TodoItem<'a> {
    #[serde(borrow, alias = "step", alias = "description")]
    content: Str<'a>,
    #[serde(borrow, default)]
    status: Str<'a>,
}

impl TodoItem<'_> {
    pub fn pair(&self) -> (&str, &str) {
        (&self.content, &self.status)
    }
}
