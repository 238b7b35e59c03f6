//! Reads text however an editor or shell saved it: UTF-8 or what its BOM names, with any line ends.

use std::borrow::Cow;

use encoding_rs::{DecoderResult, UTF_8};

use crate::error::{Error, Kind, Result};

/// The most input that one save takes, in bytes.
pub const MAX_INPUT: usize = 4 << 20;

/// Decodes UTF-8, or UTF-16 with a BOM, into text with LF line ends. `name` is for the error.
pub fn decode(bytes: &[u8], name: &str) -> Result<String> {
    let mut decoder = UTF_8.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    // The decoder stops at the first fault, so `text` is what came before it.
    let (outcome, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    let nul = text.find('\0');
    if outcome != DecoderResult::InputEmpty || nul.is_some() {
        let before_fault = unify_line_ends(&text[..nul.unwrap_or(text.len())]);
        let line = before_fault.matches('\n').count() + 1;
        return Err(Error::new(
            Kind::Usage,
            format!("{name} is not UTF-8 text, from line {line}"),
            "save it as UTF-8",
        ));
    }
    // A tool that adds a BOM to text that has one leaves two.
    Ok(unify_line_ends(text.trim_start_matches('\u{feff}')).into_owned())
}

/// Turns CRLF and a bare CR into LF.
pub fn unify_line_ends(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
    } else {
        Cow::Borrowed(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "café\n次\n";

    fn wide(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[test]
    fn every_common_form_reads_like_the_clean_one() {
        for bytes in [
            "\u{feff}café\r\n次\r\n".as_bytes().to_vec(),
            "café\r次\r".as_bytes().to_vec(),
            wide("\u{feff}café\r\n次\r\n", u16::to_le_bytes),
            wide("\u{feff}café\n次\n", u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes, "notes.md").unwrap(), CLEAN);
        }
    }

    #[test]
    fn utf16_without_a_bom_is_refused() {
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let error = decode(&wide(CLEAN, unit), "notes.md").unwrap_err();
            assert_eq!(error.message, "notes.md is not UTF-8 text, from line 1");
        }
    }

    #[test]
    fn other_encodings_are_refused_with_the_line() {
        for bytes in [
            &b"one\ncaf\xe9"[..],
            b"one\ntw\0o",
            b"one\rcaf\xe9",
            b"\xef\xbf\xbd\n\xff",
            b"\xff\xfea\0\n\0\0\xd8",
        ] {
            let error = decode(bytes, "notes.md").unwrap_err();
            assert_eq!(error.message, "notes.md is not UTF-8 text, from line 2");
        }
    }
}
