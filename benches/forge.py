"""The loopback GitHub server of `tests/forge`, with a delay before each reply."""

from __future__ import annotations

import json
import subprocess
import urllib.request
from typing import Any, Self

import tools
from project import Project

DELAY_MS = 100


class Forge:
    def __init__(self) -> None:
        command = [tools.test_forge(), "github", "--delay-ms", str(DELAY_MS)]
        self._server = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={}
        )
        assert self._server.stdout is not None
        self._greeting = json.loads(self._server.stdout.readline())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Closes the server's input, which ends it."""
        self._server.communicate(timeout=10)

    def connect(self, project: Project) -> None:
        project.env |= {
            "CKPT_ISSUE_TRACKER": "github",
            "CKPT_ISSUE_API_URL": self._greeting["api_url"].rstrip("/"),
            "CKPT_ISSUE_PROJECT": self._greeting["project"],
            "CKPT_ISSUE_TOKEN": self._greeting["tokens"]["owner"],
        }

    def control(self, op: str, **arguments: object) -> Any:
        """Acts on the server with no delay and no entry in its log."""
        return self.control_all([{"op": op, **arguments}])[0]

    def control_all(self, commands: list[dict[str, object]]) -> list[Any]:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(
            self._greeting["control_url"], json.dumps(commands).encode(), timeout=60
        ) as reply:
            return json.load(reply)

    def newest_comment(self, issue: int) -> str:
        return self.control("comments", issue=issue)[-1]["body"]
