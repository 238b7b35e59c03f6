//! Sums up a markdown plan: its front matter, its ticked boxes and what is open.

use super::state::front_matter;
use crate::model::progress::PLAN;
use crate::text::{clip_unmasked, one_line, pasted};

/// How many boxes are shown on each side of where the plan stands.
const SHOWN_BOXES: usize = 3;
const SHOWN_FIELDS: usize = 8;

/// Returns the Progress item for the plan at `path`.
pub fn describe(path: &str, markdown: &str) -> String {
    let markdown = pasted::respace(&pasted::dedent(markdown));
    let markdown = pasted::unfence(&markdown, pasted::MARKDOWN).unwrap_or(markdown);
    let (front, text) = front_matter::split_fields(&markdown).unwrap_or(("", &markdown));

    let (ticked, open): (Vec<_>, Vec<_>) = boxes(text).partition(|&(mark, _)| mark == "x");
    let all = ticked.len() + open.len();
    let tally = if all == 0 {
        String::new()
    } else {
        format!(", {} of {all} ticked", ticked.len())
    };
    let fields = front
        .lines()
        .filter(|line| is_field(line))
        .take(SHOWN_FIELDS);
    let near = ticked[ticked.len().saturating_sub(SHOWN_BOXES)..]
        .iter()
        .chain(open.iter().take(SHOWN_BOXES));
    let lines = fields
        .map(|field| (String::new(), field))
        .chain(near.map(|(mark, rest)| (format!("[{mark}] "), *rest)))
        .map(|(mark, text)| format!("\n- {mark}{}", clip_unmasked(&one_line(text), 200)));
    format!("{PLAN}: {path}{tally}{}", lines.collect::<String>())
}

/// Returns the mark in each box that starts a line outside code, and the rest of that line.
fn boxes(markdown: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut fence = None;
    markdown.lines().filter_map(move |line| {
        let text =
            line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t-*+.)#>|".contains(c));
        let length = text.len() - text.trim_start_matches(['`', '~']).len();
        let (marks, rest) = text.split_at(length);
        match fence {
            Some(open) if marks.starts_with(open) && rest.trim().is_empty() => fence = None,
            Some(_) => {}
            None if length >= 3 && !rest.contains('`') => fence = Some(marks),
            None => return read_box(text),
        }
        None
    })
}

/// A box that is not ticked is open, whatever else it says: `[~]`, `[-]`, `[!]`.
fn read_box(text: &str) -> Option<(&str, &str)> {
    let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
    let mark = match inside.trim().trim_end_matches('\u{fe0f}') {
        // A link, such as `[x](url)`.
        _ if rest.starts_with(['(', '[', ':']) => return None,
        "x" | "X" | "✓" | "✔" | "✅" => "x",
        "" => " ",
        // `[P]` and `[1]` are tags and citations.
        mark if mark.chars().count() > 1 || mark.contains(char::is_alphanumeric) => return None,
        mark => mark,
    };
    Some((mark, rest))
}

/// Whether `line` gives a top-level key its whole value.
fn is_field(line: &str) -> bool {
    let is_whole = |value: &str| !front_matter::text(value).is_empty();
    line.starts_with(char::is_alphanumeric)
        && line
            .split_once(": ")
            .is_some_and(|(_, value)| is_whole(value))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::seeded;

    #[test]
    fn a_plan_is_its_fields_and_the_boxes_around_the_present() {
        let plan = "---\nphase: 2\nnotes: |\n  long\n---\n# Plan\n- [x] a\n- [X] b\n  * [x] c\n1. [x] `d`\n\n\
            ```\n- [ ] only an example\n```\n- [ ] e\n- [ ] f\n- [ ] g\n- [ ] h\n";
        insta::assert_snapshot!(describe("PLAN.md", plan), @r"
        Plan: PLAN.md, 4 of 8 ticked
        - phase: 2
        - [x] b
        - [x] c
        - [x] `d`
        - [ ] e
        - [ ] f
        - [ ] g
        ");
        assert_eq!(
            describe("P", "---  \nphase: 2\n---\n[x] a"),
            "Plan: P, 1 of 1 ticked\n- phase: 2\n- [x] a"
        );
        assert_eq!(
            describe("P", "```md\n- [ ] a\n```"),
            "Plan: P, 0 of 1 ticked\n- [ ] a"
        );
        assert_eq!(describe("PLAN.md", "Just prose."), "Plan: PLAN.md");
    }

    #[test]
    fn a_box_with_another_mark_is_open_and_a_link_is_none() {
        let plan = "- [~] a\n- [] b\n- [✓] c\n### [ ] d\n- [x](url)\n- [1] Source\n";
        assert_eq!(
            describe("P", plan),
            "Plan: P, 1 of 4 ticked\n- [x] c\n- [~] a\n- [ ] b\n- [ ] d"
        );
    }

    proptest! {
        #![proptest_config(seeded(500))]

        /// A plan is summed up, not stored. So its promise is that every box is counted.
        #[test]
        fn every_box_is_counted(lines in prop::collection::vec(prop::sample::select(LINES), 1..14)) {
            let count = |mark| lines.iter().filter(|line| line.contains(mark)).count();
            let described = describe("P", &lines.join("\n"));
            let tally = format!("{} of {} ticked", count("[x]"), count("["));
            prop_assert!(count("[") == 0 || described.contains(&tally), "{described}");
        }
    }

    #[rustfmt::skip]
    const LINES: &[&str] = &[
        "- [x] a", "* [ ] b", "- [~] c", "\n1. [x] d", "- e\n  + [-] f", "      - [ ] g", "| [x] h |", "---", "---", "", "## Phase", "phase: 2", "Some prose.", "**Bold**",
    ];
}
