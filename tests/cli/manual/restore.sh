# shellcheck shell=sh
# Plays Claude Code through one compaction, and prints the lists in the restore.
# tests/cli/manual.rs runs it after the README's save, and compares it with the README.

transcript=$PWD/../transcript.jsonl

# Sends an event to the hook, and prints the text that it gives the agent.
hook() {
  reply=$(
    printf '{"hook_event_name": "%s", "source": "compact", "session_id": "shop", "transcript_path": "%s"}' \
      "$1" "$transcript" | ckpt-issue hook claude
  )
  text=${reply#*<ckpt-issue>}
  printf '%b\n\n' "${text%</ckpt-issue>*}"
}

cat >"$transcript" <<'END'
{"type":"user","message":{"content":"Stop the double refunds, but do not change the API's responses"}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Bash","input":{"command":"pytest test_refunds.py"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","is_error":true,"content":"Exit code 1\nAssertionError: assert 2 == 1"}]}}
END
{
  hook PreCompact
  hook SessionStart
  echo '{"type":"user","isCompactSummary":true,"message":{"content":"We are fixing refunds."}}' >>"$transcript"
  hook PostToolUse
} | grep -E '^(- |Next steps|Rules|Latest request|Failing now)'
