//! The readers' promise, for tests and the fuzzer: every word is stored, or named in a message.
//!
//! A word here is `zq` and digits. No name, keyword or syntax looks like that, so none is excused.

use std::collections::BTreeSet;

use super::FileNotes;
use crate::model::{Delta, Observation, apply};

/// Numbers each `zq` in `text`, so that no two words are the same.
pub fn numbered(text: &str) -> String {
    let mut pieces = text.split("zq");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.enumerate().fold(first, |text, (number, piece)| {
        format!("{text}zq{number}z{piece}")
    })
}

/// Returns the words of `input` that are neither in the checkpoint that `reading` gives, nor in a warning.
pub fn lost(input: &str, reading: &FileNotes, seen: &Observation) -> Vec<String> {
    // A warning that counts others, or cuts its quote, has told the user where to look.
    let is_partial = |warning: &String| {
        (!warning.contains(", line ") && warning.contains(" more ")) || warning.contains("…`")
    };
    if reading.warnings.iter().any(is_partial) {
        return Vec::new();
    }
    let checkpoint = apply(None, &[], &reading.delta, seen).checkpoint;
    let mut stored = Delta {
        summary: reading.delta.summary.clone(),
        drops: reading.delta.drops.clone(),
        ..Delta::of(&checkpoint)
    };
    let mut kept = reading.warnings.join("\n");
    kept.extend(stored.texts_mut().map(|text| format!("\n{text}")));
    let kept = words(&kept);
    words(input)
        .difference(&kept)
        .map(|&word| word.to_owned())
        .collect()
}

fn words(text: &str) -> BTreeSet<&str> {
    let word = |(at, _): (usize, &str)| {
        let length = text[at + 2..].find('z')?;
        Some(&text[at..at + 2 + length])
    };
    text.match_indices("zq").filter_map(word).collect()
}
