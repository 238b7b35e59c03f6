"""The shell installer."""

import hashlib
import shutil

from packed import ARCHIVE, FILES, TARGET, URL, VERSION, write_archive
from user import UserTest

INSTALL = ("sh", FILES / "install.sh")


class ShellInstallerTest(UserTest):
    def assert_refused(self, code, cause, *options):
        """An earlier install must be all that the folder holds afterwards."""
        self.bin.mkdir(parents=True, exist_ok=True)
        (self.bin / "ckpt-issue").write_text("the earlier install")

        self.assert_fails(code, cause, *INSTALL, *options)

        left = {path.name: path.read_text() for path in self.bin.iterdir()}
        self.assertEqual(left, {"ckpt-issue": "the earlier install"})

    def pretend(self, program, script):
        fake = self.home / "fakes" / program
        fake.parent.mkdir(exist_ok=True)
        fake.write_text(f"#!/bin/sh\n{script}\n")
        fake.chmod(0o755)
        self.environment["PATH"] = f"{fake.parent}:{self.environment['PATH']}"

    def test_piped_to_a_shell_it_downloads_its_own_release(self):
        said = self.succeed("sh", stdin=(FILES / "install.sh").read_text())

        self.assertEqual(said, f"Installed ckpt-issue {VERSION} as {self.bin}/ckpt-issue\n")
        self.assertEqual([path.name for path in self.bin.iterdir()], ["ckpt-issue"])
        self.assert_saves_and_recalls("ckpt-issue")
        self.init("ckpt-issue")
        self.assert_hook_is_the_binary_and_restores()

    def test_it_takes_a_folder_and_a_checksum_and_tells_of_path(self):
        shutil.copy(FILES / ARCHIVE, self.home)
        checksum = hashlib.sha256((FILES / ARCHIVE).read_bytes()).hexdigest().upper()

        said = self.succeed(*INSTALL, "--from", "..", "--to", "my tools", "--sha256", checksum)

        self.assertIn("my tools is not on PATH", said)
        self.assert_saves_and_recalls(self.project / "my tools/ckpt-issue")

    def test_a_changed_archive_fails_its_checksum_and_is_never_run(self):
        write_archive(self.home, TARGET, b'#!/bin/sh\ntouch "$HOME/ran"\n')
        shutil.copy(FILES / f"{ARCHIVE}.sha256", self.home)

        self.assert_refused(1, "does not match its checksum", "--from", self.home)
        self.assertFalse((self.home / "ran").exists())

    def test_a_given_checksum_overrules_the_published_one(self):
        self.assert_refused(1, "does not match its checksum", "--sha256", "0" * 64)

    def test_an_empty_or_missing_checksum_is_refused(self):
        write_archive(self.home, TARGET, b"#!/bin/sh\n")
        checksum = self.home / f"{ARCHIVE}.sha256"

        checksum.write_text("")
        self.assert_refused(1, "does not match its checksum", "--from", self.home)
        checksum.unlink()
        self.assert_refused(1, r"could not read .*\.sha256", "--from", self.home)

    def test_a_binary_that_does_not_start_replaces_nothing(self):
        write_archive(self.home, TARGET, b"#!/bin/sh\nexit 127\n")
        self.assert_refused(3, "does not start here", "--from", self.home)

    def test_a_missing_release_is_named(self):
        self.assert_refused(3, f"{URL}/releases/download/v9.9.9/", "--version", "v9.9.9")

    def test_a_system_without_a_binary_is_named(self):
        self.pretend("getconf", "exit 1")
        self.assert_refused(3, "needs glibc")
        self.pretend("uname", 'if [ "$1" = -s ]; then echo FreeBSD; else echo amd64; fi')
        self.assert_refused(3, "no binary for FreeBSD amd64")

    def test_bad_usage_is_named(self):
        self.assert_refused(2, "unknown option --prefix", "--prefix", "x")
        self.assert_refused(2, "--sha256 needs a value", "--sha256", "")
