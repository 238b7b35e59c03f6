//! Writes a hook's reply in the shape that its event takes.
//!
//! A client ignores a reply of the wrong shape without a word, and Claude Code hands
//! plain output before a compaction to the model as instructions. So a reply is one
//! JSON object, or nothing.

use serde_json::{Map, Value, json};

use super::payload::{Moment, Payload};
use crate::text::{clip, one_line, printable};

/// What a hook has to say.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct HookReply {
    /// For the model.
    pub context: Option<String>,
    /// For the user.
    pub notice: Option<String>,
}

impl HookReply {
    pub fn notice(line: String) -> Self {
        Self {
            context: None,
            notice: Some(line),
        }
    }

    /// Returns the hook's standard output.
    pub fn render(&self, payload: &Payload) -> Option<String> {
        let mut reply = Map::new();
        if let Some(notice) = &self.notice {
            let line = format!("ckpt-issue: {}", printable(&clip(&one_line(notice), 400)));
            reply.insert("systemMessage".into(), line.into());
        }
        if let Some(output) = self
            .context
            .as_deref()
            .and_then(|context| specific_output(context, payload))
        {
            reply.insert("hookSpecificOutput".into(), output);
        }
        (!reply.is_empty()).then(|| Value::Object(reply).to_string())
    }
}

fn specific_output(context: &str, payload: &Payload) -> Option<Value> {
    let event = payload.event()?;
    if payload.moment() != Moment::BeforeRequest {
        return Some(json!({"hookEventName": event, "additionalContext": context}));
    }
    // The client lays these over its own messages by position, so the text joins the
    // first one, and tool calls stay next to their results.
    let mut messages = payload.messages()?;
    let first = messages.first_mut()?.get_mut("content")?;
    *first = format!(
        "{}\n\n<hook_context>{context}</hook_context>",
        first.as_str()?
    )
    .into();
    Some(json!({"hookEventName": event, "llm_request": {"messages": messages}}))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(reply: &HookReply, payload: &str) -> String {
        reply
            .render(&Payload::read(payload.as_bytes()).unwrap())
            .unwrap_or_default()
    }

    #[test]
    fn a_notice_is_one_line() {
        let reply = HookReply {
            context: None,
            notice: Some("no\ntoken\x1b".into()),
        };
        insta::assert_snapshot!(rendered(&reply, "{}"), @r#"{"systemMessage":"ckpt-issue: no token\\u{1b}"}"#);
    }

    #[test]
    fn a_request_keeps_its_messages() {
        let reply = HookReply {
            context: Some("notes".into()),
            notice: None,
        };
        let payload = r#"{"hook_event_name":"BeforeModel","llm_request":{"messages":[{"content":"a"},{"content":"b"}]}}"#;
        insta::assert_snapshot!(rendered(&reply, payload), @r#"{"hookSpecificOutput":{"hookEventName":"BeforeModel","llm_request":{"messages":[{"content":"a\n\n<hook_context>notes</hook_context>"},{"content":"b"}]}}}"#);
    }
}
