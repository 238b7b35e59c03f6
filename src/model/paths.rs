//! Finds the words of a note that may be paths in the work tree.

const MAX_LENGTH: usize = 300;

/// Returns each such word, without the quotes around it or a line number after it. What leads the
/// text, up to a colon, is one too, as it may be a name with spaces or without a dot.
pub fn named_in(text: &str) -> impl Iterator<Item = &str> {
    let parts_words = |c: char| c.is_whitespace() || "`'\"(),;".contains(c) || c >= '\u{3000}';
    let words = text
        .split(parts_words)
        .flat_map(|word| word.split("**"))
        .filter_map(path)
        .filter(|path| path.contains(['.', '/']));
    leading(text).into_iter().chain(words)
}

fn leading(item: &str) -> Option<&str> {
    path(
        item.split_once(": ")
            .map_or(item, |(start, _)| start)
            .trim_matches('`'),
    )
}

/// Returns the file that `item` is about, as in `src/a.rs: the parser`, if it can be nothing else.
pub fn leading_file(item: &str) -> Option<&str> {
    let path = leading(item).filter(|path| !path.contains(char::is_whitespace))?;
    let (_, extension) = path.rsplit_once('.')?;
    (extension.len() <= 4 && extension.chars().all(char::is_lowercase)).then_some(path)
}

fn path(word: &str) -> Option<&str> {
    let path = word
        .split([':', '#'])
        .next()?
        .trim_end_matches(['.', '!', '?']);
    let is_inside = !path.starts_with(['/', '~', '\\']) && !path.contains("..");
    let is_plain =
        path.len() <= MAX_LENGTH && !path.contains(['*', '$', '<', '{']) && !word.contains("://");
    (is_inside && is_plain && !path.is_empty()).then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_among_punctuation() {
        let text = "See `src/a.rs:12` (and b.md). Not https://x.io/a, ../c.rs, /etc/hosts or *.rs.";
        assert_eq!(Vec::from_iter(named_in(text)), ["src/a.rs", "b.md"]);
        assert_eq!(
            Vec::from_iter(named_in("app/(auth)/My Page: see **a.rs**")),
            ["app/(auth)/My Page", "app/", "a.rs"]
        );
        assert_eq!(leading_file("docs/a.md: the plan"), Some("docs/a.md"));
        for other in [
            "the plan in docs/a.md",
            "Parser.parse",
            "docs.rs/serde",
            "acme/web#12",
        ] {
            assert_eq!(leading_file(other), None);
        }
    }
}
