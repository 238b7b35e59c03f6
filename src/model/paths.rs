//! Finds the words of a note that may be paths in the work tree.

const MAX_LENGTH: usize = 300;

/// Returns each such word, without the quotes around it or a line number after it.
pub fn named_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "`'\"(),;".contains(c));
    words.filter_map(path)
}

/// Returns the path that `item` is about, as in `src/a.rs: the parser`.
pub fn leading(item: &str) -> Option<&str> {
    let start = item
        .split_once(": ")
        .map_or(item, |(start, _)| start)
        .trim_matches('`');
    path(start).filter(|_| !start.contains(char::is_whitespace))
}

fn path(word: &str) -> Option<&str> {
    let path = word
        .split([':', '#'])
        .next()?
        .trim_end_matches(['.', '!', '?']);
    let is_inside = !path.starts_with(['/', '~', '\\']) && !path.contains("..");
    let is_plain =
        path.len() <= MAX_LENGTH && !path.contains(['*', '$', '<', '{']) && !word.contains("://");
    (is_inside && is_plain && path.contains(['.', '/'])).then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_among_punctuation() {
        let text = "See `src/a.rs:12` (and b.md). Not https://x.io/a, ../c.rs, /etc/hosts or *.rs.";
        assert_eq!(Vec::from_iter(named_in(text)), ["src/a.rs", "b.md"]);
        assert_eq!(leading("docs/a.md: the plan"), Some("docs/a.md"));
        assert_eq!(leading("the plan in docs/a.md"), None);
    }
}
