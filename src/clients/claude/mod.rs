//! Claude Code.

#[cfg(test)]
mod tests;
mod transcript;

use std::time::Duration;

use serde_json::Value;

use super::install::PermissionRules;
use super::payload::PayloadFields;
use super::profile::{HookEvent, Profile, Relocation};
use super::trace::Trace;
use super::{Client, HookReply, Moment, Payload, StartReason};

const PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    folder: ".claude",
    relocation: Relocation::Folder("CLAUDE_CONFIG_DIR"),
    settings: "settings.json",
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
        HookEvent::new("Stop", Moment::TurnEnd),
        HookEvent::new("PreCompact", Moment::BeforeCompaction),
        HookEvent::new("SessionEnd", Moment::End),
    ],
    timeout_unit: Duration::from_secs(1),
    has_event_after_compaction: true,
    approval: Some(
        "accept its trust dialog for this folder; until then it asks before each unprompted save",
    ),
    session_variables: &["CLAUDE_CODE_SESSION_ID", "CLAUDE_SESSION_ID"],
    shell_marker: None,
    injection_limit: 10_000,
};

#[derive(Debug)]
pub struct Claude;

impl Client for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn read_payload(&self, fields: PayloadFields) -> Payload {
        Payload::common(&PROFILE, fields)
    }

    fn write_reply(&self, reply: &HookReply, payload: &Payload) -> Option<Value> {
        reply.common_json(payload)
    }

    fn read_record(&self, record: &[u8], trace: &mut Trace) {
        transcript::read(record, trace);
    }

    fn key_that_disables_hooks(&self, settings: &Value) -> Option<&'static str> {
        (settings["disableAllHooks"] == true).then_some("disableAllHooks")
    }
}
