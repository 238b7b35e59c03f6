//! Puts to use what hooks have read from this machine's transcripts.

use super::Project;
use super::hook::HookState;
use crate::clients::trace::{Kept, Trace};
use crate::engine::Services;
use crate::format::escape;
use crate::format::recall::{RankedList, fit_ranked};
use crate::model::{Extra, Recalled, SessionId};
use crate::store::{LiveSessions, Store};

/// How many sessions a recall looks through, on each side of the one that saved.
const MAX_SESSIONS: usize = 4;
/// The room for a whole trace in a recall of the default size.
pub const TOKENS: usize = 1_150;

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
pub fn of_issue(
    project: &Project,
    recalled: &Recalled,
    reader: Option<&SessionId>,
) -> Vec<RankedList> {
    let (store, work_tree) = (&project.store, project.workspace.root());
    let record = |session: &SessionId| store.session(session).unwrap_or_default();
    let writer = SessionId::parse(&recalled.checkpoint.session);
    let sessions = LiveSessions::load(store, work_tree).unwrap_or_default();
    // When the writer itself is reading, other sessions have only looked at its issue, and
    // their traces are about other work. A new reader has its own words already, and its "where
    // were we?" must not take the place of the request that was left unfinished.
    let successors = sessions.recent().take(MAX_SESSIONS).filter(|&session| {
        let record = record(session);
        reader != writer.as_ref()
            && reader != Some(session)
            && [record.state.held(), record.state.recalled()].contains(&Some(&recalled.issue))
    });
    let mut newest_first = with_predecessors(store, writer.clone());
    let successors: Vec<_> = successors
        .filter(|&session| !newest_first.contains(session))
        .cloned()
        .collect();
    newest_first.splice(..0, successors);
    lists(project, &joined(store, &newest_first), &Kept::default())
}

/// Returns a session's trace, after those of the sessions that it took over from.
pub fn of_session(store: &Store, session: &SessionId) -> Trace {
    joined(store, &with_predecessors(store, Some(session.clone())))
}

/// Returns `session`, then the one that it went on from, and so on.
fn with_predecessors(store: &Store, mut session: Option<SessionId>) -> Vec<SessionId> {
    let mut chain = Vec::new();
    while let Some(next) =
        session.filter(|next| chain.len() < MAX_SESSIONS && !chain.contains(next))
    {
        session = store.session(&next).unwrap_or_default().follows;
        chain.push(next);
    }
    chain
}

fn joined(store: &Store, newest_first: &[SessionId]) -> Trace {
    let traces = newest_first
        .iter()
        .rev()
        .map(|session| trace_of(store, session));
    traces.reduce(Trace::followed_by).unwrap_or_default()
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

/// Returns what `kept` lacks of a trace, without the files that are gone.
pub fn lists(project: &Project, trace: &Trace, kept: &Kept) -> Vec<RankedList> {
    trace.lists(kept, &|path| project.workspace.root().join(path).is_file())
}

/// Returns the trace as a section of a comment, for `share.transcript`.
pub fn shared_section(project: &Project, trace: &Trace) -> Option<Extra> {
    let mut items = Vec::new();
    for block in fit_ranked(&mut lists(project, trace, &Kept::default()), TOKENS) {
        for line in &block.lines {
            items.push(escape::item(&format!(
                "{}: {}",
                block.title,
                line.trim_start_matches("- ")
            )));
        }
    }
    let body = items.join("\n");
    (!body.is_empty()).then(|| Extra {
        heading: Extra::AUTOMATIC.to_owned(),
        body,
    })
}
