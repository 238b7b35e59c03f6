//! Puts to use what hooks have read from this machine's transcripts.

use std::path::Path;

use super::hook::HookState;
use crate::clients::trace::{Trace, TraceList, Worth};
use crate::engine::Services;
use crate::format::escape;
use crate::format::recall::{Block, Briefing};
use crate::model::{Extra, Recalled, SessionId};
use crate::store::{LiveSessions, Store};

/// How many sessions a recall looks through, on each side of the one that saved.
const MAX_SESSIONS: usize = 4;
/// Returns a session's trace. A recall is still worth having without one.
fn trace_of(store: &Store, session: &SessionId) -> Trace {
    HookState::load(store, session)
        .ok()
        .flatten()
        .unwrap_or_default()
        .trace
}

/// Returns what this machine's transcripts show of the work on a recalled issue.
///
/// It joins the traces of, in order: the sessions that the checkpoint's writer took over from, the
/// writer, and the sessions that have since recalled or taken the issue.
pub fn automatic_lists(
    store: &Store,
    work_tree: &Path,
    recalled: &Recalled,
    reader: Option<&SessionId>,
) -> Vec<Block> {
    let record = |session: &SessionId| store.session(session).unwrap_or_default();
    let writer = SessionId::parse(&recalled.checkpoint.session);
    let sessions = LiveSessions::load(store, work_tree).unwrap_or_default();
    // When the writer itself is reading, other sessions have only looked at its issue, and
    // their traces are about other work.
    let successors = sessions.recent().take(MAX_SESSIONS).filter(|&session| {
        let record = record(session);
        reader != writer.as_ref()
            && [record.state.held(), record.state.recalled()].contains(&Some(&recalled.issue))
    });
    let predecessors = std::iter::successors(writer.clone(), |session| record(session).follows);
    let mut newest_first: Vec<_> = predecessors.take(MAX_SESSIONS).collect();
    let successors: Vec<_> = successors
        .filter(|&session| !newest_first.contains(session))
        .cloned()
        .collect();
    newest_first.splice(..0, successors);
    let traces = newest_first
        .iter()
        .rev()
        .map(|session| trace_of(store, session));
    blocks(&traces.reduce(Trace::followed_by).unwrap_or_default())
}

/// Returns the issues that the trace shows were opened in the project that saves go to,
/// and that no save has named yet.
pub fn created_issues(services: &Services<'_>, session: &SessionId) -> Vec<String> {
    let Services { store, locator, .. } = services;
    let known = store.session(session).unwrap_or_default().created;
    let is_new = |url: &&str| {
        locator.resolve(url).is_ok_and(|at| {
            !known.contains(&at.id) && locator.destination().is_ok_and(|place| place == at.place)
        })
    };
    trace_of(store, session)
        .created_issues()
        .filter(is_new)
        .map(str::to_owned)
        .collect()
}

/// Returns the trace as the lists of a recall.
pub fn blocks(trace: &Trace) -> Vec<Block> {
    let block = |list: TraceList| {
        let worth = Briefing::AUTOMATIC_WORTH
            + match list.worth {
                Worth::Low => 0,
                Worth::Medium => 1,
                Worth::High => 2,
            };
        Block {
            remark: Some("automatic".to_owned()),
            oldest_first: list.oldest_first,
            ..Block::list(list.title, &list.lines, worth)
        }
    };
    trace.lists().into_iter().map(block).collect()
}

/// Returns the trace as a section of a comment, for `share.transcript`.
pub fn shared_section(trace: &Trace) -> Option<Extra> {
    let lines = trace.lists().into_iter().flat_map(|list| {
        list.lines.into_iter().map(move |line| {
            escape::item(&format!("{}: {line}", list.title))
                .trim_end()
                .to_owned()
        })
    });
    let body = lines.collect::<Vec<_>>().join("\n");
    (!body.is_empty()).then(|| Extra {
        heading: Extra::AUTOMATIC.to_owned(),
        body,
    })
}
