//! Reads a hook's payload and names the moment that it stands for.
//!
//! The clients share the payload's shape and differ in their event names. Any field
//! may be missing or of another type, and then costs that field only.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::{Error, Kind, Result};

/// A payload can hold a tool's whole output, or the whole conversation.
const MAX_PAYLOAD: u64 = 64 * 1024 * 1024;

/// A point in a session at which a hook runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Start(StartReason),
    /// A prompt or a tool's result is on its way to the model, and text may go with it.
    Step,
    /// A request is about to be sent. What is added to it lasts for that request only.
    BeforeRequest,
    BeforeTool,
    TurnEnd,
    BeforeCompaction,
    /// Work may be about to be lost: the event is unnamed, or precedes any possible compaction.
    Unsure,
    End,
    /// An event that we do not register.
    Other,
}

/// Why a session starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StartReason {
    Fresh,
    Cleared,
    Resumed,
    /// Resumed under a new id, while the original may go on.
    Forked,
    Compacted,
}

#[derive(Debug, Default)]
pub struct Payload {
    fields: HashMap<String, Box<RawValue>>,
}

impl Payload {
    /// Reads one JSON object, without waiting for the input to end.
    pub fn read(input: impl Read) -> Result<Self> {
        let fault = |cause: &dyn std::fmt::Display| {
            Error::new(
                Kind::Usage,
                format!("the hook's input is not a JSON object: {cause}"),
                "`ckpt-issue hook` is run by an agent client; check it with `ckpt-issue doctor`",
            )
        };
        let mut input = BufReader::with_capacity(64 * 1024, input.take(MAX_PAYLOAD));
        // Skips a byte order mark, which may arrive in pieces.
        while let [0xEF | 0xBB | 0xBF, ..] = input.fill_buf().map_err(|cause| fault(&cause))? {
            input.consume(1);
        }
        let mut json = serde_json::Deserializer::from_reader(input);
        // The parser's own message would quote the input.
        let fields = HashMap::deserialize(&mut json).map_err(|cause| {
            fault(&format_args!(
                "it breaks off at line {}, column {}",
                cause.line(),
                cause.column()
            ))
        })?;
        Ok(Self { fields })
    }

    pub fn event(&self) -> Option<String> {
        self.text("hook_event_name")
    }

    pub fn moment(&self) -> Moment {
        let Some(event) = self.event() else {
            return Moment::Unsure;
        };
        match event.as_str() {
            "SessionStart" => Moment::Start(match self.text("source").as_deref() {
                Some("compact") => StartReason::Compacted,
                Some("resume") => StartReason::Resumed,
                Some("fork") => StartReason::Forked,
                Some("clear") => StartReason::Cleared,
                _ => StartReason::Fresh,
            }),
            "UserPromptSubmit" | "PostToolUse" | "BeforeAgent" | "AfterTool" => Moment::Step,
            "BeforeModel" => Moment::BeforeRequest,
            "BeforeTool" => Moment::BeforeTool,
            "Stop" | "AfterAgent" => Moment::TurnEnd,
            "PreCompact" => Moment::BeforeCompaction,
            "PreCompress" if self.text("trigger").as_deref() == Some("manual") => {
                Moment::BeforeCompaction
            }
            "PreCompress" => Moment::Unsure,
            "SessionEnd" => Moment::End,
            _ => Moment::Other,
        }
    }

    pub fn session(&self) -> Option<String> {
        self.text("session_id")
    }

    pub fn folder(&self) -> Option<PathBuf> {
        self.text("cwd").map(PathBuf::from)
    }

    pub fn transcript(&self) -> Option<PathBuf> {
        self.text("transcript_path").map(PathBuf::from)
    }

    /// Whether the event is a subagent's. It still carries the parent's session id.
    pub fn is_subagent(&self) -> bool {
        self.text("agent_id").is_some()
    }

    /// Returns the reply that ended the turn, which the transcript may not hold yet.
    pub fn reply(&self) -> Option<String> {
        self.text("last_assistant_message")
            .or_else(|| self.text("prompt_response"))
    }

    /// Returns the shell command that is about to run.
    pub fn command(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Input {
            command: String,
        }
        self.get::<Input>("tool_input").map(|input| input.command)
    }

    /// Returns the messages of the request that is about to be sent.
    pub fn messages(&self) -> Option<Vec<serde_json::Value>> {
        #[derive(Deserialize)]
        struct Request {
            messages: Vec<serde_json::Value>,
        }
        self.get::<Request>("llm_request")
            .map(|request| request.messages)
    }

    fn text(&self, key: &str) -> Option<String> {
        self.get::<String>(key)
            .filter(|text| !text.trim().is_empty())
    }

    fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(self.fields.get(key)?.get()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_of_the_wrong_type_costs_that_field() {
        let input = "\u{feff}{\"session_id\":7,\"transcript_path\":\"\",\"hook_event_name\":\"Stop\"} and more";
        let payload = Payload::read(input.as_bytes()).unwrap();
        assert_eq!(
            (payload.session(), payload.transcript(), payload.moment()),
            (None, None, Moment::TurnEnd)
        );
    }

    #[test]
    fn an_error_does_not_quote_the_input() {
        let error = Payload::read(&b"\"private words\""[..]).unwrap_err();
        assert!(!error.message.contains("private"), "{error}");
    }

    #[test]
    fn every_registered_event_has_a_moment() {
        for event in crate::agent::Client::ALL
            .iter()
            .flat_map(|client| client.profile().events)
        {
            let input = format!(r#"{{"hook_event_name":"{}"}}"#, event.name);
            assert_ne!(
                Payload::read(input.as_bytes()).unwrap().moment(),
                Moment::Other,
                "{}",
                event.name
            );
        }
    }
}
