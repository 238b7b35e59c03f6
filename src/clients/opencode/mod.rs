//! OpenCode.
//!
//! It has plugins in place of hook commands, and no transcript file. So `plugin.js` runs the hook,
//! and sends with each event the parts of messages that have changed since the last.

mod records;
#[cfg(test)]
mod tests;

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::client_settings::doubtful;
use super::install::{Diagnosis, HookFormat, McpSettings, UserMcpFile};
use super::payload::PayloadFields;
use super::profile::{AfterCompaction, HookEvent, Profile, Relocation, SHARED_SKILLS};
use super::transcript::{EventSink, json};
use super::{Client, ClientSettings, HookReply, Moment, Payload, RegisteredHook, StartReason};

const PROFILE: Profile = Profile {
    name: "opencode",
    title: "OpenCode",
    launch: &["opencode", "--prompt"],
    folder: ".opencode",
    user_folder: ".config/opencode",
    relocation: Some(Relocation::Parent("XDG_CONFIG_HOME")),
    settings: "plugins/ckpt-issue.js",
    format: HookFormat::Plugin(include_str!("plugin.js")),
    // The plugin starts the hook without a shell.
    windows_shells: &[],
    allows_comments: true,
    permissions: None,
    shared_skills: Some(SHARED_SKILLS),
    events: &[
        HookEvent::new("session.start", Moment::Start(StartReason::Fresh)),
        HookEvent::new("chat.message", Moment::Step),
        HookEvent::new("tool.execute.after", Moment::Step),
        HookEvent::new("session.idle", Moment::TurnEnd),
        HookEvent::new("session.compacting", Moment::BeforeCompaction),
        // None follows a compaction that the user asked for; the next prompt restores then.
        HookEvent::new("compaction.autocontinue", Moment::Step),
        HookEvent::new("dispose", Moment::End),
    ],
    timeout_unit: Duration::from_millis(1),
    after_compaction: AfterCompaction::NextEvent,
    transcript_delay: Duration::ZERO,
    // The plugin adds the `session` argument to each call.
    mcp: McpSettings {
        project_file: ".opencode/opencode.json",
        user_file: UserMcpFile::InFolder("opencode.json"),
        key: "mcp",
        allows_trailing_commas: true,
        ..McpSettings::USUAL
    },
    approval: None,
    // The plugin sets it.
    session_variables: &["OPENCODE_SESSION_ID"],
    has_subagent_ids: false,
    start_variable: None,
    shell_marker: None,
    injection_limit: 10_000,
};

/// A model's limits, in tokens.
#[derive(Deserialize)]
struct ModelLimits {
    context: u64,
    input: Option<u64>,
    output: u64,
}

impl ModelLimits {
    /// Returns the size at which OpenCode compacts, which leaves room for a reply.
    fn usable(&self) -> u64 {
        match self.input {
            Some(input) => input.saturating_sub(self.output.min(20_000)),
            None => self.context.saturating_sub(self.output.min(32_000)),
        }
    }
}

#[derive(Debug)]
pub struct OpenCode;

impl Client for OpenCode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read_payload(&self, fields: PayloadFields) -> Payload {
        Payload {
            records: Some(fields.get("records").unwrap_or_default()),
            window_tokens: fields.get("limit").as_ref().map(ModelLimits::usable),
            ..Payload::common(&PROFILE, fields)
        }
    }

    fn write_reply(&self, reply: &HookReply, _: &Payload) -> Option<Value> {
        (*reply != HookReply::default())
            .then(|| json!({"context": reply.context, "systemMessage": reply.notice_line()}))
    }

    fn read_record(&self, record: &[u8], sink: EventSink<'_>) {
        json::each_object(record, |record| {
            records::read(record, sink);
        });
    }

    fn mcp_entry(&self, program: &str) -> Value {
        json!({"type": "local", "command": [program, "mcp"]})
    }

    fn obstacles(&self, settings: &ClientSettings<'_>, hooks: &[RegisteredHook]) -> Vec<Diagnosis> {
        let mut switches = vec!["OPENCODE_PURE"];
        if hooks.iter().all(|hook| hook.is_in_project) {
            switches.push("OPENCODE_DISABLE_PROJECT_CONFIG");
        }
        let is_on = |text: &str| text == "1" || text.eq_ignore_ascii_case("true");
        switches.retain(|name| settings.env.var(name).is_some_and(is_on));
        let report = |name| {
            doubtful(
                format!("{name} is set, which turns the plugin off"),
                "unset it",
            )
        };
        switches.into_iter().map(report).collect()
    }
}
