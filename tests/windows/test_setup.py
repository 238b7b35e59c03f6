"""`init` and `doctor` on Windows."""

import json
import re
import time

from rig import TIMEOUT
from wine import BUILT, WindowsCase, machine

SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".github/hooks/ckpt-issue.json",
    "cursor": ".cursor/hooks.json",
}
CLIENTS = [*SETTINGS, "opencode"]
PROBE = "CkptIssueProbe"


def init(project, *clients, more=()):
    project.ckpt("init", "--yes", *(f"--client={client}" for client in clients), *more)


def command(project, client):
    """Returns the one command that all of a client's hooks have."""
    text = (project.path / SETTINGS[client]).read_text()
    [literal] = set(re.findall(r'"command": (".*")', text))
    return json.loads(literal)


def set_command(project, client, new):
    file = project.path / SETTINGS[client]
    old = json.dumps(command(project, client), ensure_ascii=False)
    file.write_text(file.read_text().replace(old, json.dumps(new)))


def findings(project, client, code=0):
    checks = json.loads(project.ckpt("--json", "doctor", code=code))["checks"]
    return "\n".join(f"{c['status']} {c['detail']}" for c in checks if c["name"] == client)


class Commands(WindowsCase):
    def test_each_shell_reads_each_installed_command(self):
        for folder, suits_cmd in [
            ("my café", True),
            ("R&D's (x86)", True),
            ("$cash `now`", False),
        ]:
            with self.subTest(folder=folder):
                project = self.project(folder)
                init(project, *CLIENTS)
                program = project.binary.replace("\\", "/")
                commands = [command(project, client) for client in SETTINGS]
                expected = [[program, "hook", client] for client in SETTINGS]

                self.assertEqual(project.words_in_powershell(commands), expected)
                self.assertEqual([project.words_in_bash(each) for each in commands], expected)
                if suits_cmd:
                    answer = project.in_cmd(command(project, "codex"), project.event(PROBE))
                    self.assertIn("ckpt-issue: version", answer)
                else:
                    self.assertRegex(findings(project, "codex"), "warn .* not run in cmd.exe")

    def test_doctor_runs_the_hook_of_every_client(self):
        project = self.project()
        init(project, *CLIENTS, more=["--mcp"])
        checks = project.json("doctor")["checks"]
        for client in CLIENTS:
            passed = [c["detail"] for c in checks if c["name"] == client and c["status"] == "ok"]
            self.assertRegex("\n".join(passed), f"hook {client}` runs")
            self.assertRegex("\n".join(passed), "MCP server .* is there")

    def test_the_bare_name_is_used_and_found_only_on_path(self):
        project = self.project(WINEPATH=machine().name(machine().home / "my café"))
        init(project, "gemini")
        self.assertEqual(command(project, "gemini"), "ckpt-issue hook gemini")
        self.assertIn("ok `ckpt-issue hook gemini` runs", findings(project, "gemini"))

        del project.env["WINEPATH"]
        self.assertRegex(findings(project, "gemini", code=1), "fail .* is not installed")

    def test_a_command_of_the_first_release_is_reported_and_mended(self):
        project = self.project()
        init(project, "gemini")
        new = command(project, "gemini")
        old = "'{}' hook gemini".format(project.binary.replace("\\", "/"))
        self.assertEqual(project.words_in_powershell([old]), [None])
        set_command(project, "gemini", old)

        self.assertRegex(findings(project, "gemini", code=1), "fail .* not run in PowerShell")
        init(project, "gemini")
        self.assertEqual(command(project, "gemini"), new)

        set_command(project, "gemini", old)
        project.ckpt("init", "--uninstall")
        self.assertEqual(json.loads((project.path / SETTINGS["gemini"]).read_text()), {})

    def test_the_users_own_settings_are_installed_and_removed(self):
        project = self.project()
        settings = machine().home / SETTINGS["claude"]
        init(project, "claude", more=["--scope=user"])
        rules = json.loads(settings.read_text())["permissions"]["allow"]
        self.assertIn('Bash(C:/"users/Zoë Ann/my café/ckpt-issue.exe" save:*)', rules)
        project.ckpt("init", "--uninstall", "--scope=user")
        self.assertEqual(json.loads(settings.read_text()), {})


class OpenFiles(WindowsCase):
    def held_settings(self):
        project = self.project()
        settings = project.path / SETTINGS["claude"]
        settings.parent.mkdir()
        settings.write_text("{}\n")
        holder = self.enterContext(project.start(str(BUILT / "hold.exe"), SETTINGS["claude"]))
        self.assertEqual(holder.stdout.readline(), "open\n")
        return project, settings, holder

    def test_a_file_that_is_open_for_a_moment_is_replaced(self):
        project, settings, holder = self.held_settings()
        with project.start(project.binary, "init", "--yes", "--client=claude") as writer:
            while writer.poll() is None and not list(settings.parent.glob(".tmp-*")):
                time.sleep(0.005)
            time.sleep(0.2)
            holder.stdin.close()
            output, _ = writer.communicate(timeout=TIMEOUT)
        self.assertEqual(writer.returncode, 0, output)
        self.assertIn("hook claude", settings.read_text())

    def test_a_file_that_stays_open_is_named_and_left_whole(self):
        project, settings, _ = self.held_settings()
        with project.start(project.binary, "init", "--yes", "--client=claude") as writer:
            output, _ = writer.communicate(timeout=TIMEOUT)
        self.assertRegex(output, r"error: cannot write .*settings\.json")
        self.assertEqual(list(settings.parent.iterdir()), [settings])
        self.assertEqual(settings.read_text(), "{}\n")
