"""Plays one compaction to the binary's hooks, as its client would.

Each case gets a scratch home, a cleared environment and a repository with no remote. The binary
therefore finds no tracker and no token, and has nowhere to send anything.
"""

import contextlib
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from steps import Record
from truth import Case

TIMEOUT_SECONDS = 60
NOT_FOUND = 3
"""The exit code of a `recall` that has nothing to show. That is a miss, not a failure."""


class Failed(Exception):
    """The benchmark cannot give honest figures."""


@dataclass(frozen=True)
class Output:
    restore: str
    """What the hooks add after the compaction."""
    recall: str
    """What `recall` gives an agent that has nothing else."""


class Sandbox:
    def __init__(self, binary: Path, case: Case, home: Path) -> None:
        self.binary, self.case = binary, case
        self.repo, self.transcript = home / "project", home / "transcript.jsonl"
        self.env = {
            "HOME": str(home),
            "PATH": os.environ.get("PATH", os.defpath),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "CKPT_ISSUE_KEYRING": "0",
        }

    def run(self, *command: str | Path, stdin: str = "", allowed: int = 0) -> str:
        name = " ".join(map(str, command))
        try:
            done = subprocess.run(
                command,
                cwd=self.repo,
                env=self.env,
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failed(f"`{name}` did not run: {error}") from error
        if done.returncode not in (0, allowed):
            raise Failed(f"`{name}` exited with {done.returncode}: {done.stderr.strip()}")
        return done.stdout

    def create_project(self) -> None:
        """Makes an empty file for each that the agent touched."""
        self.repo.mkdir()
        self.run("git", "init", "--quiet", "--initial-branch", "work")
        for name in sorted(self.case.paths):
            # A recorded name may be too long here, or be both a file and a folder.
            with contextlib.suppress(OSError, ValueError):
                path = Path(os.path.normpath(self.repo / name))
                if path.is_relative_to(self.repo):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.touch()
        # Otherwise git's list of untracked files would give the answers away.
        (self.repo / ".git/info").mkdir(exist_ok=True)
        (self.repo / ".git/info/exclude").write_text("*\n")

    def append(self, records: list[Record]) -> None:
        """Adds records to the transcript, with the project's folder moved to the scratch one."""
        old, new = (json.dumps(str(folder))[1:-1] for folder in (self.case.root, self.repo))
        with self.transcript.open("a") as file:
            for record in records:
                line = json.dumps(record, separators=(",", ":"))
                print(line if old == "/" else line.replace(old, new), file=file)

    def hook(self, event: str, **fields: str) -> str:
        """Returns the text that the hook adds to the context."""
        fields |= {
            "hook_event_name": event,
            "session_id": self.case.session,
            "cwd": str(self.repo),
            "transcript_path": str(self.transcript),
        }
        reply = self.run(self.binary, "hook", self.case.client, stdin=json.dumps(fields))
        # A hook always exits 0, and reports a failure in this log.
        log = self.repo / ".git/ckpt-issue/hooks.log"
        if log.exists() and (failure := log.read_text(errors="replace").strip()):
            raise Failed(f"the {event} hook failed: {failure}")
        if not reply.startswith("{"):
            return ""
        try:
            return json.loads(reply).get("hookSpecificOutput", {}).get("additionalContext", "")
        except ValueError as error:
            raise Failed(f"the {event} hook's reply is not JSON: {error}") from error


def replay(binary: Path, case: Case) -> Output:
    with tempfile.TemporaryDirectory() as home:
        sandbox = Sandbox(binary, case, Path(home).resolve())
        sandbox.create_project()
        sandbox.append(case.before)
        sandbox.hook("PreCompact", trigger="auto")
        recall = sandbox.run(binary, "--session", case.session, "recall", allowed=NOT_FOUND)
        added = [sandbox.hook("SessionStart", source="compact")]
        if case.client == "claude":
            sandbox.hook("PostCompact", trigger="auto", compact_summary=case.summary)
        sandbox.append(case.boundary)
        added.append(sandbox.hook("PostToolUse", tool_name="Read"))
        return Output("\n".join(added).strip(), recall)
