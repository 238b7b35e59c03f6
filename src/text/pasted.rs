//! Undoes what copying from a chat or a web page does to a file's syntax.
//!
//! Line numbers stay as they are, so messages still point at the user's lines.

use std::borrow::Cow;

/// What a code fence around markdown may call it.
pub const MARKDOWN: &[&str] = &["", "md", "markdown", "text"];

const NO_BREAK_SPACE: char = '\u{a0}';

/// Returns the inside of a code fence that holds the whole of `text`, and names one of `languages`.
pub fn unfence(text: &str, languages: &[&str]) -> Option<String> {
    let (opening, rest) = text.trim().split_once('\n')?;
    let language = opening.strip_prefix("```")?.trim();
    let inside = rest.strip_suffix("\n```")?;
    let skipped = text[..text.len() - text.trim_start().len()]
        .matches('\n')
        .count()
        + 1;
    // A chat puts markdown in a fence even if it has fences of its own.
    let is_one_fence = !inside.contains("\n```") || language.starts_with('m');
    (languages.contains(&language) && is_one_fence).then(|| "\n".repeat(skipped) + inside)
}

/// Removes the indent that all lines share.
pub fn dedent(text: &str) -> Cow<'_, str> {
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let filled = text.lines().filter(|line| !line.trim().is_empty());
    match filled.map(indent_of).min() {
        None | Some(0) => Cow::Borrowed(text),
        Some(indent) => text
            .split_inclusive('\n')
            .map(|line| &line[indent.min(indent_of(line))..])
            .collect(),
    }
}

/// Makes a plain space of each no-break one that indents a line, or follows its `#`, `-` or `key:`.
pub fn respace(text: &str) -> String {
    let mut respaced = String::with_capacity(text.len());
    let mut in_fence = false;
    for line in text.split_inclusive('\n') {
        in_fence ^= line.starts_with("```");
        let words = line.trim_start_matches([' ', '#', '-', '*', NO_BREAK_SPACE]);
        let after_key = words.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_');
        let words = after_key.strip_prefix(":\u{a0}").unwrap_or(words);
        let (syntax, words) = line.split_at(if in_fence {
            0
        } else {
            line.len() - words.len()
        });
        respaced.extend([&syntax.replace(NO_BREAK_SPACE, " "), words]);
    }
    respaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fence_around_everything_is_removed() {
        assert_eq!(
            unfence("\n```yaml\na: b\n```\n", &["", "yaml"]).unwrap(),
            "\n\na: b"
        );
        assert_eq!(
            unfence("```\na\n```\ntext\n```\nb\n```", &["", "yaml"]),
            None
        );
        assert_eq!(unfence("```sh\nls\n```", &["", "yaml"]), None);
    }

    #[test]
    fn only_spaces_in_the_syntax_change() {
        let text = "##~Next~steps\n~~-~key:~5~km\n```\n-~code\n```\n".replace('~', "\u{a0}");
        assert_eq!(
            respace(&text).replace('\u{a0}', "~"),
            "## Next~steps\n  - key: 5~km\n```\n-~code\n```\n"
        );
    }
}
