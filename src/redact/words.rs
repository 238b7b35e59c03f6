//! Splits names into words, and looks words up in lists.

/// Returns the words and numbers of `name`, last first: `APIKey_v2` gives `2`, `v`, `Key`, `API`.
pub fn from_end(mut name: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (rest, word) = split_last(name)?;
        name = rest;
        Some(word)
    })
}

/// Splits `name` before its last word or number.
pub fn split_last(name: &str) -> Option<(&str, &str)> {
    let bytes = name.as_bytes();
    let last = bytes.iter().rposition(u8::is_ascii_alphanumeric)?;
    let start_of_run = |fits: fn(&u8) -> bool| {
        let outside = bytes[..last].iter().rposition(|byte| !fits(byte));
        outside.map_or(0, |at| at + 1)
    };
    let start = match bytes[last] {
        b'0'..=b'9' => start_of_run(u8::is_ascii_digit),
        b'A'..=b'Z' => start_of_run(u8::is_ascii_uppercase),
        _ => {
            let start = start_of_run(u8::is_ascii_lowercase);
            let has_capital = bytes[..start].last().is_some_and(u8::is_ascii_uppercase);
            start - usize::from(has_capital)
        }
    };
    Some((&name[..start], &name[start..=last]))
}

/// Whether `word` is in `list`, in any letter case. Spaces part the words of a list.
pub fn listed(list: &str, word: &str) -> bool {
    let mut items = list.as_bytes().split(|&byte| byte == b' ');
    items.any(|item| item.eq_ignore_ascii_case(word.as_bytes()))
}

/// Strips `ending` from `name`, in any letter case.
pub fn without<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (rest, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(rest)
}

/// Whether `name` is written like `DB_HOST`.
pub fn is_all_caps(name: &str) -> bool {
    !name.contains(char::is_lowercase)
}

pub fn is_identifier(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether `c` may be part of a variable, a flag or a dotted key.
pub fn is_in_name(c: char) -> bool {
    is_identifier(c) || c == '-' || c == '.'
}
