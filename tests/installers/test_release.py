"""The scripts that the release workflow runs: `pack.py` and `try.sh`."""

import re

from packed import BINARY, FILES, ROOT, TARGET, URL, pack_command, write_archive
from user import UserTest


class ReleaseTest(UserTest):
    def pack(self):
        return pack_command(self.home, self.home / "dist", URL)

    def test_each_way_installs_from_local_files_and_saves_and_recalls(self):
        said = self.succeed(ROOT / "packaging/try.sh", FILES)

        for way in ("shell", "wheel", "npm"):
            self.assertIn(f"The {way} install saves and recalls.", said)

    def test_the_wheel_asks_for_the_glibc_that_the_binary_needs(self):
        needs = self.succeed("readelf", "--version-info", BINARY)
        newest = max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", needs)))

        tag = f"manylinux_2_{newest}_{TARGET.split('-')[0]}"
        self.assertEqual(len(list(FILES.glob(f"*-py3-none-{tag}.whl"))), 1)

    def test_a_pre_release_is_spelt_as_each_registry_wants(self):
        write_archive(self.home, "x86_64-pc-windows-msvc", b"MZ", "1.2.0-rc.1")

        self.succeed(*self.pack())

        self.assertEqual(
            sorted(path.name for path in (self.home / "dist").iterdir()),
            [
                "ckpt-issue-1.2.0-rc.1.tgz",
                "ckpt-issue-win32-x64-1.2.0-rc.1.tgz",
                "ckpt_issue-1.2.0rc1-py3-none-win_amd64.whl",
                "install.sh",
            ],
        )

    def test_an_archive_that_fails_its_checksum_is_not_packed(self):
        archive = write_archive(self.home, TARGET, b"a binary")
        archive.write_bytes(archive.read_bytes()[:-1])

        self.assert_fails(1, "no checksum that matches", *self.pack())
        self.assertFalse((self.home / "dist").exists())

    def test_archives_of_no_version_or_of_two_are_not_packed(self):
        self.assert_fails(1, "archives of 0 versions", *self.pack())
        for version in ("1.0.0", "1.0.1"):
            write_archive(self.home, TARGET, b"a binary", version)
        self.assert_fails(1, "archives of 2 versions", *self.pack())
