//! Masks an answer that only its question shows to be a secret.
//!
//! The masker knows `password: …`, but not "What is the password?" with the value in another
//! message. So the words of the two are put side by side for it, as a name and a value.

use super::Cleaner;
use super::wording::substance;
use crate::redact::MASK;

/// A value that is masked after any name of a secret, and after no other name.
const PROBE: &str = "q7Zr2Kx9Lm4W";

/// Returns `answer` without the words that may be the secret which `question` asks for.
pub fn mask(answer: &str, question: &str, cleaner: &dyn Cleaner) -> String {
    let is_masked = |text: String| cleaner.text(&text) != text;
    let words: Vec<_> = question
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let pairs = words.windows(2).map(|pair| pair.join("_"));
    let names = words.iter().map(|word| word.to_string()).chain(pairs);
    let names: Vec<_> = names
        .filter(|name| is_masked(format!("{name}: {PROBE}")))
        .collect();
    if names.is_empty() || substance(answer).needs_its_question() {
        return answer.to_owned();
    }
    // A word alone is judged as a setting's value is. One in a sentence must look random.
    let is_alone = !answer.contains(char::is_whitespace);
    let is_secret = |name: &String, word: &str| {
        is_masked(if is_alone {
            format!("{name}: {word}")
        } else {
            format!("the {name}: {word} here")
        })
    };
    let masked = answer.split_whitespace().map(|word| {
        let value = word.trim_matches(['`', '"', '\'', '(', ')']);
        if names.iter().any(|name| is_secret(name, value)) {
            MASK
        } else {
            word
        }
    });
    masked.collect::<Vec<_>>().join(" ")
}
