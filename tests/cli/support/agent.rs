//! Plays an agent client: keeps a transcript, and sends the hook its events.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::Sandbox;

/// One session of Claude Code, or of another client where the test writes the records.
pub struct Agent {
    repo: Sandbox,
    client: &'static str,
    id: String,
    pub transcript: PathBuf,
}

/// What a hook answered. Either part is empty if it is absent.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Answer {
    pub context: String,
    pub notice: String,
}

impl Answer {
    /// Checks what every run promises: exit 0, no stderr, and JSON or nothing.
    #[track_caller]
    pub fn of(run: super::Run) -> Self {
        let run = run.ok();
        assert_eq!(run.stderr, "");
        let reply = if run.stdout.is_empty() {
            Value::Null
        } else {
            run.json()
        };
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let answer = Self {
            context: text(&reply["hookSpecificOutput"]["additionalContext"]),
            notice: text(&reply["systemMessage"]),
        };
        assert!(!answer.notice.contains('\n'), "{run}");
        answer
    }

    fn and(self, later: Self) -> Self {
        let join = |first: String, second: String| {
            if first.is_empty() || second.is_empty() {
                first + &second
            } else {
                format!("{first} {second}")
            }
        };
        Self {
            context: join(self.context, later.context),
            notice: join(self.notice, later.notice),
        }
    }

    #[track_caller]
    pub fn tells(self, text: &str) -> Self {
        assert!(
            self.context.contains(text),
            "no {text:?} in\n{}\n{}",
            self.context,
            self.notice
        );
        self
    }

    #[track_caller]
    pub fn never_tells(self, text: &str) -> Self {
        assert!(
            !self.context.contains(text),
            "{text:?} in\n{}",
            self.context
        );
        self
    }

    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.notice.contains(text), "no {text:?} in {self:?}");
        self
    }

    #[track_caller]
    pub fn says_nothing(self) {
        assert_eq!(self, Self::default());
    }
}

impl Agent {
    pub fn new(repo: &Sandbox, id: &str) -> Self {
        Self::of("claude", repo, id)
    }

    pub fn of(client: &'static str, repo: &Sandbox, id: &str) -> Self {
        Self {
            repo: repo.clone(),
            client,
            id: id.to_owned(),
            transcript: repo.top().join(format!("{id}.jsonl")),
        }
    }

    /// The agent's shell.
    pub fn shell(&self) -> Sandbox {
        self.repo.with("CLAUDE_CODE_SESSION_ID", &self.id)
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> Value {
        fields["hook_event_name"] = event.into();
        fields["session_id"] = self.id.as_str().into();
        fields["cwd"] = json!(self.repo.dir());
        fields["transcript_path"] = json!(self.transcript);
        fields
    }

    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> Answer {
        Answer::of(self.repo.run_with_stdin(
            &["hook", self.client],
            self.payload(event, fields).to_string(),
        ))
    }

    #[track_caller]
    pub fn on(&self, event: &str) -> Answer {
        self.send(event, json!({}))
    }

    #[track_caller]
    pub fn start(&self, source: &str) -> Answer {
        self.send("SessionStart", json!({ "source": source }))
    }

    /// Compacts with no summary in the transcript, and returns the whole restore.
    #[track_caller]
    pub fn compact(&self) -> Answer {
        self.on("PreCompact").says_nothing();
        self.restore()
    }

    /// Returns what the start after a compaction and the next tool's result bring, together.
    #[track_caller]
    pub fn restore(&self) -> Answer {
        self.start("compact").and(self.on("PostToolUse"))
    }

    /// Compacts as Claude Code does, which writes `summary` only after the start's hook has run.
    /// Returns what that hook answered, and then the hook of the next tool's result.
    #[track_caller]
    pub fn compact_to(&self, summary: &str) -> [Answer; 2] {
        self.on("PreCompact").says_nothing();
        let at_once = self.start("compact");
        let message = json!({"role": "user", "content": summary});
        self.record(&json!({"type": "user", "isCompactSummary": true, "message": message}));
        [at_once, self.on("PostToolUse")]
    }

    pub fn record(&self, record: &Value) {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(&self.transcript)
            .unwrap();
        writeln!(file, "{record}").unwrap();
    }

    pub fn is_asked(&self, text: &str) {
        self.record(&json!({"type": "user", "message": {"role": "user", "content": text}}));
    }

    pub fn fills_context(&self, tokens: u64) {
        self.record(&json!({"type": "assistant", "message": {"content": [], "usage": {"input_tokens": tokens}}}));
    }

    pub fn replies(&self, text: &str) {
        let content = json!([{"type": "text", "text": text}]);
        self.record(
            &json!({"type": "assistant", "message": {"role": "assistant", "content": content}}),
        );
    }

    /// Records a call that succeeds. A file that it names is created, if it is missing.
    pub fn calls(&self, tool: &str, input: Value, output: &str) {
        if let Some(path) = input["file_path"]
            .as_str()
            .map(|path| self.repo.dir().join(path))
            && path.starts_with(self.repo.top())
            && !path.exists()
        {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            File::create(path).unwrap();
        }
        self.call(tool, input, output, false);
    }

    pub fn calls_in_vain(&self, tool: &str, input: Value, error: &str) {
        self.call(tool, input, error, true);
    }

    fn call(&self, tool: &str, input: Value, output: &str, is_error: bool) {
        let id = format!(
            "call-{}",
            self.transcript.metadata().map_or(0, |file| file.len())
        );
        let call = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error});
        self.record(
            &json!({"type": "assistant", "message": {"role": "assistant", "content": [call]}}),
        );
        self.record(&json!({"type": "user", "message": {"role": "user", "content": [result]}}));
    }

    pub fn runs(&self, command: &str, output: &str) {
        self.calls("Bash", json!({ "command": command }), output);
    }

    pub fn fails(&self, command: &str, output: &str) {
        self.calls_in_vain(
            "Bash",
            json!({ "command": command }),
            &format!("Exit code 1\n{output}"),
        );
    }

    pub fn answers(&self, question: &str, answer: &str) {
        let result = json!({"type": "tool_result", "tool_use_id": "q", "content": "Answered."});
        self.record(&json!({
            "type": "user",
            "message": {"content": [result]},
            "toolUseResult": {"answers": {question: answer}},
        }));
    }

    pub fn edits(&self, path: &str) {
        self.calls(
            "Edit",
            json!({"file_path": self.repo.dir().join(path)}),
            "Done",
        );
    }

    pub fn reads(&self, path: &str) {
        self.calls(
            "Read",
            json!({"file_path": self.repo.dir().join(path)}),
            "Text",
        );
    }

    /// Records a call that the user refuses with these words.
    pub fn is_refused(&self, tool: &str, input: Value, words: &str) {
        let refusal =
            "The user doesn't want to proceed with this tool use. The tool use was rejected.";
        self.calls_in_vain(
            tool,
            input,
            &format!("{refusal} To tell you how to proceed, the user said:\n{words}"),
        );
    }

    /// Records one item of a Codex transcript: a `response_item` or an `event_msg`.
    pub fn rolls_out(&self, kind: &str, payload: Value) {
        self.record(
            &json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload}),
        );
    }

    pub fn is_asked_in_codex(&self, text: &str) {
        let content = json!([{"type": "input_text", "text": text}]);
        self.rolls_out(
            "response_item",
            json!({"type": "message", "role": "user", "content": content}),
        );
        self.rolls_out(
            "event_msg",
            json!({"type": "user_message", "message": text}),
        );
    }

    pub fn calls_in_codex(&self, tool: &str, arguments: Value, output: &str) {
        let id = format!(
            "call-{}",
            self.transcript.metadata().map_or(0, |file| file.len())
        );
        let arguments = arguments.to_string();
        self.rolls_out(
            "response_item",
            json!({"type": "function_call", "name": tool, "arguments": arguments, "call_id": id}),
        );
        self.rolls_out(
            "response_item",
            json!({"type": "function_call_output", "call_id": id, "output": output}),
        );
    }
}
