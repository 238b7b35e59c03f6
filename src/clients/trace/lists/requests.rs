//! Lays out what the user said: the task, the history and the present request.

use super::worth::{Line, LineKind};
use crate::clients::trace::kept::words;
use crate::clients::trace::messages::{MessageKind, UserMessage};
use crate::clients::trace::wording::{Substance, is_prose, is_reply_like, states_a_rule};
use crate::clients::trace::{Kept, Trace};
use crate::text::{clip, clip_middle, clip_unmasked, count};

/// After this many requests, what was said is history, and a plan may well be finished.
const OLD: u32 = 3;
/// A summary that quotes this percentage of a text's words has its gist.
const GIST: usize = 60;
/// A message of no more characters than this is shown whole or not at all.
const SHORT: usize = 200;
const TITLE_LENGTH: usize = 100;

impl Trace {
    pub(super) fn request_lines(&self, kept: &Kept) -> Vec<Line> {
        let all = &self.messages.0;
        // "Go on" is no request by itself, so the present one is the last that says something.
        let present = all.iter().rposition(|message| {
            message.is_task() || (message.is_request() && message.has_meaning())
        });
        let opening = self.messages.opening().map(|opening| opening.at);
        let mut lines = Vec::new();
        for (index, message) in all.iter().enumerate() {
            let is_present = Some(index) >= present;
            let turns_ago = self.turns_since(message.at);
            let (is_old, is_first) = (turns_ago >= OLD, Some(message.at) == opening);
            let is_obsolete = match message.substance {
                _ if !message.has_meaning() => true,
                _ if is_present => false,
                Substance::Assent | Substance::Chore => true,
                Substance::Query | Substance::Paste => is_old && !is_first,
                _ => false,
            };
            let is_resent = all
                .get(index + 1)
                .is_some_and(|next| is_start_of(message, next));
            if is_obsolete || is_resent || kept.is_recent(message.at) {
                continue;
            }
            let kind = line_kind(message, is_present, is_old, is_first);
            if let Some(text) = lost_part(message, is_old, is_present, kept) {
                lines.push(kind.line(all.len() - index, text, remark(message, turns_ago)));
            }
        }
        lines
    }
}

fn line_kind(message: &UserMessage, is_present: bool, is_old: bool, is_first: bool) -> LineKind {
    match message.kind {
        MessageKind::Goal => LineKind::GOAL,
        MessageKind::Plan if is_old => LineKind::OLD_PLAN,
        MessageKind::Plan => LineKind::PLAN,
        MessageKind::Refusal if is_present => LineKind::LATEST_REQUEST.called("correction"),
        MessageKind::Refusal => LineKind::DECISION.called("correction"),
        MessageKind::Answer if is_present => LineKind::LATEST_REQUEST.called("answer"),
        _ if is_present => LineKind::LATEST_REQUEST,
        MessageKind::Answer => LineKind::DECISION,
        _ if message.substance == Substance::Choice => LineKind::DECISION,
        _ if is_first => LineKind::FIRST_REQUEST,
        _ if !is_old => LineKind::RECENT_REQUEST,
        _ if message.substance == Substance::Order => LineKind::OLD_ORDER,
        _ => LineKind::OLD_REQUEST,
    }
}

/// Whether the user sent `message` again as `next`, with more after it.
fn is_start_of(message: &UserMessage, next: &UserMessage) -> bool {
    // The user may have hit a stray letter after the question mark, along with Enter.
    let text = message.text.as_str();
    let typed = text
        .strip_suffix(char::is_alphabetic)
        .filter(|rest| rest.ends_with('?'));
    let start = words(typed.unwrap_or(text));
    message.is_request()
        && next.is_request()
        && start.len() > 3
        && words(next.text.as_str()).starts_with(&start)
}

/// Returns what is to be shown of `message`, unless the summary has that.
fn lost_part(message: &UserMessage, is_old: bool, is_present: bool, kept: &Kept) -> Option<String> {
    let (text, question) = (message.text.as_str(), message.about().unwrap_or_default());
    let is_answer = message.kind == MessageKind::Answer
        || (message.is_request() && !question.is_empty() && is_reply_like(text));
    let is_kept = match message.kind {
        MessageKind::Plan if is_old => {
            let title = title(text);
            return (!kept.retells(&title)).then_some(title);
        }
        MessageKind::Plan => kept.retells(text),
        _ if message.substance == Substance::Assent => kept.retells(question),
        // Any summary has a "no" or a "2" somewhere.
        _ if is_answer && message.is_bare_choice() => false,
        _ if is_answer && words(text).len() < 4 => kept.has_answer(text, question),
        _ => return lost_sentences(text, message.is_request() && !is_present, kept),
    };
    (!is_kept).then(|| text.to_owned())
}

/// Returns all of a message, or only the sentences that are missing if the summary has the rest.
/// For a past request the gist is enough, except that its rules and its last sentence must be there.
fn lost_sentences(text: &str, is_past: bool, kept: &Kept) -> Option<String> {
    // A summary seldom names the slash command, and its arguments are the request.
    let request = match text.split_once(' ') {
        Some((command, arguments)) if command.starts_with('/') => arguments,
        _ => text,
    };
    let enough = if is_past { GIST } else { 100 };
    if !kept.has_opening(request) && kept.percent_quoted(request) < enough {
        return Some(text.to_owned());
    }
    let is_lost = |sentence: &&str| match kept.percent_quoted(sentence) {
        100 => false,
        _ if !is_prose(sentence) || (is_past && sentence.ends_with('?')) => false,
        _ if states_a_rule(sentence) || !is_past => true,
        GIST.. => false,
        _ => request.ends_with(sentence) && !kept.retells(sentence),
    };
    let lost: Vec<_> = sentences(request).into_iter().filter(is_lost).collect();
    if request.starts_with(lost.first()?) || text.chars().count() <= SHORT {
        Some(text.to_owned())
    } else {
        Some(format!(
            "{} {}",
            clip_unmasked(text, SHORT / 3),
            lost.join(" ")
        ))
    }
}

fn sentences(text: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, stop) in text.match_indices(['.', '?', '!', ':', ';', '…', '。', '？', '！', '，'])
    {
        let end = at + stop.len();
        if !stop.is_ascii() || text[end..].starts_with(' ') {
            sentences.push(text[start..end].trim());
            start = end;
        }
    }
    sentences.push(text[start..].trim());
    sentences
}

/// Returns a plan's first heading, or else its start.
fn title(plan: &str) -> String {
    let start = plan.trim_start_matches(['#', ' ']);
    let heading = start.split_once(" #").map_or(start, |(heading, _)| heading);
    clip(heading, TITLE_LENGTH).into_owned()
}

fn remark(message: &UserMessage, turns_ago: u32) -> String {
    match (message.kind, message.about()) {
        (MessageKind::Refusal, Some(call)) => format!(" (refusing: {})", clip_middle(call, 60)),
        (MessageKind::Refusal, None) => " (refusing a tool call)".to_owned(),
        (_, Some(question)) => format!(" (asked: {})", clip_middle(question, 160)),
        (MessageKind::Plan, None) if turns_ago > 0 => {
            format!(
                " ({} ago; may be done)",
                count(turns_ago as usize, "request")
            )
        }
        _ => String::new(),
    }
}
