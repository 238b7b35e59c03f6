"""Builds our programs and installs the peers, each when a row first needs it."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from timing import Failed, require

ROOT = Path(__file__).resolve().parent.parent
BACKLOG = "backlog.md@1.52.0"
BEADS = "beads_rust@0.1.45"
GH = "gh=2.102.0"
JQ = "jq=1.8.1"
RIPGREP = "ripgrep=15.1.0"
VALGRIND = "valgrind=3.27.1"


@cache
def ckpt_issue() -> str:
    """`CKPT_BENCH_BIN` names another build to measure."""
    other = os.environ.get("CKPT_BENCH_BIN")
    program = str(ROOT / other) if other else _build_as_released()
    drop_from_memory(program)
    return program


@cache
def built_by_cargo() -> str:
    """The binary that `cargo install` makes. With `CKPT_BENCH_BIN`, `CKPT_CARGO_BIN` names it."""
    if os.environ.get("CKPT_BENCH_BIN"):
        require(os.environ.get("CKPT_CARGO_BIN"), "set CKPT_CARGO_BIN to a build of the same code")
        program = str(ROOT / os.environ["CKPT_CARGO_BIN"])
    else:
        program = _keep(_build("ckpt-issue", "--release"), "by-cargo")
    drop_from_memory(program)
    return program


def drop_from_memory(program: str) -> None:
    """Leaves a program as a restart would: the warm-up reads it back from the disk.

    While the system still holds it as it was written or copied, it starts faster.
    """
    with Path(program).open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@cache
def test_forge() -> str:
    """It spends its time waiting, so a debug build will do. `CKPT_FORGE_BIN` names one."""
    other = os.environ.get("CKPT_FORGE_BIN")
    return str(ROOT / other) if other else _build("test-forge")


@cache
def git() -> str:
    return _find("git", os.environ["PATH"])


@cache
def backlog() -> str:
    return _find("backlog", _need("need_npm", BACKLOG))


@cache
def node() -> str:
    return _find("node", _need("need_node"))


@cache
def br() -> str:
    """From 0.2 on, its database engine uses unstable features, which stable Rust refuses."""
    return _find("br", _need("need_crate", BEADS))


@cache
def gh() -> str:
    return _find("gh", _need("need_conda", GH))


@cache
def jq() -> str:
    return _find("jq", _need("need_conda", JQ))


@cache
def rg() -> str:
    return _find("rg", _need("need_conda", RIPGREP))


@cache
def gnu_time() -> str:
    return _find("time", _need("need_debian", "time"))


def _build_as_released() -> str:
    path = _need("need_conda", VALGRIND)
    build = ["env", f"PATH={path}", sys.executable, "-B", "packaging/build_linux.py"]
    return _keep(_output(build).strip(), "as-released")


def _keep(program: str, label: str) -> str:
    """Copies a binary out of the way of the next build."""
    folder = Path(program).with_name(label)
    folder.mkdir(exist_ok=True)
    return shutil.copy(program, str(folder))


def _build(package: str, *options: str) -> str:
    command = ["cargo", "build", "--locked", "--message-format=json-render-diagnostics", *options]
    messages = _output([*command, "--package", package, "--bin", package]).splitlines()
    return next(
        filter(None, (json.loads(message).get("executable") for message in reversed(messages)))
    )


def _need(*call: str) -> str:
    """Calls an installer of `.ci/tools.sh`, and returns the PATH that it leaves."""
    return _output(
        ["bash", "-c", 'source .ci/tools.sh && "$@" && printf %s "$PATH"', "bash", *call]
    )


def _output(command: list[str]) -> str:
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise Failed(f"could not build or install {command[-1]}; its own message is above")
    return done.stdout


def _find(program: str, path: str) -> str:
    found = shutil.which(program, path=path)
    if found is None:
        raise Failed(f"{program} is not installed")
    return found
