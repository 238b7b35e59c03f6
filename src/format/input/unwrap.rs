//! Takes markdown out of what it came in: an indented string, a chat's code fence, front matter.
//!
//! Every line keeps its number, so that warnings point at the user's lines.

use super::NameMatch;
use super::outline::headings;
use crate::format::state::front_matter;
use crate::text::pasted;

pub fn unwrapped(text: &str) -> String {
    // Markdown sees no heading if a no-break space follows the `#`, or a colour precedes it.
    let mut text = text.to_owned();
    if text.contains("#\u{a0}") {
        text = pasted::respace(&text);
    }
    if text
        .lines()
        .any(|line| line.starts_with('\u{1b}') && line.contains("m#"))
    {
        text = anstream::adapter::strip_str(&text).to_string();
    }
    let text = dedented(&text);
    let text = pasted::unfence(&text, pasted::MARKDOWN)
        .filter(|inside| {
            headings(inside)
                .iter()
                .any(|heading| heading.named.is_some())
        })
        .unwrap_or(text);
    match front_matter::split_fields(&text) {
        Some((front, rest)) => format!("<front_matter>\n{front}</front_matter>\n{rest}"),
        None => text,
    }
}

/// In a script, the first heading often follows the opening quote, and only the rest is indented.
fn dedented(text: &str) -> String {
    if let Some((first, rest)) = text.split_once('\n').filter(|_| text.starts_with('#')) {
        let rest = pasted::dedent(rest);
        if rest
            .lines()
            .any(|line| line.starts_with("##") && NameMatch::find(line).is_some())
        {
            return format!("{first}\n{rest}");
        }
    }
    pasted::dedent(text).into_owned()
}
