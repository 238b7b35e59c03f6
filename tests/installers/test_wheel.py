"""The wheel, under uv. `test_release.py` has pip install it."""

import shlex

from user import UserTest


class WheelTest(UserTest):
    def test_a_tool_install_puts_the_binary_itself_on_path(self):
        self.succeed("uv", "tool", "install", "ckpt-issue")

        self.assertNotIn("PATH", self.init("ckpt-issue"))

        self.assertEqual(self.hook_command(), "ckpt-issue hook claude")
        self.assert_saves_and_recalls("ckpt-issue")
        self.assert_hook_is_the_binary_and_restores()

    def test_init_through_uvx_says_that_its_copy_will_not_last(self):
        advice = self.init("uvx", "ckpt-issue")

        self.assertIn("run `uv tool install ckpt-issue`, then `init` again", advice)
        self.assert_saves_and_recalls(shlex.split(self.hook_command())[0])
        self.assert_hook_is_the_binary_and_restores()

        self.succeed("uv", "tool", "install", "ckpt-issue")
        self.init("ckpt-issue")
        self.assertEqual(self.hook_command(), "ckpt-issue hook claude")
        self.assertNotIn(".cache", (self.project / ".claude/settings.json").read_text())
