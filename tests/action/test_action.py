"""Runs the documented workflow, and so the Action, under `act` against a loopback GitHub.

`.ci/suites/action` installs the tools and starts this in a network namespace of its own.
"""

import functools
import http.server
import json
import os
import platform
import shutil
import subprocess
import tempfile
import threading
import unittest
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ["CKPT_BIN"]
WORKFLOW = (ROOT / "docs/examples/github-workflow.yml").read_text()
USES = WORKFLOW.split("uses: ")[1].split()[0]
SUMMARY = "Rotate refresh tokens on every use, so that a stolen one soon stops working."
HOSTILE = "$(touch hacked) `touch hacked` ::error::forged ##[group]forged"
PRINT_OUTPUTS = """\
      - if: always()
        run: echo "outputs $OUTPUTS"
        env:
          OUTPUTS: ${{ steps.it.outputs.checked }} ${{ steps.it.outputs.errors }}
"""

Json = dict[str, Any]


@dataclass
class Run:
    """What `act` made of one run."""

    passed: bool
    records: list[Json]

    def commands(self, name: str) -> list[Json]:
        """Returns the workflow commands of one kind that the runner obeyed."""
        return [record for record in self.records if record.get("command") == name]

    def __str__(self) -> str:
        return "\n".join(record["msg"].rstrip() for record in self.records)


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def scratch_environment(home: Path) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(home), "CKPT_ISSUE_KEYRING": "0"}


class ActionTest(unittest.TestCase):
    releases: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.releases = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        repository, tag = USES.split("@")
        target = f"{platform.machine()}-unknown-linux-gnu"
        folder = cls.releases / repository / "releases/download" / tag
        environment = scratch_environment(cls.releases)
        pack = [ROOT / ".ci/archive", BINARY, target, folder]
        subprocess.run(pack, check=True, env=environment, capture_output=True)

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = [os.environ["CKPT_FORGE_BIN"], "github"]
        forge = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.enterContext(forge)
        assert forge.stdout
        self.forge: Json = json.loads(forge.stdout.readline())

        files = functools.partial(QuietFiles, directory=str(self.releases))
        web = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), files))
        threading.Thread(target=web.serve_forever).start()
        self.addCleanup(web.shutdown)
        self.web = f"http://127.0.0.1:{web.server_port}"
        self.environment = scratch_environment(self.scratch)

    def control(self, op: str, **fields: object) -> Any:
        body = json.dumps({"op": op, **fields}).encode()
        with urllib.request.urlopen(self.forge["control_url"], body) as reply:
            return json.load(reply)

    def good_issue(self, token: str = "owner") -> Json:
        """Saves a real checkpoint, and returns the event of its comment."""
        clone = Path(tempfile.mkdtemp(dir=self.scratch))
        destination = {
            "CKPT_ISSUE_TRACKER": "github",
            "CKPT_ISSUE_PROJECT": self.forge["project"],
            "CKPT_ISSUE_API_URL": self.forge["api_url"],
            "CKPT_ISSUE_TOKEN": self.forge["tokens"][token],
        }
        save = [BINARY, "--json", "--session", clone.name, "save", "--summary", SUMMARY]
        saved = subprocess.check_output(
            [*save, "Implement rotate_token() in api/auth.py"],
            cwd=clone,
            env=self.environment | destination,
        )
        return event(int(json.loads(saved)["issue"]), "ckpt-issue")

    def bad_issue(self) -> Json:
        number = self.control("add_issue", title=HOSTILE, body=SUMMARY, labels=["ckpt-issue"])
        return event(number, "ckpt-issue", title=HOSTILE, body=HOSTILE)

    def act(
        self,
        name: str,
        payload: Json,
        token: str = "read_only_installation",
        **inputs: str,
    ) -> Run:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        action, project = folder / "action", folder / "project"
        for scripts in ("action", "packaging"):
            shutil.copytree(ROOT / scripts, action / scripts)
        for file in ("action.yml", "Cargo.toml"):
            shutil.copy(ROOT / file, action)
        project.mkdir()
        settings = {key.replace("_", "-"): value for key, value in inputs.items()}
        step = f"        id: it\n        with: {json.dumps(settings)}\n"
        (project / "workflow.yml").write_text(WORKFLOW + step + PRINT_OUTPUTS)
        (project / "event.json").write_text(json.dumps(payload))
        options = {
            "platform": "ubuntu-latest=-self-hosted",
            "workflows": "workflow.yml",
            "eventpath": "event.json",
            "local-repository": f"{USES}={action}",
            "secret": "GITHUB_TOKEN=" + self.forge["tokens"][token],
            "container-daemon-socket": "-",
        }
        variables = {
            "GITHUB_REPOSITORY": self.forge["project"],
            "GITHUB_API_URL": self.forge["api_url"],
            "GITHUB_SERVER_URL": self.web,
        }
        done = subprocess.run(
            ["act", name, "--json", "--no-cache-server"]
            + [f"--{key}={value}" for key, value in options.items()]
            + [f"--env={key}={value}" for key, value in variables.items()],
            cwd=project,
            env=self.environment | {"ACT_DISABLE_VERSION_CHECK": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        lines = done.stdout.splitlines()
        records = [json.loads(line) if line.startswith("{") else {"msg": line} for line in lines]
        return Run(done.returncode == 0, records)

    def test_a_good_issue_is_green_with_the_released_binary_and_a_read_only_token(
        self,
    ) -> None:
        good = self.good_issue()
        self.bad_issue()

        run = self.act("issue_comment", good, strict="true")

        self.assertTrue(run.passed, run)
        self.assertIn("outputs 1 0", str(run))
        self.assertNotIn("built from source", str(run))

    def test_a_bad_issue_is_red_with_one_annotation_and_its_text_stays_text(
        self,
    ) -> None:
        run = self.act("issues", self.bad_issue(), binary=BINARY)

        self.assertFalse(run.passed, run)
        [annotation] = run.commands("error")
        self.assertEqual(annotation["kvPairs"], {"title": "missing-checkpoint"})
        self.assertIn("$(touch hacked)", annotation["arg"])
        self.assertEqual(run.commands("group"), [])
        summary = run.commands("summary")[0]
        self.assertIn("error missing-checkpoint", summary["content"])

    def test_what_is_no_tracking_issue_starts_no_job(self) -> None:
        pull = self.control("add_pull_request", title="Rotate tokens")
        plain = self.control("add_issue", title="A question")
        mark = self.control("mark")
        for payload in [
            event(pull, "ckpt-issue", pull_request={"url": "pulls"}),
            event(plain, "question"),
        ]:
            run = self.act("issue_comment", payload)

            self.assertTrue(run.passed, run)
            self.assertNotIn("outputs", str(run))
        self.assertEqual(self.control("log", since=mark), [])

    def test_an_issue_that_is_gone_passes_with_no_request(self) -> None:
        gone = self.bad_issue() | {"action": "deleted"}
        mark = self.control("mark")

        run = self.act("issues", gone)

        self.assertTrue(run.passed, run)
        self.assertIn("outputs 0 0", str(run))
        self.assertEqual(self.control("log", since=mark), [])

    def test_a_checkpoint_that_a_job_saved_is_green(self) -> None:
        saved = self.good_issue(token="installation")

        run = self.act("issue_comment", saved, binary=BINARY, strict="true")

        self.assertTrue(run.passed, run)
        self.assertIn("outputs 1 0", str(run))

    def test_a_schedule_checks_every_issue_under_the_given_config(self) -> None:
        self.good_issue()
        self.bad_issue()
        lenient = '[lint.rules]\nmissing-checkpoint = "warning"'

        run = self.act("schedule", {}, binary=BINARY, config=lenient)
        strict = self.act("workflow_dispatch", {}, binary=BINARY, config=lenient, strict="true")

        self.assertTrue(run.passed, run)
        self.assertIn("outputs 2 0", str(run))
        self.assertEqual(len(run.commands("warning")), 1)
        self.assertFalse(strict.passed, strict)
        self.assertEqual(len(strict.commands("warning")), 1)

    def test_a_release_that_fails_its_checksum_is_not_run(self) -> None:
        run = self.act("schedule", {}, sha256="0" * 64)

        self.assertFalse(run.passed, run)
        [annotation] = run.commands("error")
        self.assertIn("does not match its checksum", annotation["arg"])
        self.assertNotIn("Lint tracking issues", str(run))

    def test_with_no_release_the_checkout_is_built(self) -> None:
        # The package suite pays for a real `cargo install`; this one only hands over the binary.
        cargo = self.scratch / "tools/cargo"
        cargo.parent.mkdir()
        cargo.write_text(
            '#!/bin/sh\n[ "$1 $2" = "install --locked" ] && [ -f "$5/Cargo.toml" ] &&\n'
            f'mkdir "$7/bin" && ln -s "{BINARY}" "$7/bin/ckpt-issue"\n'
        )
        cargo.chmod(0o755)
        self.environment["PATH"] = f"{cargo.parent}:{self.environment['PATH']}"

        run = self.act("issue_comment", self.good_issue(), releases_url=f"{self.web}/none")

        self.assertTrue(run.passed, run)
        self.assertIn("built from source", str(run))
        self.assertIn("outputs 1 0", str(run))


def event(number: int, label: str, **more: object) -> Json:
    return {
        "action": "created",
        "issue": {"number": number, "labels": [{"name": label}], **more},
    }
