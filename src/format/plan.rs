//! Sums up a markdown plan: its front matter, its ticked boxes and what is open.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::state::front_matter;
use crate::model::progress::PLAN;
use crate::text::{clip_words, one_line};

/// How many boxes are shown on each side of where the plan stands.
const SHOWN_BOXES: usize = 3;
const SHOWN_FIELDS: usize = 8;

/// Returns the Progress item for the plan at `path`.
pub fn describe(path: &str, markdown: &str) -> String {
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let (mut fields, mut ticked, mut open) = (Vec::new(), Vec::new(), Vec::new());
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        match event {
            Event::Start(Tag::MetadataBlock(_)) if range.start == 0 => {
                fields.extend(markdown[range].lines().filter(|line| is_field(line)))
            }
            Event::TaskListMarker(is_ticked) => {
                let text = markdown[range.end..].lines().next().unwrap_or_default();
                if is_ticked { &mut ticked } else { &mut open }.push(text);
            }
            _ => {}
        }
    }
    let boxes = ticked.len() + open.len();
    let tally = if boxes == 0 {
        String::new()
    } else {
        format!(", {} of {boxes} ticked", ticked.len())
    };
    let fields = fields.iter().take(SHOWN_FIELDS).map(|text| ("", text));
    let ticked = ticked
        .iter()
        .skip(ticked.len().saturating_sub(SHOWN_BOXES))
        .map(|text| ("[x] ", text));
    let open = open.iter().take(SHOWN_BOXES).map(|text| ("[ ] ", text));
    let lines = fields
        .chain(ticked)
        .chain(open)
        .map(|(mark, text)| format!("\n- {mark}{}", clip_words(&one_line(text), 200)));
    format!("{PLAN}: {path}{tally}{}", lines.collect::<String>())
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
    use super::*;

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
        assert_eq!(describe("PLAN.md", "Just prose."), "Plan: PLAN.md");
    }
}
