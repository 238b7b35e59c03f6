#!/usr/bin/env python3
"""Replays the compactions in a folder of Claude Code and Codex transcripts through the hooks, and
prints a table of how much of what the agent needed was in its context afterwards.

Nothing is sent anywhere. Exits 1 if the binary fails or there is nothing to score. The method is
in docs/replay.md.
"""

import argparse
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

import transcripts
from hooks import Failed, Output, replay
from score import SUMMARY, Score, misses, table
from steps import is_compaction
from truth import MIN_CALLS, cases

PRIVATE = "holds the transcripts' own words, so read it before you share it"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER", help="searched with its subfolders, and only read"
    )
    parser.add_argument(
        "--binary", default="ckpt-issue", help="the binary to measure (default: ckpt-issue on PATH)"
    )
    parser.add_argument(
        "--misses", action="store_true", help=f"list the facts that were missed; the list {PRIVATE}"
    )
    parser.add_argument(
        "--write",
        type=Path,
        metavar="DIR",
        help=f"save each case's restore and recall in DIR; each file {PRIVATE}",
    )
    args = parser.parse_args()
    if not args.folder.is_dir():
        parser.error(f"{args.folder} is not a folder")
    if not (binary := shutil.which(args.binary)):
        parser.error(f"{args.binary} is not a program; name the ckpt-issue binary with --binary")
    args.binary = Path(binary).resolve()
    return args


def write(folder: Path, name: str, output: Output) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for kind, text in (("restore", output.restore), ("recall", output.recall)):
        path = folder / f"{name}.{kind}.md"
        path.touch(mode=0o600)
        path.write_text(text, encoding="utf-8", errors="replace")


def measure(args: argparse.Namespace) -> str:
    """Returns the report."""
    scores: dict[str, Score] = defaultdict(Score)
    skipped: Counter[str] = Counter()
    missed: list[str] = []
    read = compactions = scored = 0
    for transcript in transcripts.find(args.folder, skipped):
        read += 1
        compactions += sum(map(is_compaction, transcript.records))
        for case in cases(transcript):
            scored += 1
            name = f"{scored:03}-{case.client}-{case.session}"
            try:
                output = replay(args.binary, case)
            except Failed as failure:
                raise Failed(f"case {name}: {failure}") from failure
            scores[case.client].add(case, output)
            if args.write:
                write(args.write, name, output)
            if args.misses:
                missed += (
                    f"- {name}, {side}, {kind}: {fact}"
                    for side, kind, fact in misses(case, output)
                    if side != SUMMARY
                )

    counts = f"Transcripts: {read}. Compactions: {compactions}, of which {scored} scored."
    if passed := ", ".join(f"{kind} ({count})" for kind, count in sorted((+skipped).items())):
        counts += f" Passed over: {passed}."
    if not scored:
        hint = (
            f"a session must have been compacted, with {MIN_CALLS} tool calls before and after"
            if read
            else "Claude Code keeps transcripts in ~/.claude/projects, Codex in ~/.codex/sessions"
        )
        raise Failed(f"no compaction to score in {args.folder}. {counts}\nhint: {hint}")
    parts = [table(scores), counts]
    if args.misses:
        parts.append("\n".join(["Missed:", *missed]) if missed else "Nothing was missed.")
    return "\n\n".join(parts)


def main() -> int:
    args = arguments()
    try:
        report = measure(args)
    except (Failed, OSError) as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 1
    # JSON can hold half of a surrogate pair, which no terminal can.
    print(report.encode(errors="replace").decode())
    return 0


if __name__ == "__main__":
    sys.exit(main())
