"""Writes a wheel for each platform.

The binary is the wheel's one script, so an installer puts it on PATH as it is, and Python has no
part in running it.
"""

import base64
import hashlib
import re
import stat
import zipfile
from pathlib import Path

from release import NAME, File, PackError, Platform, Release

PRE_RELEASES = {"alpha": "a", "beta": "b", "rc": "rc"}
# The version of macOS is MACOSX_DEPLOYMENT_TARGET in the release workflow.
TAGS = {
    Platform("linux", "x64"): "manylinux_2_{glibc}_x86_64",
    Platform("linux", "arm64"): "manylinux_2_{glibc}_aarch64",
    Platform("darwin", "x64"): "macosx_11_0_x86_64",
    Platform("darwin", "arm64"): "macosx_11_0_arm64",
    Platform("win32", "x64"): "win_amd64",
}
# No installer knows a tag for glibc before 2.17 on both processors.
OLDEST_GLIBC = 17


def write_all(release: Release, folder: Path) -> list[Path]:
    return [write(release, platform, folder) for platform in release.binaries]


def write(release: Release, platform: Platform, folder: Path) -> Path:
    binary = release.binaries[platform]
    tag = f"py3-none-{TAGS[platform].format(glibc=needed_glibc(binary))}"
    stem = f"{NAME.replace('-', '_')}-{python_version(release.version)}"
    wheel = f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files = {
        f"{stem}.data/scripts/{platform.program}": File(binary, 0o755),
        f"{stem}.dist-info/METADATA": File(metadata(release).encode()),
        f"{stem}.dist-info/WHEEL": File(wheel.encode()),
        f"{stem}.dist-info/licenses/LICENSE": File(release.license_text),
    }
    record = f"{stem}.dist-info/RECORD"
    rows = [f"{name},sha256={digest(file.data)},{len(file.data)}\n" for name, file in files.items()]
    files[record] = File("".join([*rows, f"{record},,\n"]).encode())

    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as package:
        for name, file in files.items():
            entry = zipfile.ZipInfo(name)
            # pip keeps the executable bit only of what is marked as a regular file.
            entry.external_attr = (stat.S_IFREG | file.mode) << 16
            package.writestr(entry, file.data, zipfile.ZIP_DEFLATED)
    return path


def needed_glibc(binary: bytes) -> int:
    """Returns N of the newest glibc 2.N that the binary names, so its tag promises no older one."""
    return max([OLDEST_GLIBC, *map(int, re.findall(rb"\0GLIBC_2\.(\d+)", binary))])


def metadata(release: Release) -> str:
    return (
        "Metadata-Version: 2.4\n"
        f"Name: {NAME}\n"
        f"Version: {python_version(release.version)}\n"
        f"Summary: {release.description}\n"
        f"License-Expression: {release.license}\n"
        "License-File: LICENSE\n"
        f"Project-URL: Repository, {release.repository}\n"
        "Description-Content-Type: text/markdown\n"
        f"\n{release.readme}"
    )


def python_version(version: str) -> str:
    """Spells a crate's version as Python does: 1.2.0-rc.1 is 1.2.0rc1."""
    parts = re.fullmatch(rf"(\d+\.\d+\.\d+)(?:-({'|'.join(PRE_RELEASES)})\.(\d+))?", version)
    if not parts:
        raise PackError(
            f"a wheel cannot have the version {version}",
            "use X.Y.Z, alone or with -alpha.N, -beta.N or -rc.N",
        )
    number, kind, count = parts.groups()
    return f"{number}{PRE_RELEASES[kind]}{count}" if kind else number


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
