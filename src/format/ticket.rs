//! Reads what people wrote in an issue's body and comments, for the agent that works on it.

use pulldown_cmark::{Event, Tag};

use super::blocks::{BlockKind, blocks};
use super::parse::CHECKBOXES;
use super::{body, escape, render};
use crate::model::{Ticket, plain_words};
use crate::text::one_line;

/// A recall shows this many characters of the first paragraph as the goal.
pub const GOAL: usize = 400;

/// Leaves out our own text, the goal, and what the tracker's page hides.
pub fn read(issue_body: &str) -> Ticket {
    let goal = body::summary(issue_body).filter(|goal| goal.chars().count() <= GOAL);
    let mut ticket = Ticket::default();
    // The depth of the heading over the criteria, while they last.
    let mut criteria: Option<u8> = None;
    // A heading is shown once in each list that has something from under it.
    let (mut checklist_heading, mut rest_heading) = (None, None);
    for block in blocks(issue_body) {
        let source = &issue_body[block.range];
        let text = without_comments(source);
        let text = text.trim();
        let depth = match block.kind {
            BlockKind::Heading(depth, _) => Some(depth),
            _ => is_lead_in(&block.kind, text).then_some(u8::MAX),
        };
        if let Some(depth) = depth {
            let is_below_criteria = criteria.is_some_and(|above| depth > above);
            if !is_below_criteria {
                criteria = names_criteria(text).then_some(depth);
            }
            checklist_heading = Some(source.trim());
            rest_heading = checklist_heading;
            continue;
        }
        let is_ours = body::is_placeholder(text) || render::is_about_text(text);
        let is_goal = goal.as_ref() == Some(&escape::read_line(&one_line(text)));
        if text.is_empty() || is_ours || is_goal || matches!(block.kind, BlockKind::Decoration) {
            continue;
        }
        let is_criterion =
            criteria.is_some() || (matches!(block.kind, BlockKind::Item) && has_box(text));
        let (list, heading) = if is_criterion {
            (&mut ticket.checklist, checklist_heading.take())
        } else {
            (&mut ticket.rest, rest_heading.take())
        };
        list.push(match heading {
            Some(heading) => format!("{}\n{text}", without_comments(heading)),
            None => text.to_owned(),
        });
    }
    ticket
}

/// Returns a comment without what the page hides, and without a quoted checkpoint, whose notes may
/// have been dropped since.
pub fn own_words(comment: &str) -> String {
    let quotes_ours =
        comment.contains("> RESUME: ckpt-issue") || comment.contains("> <!-- ckpt-issue");
    if !quotes_ours && !comment.contains("<!--") {
        return comment.to_owned();
    }
    let lines = comment
        .split_inclusive('\n')
        .filter(|line| !(quotes_ours && line.starts_with('>')));
    without_comments(&lines.collect::<String>())
}

/// Whether a paragraph stands for a heading, as `Acceptance criteria:` does.
fn is_lead_in(kind: &BlockKind, text: &str) -> bool {
    let is_label = text.ends_with([':', '*']) && !text.contains('\n') && text.len() < 40;
    matches!(kind, BlockKind::Paragraph) && is_label && names_criteria(text)
}

fn names_criteria(heading: &str) -> bool {
    let words = plain_words(heading);
    [
        "acceptance",
        "criteri",
        "kriteri",
        "critère",
        "requirements",
        "constraints",
        "definition of done",
    ]
    .iter()
    .any(|name| words.contains(name))
}

fn has_box(item: &str) -> bool {
    CHECKBOXES.iter().any(|square| item.contains(square))
}

/// Issue templates leave their instructions behind in HTML comments.
fn without_comments(markdown: &str) -> String {
    let mut text = String::new();
    let mut done = 0;
    for (event, range) in escape::parser(markdown).into_offset_iter() {
        if !matches!(event, Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock)) {
            continue;
        }
        while let Some(start) = markdown
            .get(done.max(range.start)..range.end)
            .and_then(|html| html.find("<!--"))
        {
            let start = done.max(range.start) + start;
            text.push_str(&markdown[done..start]);
            done = markdown[start..range.end]
                .find("-->")
                .map_or(range.end, |end| start + end + 3);
        }
    }
    text + &markdown[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_that_is_under_the_criteria_counts() {
        let ticket = read(
            "Goal.\n\n## Akzeptanzkriterien\nGiven a row.\n### CSV\n- Quoted\n## Notes\n- Later",
        );
        assert_eq!(
            ticket.checklist,
            ["## Akzeptanzkriterien\nGiven a row.", "### CSV\n- Quoted"]
        );
        assert_eq!(ticket.rest, ["## Notes\n- Later"]);
    }

    #[test]
    fn a_reply_loses_only_a_quoted_checkpoint() {
        assert_eq!(
            own_words("> RESUME: ckpt-issue recall 1\n> - Use Redis\n\nNo. <!-- x -->").trim(),
            "No."
        );
        assert_eq!(own_words("> Use Redis\n\nNo."), "> Use Redis\n\nNo.");
    }

    #[test]
    fn criteria_come_first_and_hidden_text_stays_hidden() {
        let ticket = read(
            "<!-- Describe it -->\nExport names.\n\n## Background\nSales asked. <!-- hint --> Keep `<!-- this -->`.\n\n\
             - [ ] Tell sales\n\n**Acceptance criteria:**\n\n1. UTF-8\n2. No header\n\n## Empty\n<!--\nfill in\n-->\n",
        );
        assert_eq!(
            ticket.checklist,
            [
                "## Background\n- [ ] Tell sales",
                "**Acceptance criteria:**\n1. UTF-8",
                "2. No header"
            ]
        );
        assert_eq!(
            ticket.rest,
            ["## Background\nSales asked.  Keep `<!-- this -->`."]
        );
    }
}
