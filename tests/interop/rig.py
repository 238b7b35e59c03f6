"""Loopback servers and scratch clones for the interop tests. Nothing is inherited but PATH."""

import http.client
import json
import os
import shlex
import ssl
import subprocess
import tempfile
import unittest
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = Any
TIMEOUT = 120

# Notes that each layer between the command line and the tracker could mangle.
NEXT = 'Implement `rotate_token()` in api/auth.py: café ✓ 令牌 "a" & b=c+d %2F'
CONTEXT = "Ask @teammate about #1\n/close\nbefore merging"


def send(
    method: str,
    url: str,
    body: Json = None,
    token: str | None = None,
    authority: Path | None = None,
) -> tuple[int, Json]:
    """Returns the status and the JSON of one reply. Redirects are not followed."""
    parts = urlsplit(url)
    if authority:
        context = ssl.create_default_context(cafile=authority)
        # Our one-off certificates lack extensions that Python's strict mode asks for.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        connection = http.client.HTTPSConnection(parts.netloc, timeout=TIMEOUT, context=context)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=TIMEOUT)
    headers = {"User-Agent": "interop", "Content-Type": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    try:
        target = parts._replace(scheme="", netloc="").geturl()
        connection.request(method, target, None if body is None else json.dumps(body), headers)
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read() or "null")
    finally:
        connection.close()


@dataclass
class Server:
    """Where a tracker is, and each role's token."""

    tracker: str
    url: str
    api_url: str
    project: str
    tokens: dict[str, str]
    authority: Path | None = None

    def control(self, op: str, **fields: Json) -> Json:
        """Runs a command on one of our own servers."""
        command = {"op": op, **fields}
        status, result = send("POST", f"{self.url}/_control", command, authority=self.authority)
        assert status == 200, result
        return result


@dataclass
class Clone:
    """A work tree with a home folder of its own, as on another machine."""

    path: Path
    env: dict[str, str]
    binary: str = field(default_factory=lambda: os.environ["CKPT_BIN"])

    def run(self, *command: str, code: int = 0, stdin: str = "", **env: str) -> str:
        done = subprocess.run(
            command,
            cwd=self.path,
            env=self.env | env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
            check=False,
        )
        shown = f"{shlex.join(command)} exited {done.returncode}\n{done.stdout}{done.stderr}"
        assert done.returncode == code, shown
        return done.stdout

    def ckpt(self, *args: str, code: int = 0) -> str:
        return self.run(self.binary, *args, code=code)

    def json(self, *args: str) -> Json:
        return json.loads(self.ckpt("--json", *args))

    def save(self, *args: str) -> Json:
        """Saves, and fails unless the checkpoint reached the tracker."""
        saved = self.json("save", *args)
        assert saved["delivery"] == "posted", saved
        return saved


class Case(unittest.TestCase):
    """A test whose folders and servers are gone when it ends."""

    maxDiff = None

    def scratch(self) -> Path:
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def forge(self, tracker: str, *, tls: bool = False) -> Server:
        authority = self.scratch() / "authority.pem" if tls else None
        command = [os.environ["CKPT_FORGE_BIN"], tracker]
        command += ["--tls", str(authority)] if authority else []
        # Leaving the context closes its stdin, which ends it.
        pipe = subprocess.PIPE
        process = self.enterContext(subprocess.Popen(command, stdin=pipe, stdout=pipe, env={}))
        assert process.stdout
        greeting = json.loads(process.stdout.readline())
        del greeting["control_url"]
        return Server(**greeting, authority=authority)

    def clone(self, server: Server, role: str, session: str) -> Clone:
        home = self.scratch()
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "CKPT_ISSUE_TRACKER": server.tracker,
            "CKPT_ISSUE_API_URL": server.api_url,
            "CKPT_ISSUE_PROJECT": server.project,
            "CKPT_ISSUE_TOKEN": server.tokens[role],
            "CKPT_ISSUE_SESSION": session,
        }
        if server.authority:
            env["SSL_CERT_FILE"] = str(server.authority)
        clone = Clone(home / "api", env)
        clone.path.mkdir()
        clone.run("git", "init", "--initial-branch=main")
        clone.run("git", "remote", "add", "origin", f"{server.url}/{server.project}.git")
        identity = ["-c", "user.name=owner", "-c", "user.email=owner@example.com"]
        clone.run("git", *identity, "commit", "--allow-empty", "-m", "Thank @teammate, see #1")
        (clone.path / "notes.txt").write_text("not committed\n")
        return clone

    def hand_over(self, server: Server) -> str:
        """Takes an issue through its whole life in two clones, and returns its number."""
        first = self.clone(server, "owner", "first")
        saved = first.save(NEXT, "--context", CONTEXT, "--title", "Refresh-token rotation")
        issue = saved["issue"]
        summary = "Rotate refresh tokens, so that a stolen one stops working after one use."
        self.assertEqual(first.save("--done", "Login", "--summary", summary)["issue"], issue)
        self.assertEqual(first.json("recall")["checkpoint"]["next"], [NEXT])

        second = self.clone(server, "teammate", "second")
        checkpoint = second.json("recall", issue)["checkpoint"]
        self.assertEqual((checkpoint["next"], checkpoint["context"]), ([NEXT], [CONTEXT]))
        self.assertEqual(checkpoint["done"], ["Login"])
        self.assertIn("rotate_token()", second.ckpt(*shlex.split(saved["resume"])[1:]))
        second.ckpt("claim", issue, code=5)
        first.ckpt("release")
        second.ckpt("claim", issue)
        last = second.save("Test `rotate_token()` in tests/test_auth.py")
        self.assertEqual(last["issue"], issue)

        self.assertIn("Refresh-token rotation", first.ckpt("list"))
        log = first.ckpt("log", issue)
        self.assertIn(saved["checkpoint"], log)
        self.assertIn(last["checkpoint"], log)
        second.ckpt("complete")
        return issue
