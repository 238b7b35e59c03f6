"""The snapshot of a handoff against `git status`, and a search against `rg`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import tools
from history import chain
from project import Project
from report import Row, at_most
from timing import interleave, require

FILES = 50_000
CHANGED = 10
CHECKPOINTS = 10_000


def snapshot(scratch: Path) -> Iterator[Row]:
    """On the local tracker nothing is pushed, so the snapshot is all that `--no-code` leaves out."""
    project = Project(scratch, FILES)
    issue = project.start_issue()
    # The project has four changes already.
    edited = [project.root / f"src/part{n}/file{n * 100}.py" for n in range(1, CHANGED - 3)]

    def edit() -> None:
        for path in edited:
            path.write_text(f"NOTE = '{project.next_note()}'\n")

    def handoff(*flags: str) -> float:
        edit()
        ran = project.ckpt("handoff", "--json", "--issue", issue, project.note, *flags)
        code = json.loads(ran.output)["code"]
        require(code is None if flags else code["files"] == CHANGED, f"it sent {code}")
        return ran.seconds

    def status() -> float:
        ran = project.git("status", "--short")
        require(len(ran.output.splitlines()) == CHANGED, f"git printed {ran.output}")
        return ran.seconds

    edit()
    project.git("add", str(edited[0]))
    whole, bare, git = interleave(30, handoff, lambda: handoff("--no-code"), status)
    alone = [with_code - without for with_code, without in zip(whole, bare, strict=True)]
    work = f"a handoff's snapshot, {FILES:,} files, {CHANGED} changed"
    yield at_most(2, work, "`git status`", alone, git)


def stock(project: Project, issues: int) -> None:
    """Fills the store. Every checkpoint has a next step of its own, and every fifth a new decision."""
    first = project.start_issue()
    (file,) = project.checkpoints(first)
    checkpoint, about = file.read_text(), (file.parent / "issue.md").read_text()
    length = CHECKPOINTS // issues
    for number in range(issues):
        folder = file.parent.with_name(f"ck-{number:08}")
        folder.mkdir()
        state = about if number < 20 else about.replace("state: open", "state: closed")
        (folder / "issue.md").write_text(state.replace(first, folder.name))
        start = datetime.now(UTC) - timedelta(minutes=(number + 1) * (length + 60))
        for step, text in enumerate(chain(checkpoint.replace(first, folder.name), length)):
            time = start + timedelta(minutes=step)
            recent = range(max(0, step // 5 - 9), step // 5 + 1)
            decisions = "".join(f"- Use topic{number}x{n}: it is simpler\n" for n in recent)
            text = text.replace("### Decisions\n", f"### Decisions\n{decisions}")
            text = text.replace(project.note, f"Implement step {step} of task {number}")
            text = re.sub(r"(?<=\*\*Time:\*\* ).*", f"{time:%Y-%m-%dT%H:%M:%S}+00:00", text)
            (folder / f"{time:%Y%m%dT%H%M%S}.000Z-{step:06}-owner.md").write_text(text)


def search(scratch: Path) -> Iterator[Row]:
    issues = 500
    project = Project(scratch)
    stock(project, issues)

    def row(limit: float | None, word: str, hits: int, where: str) -> Row:
        def ours() -> float:
            ran = project.ckpt("search", word)
            require(len(ran.output.splitlines()) == hits, f"the search printed {ran.output}")
            return ran.seconds

        def theirs() -> float:
            ran = project.run(tools.rg(), "--ignore-case", word, str(project.store / "issues"))
            require(word in ran.output.lower(), "rg found nothing")
            return ran.seconds

        work = f"search of {CHECKPOINTS:,} checkpoints in {issues} issues, {where}"
        return at_most(limit, work, "`rg`", *interleave(20, ours, theirs))

    yield row(3, "topic7x1", 1, "a word in one issue")
    yield row(3, "middleware", issues + 1, "a word in every checkpoint")
