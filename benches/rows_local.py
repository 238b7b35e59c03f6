"""The local tracker against git itself, and against other local trackers."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from pathlib import Path

import tools
from project import SMALL, Project
from report import Row, at_most, faster
from timing import interleave, require

SAVE_FLOOR = "only starting, `git status` and a durable write"


def small(scratch: Path) -> Iterator[Row]:
    project = Project(scratch)
    issue = project.start_issue()
    save, least, floor = interleave(
        200, lambda: project.local_save(issue), lambda: _save_floor(project), project.git_floor
    )
    yield at_most(1.1, f"local save, {SMALL} files", "the git floor", save, floor)
    yield at_most(None, SAVE_FLOOR, "the git floor", least, floor)


def large(scratch: Path) -> Iterator[Row]:
    project = Project(scratch, files=50_000)
    issue = project.start_issue()
    samples = interleave(40, lambda: project.local_save(issue), project.git_floor)
    yield at_most(1.2, "local save, 50,000 files", "the git floor", *samples)


def backlog(scratch: Path) -> Iterator[Row]:
    theirs, program = Project(scratch), tools.backlog()
    theirs.env["PATH"] += os.pathsep + str(Path(tools.node()).parent)
    theirs.run(program, "init", "service", "--defaults", "--integration-mode", "none")
    theirs.run(program, "task", "create", "Rotate refresh tokens")
    add, show = (
        [program, "task", "edit", "1", "--append-notes"],
        [program, "task", "view", "1", "--plain"],
    )
    yield from _against_peer(
        scratch, theirs, ("backlog task edit", add), ("backlog task view", show), targets=(10, 10)
    )


def beads(scratch: Path) -> Iterator[Row]:
    theirs, program = Project(scratch), tools.br()
    theirs.run(program, "init")
    task = theirs.run(program, "create", "Rotate refresh tokens", "--silent").output.strip()
    add, show = [program, "comments", "add", task], [program, "show", task]
    yield from _against_peer(
        scratch,
        theirs,
        ("br comments add", add),
        ("br show", show),
        targets=(8, 5),
        with_floor=True,
    )


def _against_peer(
    scratch: Path,
    theirs: Project,
    add: tuple[str, list[str]],
    show: tuple[str, list[str]],
    targets: tuple[float, float],
    with_floor: bool = False,
) -> Iterator[Row]:
    ours = Project(scratch)
    issue = ours.start_issue()
    notes: list[str] = []

    def add_note() -> float:
        notes.append(theirs.next_note())
        return theirs.run(*add[1], theirs.note).seconds

    def show_task() -> float:
        ran = theirs.run(*show[1])
        require(
            all(note in ran.output for note in notes), f"`{show[0]}` lacks a note:\n{ran.output}"
        )
        return ran.seconds

    save, least, peer = interleave(
        20, lambda: ours.local_save(issue), lambda: _save_floor(ours), add_note
    )
    yield faster(targets[0], "local save", f"`{add[0]}`", save, peer)
    if with_floor:
        yield faster(None, SAVE_FLOOR, f"`{add[0]}`", least, peer)
    recall, peer = interleave(20, lambda: ours.recall(issue), show_task)
    yield faster(targets[1], "local recall", f"`{show[0]}`", recall, peer)


def _save_floor(project: Project) -> float:
    """What a save cannot do without."""
    start, status = project.ckpt("--version"), project.git("status", "--short")
    return start.seconds + status.seconds + _durable_write(project.home, project.note.encode())


def _durable_write(folder: Path, text: bytes) -> float:
    """The least that makes a new file whole and safe: flush it, rename it, flush its folder."""
    start = time.perf_counter()
    with (folder / "stage").open("wb", buffering=0) as file:
        file.write(text)
        os.fsync(file.fileno())
    (folder / "stage").rename(folder / f"{start}.md")
    descriptor = os.open(folder, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
    return time.perf_counter() - start
