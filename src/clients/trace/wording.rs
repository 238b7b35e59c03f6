//! Judges how much a message of the user's says.
//!
//! A word that is in no list here counts as saying something, so a message in another
//! language is kept, not dropped.

use serde::{Deserialize, Serialize};

use super::word_list::WordList;

/// Words that agree, greet or urge on.
static ASSENT: WordList = WordList::new(
    "ahead all alright and carry continue cool da do fine go going good great hello \
    hey hi it ja just k let lets looks lgtm nice now ok okay on one option oui perfect please pls \
    proceed resume right s si sí sounds sure thank thanks that the then this y ya yea yeah yep yes you yup \
    да はい 好 好的 是 继续",
);
/// Words that decline, or pick an option, as numbers do too.
static CHOICES: WordList = WordList::new("a b c d n no nope нет");
/// Words that begin an answer.
static YES_OR_NO: WordList = WordList::new("no nope sure yea yeah yep yes yup");
/// Words of the chores that end each piece of work. Once done, such a request is of no use.
static CHORES: WordList = WordList::new(
    "a add again also amend branch can changes commit could create draft everything fix lint make open \
    pr push retry run status test tests these them try up update we",
);
/// Words that mark a standing order.
static RULES: WordList =
    WordList::new("always avoid don't dont instead must never only prefer shouldn't without");
/// Words that may mark a correction.
static CORRECTIONS: WordList = WordList::new("keep no not stop");
/// Words that make a question a polite request.
static POLITE: WordList = WordList::new("can could let let's lets please shall should would");

/// How much of a message is judged, in bytes. A longer one may be a pasted log.
const OPENING: usize = 400;
/// A message of no more characters than this may be an answer, in any language.
const SHORT_REPLY: usize = 24;
/// A question of more words than this is likely to state a fact or a wish too.
const QUERY_WORDS: usize = 10;

/// How much a message says, from least to most. A full list drops the least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Substance {
    /// "yes", "go on".
    Assent,
    /// "commit and push".
    Chore,
    /// A short question or an aside, which means little once it is answered.
    Query,
    /// A program's output, with hardly a word of the user's.
    Paste,
    Plain,
    /// "no", "2".
    Choice,
    /// Likely to bind the rest of the work.
    Order,
}

impl Substance {
    /// Whether such a message means nothing without what it answers.
    pub fn needs_its_question(self) -> bool {
        matches!(self, Self::Assent | Self::Choice)
    }
}

pub fn substance(message: &str) -> Substance {
    let opening = message[..message.floor_char_boundary(OPENING)].to_lowercase();
    let opening = opening.replace("keep going", "continue");
    let words = || {
        opening
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
    };
    let chooses = |word: &str| CHOICES.has(word) || word.parse::<u8>().is_ok();
    if message.starts_with('/') {
        Substance::Plain
    } else if words().all(|word| ASSENT.has(word)) {
        Substance::Assent
    } else if words().all(|word| ASSENT.has(word) || chooses(word)) {
        Substance::Choice
    } else if is_paste(message) {
        Substance::Paste
    } else if states_a_rule(&opening) || has_word(&opening, &CORRECTIONS) {
        Substance::Order
    } else if words().all(|word| ASSENT.has(word) || CHORES.has(word)) {
        Substance::Chore
    } else if is_query(&opening) || is_aside(&opening) {
        Substance::Query
    } else {
        Substance::Plain
    }
}

fn has_word(lowercase: &str, list: &WordList) -> bool {
    let mut words = lowercase.split(|c: char| !c.is_alphanumeric() && c != '\'');
    words.any(|word| list.has(word))
}

pub fn states_a_rule(text: &str) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    has_word(&text, &RULES) || text.contains("do not ")
}

fn is_query(message: &str) -> bool {
    let words = message.split_whitespace().count();
    let is_one_question =
        message.ends_with('?') && !message.contains(". ") && !message.contains('\n');
    is_one_question && words <= QUERY_WORDS && !has_word(message, &POLITE)
}

/// Whether a message is in brackets, or is a few words that point back, as "try that again" is.
fn is_aside(message: &str) -> bool {
    let words: Vec<_> = message.split_whitespace().collect();
    let last = words
        .last()
        .map_or("", |word| word.trim_end_matches(['.', '!']));
    (message.starts_with('(') && message.ends_with(')'))
        || (words.len() <= 5 && matches!(last, "again" | "it" | "that" | "them"))
}

/// Whether a long message is a program's output, with no instruction at either end.
fn is_paste(message: &str) -> bool {
    if message.len() <= OPENING {
        return false;
    }
    let start = &message[..message.floor_char_boundary(2 * OPENING)];
    let end = &message[message.ceil_char_boundary(message.len() - OPENING)..];
    let (first, last) = (start.lines().next(), end.lines().next_back());
    !is_prose(start)
        && !first.is_some_and(|line| is_prose(line) && states_a_rule(line))
        && !last.is_some_and(is_sentence)
}

/// Whether `line` reads as the user's own words: prose, not indented, and not a lone word.
fn is_sentence(line: &str) -> bool {
    is_prose(line) && !line.starts_with([' ', '\t']) && (line.contains(' ') || !line.is_ascii())
}

/// Whether most of `text` is words, and not paths, numbers, code or data.
pub fn is_prose(text: &str) -> bool {
    let is_word = |word: &&str| {
        let word = word.trim_matches(|c: char| c.is_ascii_punctuation());
        !word.is_empty()
            && !word.contains(|c: char| c.is_ascii() && !c.is_alphabetic() && !"'-,".contains(c))
    };
    let words = || text.split_whitespace();
    let in_words: usize = words().filter(is_word).map(str::len).sum();
    in_words * 3 > words().map(str::len).sum::<usize>() * 2
}

/// Returns the first few words of `message`, without the punctuation around them.
pub fn opening_words(message: &str) -> Vec<&str> {
    let words = message.split_whitespace().take(6);
    words
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()))
        .collect()
}

/// Whether `message`, coming after a question, is likely to be its answer.
pub fn is_reply_like(message: &str) -> bool {
    let opens_with_yes_or_no = opening_words(message)
        .first()
        .is_some_and(|word| YES_OR_NO.has(&word.to_lowercase()));
    let most = if opens_with_yes_or_no {
        3 * SHORT_REPLY
    } else {
        SHORT_REPLY
    };
    message.chars().nth(most).is_none() || substance(message).needs_its_question()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Yes, go ahead!", Substance::Assent)]
    #[case("keep going", Substance::Assent)]
    #[case("let's do 2", Substance::Choice)]
    #[case("no thanks", Substance::Choice)]
    #[case("can you commit and push", Substance::Chore)]
    #[case("which commit was it?", Substance::Query)]
    #[case("can you use tabs?", Substance::Plain)]
    #[case("show the list again", Substance::Query)]
    #[case("never do that", Substance::Order)]
    #[case("never push", Substance::Order)]
    #[case("no new deps", Substance::Order)]
    #[case("keep it", Substance::Order)]
    #[case("no tests", Substance::Order)]
    #[case("use pnpm", Substance::Plain)]
    #[case("不要推送", Substance::Plain)]
    #[case("/test", Substance::Plain)]
    fn a_short_message_may_still_say_much(#[case] message: &str, #[case] expected: Substance) {
        assert_eq!(substance(message), expected);
    }

    #[rstest]
    #[case("still not right", "", true)]
    #[case("Never retry these:", "", false)]
    #[case("", "Bitte nichts an der Datenbank ändern", false)]
    fn a_log_is_a_paste_unless_it_comes_with_an_instruction(
        #[case] before: &str,
        #[case] after: &str,
        #[case] expected: bool,
    ) {
        let log = "12:00:01 WARN pay/refund.py:31 retry=3\n".repeat(20);
        assert_eq!(is_paste(format!("{before}\n{log}{after}").trim()), expected);
    }
}
