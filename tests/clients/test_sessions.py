"""What holds in every client: crashes, resumes, reminders and shared work trees."""

from __future__ import annotations

import re
from dataclasses import replace

from agents import EVERY_CLIENT, Agent, CopilotOnBothHooks, CopilotOnClaudesHooks
from case import Case, in_each, injections, restores
from facts import CONSTRAINTS, UNWRITTEN, first_turn
from model import Say


class Sessions(Case):
    @in_each(*EVERY_CLIENT, CopilotOnClaudesHooks, CopilotOnBothHooks)
    def test_a_new_session_gets_the_work_of_a_killed_one(self, agent: Agent) -> None:
        first_turn(agent, with_notes=False)
        with agent.mid_turn("Carry on with the refunds", resume=True):
            pass

        with agent.mid_turn("Where were we?"):
            [pointer] = injections(agent.model.seen())
        self.assertLessEqual(len(pointer.splitlines()), 3, pointer)
        command = re.search(r"ckpt-issue recall [\w-]+", pointer)
        assert command, pointer
        agent.turn("Where were we?", agent.shell(command[0]), Say("I see."))

        finished = [fact for fact in UNWRITTEN if fact not in CONSTRAINTS]
        self.assert_holds(agent.model.seen(), finished)

    @in_each(*EVERY_CLIENT)
    def test_two_agents_in_one_work_tree_keep_their_own_notes(self, agent: Agent) -> None:
        other = self.start(type(agent), agent.project)
        with other.mid_turn(
            "Fix the search index", other.save("### Next steps\n- Rebuild the index")
        ):
            # The clients share a home folder, and Codex reads its model's address from there.
            agent.configure()
            save = agent.save("### Next steps\n- Round the invoice totals")
            agent.turn("Fix the invoices", save, Say("Saved."))
            agent.turn("Go on", *agent.compaction(), Say("Done."), resume=True)

        restored = "\n".join(restores(agent.model.seen_after_compaction().at_once))
        self.assertIn("Round the invoice totals", restored)
        self.assertNotIn("Rebuild the index", restored)
        listed = agent.project.ckpt("list")
        self.assert_holds(listed, ["Rebuild the index", "Round the invoice totals"])

    @in_each(*EVERY_CLIENT)
    def test_a_grown_context_gets_one_reminder_and_a_resume_repeats_nothing(
        self, agent: Agent
    ) -> None:
        # Claude Code writes its transcript a moment after each step.
        steps = [replace(agent.shell(f"sleep 0.2; echo {n}"), tokens=70_000) for n in range(3)]
        agent.turn(
            "Tidy the parser",
            *steps,
            agent.save("### Next steps\n- Split lexer.py"),
            Say("Done."),
        )
        [reminder] = injections(agent.model.seen())
        self.assertIn("checkpoint", reminder)
        self.assertEqual(len(reminder.splitlines()), 1)

        agent.turn("Go on", Say("Done."), resume=True)
        self.assertEqual(injections(agent.model.seen()), [reminder])

    @in_each(*EVERY_CLIENT)
    def test_hooks_at_both_scopes_restore_once(self, agent: Agent) -> None:
        agent.install("--scope", "user")
        # A client may run two identical commands once, which would hide the second.
        for settings in agent.project.home.glob(f".{agent.name}/*.json"):
            settings.write_text(
                settings.read_text().replace(f" hook {agent.name}", f"  hook {agent.name}")
            )
        agent.turn("Port the importer", agent.write("importer.py"), Say("Ported."))
        agent.turn("Go on", *agent.compaction(), Say("Done."), resume=True)

        restored = "\n".join(restores(agent.model.seen_after_compaction().after_a_tool))
        for once in ("No notes were written", "- importer.py"):
            self.assertEqual(restored.count(once), 1, restored)
