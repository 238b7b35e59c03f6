//! Reads the client's messages, and mends the JSON escapes that are no Unicode.
//!
//! An emoji that was cut in half arrives as an escape such as `\ud83d`. The protocol's reader would
//! drop that whole message without a reply, and its notes with it.

use std::borrow::Cow;

use regex::bytes::{Captures, Regex};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};

/// An escaped backslash and a whole pair come first, so that only a half reaches the group.
const ESCAPES: &str =
    r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})";

/// Returns stdin, with each half character replaced by U+FFFD. Call it inside the runtime.
pub fn stdin() -> impl AsyncRead + Send + Unpin {
    let (reader, mut writer) = tokio::io::duplex(64 << 10);
    tokio::spawn(async move {
        let escapes = Regex::new(ESCAPES).expect("the pattern is valid");
        let (mut stdin, mut line) = (BufReader::new(tokio::io::stdin()), Vec::new());
        while stdin.read_until(b'\n', &mut line).await? > 0 {
            writer
                .write_all(&without_half_characters(&escapes, &line))
                .await?;
            line.clear();
        }
        std::io::Result::Ok(())
    });
    reader
}

fn without_half_characters<'a>(escapes: &Regex, line: &'a [u8]) -> Cow<'a, [u8]> {
    escapes.replace_all(line, |found: &Captures<'_>| match found.get(1) {
        Some(_) => br"\ufffd".to_vec(),
        None => found[0].to_vec(),
    })
}
