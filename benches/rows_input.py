"""How time and memory grow with the size of the notes, for each of many shapes."""

from __future__ import annotations

import os
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import tools
from project import Project
from report import Row, at_most
from shapes import SHAPES, Shape
from timing import require

SMALL, LARGE = 400_000, 4 << 20
MAX_GROWTH = 15
MAX_MEMORY = 300e6
ADDRESS_SPACE = 2 << 30
ROUNDS = 2
REFUSED = 2


def _cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))


class Work:
    """Saves a file into an empty store, saves it again on top of that, and recalls."""

    def __init__(self, project: Project, shape: Shape, size: int) -> None:
        self.project, self.shape, self.text = project, shape, shape.text(size)
        self.size = size
        self.peak = 0
        self.is_refused = False

    def seconds(self) -> float:
        shutil.rmtree(self.project.store, ignore_errors=True)
        (self.project.root / self.shape.file).write_bytes(self.text)
        start = time.perf_counter()
        for args in (["save", *self.shape.flags()], ["save", "--done", "b", *self.shape.flags()]):
            if not self._run(args):
                self.is_refused = True
                break
        else:
            require(self._run(["recall"]), f"{self.shape.name} was saved, but not recalled")
        return time.perf_counter() - start

    def _run(self, args: list[str]) -> bool:
        """Returns whether the input was taken. Any failure but a clear refusal is an error."""
        kibibytes = self.project.home / "peak"
        measure = [tools.gnu_time(), "--quiet", "--format=%M", f"--output={kibibytes}"]
        ran = subprocess.run(
            [*measure, tools.ckpt_issue(), *args],
            cwd=self.project.root,
            env=self.project.env,
            capture_output=True,
            preexec_fn=_cap_memory,
            check=False,
        )
        is_refusal = ran.returncode == REFUSED and b"\nhint: " in ran.stderr
        require(ran.returncode == 0 or is_refusal, f"{self.shape.name}: {ran.stderr[-500:]!r}")
        require(len(ran.stderr) < 10_000, f"{self.shape.name} gave a flood of warnings")
        self.peak = max(self.peak, int(kibibytes.read_text()) * 1024)
        return not is_refusal


def _largest_taken(project: Project, shape: Shape) -> tuple[Work, float]:
    """Returns the work and its seconds. A refusal is quick, so it must not stand in for a save."""
    peak = 0
    for size in [*(int(LARGE * 0.9**step) for step in range(25)), LARGE]:
        work = Work(project, shape, size)
        seconds = work.seconds()
        work.peak = peak = max(peak, work.peak)
        if not work.is_refused:
            break
    return work, seconds


def growth(scratch: Path) -> Iterator[Row]:
    """`CKPT_BENCH_SHAPES` lists the names of the shapes to run, with commas."""
    only = os.environ.get("CKPT_BENCH_SHAPES")
    project = Project(scratch)
    peaks = {}
    for shape in SHAPES:
        if only and shape.name not in only.split(","):
            continue
        large, first = _largest_taken(project, shape)
        small = Work(project, shape, large.size * SMALL // LARGE)
        rounds = [(first, small.seconds())]
        rounds += [(large.seconds(), small.seconds()) for _ in range(ROUNDS - 1)]
        peaks[shape.name] = large.peak
        work = f"{large.size / 2**20:.1f} MiB of {shape.name}{', refused' * large.is_refused}"
        against = f"{small.size / 1000:.0f} KB of it"
        work += f", {large.peak / 1e6:.0f} MB"
        yield at_most(MAX_GROWTH, work, against, *zip(*rounds, strict=True))
    name, peak = max(peaks.items(), key=lambda pair: pair[1])
    target = f"under {MAX_MEMORY / 1e6:.0f} MB"
    yield Row(
        f"the most memory: {name}", "", f"{peak / 1e6:.0f} MB", "", "", target, peak < MAX_MEMORY
    )
