"""Counts the facts that are in the context after a compaction, and renders the totals."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from hooks import Output
from truth import Case, plain

SIDES = SUMMARY, HOOKS, ALONE = "the summary alone", "with hooks", "recall alone"
CLIENTS = {"claude": "Claude Code", "codex": "Codex"}


def misses(case: Case, output: Output) -> Iterator[tuple[str, str, str]]:
    """Yields the side, the measure and the fact, for each fact that a side lacks."""
    contexts = {
        SUMMARY: plain(case.summary),
        HOOKS: plain(f"{case.summary} {output.restore}"),
        ALONE: plain(output.recall),
    }
    for side, context in contexts.items():
        for measure, facts in case.facts.items():
            yield from ((side, measure, f) for f in sorted(facts) if plain(f) not in context)


def repeats(summary: str, restore: str) -> list[bool]:
    """For each item of the restore, whether the summary had it already."""
    known = plain(summary)
    items = (plain(line[2:]).split()[:8] for line in restore.splitlines() if line.startswith("- "))
    return [" ".join(words).rsplit("/", 1)[-1] in known for words in items]


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


@dataclass
class Score:
    """The totals for one client."""

    compactions: int = 0
    facts: Counter[str] = field(default_factory=Counter)
    missed: Counter[tuple[str, str]] = field(default_factory=Counter)
    sizes: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    repeated: list[bool] = field(default_factory=list)

    def add(self, case: Case, output: Output) -> None:
        self.compactions += 1
        self.facts.update({measure: len(facts) for measure, facts in case.facts.items()})
        self.missed.update((side, measure) for side, measure, _ in misses(case, output))
        for side, text in zip(SIDES, (case.summary, output.restore, output.recall), strict=True):
            self.sizes[side].append(len(text))
        self.repeated += repeats(case.summary, output.restore)

    def rows(self, client: str) -> Iterator[str]:
        title = f"*{CLIENTS[client]}, {self.compactions} compaction{'s' * (self.compactions != 1)}*"
        yield row(title, "*the user's messages*" if client == "codex" else "", "", "")
        for measure, count in (+self.facts).items():
            shares = ((count - self.missed[side, measure]) / count for side in SIDES)
            yield row(f"{measure} ({count:,})", *(f"{share:.0%}" for share in shares))
        medians = (statistics.median(self.sizes[side]) for side in SIDES)
        yield row("median characters", *(f"{median:,.0f}" for median in medians))
        if self.repeated:
            share = f"{statistics.mean(self.repeated):.0%}"
            yield row(f"added items that the summary had ({len(self.repeated):,})", "", share, "")


def table(scores: dict[str, Score]) -> str:
    rows = (line for client in sorted(scores) for line in scores[client].rows(client))
    return "\n".join([row("", *SIDES), "|---|--:|--:|--:|", *rows])
