//! Judges how much a message of the user's says.
//!
//! A word that is in no list here counts as saying something, so a message in another
//! language is kept, not dropped.

use serde::{Deserialize, Serialize};

use super::word_list::WordList;

/// Words that agree, greet or urge on. A message of only these means nothing without what it answers.
static ASSENT: WordList = WordList::new(
    "a ahead all alright and b c carry continue cool d da do fine go going good great hello \
    hey hi it ja just k keep let lets looks lgtm n nice no nope now ok okay on one option oui perfect please pls \
    proceed resume right s si sí sounds sure thank thanks that the then this y ya yea yeah yep yes you yup \
    да нет はい 好 好的 是 继续",
);
/// Words of the chores that end each piece of work. Once done, such a request is of no use.
static CHORES: WordList = WordList::new(
    "add again also amend branch can changes commit could create draft everything fix lint make open \
    pr push retry run status test tests these them try up update we",
);
/// Words that mark a correction or a standing order.
static CUES: WordList = WordList::new(
    "always avoid don't dont instead keep must never no not only prefer shouldn't stop without",
);

/// How much a message says. The least is dropped first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Substance {
    /// "yes", "2", "go on".
    Assent,
    /// "commit and push".
    Chore,
    /// A question of a few words, which means little once it is answered.
    Query,
    Plain,
    /// Likely to bind the rest of the work.
    Order,
}

pub fn substance(message: &str) -> Substance {
    let opening = message[..message.floor_char_boundary(400)].to_lowercase();

    let words = || {
        opening
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
    };
    let assents = |word: &str| ASSENT.has(word) || word.parse::<u8>().is_ok();
    let mut with_apostrophes = opening.split(|c: char| !c.is_alphanumeric() && c != '\'');
    let has_cue = with_apostrophes.any(|word| CUES.has(word));
    if message.starts_with('/') {
        Substance::Plain
    } else if words().all(assents) {
        Substance::Assent
    } else if has_cue {
        Substance::Order
    } else if words().all(|word| assents(word) || CHORES.has(word)) {
        Substance::Chore
    } else if message.ends_with('?')
        && message.is_ascii()
        && message.split_whitespace().count() <= 6
    {
        Substance::Query
    } else {
        Substance::Plain
    }
}

/// Returns the end of a reply, if that asks the user something.
pub fn closing_question(reply: &str) -> Option<&str> {
    const LONGEST: usize = 300;
    let reply = reply.trim_end();
    let end = &reply[reply.ceil_char_boundary(reply.len().saturating_sub(LONGEST))..];
    let mark = end.rfind(['?', '？'])?;
    let starts = [". ", "! ", "\n"].map(|stop| end[..mark].rfind(stop).map(|at| at + stop.len()));
    // Without a whole sentence, start at a whole word, so that no secret is cut.
    let first_word = if end.len() < reply.len() {
        end.find(' ')?
    } else {
        0
    };
    Some(end[starts.into_iter().flatten().max().unwrap_or(first_word)..].trim())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Yes, go ahead!", Substance::Assent)]
    #[case("2", Substance::Assent)]
    #[case("keep going", Substance::Assent)]
    #[case("can you commit and push", Substance::Chore)]
    #[case("which commit was it?", Substance::Query)]
    #[case("never push", Substance::Order)]
    #[case("no new deps", Substance::Order)]
    #[case("no tests", Substance::Order)]
    #[case("use pnpm", Substance::Plain)]
    #[case("不要推送", Substance::Plain)]
    #[case("/test", Substance::Plain)]
    fn a_short_message_may_still_say_much(#[case] message: &str, #[case] expected: Substance) {
        assert_eq!(substance(message), expected);
    }

    #[test]
    fn a_question_comes_with_its_options() {
        let reply = "It is slow. Which one?\n1. An index\n2. A cache";
        assert_eq!(
            closing_question(reply),
            Some("Which one?\n1. An index\n2. A cache")
        );
        assert_eq!(closing_question("Done."), None);
    }
}
