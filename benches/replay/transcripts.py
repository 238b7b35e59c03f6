"""Finds the transcripts in a folder, and counts what it passes over."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from steps import STEPS, Record, folder_of, is_compaction, summary_of

OTHER, SUBAGENT = "other files", "subagents' files"
UNREADABLE, DAMAGED = "unreadable files", "damaged lines"


@dataclass(frozen=True)
class Transcript:
    client: str
    session: str
    records: list[Record]


def parse(line: bytes) -> Record | None:
    try:
        record = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def identify(records: list[Record]) -> tuple[str, str] | None:
    """Returns the client and the session's id, if these are a known client's records."""
    for record in records:
        match record:
            case {"type": "session_meta", "payload": {"id": str(session)}}:
                return "codex", session
            case {"type": "user" | "assistant", "message": dict(), "sessionId": str(session)}:
                return "claude", session
    return None


def is_sound(client: str, record: Record) -> bool:
    """Whether each field that the benchmark reads has the expected type."""
    try:
        texts = [folder_of(record), summary_of(record) if is_compaction(record) else ""]
        for step in STEPS[client]([record]):
            texts += [*step.read, *step.edited, step.command]
    except (AttributeError, KeyError, TypeError):
        return False
    return all(isinstance(text, str) for text in texts)


def load(path: Path, skipped: Counter[str]) -> Transcript | None:
    try:
        with path.open("rb") as file:
            lines = [parse(line) for line in file if line.strip()]
    except OSError:
        skipped[UNREADABLE] += 1
        return None
    records = [record for record in lines if record is not None]
    own = [record for record in records if not record.get("isSidechain")]
    if not (found := identify(own)):
        skipped[SUBAGENT if identify(records) else OTHER] += 1
        return None
    client, session = found
    sound = [record for record in own if is_sound(client, record)]
    skipped[DAMAGED] += len(lines) - len(records) + len(own) - len(sound)
    # The id becomes an argument, and part of a file's name.
    return Transcript(
        client, session if re.fullmatch(r"\w[\w-]{0,63}", session) else "unnamed", sound
    )


def find(folder: Path, skipped: Counter[str]) -> Iterator[Transcript]:
    """Yields the transcripts at any depth, and adds the rest to `skipped`."""
    for path in sorted(folder.rglob("*")):
        if path.is_dir():
            continue
        if path.suffix != ".jsonl" or not path.is_file():
            skipped[OTHER] += 1
        elif transcript := load(path, skipped):
            yield transcript
