//! GitHub Copilot CLI.

mod settings;
#[cfg(test)]
mod tests;
mod transcript;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::install::{Diagnosis, HookFormat, McpSettings, UserMcpFile, WindowsShell};
use super::payload::PayloadFields;
use super::profile::{AfterCompaction, HookEvent, Profile, Relocation, SHARED_SKILLS};
use super::transcript::{EventSink, json};
use super::{
    Client, ClientSettings, HookReply, InstallScope, Moment, Payload, RegisteredHook, StartReason,
};
use crate::system::env::Env;

/// Only hooks get this variable. The agent's shell does not.
const PROJECT_VARIABLE: &str = "COPILOT_PROJECT_DIR";

const PROFILE: Profile = Profile {
    name: "copilot",
    title: "Copilot CLI",
    launch: &["copilot", "--interactive"],
    folder: ".github",
    user_folder: ".copilot",
    relocation: Some(Relocation::Folder("COPILOT_HOME")),
    settings: "hooks/ckpt-issue.json",
    format: HookFormat::Flat,
    windows_shells: &[WindowsShell::PowerShell],
    allows_comments: false,
    permissions: None,
    shared_skills: Some(SHARED_SKILLS),
    // These spellings get the payload that it also sends to other clients' hooks. `PreToolUse` is
    // not among them, because a failure there denies the tool, and a teammate may lack our binary.
    events: &[
        HookEvent::new("SessionStart", Moment::Start(StartReason::Fresh)),
        HookEvent::new("UserPromptSubmit", Moment::Step),
        HookEvent::new("PostToolUse", Moment::Step),
        HookEvent::new("PostToolUseFailure", Moment::Step),
        HookEvent::new("Stop", Moment::TurnEnd),
        HookEvent::new("PreCompact", Moment::BeforeCompaction),
        HookEvent::new("SessionEnd", Moment::End),
    ],
    timeout_unit: Duration::from_secs(1),
    after_compaction: AfterCompaction::Background,
    // It writes once it has been quiet for about a tenth of a second.
    transcript_delay: Duration::from_millis(400),
    mcp: McpSettings {
        project_file: ".github/mcp.json",
        user_file: UserMcpFile::InFolder("mcp-config.json"),
        ..McpSettings::USUAL
    },
    approval: Some("trust this folder when Copilot CLI asks; until then it skips project hooks"),
    session_variables: &["COPILOT_AGENT_SESSION_ID"],
    has_subagent_ids: true,
    start_variable: Some(PROJECT_VARIABLE),
    shell_marker: None,
    injection_limit: 10_000,
};

#[derive(Debug)]
pub struct Copilot;

impl Client for Copilot {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn has_sent(&self, fields: &PayloadFields, env: &Env) -> bool {
        env.var_os(PROJECT_VARIABLE).is_some() && fields.text("timestamp").is_some()
    }

    fn read_payload(&self, fields: PayloadFields) -> Payload {
        let mut payload = Payload::common(&PROFILE, fields);
        let keys = ["timestamp", "hook_event_name", "tool_input"];
        let has_time = payload.fields.text("timestamp").is_some();
        payload.id = has_time.then(|| payload.fields.digest(&keys));
        // A subagent's events have a session id of their own, which would begin a session.
        if payload.is_subagent {
            payload.moment = Moment::Other;
        }
        payload
    }

    /// The CLI reads only `additionalContext`. VS Code runs the same hooks, and reads only the rest.
    fn write_reply(&self, reply: &HookReply, payload: &Payload) -> Option<Value> {
        let mut json = reply.common_json(payload)?;
        if let Some(context) = &reply.context {
            json["additionalContext"] = context.as_str().into();
        }
        Some(json)
    }

    fn write_notice(&self, notice: &str) -> Option<Value> {
        Some(json!({"type": "progress", "message": notice}))
    }

    fn transcript_of(&self, session: &str, env: &Env) -> Option<PathBuf> {
        let folder = PROFILE.folder(InstallScope::User(env.home()?), env);
        let is_one_name = session
            .chars()
            .all(|c| c.is_alphanumeric() || "-_".contains(c));
        is_one_name.then(|| {
            folder
                .join("session-state")
                .join(session)
                .join("events.jsonl")
        })
    }

    fn read_record(&self, record: &[u8], sink: EventSink<'_>) {
        json::each_object(record, |record| {
            transcript::read(record, sink);
        });
    }

    fn mcp_entry(&self, program: &str) -> Value {
        json!({"type": "stdio", "command": program, "args": ["mcp"], "tools": ["*"]})
    }

    /// It begins to compact in the background when four fifths are used.
    fn compacts_at(&self, window: u64, _: &ClientSettings<'_>) -> u64 {
        window / 5 * 4
    }

    fn obstacles(&self, settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis> {
        settings::obstacles(settings, hooks)
    }
}
