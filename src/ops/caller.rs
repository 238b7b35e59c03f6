//! Finds the session of a caller that is not told the id which its hooks have.
//!
//! An MCP server outlives the session that it was started for, and a subagent's shell may have an
//! id of its own. So the sessions that the same client's hooks have seen decide. A wrong choice
//! would write into another session's issue, so between two of them nothing is guessed.

use serde_json::Value;

use super::Project;
use super::hook::HookState;
use super::identity::named_session;
use crate::clients::{self, Client};
use crate::error::{Error, Kind, Result};
use crate::model::{IssueRef, Place, SessionId};
use crate::store::LiveSessions;
use crate::text::digest;

/// A call from an MCP client that we have hooks for.
#[derive(Debug, Clone)]
pub struct ToolCaller {
    client: &'static dyn Client,
    /// The call's `_meta`.
    meta: Value,
}

impl ToolCaller {
    /// Returns `None` unless `name`, which the client gives itself, is that of one which we know.
    pub fn new(name: &str, meta: Value) -> Option<Self> {
        let name = name.to_lowercase();
        let client = name
            .split(|c: char| !c.is_alphanumeric())
            .find_map(clients::find)?;
        Some(Self { client, meta })
    }

    fn stated_session(&self) -> Option<SessionId> {
        let mut pointers = self.client.profile().mcp.session_pointers.iter();
        pointers.find_map(|pointer| SessionId::parse(self.meta.pointer(pointer)?.as_str()?))
    }

    fn call(&self) -> Option<&str> {
        self.meta.get(self.client.profile().mcp.call_key?)?.as_str()
    }
}

impl Project {
    pub(super) fn session_of_call(&self, caller: &ToolCaller) -> Result<SessionId> {
        if let Some(session) = caller.stated_session() {
            return Ok(session);
        }
        self.end_killed_sessions(None);
        let (client, now) = (caller.client, self.effects.clock.now());
        let sessions = LiveSessions::load(&self.store, self.workspace.root())?;
        let mut seen = self.seen_by_hooks(client, &sessions);
        if let Some(call) = caller.call().map(digest)
            && let Some((session, _)) = seen.iter().find(|(_, state)| state.calls.contains(&call))
        {
            return Ok(session.clone());
        }

        seen.retain(|(session, _)| sessions.is_live(session.as_str(), now));
        let live: Vec<_> = seen.into_iter().map(|(session, _)| session).collect();
        let in_variables = self.id_from(client);
        if live.is_empty() {
            return in_variables.map_or_else(|| self.require_folder_session(), Ok);
        }
        let announced = sessions.caller(client.profile().shell_marker.is_some(), now);
        let only = (live.len() == 1).then(|| live[0].clone());
        let mut candidates = [only, in_variables, announced].into_iter().flatten();
        candidates.find(|session| live.contains(session)).ok_or_else(|| {
            Error::new(
                Kind::Usage,
                format!(
                    "{} sessions of {} are at work here, and the call does not say whose it is",
                    live.len(),
                    client.profile().title
                ),
                "call again with `session`: the id that `ckpt-issue status` prints in your shell",
            )
        })
    }

    /// Refuses the URL of another project's issue from an agent in a sandbox, which would otherwise
    /// gain a way to any host.
    pub fn check_reach(&self, issue: &str) -> Result<()> {
        let caller = self.options.caller.as_ref();
        let is_confined =
            caller.is_some_and(|caller| caller.client.profile().mcp.is_outside_sandbox);
        if !is_confined || !issue.contains('/') {
            return Ok(());
        }
        let locator = self.services()?.locator;
        let own_page = |home| {
            let number: u64 = issue.rsplit('/').next()?.parse().ok()?;
            locator.url(&IssueRef {
                place: Place::Remote(home),
                id: number.into(),
            })
        };
        match locator.home()?.and_then(own_page) {
            Some(page) if page.eq_ignore_ascii_case(issue) => Ok(()),
            _ => Err(Error::new(
                Kind::Usage,
                "from a sandbox, a tool reaches only this project's issues",
                "give the issue's number, or ask the user to run the command for another project",
            )),
        }
    }

    /// Returns the session that this shell works for, if its own id is a subagent's.
    pub(super) fn parent_of_subagent(&self) -> Option<SessionId> {
        let named = named_session(&self.env)?;
        let mut clients = clients::ALL.iter().copied();
        let client = clients.find(|&client| {
            client.profile().has_subagent_ids && self.id_from(client).as_ref() == Some(&named)
        })?;
        // A session that began before the hooks were installed has no state, but is no subagent.
        let transcript = client.transcript_of(named.as_str(), &self.env);
        if HookState::exists(&self.store, &named)
            || transcript.is_some_and(|file| file.exists())
            || self.store.session(&named).ok()?.last_request.is_some()
        {
            return None;
        }
        self.end_killed_sessions(None);
        let sessions = LiveSessions::load(&self.store, self.workspace.root()).ok()?;
        let mut seen = self.seen_by_hooks(client, &sessions);
        seen.retain(|(session, _)| sessions.is_live(session.as_str(), self.effects.clock.now()));
        let (only, _) = seen.pop()?;
        seen.is_empty().then_some(only)
    }

    /// Returns the work tree's sessions whose events `client` sent, ended ones too.
    fn seen_by_hooks(
        &self,
        client: &dyn Client,
        sessions: &LiveSessions,
    ) -> Vec<(SessionId, HookState)> {
        let with_state = |session: &SessionId| {
            let state = HookState::load(&self.store, session).ok()??;
            (state.client.as_deref() == Some(client.profile().name))
                .then(|| (session.clone(), state))
        };
        sessions.recent().filter_map(with_state).collect()
    }

    fn id_from(&self, client: &dyn Client) -> Option<SessionId> {
        let mut names = client.profile().session_variables.iter();
        names.find_map(|name| SessionId::parse(self.env.var(name)?))
    }
}
