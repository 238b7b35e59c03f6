"""Finds what an agent needed after each compaction, from what it did before and after."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from steps import STEPS, Record, Step, folder_of, is_compaction, summary_of
from transcripts import Transcript

HORIZON = 30
"""How many tool calls after a compaction count as what the agent needed."""
MIN_CALLS = 10
"""With fewer tool calls on either side, a compaction shows too little to score."""
REDIRECTION = re.compile(r"\s\d?>&?\s?\S+")
SIMPLE = re.compile(r"""[\w./-]+( ([^\s'"$()]+|"[^"]*"|'[^']*'))+""")
LOOKING = re.compile(
    r"(cd|ls|cat|nl|head|tail|grep|rg|find|echo|printf|pwd|wc|sed|awk|sort|uniq|cut|tr|jq|xargs|"
    r"tee|true|sleep|which|mkdir|rm|cp|mv|test|git|for|do|if|then|while)\b"
)


@dataclass(frozen=True)
class Case:
    """One compaction."""

    client: str
    session: str
    root: str
    """The project's folder, on the machine where the session ran."""
    before: list[Record]
    boundary: list[Record]
    """The client's records of the compaction."""
    summary: str
    paths: set[str]
    """The files that the agent had read or edited, relative to the root."""
    facts: dict[str, set[str]]
    """By measure, the texts that should be in the context."""


def plain(text: str) -> str:
    """Drops what differs between two quotations of one text: case, spacing, quotes, emphasis."""
    return " ".join(re.sub(r"[`*\"'\\]", "", text).lower().split())


def commands(steps: list[Step]) -> set[str]:
    """The programs run to build, test or check, without pipes and redirections."""
    lines = (REDIRECTION.sub("", step.command) for step in steps if "\n" not in step.command)
    parts = (part.strip() for line in lines for part in re.split(r" &&? | \|\|? |; ", line))
    return {part for part in parts if SIMPLE.fullmatch(part) and not LOOKING.match(part)}


def openings(texts: list[str]) -> set[str]:
    """The first twelve words of each text that has six or more."""
    return {" ".join(words[:12]) for text in texts if len(words := plain(text).split()) >= 6}


def inside(root: str, paths: set[str]) -> set[str]:
    relative = (path.removeprefix(root + "/") for path in paths)
    return {path for path in relative if not path.startswith(("/", ".."))}


def shortest_name(path: str, known: set[str]) -> str:
    """The file's name, with as many folders as tell it from the session's other files."""
    parts = PurePosixPath(path).parts
    tails = ("/".join(parts[-length:]) for length in range(1, len(parts)))
    for tail in tails:
        if sum(f"/{other}".endswith(f"/{tail}") for other in known) == 1:
            return tail
    return path


def touched(root: str, steps: list[Step]) -> set[str]:
    return inside(root, {path for step in steps for path in (*step.read, *step.edited)})


def facts(root: str, past: list[Step], future: list[Step]) -> dict[str, set[str]]:
    known = touched(root, past)
    revisited = known & touched(root, future)
    edited = inside(root, {path for step in past for path in step.edited})
    return {
        "files it went back to": {shortest_name(path, known) for path in revisited},
        "commands it ran again": commands(past) & commands(future),
        "files it had edited": {shortest_name(path, known) for path in edited},
        "the user's requests": openings([step.typed for step in past]),
        "the user's corrections": openings([step.correction for step in past]),
    }


def cases(transcript: Transcript) -> Iterator[Case]:
    """Yields each compaction that has enough tool calls on both sides, in a known folder."""
    records, steps = transcript.records, STEPS[transcript.client]
    ends = [n for n, record in enumerate(records) if is_compaction(record)]
    for at, until in zip(ends, [*ends[1:], len(records)], strict=False):
        cut = at - 1 if at and records[at - 1].get("subtype") == "compact_boundary" else at
        past = list(steps(records[:cut]))
        future = [step for step in steps(records[at:until]) if not step.typed][:HORIZON]
        folders = [folder for record in records[:cut] if (folder := folder_of(record))]
        if min(sum(not step.typed for step in past), len(future)) < MIN_CALLS or not folders:
            continue
        # Claude Code's records follow the agent into subfolders.
        root = folders[0] if transcript.client == "codex" else min(folders, key=len)
        yield Case(
            client=transcript.client,
            session=transcript.session,
            root=root,
            before=records[:cut],
            boundary=records[cut : at + 1],
            summary=summary_of(records[at]),
            paths=touched(root, past),
            facts=facts(root, past, future),
        )
