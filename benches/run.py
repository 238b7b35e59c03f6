#!/usr/bin/env python3
"""Measures the release binary side by side with its peers, and prints a table of ratios.

Exits 1 if a target is missed, and 2 if some work could not be measured.
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import rows_github
import rows_hook
import rows_input
import rows_local
import rows_scale
import rows_team
import tools
from report import HEADER, Row
from timing import Failed

BENCHMARKS: dict[str, Callable[[Path], Iterator[Row]]] = {
    "small": rows_local.small,
    "large": rows_local.large,
    "backlog": rows_local.backlog,
    "br": rows_local.beads,
    "github": rows_github.save,
    "hook": rows_hook.end_of_turn,
    "transcript": rows_hook.long_transcript,
    "stored": rows_scale.stored,
    "snapshot": rows_team.snapshot,
    "search": rows_team.search,
    "comments": rows_github.first_recall,
    "sync": rows_github.sync,
    "shapes": rows_input.growth,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"run only these: {', '.join(BENCHMARKS)}"
    )
    # The system's temporary folder is often in memory, where a flush costs nothing.
    parser.add_argument(
        "--dir", type=Path, default=tools.ROOT / "target", help="a folder on the disk to measure"
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {min(unknown)}; choose from {', '.join(BENCHMARKS)}")
    folder = args.dir.resolve()
    folder.mkdir(parents=True, exist_ok=True)

    status = 0
    print(f"{os.cpu_count()} processors, load {os.getloadavg()[0]:.2f}\n\n{HEADER}", flush=True)
    # One folder for all, as freeing a large fixture would keep the disk busy during the next rows.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=folder) as scratch:
        for name in args.names or BENCHMARKS:
            try:
                for row in BENCHMARKS[name](Path(scratch)):
                    print(row, flush=True)
                    status = max(status, int(row.holds is False))
            except Failed as failure:
                print(f"error: {name} was not measured: {failure}", file=sys.stderr)
                status = 2
    return status


if __name__ == "__main__":
    sys.exit(main())
