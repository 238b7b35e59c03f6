"""Builds the Linux binary, and places the functions of hooks, saves and recalls together.

The system loads a program's code in pieces, as each is first run. A hook uses little of the code,
but from all over the file, and loading those pieces is a quarter of its time. So this builds once,
sees which functions run, and links again with those first. The code itself is the same.

Needs Python 3.11, git, valgrind and binutils. Prints the binary's path.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import rehearsal

ROOT = Path(__file__).resolve().parent.parent
SECTION = ".text.hot"
# Saves loading `libgcc_s`. rustc always names that library, so `-static-libgcc` has no effect.
STATIC_UNWINDER = "--whole-archive,-lgcc_eh,--no-whole-archive,-lgcc"
# Each one slows the link. A release build uses about 2,700, and a debug build nine times as many.
MAX_FUNCTIONS = 4_000


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def build(cargo_options: list[str], codegen_option: str) -> Path:
    cargo = ["cargo", "rustc", "--locked", "--message-format=json-render-diagnostics"]
    printed = output_of(*cargo, "--bin", "ckpt-issue", *cargo_options, "--", "-C", codegen_option)
    executables = (json.loads(line).get("executable") for line in printed.splitlines())
    return Path(next(filter(None, executables)))


def function_sizes(binary: Path) -> dict[str, int]:
    rows = map(str.split, output_of("nm", "--defined-only", "--print-size", binary).splitlines())
    return {row[3]: int(row[1], 16) for row in rows if len(row) == 4 and row[2] in "tT"}


def section_size(binary: Path, name: str) -> int:
    rows = map(str.split, output_of("size", "-A", binary).splitlines())
    return sum(int(row[1]) for row in rows if row and row[0] == name)


def write_linker_script(functions: list[str], folder: Path) -> Path:
    """Names the file after its text, as cargo links again only if the options have changed."""
    rules = "".join(f"*(.text.{name} .text.unlikely.{name})\n" for name in functions)
    script = f"SECTIONS {{ {SECTION} : {{\n{rules}}} }} INSERT BEFORE .text;\n"
    path = folder / f"order-{hashlib.sha256(script.encode()).hexdigest()[:12]}.ld"
    path.write_text(script)
    return path


def build_in_order(cargo_options: list[str]) -> Path:
    plain = build(cargo_options, "strip=none")
    sizes = function_sizes(plain)
    used = [function for function in rehearsal.used_functions(plain) if function in sizes]
    del used[MAX_FUNCTIONS:]
    script = write_linker_script(used, plain.parent)
    ordered = build(cargo_options, f"link-arg=-Wl,-T,{script},{STATIC_UNWINDER}")
    # A linker passes over a name that it does not know, and says nothing.
    moved, wanted = section_size(ordered, SECTION), sum(sizes[function] for function in used)
    if moved <= 0.9 * wanted:
        sys.exit(f"the linker moved {moved} of {wanted} bytes; compare {script} with its sections")
    print(f"{len(used)} functions, {moved} bytes, are placed together", file=sys.stderr)
    return ordered


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--profile", default="release", help="cargo's profile")
    parser.add_argument("--target", help="cargo's target, which this machine must be able to run")
    options = parser.parse_args()
    for program in ("cargo", "git", "valgrind", "nm", "size"):
        if shutil.which(program) is None:
            sys.exit(f"{program} is not on PATH; install it, or use `cargo build --release`")
    target = [f"--target={options.target}"] if options.target else []
    try:
        print(build_in_order([f"--profile={options.profile}", *target]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed; its own message is above")


if __name__ == "__main__":
    main()
