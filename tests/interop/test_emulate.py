"""`ckpt-issue` works against a GitHub server that others wrote: npm's `emulate`."""

import json
import os
import secrets
import socket
import subprocess
import time

from rig import TIMEOUT, Case, Json, Server, send

ROLES = ("owner", "teammate")


class Emulate(Case):
    def setUp(self) -> None:
        home = self.scratch()
        tokens = {role: secrets.token_hex(16) for role in ROLES}
        seed = {
            "tokens": {tokens[role]: {"login": role, "scopes": ["repo", "user"]} for role in ROLES},
            "github": {
                "users": [{"login": role} for role in ROLES],
                "repos": [{"owner": "owner", "name": "api", "private": True}],
            },
        }
        (home / "seed.json").write_text(json.dumps(seed))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        command = ["emulate", "start", "--service", "github", "--seed", "seed.json"]
        command += ["--host", "127.0.0.1", "--port", str(port), "--base-url", url]
        env = {"PATH": os.environ["PATH"], "HOME": str(home)}
        process = subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.DEVNULL)
        self.enterContext(process)
        self.addCleanup(process.kill)
        self.server = Server("github", url, url, "owner/api", tokens)
        self.wait_for(process)
        # `emulate` reports write access as `push`, where GitHub says `write`. They agree on `admin`.
        self.api("PUT", "/collaborators/teammate", {"permission": "admin"})

    def wait_for(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + TIMEOUT
        while process.poll() is None and time.monotonic() < deadline:
            try:
                self.api("GET", "")
            except ConnectionRefusedError:
                time.sleep(0.05)
            else:
                return
        self.fail("emulate did not start")

    def api(self, method: str, route: str, body: Json = None) -> Json:
        url = f"{self.server.url}/repos/owner/api{route}"
        status, reply = send(method, url, body, self.server.tokens["owner"])
        self.assertLess(status, 300, reply)
        return reply

    def test_the_life_of_an_issue(self) -> None:
        number = self.hand_over(self.server)
        [issue] = self.api("GET", "/issues?state=all")
        self.assertEqual((str(issue["number"]), issue["state"]), (number, "closed"))
        self.assertEqual([label["name"] for label in issue["labels"]], ["ckpt-issue"])
        # The owner's second save folds the first. Nobody folds another account's.
        bodies = [comment["body"] for comment in self.api("GET", f"/issues/{number}/comments")]
        checkpoints = [body for body in bodies if "## Session Checkpoint" in body]
        self.assertEqual(["<details>" in body for body in checkpoints], [True, False, True, False])

    def test_a_checkpoint_past_the_first_page(self) -> None:
        first = self.clone(self.server, "owner", "first")
        issue = first.save("Read api/auth.py")["issue"]
        for n in range(130):
            self.api("POST", f"/issues/{issue}/comments", {"body": f"Remark {n}"})
        first.save("Edit api/auth.py")
        recalled = self.clone(self.server, "teammate", "second").json("recall", issue)
        self.assertEqual(recalled["checkpoint"]["next"], ["Edit api/auth.py"])
