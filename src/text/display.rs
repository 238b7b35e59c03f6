//! Small pieces of prose, and text made safe for a terminal.

use std::borrow::Cow;

use jiff::Timestamp;

/// Spells out the characters that would drive a terminal or reorder its text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| (c.is_control() && c != '\n' && c != '\t') || reorders_text(c);
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if acts(c) {
            shown.extend(c.escape_unicode());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// Whether `c` makes a terminal show the text after it in another direction.
pub fn reorders_text(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Folds every run of white space, line breaks too, into one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Shortens `text` to `most` characters, the last of them an ellipsis.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    if text.chars().nth(most).is_none() {
        return Cow::Borrowed(text);
    }
    let kept: String = text.chars().take(most.saturating_sub(1)).collect();
    Cow::Owned(format!("{}…", kept.trim_end()))
}

/// Like [`clip`], but cuts only between words. It is for text that has not been masked yet,
/// as the start of a secret would no longer be recognised.
pub fn clip_unmasked(text: &str, most: usize) -> Cow<'_, str> {
    if text.chars().nth(most).is_none() {
        return Cow::Borrowed(text);
    }
    let limit = byte_length(text.chars().take(most.saturating_sub(1)));
    let (mut kept, rest) = text.split_at(limit);
    if rest.starts_with(|c: char| c.is_ascii_graphic()) {
        kept = kept.trim_end_matches(|c: char| c.is_ascii_graphic());
    }
    Cow::Owned(format!("{}…", kept.trim_end()))
}

/// Like [`clip`], but cuts between words unless that loses over half of the room.
pub fn clip_at_word(text: &str, most: usize) -> Cow<'_, str> {
    let at_word = clip_unmasked(text, most);
    if at_word.chars().count() * 2 < most {
        clip(text, most)
    } else {
        at_word
    }
}

/// Shortens `text` to at most `most` characters, keeping its start and a shorter piece of
/// its end. Where a space is near, it cuts there.
pub fn clip_middle(text: &str, most: usize) -> Cow<'_, str> {
    const GAP: &str = " … ";
    /// How many bytes may go for the sake of a whole word.
    const NEAR: usize = 16;
    if text.chars().nth(most).is_none() {
        return Cow::Borrowed(text);
    }
    let room = most.saturating_sub(GAP.chars().count());
    let start = &text[..byte_length(text.chars().take(room - room / 4))];
    let end = &text[text.len() - byte_length(text.chars().rev().take(room / 4))..];
    let start = start
        .rsplit_once(' ')
        .filter(|(_, part)| part.len() < NEAR)
        .map_or(start, |(whole, _)| whole);
    let end = end
        .split_once(' ')
        .filter(|(part, _)| part.len() < NEAR)
        .map_or(end, |(_, whole)| whole);
    Cow::Owned([start, GAP, end].concat())
}

fn byte_length(chars: impl Iterator<Item = char>) -> usize {
    chars.map(char::len_utf8).sum()
}

/// Returns "1 file" or "2 files".
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// Says how long ago `then` was. A time from a clock that runs ahead is "just now".
pub fn age(then: Timestamp, now: Timestamp) -> String {
    let minutes = usize::try_from(now.duration_since(then).as_mins()).unwrap_or(0);
    match minutes {
        0 => "just now".to_owned(),
        1..120 => format!("{} ago", count(minutes, "minute")),
        120..2880 => format!("{} ago", count(minutes / 60, "hour")),
        _ => format!("{} ago", count(minutes / 1440, "day")),
    }
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;

    use super::*;

    #[test]
    fn escape_sequences_become_visible() {
        assert_eq!(printable("a\x1b[2Jb\n\u{202e}"), "a\\u{1b}[2Jb\n\\u{202e}");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("次の手順です", 4), "次の手…");
        assert_eq!(clip("次の手順", 4), "次の手順");
    }

    #[test]
    fn ages_use_the_unit_that_reads_best() {
        let now = Timestamp::UNIX_EPOCH + 1000.hours();
        let ages = [-5, 0, 1, 119, 120, 4320].map(|minutes| age(now - minutes.minutes(), now));
        assert_eq!(
            ages.join(", "),
            "just now, just now, 1 minute ago, 119 minutes ago, 2 hours ago, 3 days ago"
        );
    }
}
