//! Separates what the user typed from the text that a client adds to user messages.
//!
//! Clients record their own notices, and the text that our hooks inject, as user
//! messages. If that text were kept, each restore would quote the one before it.

use std::borrow::Cow;

/// Elements that a client, or our own hook, wraps around its text.
const WRAPPERS: &[&str] = &[
    "bash-input",
    "bash-stderr",
    "bash-stdout",
    "ckpt-issue",
    "environment_context",
    "hook_context",
    "hook_prompt",
    "ide_opened_file",
    "ide_selection",
    "local-command-caveat",
    "local-command-stderr",
    "local-command-stdout",
    "recommended_plugins",
    "session_context",
    "skill",
    "state_snapshot",
    "subagent_notification",
    "system-reminder",
    "task-notification",
    "turn_aborted",
    "user_instructions",
    "user_shell_command",
];

/// How the notices start that have no wrapper.
const NOTICES: &[&str] = &[
    "[Request interrupted",
    "# AGENTS.md instructions",
    "System: Please continue",
];

/// Commands that steer the client or this tool, and say nothing about the task.
const HOUSEKEEPING: &[&str] = &[
    "checkpoint",
    "recall",
    "compact",
    "model",
    "effort",
    "resume",
    "rename",
];

/// Words that mark a correction or a constraint.
const CUES: &[&str] = &[
    "always", "avoid", "don't", "instead", "keep", "must", "never", "no", "not", "only", "stop",
    "without",
];

/// Returns the user's own words in a message, if it has any.
pub fn typed(message: &str) -> Option<String> {
    let text = unwrapped(message);
    let text = text.trim();
    if text.starts_with("<command-") {
        let name = element(text, "command-name")?;
        let arguments = element(text, "command-args").filter(|words| !words.is_empty())?;
        let bare = name.rsplit(['/', ':']).next()?;
        return (!HOUSEKEEPING.contains(&bare)).then(|| format!("{name} {arguments}"));
    }
    let is_notice = text.is_empty() || NOTICES.iter().any(|notice| text.starts_with(notice));
    (!is_notice).then(|| text.to_owned())
}

/// How much a request says. The least is dropped first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Substance {
    /// "ok", "go on".
    Acknowledgement,
    Plain,
    /// Likely to bind the rest of the work.
    Constraint,
}

pub fn is_acknowledgement(request: &str) -> bool {
    request.len() <= 12
}

pub fn substance(request: &str) -> Substance {
    let opening = &request[..request.floor_char_boundary(400)];
    let mut words = opening.split(|c: char| !c.is_alphanumeric() && c != '\'');
    if is_acknowledgement(request) {
        Substance::Acknowledgement
    } else if words.any(|word| CUES.iter().any(|cue| cue.eq_ignore_ascii_case(word))) {
        Substance::Constraint
    } else {
        Substance::Plain
    }
}

/// Removes the wrapped parts. A tag that is never closed was typed by the user.
fn unwrapped(message: &str) -> Cow<'_, str> {
    if !message.contains("</") {
        return Cow::Borrowed(message);
    }
    let (mut kept, mut rest) = (String::new(), message);
    let mut unclosed = Vec::new();
    while let Some(at) = rest.find('<') {
        kept.push_str(&rest[..at]);
        rest = &rest[at + 1..];
        let opens = |name: &&&str| {
            rest.strip_prefix(**name)
                .is_some_and(|after| after.starts_with('>'))
        };
        let name = WRAPPERS
            .iter()
            .find(opens)
            .filter(|name| !unclosed.contains(name));
        match name.and_then(|name| rest.split_once(&format!("</{name}>"))) {
            Some((_, after)) => rest = after,
            None => {
                unclosed.extend(name);
                kept.push('<');
            }
        }
    }
    Cow::Owned(kept + rest)
}

fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, inside) = text.split_once(&format!("<{name}>"))?;
    Some(inside.split_once(&format!("</{name}>"))?.0.trim())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("<hook_context>restored</hook_context>\n\nfix it", Some("fix it"))]
    #[case("<ckpt-issue>restored</ckpt-issue>", None)]
    #[case(
        "why is <skill> in <b>this</b>?",
        Some("why is <skill> in <b>this</b>?")
    )]
    #[case("[Request interrupted by user]", None)]
    #[case(
        "<command-name>/fix</command-name><command-args>the lexer</command-args>",
        Some("/fix the lexer")
    )]
    #[case(
        "<command-name>/ckpt-issue:checkpoint</command-name><command-args>x</command-args>",
        None
    )]
    #[case(
        "<command-name>/clear</command-name><command-args></command-args>",
        None
    )]
    fn only_the_users_words_remain(#[case] message: &str, #[case] expected: Option<&str>) {
        assert_eq!(typed(message).as_deref(), expected);
    }
}
