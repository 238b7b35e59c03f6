"""From the real Claude Code to the real Codex, through a real Gitea and its git server."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path

import gitea
from agents import Claude, Codex
from case import Case
from model import Say
from project import ROOT, Project, tool

SOURCE = os.environ.get("CKPT_TEST_REPO", str(ROOT))
NOTES = """### Next steps
- Make `wrap()` in wrap.py keep the last line

### Decisions
- No regular expression: the lines can be megabytes long"""


def files(repo: Path) -> dict[Path, tuple[int, bytes]]:
    """Returns each file's mode and bytes, or where it links to."""
    paths = (path for path in repo.rglob("*") if path.is_symlink() or path.is_file())
    return {
        path.relative_to(repo): (
            path.lstat().st_mode,
            os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes(),
        )
        for path in paths
        if path.relative_to(repo).parts[0] != ".git"
    }


class Handover(Case):
    def clone_as(self, server: gitea.Gitea, account: str, source: str) -> Project:
        """Returns a clone on a machine of its own, with that account's password for git."""
        project = Project()
        self.addCleanup(project.close)
        shutil.rmtree(project.repo / ".git")
        address = server.url.replace("//", f"//{account}:{server.tokens[account]}@")
        project.write(project.home / ".git-credentials", f"{address}\n")
        project.run("git", "config", "--global", "credential.helper", "store")
        project.run("git", "config", "--global", "safe.directory", "*")
        project.run("git", "clone", "--quiet", source, ".")
        project.env["CKPT_ISSUE_TOKEN"] = server.tokens[account]
        return project

    def test_claude_code_hands_over_and_codex_carries_on(self) -> None:
        server = self.enterContext(gitea.running()).with_project("shop")
        server.api("PATCH", f"/repos/{server.project}", {"private": True})
        origin = f"{server.url}/{server.project}.git"
        sender = self.clone_as(server, "owner", SOURCE)
        sender.run("git", "checkout", "--quiet", "-B", "main")
        sender.run("git", "remote", "remove", "origin")
        sender.run("git", "remote", "add", "origin", origin)
        sender.run("git", "push", "--quiet", "origin", "main")
        sender.ckpt("init", "--tracker", "gitea")

        claude = self.start(Claude, sender)
        claude.install("--scope", "user")
        claude.turn(
            "Wrap long lines, then hand the work over",
            claude.shell(
                "git switch -qc wrap && git mv README.md READ.md && git commit -qm Rename"
            ),
            claude.write("wrap.py"),
            claude.shell("echo staged >> READ.md && git add READ.md && echo edited >> READ.md"),
            claude.shell("rm Cargo.toml && chmod +x wrap.py && ln -s wrap.py latest"),
            claude.shell(f"ckpt-issue handoff --from - <<'NOTES'\n{NOTES}\nNOTES"),
            Say("Handed over."),
        )
        self.assert_holds(claude.model.seen(), ["1 unpushed commit", "ckpt-issue resume 1"])

        # The receiver has run no `init`, so there are no hooks and no settings.
        receiver = self.clone_as(server, "teammate", origin)
        codex = self.start(Codex, receiver)
        receiver.env |= codex.env
        (receiver.base / "bin/codex").symlink_to(tool("codex"))
        probe = "touch .git/probe || echo boxed-$((6 * 7)); ckpt-issue recall 1"
        codex.model.script.extend([codex.shell(probe), Say("Going on.")])
        arguments = ["exec", "--sandbox", "workspace-write"]
        receiver.ckpt("resume", "1", "--client", "codex", "--", *arguments)

        self.assert_holds(codex.model.seen(0), ["keep the last line", "No regular expression"])
        self.assert_holds(codex.model.seen(), ["boxed-42"])
        shutil.rmtree(receiver.repo / ".ckpt-issue")
        self.assertEqual(files(receiver.repo), files(sender.repo))
        for question in (["status", "--short"], ["ls-files", "--stage"], ["log", "-1", "wrap"]):
            self.assertEqual(receiver.run("git", *question), sender.run("git", *question))
        self.assertEqual(server.api("GET", "issues/1")["assignee"]["login"], "teammate")

        self.assertIn("refs/ckpt-issue/1/", sender.run("git", "ls-remote", "origin"))
        receiver.ckpt("--session", "shop-1", "complete", "--done", "Wrapped")
        self.assertNotIn("refs/ckpt-issue/", sender.run("git", "ls-remote", "origin"))

    def test_a_hook_fetches_the_recall_that_codex_cannot(self) -> None:
        server = self.enterContext(gitea.running()).with_project("shop")
        sender = self.clone_as(server, "owner", f"{server.url}/{server.project}.git")
        sender.ckpt("init", "--tracker", "gitea", "--allow-public")
        sender.ckpt("save", "Make wrap() keep the last line")

        receiver = self.clone_as(server, "teammate", f"{server.url}/{server.project}.git")
        codex = self.start(Codex, receiver)
        codex.install("--scope", "user")
        codex.turn("Look at issue 1", codex.shell("ckpt-issue recall 1"), Say("Read."))
        self.assertNotIn("keep the last line", codex.model.seen(0))
        self.assert_holds(codex.model.seen(), ["this sandbox", "keep the last line"])

    def test_a_killed_clients_successor_saves_to_its_issue(self) -> None:
        for kind in (Claude, Codex):
            with self.subTest(client=kind.name):
                first = self.start(kind)
                first.install()
                issue = json.loads(first.project.ckpt("handoff", "Begin", "--json"))["issue"]
                save = f"ckpt-issue save --issue {issue}"
                # A save from inside a sandbox is delivered by the hook at the compaction.
                with first.mid_turn("Start", first.shell(f"{save} First"), *first.compaction()):
                    [listed] = json.loads(first.project.ckpt("list", "--json"))
                second = self.start(Claude, first.project)
                second.install()
                second.turn("Go on", second.shell(f"{save} Second"), Say("Saved."))
                self.assertEqual(
                    (listed["state"], listed["holder"]["client"]), ("working", kind.name)
                )
                self.assert_holds(second.model.seen(), ["Checkpoint saved"])
