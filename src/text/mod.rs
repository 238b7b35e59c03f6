//! Text on its way in from files and out to people.

mod colon;
mod decode;
mod display;
pub mod pasted;

use std::hash::{DefaultHasher, Hash, Hasher};

pub use colon::split_at_colon;
pub use decode::{MAX_INPUT, decode, unify_line_ends};
pub use display::{
    age, clip, clip_at_word, clip_middle, clip_unmasked, count, one_line, printable, reorders_text,
};

/// Returns twelve hex digits that stand for `text`, the same in every release.
pub fn digest(text: &str) -> String {
    use sha2::{Digest, Sha256};
    Sha256::digest(text)[..6]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Unlike [`digest`], this may change between Rust versions. So compare it only within one store,
/// and only where a mismatch at worst repeats some work, such as reading a file.
pub fn quick_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
