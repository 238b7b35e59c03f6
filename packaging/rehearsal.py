"""Runs what a session runs most, in a scratch repository, and lists the functions that it used."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

Json = dict[str, object]
SESSION = "5e55104a-0000-4000-8000-000000000001"
# Callgrind adds `'2` to a function that calls itself, and gives code without a name an address.
FUNCTION = re.compile(r"^fn=([A-Za-z_][\w$.]*)(?:'\d+)?$", re.MULTILINE)


class Rehearsal:
    """A session of Claude Code on the local tracker. The other clients share most of its code."""

    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.home, self.root = binary, home, home / "project"
        self.transcript, self.output = home / "transcript.jsonl", home / "output"
        self.env = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "CKPT_ISSUE_KEYRING": "0",
            "CKPT_ISSUE_SESSION": SESSION,
        }
        self.request, self.calls = "", 0
        self.root.mkdir()
        (home / ".gitconfig").write_text("[user]\nname = Owner\nemail = owner@example.com\n")
        (self.root / ".ckpt-issue.toml").write_text('tracker = "local"\n')
        self.run("git", "init", "--initial-branch=main")
        for number in range(3):
            (self.root / "auth.py").write_text(f"LIMIT = {number}\n")
            self.run("git", "add", ".")
            self.run("git", "commit", f"--message=Set the limit to {number}")
            if number == 1:
                self.run("git", "gc")
        (self.root / "auth.py").write_text("LIMIT = 10\n")

    def run(self, *command: str, stdin: str = "") -> None:
        with self.output.open("w") as output:
            subprocess.run(
                command,
                cwd=self.root,
                env=self.env,
                input=stdin.encode(),
                stdout=output,
                check=True,
            )

    def functions(self, *arguments: str, stdin: str = "") -> set[str]:
        """Runs the binary, and returns the functions that ran."""
        profile = self.home / "profile"
        options = ["--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
        options.append(f"--callgrind-out-file={profile}")
        self.run("valgrind", *options, str(self.binary), *arguments, stdin=stdin)
        return set(FUNCTION.findall(profile.read_text()))

    def save(self, step: str) -> set[str]:
        summary = "Limit the logins of each user, so that nobody can guess a password."
        notes = ["--done", "Read `auth.py`", "--decision", "Keep tokens in Redis: they expire"]
        return self.functions("save", step, "--summary", summary, *notes)

    def hook(self, name: str) -> set[str]:
        event = {
            "hook_event_name": name,
            "session_id": SESSION,
            "cwd": str(self.root),
            "transcript_path": str(self.transcript),
        }
        functions = self.functions("hook", "claude", stdin=json.dumps(event))
        # A hook exits 0 whatever happens, so only its silence and its trace show that it worked.
        if said := self.output.read_text():
            sys.exit(f"the {name} hook should have been silent, but said: {said}")
        traces = (self.root / ".git/ckpt-issue/traces").glob("*.json")
        if not any(self.request in trace.read_text() for trace in traces):
            sys.exit(f"the {name} hook stored no request; compare `record` with a real transcript")
        return functions

    def add_turn(self) -> None:
        file = str(self.root / "auth.py")
        self.request = f"Limit logins to {self.calls + 10} a minute, and do not change the tests."
        self.record("user", self.request)
        self.call("Read", {"file_path": file}, "LIMIT = 2")
        self.call("Edit", {"file_path": file, "old_string": "2", "new_string": "10"}, "Updated.")
        self.call("TodoWrite", {"todos": [{"content": "Test it", "status": "pending"}]}, "Done.")
        self.call("Bash", {"command": "pytest -k limit"}, "Exit code 1\n1 failed", is_error=True)
        self.record("assistant", [{"type": "text", "text": "One test of the limit still fails."}])

    def call(self, tool: str, arguments: Json, output: str, is_error: bool = False) -> None:
        self.calls += 1
        call = f"toolu_{self.calls}"
        use: Json = {"type": "tool_use", "id": call, "name": tool, "input": arguments}
        result: Json = {"type": "tool_result", "tool_use_id": call, "content": output}
        self.record("assistant", [use])
        self.record("user", [result | {"is_error": is_error}])

    def record(self, role: str, content: str | list[Json]) -> None:
        record = {
            "type": role,
            "cwd": str(self.root),
            "timestamp": "2026-01-01T00:00:00.000Z",
            "message": {"role": role, "content": content},
        }
        with self.transcript.open("a") as file:
            print(json.dumps(record), file=file)


def used_functions(binary: Path) -> list[str]:
    """Returns each function once. Those of the command that runs most often come first."""
    with tempfile.TemporaryDirectory() as home:
        session = Rehearsal(binary, Path(home))
        first_save = session.save("Add a limit to `auth.py`")
        session.add_turn()
        first_hook = session.hook("PostToolUse")
        session.add_turn()
        busy_hook = session.hook("PostToolUse")
        idle_hook = session.hook("PostToolUse") | session.hook("Stop")
        save = session.save("Fix the test of `LIMIT`")
        recall = session.functions("recall")
    runs = [idle_hook, busy_hook, recall, save, first_hook, first_save]
    return list(dict.fromkeys(function for run in runs for function in sorted(run)))
