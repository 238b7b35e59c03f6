//! The reminder that comes as the context nears a compaction.

use rstest::rstest;
use serde_json::json;

use crate::support::{Agent, Answer, Sandbox};

const NEARLY_FULL: &str = "nearly full";

/// A session with a window of 200,000 tokens, which Claude Code compacts at 167,000.
fn session(repo: &Sandbox, remind_tokens: u64) -> Agent {
    repo.configure(&format!("[hooks]\nremind_tokens = {remind_tokens}"));
    let agent = Agent::new(repo, "a");
    agent.is_asked("Add refresh tokens");
    let window = json!({"context_window": {"context_window_size": 200_000}});
    agent.send("PostToolUse", window).says_nothing();
    agent
}

/// Sends an event that does not tell the window's size.
fn at(agent: &Agent, tokens: u64) -> Answer {
    agent.fills_context(tokens);
    agent.on("UserPromptSubmit")
}

#[test]
fn it_comes_once_before_each_compaction_and_after_growth_too() {
    let agent = session(&Sandbox::new(), 100_000);
    at(&agent, 110_000).tells("has grown");
    at(&agent, 140_000).says_nothing();
    at(&agent, 145_000).tells(NEARLY_FULL);
    at(&agent, 165_000).says_nothing();

    agent.compact();
    agent.on("PostToolUse").says_nothing();
    at(&agent, 80_000).says_nothing();
    at(&agent, 150_000).tells(NEARLY_FULL);
}

#[rstest]
#[case::just_before(138_000, true)]
#[case::when_nearly_full(143_000, false)]
fn fresh_notes_put_it_off(#[case] saved_at: u64, #[case] comes_later: bool) {
    let agent = session(&Sandbox::new(), 900_000);
    agent.fills_context(saved_at);
    agent.shell().save(&["Rotate the token"]);
    agent.on("PostToolUse").says_nothing();
    at(&agent, 145_000).says_nothing();
    assert_eq!(
        at(&agent, 160_000).context.contains(NEARLY_FULL),
        comes_later
    );
}

#[test]
fn zero_means_never() {
    at(&session(&Sandbox::new(), 0), 160_000).says_nothing();
}

#[test]
fn a_subagents_window_is_not_the_sessions() {
    let agent = session(&Sandbox::new(), 900_000);
    let fields = json!({"agent_id": "b", "context_window": {"context_window_size": 100_000}});
    agent.send("PostToolUse", fields).says_nothing();
    at(&agent, 90_000).says_nothing();
}

#[rstest]
#[case("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "120000")]
#[case("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "50")]
fn it_follows_a_client_that_is_set_to_compact_early(#[case] name: &str, #[case] value: &str) {
    let agent = session(&Sandbox::new().with(name, value), 900_000);
    at(&agent, 70_000).says_nothing();
    at(&agent, 80_000).tells(NEARLY_FULL);
}

#[rstest]
#[case("", 210_000)]
#[case("model_auto_compact_token_limit = 150_000", 130_000)]
fn codex_tells_the_window_in_its_transcript(#[case] config: &str, #[case] near: u64) {
    let repo = Sandbox::new();
    repo.configure("[hooks]\nremind_tokens = 900000");
    repo.write("../home/.codex/config.toml", config);
    let agent = Agent::of("codex", &repo, "a");
    let at = |tokens: u64| {
        let info =
            json!({"last_token_usage": {"input_tokens": tokens}, "model_context_window": 258_400});
        agent.record(
            &json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}}),
        );
        agent.on("PostToolUse")
    };
    at(near - 5_000).says_nothing();
    at(near).tells(NEARLY_FULL);
}
