//! Secrets in a markdown table, under a heading such as "Password".

use super::judge::Certainty;
use super::name::{self, NameClass};
use super::value::Slot;
use super::{Hit, named};

pub fn find(text: &str, hits: &mut Vec<Hit>) {
    let mut columns = Vec::new();
    let (mut previous, mut start) = ("", 0);
    for line in text.split_inclusive('\n') {
        if !line.trim_start().starts_with('|') {
            columns.clear();
        } else if is_rule(line) {
            columns = previous.split('|').map(class_of_heading).collect();
        } else {
            find_in_row(text, start, line, &columns, hits);
        }
        previous = line;
        start += line.len();
    }
}

/// Whether `line` is the `|---|---|` under the headings.
fn is_rule(line: &str) -> bool {
    line.contains('-') && line.chars().all(|c| c.is_whitespace() || "|-:".contains(c))
}

fn class_of_heading(heading: &str) -> Option<NameClass> {
    name::classify(heading.trim())
}

fn find_in_row(
    text: &str,
    mut start: usize,
    row: &str,
    columns: &[Option<NameClass>],
    hits: &mut Vec<Hit>,
) {
    for (cell, class) in row.split('|').zip(columns) {
        let end = start + cell.len();
        if let Some(class) = *class
            && !cell.trim().contains(' ')
        {
            let slot = Slot::new(
                end - cell.trim_start().len(),
                Certainty::Stated,
                Certainty::Likely,
            );
            hits.extend(named::hit_in(&text[..end], slot, class));
        }
        start = end + 1;
    }
}
