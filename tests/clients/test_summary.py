"""A summary that keeps some facts: those are not repeated, and the others arrive."""

from __future__ import annotations

from agents import Agent, Claude, Codex, Copilot, CopilotOnBothHooks, Gemini, OpenCode
from case import Case, injections, restores
from facts import (
    COMMAND,
    CONSTRAINTS,
    ERROR,
    FILES,
    GOAL,
    REPLY,
    TODOS,
    UNWRITTEN,
    WRITTEN,
    first_turn,
    found,
)
from model import Say

IN_SUMMARY = [*GOAL, *TODOS[:2], *FILES[:2], COMMAND, ERROR]
SUMMARY = f"""\
1. The user asked: "{"; ".join(GOAL)}".
2. Files: `{FILES[0]}` and **{FILES[1]}** were written.
3. Errors: `{COMMAND}` fails, because {ERROR}.
4. Pending tasks:
   - {TODOS[0]}
   - {TODOS[1]}"""
PROMPT = "; ".join(CONSTRAINTS)
CORRECTION = "Leave the fixtures alone, as the auditors need them"


class PartialSummary(Case):
    def at_work(self, agent: Agent, summary: str = SUMMARY) -> None:
        agent.install()
        agent.summarise_as(summary)
        first_turn(agent, with_notes=True)

    def assert_restores_all_but(self, agent: Agent, kept: list[str], facts: list[str]) -> None:
        self.assertEqual(len(agent.model.compactions), 1)
        seen = agent.model.seen_after_compaction()
        self.assert_holds("\n".join(restores(seen.at_once)), WRITTEN)
        self.assert_holds(seen.after_a_tool, WRITTEN + facts)
        lost = [fact for fact in facts if fact not in kept]
        for request in (seen.at_once, seen.after_a_tool):
            injected = "\n".join(injections(request))
            self.assertEqual(found(kept, injected), [], injected)
        restored = "\n".join(restores(seen.after_a_tool))
        self.assertEqual([restored.count(fact) for fact in lost], [1] * len(lost), restored)

    def test_claude_restores_a_correction_and_gives_a_receipt(self) -> None:
        claude = self.start(Claude)
        self.at_work(claude)
        script = [claude.shell("rm -r fixtures"), *claude.compaction(), Say(REPLY)]
        events = claude.hosted_turn(PROMPT, *script, refusal=CORRECTION)

        self.assertNotIn(CORRECTION, claude.model.seen_after_compaction().at_once)
        self.assert_restores_all_but(claude, IN_SUMMARY, [*UNWRITTEN, CORRECTION])
        [receipt] = [
            event["content"] for event in events if event.get("subtype") == "informational"
        ]
        self.assertIn(
            "ckpt-issue: the summary lost 1 request, 1 correction, 3 todo items, 2 files and 1 reply; "
            "restored",
            receipt,
        )

    def test_claude_restores_after_a_call_that_fails(self) -> None:
        claude = self.start(Claude)
        self.at_work(claude)
        claude.turn(PROMPT, *claude.compaction(then="false"), Say(REPLY), resume=True)
        self.assertIn("Exit code 1", claude.model.seen())
        self.assert_restores_all_but(claude, IN_SUMMARY, UNWRITTEN)

    def test_codex_repeats_neither_its_summary_nor_the_users_messages(self) -> None:
        codex = self.start(Codex)
        # Without the goal, so that only the user's own message can have kept it.
        self.at_work(codex, SUMMARY.partition("\n")[2])
        codex.turn(PROMPT, *codex.compaction(), Say(REPLY), resume=True)
        self.assert_restores_all_but(codex, IN_SUMMARY + CONSTRAINTS, UNWRITTEN)

    def test_gemini_repeats_neither_its_summary_nor_the_newest_turn(self) -> None:
        gemini = self.start(Gemini)
        self.at_work(gemini)
        gemini.turn(PROMPT, *gemini.compaction(), Say(REPLY), resume=True)
        self.assert_restores_all_but(gemini, IN_SUMMARY + CONSTRAINTS, UNWRITTEN)

    def test_copilot_and_opencode_do_not_repeat_their_summaries(self) -> None:
        for kind in (Copilot, CopilotOnBothHooks, OpenCode):
            with self.subTest(kind.__name__):
                agent = self.start(kind)
                self.at_work(agent)
                shown = agent.turn(PROMPT, *agent.compaction(), Say(REPLY), resume=True)
                self.assert_restores_all_but(agent, IN_SUMMARY, UNWRITTEN)
                # OpenCode has notices only in its interactive mode.
                if isinstance(agent, Copilot):
                    self.assertEqual(shown.count("ckpt-issue: the summary lost"), 1, shown)
                restored = "\n".join(restores(agent.model.seen()))
                self.assertEqual(restored.count(WRITTEN[1]), 1, restored)
