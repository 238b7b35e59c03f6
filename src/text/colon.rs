//! Splits a note such as `what: why` in two.

/// Splits `text` at the first `": "` that is outside brackets and backticks. A bracket or a
/// backtick that is never closed is ordinary text.
pub fn split_at_colon(text: &str) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    // Where each open bracket is, and the character that closes it.
    let mut open: Vec<(usize, u8)> = Vec::new();
    let mut colon = None;
    let mut at = 0;
    while at < bytes.len() && (colon.is_none() || !open.is_empty()) {
        match bytes[at] {
            b'`' => at += code_length(&text[at..]) - 1,
            b'(' => open.push((at, b')')),
            b'[' => open.push((at, b']')),
            b'{' => open.push((at, b'}')),
            b':' if bytes.get(at + 1) == Some(&b' ') => colon = colon.or(Some(at)),
            byte => {
                if let Some((start, _)) = open.pop_if(|(_, closer)| *closer == byte) {
                    colon = colon.filter(|&colon| colon < start);
                }
            }
        }
        at += 1;
    }
    colon.map(|at| (&text[..at], &text[at + ": ".len()..]))
}

/// Returns the length of the code that starts `text`, or of its backticks if nothing closes them.
fn code_length(text: &str) -> usize {
    let rest = text.trim_start_matches('`');
    let ticks = &text[..text.len() - rest.len()];
    ticks.len() + rest.find(ticks).map_or(0, |end| end + ticks.len())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::first("é: b: c", Some(("é", "b: c")))]
    #[case::no_space("a::b", None)]
    #[case::only_inside("X (owner: bob)", None)]
    #[case::before("X: y (owner: bob)", Some(("X", "y (owner: bob)")))]
    #[case::nested("f([a], {b: c}, d: e): why", Some(("f([a], {b: c}, d: e)", "why")))]
    #[case::code("`a: (`: why)", Some(("`a: (`", "why)")))]
    #[case::longer_ticks("``a`: b``: why", Some(("``a`: b``", "why")))]
    #[case::unclosed_bracket("use [0, n): why (x: y)", Some(("use [0, n)", "why (x: y)")))]
    #[case::unclosed_code("a ` b: why", Some(("a ` b", "why")))]
    fn a_colon_in_brackets_or_code_does_not_split(
        #[case] text: &str,
        #[case] expected: Option<(&str, &str)>,
    ) {
        assert_eq!(split_at_colon(text), expected);
    }
}
