//! The tracking issue's own text: its title, and the first paragraph of its body.
//!
//! A hidden line under our paragraph holds a hash of it. If the paragraph no
//! longer matches, a person wrote it, and a new summary goes above it instead
//! of replacing it.

use pulldown_cmark::{Event, Tag};

use super::escape;
use crate::model::{Delta, IssueId, Section, SessionId};
use crate::text::{clip, clip_at_word, digest, one_line};

const PLACEHOLDER: &str =
    "No summary yet: run `ckpt-issue save --summary` to say what this work is and why.";
const KEY: &str = "<!-- ckpt-issue:issue key=";
const UNTITLED: &str = "Agent session ";

/// The longest summary that goes in the body, in characters.
pub const MAX_SUMMARY: usize = 4_000;

/// Returns the body of a new issue. `key` lets a retry find it; `about` is markdown.
pub fn new(summary: Option<&str>, about: &str, key: &IssueId, session: &SessionId) -> String {
    let paragraph = summary.map_or_else(|| PLACEHOLDER.to_owned(), paragraph);
    format!(
        "{}\n\n{about}\n\n{KEY}{key} {}",
        signed(&paragraph),
        opener(session)
    )
}

/// Adds to the body of a new issue a hash of the branch that its work is on. A list of issues then
/// shows which are worth reading.
pub fn with_branch(body: &str, key: &IssueId, branch: &str) -> String {
    let start = format!("{KEY}{key} ");
    body.replacen(&start, &format!("{start}{}", branch_mark(branch)), 1)
}

/// Whether `body` is that of an issue that we created for work on `branch`.
pub fn is_opened_on(body: &str, branch: &str) -> bool {
    body.contains(&branch_mark(branch))
}

/// Whether `body` is that of the issue created under `key`.
pub fn has_key(body: &str, key: &IssueId) -> bool {
    body.contains(&format!("{KEY}{key} "))
}

/// Whether `body` is that of an issue that we created.
pub fn is_ours(body: &str) -> bool {
    body.contains(KEY)
}

/// Whether `body` starts and ends as we wrote it. A quotation of such a body does not.
pub fn is_wholly_ours(body: &str) -> bool {
    let last_line = body.trim_end().lines().next_back().unwrap_or_default();
    last_line.starts_with(KEY)
        && first_paragraph(body).is_some_and(|paragraph| body.starts_with(&signed(paragraph)))
}

/// Whether `body` is that of an issue that we created for `session`.
pub fn is_opened_by(body: &str, session: &SessionId) -> bool {
    body.contains(&opener(session))
}

/// Returns `body` with `summary` as its first paragraph, and all that people wrote below it.
pub fn with_summary(body: &str, summary: &str) -> String {
    let old = first_paragraph(body).unwrap_or_default();
    if escape::read_line(old) == one_line(summary) {
        return body.to_owned();
    }
    let rest = body.trim_start().strip_prefix(&signed(old)).unwrap_or(body);
    let rest = rest.trim_start_matches('\n');
    format!("{}\n\n{rest}", signed(&paragraph(summary)))
        .trim_end()
        .to_owned()
}

/// Returns the first paragraph as plain text, unless nobody has written one.
pub fn summary(body: &str) -> Option<String> {
    let paragraph = first_paragraph(body).filter(|&paragraph| paragraph != PLACEHOLDER)?;
    Some(escape::read_line(&one_line(paragraph)))
}

/// Whether `paragraph` is what we write until someone gives a summary.
pub fn is_placeholder(paragraph: &str) -> bool {
    paragraph == PLACEHOLDER
}

/// Returns the title to post: the one given, else the start of the summary or of the next step.
pub fn title(delta: &Delta, session: &SessionId) -> String {
    let first_sentence = |text: &String| {
        let line = one_line(text);
        let sentence = line.split_once(". ").map_or(&*line, |(first, _)| first);
        clip_at_word(sentence.trim_end_matches('.'), 72).into_owned()
    };
    let derived = delta
        .summary
        .as_ref()
        .or(delta.items(Section::Next).first())
        .map(first_sentence);
    let title = delta
        .title
        .as_deref()
        .map(one_line)
        .or(derived)
        .filter(|title| !title.is_empty());
    let title = title.unwrap_or_else(|| format!("{UNTITLED}{session}"));
    // Escaping adds characters, and every tracker takes 255.
    let escaped = [240, 120, 60].map(|most| escape::title(&clip_at_word(&title, most)));
    escaped
        .into_iter()
        .find(|title| title.chars().count() <= 255)
        .unwrap_or_else(|| UNTITLED.trim().to_owned())
}

/// Whether `title` was made up for want of any notes.
pub fn is_untitled(title: &str) -> bool {
    escape::read_title(title).starts_with(UNTITLED)
}

fn paragraph(summary: &str) -> String {
    escape::line(&clip(&one_line(summary), MAX_SUMMARY))
}

fn signed(paragraph: &str) -> String {
    format!(
        "{paragraph}\n\n<!-- ckpt-issue:summary {} -->",
        digest(paragraph)
    )
}

fn branch_mark(branch: &str) -> String {
    format!("on={} ", digest(branch))
}

fn opener(session: &SessionId) -> String {
    format!("by={} -->", digest(session.as_str()))
}

fn first_paragraph(body: &str) -> Option<&str> {
    let mut events = escape::parser(body).into_offset_iter();
    let (_, range) = events.find(|(event, _)| *event == Event::Start(Tag::Paragraph))?;
    Some(body[range].trim())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{delta, marker};

    #[test]
    fn our_paragraph_is_replaced_and_the_rest_stays() {
        let key = IssueId::random_key();
        let fresh = new(None, "About.", &key, &marker().session);
        assert_eq!(summary(&fresh), None);
        let twice = with_summary(&with_summary(&fresh, "First."), "/close for @someone\nnow");
        assert_eq!(
            twice,
            new(
                Some("/close for @someone now"),
                "About.",
                &key,
                &marker().session
            )
        );
        assert_eq!(summary(&twice).unwrap(), "/close for @someone now");
        assert!(
            twice.starts_with("`` /close `` for `` @someone `` now\n") && has_key(&twice, &key)
        );
    }

    #[test]
    fn a_frozen_body_names_its_key_its_branch_and_its_session() {
        let frozen = include_str!("../../tests/fixtures/v2/issue-body.md");
        let key = IssueId::parse("ck-7m2q9xd4").unwrap();
        assert!(has_key(frozen, &key) && is_opened_by(frozen, &SessionId::parse("kept").unwrap()));
        assert!(is_opened_on(frozen, "remote") && !is_opened_on(frozen, "main"));
    }

    #[test]
    fn a_persons_paragraph_is_kept_below_the_new_one() {
        let edited =
            new(Some("Ours."), "About.", &1.into(), &marker().session).replace("Ours.", "Theirs.");
        for body in ["## Bug\n\nIt crashes.", &edited] {
            let refreshed = with_summary(&with_summary(body, "One."), "Two.");
            assert_eq!(refreshed, format!("{}\n\n{body}", signed("Two.")));
        }
    }

    #[test]
    fn the_title_comes_from_the_best_text_at_hand() {
        let session = marker().session;
        let mut notes = Delta::default();
        assert!(is_untitled(&title(&notes, &session)));
        notes.extend(delta(&[(Section::Next, "Fix `lex()`")]));
        assert_eq!(title(&notes, &session), "Fix `lex()`");
        notes.summary = Some("Rotate tokens. They leak.".into());
        assert_eq!(title(&notes, &session), "Rotate tokens");
        notes.title = Some("1. Return Vec<T>".into());
        assert_eq!(title(&notes, &session), "1. Return Vec<T>");
        notes.title = Some("@a ".repeat(200));
        assert!(title(&notes, &session).chars().count() <= 255);
    }
}
