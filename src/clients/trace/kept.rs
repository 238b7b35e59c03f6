//! Whether what a compaction left in the model's context holds a given fact.
//!
//! When in doubt the answer is no. Repeating a fact costs one line of a restore, but losing it may
//! cost the work.

use std::collections::HashSet;

use super::Stamp;

/// Two texts that share this many words in a row are taken to quote each other.
const RUN: usize = 3;
/// A summary that has this many of a text's first words is quoting it.
const OPENING_WORDS: usize = 12;
/// How many bytes may lie between an answer and the words of its question.
const NEAR: usize = 160;

/// What the model still knows after a compaction: the summary, and all that came after it.
/// The default knows nothing.
#[derive(Debug)]
pub struct Kept {
    /// The summary, as [`plain`] gives it.
    text: String,
    /// Every [`RUN`] words in a row.
    runs: HashSet<String>,
    since: Stamp,
}

impl Default for Kept {
    fn default() -> Self {
        Self::new("", Stamp::NEVER)
    }
}

impl Kept {
    pub(super) fn new(summary: &str, since: Stamp) -> Self {
        let text = plain(summary);
        let runs = words(&text).windows(RUN).map(|run| run.join(" ")).collect();
        Self { text, runs, since }
    }

    /// Whether something that happened `at` came after the compaction.
    pub fn is_recent(&self, at: Stamp) -> bool {
        at > self.since
    }

    /// Returns the text before and after each place that has `text` as whole words.
    fn mentions(&self, text: &str) -> Vec<(&str, &str)> {
        let text = plain(text);
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let goes_on = |after: &str| match after.strip_prefix(':') {
            // A line number may follow a file's name.
            Some(rest) => rest.starts_with(|c: char| c.is_ascii_alphabetic()),
            None => after
                .strip_prefix(['.', '-'])
                .unwrap_or(after)
                .starts_with(is_in_word),
        };
        let is_whole = |(before, after): &(&str, &str)| {
            !text.is_empty() && !before.ends_with(is_in_word) && !goes_on(after)
        };
        let places = self.text.match_indices(&text);
        places
            .map(|(at, _)| (&self.text[..at], &self.text[at + text.len()..]))
            .filter(is_whole)
            .collect()
    }

    /// Whether the summary has `text` as whole words: `issues/7` is not in `issues/71`.
    pub fn has(&self, text: &str) -> bool {
        !self.mentions(text).is_empty()
    }

    /// Whether the summary has this very command: `make` is not in "make sure", nor `cargo test`
    /// in `cargo test -p core`.
    pub fn has_command(&self, command: &str) -> bool {
        const STARTS: [&str; 4] = ["`", "\n", "&& ", "$ "];
        const ENDS: [&str; 11] = [
            "`", "\n", ",", ";", ")", ". ", ".\n", " &&", " |", " 2>", " #",
        ];
        self.mentions(command).iter().any(|(before, after)| {
            let starts =
                command.contains(' ') || STARTS.iter().any(|start| before.ends_with(start));
            starts && (matches!(*after, "" | ".") || ENDS.iter().any(|end| after.starts_with(end)))
        })
    }

    /// Whether the summary names the file `path` by `end` or more of it, and in no other folder.
    pub fn has_file(&self, path: &str, end: &str) -> bool {
        let folders = plain(&path[..path.len() - end.len()]);
        self.mentions(end).iter().any(|(before, _)| {
            let is_in_path = |c: char| c.is_ascii_alphanumeric() || "/._-~@[]".contains(c);
            let named = &before[before.trim_end_matches(is_in_path).len()..];
            let named = named.trim_start_matches('[');
            let is_absolute = named.starts_with(['/', '~']);
            let inside = named.rsplit("./").next().unwrap_or(named);
            format!("/{folders}").ends_with(&format!("/{inside}"))
                || (is_absolute && named.ends_with(&format!("/{folders}")))
        })
    }

    /// Whether the summary has `answer` beside the words of its question.
    pub fn has_answer(&self, answer: &str, question: &str) -> bool {
        let answer = answer.trim_end_matches(['.', '!']);
        self.mentions(answer).iter().any(|(before, after)| {
            let before = &before[before.ceil_char_boundary(before.len().saturating_sub(NEAR))..];
            let after = &after[..after.floor_char_boundary(NEAR)];
            has_most_terms(&format!("{before} {} {after}", plain(answer)), question)
        })
    }

    /// Whether the summary quotes the start of `text`.
    pub fn has_opening(&self, text: &str) -> bool {
        let text = plain(text);
        let words = words(&text);
        words.len() >= OPENING_WORDS && self.quoted(&words[..OPENING_WORDS]) == OPENING_WORDS
    }

    /// Returns the percentage of the words of `text` that the summary quotes.
    pub fn percent_quoted(&self, text: &str) -> usize {
        let lowercase = plain(text);
        match words(&lowercase) {
            words if words.len() >= RUN => 100 * self.quoted(&words) / words.len(),
            _ if self.has(text.trim_end_matches(['.', '?', '!', ',', ':', ';'])) => 100,
            _ => 0,
        }
    }

    /// Counts the `words` that lie in a run which the summary has too.
    fn quoted(&self, words: &[&str]) -> usize {
        let mut is_quoted = vec![false; words.len()];
        for (at, run) in words.windows(RUN).enumerate() {
            if self.runs.contains(&run.join(" ")) {
                is_quoted[at..at + RUN].fill(true);
            }
        }
        is_quoted.into_iter().filter(|&is| is).count()
    }

    /// Whether the summary has most of the distinctive words of `text`, in any order.
    pub fn retells(&self, text: &str) -> bool {
        has_most_terms(&self.text, text)
    }
}

/// The terms are the long words, and each pair of characters in a script without spaces. A text
/// with few of those needs all of its words.
fn has_most_terms(summary: &str, text: &str) -> bool {
    let text = plain(text);
    let words = words(&text);
    let pairs = words
        .windows(2)
        .filter(|pair| pair.iter().all(|word| word.starts_with(is_unspaced)))
        .map(<[_]>::concat);
    let of_length = |least: usize| {
        let long = words
            .iter()
            .filter(move |word| word.chars().count() >= least);
        long.map(|word| word.to_string())
    };
    let terms: HashSet<_> = of_length(5).chain(pairs).collect();
    let found = terms.iter().filter(|term| summary.contains(*term)).count();
    match terms.len() {
        0 => false,
        1 | 2 => found == terms.len() && of_length(3).all(|word| summary.contains(&word)),
        all => found * 3 >= all * 2,
    }
}

/// Whether `c` is of a script that puts no spaces between words: Thai, Japanese or Chinese.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}')
}

/// Splits `text` into words. In a script without spaces, each character is one.
pub(super) fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut rest in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
        while let Some(first) = rest.chars().next() {
            let end = rest.find(is_unspaced).unwrap_or(rest.len());
            let (word, after) = rest.split_at(end.max(first.len_utf8()));
            words.push(word);
            rest = after;
        }
    }
    words
}

/// Drops what differs when a text is quoted: letter case, quotes, emphasis and spacing.
fn plain(text: &str) -> String {
    let text = text.replace(['*', '"', '\'', '’', '\\'], "").to_lowercase();
    let lines: Vec<_> = text.lines().map(crate::text::one_line).collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn kept(summary: &str) -> Kept {
        Kept::new(summary, Stamp::default())
    }

    #[rstest]
    #[case("Ran `Make test:all`.", "make test:all", true)]
    #[case("Ran `make test:all`.", "make test", false)]
    #[case("```\nmake && cargo test\n```", "make", true)]
    #[case("Need to make sure of what to make.", "make", false)]
    #[case("Ran cargo test -p core only.", "cargo test", false)]
    #[case("Ran cargo test, which passed.", "cargo test", true)]
    fn a_command_is_kept_only_whole(
        #[case] summary: &str,
        #[case] command: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(kept(summary).has_command(command), expected);
    }

    #[rstest]
    #[case("See **index.ts**.", true)]
    #[case("See `billing/index.ts:31`.", true)]
    #[case("See ./src/billing/index.ts", true)]
    #[case("See /home/a/shop/src/billing/index.ts", true)]
    #[case("See src/auth/index.ts", false)]
    #[case("See old/src/billing/index.ts", false)]
    #[case("See old-index.ts and index.tsx", false)]
    fn a_file_is_not_one_of_the_same_name_elsewhere(#[case] summary: &str, #[case] expected: bool) {
        assert_eq!(
            kept(summary).has_file("src/billing/index.ts", "index.ts"),
            expected
        );
    }

    #[rstest]
    #[case("迁移 payment 模块的退款逻辑", false)]
    #[case("迁移支付模块", true)]
    #[case("Fix the login bug", false)]
    #[case("Read the login page", true)]
    fn a_text_is_retold_by_all_of_its_words(#[case] text: &str, #[case] expected: bool) {
        let kept = kept("要迁移支付模块。The payment module and login page were read.");
        assert_eq!(kept.retells(text), expected);
    }
}
