//! Estimates what text costs a model, without shipping a tokenizer's vocabulary.
//!
//! It splits text as `o200k_base` does, into words, digit groups, punctuation
//! and white space, and prices each piece by its length. The prices were fitted
//! to manuals, source code and message catalogues; the `tokens` suite holds
//! them to the real tokenizer on other text.

/// Prices are in hundredths of a token.
const TOKEN: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum CharClass {
    Word,
    /// A script with a character for each syllable, such as Chinese.
    Dense,
    /// Emoji and rare characters, which the vocabulary spells in bytes.
    Rare,
    Digit,
    Space,
    Mark,
}

fn class(c: char) -> CharClass {
    match c {
        _ if c.is_whitespace() => CharClass::Space,
        '0'..='9' => CharClass::Digit,
        '\u{10000}'.. => CharClass::Rare,
        '\u{2e80}'.. => CharClass::Dense,
        _ if c.is_alphabetic() => CharClass::Word,
        _ => CharClass::Mark,
    }
}

pub fn estimate_tokens(text: &str) -> usize {
    let chars: Vec<char> = text.chars().collect();
    let same_piece =
        |&a: &char, &b: &char| class(a) == class(b) && !(a.is_lowercase() && b.is_uppercase());
    let mut pieces = chars.chunk_by(same_piece).peekable();
    let (mut total, mut before) = (0, CharClass::Space);
    while let Some(piece) = pieces.next() {
        total += price(before, piece, pieces.peek().map(|next| class(next[0])));
        before = class(piece[0]);
    }
    total.div_ceil(TOKEN)
}

fn price(before: CharClass, piece: &[char], after: Option<CharClass>) -> usize {
    let beyond = |free: usize| piece.len().saturating_sub(free);
    let count = |test: fn(&char) -> bool| piece.iter().filter(|c| test(c)).count();
    match class(piece[0]) {
        // Letters among digits are a hash or a key, which no vocabulary holds.
        CharClass::Word if before == CharClass::Digit => TOKEN + 40 * beyond(2),
        CharClass::Word if count(char::is_ascii_uppercase) == piece.len() => TOKEN + 20 * beyond(3),
        CharClass::Word => TOKEN + 20 * beyond(7) + 10 * count(|c| !c.is_ascii()),
        CharClass::Dense => 80 * piece.len(),
        CharClass::Rare => 2 * TOKEN * piece.len(),
        CharClass::Digit => TOKEN * piece.len().div_ceil(3),
        // One space joins the next word or mark, and a line break the mark before it.
        CharClass::Space if piece == [' '] && after != Some(CharClass::Digit) => 0,
        CharClass::Space if before == CharClass::Mark && piece.iter().all(|&c| c == '\n') => 0,
        // A line break and the indentation after it are two pieces.
        CharClass::Space if before != CharClass::Mark && piece.len() > 2 && piece[0] == '\n' => {
            2 * TOKEN
        }
        CharClass::Space => TOKEN,
        // One mark inside a name joins the next word, more often than not.
        CharClass::Mark
            if piece.len() == 1 && before != CharClass::Space && after == Some(CharClass::Word) =>
        {
            30
        }
        CharClass::Mark => TOKEN + 35 * beyond(2),
    }
}
