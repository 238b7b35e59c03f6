"""Writes the npm packages: one for each platform's binary, and the main one that users install.

The main package depends on all the others as optional, so npm fetches only the one whose `os`,
`cpu` and `libc` fit. No package has an install script.
"""

import io
import json
import tarfile
from pathlib import Path
from typing import Any

from release import NAME, File, Platform, Release

LAUNCHER = Path(__file__).with_name("launcher.js")


def write_all(release: Release, folder: Path) -> list[Path]:
    carriers = [write_platform(release, platform, folder) for platform in release.binaries]
    return [*carriers, write_main(release, folder)]


def package_name(platform: Platform) -> str:
    """The launcher puts the same name together."""
    return f"{NAME}-{platform.os}-{platform.cpu}"


def write_platform(release: Release, platform: Platform, folder: Path) -> Path:
    fields = {
        "name": package_name(platform),
        "description": f"The binary of {NAME} for {platform.os} on {platform.cpu}",
        "os": [platform.os],
        "cpu": [platform.cpu],
        # Yarn would otherwise keep the binary in a zip file, where it cannot run.
        "preferUnplugged": True,
    }
    if platform.os == "linux":
        fields["libc"] = ["glibc"]
    binary = File(release.binaries[platform], 0o755)
    return write(release, fields, {f"bin/{platform.program}": binary}, folder)


def write_main(release: Release, folder: Path) -> Path:
    fields = {
        "name": NAME,
        "description": release.description,
        "bin": {NAME: f"bin/{NAME}"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {package_name(each): release.version for each in release.binaries},
    }
    return write(release, fields, {f"bin/{NAME}": File(LAUNCHER.read_bytes(), 0o755)}, folder)


def write(release: Release, fields: dict[str, Any], files: dict[str, File], folder: Path) -> Path:
    manifest = fields | {
        "version": release.version,
        "license": release.license,
        "repository": {"type": "git", "url": f"git+{release.repository}.git"},
    }
    files = files | {
        "package.json": File(json.dumps(manifest, indent=2).encode() + b"\n"),
        "README.md": File(release.readme.encode()),
        "LICENSE": File(release.license_text),
    }
    path = folder / f"{fields['name']}-{release.version}.tgz"
    with tarfile.open(path, "w:gz", compresslevel=6) as package:
        for name, file in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size, entry.mode = len(file.data), file.mode
            package.addfile(entry, io.BytesIO(file.data))
    return path
