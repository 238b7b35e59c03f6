//! Where Gemini CLI's hook payloads and replies differ from the shared shape.

use serde::Deserialize;
use serde_json::{Value, json};

use super::PROFILE;
use crate::clients::payload::PayloadFields;
use crate::clients::transcript::tools::is_our_tool;
use crate::clients::{HookReply, Moment, Payload};

#[derive(Deserialize)]
struct ShellToolInput {
    command: String,
}

#[derive(Deserialize)]
struct ModelRequest {
    messages: Vec<Value>,
}

pub fn read_payload(fields: PayloadFields) -> Payload {
    let mut payload = Payload::common(&PROFILE, fields);
    let fields = &payload.fields;
    payload.last_reply = fields.text("prompt_response");
    if payload.moment == Moment::BeforeTool {
        let input = fields.get::<ShellToolInput>("tool_input");
        let tool = fields.text("tool_name").filter(|tool| is_our_tool(tool));
        payload.command = input.map(|input| input.command).or(tool);
    }
    // `init` does not register this event, but a user may. A compaction is sure to follow only if
    // the user asked for it.
    if payload.event.as_deref() == Some("PreCompress") {
        payload.moment = match fields.text("trigger").as_deref() {
            Some("manual") => Moment::BeforeCompaction,
            _ => Moment::Unsure,
        };
    }
    payload
}

pub fn write_reply(reply: &HookReply, payload: &Payload) -> Option<Value> {
    match &reply.context {
        Some(context) if payload.moment == Moment::BeforeRequest => {
            reply.json_with(request_with_context(payload, context))
        }
        _ => reply.common_json(payload),
    }
}

/// Returns the request that is about to be sent, with `context` added to its first message.
///
/// The client matches the returned messages to its own by position, so inserting a message
/// would separate tool calls from their results.
fn request_with_context(payload: &Payload, context: &str) -> Option<Value> {
    let mut messages = payload.fields.get::<ModelRequest>("llm_request")?.messages;
    let first = messages.first_mut()?.get_mut("content")?;
    *first = format!(
        "{}\n\n<hook_context>{context}</hook_context>",
        first.as_str()?
    )
    .into();
    Some(json!({"hookEventName": payload.event, "llm_request": {"messages": messages}}))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::gemini::Gemini;

    #[test]
    fn a_request_keeps_its_messages() {
        let reply = HookReply {
            context: Some("notes".into()),
            notice: None,
        };
        let input = r#"{"hook_event_name":"BeforeModel","llm_request":{"messages":[{"content":"a"},{"content":"b"}]}}"#;
        let payload = Payload::read(&Gemini, input.as_bytes()).unwrap();
        insta::assert_snapshot!(reply.render(&Gemini, &payload).unwrap(), @r#"{"hookSpecificOutput":{"hookEventName":"BeforeModel","llm_request":{"messages":[{"content":"a\n\n<hook_context>notes</hook_context>"},{"content":"b"}]}}}"#);
    }
}
