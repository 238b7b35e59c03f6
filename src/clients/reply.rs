//! What a hook answers, and the JSON shape that clients share for it.
//!
//! A client may hand plain output to the model as instructions, so a reply is always
//! one JSON object, or nothing.

use serde_json::{Map, Value, json};

use super::{Client, Payload};
use crate::text::{clip, one_line, printable};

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
    pub fn render(&self, client: &dyn Client, payload: &Payload) -> Option<String> {
        let notice = self
            .notice_line()
            .and_then(|line| client.write_notice(&line));
        let lines = notice.into_iter().chain(client.write_reply(self, payload));
        lines
            .map(|line| line.to_string())
            .reduce(|notice, reply| format!("{notice}\n{reply}"))
    }

    /// Returns the output for a caller that is no known client: `doctor`, or a wrong
    /// command line. It holds only the notice.
    pub fn render_without_client(&self) -> Option<String> {
        Some(self.json_with(None)?.to_string())
    }

    /// Returns the reply in the shape that clients share.
    pub(super) fn common_json(&self, payload: &Payload) -> Option<Value> {
        let output = match (&payload.event, &self.context) {
            (Some(event), Some(context)) => {
                Some(json!({"hookEventName": event, "additionalContext": context}))
            }
            _ => None,
        };
        self.json_with(output)
    }

    /// Returns the shared shape, with `output` in place of the context.
    pub(super) fn json_with(&self, output: Option<Value>) -> Option<Value> {
        let mut reply = Map::new();
        if let Some(line) = self.notice_line() {
            reply.insert("systemMessage".into(), line.into());
        }
        if let Some(output) = output {
            reply.insert("hookSpecificOutput".into(), output);
        }
        (!reply.is_empty()).then_some(Value::Object(reply))
    }

    /// Returns the notice as one short line that is safe to show in a terminal.
    pub(super) fn notice_line(&self) -> Option<String> {
        let line = one_line(self.notice.as_ref()?);
        Some(format!("ckpt-issue: {}", printable(&clip(&line, 400))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_is_one_line() {
        let reply = HookReply::notice("no\ntoken\x1b".into());
        insta::assert_snapshot!(reply.render_without_client().unwrap(), @r#"{"systemMessage":"ckpt-issue: no token\\u{1b}"}"#);
    }
}
