#!/usr/bin/env python3
"""Writes the public sessions behind the figures in docs/replay.md to a folder.

Entire Inc.'s developers publish them in entireio/cli and entireio/git-sync on GitHub. They hold
real people's words, so keep the folder outside every repository.
"""

import argparse
import hashlib
import re
import subprocess
import sys
from pathlib import Path

BRANCH = "entire/checkpoints/v1"
SESSION = re.compile(rb'"(?:sessionId|session_meta", ?"payload": ?\{.*?"id)": ?"([\w-]+)"')
COMPACTION = re.compile(rb'"isCompactSummary": ?true|"type": ?"compacted"')


def git(clone: Path, *args: str) -> bytes | None:
    done = subprocess.run(["git", "-C", clone, *args], capture_output=True, check=False)
    return done.stdout if done.returncode == 0 else None


def transcript_blobs(clone: Path) -> list[str] | None:
    """Returns nothing if the clone lacks the branch."""
    for branch in (BRANCH, f"origin/{BRANCH}"):
        if (listing := git(clone, "ls-tree", "-r", "--full-tree", branch)) is not None:
            rows = (row.split() for row in listing.decode().splitlines())
            return sorted({row[2] for row in rows if row[3].endswith("full.jsonl")})
    return None


def is_chosen(session: str, transcript: bytes) -> bool:
    """All of Codex's few sessions, and half of Claude Code's. The other half is held out."""
    is_codex = b'"session_meta"' in transcript[:300]
    return is_codex or hashlib.sha256(session.encode()).digest()[0] % 2 == 0


def compacted_sessions(clone: Path, blobs: list[str]) -> dict[str, bytes]:
    """The longest transcript of each session that was compacted at least once."""
    longest: dict[str, bytes] = {}
    absent = 0
    for blob in blobs:
        if (transcript := git(clone, "cat-file", "blob", blob)) is None:
            absent += 1
        elif COMPACTION.search(transcript) and (found := SESSION.search(transcript)):
            session = found[1].decode()
            longest[session] = max(transcript, longest.get(session, b""), key=len)
    if absent:
        print(f"warning: {clone} lacks {absent} of {len(blobs)} transcripts", file=sys.stderr)
    return longest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where the sessions go")
    parser.add_argument(
        "clones", type=Path, nargs="+", metavar="CLONE", help="a copy of one of the repositories"
    )
    args = parser.parse_args()
    written: set[str] = set()
    for clone in args.clones:
        if (blobs := transcript_blobs(clone)) is None:
            parser.error(f"{clone} is not a git repository with the branch {BRANCH}")
        args.folder.mkdir(parents=True, exist_ok=True)
        for session, transcript in compacted_sessions(clone, blobs).items():
            if is_chosen(session, transcript):
                (args.folder / f"{session}.jsonl").write_bytes(transcript)
                written.add(session)
    print(f"Sessions written to {args.folder}: {len(written)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
