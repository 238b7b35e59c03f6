"""A scratch Windows machine under Wine, and the shells that clients use on one."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rig import TIMEOUT, Case, Clone, Json

WINE = Path(os.environ["CKPT_WINE_DIR"])
BUILT = Path(os.environ["CKPT_WINDOWS_DIR"])
LOADER = str(WINE / "usr/lib/wine/wine64")
USER = "Zoë Ann"


@dataclass
class Machine:
    drive: Path
    env: dict[str, str]

    @property
    def home(self) -> Path:
        return self.drive / "users" / USER

    def name(self, path: Path) -> str:
        """Returns what Windows calls a file on drive C."""
        return "C:\\" + "\\".join(path.relative_to(self.drive).parts)

    def install(self, folder: str) -> Path:
        """Puts the binary in a folder of the user's."""
        binary = self.home / folder / "ckpt-issue.exe"
        if not binary.exists():
            binary.parent.mkdir()
            shutil.copy(BUILT / binary.name, binary)
        return binary


@functools.cache
def machine() -> Machine:
    """Starts the one machine of this run, as that takes several seconds."""
    scratch = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, scratch)
    drive = scratch / "prefix/drive_c"
    system = drive / "windows/system32"
    system.mkdir(parents=True)
    # Debian's package would put zlib in place if it were installed, and not only unpacked.
    shutil.copy(WINE / "usr/x86_64-w64-mingw32/lib/zlib1.dll", system)
    shutil.copy(BUILT / "bcryptprimitives.dll", system)
    env = {
        "PATH": os.environ["PATH"],
        "LD_LIBRARY_PATH": os.environ["LD_LIBRARY_PATH"],
        "HOME": str(scratch),
        "USER": USER,
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "WINEPREFIX": str(drive.parent),
        "WINEDEBUG": "-all",
        # Wine would offer to download the first two.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
    }
    server = [WINE / "usr/lib/wine/wineserver64"]
    subprocess.run([*server, "--persistent"], env=env, check=True)
    # Both act on this prefix alone, and they run in reverse order.
    atexit.register(subprocess.run, [*server, "--wait"], env=env)
    atexit.register(subprocess.run, [*server, "--kill"], env=env)
    boot = [LOADER, "wineboot", "--init"]
    subprocess.run(boot, env=env, check=True, timeout=TIMEOUT, stderr=subprocess.DEVNULL)
    return Machine(drive, env)


class Project(Clone):
    """A work tree in which the Windows binary runs."""

    def ckpt(self, *args: str, code: int = 0, stdin: str = "") -> str:
        return self.run(LOADER, self.binary, *args, code=code, stdin=stdin)

    def save(self, *args: str, delivery: str = "local") -> Json:
        saved = self.json("save", *args)
        assert saved["delivery"] == delivery, saved
        return saved

    def start(self, *command: str) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [LOADER, *command],
            cwd=self.path,
            env=self.env,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def in_cmd(self, command: str, stdin: str) -> str:
        # As an argument, the command would have its quotes escaped on the way.
        return self.run(LOADER, "cmd", "/c", "%COMMAND%", stdin=stdin, COMMAND=command)

    def words_in_bash(self, command: str) -> list[str]:
        return self.run("bash", "-c", f"printf '%s\\n' {command}").splitlines()

    def words_in_powershell(self, commands: list[str]) -> list[list[str] | None]:
        script = str(Path(__file__).with_name("words.ps1"))
        quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        lines = self.run("pwsh", "-NoProfile", "-File", script, stdin=json.dumps(commands), **quiet)
        return [json.loads(line) for line in lines.splitlines()]

    def event(self, name: str, **fields: Json) -> str:
        """Returns what a client sends to a hook."""
        cwd = machine().name(self.path)
        return json.dumps({"hook_event_name": name, "session_id": "one", "cwd": cwd, **fields})


class WindowsCase(Case):
    def project(self, binary_folder: str = "my café", **env: str) -> Project:
        """Makes a repository in the home folder. Windows itself has no git."""
        folder = tempfile.TemporaryDirectory(prefix="shop é ", dir=machine().home)
        binary = machine().name(machine().install(binary_folder))
        project = Project(Path(self.enterContext(folder)), machine().env | env, binary)
        (project.path / "src").mkdir()
        (project.path / "src/auth.py").write_text("first\n")
        project.run("git", "init", "--initial-branch=main")
        project.run("git", "add", "--all")
        identity = ["-c", "user.name=owner", "-c", "user.email=owner@example.com"]
        project.run("git", *identity, "commit", "--message=Begin")
        (project.path / "src/auth.py").write_text("second\n")
        return project
