"""Saving and recalling on Windows."""

import json
import re
from dataclasses import replace

from rig import NEXT, TIMEOUT
from wine import USER, WindowsCase, machine


def checkpoints(log):
    return set(re.findall(r"ckpt_\w+", log))


class Local(WindowsCase):
    def test_a_save_is_recalled_with_its_branch(self):
        project = self.project()
        first = project.save("Begin")
        self.assertEqual(project.save(NEXT)["issue"], first["issue"])

        self.assertEqual(project.json("recall")["checkpoint"]["next"], [NEXT])
        self.assertIn("on main", project.ckpt("recall"))
        self.assertIn(first["checkpoint"], project.ckpt("log"))
        self.assertIn("rotate_token", project.ckpt("search", "rotate_token"))
        project.ckpt("complete")
        self.assertNotIn("rotate_token", project.ckpt("list"))

    def test_a_session_may_have_a_name_that_no_file_can(self):
        project = self.project()
        names = ["nul", "a:b?", "Case", "case", "end."]
        for name in names:
            project.save(f"Work of {name}", "--session", name)
        for name in names:
            recalled = project.json("recall", "--session", name)
            self.assertEqual(recalled["checkpoint"]["next"], [f"Work of {name}"])

    def test_saves_at_the_same_time_all_arrive(self):
        project = self.project()
        project.save("Begin")
        steps = [f"Step {number}" for number in range(4)]
        saves = [project.start(project.binary, "save", step) for step in steps]
        for save in saves:
            output, _ = save.communicate(timeout=TIMEOUT)
            self.assertEqual(save.returncode, 0, output)
        self.assertEqual(set(re.findall(r"Step \d", project.ckpt("log"))), set(steps))

    def test_the_home_folder_is_not_named_in_any_spelling(self):
        project = self.project()
        source = machine().name(project.path / "src/auth.py")
        project.save(rf"Read c:\users\{USER}\a.md, /c/Users/{USER}/b.md and {source}")
        [step] = project.json("recall")["checkpoint"]["next"]
        self.assertEqual(step, r"Read ~\a.md, ~/b.md and src\auth.py")

    def test_hooks_restore_after_a_compaction(self):
        project = self.project(CLAUDE_CODE_SESSION_ID="one")
        request = "Rotate the refresh tokens, and never touch the billing tables"
        edit = {"file_path": machine().name(project.path / "src/auth.py").replace("C:", "c:")}
        messages = [
            ("user", request),
            ("assistant", [{"type": "tool_use", "id": "t", "name": "Edit", "input": edit}]),
            ("user", [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}]),
        ]
        records = [{"type": role, "message": {"role": role, "content": c}} for role, c in messages]
        transcript = project.path / ".git/transcript.jsonl"
        transcript.write_text("".join(json.dumps(record) + "\n" for record in records))

        def hook(name, **fields):
            event = project.event(name, transcript_path=machine().name(transcript), **fields)
            # PowerShell's pipe adds a byte order mark and a line end.
            return project.ckpt("hook", "claude", stdin=f"\ufeff{event}\r\n")

        hook("SessionStart", source="startup")
        project.save(NEXT)
        hook("PreCompact", trigger="auto")
        self.assertIn("rotate_token()", hook("SessionStart", source="compact"))
        # What the summary has lost comes with the first event after it.
        summary = {"type": "user", "isCompactSummary": True, "message": {"content": "We began."}}
        with transcript.open("a") as file:
            print(json.dumps(summary), file=file)
        restored = json.loads(hook("PostToolUse"))["hookSpecificOutput"]["additionalContext"]

        self.assertIn(request, restored)
        self.assertRegex(restored, r"Edited files.*\n- src/auth\.py")

    def test_a_hook_saves_at_the_end_of_a_session(self):
        project = self.project(CLAUDE_CODE_SESSION_ID="one")
        project.ckpt("hook", "claude", stdin=project.event("SessionStart", source="startup"))
        project.save(NEXT)
        before = project.ckpt("log")
        project.run("git", "switch", "--create", "other")

        project.ckpt("hook", "claude", stdin=project.event("SessionEnd"))

        self.assertEqual(len(checkpoints(project.ckpt("log")) - checkpoints(before)), 1)

    def test_cursor_names_the_project_as_a_url_would(self):
        project = self.project()
        saved = project.save(NEXT)
        root = machine().name(project.path).replace("C:", "/c:").replace("\\", "/")
        event = {
            "hook_event_name": "sessionStart",
            "cursor_version": "2.0",
            "conversation_id": "one",
            "workspace_roots": [root],
        }
        elsewhere = replace(project, path=machine().home)
        # Windows PowerShell may add its byte order mark to one that is there.
        reply = elsewhere.ckpt("hook", "cursor", stdin="\ufeff\ufeff" + json.dumps(event))
        self.assertIn(saved["resume"], json.loads(reply)["additional_context"])

    def test_the_mcp_server_saves(self):
        project = self.project()
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        call = {"name": "save", "arguments": {"next": [NEXT]}}
        with project.start(project.binary, "mcp") as server:
            for message in [
                {"id": 1, "method": "initialize", "params": hello},
                {"method": "notifications/initialized"},
                {"id": 2, "method": "tools/call", "params": call},
            ]:
                print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
                if "id" in message:
                    self.assertIn("result", json.loads(server.stdout.readline()))
        self.assertEqual(project.json("recall")["checkpoint"]["next"], [NEXT])

    def test_resume_starts_a_client_that_npm_installed(self):
        project = self.project()
        project.env |= {"WINEPATH": machine().name(project.path / "src"), "BINARY": project.binary}
        script = '@echo started with %*\n@"%BINARY%" recall\n'
        (project.path / "src/codex.cmd").write_text(script)
        issue = project.save(NEXT)["issue"]
        project.ckpt("release")

        shown = project.ckpt("resume", issue, "--no-code", "--client=codex")

        self.assertRegex(shown, f"started with .*Carry on with issue {issue}")
        self.assertIn("rotate_token()", shown.partition("started with")[2])


class GitHub(WindowsCase):
    def project_on(self, github, **env):
        return self.project(
            CKPT_ISSUE_TRACKER="github",
            CKPT_ISSUE_API_URL=github.api_url,
            CKPT_ISSUE_PROJECT=github.project,
            **env,
        )

    # Wine accepts no certificate that we can make, as it insists on a check for revocation.
    def test_an_unknown_certificate_is_refused(self):
        github = self.forge("github", tls=True)
        project = self.project_on(github, CKPT_ISSUE_TOKEN=github.tokens["owner"])
        self.assertIn("is not trusted", project.ckpt("--json", "auth", "status", code=1))

    def test_a_token_in_the_credential_manager_posts_a_save(self):
        github = self.forge("github")
        project = self.project_on(github)
        project.ckpt("auth", "status", code=4)
        project.ckpt("auth", "login", stdin=github.tokens["owner"])
        self.assertEqual(project.json("auth", "status")["source"], "keyring")

        issue = project.save(NEXT, delivery="posted")["issue"]

        linux = self.clone(github, "teammate", "other")
        self.assertEqual(linux.json("recall", issue)["checkpoint"]["next"], [NEXT])
        self.assertEqual(
            self.project_on(github).json("recall", issue)["checkpoint"]["next"], [NEXT]
        )
        self.assertTrue(project.json("auth", "logout")["removed"])
