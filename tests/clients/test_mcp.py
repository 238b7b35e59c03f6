"""The MCP server, under the protocol's own inspector and in the real clients."""

from __future__ import annotations

import json

from agents import EVERY_CLIENT, Agent
from case import Case, in_each, restores
from model import Say
from project import Project, tool
from test_survival import tokens

NOTE = "Round the invoice totals"
OTHERS_NOTE = "Rebuild the index"


class Inspector(Case):
    def inspect(self, project: Project, era: str, *arguments: str) -> dict:
        server = ("ckpt-issue", "mcp")
        inspector = (str(tool("mcp-inspector")), "--cli", *server, "--protocol-era", era)
        return json.loads(project.run(*inspector, "--method", *arguments))

    def test_every_tool_is_listed_and_answers_in_both_revisions(self) -> None:
        calls = {
            "save": ({"next": [NOTE]}, '"delivery":"local"'),
            "recall": ({}, NOTE),
            "list": ({}, NOTE),
            "search": ({"words": "invoice"}, NOTE),
        }
        for era in ("modern", "legacy"):
            with self.subTest(era):
                project = Project()
                self.addCleanup(project.close)
                tools = self.inspect(project, era, "tools/list", "--strict")["tools"]
                self.assertEqual([listed["name"] for listed in tools], list(calls))
                cost = tokens(json.dumps(tools, separators=(",", ":")))
                print(f"\n{era}: the tools take {cost} tokens")
                self.assertLessEqual(cost, 900)
                for name, (arguments, expected) in calls.items():
                    call = ("--tool-name", name, "--tool-args-json", json.dumps(arguments))
                    result = self.inspect(project, era, "tools/call", *call)
                    self.assertFalse(result.get("isError"), result)
                    self.assertIn(expected, result["content"][0]["text"])


class InClients(Case):
    @in_each(*EVERY_CLIENT, flags=("--mcp",))
    def test_a_save_lands_on_the_hooks_issue_beside_another_session(self, agent: Agent) -> None:
        # Claude Code heeds the permissions that `init` gave only in a folder that it trusts.
        trust = {"projects": {str(agent.project.repo): {"hasTrustDialogAccepted": True}}}
        agent.project.write(agent.project.home / ".claude.json", trust)
        other = self.start(type(agent), agent.project)
        with other.mid_turn("Fix the search index", other.mcp("save", next=[OTHERS_NOTE])):
            # The clients share a home folder, and Codex reads its model's address from there.
            agent.configure()
            agent.turn("Fix the invoices", agent.write("invoice.py"), Say("Begun."))
            before = self.issues(agent)
            # On resume, the variable that Claude Code gives a server is not the session's.
            agent.turn("Save", agent.mcp("save", next=[NOTE]), Say("Saved."), resume=True)
            script = [*agent.compaction(), agent.mcp("recall"), Say("Done.")]
            agent.turn("Go on", *script, resume=True)

        after = self.issues(agent)
        self.assertEqual(sorted(after.values(), key=str), [OTHERS_NOTE, NOTE])
        self.assertEqual(after.keys(), before.keys())
        restored = "\n".join(restores(agent.model.seen_after_compaction().at_once))
        self.assertIn(NOTE, restored)
        self.assertNotIn(OTHERS_NOTE, restored)
        before_recall, after_recall = agent.model.seen(-2), agent.model.seen(-1)
        for text in (NOTE, "invoice.py"):
            self.assertGreater(after_recall.count(text), before_recall.count(text), text)

    def issues(self, agent: Agent) -> dict[str, str | None]:
        """Returns the next step of each issue."""
        listed = json.loads(agent.project.ckpt("list", "--json"))
        return {issue["issue"]: issue["next"] for issue in listed}
