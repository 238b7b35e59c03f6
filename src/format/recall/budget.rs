//! Fits titled lists into a budget, dropping the least useful lines first.

use super::estimate_tokens;
use crate::text::clip_middle;

/// The most that a recall may cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub tokens: usize,
    /// A client's limit on what a hook may inject.
    pub bytes: usize,
}

impl Budget {
    pub const DEFAULT: Self = Self::of(2_000);
    /// What the notes can count on in a restore, where the trace needs some room too.
    pub const RESTORED_NOTES: Self = Self::of(1_380);
    pub const FULL: Self = Self::of(usize::MAX);

    pub const fn of(tokens: usize) -> Self {
        Self {
            tokens,
            bytes: usize::MAX,
        }
    }

    pub(super) fn holds(self, text: &str) -> bool {
        text.len() <= self.bytes
            && (self.tokens >= text.len() || estimate_tokens(text) <= self.tokens)
    }
}

/// One titled list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    pub title: String,
    /// Follows the title in brackets.
    pub remark: Option<String>,
    /// Each with its own bullet. One may span several lines.
    pub lines: Vec<String>,
    /// Blocks of less worth lose their lines first; those of equal worth share the loss.
    pub worth: u8,
    /// Whether the first lines are the ones to drop, being the oldest.
    pub oldest_first: bool,
    /// Whether its first line stays whatever the budget.
    pub keeps_first: bool,
}

impl Block {
    /// Returns a bulleted list.
    pub fn list(title: &str, items: &[String], worth: u8) -> Self {
        let lines = items
            .iter()
            .map(|item| format!("- {}", item.replace('\n', "\n  ")))
            .collect();
        Self {
            title: title.to_owned(),
            remark: None,
            lines,
            worth,
            oldest_first: false,
            keeps_first: false,
        }
    }
}

/// Returns `head` and as much of `blocks` as fits, then what was dropped and the `command` that
/// shows it.
pub fn fit(head: &str, blocks: &[Block], budget: Budget, command: &str) -> String {
    let order = drop_order(blocks);
    let without = |dropped: usize, width: usize| {
        let mut lost = vec![0; blocks.len()];
        order[..dropped].iter().for_each(|&block| lost[block] += 1);
        write(head, blocks, &lost, width, command)
    };
    let whole = without(0, usize::MAX);
    if budget.holds(&whole) {
        return whole;
    }
    // No one line may crowd out all the others.
    let width = budget.tokens.min(budget.bytes / 4).max(80);
    let counts: Vec<_> = (0..order.len()).collect();
    let dropped = counts.partition_point(|&dropped| !budget.holds(&without(dropped, width)));
    let has_fixed_line = blocks
        .iter()
        .any(|block| block.keeps_first && !block.lines.is_empty());
    if has_fixed_line {
        without(dropped, width)
    } else {
        // However small the budget, the most useful line stays.
        without(dropped.min(order.len().saturating_sub(1)), width)
    }
}

/// Returns a block's index for each line, in the order of dropping.
fn drop_order(blocks: &[Block]) -> Vec<usize> {
    let lines = blocks.iter().enumerate().flat_map(|(index, block)| {
        (usize::from(block.keeps_first)..block.lines.len())
            .map(move |left| (block.worth, std::cmp::Reverse(left), index))
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort_unstable();
    lines.into_iter().map(|(.., index)| index).collect()
}

fn write(head: &str, blocks: &[Block], lost: &[usize], width: usize, command: &str) -> String {
    let mut text = head.to_owned();
    let mut left_out = Vec::new();
    let mut is_cut = false;
    for (block, &lost) in blocks.iter().zip(lost) {
        let kept = block.lines.len() - lost;
        if lost > 0 {
            left_out.push(format!("{lost} of {}", block.title));
        }
        if kept == 0 {
            continue;
        }
        let remark = block
            .remark
            .as_ref()
            .map(|remark| format!(" ({remark})"))
            .unwrap_or_default();
        text.extend(["\n", &block.title, &remark, ":\n"]);
        for line in block
            .lines
            .iter()
            .skip(if block.oldest_first { lost } else { 0 })
            .take(kept)
        {
            let shown = clip_middle(line, width);
            is_cut |= shown != *line;
            text.extend([&shown, "\n"]);
        }
    }
    if is_cut {
        left_out.push("parts of long lines".to_owned());
    }
    if !left_out.is_empty() {
        text.extend([
            "\nLeft out: ",
            &left_out.join(", "),
            ". `",
            command,
            " --full` shows all.\n",
        ]);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(title: &str, count: usize, worth: u8) -> Block {
        let items: Vec<_> = (1..=count)
            .map(|n| format!("{title} item number {n} of many"))
            .collect();
        Block::list(title, &items, worth)
    }

    #[test]
    fn the_least_useful_lines_go_first_and_are_named() {
        let context = Block {
            oldest_first: true,
            ..numbered("Context", 9, 5)
        };
        let blocks = [numbered("Next", 1, 9), context, numbered("Commits", 3, 1)];
        let text = fit(
            "Head\n",
            &blocks,
            Budget {
                tokens: 2000,
                bytes: 210,
            },
            "recall 7",
        );
        insta::assert_snapshot!(text, @r"
        Head

        Next:
        - Next item number 1 of many

        Context:
        - Context item number 8 of many
        - Context item number 9 of many

        Left out: 7 of Context, 3 of Commits. `recall 7 --full` shows all.
        ");
    }

    #[test]
    fn the_result_is_within_the_budget_and_keeps_the_first_next_step() {
        let long = Block::list("Next", &["word ".repeat(9_000)], 9);
        for blocks in [
            vec![numbered("Next", 400, 9), numbered("Done", 400, 2)],
            vec![long],
        ] {
            for tokens in [100, 500, 2_000] {
                let text = fit("Head\n", &blocks, Budget::of(tokens), "recall 7");
                assert!(
                    estimate_tokens(&text) <= tokens
                        && text.contains("Next:\n- ")
                        && text.contains("Left out")
                );
            }
            assert!(!fit("Head\n", &blocks, Budget::FULL, "recall 7").contains("Left out"));
        }
    }
}
