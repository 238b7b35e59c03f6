//! Separates what the user typed from the elements that a client adds to user messages.
//!
//! Clients record their own notices, and the text that our hooks inject, as user
//! messages. If that text were kept, each restore would quote the one before it.

/// The element around all that our hooks inject.
const OUR_WRAPPER: &str = "ckpt-issue";

/// Removes our own elements and those named in `wrappers`, and trims the rest.
/// A tag that is never closed was typed by the user.
pub fn unwrapped(message: &str, wrappers: &[&str]) -> String {
    let mut names = [wrappers, &[OUR_WRAPPER]].concat();
    let (mut kept, mut rest) = (String::new(), message);
    while let Some(at) = rest.find('<') {
        kept.push_str(&rest[..at]);
        rest = &rest[at..];
        if let Some(name) = opening_tag(rest).filter(|name| names.contains(name)) {
            if let Some((_, after)) = rest.split_once(&format!("</{name}>")) {
                rest = after;
                continue;
            }
            // Searching again at each later tag of this name would take quadratic time.
            names.retain(|other| *other != name);
        }
        kept.push('<');
        rest = &rest[1..];
    }
    (kept + rest).trim().to_owned()
}

/// Returns the name of the tag that `text` starts with.
pub fn opening_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')?;
    (end > 0 && rest[end..].starts_with(['>', ' '])).then(|| &rest[..end])
}

/// Returns the trimmed text of the first element with this name.
pub fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, inside) = text.split_once(&format!("<{name}>"))?;
    Some(inside.split_once(&format!("</{name}>"))?.0.trim())
}

pub fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

/// Whether `prompt` only runs one of our skills, as `/checkpoint` or `$ckpt-issue:recall` do.
pub fn runs_our_skill(prompt: &str) -> bool {
    let command = prompt
        .strip_prefix(['/', '$'])
        .and_then(|rest| rest.split_whitespace().next());
    let name = command.map(|name| name.strip_prefix("ckpt-issue:").unwrap_or(name));
    matches!(name, Some("checkpoint" | "recall"))
}
