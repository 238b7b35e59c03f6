//! Reads Codex's transcript, which it calls a rollout.
//!
//! A `response_item` is what the model saw or said, and every version writes those.
//! An `event_msg` adds the end of a command that outlived its call, and the edits
//! and commands made from inside another tool.

mod calls;
mod prompt;
mod results;
mod script;

use crate::clients::transcript::json::Json;
use crate::clients::transcript::{EventSink, Rewind, Route, ToolUse, TranscriptEvent, UserInput};

pub fn read(record: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let payload = record.get("payload");
    let ordinal = record.get("ordinal").number();
    match (record.get("type").word(), payload.get("type").word()) {
        // `thread/revert` starts a new rollout, which says how much of the old one it keeps.
        ("session_meta", _) => {
            let kept = payload
                .get("history_base")
                .get("end_ordinal_exclusive")
                .number();
            sink(TranscriptEvent::TakenBack(Rewind::FromOrdinal(
                kept.or(ordinal)?,
            )));
        }
        ("compacted", _) => compaction(payload, sink),
        ("response_item", "message") => match payload.get("role").word() {
            "user" => prompt::read(&prompt::user_text(payload), ordinal, sink),
            "assistant" if !is_summary(record) => {
                sink(TranscriptEvent::Reply(
                    &payload.get("content").joined_text(),
                ));
            }
            _ => {}
        },
        ("response_item", "function_call") => calls::function_call(payload, sink)?,
        ("response_item", "custom_tool_call") => {
            calls::custom_call(payload, ordinal.is_some(), sink)?
        }
        ("response_item", "local_shell_call") => {
            calls::shell_call(
                &payload.get("call_id").string()?,
                payload.get("action"),
                sink,
            )?;
        }
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            results::read(payload, sink)?
        }
        ("event_msg", "user_message") => {
            prompt::read_copy(&payload.get("message").string()?, ordinal, sink)
        }
        ("event_msg", "exec_command_end") => calls::command_end(payload, sink)?,
        ("event_msg", "patch_apply_end") => calls::patch_end(payload, sink)?,
        ("event_msg", "item_completed") => item(payload.get("item"), sink)?,
        ("event_msg", "thread_goal_updated") => goal(payload.get("goal"), ordinal, sink)?,
        ("event_msg", "thread_rolled_back") => {
            sink(TranscriptEvent::TakenBack(Rewind::Turns(
                payload.get("num_turns").number()?,
            )));
        }
        ("event_msg", "task_started" | "turn_started") => {
            sink(TranscriptEvent::ContextWindow(
                payload.get("model_context_window").number()?,
            ));
        }
        ("event_msg", "token_count") => token_count(payload.get("info"), sink),
        _ => {}
    }
    Some(())
}

/// Whether the model wrote this message for a compaction, and not for the user.
fn is_summary(record: Json<'_>) -> bool {
    record.get("metadata").get("compaction_output").is_true()
}

fn item(item: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    match item.get("type").word() {
        "CommandExecution" => calls::command_end(item, sink)?,
        "FileChange" => calls::patch_end(item, sink)?,
        "Plan" => sink(TranscriptEvent::Call {
            id: &item.get("id").string()?,
            tool: ToolUse::ProposePlan(&item.get("text").string()?),
        }),
        _ => {}
    }
    Some(())
}

fn goal(goal: Json<'_>, ordinal: Option<u64>, sink: EventSink<'_>) -> Option<()> {
    let objective = goal.get("objective").string()?;
    if goal.get("status").word() == "complete" || objective.trim().is_empty() {
        sink(TranscriptEvent::GoalCleared);
    } else {
        sink(TranscriptEvent::Said(UserInput {
            ordinal,
            ..UserInput::new(objective.trim(), Route::Goal)
        }));
    }
    Some(())
}

fn token_count(info: Json<'_>, sink: EventSink<'_>) {
    if let Some(tokens) = info.get("model_context_window").number() {
        sink(TranscriptEvent::ContextWindow(tokens));
    }
    if let Some(tokens @ 1..) = info.get("last_token_usage").get("input_tokens").number() {
        sink(TranscriptEvent::ContextSize(tokens));
    }
}

/// A summary that the server made is encrypted, and leaves `message` empty.
fn compaction(payload: Json<'_>, sink: EventSink<'_>) {
    let summary = payload.get("message").joined_text();
    let history = payload.get("replacement_history").items();
    let kept = history.filter(|item| item.get("role").word() == "user");
    let mut texts: Vec<_> = kept
        .map(prompt::user_text)
        .filter(|text| !text.is_empty())
        .collect();
    let is_whole = !summary.trim().is_empty();
    if is_whole {
        texts.push(summary);
    }
    sink(TranscriptEvent::Summary {
        text: &texts.join("\n"),
        is_whole,
    });
}
