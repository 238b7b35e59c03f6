//! Rules on whether the notes would tell a newcomer what to do.
//!
//! They look for known weak English, never for known good words, so text in
//! another language is given the benefit of the doubt.

use unicode_width::UnicodeWidthChar;

use super::{Finding, Level, Levels, Rule};
use crate::text::count;

/// Words that say nothing about what to do, or where.
const FILLER: &str = "a about again ahead all an and any anything as at back be before bug bugs \
    change changes clean cleanup code complete current do done everything feature features few \
    figure fix fixes fixing for from going here i implement implementation implementing improve \
    in into is issue issues it later left make more my need needed needs next none nothing now of \
    off on other others our out phase polish problem problems progress project refactor \
    refactoring remaining rest same should some step steps still stuff sure task tasks tbd test \
    testing tests that the them then there these thing things this those to todo up update we \
    what where wip with work working works";

/// Verbs that name no action, so they need more than a topic after them.
const ONWARD: &str = "carry continue finish go keep look pick proceed resume wrap";

const SUMMARY_SHORTEST: usize = 50;
const SUMMARY_LONGEST: usize = 400;
const SUMMARY_SENTENCES: usize = 3;

/// Returns the advice that `save` gives about weak notes.
pub fn advice(steps: &[String], summary: Option<&str>, levels: &Levels) -> Vec<String> {
    [check_next_steps(steps), check_summary(summary)]
        .into_iter()
        .flatten()
        .filter(|found| levels.of(found.rule) != Level::Off)
        .map(|found| format!("{} ({}); {}", found.cause, found.rule.name(), found.fix))
        .collect()
}

pub fn check_next_steps(steps: &[String]) -> Option<Finding> {
    let fix = "run `ckpt-issue save \"STEP\"`, naming the action and the file or symbol";
    if steps.is_empty() {
        return Some(Rule::EmptyNextSteps.found("the checkpoint has no next step", fix));
    }
    let cause = "no next step names a path, a symbol, an issue or a concrete action";
    let all_vague = steps.iter().all(|step| is_vague(step));
    all_vague.then(|| Rule::VagueNextSteps.found(cause, fix))
}

fn is_vague(step: &str) -> bool {
    if step.split_whitespace().any(is_reference) {
        return false;
    }
    let is_in = |list: &str, word: &str| list.split(' ').any(|w| w.eq_ignore_ascii_case(word));
    let words = step.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let is_telling = |word: &&&str| !is_in(FILLER, word) && !is_in(ONWARD, word);
    match words.iter().filter(is_telling).collect::<Vec<_>>()[..] {
        [] => true,
        // A script without spaces fits a whole sentence into one word.
        [topic] => topic.is_ascii() && is_in(ONWARD, words[0]),
        _ => false,
    }
}

/// Whether `word` looks like a path, a symbol, a number or a piece of code.
fn is_reference(word: &str) -> bool {
    let core = word.trim_matches(|c: char| !c.is_alphanumeric());
    let is_camel = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    word.contains('`')
        || word.contains("()")
        || core.contains(['/', '\\', '.', '_', ':'])
        || core.contains(|c: char| c.is_ascii_digit())
        || core.as_bytes().windows(2).any(is_camel)
}

/// Checks the first paragraph, as plain text.
pub fn check_summary(summary: Option<&str>) -> Option<Finding> {
    let cause = match summary {
        None => "the issue has no summary".to_owned(),
        Some(text) => format!("the issue's summary {}", summary_fault(text)?),
    };
    let fix = "run `ckpt-issue save --summary \"TEXT\"`, saying what and why \
               in 1 to 3 sentences, 50 to 400 characters";
    Some(Rule::WeakSummary.found(cause, fix))
}

fn summary_fault(text: &str) -> Option<String> {
    let length = text.chars().count();
    // A Chinese, Japanese or Korean character says about as much as three letters.
    let weight = |c: char| if c.width() == Some(2) { 3 } else { 1 };
    let sentences = sentences(text);
    if text.chars().map(weight).sum::<usize>() < SUMMARY_SHORTEST {
        Some(format!("has only {}", count(length, "character")))
    } else if length > SUMMARY_LONGEST {
        Some(format!("runs to {length} characters"))
    } else {
        (sentences > SUMMARY_SENTENCES).then(|| format!("runs to {sentences} sentences"))
    }
}

/// Counts only the clear breaks, so that "e.g." and "3. Mai" end no sentence.
fn sentences(text: &str) -> usize {
    const WIDE_STOPS: [char; 3] = ['。', '！', '？'];
    let is_break = |pair: &&[&str]| {
        let last = pair[0].strip_suffix(['.', '!', '?']).unwrap_or_default();
        last.chars().count() > 3
            && last.chars().all(char::is_alphabetic)
            && pair[1].starts_with(char::is_uppercase)
    };
    let words: Vec<_> = text.split_whitespace().collect();
    let wide = text.trim_end_matches(WIDE_STOPS).matches(WIDE_STOPS);
    1 + words.windows(2).filter(is_break).count() + wide.count()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn rule_for(steps: &[&str]) -> Option<Rule> {
        let steps: Vec<_> = steps.iter().map(|&step| step.to_owned()).collect();
        check_next_steps(&steps).map(|finding| finding.rule)
    }

    #[test]
    fn no_step_is_empty_and_one_good_step_is_enough() {
        assert_eq!(rule_for(&[]), Some(Rule::EmptyNextSteps));
        assert_eq!(rule_for(&["Continue", "Rotate the token"]), None);
    }

    #[rstest]
    fn a_step_that_says_nothing_is_vague(
        #[values(
            "Continue working on the feature.",
            "keep going",
            "Fix the remaining bugs",
            "Continue with auth",
            "Pick up where we left off",
            "TODO",
            "..."
        )]
        step: &str,
    ) {
        assert_eq!(rule_for(&[step]), Some(Rule::VagueNextSteps));
    }

    #[rstest]
    fn a_reference_an_action_or_another_language_is_not(
        #[values(
            "Continue in auth.py",
            "Continue with #57",
            "Continue with rotateToken",
            "Fix `update`",
            "Run the tests",
            "Fix the parser",
            "Finish token rotation",
            "Weiter am Anmeldeformular",
            "实现令牌刷新接口",
            "Continue 实现令牌刷新接口"
        )]
        step: &str,
    ) {
        assert_eq!(rule_for(&[step]), None);
    }

    #[rstest]
    #[case(None, Some("the issue has no summary"))]
    #[case(Some("x".repeat(49)), Some("the issue's summary has only 49 characters"))]
    #[case(Some("x".repeat(50)), None)]
    #[case(Some("é".repeat(400)), None)]
    #[case(Some("x".repeat(401)), Some("the issue's summary runs to 401 characters"))]
    #[case(Some("Tokens never expire. ".repeat(3)), None)]
    #[case(Some("Tokens never expire. ".repeat(4)), Some("the issue's summary runs to 4 sentences"))]
    #[case(Some("Am 3. Mai, z.B. Tokens bzw. Keys, u.a. Redis, vgl. Abschnitt 2.".to_owned()), None)]
    #[case(Some("为认证服务加入令牌轮换，使被盗的令牌很快失效。".to_owned()), None)]
    fn a_summary_is_one_to_three_sentences_of_fair_length(
        #[case] summary: Option<String>,
        #[case] cause: Option<&str>,
    ) {
        let finding = check_summary(summary.as_deref());
        assert_eq!(finding.map(|finding| finding.cause).as_deref(), cause);
    }
}
