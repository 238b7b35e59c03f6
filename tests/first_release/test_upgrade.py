"""Hooks that the first release installed go on working when its binary is replaced."""

import json
import os
import shutil
from dataclasses import replace

from pair import FIRST, PairCase
from rig import Clone

SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
RULE = "Never add a runtime dependency"


class Upgrade(PairCase):
    def fire(self, clone: Clone, client: str, event: str, session: str, **fields: object) -> str:
        """Runs the command that is installed for `event`, as the client would."""
        [group] = json.loads((clone.path / SETTINGS[client]).read_text())["hooks"][event]
        [hook] = group["hooks"]
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(clone.path)}
        return clone.run("sh", "-c", hook["command"], stdin=json.dumps(payload | fields))

    def upgrade(self, client: str) -> Clone:
        clone = self.local_clone("owner", "")
        del clone.env["CKPT_ISSUE_SESSION"]
        clone.run("git", "commit", "--allow-empty", "--message=Start")
        program = self.scratch() / "ckpt-issue"
        clone.env["PATH"] = f"{program.parent}{os.pathsep}{clone.env['PATH']}"
        new, clone = clone.binary, replace(clone, binary=str(program))

        shutil.copy(FIRST, program)
        clone.ckpt("init", "--client", client)
        self.fire(clone, client, "SessionStart", "work", source="startup")
        issue = clone.json("save", "--session", "work", "Split lexer.py")["issue"]
        shutil.copy(new, program)
        clone.ckpt("save", "--session", "work", "--rule", RULE)

        if client == "gemini":
            # Its compactions show only in a transcript. A resume restores the same notes.
            restore = self.fire(clone, client, "SessionStart", "work", source="resume")
        else:
            self.fire(clone, client, "PreCompact", "work", trigger="auto")
            restore = self.fire(clone, client, "SessionStart", "work", source="compact")
        self.assertIn("Split lexer.py", restore)
        self.assertIn(RULE, restore)
        self.fire(clone, client, "SessionEnd", "work", reason="other")
        pointer = self.fire(clone, client, "SessionStart", "next", source="startup")
        self.assertIn(f"ckpt-issue recall {issue}", pointer)

        checks = clone.json("doctor")["checks"]
        self.assertIn(client, [check["name"] for check in checks])
        self.assertEqual([check for check in checks if check["status"] == "fail"], [])
        return clone

    def test_claude(self) -> None:
        clone = self.upgrade("claude")
        advice = "there is no hook for PostToolUseFailure"
        self.assertIn(advice, clone.ckpt("doctor"))
        clone.ckpt("init", "--client", "claude")
        self.assertNotIn(advice, clone.ckpt("doctor"))

    def test_codex(self) -> None:
        self.upgrade("codex")

    def test_gemini(self) -> None:
        self.upgrade("gemini")
