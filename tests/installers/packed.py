"""One release for all the tests: its files, and a loopback server that offers them.

Only this machine's archive holds the real binary. The others hold a line of text, so an
installer that picks the wrong one fails.
"""

import atexit
import functools
import hashlib
import http.server
import io
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ["CKPT_BIN"])
VERSION = subprocess.check_output([BINARY, "--version"], text=True).split()[1]
TARGET = f"{platform.machine()}-unknown-linux-gnu"
ARCHIVE = f"ckpt-issue-v{VERSION}-{TARGET}.tar.gz"
OTHER_TARGETS = {
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
} - {TARGET}


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def write_archive(folder: Path, target: str, program: bytes, version: str = VERSION) -> Path:
    """Writes an archive and its checksum, for a program that `.ci/archive` could not run."""
    name = f"ckpt-issue-v{version}-{target}"
    entry = tarfile.TarInfo(f"{name}/ckpt-issue{'.exe' if 'windows' in target else ''}")
    entry.size, entry.mode = len(program), 0o755
    path = folder / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(entry, io.BytesIO(program))
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    Path(f"{path}.sha256").write_text(f"{checksum}  {path.name}\n")
    return path


def pack_command(archives: Path, output: Path, repository: str) -> list[str | Path]:
    script = ROOT / "packaging/pack.py"
    return [sys.executable, "-B", script, "--repository", repository, archives, output]


def list_in_registry(package: Path, site: Path, url: str) -> None:
    """Writes the page at which an npm registry describes a package."""
    with tarfile.open(package) as files:
        manifest = json.load(files.extractfile("package/package.json") or io.BytesIO())
    manifest["dist"] = {"tarball": f"{url}/{package.relative_to(site)}"}
    page = {
        "name": manifest["name"],
        "dist-tags": {"latest": VERSION},
        "versions": {VERSION: manifest},
    }
    (site / manifest["name"]).write_text(json.dumps(page))


def publish() -> tuple[Path, str]:
    """Returns the folder of the release's files, and the URL of its repository and registry."""
    site = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, site)
    handler = functools.partial(QuietFiles, directory=str(site))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"

    files = site / f"releases/download/v{VERSION}"
    environment = {"PATH": os.environ["PATH"], "HOME": str(site)}
    subprocess.check_output([ROOT / ".ci/archive", BINARY, TARGET, files], env=environment)
    for target in OTHER_TARGETS:
        write_archive(files, target, f"the binary for {target}\n".encode())
    subprocess.check_output(pack_command(files, files, url), env=environment)
    for package in files.glob("*.tgz"):
        list_in_registry(package, site, url)
    return files, url


FILES, URL = publish()
