"""A store with 10,000 checkpoints against one with 10."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from history import write_chain
from project import SESSION, Project
from report import Row, at_most
from timing import interleave, require

FEW = 10
MANY = 10_000
OPEN = 20
HOUR = 3_600


class Stocked:
    """A project whose store holds `total` checkpoints. The newest issues are open and in progress."""

    def __init__(self, scratch: Path, total: int, issues: int) -> None:
        self.project = Project(scratch)
        self.issue = self.project.start_issue()
        (first,) = self.project.checkpoints(self.issue)
        checkpoint, about = first.read_text(), (first.parent / "issue.md").read_text()
        first.unlink()
        write_chain(first.parent, checkpoint, total // issues)
        for number in range(1, issues):
            folder = first.parent.with_name(f"ck-{number:08}")
            folder.mkdir()
            created = f"created: {datetime.now(UTC) - timedelta(hours=number):%Y-%m-%dT%H:%M:%SZ}"
            text = re.sub("created: .*", created, about.replace(self.issue, folder.name))
            if number >= OPEN:
                require("state: open" in text, f"this issue has no state:\n{text}")
                text = text.replace("state: open", "state: closed")
            (folder / "issue.md").write_text(text)
            _age(folder / "issue.md", number * HOUR)
            theirs = checkpoint.replace(self.issue, folder.name).replace(
                f"session={SESSION}", f"session=s{number}"
            )
            write_chain(folder, theirs, total // issues)
        logged = json.dumps(json.loads(self.project.ckpt("log", "--json", self.issue).output))
        require(
            len(set(re.findall(r"ckpt_[0-9a-f]{8}", logged))) == total // issues,
            "`log` misses checkpoints",
        )

    def save(self) -> float:
        """Saves as if an hour had passed, so that no cache helps only because it is fresh."""
        store = self.project.store
        for folder in store.iterdir():
            if folder.name != "issues":
                for path in [folder, *folder.rglob("*")]:
                    _age(path, HOUR)
        return self.project.local_save(self.issue)

    def save_and_take_back(self) -> float:
        """Keeps the small store small."""
        note, seconds = self.project.note, self.save()
        self.project.checkpoints(self.issue)[-1].unlink()
        self.project.note = note
        return seconds

    def look_at_each_issue(self) -> float:
        """The least that notices a closed issue which someone has reopened in an editor."""
        folder = self.project.store / "issues"
        files = [str(folder / name / "issue.md") for name in os.listdir(folder)]
        start = time.perf_counter()
        for file in files:
            os.lstat(file)
        return time.perf_counter() - start

    def recall(self) -> float:
        return self.project.recall(self.issue)


def _age(path: Path, seconds: int) -> None:
    os.utime(path, (time.time() - seconds,) * 2)


def stored(scratch: Path) -> Iterator[Row]:
    few, against = Stocked(scratch, FEW, issues=1), f"the same with {FEW}"
    for issues, where, limit in [(1, "one issue", 1.2), (1_000, f"1,000 issues, {OPEN} open", 1.5)]:
        many, size = Stocked(scratch, MANY, issues), f"{MANY:,} checkpoints in {where}"
        compare = partial(interleave, 100)
        yield at_most(limit, f"save, {size}", against, *compare(many.save, few.save_and_take_back))
        if issues > 1:
            small, looks = compare(few.save_and_take_back, many.look_at_each_issue)
            least = [save + look for save, look in zip(small, looks, strict=True)]
            work = f"only a save with {FEW}, and asking when each issue's file changed"
            yield at_most(None, work, against, least, small)
        yield at_most(1.2, f"recall, {size}", against, *compare(many.recall, few.recall))
