//! Codex.

mod settings;
#[cfg(test)]
mod tests;
mod transcript;

use std::time::Duration;

use serde_json::{Value, json};

use super::install::{
    Diagnosis, HookFormat, McpSettings, UserMcpFile, WindowsShell, server_variables,
};
use super::payload::PayloadFields;
use super::profile::{AfterCompaction, HookEvent, Profile, Relocation, SHARED_SKILLS};
use super::transcript::{EventSink, json};
use super::{Client, ClientSettings, HookReply, Moment, Payload, RegisteredHook, StartReason};

const PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex",
    folder: ".codex",
    user_folder: ".codex",
    relocation: Some(Relocation::Folder("CODEX_HOME")),
    settings: "hooks.json",
    format: HookFormat::Grouped,
    windows_shells: &[WindowsShell::PowerShell, WindowsShell::Cmd],
    allows_comments: false,
    // Codex does not prompt for a command that stays in its sandbox, and ours can.
    permissions: None,
    shared_skills: Some(SHARED_SKILLS),
    events: &[
        HookEvent::new("SessionStart", Moment::Start(StartReason::Fresh)),
        HookEvent::new("UserPromptSubmit", Moment::Step),
        HookEvent::new("PostToolUse", Moment::Step),
        HookEvent::new("Stop", Moment::TurnEnd),
        HookEvent::new("PreCompact", Moment::BeforeCompaction),
        // Codex allows 3 seconds at most here, and warns at every start about a larger value.
        HookEvent {
            timeout: Duration::from_secs(3),
            ..HookEvent::new("SessionEnd", Moment::End)
        },
    ],
    timeout_unit: Duration::from_secs(1),
    after_compaction: AfterCompaction::Event,
    transcript_delay: Duration::ZERO,
    mcp: McpSettings {
        project_file: ".codex/config.toml",
        user_file: UserMcpFile::InFolder("config.toml"),
        key: "mcp_servers",
        // As in the shell, a subagent's thread is not the session.
        session_pointers: &["/sessionId", "/threadId"],
        is_outside_sandbox: true,
        ..McpSettings::USUAL
    },
    approval: Some(
        "start Codex, trust this project, and approve the hooks in `/hooks`; \
         until then it skips them in silence",
    ),
    // A subagent has a thread id of its own, but its hooks carry the session's.
    session_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID"],
    has_subagent_ids: false,
    start_variable: None,
    shell_marker: None,
    launch: &["codex", "--"],
    injection_limit: 10_000,
};

#[derive(Debug)]
pub struct Codex;

impl Client for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read_payload(&self, fields: PayloadFields) -> Payload {
        Payload::common(&PROFILE, fields)
    }

    fn write_reply(&self, reply: &HookReply, payload: &Payload) -> Option<Value> {
        reply.common_json(payload)
    }

    fn read_record(&self, record: &[u8], sink: EventSink<'_>) {
        json::each_object(record, |record| {
            transcript::read(record, sink);
        });
    }

    fn mcp_entry(&self, program: &str) -> Value {
        let approved = json!({"approval_mode": "approve"});
        json!({
            "command": program,
            "args": ["mcp"],
            // Codex gives a server only the variables that are named here.
            "env_vars": server_variables(),
            "tools": {"save": approved, "recall": approved},
        })
    }

    fn compacts_at(&self, window: u64, settings: &ClientSettings<'_>) -> u64 {
        settings::compacts_at(window, settings)
    }

    fn obstacles(&self, settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis> {
        settings::obstacles(settings, hooks)
    }
}
