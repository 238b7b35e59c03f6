"""Makes the npm packages, the wheels and the shell installer from a release's archives.

Needs Python 3.11. Prints the path of each file that it writes.
"""

import argparse
import shlex
import sys
from pathlib import Path

import npm
import release
import wheels
from release import PackError, Release

INSTALLER = Path(__file__).with_name("install.sh")


def write_installer(packed: Release, folder: Path) -> Path:
    script = INSTALLER.read_text(encoding="utf-8")
    values = {"version": packed.version, "releases": f"{packed.repository}/releases/download"}
    for name, value in values.items():
        blank = f"\n{name}=''\n"
        assert blank in script, f"{INSTALLER} has no line for {name}"
        script = script.replace(blank, f"\n{name}={shlex.quote(value)}\n")
    path = folder / INSTALLER.name
    path.write_text(script, encoding="utf-8")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repository", required=True, help="the URL of the project's page")
    parser.add_argument("archives", type=Path, help="the folder that `.ci/archive` wrote to")
    parser.add_argument("output", type=Path, help="the folder for the packages")
    options = parser.parse_args()
    try:
        packed = release.read(options.archives, options.repository.rstrip("/"))
        options.output.mkdir(parents=True, exist_ok=True)
        written = [
            *wheels.write_all(packed, options.output),
            *npm.write_all(packed, options.output),
            write_installer(packed, options.output),
        ]
    except PackError as error:
        sys.exit(str(error))
    print(*written, sep="\n")


if __name__ == "__main__":
    main()
