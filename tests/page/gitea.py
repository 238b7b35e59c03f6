"""A real Gitea on loopback: SQLite, offline, and gone when the tests end."""

import contextlib
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rig import TIMEOUT, Json, Server, send

ACCOUNTS = ("owner", "teammate", "someone")
SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
MAX_IDLE_CONNS = 128
[security]
INSTALL_LOCK = true
[cron]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
[server]
OFFLINE_MODE = true
DISABLE_SSH = true
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
"""


@dataclass
class Gitea(Server):
    def api(self, method: str, route: str, body: Json = None, account: str = "owner") -> Json:
        """Calls the API. A route with no leading slash is under the project."""
        path = route if route.startswith("/") else f"/repos/{self.project}/{route}"
        status, reply = send(method, self.api_url + path, body, self.tokens[account])
        assert status < 300, f"{method} {path}: {status} {reply}"
        return reply

    def with_project(self, name: str) -> "Gitea":
        """Adds a public project, which a browser can open without signing in."""
        self.api("POST", "/user/repos", {"name": name})
        project = replace(self, project=f"owner/{name}")
        project.api("PUT", "collaborators/teammate", {"permission": "write"})
        return project


@contextlib.contextmanager
def running() -> Iterator[Gitea]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        config = Path(folder, "custom/conf/app.ini")
        config.parent.mkdir(parents=True)
        config.write_text(SETTINGS.format(port=port))
        env = {"PATH": os.environ["PATH"], "HOME": folder, "GITEA_WORK_DIR": folder}
        env |= {"USER": "gitea", "GITEA_CUSTOM": f"{folder}/custom"}

        def gitea(*args: str) -> str:
            return subprocess.check_output(["gitea", *args], cwd=folder, env=env, text=True)

        gitea("migrate")
        tokens = {}
        for name in ACCOUNTS:
            printed = gitea(
                *("admin", "user", "create", "--username", name, "--email", f"{name}@example.com"),
                *("--random-password", "--must-change-password=false", "--admin=false"),
                "--access-token",
            )
            [tokens[name]] = re.findall(r"\b[0-9a-f]{40}\b", printed)

        url = f"http://127.0.0.1:{port}"
        command = ["gitea", "web"]
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as process:
            try:
                wait_for(process, url)
                yield Gitea("gitea", url, f"{url}/api/v1", "", tokens)
            finally:
                process.kill()


def wait_for(process: subprocess.Popen[bytes], url: str) -> None:
    deadline = time.monotonic() + TIMEOUT
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError):
            send("GET", f"{url}/api/v1/version")
            return
        time.sleep(0.1)
    raise AssertionError("Gitea did not start")
