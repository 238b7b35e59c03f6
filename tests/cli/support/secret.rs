//! A made-up secret that can be recognised even when only its start is left.

use std::fs;

use super::Sandbox;

/// How the secret's random part begins. It is too short for the redactor to take for a token.
pub const START: &str = "Zq7xZq";

/// Returns `prefix` and then 36 letters and digits.
pub fn with_prefix(prefix: &str) -> String {
    format!("{prefix}{}", "Zq7x".repeat(9))
}

pub fn token() -> String {
    with_prefix("ghp_")
}

/// Returns a line that ends in the token, of which a cut to `length` characters keeps about twelve.
pub fn straddling(length: usize) -> String {
    format!("{} {}", "x".repeat(length - 14), token())
}

#[track_caller]
pub fn assert_not_in(text: &str) {
    assert!(!text.contains(START), "the secret is in\n{text}");
}

#[track_caller]
pub fn assert_not_stored(repo: &Sandbox) {
    for file in repo.files(".git/ckpt-issue") {
        let content = fs::read(&file).unwrap();
        let content = String::from_utf8_lossy(&content);
        assert_not_in(&format!("{}:\n{content}", file.display()));
    }
}
