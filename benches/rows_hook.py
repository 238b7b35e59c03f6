"""The hook at the end of a turn, on transcripts small and large."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import tools
from project import SESSION, Project
from report import Row, at_most, faster
from timing import interleave, require
from transcript import Transcript

MB = 1_000_000
MEMORY_LIMIT = 64 * MB


class Conversation:
    def __init__(self, scratch: Path, size: int) -> None:
        self.project = Project(scratch)
        self.transcript = Transcript(
            self.project.home / "transcript.jsonl", self.project.root, size
        )

    def end_turn(self, *wrapper: str, program: str = "") -> float:
        event = {
            "hook_event_name": "Stop",
            "session_id": SESSION,
            "cwd": str(self.project.root),
            "transcript_path": str(self.transcript.path),
        }
        ran = self.project.run(
            *wrapper, program or tools.ckpt_issue(), "hook", "claude", stdin=json.dumps(event)
        )
        # A hook exits 0 whatever happens, so only its silence and its trace show that it worked.
        require(not ran.output, f"the hook said: {ran.output}")
        stored = (path.read_text() for path in self.project.store.rglob("*.json"))
        require(
            any(self.transcript.request in text for text in stored),
            "the trace lacks the last request",
        )
        return ran.seconds

    def first_read(self, *wrapper: str) -> float:
        shutil.rmtree(self.project.store, ignore_errors=True)
        return self.end_turn(*wrapper)

    def next_turn(self) -> float:
        self.transcript.add_turn()
        return self.end_turn()

    def jq(self) -> float:
        program = str(tools.ROOT / "benches/trace.jq")
        ran = self.project.run(
            tools.jq(), "--compact-output", "--from-file", program, str(self.transcript.path)
        )
        require(self.transcript.request in ran.output, "jq missed the last request")
        return ran.seconds

    def peak_memory(self) -> int:
        """A process inherits its parent's peak, so a parent smaller than Python must ask."""
        kibibytes = self.project.home / "peak"
        self.first_read(tools.gnu_time(), "--format=%M", f"--output={kibibytes}")
        return int(kibibytes.read_text()) * 1024


def end_of_turn(scratch: Path) -> Iterator[Row]:
    talk = Conversation(scratch, MB)
    talk.project.start_issue()
    other = tools.built_by_cargo()
    idle, by_cargo, start, busy, floor = interleave(
        200,
        talk.end_turn,
        lambda: talk.end_turn(program=other),
        lambda: talk.project.ckpt("--version").seconds,
        talk.next_turn,
        talk.project.git_floor,
    )
    yield at_most(0.4, "end-of-turn hook, nothing new", "the git floor", idle, floor)
    yield at_most(None, "the same, built by `cargo install`", "the git floor", by_cargo, floor)
    yield at_most(None, "only starting", "the git floor", start, floor)
    yield at_most(None, "end-of-turn hook, one new turn", "the git floor", busy, floor)


def long_transcript(scratch: Path) -> Iterator[Row]:
    long, short = Conversation(scratch, 200 * MB), Conversation(scratch, MB)
    yield faster(
        10, "first read of a 200 MB transcript", "`jq`", *interleave(5, long.first_read, long.jq)
    )
    peak = long.peak_memory()
    yield Row(
        "that read's peak memory",
        "",
        f"{peak / MB:.1f} MB",
        "",
        "",
        "under 64 MB",
        peak < MEMORY_LIMIT,
    )
    samples = interleave(100, long.next_turn, short.next_turn)
    yield at_most(1.2, "the next hook on that transcript", "the same on 1 MB", *samples)
