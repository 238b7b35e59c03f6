"""GitHub, as a loopback server that takes 100 ms for each reply."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import tools
from forge import DELAY_MS, Forge
from history import chain
from project import Project
from report import Row, at_most
from timing import Side, interleave, require

SCRIPT = str(tools.ROOT / "benches/gh_save.sh")
QUIET_GH = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false", "DO_NOT_TRACK": "1"}
FEW = 20
MANY = 2_000
QUEUED = 1_000


def save(scratch: Path) -> Iterator[Row]:
    with Forge() as forge:
        project, began = Project(scratch), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        forge.connect(project)
        project.env |= QUIET_GH | {"GH_TOKEN": project.env["CKPT_ISSUE_TOKEN"]}
        project.env["PATH"] = os.pathsep.join(
            [project.env["PATH"], str(Path(tools.gh()).parent), os.defpath]
        )
        ours = int(project.start_issue())
        theirs = forge.control("add_issue", title="Saved by a script", labels=["in-progress"])
        forge.control("add_comment", issue=theirs, body=forge.newest_comment(ours))

        def script() -> float:
            notes = (project.next_note(), "Login endpoint and user model")
            return project.run("/bin/sh", SCRIPT, str(theirs), began, *notes).seconds

        def posted(side: Side, issue: int) -> float:
            seconds, comment = side(), forge.newest_comment(issue)
            facts = (project.note, "?? notes.txt", "grace period", "Saved by a script")
            require(
                all(fact in comment for fact in facts),
                f"the new comment lacks something:\n{comment}",
            )
            return seconds

        samples = interleave(
            15, partial(posted, project.save, ours), partial(posted, script, theirs)
        )
    yield at_most(0.5, f"save to GitHub, {DELAY_MS} ms a reply", "a script with `gh api`", *samples)


def first_recall(scratch: Path) -> Iterator[Row]:
    with Forge() as forge:
        project = Project(scratch)
        forge.connect(project)
        checkpoint = forge.newest_comment(int(project.start_issue()))
        trips: dict[int, list[int]] = {MANY: [], FEW: []}

        def side(count: int) -> Side:
            issue, answer = (
                forge.control("add_issue", title="A long life"),
                f"Answer number {count}",
            )
            comments = [("owner", text) for text in chain(checkpoint, count - 1)] + [
                ("teammate", answer)
            ]
            forge.control_all(
                [{"op": "add_comment", "issue": issue, "author": a, "body": b} for a, b in comments]
            )

            def recall() -> float:
                shutil.rmtree(project.store)
                mark, ran = forge.control("mark"), project.ckpt("recall", str(issue))
                trips[count].append(forge.control("round_trips", since=mark))
                facts = (f"ckpt_{count - 2:08x}", answer, "from the tracker")
                require(
                    all(fact in ran.output for fact in facts),
                    f"the recall lacks something:\n{ran.output}",
                )
                return ran.seconds

            return recall

        samples = interleave(9, side(MANY), side(FEW))
    work, against = f"first recall of {MANY:,} comments", f"the same with {FEW}"
    many, few = max(trips[MANY]), min(trips[FEW])
    counts = (f"{many} round trips", f"{few} round trips", f"{many - few} more, at worst")
    yield Row(work, against, *counts, "at most 2 more", many - few <= 2)
    yield at_most(None, "that recall's time", against, *samples)


def sync(scratch: Path) -> Iterator[Row]:
    with Forge() as forge:
        project = Project(scratch)
        forge.connect(project)
        issue = int(project.start_issue())
        notes = [project.next_note() for _ in range(QUEUED)]
        for note in notes:
            project.ckpt("save", "--offline", note)
        mark = forge.control("mark")
        project.ckpt("sync")
        requests = forge.control("mark") - mark
        posted = forge.control("comments", issue=issue)[1:]
        require(len(posted) == QUEUED, f"{len(posted)} saves arrived")
        require(
            all(note in comment["body"] for note, comment in zip(notes, posted, strict=True)),
            "the saves arrived out of order",
        )
    each = requests / QUEUED
    cells = (f"{requests:,} requests", "", f"{each:.2f} each", "at most 2 each")
    yield Row(f"`sync` of {QUEUED:,} queued saves", "", *cells, each <= 2)
