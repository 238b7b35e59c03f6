"""Reads a release: the archives that `.ci/archive` made, and what Cargo.toml says of them."""

import hashlib
import re
import tarfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

NAME = "ckpt-issue"
ROOT = Path(__file__).resolve().parents[1]


class PackError(Exception):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"error: {cause}\nhint: {fix}")


@dataclass(frozen=True)
class Platform:
    """A system and a processor, as Node names them."""

    os: str
    cpu: str

    @property
    def program(self) -> str:
        return f"{NAME}.exe" if self.os == "win32" else NAME


PLATFORMS = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64"),
    "x86_64-apple-darwin": Platform("darwin", "x64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64"),
}


@dataclass(frozen=True)
class File:
    """One file of a package."""

    data: bytes
    mode: int = 0o644


@dataclass(frozen=True)
class Release:
    version: str
    repository: str
    description: str
    license: str
    license_text: bytes
    binaries: dict[Platform, bytes]

    @property
    def readme(self) -> str:
        """The page in a registry, where the relative links of the real README would break."""
        return (
            f"# {NAME}\n\n{self.description}.\n\n"
            f"This package carries the program as a binary. The manual is at <{self.repository}>.\n"
        )


def read(folder: Path, repository: str) -> Release:
    versions: set[str] = set()
    binaries: dict[Platform, bytes] = {}
    for archive in sorted(folder.glob(f"{NAME}-v*.tar.gz")):
        named = re.fullmatch(rf"{NAME}-v(.+)-({'|'.join(PLATFORMS)})\.tar\.gz", archive.name)
        if not named:
            raise PackError(f"{archive.name} is for an unknown target", "add it to PLATFORMS")
        platform = PLATFORMS[named[2]]
        versions.add(named[1])
        binaries[platform] = unpack(archive, platform.program)
    if len(versions) != 1:
        raise PackError(
            f"{folder} holds archives of {len(versions)} versions",
            "give a folder with the archives of one release, as `.ci/archive` makes them",
        )
    crate = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
    return Release(
        version=versions.pop(),
        repository=repository,
        description=crate["description"],
        license=crate["license"],
        license_text=(ROOT / "LICENSE").read_bytes(),
        binaries=binaries,
    )


def unpack(archive: Path, program: str) -> bytes:
    """Returns the binary in an archive that matches its checksum."""
    checksum = archive.with_name(f"{archive.name}.sha256")
    actual = hashlib.sha256(archive.read_bytes()).hexdigest()
    if not checksum.is_file() or checksum.read_text().split()[:1] != [actual]:
        raise PackError(f"{archive.name} has no checksum that matches", "fetch both files again")
    with tarfile.open(archive) as files:
        binary = files.extractfile(f"{archive.name.removesuffix('.tar.gz')}/{program}")
        assert binary, "`.ci/archive` packs a regular file"
        return binary.read()
