//! Tells a file that we installed from one that the user wrote or edited.
//!
//! A file that we install whole ends in a seal: a comment with a hash of the text above
//! it. We replace or remove a file only while its seal matches, so no edit is ever lost.

use sha2::{Digest, Sha256};

use crate::text::unify_line_ends;

/// How every seal starts.
pub const START: &str = "<!-- Installed by `ckpt-issue init`";

pub fn markdown(text: &str) -> String {
    format!("{text}\n{}\n", seal(text))
}

/// Seals a file whose comments start with `mark`.
pub fn with_comment(mark: &str, text: &str) -> String {
    let text = unify_line_ends(text);
    format!("{text}\n{mark} {}\n", seal(&text))
}

pub fn is_intact(installed: &str) -> bool {
    // Git may have changed the line ends of a committed copy.
    let installed = unify_line_ends(installed.trim_start_matches('\u{feff}'));
    let parts = installed.trim_end().rsplit_once('\n');
    parts.is_some_and(|(text, last)| last.trim_start_matches(['#', '/', ' ']) == seal(text))
}

fn seal(text: &str) -> String {
    let hash = Sha256::digest(text);
    let hash = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
    format!("{START} ({hash:08x}). It leaves an edited copy alone. -->")
}
