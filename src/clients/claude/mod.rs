//! Claude Code.

mod settings;
#[cfg(test)]
mod tests;
mod transcript;

use std::time::Duration;

use serde_json::Value;

use super::install::{
    Diagnosis, HookFormat, McpSettings, PermissionRules, UserMcpFile, WindowsShell,
};
use super::payload::PayloadFields;
use super::profile::{AfterCompaction, HookEvent, Profile, Relocation};
use super::transcript::tools::is_our_tool;
use super::transcript::{EventSink, json};
use super::{Client, ClientSettings, HookReply, Moment, Payload, RegisteredHook, StartReason};

const PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    folder: ".claude",
    user_folder: ".claude",
    relocation: Some(Relocation::Folder("CLAUDE_CONFIG_DIR")),
    settings: "settings.json",
    format: HookFormat::Grouped,
    windows_shells: &[WindowsShell::GitBash, WindowsShell::PowerShell],
    allows_comments: false,
    permissions: Some(PermissionRules {
        list: ["permissions", "allow"],
        command_prefix: "Bash(",
        command_suffix: ":*)",
        skill_rules: &["Skill(checkpoint)", "Skill(recall)"],
    }),
    shared_skills: None,
    events: &[
        HookEvent::new("SessionStart", Moment::Start(StartReason::Fresh)),
        HookEvent::new("UserPromptSubmit", Moment::Step),
        HookEvent::new("PostToolUse", Moment::Step),
        // A call that fails, such as a test run, gets this event and not the one above.
        HookEvent::new("PostToolUseFailure", Moment::Step),
        HookEvent::new("Stop", Moment::TurnEnd),
        HookEvent::new("PreCompact", Moment::BeforeCompaction),
        HookEvent::new("SessionEnd", Moment::End),
    ],
    timeout_unit: Duration::from_secs(1),
    after_compaction: AfterCompaction::Event,
    transcript_delay: Duration::ZERO,
    mcp: McpSettings {
        project_file: ".mcp.json",
        client_name: Some("claude-code"),
        // The client rewrites its own file all the time, so it alone should edit that.
        user_file: UserMcpFile::ByCommand("claude mcp add --scope user ckpt-issue --"),
        // The server's variable names the session that the client began with, even after a resume.
        event: Some(HookEvent {
            matcher: Some("mcp__ckpt-issue__(save|recall)"),
            ..HookEvent::new("PreToolUse", Moment::BeforeTool)
        }),
        call_key: Some("claudecode/toolUseId"),
        rules: &["mcp__ckpt-issue__save", "mcp__ckpt-issue__recall"],
        ..McpSettings::USUAL
    },
    approval: Some(
        "accept its trust dialog for this folder; until then it asks before each unprompted save",
    ),
    session_variables: &["CLAUDE_CODE_SESSION_ID", "CLAUDE_SESSION_ID"],
    has_subagent_ids: false,
    start_variable: Some("CLAUDE_PROJECT_DIR"),
    shell_marker: None,
    launch: &["claude", "--"],
    injection_limit: 10_000,
};

#[derive(Debug)]
pub struct Claude;

impl Client for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read_payload(&self, fields: PayloadFields) -> Payload {
        let window = fields.get::<Value>("context_window").unwrap_or_default();
        let mut payload = Payload::common(&PROFILE, fields);
        payload.window_tokens = window["context_window_size"].as_u64();
        if payload.moment == Moment::BeforeTool {
            let tool = payload.fields.text("tool_name").unwrap_or_default();
            payload.call = payload
                .fields
                .text("tool_use_id")
                .filter(|_| is_our_tool(&tool));
        }
        payload
    }

    fn write_reply(&self, reply: &HookReply, payload: &Payload) -> Option<Value> {
        if payload.moment == Moment::BeforeCompaction {
            return None;
        }
        reply.common_json(payload)
    }

    fn read_record(&self, record: &[u8], sink: EventSink<'_>) {
        json::each_object(record, |record| {
            transcript::read(record, sink);
        });
    }

    /// Whatever a hook prints before a compaction, JSON too, joins the prompt for the summary.
    fn shows_notice_at(&self, moment: Moment) -> bool {
        !matches!(moment, Moment::BeforeCompaction | Moment::End)
    }

    fn compacts_at(&self, window: u64, settings: &ClientSettings<'_>) -> u64 {
        settings::compacts_at(window, settings)
    }

    fn obstacles(&self, settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis> {
        settings::obstacles(settings, hooks)
    }
}
