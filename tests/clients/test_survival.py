"""The survival benchmark: how many planted facts reach the model after compactions.

Prints one table row for each client and number of compactions.
"""

from __future__ import annotations

import subprocess

from agents import (
    Agent,
    Claude,
    Codex,
    Copilot,
    CopilotOnBothHooks,
    CopilotOnClaudesHooks,
    Gemini,
    OpenCode,
)
from case import Case, injections, restores
from facts import CONSTRAINTS, GOAL, REPLY, UNWRITTEN, WRITTEN, first_turn, found
from model import Aftermath, Say
from project import tool

COMPACTIONS = 5
WITHOUT_HOOKS: dict[str, list[Aftermath]] = {}
"""By client, as it is the same whichever hooks are left out."""
COUNT_TOKENS = """
const text = require("fs").readFileSync(0, "utf8");
console.log(String(require("js-tiktoken").getEncoding("o200k_base").encode(text).length));
"""


def tokens(text: str) -> int:
    return int(subprocess.check_output([tool("node"), "-e", COUNT_TOKENS], input=text, text=True))


def score(text: str) -> str:
    return f"{len(found(WRITTEN, text))}/{len(WRITTEN)} and {len(found(UNWRITTEN, text))}/{len(UNWRITTEN)}"


class Survival(Case):
    def requests_after_compactions(self, kind: type[Agent], *, with_hooks: bool) -> list[Aftermath]:
        agent = self.start(kind)
        if with_hooks:
            agent.install()
        first_turn(agent, with_notes=True)
        # Gemini CLI never drops the turn that is under way, so each compaction gets its own.
        for prompt in ["; ".join(CONSTRAINTS), *["Go on"] * (COMPACTIONS - 1)]:
            agent.turn(prompt, *agent.compaction(), Say(REPLY), resume=True)
        self.assertEqual(len(agent.model.compactions), COMPACTIONS)
        return [agent.model.seen_after_compaction(number) for number in range(COMPACTIONS)]

    def measure(self, kind: type[Agent], kept: list[list[str]]) -> None:
        """`kept` has, for each compaction, the facts that the client shows it has kept."""
        if kind.name not in WITHOUT_HOOKS:
            WITHOUT_HOOKS[kind.name] = self.requests_after_compactions(kind, with_hooks=False)
        bare = WITHOUT_HOOKS[kind.name]
        hooked = self.requests_after_compactions(kind, with_hooks=True)
        for count, (before, after, known) in enumerate(zip(bare, hooked, kept, strict=True), 1):
            cost = tokens("\n".join(injections(after.after_a_tool)))
            if count in (1, COMPACTIONS):
                scores = map(score, (before.after_a_tool, after.at_once, after.after_a_tool))
                print(f"\n| {kind.__name__} | {count} | {' | '.join(scores)} | {cost} |")
            with self.subTest(compaction=count):
                self.assert_holds("\n".join(restores(after.at_once)), WRITTEN)
                self.assert_holds(after.after_a_tool, WRITTEN + UNWRITTEN)
                # What else the client happens to keep earns the hooks nothing.
                restored = "\n".join(restores(after.after_a_tool))
                self.assert_holds(restored, [fact for fact in UNWRITTEN if fact not in known])
                self.assertEqual(found(known, restored), [], restored)
                self.assertLessEqual(cost, 2_000)
        self.assertEqual(
            found(WRITTEN, bare[-1].after_a_tool),
            [],
            "the compactions lost nothing, so they prove nothing",
        )

    def test_claude(self) -> None:
        self.measure(Claude, kept=[[]] * COMPACTIONS)

    def test_codex(self) -> None:
        self.measure(Codex, kept=[GOAL + CONSTRAINTS] * COMPACTIONS)

    def test_gemini(self) -> None:
        self.measure(Gemini, kept=[CONSTRAINTS, *[[]] * (COMPACTIONS - 1)])

    def test_copilot(self) -> None:
        self.measure(Copilot, kept=[[]] * COMPACTIONS)

    def test_copilot_on_claudes_hooks(self) -> None:
        self.measure(CopilotOnClaudesHooks, kept=[[]] * COMPACTIONS)

    def test_copilot_on_both_hooks(self) -> None:
        self.measure(CopilotOnBothHooks, kept=[[]] * COMPACTIONS)

    def test_opencode(self) -> None:
        self.measure(OpenCode, kept=[[]] * COMPACTIONS)
