//! Lays out what the user said: the task, the history and the present request.

use super::said::{Saying, SayingKind};
use super::wording::Substance;
use super::{Kept, Trace};
use crate::format::recall::{RankedLine, RankedList};
use crate::text::{clip_middle, count};

/// The JSON heading of the requests. The first of them gets one of its own there.
pub const LATER_REQUESTS: &str = "User's later requests";
/// After this many requests, what was said is history, and a plan may well be finished.
const OLD: u32 = 3;
/// A message of this many characters may be a pasted log, with the instruction at its end.
const PASTED: usize = 400;

impl Trace {
    pub(super) fn request_lists(&self, kept: &Kept) -> [RankedList; 4] {
        let all = &self.said.0;
        // "Go on" is no request by itself, so the present one is the last that says something.
        let present = all.iter().rposition(|said| {
            let is_request =
                said.is_request() && (said.substance > Substance::Assent || said.about.is_some());
            is_request || said.is_task()
        });
        let opening = self.said.opening().map(|opening| opening.at);
        let mut lists = [
            ("Goal", "Goal"),
            ("Approved plan", "Plan"),
            (
                "Earlier requests, oldest first; history, do not redo",
                LATER_REQUESTS,
            ),
            ("Latest request", LATER_REQUESTS),
        ]
        .map(|(title, heading)| RankedList {
            title,
            heading,
            lines: Vec::new(),
        });
        for (index, said) in all.iter().enumerate() {
            let is_present = Some(index) >= present;
            let turns_ago = self.now.turn.saturating_sub(said.at.turn);
            let substance = said.substance;
            let is_spent = match substance {
                Substance::Assent => said.about.is_none() || turns_ago >= OLD,
                Substance::Chore => !is_present,
                Substance::Query => !is_present && turns_ago >= OLD && Some(said.at) != opening,
                _ => false,
            };
            if is_spent || is_kept(said, is_present, kept) {
                continue;
            }
            let (list, worth, weight) = match said.kind {
                _ if said.is_task() => {
                    let list = usize::from(said.kind == SayingKind::Plan);
                    if turns_ago < OLD || said.kind == SayingKind::Goal {
                        (list, 90, 12)
                    } else {
                        (list, 70, 3)
                    }
                }
                _ if is_present => (3, 95, 10),
                SayingKind::Refusal | SayingKind::Answer => (2, 85, 3),
                _ if Some(said.at) == opening => (2, 80, 3),
                _ if turns_ago < OLD => (2, 76, 3),
                _ if substance == Substance::Order => (2, 68, 2),
                _ => (2, 55, 1),
            };
            lists[list].lines.push(RankedLine {
                text: said.text.as_str().to_owned(),
                remark: remark(said, turns_ago),
                noun: match said.kind {
                    SayingKind::Refusal => "correction",
                    SayingKind::Answer => "answer",
                    SayingKind::Plan => "plan",
                    _ => "request",
                },
                worth: super::lists::rank(worth, all.len() - index),
                weight,
            });
        }
        lists
    }
}

fn is_kept(said: &Saying, is_present: bool, kept: &Kept) -> bool {
    let text = said.text.as_str();
    let about = said.about.as_ref().map_or("", |about| about.as_str());
    kept.is_recent(said.at)
        || match said.kind {
            SayingKind::Plan => kept.retells(text),
            // An answer such as "yes" is in every summary, so the question must be there too.
            SayingKind::Answer => kept.has_opening(text) && kept.retells(about),
            _ if said.substance == Substance::Assent => kept.retells(about),
            _ if is_present && text.len() > PASTED => {
                let end = &text[text.ceil_char_boundary(text.len() - PASTED / 4)..];
                kept.has_opening(text) && kept.retells(end)
            }
            _ => kept.has_opening(text),
        }
}

fn remark(said: &Saying, turns_ago: u32) -> String {
    let about = said
        .about
        .as_ref()
        .map(|about| about.as_str())
        .filter(|about| !about.is_empty());
    match (said.kind, about) {
        (SayingKind::Refusal, Some(call)) => format!(" (refusing: {})", clip_middle(call, 60)),
        (SayingKind::Refusal, None) => " (refusing a tool call)".to_owned(),
        (_, Some(question)) => format!(" (asked: {})", clip_middle(question, 160)),
        (SayingKind::Plan, None) if turns_ago > 0 => {
            format!(
                " ({} ago; may be done)",
                count(turns_ago as usize, "request")
            )
        }
        _ => String::new(),
    }
}
