"""A test's user, with a home folder and a project outside the checkout, and nothing installed."""

import filecmp
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from packed import BINARY, FILES, URL

Word = str | Path


class UserTest(unittest.TestCase):
    def setUp(self) -> None:
        # The space tests each script's quoting.
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a user ")))
        self.project = self.home / "project"
        self.project.mkdir()
        self.bin = self.home / ".local/bin"
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "CKPT_ISSUE_KEYRING": "0",
            "npm_config_prefix": str(self.bin.parent),
            "npm_config_registry": URL,
            "npm_config_audit": "false",
            "npm_config_update_notifier": "false",
            "UV_FIND_LINKS": str(FILES),
            "UV_OFFLINE": "1",
            "UV_PYTHON": sys.executable,
        }
        self.succeed("git", "init", "--quiet")

    def attempt(self, *command: Word, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            input=stdin,
            cwd=self.project,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    def succeed(self, *command: Word, stdin: str = "") -> str:
        done = self.attempt(*command, stdin=stdin)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def assert_fails(self, code: int, cause: str, *command: Word) -> None:
        done = self.attempt(*command)
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        self.assertRegex(done.stderr, f"(?m)^error: .*{cause}.*\nhint: .")

    def assert_saves_and_recalls(self, *program: Word) -> None:
        self.succeed(*program, "--session", "first", "save", "Test the parser in src/parse.rs")
        self.assertIn("Test the parser", self.succeed(*program, "--session", "first", "recall"))

    def init(self, *program: Word) -> str:
        """Installs hooks, and returns what `init` tells the user to do next."""
        report = json.loads(self.succeed(*program, "--json", "init", "--client", "claude"))
        return "\n".join(report["next"])

    def hook_command(self) -> str:
        settings = json.loads((self.project / ".claude/settings.json").read_text())
        return settings["hooks"]["PostToolUse"][0]["hooks"][0]["command"]

    def event(self, name: str, **fields: str) -> str:
        common = {"hook_event_name": name, "session_id": "first", "cwd": str(self.project)}
        return json.dumps(common | fields)

    def assert_hook_is_the_binary_and_restores(self) -> None:
        command = self.hook_command()
        program = shutil.which(shlex.split(command)[0], path=self.environment["PATH"])
        self.assertTrue(program and filecmp.cmp(program, BINARY), f"{command} runs {program}")
        compacted = self.event("SessionStart", source="compact")
        self.assertIn("Test the parser", self.succeed("sh", "-c", command, stdin=compacted))
