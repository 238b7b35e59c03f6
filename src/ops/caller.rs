//! Finds the session of a caller that is not told the id which its hooks have.
//!
//! An MCP server outlives the session that it was started for, and a subagent's shell may have an
//! id of its own. So we choose among the sessions that the same client's hooks have seen. A wrong
//! choice would write into another session's issue, so we never guess between two of them.

use serde_json::Value;

use super::Project;
use super::hook::HookState;
use super::identity::named_session;
use crate::clients::{self, Client};
use crate::error::{Error, Kind, Result};
use crate::model::SessionId;
use crate::store::LiveSessions;
use crate::text::digest;

/// A call from an MCP client.
#[derive(Debug, Clone)]
pub struct ToolCaller {
    /// `None` for a client that we have no hooks for.
    pub(super) client: Option<&'static dyn Client>,
    /// The call's `_meta`.
    meta: Value,
}

impl ToolCaller {
    /// `name` is the one that the client gives itself.
    pub fn new(name: &str, meta: Value) -> Self {
        let name = name.to_lowercase();
        let is_named = |client: &&dyn Client| match client.profile().mcp.client_name {
            Some(exact) => name == exact,
            None => name
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| word == client.profile().name),
        };
        Self {
            client: clients::ALL.iter().copied().find(is_named),
            meta,
        }
    }
}

impl Project {
    pub(super) fn session_of_call(&self, caller: &ToolCaller) -> Result<SessionId> {
        // Whichever sessions hooks have seen here, they are another client's.
        let Some(client) = caller.client else {
            return named_session(&self.env).map_or_else(|| self.require_folder_session(), Ok);
        };
        let (mcp, now) = (&client.profile().mcp, self.effects.clock.now());
        let stated = |pointer: &&str| SessionId::parse(caller.meta.pointer(pointer)?.as_str()?);
        if let Some(session) = mcp.session_pointers.iter().find_map(stated) {
            return Ok(session);
        }
        if let Some(call) = mcp.call_key.and_then(|key| caller.meta.get(key)?.as_str())
            && let Some(session) = self.announcer_of(client, call)?
        {
            return Ok(session);
        }

        self.end_killed_sessions(None);
        let sessions = LiveSessions::load(&self.store, self.workspace.root())?;
        let live = self.live_sessions_of(client, &sessions);
        // The variable may name a session that has since been cleared, or that never began.
        if let Some(named) = self.id_from(client)
            && (live.is_empty() || live.contains(&named) || self.is_at_work_unseen(client, &named))
        {
            return Ok(named);
        }
        let announced = sessions.caller(client.profile().shell_marker.is_some(), now);
        match (&live[..], announced) {
            ([], _) => self.require_folder_session(),
            ([only], _) => Ok(only.clone()),
            (_, Some(announced)) if live.contains(&announced) => Ok(announced),
            _ => Err(Error::new(
                Kind::Usage,
                format!(
                    "{} sessions of {} are at work here, and the call does not say whose it is",
                    live.len(),
                    client.profile().title
                ),
                "call again with `session`: the id that `ckpt-issue status` prints in your shell",
            )),
        }
    }

    /// Returns the session whose hook announced a call. It may have moved to another worktree.
    fn announcer_of(&self, client: &dyn Client, call: &str) -> Result<Option<SessionId>> {
        let call = digest(call);
        let mut seen = LiveSessions::load_all(&self.store)?
            .into_iter()
            .flat_map(|sessions| self.seen_by_hooks(client, &sessions));
        Ok(seen
            .find(|(_, state)| state.calls.contains(&call))
            .map(|(session, _)| session))
    }

    /// Whether `session` is a real one that no hook has seen, as when it began before they were installed.
    fn is_at_work_unseen(&self, client: &dyn Client, session: &SessionId) -> bool {
        let has_transcript = client
            .transcript_of(session.as_str(), &self.env)
            .is_some_and(|file| file.exists());
        let has_saved = self
            .store
            .session(session)
            .is_ok_and(|record| record.last_request.is_some());
        !HookState::exists(&self.store, session) && (has_transcript || has_saved)
    }

    fn live_sessions_of(&self, client: &dyn Client, sessions: &LiveSessions) -> Vec<SessionId> {
        let seen = self
            .seen_by_hooks(client, sessions)
            .into_iter()
            .map(|(session, _)| session);
        seen.filter(|session| sessions.is_live(session.as_str(), self.effects.clock.now()))
            .collect()
    }

    /// Returns the session that this shell works for, if its own id is a subagent's.
    pub(super) fn parent_of_subagent(&self) -> Option<SessionId> {
        let named = named_session(&self.env)?;
        let mut clients = clients::ALL.iter().copied();
        let client = clients.find(|&client| {
            client.profile().has_subagent_ids && self.id_from(client).as_ref() == Some(&named)
        })?;
        if HookState::exists(&self.store, &named) || self.is_at_work_unseen(client, &named) {
            return None;
        }
        self.end_killed_sessions(None);
        let sessions = LiveSessions::load(&self.store, self.workspace.root()).ok()?;
        let [only] = self.live_sessions_of(client, &sessions).try_into().ok()?;
        Some(only)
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
