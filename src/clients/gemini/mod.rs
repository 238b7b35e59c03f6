//! Gemini CLI.

mod hook;
mod settings;
#[cfg(test)]
mod tests;
mod transcript;

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::install::{Diagnosis, ExtraFile, HookFormat, McpSettings, UserMcpFile, WindowsShell};
use super::payload::PayloadFields;
use super::profile::{AfterCompaction, HookEvent, Profile, Relocation};
use super::transcript::{EventSink, json};
use super::{
    Client, ClientSettings, HookReply, InstallScope, Moment, Payload, RegisteredHook, StartReason,
};

const PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    folder: ".gemini",
    user_folder: ".gemini",
    relocation: Some(Relocation::Parent("GEMINI_CLI_HOME")),
    settings: "settings.json",
    format: HookFormat::Grouped,
    windows_shells: &[WindowsShell::PowerShell],
    allows_comments: true,
    // Naming one command in `tools.allowed` makes Gemini CLI deny every other, so
    // `extra_files` installs a policy instead.
    permissions: None,
    shared_skills: None,
    // `PreCompress` is not registered, because it fires before every request, whether or not
    // a compaction follows. `BeforeModel` looks for a compaction in the transcript instead.
    events: &[
        HookEvent::new("SessionStart", Moment::Start(StartReason::Fresh)),
        HookEvent::new("BeforeAgent", Moment::Step),
        HookEvent::new("BeforeModel", Moment::BeforeRequest),
        // The shell gets no session id, so this event tells us whose command is about to run.
        HookEvent {
            matcher: Some("run_shell_command"),
            ..HookEvent::new("BeforeTool", Moment::BeforeTool)
        },
        HookEvent::new("AfterTool", Moment::Step),
        HookEvent::new("AfterAgent", Moment::TurnEnd),
        HookEvent::new("SessionEnd", Moment::End),
    ],
    timeout_unit: Duration::from_millis(1),
    after_compaction: AfterCompaction::NextEvent,
    transcript_delay: Duration::ZERO,
    mcp: McpSettings {
        project_file: ".gemini/settings.json",
        user_file: UserMcpFile::InFolder("settings.json"),
        event: Some(HookEvent {
            matcher: Some("mcp_ckpt-issue_(save|recall)"),
            ..HookEvent::new("BeforeTool", Moment::BeforeTool)
        }),
        ..McpSettings::USUAL
    },
    approval: Some("trust this folder when Gemini CLI asks; it runs no project hooks elsewhere"),
    session_variables: &[],
    has_subagent_ids: false,
    start_variable: None,
    shell_marker: Some("GEMINI_CLI"),
    launch: &["gemini", "--prompt-interactive"],
    // Gemini CLI sets no limit; this keeps a restore the same size everywhere.
    injection_limit: 10_000,
};

#[derive(Debug)]
pub struct Gemini;

impl Client for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read_payload(&self, fields: PayloadFields) -> Payload {
        hook::read_payload(fields)
    }

    fn write_reply(&self, reply: &HookReply, payload: &Payload) -> Option<Value> {
        hook::write_reply(reply, payload)
    }

    fn read_record(&self, record: &[u8], sink: EventSink<'_>) {
        json::each_object(record, |record| {
            transcript::read(record, sink);
        });
    }

    fn extra_files(&self, scope: InstallScope<'_>) -> Vec<ExtraFile> {
        match scope {
            // Gemini CLI reads no policy from a project.
            InstallScope::Project(_) => Vec::new(),
            InstallScope::User(_) => vec![ExtraFile {
                path: Path::new("policies").join("ckpt-issue.toml"),
                text: include_str!("policy.toml"),
            }],
        }
    }

    fn obstacles(&self, settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis> {
        settings::obstacles(settings, hooks)
    }
}
