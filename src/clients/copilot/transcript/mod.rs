//! Reads Copilot CLI's transcript, whose records are `{type, data}`.

mod calls;
mod todos;

use crate::clients::transcript::json::Json;
use crate::clients::transcript::markup::{runs_our_skill, unwrapped};
use crate::clients::transcript::tools::emit_input;
use crate::clients::transcript::{EventSink, Route, TranscriptEvent, UserInput};

pub fn read(record: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    // Subagents write to the same file.
    if record.get("agentId").string().is_some() {
        return None;
    }
    let data = record.get("data");
    match record.get("type").word() {
        "user.message" => prompt(data, sink)?,
        "assistant.message" => {
            let text = data.get("content").string()?;
            if !text.is_empty() {
                sink(TranscriptEvent::Reply(&text));
            }
        }
        "tool.execution_start" => calls::start(data, sink)?,
        "tool.execution_complete" => calls::end(data, sink)?,
        "permission.completed" => {
            let words = data.get("result").get("feedback").string()?;
            let call = data.get("toolCallId").string()?;
            emit_input(&words, Route::Refusal(&call), sink);
        }
        "session.usage_record" => usage(data.get("usage"), sink)?,
        // The client also keeps some of the user's messages, but does not record which.
        "session.compaction_complete" if data.get("success").is_true() => {
            sink(TranscriptEvent::Summary {
                text: &data.get("summaryContent").string()?,
                is_whole: true,
            });
        }
        _ => {}
    }
    Some(())
}

fn prompt(message: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    // A message with a source is a skill's text, a notice or another agent's.
    let source = message.get("source").string();
    let is_typed = matches!(source.as_deref(), None | Some("user"))
        && !message.get("isAutopilotContinuation").is_true();
    let wrappers = ["system_reminder", "system_notification"];
    let text = unwrapped(&message.get("content").string()?, &wrappers);
    let route = match message.get("delivery").word() {
        "steering" => Route::MidTurn,
        _ => Route::Prompt,
    };
    if is_typed && !text.is_empty() && !runs_our_skill(&text) {
        sink(TranscriptEvent::Said(UserInput {
            id: message.get("messageId").string().as_deref(),
            ..UserInput::new(&text, route)
        }));
    }
    Some(())
}

fn usage(usage: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    // The requests for a title or a summary have contexts of their own.
    if usage.get("interactionType").word() != "conversation-agent" {
        return None;
    }
    sink(TranscriptEvent::ContextSize(
        usage.get("inputTokens").number()?,
    ));
    sink(TranscriptEvent::ContextWindow(
        usage.get("maxPromptTokens").number()?,
    ));
    Some(())
}
