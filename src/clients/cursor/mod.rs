//! Cursor, as its documentation describes it.
//!
//! Its transcript has no tool results, so the trace is made from the events themselves.

mod records;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::install::{Diagnosis, HookFormat, McpSettings, UserMcpFile, WindowsShell};
use super::payload::PayloadFields;
use super::profile::{AfterCompaction, HookEvent, Profile, SHARED_SKILLS};
use super::transcript::{EventSink, json};
use super::{Client, ClientSettings, HookReply, Moment, Payload, RegisteredHook, StartReason};
use crate::system::env::Env;

const PROFILE: Profile = Profile {
    name: "cursor",
    title: "Cursor",
    launch: &["cursor-agent"],
    folder: ".cursor",
    user_folder: ".cursor",
    relocation: None,
    settings: "hooks.json",
    format: HookFormat::Flat,
    windows_shells: &[WindowsShell::PowerShell],
    allows_comments: true,
    permissions: None,
    shared_skills: Some(SHARED_SKILLS),
    // Text reaches the model only at the start, and after a call that succeeded.
    events: &[
        HookEvent::new("sessionStart", Moment::Start(StartReason::Fresh)),
        HookEvent::new("beforeSubmitPrompt", Moment::Aside),
        HookEvent::new("postToolUse", Moment::Step),
        HookEvent::new("postToolUseFailure", Moment::Aside),
        HookEvent::new("afterFileEdit", Moment::Aside),
        HookEvent::new("afterAgentResponse", Moment::Aside),
        HookEvent::new("stop", Moment::TurnEnd),
        HookEvent::new("preCompact", Moment::BeforeCompaction),
        HookEvent::new("sessionEnd", Moment::End),
    ],
    timeout_unit: Duration::from_secs(1),
    after_compaction: AfterCompaction::NextEvent,
    transcript_delay: Duration::ZERO,
    mcp: McpSettings {
        project_file: ".cursor/mcp.json",
        user_file: UserMcpFile::InFolder("mcp.json"),
        ..McpSettings::USUAL
    },
    approval: Some("trust this workspace; Cursor runs no project hooks in any other"),
    session_variables: &["CURSOR_CONVERSATION_ID"],
    has_subagent_ids: true,
    start_variable: Some("CURSOR_PROJECT_DIR"),
    shell_marker: None,
    injection_limit: 10_000,
};

/// The fields that tell two events of one conversation apart.
const DISTINCTIVE: [&str; 9] = [
    "hook_event_name",
    "generation_id",
    "tool_use_id",
    "tool_input",
    "prompt",
    "text",
    "file_path",
    "loop_count",
    "context_tokens",
];

#[derive(Debug)]
pub struct CursorAgent;

impl Client for CursorAgent {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn has_sent(&self, fields: &PayloadFields, _: &Env) -> bool {
        fields.text("cursor_version").is_some()
    }

    fn read_payload(&self, fields: PayloadFields) -> Payload {
        let mut payload = Payload::common(&PROFILE, fields);
        let fields = &payload.fields;
        // A hook of the user's runs in Cursor's own folder, and few events have a `cwd`.
        let roots: Vec<String> = fields.get("workspace_roots").unwrap_or_default();
        payload.folder = roots.first().map(|root| path_of(root)).or(payload.folder);
        // A window with no folder open has no project to keep notes for.
        if payload.folder.is_none() && fields.get::<Vec<String>>("workspace_roots").is_some() {
            payload.moment = Moment::Other;
        }
        payload.session = fields.text("conversation_id").or(payload.session);
        payload.transcript = None;
        payload.records = Some(fields.to_record().into_iter().collect());
        payload.id = Some(fields.digest(&DISTINCTIVE));
        payload.window_tokens = fields.get("context_window_size");
        payload
    }

    fn write_reply(&self, reply: &HookReply, payload: &Payload) -> Option<Value> {
        if self.shows_notice_at(payload.moment) {
            Some(json!({"user_message": reply.notice_line()?}))
        } else {
            Some(json!({"additional_context": reply.context.as_ref()?}))
        }
    }

    fn read_record(&self, record: &[u8], sink: EventSink<'_>) {
        json::each_object(record, |record| {
            records::read(record, sink);
        });
    }

    /// Cursor may start a server in any folder, but fills in the project's.
    fn mcp_entry(&self, program: &str) -> Value {
        json!({"type": "stdio", "command": program, "args": ["mcp", "-C", "${workspaceFolder}"]})
    }

    fn shows_notice_at(&self, moment: Moment) -> bool {
        moment == Moment::BeforeCompaction
    }

    /// Cursor keeps its trust in a workspace in a database, and has no switch for hooks.
    fn obstacles(&self, _: &ClientSettings<'_>, _: &[RegisteredHook]) -> Vec<Diagnosis> {
        Vec::new()
    }
}

/// On Windows, a root is written as in a URL: `/c:/src/shop`.
fn path_of(root: &str) -> PathBuf {
    let has_drive = cfg!(windows) && matches!(root.as_bytes(), [b'/', _, b':', ..]);
    root[usize::from(has_drive)..].into()
}
