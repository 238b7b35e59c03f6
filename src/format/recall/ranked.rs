//! Fits the trace's lists into one budget.
//!
//! Long lines are narrowed first, each in proportion to its weight and keeping both ends.
//! Only when all are as narrow as still makes sense do the least useful ones go.

use super::{Block, estimate_tokens};
use crate::text::clip_middle;

/// The characters that a line of weight 1 keeps at least.
const NARROWEST: usize = 130;
/// No line is longer than this many times [`NARROWEST`].
const WIDEST: usize = 50;
/// Among the blocks of a recall: below all written notes, above what git can tell again.
const BLOCK_WORTH: u8 = 30;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RankedList {
    pub title: &'static str,
    /// Its name in JSON. Programs select by it, so it never changes. Two lists may share one.
    pub heading: &'static str,
    pub lines: Vec<RankedLine>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RankedLine {
    pub text: String,
    /// Follows the text, and is never cut.
    pub remark: String,
    /// What it is, to count it for the user: "request", "file".
    pub noun: &'static str,
    /// How much the agent would miss it. The lowest go first, and 0 is shown only with no budget.
    pub worth: u32,
    /// How much more room than another line it may take.
    pub weight: usize,
}

impl RankedLine {
    pub fn whole(&self) -> String {
        self.shown(usize::MAX)
    }

    /// `scale` is the characters that it may take for each unit of its weight.
    fn shown(&self, scale: usize) -> String {
        let width = NARROWEST.max(self.weight.saturating_mul(scale));
        format!("{}{}", clip_middle(&self.text, width), self.remark)
    }
}

/// Removes the lines that do not fit into `tokens`, and returns the rest as blocks.
pub fn fit_ranked(lists: &mut [RankedList], tokens: usize) -> Vec<Block> {
    let (least_worth, scale) = limits(lists, tokens);
    let block = |list: &mut RankedList| {
        let before = list.lines.len();
        list.lines.retain(|line| line.worth >= least_worth);
        let lines: Vec<_> = list.lines.iter().map(|line| line.shown(scale)).collect();
        let remark = match before - lines.len() {
            0 => "automatic".to_owned(),
            more => format!("automatic; {more} more with --full"),
        };
        Block {
            remark: Some(remark),
            ..Block::list(list.title, &lines, BLOCK_WORTH)
        }
    };
    lists
        .iter_mut()
        .map(block)
        .filter(|block| !block.lines.is_empty())
        .collect()
}

/// Returns the least worth of a line that stays, and the largest scale at which those lines fit.
fn limits(lists: &[RankedList], tokens: usize) -> (u32, usize) {
    if tokens == usize::MAX {
        return (0, usize::MAX);
    }
    let fits = |least_worth, scale| {
        let costs = lists.iter().map(|list| cost(list, least_worth, scale));
        costs.sum::<usize>() <= tokens
    };
    if fits(1, usize::MAX) {
        return (1, usize::MAX);
    }
    // At the smallest of these, the present request still has a few sentences.
    let scales: Vec<_> = (NARROWEST / 2..NARROWEST * WIDEST).step_by(10).collect();
    let lines = lists.iter().flat_map(|list| &list.lines);
    let mut worths: Vec<_> = lines.map(|line| line.worth).collect();
    worths.retain(|&worth| worth > 0);
    worths.sort_unstable();

    let dropped = worths.partition_point(|&worth| !fits(worth, scales[0]));
    let least_worth = worths.get(dropped).copied().unwrap_or(u32::MAX);
    let fitting = scales.partition_point(|&scale| fits(least_worth, scale));
    (least_worth, scales[fitting.saturating_sub(1)])
}

/// Returns the tokens that `list` takes within these limits.
fn cost(list: &RankedList, least_worth: u32, scale: usize) -> usize {
    let lines = list.lines.iter().filter(|line| line.worth >= least_worth);
    let text: String = lines
        .map(|line| format!("- {}\n", line.shown(scale)))
        .collect();
    if text.is_empty() {
        0
    } else {
        estimate_tokens(&format!("{} (automatic):\n{text}", list.title))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: String, worth: u32, weight: usize) -> RankedLine {
        RankedLine {
            text,
            remark: String::new(),
            noun: "request",
            worth,
            weight,
        }
    }

    fn fitted(tokens: usize) -> Block {
        let long = format!(
            "Here is the log. {}Show me a plan first.",
            "row rejected ".repeat(200)
        );
        let mut lines: Vec<_> = (0..30)
            .map(|n| line(format!("Old request number {n}"), n + 1, 1))
            .collect();
        lines.push(line(long, 99, 8));
        fit_ranked(
            &mut [RankedList {
                title: "Requests",
                heading: "Requests",
                lines,
            }],
            tokens,
        )
        .remove(0)
    }

    #[test]
    fn a_long_line_is_narrowed_before_any_line_goes() {
        let block = fitted(500);
        assert_eq!(block.lines.len(), 31);
        let last = &block.lines[30];
        assert!(last.starts_with("- Here is the log.") && last.ends_with("Show me a plan first."));
        assert!(last.contains('…') && !fitted(5_000).lines[30].contains('…'));
    }

    #[test]
    fn the_least_worth_goes_first_and_is_counted() {
        let block = fitted(200);
        let more = 31 - block.lines.len();
        assert_eq!(block.lines[0], format!("- Old request number {more}"));
        assert_eq!(
            block.remark.unwrap(),
            format!("automatic; {more} more with --full")
        );
    }
}
