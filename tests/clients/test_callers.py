"""Whose event, or whose save, it is."""

from __future__ import annotations

import json

from agents import Agent, Claude, Copilot, CopilotOnClaudesHooks, OpenCode
from case import Case, in_each, restores
from model import Call, Say


def issues(agent: Agent) -> list[dict]:
    return json.loads(agent.project.ckpt("list", "--json"))


class Callers(Case):
    @in_each(CopilotOnClaudesHooks)
    def test_doctor_credits_the_client_that_ran_the_hook(self, agent: Agent) -> None:
        agent.turn("Port the importer", agent.write("importer.py"), Say("Ported."))
        agent.turn("Go on", *agent.compaction(), Say("Done."), resume=True)

        checks = json.loads(agent.project.ckpt("doctor", "--json"))["checks"]
        history = {c["name"]: c["detail"] for c in checks if "last restore" in c["detail"]}
        self.assertEqual(history["claude"], "last save: never; last restore: never")
        self.assertNotIn("never", history["copilot"])
        self.assertEqual([c for c in checks if c["name"] == "copilot" and c["fix"]], [])

    @in_each(Claude)
    def test_a_client_started_from_anothers_shell_keeps_its_own_replies(self, agent: Agent) -> None:
        agent.env |= {"COPILOT_CLI": "1", "COPILOT_PROJECT_DIR": str(agent.project.repo)}
        agent.turn("Port the importer", agent.write("importer.py"), Say("Ported."))
        agent.turn("Go on", *agent.compaction(), Say("Done."), resume=True)
        self.assertIn("- importer.py", "\n".join(restores(agent.model.seen())))

    @in_each(Copilot, OpenCode)
    def test_a_subagent_saves_to_its_parents_issue(self, agent: Agent) -> None:
        task = {"name": "helper", "description": "Look", "prompt": "Find the slow query"}
        task |= {"agent_type": "general-purpose", "subagent_type": "general"}
        subagent = [agent.save("### Key context\n- The join lacks an index"), Say("Found.")]
        save = agent.save("### Next steps\n- Add the index")
        agent.turn("Speed up the report", Call("task", task), *subagent, save, Say("Done."))

        [issue] = issues(agent)
        recalled = agent.project.ckpt("recall", issue["issue"])
        self.assert_holds(recalled, ["The join lacks an index", "Add the index"])
        self.assertNotIn("Find the slow query", recalled)

    @in_each(Copilot, OpenCode)
    def test_the_last_reply_of_a_session_is_kept(self, agent: Agent) -> None:
        agent.turn("Port the importer", agent.write("importer.py"), Say("It reads CSV now."))
        [issue] = issues(agent)
        recalled = agent.project.ckpt("recall", issue["issue"])
        self.assert_holds(recalled, ["- Port the importer\n", "importer.py", "It reads CSV now."])
        self.assertEqual(list(agent.project.repo.glob(".git/ckpt-issue/hooks.log")), [])

    @in_each(OpenCode)
    def test_a_skills_text_is_not_taken_for_the_users(self, agent: Agent) -> None:
        agent.turn("Port the importer", agent.write("importer.py"), Say("Ported."))
        agent.arguments = lambda prompt, _: ["run", "--continue", "--command", "checkpoint", prompt]
        agent.turn("test it", Say("Saved."))
        self.assertIn("Write notes for a reader", agent.model.seen())
        [issue] = issues(agent)
        recalled = agent.project.ckpt("recall", issue["issue"])
        self.assertIn("Latest request (automatic):\n- Port the importer\n", recalled)
