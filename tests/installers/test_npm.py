"""The npm packages, and the launcher in the main one."""

import json
import shlex
import subprocess

from packed import BINARY, FILES, VERSION
from user import UserTest

MAIN = FILES / f"ckpt-issue-{VERSION}.tgz"
INSTALL = ("npm", "install", "--ignore-scripts")


class NpmTest(UserTest):
    def install_in_project(self):
        """Returns the launcher, which stays in this kind of install."""
        (self.project / "package.json").write_text("{}")
        self.succeed(*INSTALL, "ckpt-issue")
        launcher = self.project / "node_modules/.bin/ckpt-issue"
        self.addCleanup(lambda: self.assertEqual(launcher.read_bytes()[:2], b"#!"))
        return launcher

    def test_a_global_install_becomes_the_binary_and_uninstalls_whole(self):
        self.succeed(*INSTALL, "--global", "ckpt-issue")
        self.assertEqual(len(list(self.home.glob(".local/lib/**/ckpt-issue-*"))), 1)

        self.assertNotIn("PATH", self.init("ckpt-issue"))

        self.assertEqual(self.hook_command(), "ckpt-issue hook claude")
        self.assert_saves_and_recalls("ckpt-issue")
        self.assert_hook_is_the_binary_and_restores()
        self.succeed("npm", "uninstall", "--global", "ckpt-issue")
        self.assertEqual(list(self.home.glob(".local/**/ckpt-issue*")), [])

    def test_a_global_install_that_cannot_be_written_keeps_its_launcher(self):
        self.succeed(*INSTALL, "--global", "ckpt-issue")
        launcher = (self.bin / "ckpt-issue").resolve()
        launcher.parent.chmod(0o555)
        # The suite runs as root of its namespace, who may write anywhere.
        as_plain_user = ("unshare", "--map-user=1000", "--map-group=1000", "ckpt-issue")

        self.assert_saves_and_recalls(*as_plain_user)
        self.assertIn("the hooks skip Node", self.init(*as_plain_user))

        self.assertEqual(launcher.read_bytes()[:2], b"#!")
        self.assert_hook_is_the_binary_and_restores()

    def test_hooks_skip_a_launcher_that_stays(self):
        launcher = self.install_in_project()
        self.assert_saves_and_recalls(launcher)

        self.assertIn("the hooks skip Node", self.init("npx", "ckpt-issue"))

        self.assert_hook_is_the_binary_and_restores()

    def test_init_through_npx_says_that_its_copy_will_not_last(self):
        advice = self.init("npx", "--yes", "ckpt-issue")

        self.assertIn("run `npm install --global ckpt-issue`, then `init` again", advice)
        self.assert_saves_and_recalls(shlex.split(self.hook_command())[0])
        self.assert_hook_is_the_binary_and_restores()

    def test_the_launcher_passes_on_the_exit_code_and_a_signal(self):
        launcher = self.install_in_project()
        self.assertEqual(self.attempt(launcher, "--no-such-flag").returncode, 2)

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [launcher, "mcp"]
        with subprocess.Popen(command, cwd=self.project, env=self.environment, **pipes) as server:
            ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
            print(json.dumps(ping), file=server.stdin, flush=True)
            self.assertEqual(json.loads(server.stdout.readline())["id"], 1)

            server.terminate()

            self.assertEqual(server.wait(timeout=30), -15)
            # A binary that was left running would still be reading.
            with self.assertRaises(BrokenPipeError):
                server.stdin.buffer.raw.write(b"\n")

    def test_a_launcher_is_not_taken_for_the_client(self):
        launcher = self.install_in_project()
        # The client: it runs a hook for each line that it reads, and lives on between them.
        script = 'while read -r event; do echo "$event" | "$0" hook claude >/dev/null; echo; done'
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = ["sh", "-c", script, launcher]
        with subprocess.Popen(command, cwd=self.project, env=self.environment, **pipes) as client:
            for event in (self.event("SessionStart", source="startup"), self.event("Stop")):
                print(event, file=client.stdin, flush=True)
                client.stdout.readline()
            saved = self.succeed(BINARY, "--json", "--session", "first", "save", "Test it")
            issue = str(json.loads(saved)["issue"])
            intrude = (BINARY, "--session", "second", "save", "--issue", issue, "Go on")

            self.assertIn("--takeover", self.attempt(*intrude).stderr)
            client.kill()

        self.succeed(*intrude)

    def test_a_missing_binary_is_named(self):
        self.succeed(*INSTALL, "--global", "--offline", MAIN)
        self.assert_fails(1, "ckpt-issue-linux-.* is not installed", "ckpt-issue", "--version")
