"""The loopback GitHub server, as the tracker of a scratch project."""

from __future__ import annotations

import json
import os
import subprocess
import urllib.request
from typing import Any

from project import ROOT, Project

SERVER = os.environ.get("CKPT_FORGE_BIN", str(ROOT / "target/debug/test-forge"))


class GitHub:
    def __init__(self, project: Project) -> None:
        self._server = subprocess.Popen(
            [SERVER, "github"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._server.stdout is not None
        greeting = json.loads(self._server.stdout.readline())
        self._token = greeting["tokens"]["owner"]
        self._control = greeting["control_url"]
        self._issues = f"{greeting['api_url'].rstrip('/')}/repos/{greeting['project']}/issues"
        project.env["CKPT_ISSUE_TOKEN"] = self._token
        project.run(
            "git",
            "remote",
            "add",
            "origin",
            f"{greeting['url']}/{greeting['project']}.git",
        )
        place = ["--project", greeting["project"], "--api-url", greeting["api_url"]]
        project.ckpt("init", "--yes", "--client", "none", "--tracker", "github", *place)

    def close(self) -> None:
        """Closes the server's input, which ends it."""
        self._server.communicate(timeout=10)

    def issues(self) -> list[dict[str, Any]]:
        return self._send(f"{self._issues}?state=all")

    def checkpoints(self, issue: dict[str, Any]) -> list[str]:
        comments = self._send(f"{self._issues}/{issue['number']}/comments")
        return [
            comment["body"] for comment in comments if "## Session Checkpoint" in comment["body"]
        ]

    def comment(self, issue: dict[str, Any], author: str, body: str) -> None:
        command = {"op": "add_comment", "issue": issue["number"], "author": author, "body": body}
        self._send(self._control, json.dumps(command).encode())

    def _send(self, url: str, body: bytes | None = None) -> Any:
        request = urllib.request.Request(url, body, {"Authorization": f"Bearer {self._token}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=10
        ) as reply:
            return json.load(reply)
