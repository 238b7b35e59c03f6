//! Finds, in the agent's last reply, what a message of the user's answers.

use super::word_list::WordList;
use super::wording::{is_reply_like, opening_words};
use crate::text::{clip, one_line};

/// Words that come before the label of an option.
static PICKING: WordList = WordList::new("and do for option pick take think try use with");

/// A question counts if it is within this many bytes of the reply's end.
const QUESTION_REACH: usize = 300;
/// The same for a numbered option.
const OPTION_REACH: usize = 1_400;
const OPTION_LENGTH: usize = 80;

/// Returns the part of `reply` without which `message` cannot be understood: the options that
/// it names, or else the closing question.
pub fn answered_by(message: &str, reply: &str) -> Option<String> {
    if message.starts_with('/') {
        return None;
    }
    let question = closing_question(reply);
    let options = named_options(message, reply);
    if options.is_empty() {
        return question.filter(|_| is_reply_like(message)).map(one_line);
    }
    let sentence = question.and_then(|text| text.split_inclusive(['?', '？']).next());
    let parts: Vec<_> = sentence.map(one_line).into_iter().chain(options).collect();
    Some(parts.join(" "))
}

/// Returns the words with which `reply` may have asked for a value in `message`. A lone word
/// may answer a sentence that has no question mark, such as "Give me the password."
pub fn asking_words<'a>(message: &str, reply: &'a str) -> Option<&'a str> {
    let end = end_of(reply, QUESTION_REACH);
    let is_lone_word = !message.contains(char::is_whitespace);
    closing_question(reply).or(is_lone_word.then(|| &end[sentence_start(end)..]))
}

/// Returns the end of a reply, from its last question on.
fn closing_question(reply: &str) -> Option<&str> {
    let end = end_of(reply, QUESTION_REACH);
    let mark = end.rfind(['?', '？'])?;
    Some(end[sentence_start(&end[..mark])..].trim())
}

fn end_of(text: &str, bytes: usize) -> &str {
    let text = text.trim_end();
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Returns where the last sentence of `text` starts.
fn sentence_start(text: &str) -> usize {
    let starts = [". ", "! ", "。", "\n"].map(|stop| text.rfind(stop).map(|at| at + stop.len()));
    starts.into_iter().flatten().max().unwrap_or(0)
}

/// Returns the lines of `reply` whose label, such as `2.` or `B)`, is early in `message`.
fn named_options(message: &str, reply: &str) -> Vec<String> {
    let words = opening_words(message);
    // In a sentence, a number may be a count, and a small "a" is no label.
    let is_label = |(at, word): &(usize, &&str)| {
        let is_picked = *at > 0 && PICKING.has(&words[at - 1].to_lowercase());
        word.len() == 1 && (words.len() <= 2 || (is_picked && **word != "a"))
    };
    let option = |label: &&str| {
        let mut lines = end_of(reply, OPTION_REACH).lines().rev();
        let line =
            lines.find(|line| label_of(line).is_some_and(|own| own.eq_ignore_ascii_case(label)))?;
        let line = line.trim_start_matches(['#', '-', ' ']).replace("**", "");
        Some(clip(&line, OPTION_LENGTH).into_owned())
    };
    let labels = words.iter().enumerate().filter(is_label);
    labels.filter_map(|(_, label)| option(label)).collect()
}

fn label_of(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(['#', '*', '-', '(', ' ']);
    let line = line.strip_prefix("Option ").unwrap_or(line);
    let (label, rest) = line.split_at_checked(1)?;
    let is_number = rest.chars().nth(1).is_some_and(|c| c.is_ascii_digit());
    (rest.starts_with(['.', ')', ':', '、']) && !is_number).then_some(label)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const OPTIONS: &str = "It is slow. Which one?\n1. An index\n2. A cache";

    #[rstest]
    #[case("2", OPTIONS, Some("Which one? 2. A cache"))]
    #[case("the second", OPTIONS, Some("Which one? 1. An index 2. A cache"))]
    #[case("b", "Pick one:\nA) Postgres\nB) SQLite", Some("B) SQLite"))]
    #[case(
        "let's do 1 for now, and file the rest",
        "**1. Index** it\n**2. Cache** it",
        Some("1. Index it")
    )]
    #[case("nein", "Gut. Soll ich sie löschen?", Some("Soll ich sie löschen?"))]
    #[case("可以", "好了。要我删除旧表吗？", Some("要我删除旧表吗？"))]
    #[case("Add a flag", "Done:\nA) the parser\nB) the docs", None)]
    #[case("Write the release notes for the next version", OPTIONS, None)]
    #[case("I had 2 sessions open when it happened", OPTIONS, None)]
    #[case("yes", "Done.", None)]
    fn a_reply_comes_with_what_it_answers(
        #[case] message: &str,
        #[case] reply: &str,
        #[case] expected: Option<&str>,
    ) {
        assert_eq!(answered_by(message, reply).as_deref(), expected);
    }
}
