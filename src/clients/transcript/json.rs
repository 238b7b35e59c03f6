//! Parses a record in one pass, and decodes only the values that a reader asks for.
//!
//! Most of a transcript's bytes are strings of tool output that nobody reads. The parser
//! notes where each value lies and skips over strings many bytes at a time, which a general
//! JSON library cannot do, because it checks every escape.

use std::borrow::Cow;

use memchr::memchr;

/// These limits bound the stack and the memory that one record can take.
const MAX_DEPTH: usize = 200;
const MAX_VALUES: usize = 1 << 20;

/// Calls `visit` with the object that `text` starts with, and with any that follow it:
/// a client that is killed may leave a record with no line end. Damage ends the reading.
pub fn each_object(text: &[u8], mut visit: impl FnMut(Json<'_>)) {
    let mut parser = JsonParser {
        text,
        at: 0,
        spans: Vec::with_capacity(80),
    };
    while u32::try_from(text.len()).is_ok()
        && parser.peek() == Some(b'{')
        && parser.value(0).is_some()
    {
        visit(Json {
            text,
            spans: &parser.spans,
        });
        parser.spans.clear();
    }
}

/// Where a value or a key lies in the text. The spans of what it holds come directly after it.
#[derive(Clone, Copy)]
struct ValueSpan {
    start: u32,
    end: u32,
    /// How many spans it takes up, with its own.
    count: u32,
}

/// A value in a record. One that is missing, or not of the type asked for, reads as absent.
#[derive(Clone, Copy, Default)]
pub struct Json<'a> {
    text: &'a [u8],
    spans: &'a [ValueSpan],
}

impl<'a> Json<'a> {
    /// Returns the value as it is written.
    pub fn source(self) -> &'a [u8] {
        self.spans.first().map_or(&[], |span| {
            &self.text[span.start as usize..span.end as usize]
        })
    }

    pub fn exists(self) -> bool {
        !matches!(self.source(), b"" | b"null")
    }

    pub fn is_true(self) -> bool {
        self.source() == b"true"
    }

    /// Returns an integer.
    pub fn number<T: std::str::FromStr>(self) -> Option<T> {
        str::from_utf8(self.source()).ok()?.parse().ok()
    }

    /// Returns a string that names a type or a state, and so has no escapes. Anything else is "".
    pub fn word(self) -> &'a str {
        self.quoted()
            .and_then(|word| str::from_utf8(word).ok())
            .unwrap_or_default()
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        self.quoted().map(unescape)
    }

    /// Returns an id, which may be written as a string or as a number.
    pub fn id(self) -> Option<Cow<'a, str>> {
        self.string()
            .or_else(|| Some(self.number::<u64>()?.to_string().into()))
    }

    /// Returns the field `key` of an object.
    #[inline]
    pub fn get(self, key: &str) -> Self {
        let mut fields = self.fields();
        let found = fields.find(|(name, _)| name.quoted() == Some(key.as_bytes()));
        found.map(|(_, value)| value).unwrap_or_default()
    }

    /// Returns this value, or `other` if it is absent.
    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    /// Returns the keys and values of an object.
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(b'{');
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    /// Returns the items of a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(b'[')
    }

    /// Returns the texts of content that is a string, or a list of parts with `text`.
    pub fn texts(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.text_parts().map(unescape)
    }

    /// Returns those texts as one, each on a new line.
    pub fn joined_text(self) -> String {
        let joined = self.texts().reduce(|all, text| all + "\n" + text);
        joined.unwrap_or_default().into_owned()
    }

    /// Decodes at most `bytes` from the start of the first of those texts.
    pub fn text_start(self, bytes: usize) -> Cow<'a, str> {
        let text = self.text_parts().next().unwrap_or_default();
        unescape(&text[..text.len().min(bytes)])
    }

    fn text_parts(self) -> impl Iterator<Item = &'a [u8]> {
        let parts = self.items().filter_map(|part| part.get("text").quoted());
        self.quoted().into_iter().chain(parts)
    }

    #[inline]
    fn quoted(self) -> Option<&'a [u8]> {
        match self.source() {
            [b'"', inside @ .., _] => Some(inside),
            _ => None,
        }
    }

    #[inline]
    fn children(self, bracket: u8) -> impl Iterator<Item = Self> {
        let mut rest = if self.source().first() == Some(&bracket) {
            &self.spans[1..]
        } else {
            &[]
        };
        std::iter::from_fn(move || {
            let spans = rest.split_off(..rest.first()?.count as usize)?;
            Some(Self { spans, ..self })
        })
    }
}

struct JsonParser<'a> {
    text: &'a [u8],
    at: usize,
    spans: Vec<ValueSpan>,
}

impl JsonParser<'_> {
    /// Skips white space, and returns the byte after it.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.get(self.at)?;
            if byte > b' ' || !byte.is_ascii_whitespace() {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[inline]
    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    fn value(&mut self, depth: usize) -> Option<()> {
        match self.peek()? {
            b'"' => self.string(),
            b'{' => self.container(b'}', depth),
            b'[' => self.container(b']', depth),
            _ => {
                let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                let length = self.text[self.at..].iter().take_while(is_part).count();
                (length > 0).then(|| self.push(self.at + length))
            }
        }
    }

    #[inline]
    fn string(&mut self) -> Option<()> {
        self.push(closing_quote(self.text, self.at + 1)? + 1);
        Some(())
    }

    fn container(&mut self, close: u8, depth: usize) -> Option<()> {
        let index = self.spans.len();
        self.push(self.at + 1);
        while !self.take(close) {
            let is_first = self.spans.len() == index + 1;
            if !(is_first || self.take(b',')) || depth == MAX_DEPTH || self.spans.len() > MAX_VALUES
            {
                return None;
            }
            if close == b'}'
                && !(self.peek()? == b'"' && self.string().is_some() && self.take(b':'))
            {
                return None;
            }
            self.value(depth + 1)?;
        }
        self.spans[index].end = self.at as u32;
        self.spans[index].count = (self.spans.len() - index) as u32;
        Some(())
    }

    /// Notes a value that runs from here to `end`, and moves past it.
    #[inline]
    fn push(&mut self, end: usize) {
        self.spans.push(ValueSpan {
            start: self.at as u32,
            end: end as u32,
            count: 1,
        });
        self.at = end;
    }
}

/// Finds the quote that ends the string whose text starts at `at`.
#[inline]
fn closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr(b'"', &text[at..])?;
        let backslashes = text[..at].iter().rev().take_while(|&&byte| byte == b'\\');
        if backslashes.count() % 2 == 0 {
            return Some(at);
        }
        at = skip_escaped_quotes(text, at + 1);
    }
}

/// Skips blocks in which every quote follows exactly one backslash. Source code is full of
/// such quotes, and stopping at each would take most of the time.
fn skip_escaped_quotes(text: &[u8], mut at: usize) -> usize {
    const BLOCK: usize = 64;
    while let Some(block) = text[at - 2..].first_chunk::<{ BLOCK + 2 }>() {
        // This has no branches, so that the compiler turns it into vector instructions.
        let may_end = (0..BLOCK).fold(false, |found, i| {
            found | ((block[i + 2] == b'"') & ((block[i + 1] != b'\\') | (block[i] == b'\\')))
        });
        if may_end {
            break;
        }
        at += BLOCK;
    }
    at
}

/// Decodes the inside of a string. What is not Unicode, such as the half of an emoji that a
/// client leaves when it cuts a text, becomes U+FFFD.
pub fn unescape(inside: &[u8]) -> Cow<'_, str> {
    let text =
        str::from_utf8(inside).map_or_else(|_| String::from_utf8_lossy(inside), Cow::Borrowed);
    if memchr(b'\\', inside).is_none() {
        return text;
    }
    let (mut decoded, mut rest) = (String::with_capacity(text.len()), &*text);
    while let Some(at) = memchr(b'\\', rest.as_bytes()) {
        decoded.push_str(&rest[..at]);
        rest = &rest[at..];
        if rest.starts_with("\\u") && code_unit(rest).is_some() {
            let units = std::iter::from_fn(|| code_unit(rest).inspect(|_| rest = &rest[6..]));
            decoded.extend(
                char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)),
            );
            continue;
        }
        let mut after = rest[1..].chars();
        decoded.extend(after.next().map(|escaped| match escaped {
            'n' => '\n',
            't' => '\t',
            'r' => '\r',
            'b' => '\u{8}',
            'f' => '\u{c}',
            other => other,
        }));
        rest = after.as_str();
    }
    Cow::Owned(decoded + rest)
}

fn code_unit(escape: &str) -> Option<u16> {
    u16::from_str_radix(escape.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rstest::rstest;

    use super::*;

    fn texts(line: &[u8]) -> Vec<String> {
        let mut texts = Vec::new();
        each_object(line, |record| texts.push(record.get("k").joined_text()));
        texts
    }

    #[rstest]
    #[case::nested_key(br#"{"a":{"k":"no"},"b":"\"k\":\"no\"", "k" : "yes"}"#, &["yes"])]
    #[case::wrong_type(br#"{"k":[7,{"text":null},{"text":"yes"}]}"#, &["yes"])]
    #[case::lost_line_end(br#"{"k":"a"}{"k":"b"}{"k":"#, &["a", "b"])]
    #[case::half_an_emoji(br#"{"k":"\ud83d\ude00\u00e9\ud83d"}"#, &["😀é\u{fffd}"])]
    #[case::not_unicode(b"{\"k\":\"\xff\"}", &["\u{fffd}"])]
    #[case::no_comma(br#"{"a":1 "k":"no"}"#, &[])]
    #[case::wrong_bracket(br#"{"k":["no"}}"#, &[])]
    fn a_field_is_found_by_structure(#[case] line: &[u8], #[case] expected: &[&str]) {
        assert_eq!(texts(line), expected);
    }

    #[test]
    fn a_record_past_the_limits_is_skipped() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        let wide = format!("[{}0]", "0,".repeat(MAX_VALUES));
        for value in [deep, wide] {
            assert!(texts(format!(r#"{{"k":{value}}}"#).as_bytes()).is_empty());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_string_comes_back(text in r#"([a"]{0,90}[\\"\n\x01é]{0,3}){0,5}"#) {
            let line = serde_json::json!({"before": text, "k": text, "after": text});
            prop_assert_eq!(texts(line.to_string().as_bytes()), [text]);
        }
    }
}
