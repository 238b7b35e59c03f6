//! Reads the records that the plugin sends.
//!
//! Most are parts of OpenCode's messages, marked if their message is a summary. A part is sent
//! again each time it changes, so only a finished one counts.

use crate::clients::transcript::json::Json;
use crate::clients::transcript::markup::{runs_our_skill, unwrapped};
use crate::clients::transcript::tools::{emit_end, emit_input, emit_patch, emit_todos, mcp_use};
use crate::clients::transcript::{
    CallEnd, EventSink, Rewind, Route, ToolUse, TranscriptEvent, UserInput,
};

/// What stands before the words that the user typed when refusing a call.
const REFUSAL: &str =
    "The user rejected permission to use this specific tool call with the following feedback:";
/// The client adds this to a command's output when it was stopped.
const ABORTED: &str = "User aborted the command";

pub fn read(record: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let is_summary = record.get("summary").is_true();
    match record.get("type").word() {
        "prompt" => prompt(record, sink),
        "message.removed" => {
            let id = record.get("messageID").string()?;
            sink(TranscriptEvent::TakenBack(Rewind::From(&id)));
        }
        // Only the model's text has times.
        "text" if record.get("time").get("end").exists() && !record.get("synthetic").is_true() => {
            let text = &record.get("text").string()?;
            sink(if is_summary {
                TranscriptEvent::Summary {
                    text,
                    is_whole: true,
                }
            } else {
                TranscriptEvent::Reply(text)
            });
        }
        "step-finish" if !is_summary => {
            let (tokens, cache) = (record.get("tokens"), record.get("tokens").get("cache"));
            let parts = [tokens.get("input"), cache.get("read"), cache.get("write")];
            let counts = parts.into_iter().filter_map(Json::number);
            sink(TranscriptEvent::ContextSize(
                counts.fold(0, u64::saturating_add),
            ));
        }
        "tool" => call(record, sink)?,
        _ => {}
    }
    Some(())
}

fn prompt(message: Json<'_>, sink: EventSink<'_>) {
    let typed = message
        .get("parts")
        .items()
        .filter(|part| !part.get("synthetic").is_true() && !part.get("ignored").is_true());
    let texts: Vec<_> = typed.filter_map(|part| part.get("text").string()).collect();
    let text = unwrapped(&texts.join("\n"), &["system-reminder"]);
    let text = unquoted(&text).unwrap_or(text);
    if !text.is_empty() && !runs_our_skill(&text) {
        sink(TranscriptEvent::Said(UserInput {
            id: message.get("messageID").string().as_deref(),
            ..UserInput::new(&text, Route::Prompt)
        }));
    }
}

/// `opencode run` puts an argument that has spaces in quotes, and escapes the quotes inside.
fn unquoted(text: &str) -> Option<String> {
    let inside = text.strip_prefix('"')?.strip_suffix('"')?;
    let pieces: Vec<_> = inside.split("\\\"").collect();
    (!pieces.iter().any(|piece| piece.contains('"'))).then(|| pieces.join("\""))
}

fn call(part: Json<'_>, sink: EventSink<'_>) -> Option<()> {
    let (id, state) = (&part.get("callID").string()?, part.get("state"));
    // An old call is sent again when the client prunes its output.
    if !state.get("time").get("end").exists() || state.get("time").get("compacted").exists() {
        return None;
    }
    let (name, input) = (part.get("tool").word(), state.get("input"));
    let has_run = state.get("status").word() == "completed";
    let string = |key| input.get(key).string();
    let mut begin = |tool: ToolUse<'_>| sink(TranscriptEvent::Call { id, tool });
    match name {
        "bash" => begin(ToolUse::Shell {
            script: &string("command")?,
            folder: string("workdir").as_deref(),
        }),
        "read" => begin(ToolUse::Read(&string("filePath")?)),
        "write" | "edit" | "multiedit" => begin(ToolUse::Edit(&[&string("filePath")?])),
        "apply_patch" => emit_patch(id, &string("patchText")?, sink),
        "todowrite" if has_run => emit_todos(input.get("todos"), "content", sink),
        "question" => answers(state, sink),
        _ => {
            if let Some(tool) = mcp_use(name, input) {
                begin(tool);
            }
        }
    }
    if !has_run {
        let error = state.get("error").string().unwrap_or_default();
        if let Some(words) = error.strip_prefix(REFUSAL) {
            emit_input(words.trim(), Route::Refusal(id), sink);
        }
        emit_end(id, CallEnd::Stopped, sink);
        return Some(());
    }
    let output = || unwrapped(&state.get("output").joined_text(), &[]);
    let end = match state.get("metadata").get("exit").number() {
        Some(code) => CallEnd::of_exit_code(code),
        None if name != "bash" => CallEnd::Succeeded,
        None if output().contains(ABORTED) => CallEnd::Stopped,
        // It ran out of time.
        None => CallEnd::Failed(None),
    };
    sink(TranscriptEvent::Result {
        id,
        end,
        output: &output,
    });
    Some(())
}

/// Each question has a list of the options that the user chose, or of what they typed.
fn answers(state: Json<'_>, sink: EventSink<'_>) {
    let questions = state.get("input").get("questions").items();
    for (question, chosen) in questions.zip(state.get("metadata").get("answers").items()) {
        let chosen: Vec<_> = chosen.items().filter_map(Json::string).collect();
        if let Some(asked) = question.get("question").string() {
            let answer = chosen.join(", ");
            emit_input(&answer, Route::Answer(&asked), sink);
        }
    }
}
