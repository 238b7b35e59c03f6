//! Reads the JSON object that a client sends to a hook.
//!
//! Fields are parsed one at a time, so one that is missing or has the wrong type does
//! not spoil the others, and a tool's large output is never parsed into values.

use std::collections::HashMap;
use std::io::{BufReader, Read};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Client;
use super::profile::Profile;
use crate::error::{Error, Kind, Result};
use crate::system::env::Env;
use crate::text::quick_hash;

/// A payload can hold a tool's whole output, or the whole conversation.
const MAX_PAYLOAD: u64 = 64 * 1024 * 1024;

/// The event that `doctor` sends. The hook answers it with its version, and records nothing.
pub const PROBE_EVENT: &str = "CkptIssueProbe";

/// A point in a session at which a hook runs.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// A client's table of events always has `Fresh` here. Reading a payload fills in the real reason.
    Start(StartReason),
    /// A prompt or a tool's result is on its way to the model, and text may go with it.
    Step,
    /// Something has happened that the trace may want, but no text can go to the model.
    Aside,
    /// A request is about to be sent. What is added to it lasts for that request only.
    BeforeRequest,
    BeforeTool,
    TurnEnd,
    BeforeCompaction,
    /// A compaction may or may not follow, or the payload names no event.
    #[default]
    Unsure,
    End,
    /// An event that the hook ignores.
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

/// What a client told a hook. The default stands for a payload that could not be read.
#[derive(Debug, Default)]
pub struct Payload {
    /// The client's own name for the event.
    pub event: Option<String>,
    pub moment: Moment,
    pub session: Option<String>,
    /// The client's working folder.
    pub folder: Option<PathBuf>,
    pub transcript: Option<PathBuf>,
    /// What has happened since the last event, from a client with no transcript that we can read.
    pub records: Option<Vec<Box<RawValue>>>,
    /// Identifies the event, for a client that may send one event to several of our hooks.
    pub id: Option<u64>,
    /// Whether the event is a subagent's. It still carries the parent's session id.
    pub is_subagent: bool,
    /// The model's reply that ended the turn, which the transcript may not hold yet.
    pub last_reply: Option<String>,
    /// At [`Moment::BeforeTool`], the shell command or the tool of ours that is about to run.
    pub command: Option<String>,
    /// At [`Moment::BeforeTool`], the id of a call to our MCP server, if the client also gives that
    /// id to the server.
    pub call: Option<String>,
    /// The size of the model's context window, if this event tells it.
    pub window_tokens: Option<u64>,
    /// The object as it was sent, for a reply that must repeat part of it.
    pub(super) fields: PayloadFields,
}

impl Payload {
    /// Reads the event that was sent to the hook of `named`, and returns the client that sent it.
    ///
    /// It reads one JSON object, without waiting for the input to end.
    pub fn receive(
        named: &'static dyn Client,
        env: &Env,
        input: impl Read,
    ) -> Result<(&'static dyn Client, Self)> {
        let fields = PayloadFields::read(input)?;
        let mut clients = super::ALL.iter().copied();
        let caller = clients
            .find(|client| client.has_sent(&fields, env))
            .unwrap_or(named);
        let mut payload = caller.read_payload(fields);
        if let (None, Some(session)) = (&payload.transcript, &payload.session) {
            payload.transcript = caller.transcript_of(session, env);
        }
        Ok((caller, payload))
    }

    /// Reads an event that `client` sent.
    #[cfg(any(test, fuzzing))]
    pub fn read(client: &dyn Client, input: impl Read) -> Result<Self> {
        Ok(client.read_payload(PayloadFields::read(input)?))
    }

    /// Whether `doctor` sent it. The probe has one shape for every client.
    pub fn is_probe(&self) -> bool {
        self.fields.text("hook_event_name").as_deref() == Some(PROBE_EVENT)
    }

    /// Reads the fields that clients share, and finds the moment in `profile`'s events.
    pub(super) fn common(profile: &Profile, fields: PayloadFields) -> Self {
        let event = fields.text("hook_event_name");
        let moment = match event.as_deref().map(|name| profile.event(name)) {
            None => Moment::Unsure,
            Some(None) => Moment::Other,
            Some(Some(event)) => match event.moment {
                Moment::Start(_) => Moment::Start(start_reason(&fields)),
                moment => moment,
            },
        };
        Self {
            event,
            moment,
            session: fields.text("session_id"),
            folder: fields.text("cwd").map(PathBuf::from),
            transcript: fields.text("transcript_path").map(PathBuf::from),
            is_subagent: fields.text("agent_id").is_some(),
            last_reply: fields.text("last_assistant_message"),
            fields,
            ..Self::default()
        }
    }
}

fn start_reason(fields: &PayloadFields) -> StartReason {
    match fields.text("source").as_deref() {
        Some("compact") => StartReason::Compacted,
        Some("resume") => StartReason::Resumed,
        Some("fork") => StartReason::Forked,
        Some("clear") => StartReason::Cleared,
        _ => StartReason::Fresh,
    }
}

/// The top-level fields of a payload, each still unparsed.
#[derive(Debug, Default)]
pub struct PayloadFields(HashMap<String, Box<RawValue>>);

impl PayloadFields {
    fn read(input: impl Read) -> Result<Self> {
        // Each decoder takes off one BOM. PowerShell's pipe adds its own to text that has one.
        let text = DecodeReaderBytes::new(DecodeReaderBytes::new(input.take(MAX_PAYLOAD)));
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(text));
        HashMap::deserialize(&mut json).map(Self).map_err(|cause| {
            // The parser's message for bad JSON would quote the input.
            let cause = if cause.is_io() {
                std::io::Error::from(cause).to_string()
            } else {
                format!(
                    "it breaks off at line {}, column {}",
                    cause.line(),
                    cause.column()
                )
            };
            Error::new(
                Kind::Usage,
                format!("the hook's input is not a JSON object: {cause}"),
                "`ckpt-issue hook` is run by an agent client; check it with `ckpt-issue doctor`",
            )
        })
    }

    /// Returns the whole object again.
    pub(super) fn to_record(&self) -> Option<Box<RawValue>> {
        serde_json::value::to_raw_value(&self.0).ok()
    }

    /// Returns a digest of these fields, as they were written.
    pub(super) fn digest(&self, keys: &[&str]) -> u64 {
        let values = keys
            .iter()
            .map(|&key| self.0.get(key).map(|value| value.get()));
        quick_hash(values.collect::<Vec<_>>())
    }

    /// Returns a string field, unless it is blank.
    pub fn text(&self, key: &str) -> Option<String> {
        self.get::<String>(key)
            .filter(|text| !text.trim().is_empty())
    }

    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::ALL;

    #[test]
    fn a_field_of_the_wrong_type_counts_as_absent() {
        let input = r#"{"session_id":7,"transcript_path":"","hook_event_name":"Stop"} and more"#;
        let payload = Payload::read(ALL[0], input.as_bytes()).unwrap();
        assert_eq!(
            (payload.session, payload.transcript, payload.moment),
            (None, None, Moment::TurnEnd)
        );
    }

    #[test]
    fn a_byte_order_mark_is_honoured_even_if_it_arrives_in_pieces() {
        let input = "\u{feff}{\"cwd\":\"café\"}";
        let utf16: Vec<u8> = input.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [input.as_bytes(), &utf16] {
            let fields = PayloadFields::read(bytes[..1].chain(&bytes[1..])).unwrap();
            assert_eq!(fields.text("cwd").as_deref(), Some("café"));
        }
    }

    #[test]
    fn an_error_does_not_quote_the_input() {
        let error = PayloadFields::read(&b"\"private words\""[..]).unwrap_err();
        assert!(!error.message.contains("private"), "{error}");
    }
}
