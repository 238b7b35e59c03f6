"""Real clients, with the loopback GitHub server as the tracker."""

from __future__ import annotations

from agents import Agent, Claude, Codex
from case import Case, injections, restores
from github import GitHub
from model import Call, Say


class Tracker(Case):
    def connect(self, agent: Agent) -> GitHub:
        github = GitHub(agent.project)
        self.addCleanup(github.close)
        agent.install()
        return github

    def test_a_compaction_alone_leaves_one_claimed_issue(self) -> None:
        claude = self.start(Claude)
        github = self.connect(claude)
        claude.turn(
            "Draft the confidential merger memo",
            claude.write("memo.py"),
            Say("Drafted."),
        )
        self.assertEqual(github.issues(), [], "a short session left an issue behind")

        # `mid_turn` looks before the session's end releases anything.
        with claude.mid_turn("Go on", *claude.compaction(), resume=True):
            [issue] = github.issues()
        self.assertEqual(
            {label["name"] for label in issue["labels"]}, {"ckpt-issue", "in-progress"}
        )
        self.assertEqual([person["login"] for person in issue["assignees"]], ["owner"])
        [comment] = github.checkpoints(issue)
        self.assertTrue(
            comment.startswith(f"RESUME: ckpt-issue recall {issue['number']}\n"),
            comment,
        )
        self.assertIn("memo.py", comment)
        self.assertNotIn("merger", f"{issue}{comment}", "transcript text left this machine")
        restored = restores(claude.model.seen_after_compaction().after_a_tool)
        self.assertIn("merger", "\n".join(restored))

    def test_the_checkpoint_skill_saves_to_the_hooks_issue(self) -> None:
        claude = self.start(Claude)
        github = self.connect(claude)
        claude.turn(
            "Write the memo",
            claude.write("memo.py"),
            *claude.compaction(),
            Say("Written."),
        )

        # The skill's command has to run on the installer's permission alone.
        claude.allowed_tools = "Read"
        save = claude.save("### Next steps\n- Cite `sources()` in memo.py")
        claude.turn("/checkpoint cite the sources", save, Say("Saved."), resume=True)

        self.assert_holds(claude.model.seen(-2), ["cite the sources", "ckpt-issue save"])
        self.assertIn("Checkpoint saved", claude.model.seen())
        [issue] = github.issues()
        self.assertIn("Cite `sources()` in memo.py", github.checkpoints(issue)[-1])

    def test_a_subagent_saves_to_its_parents_issue(self) -> None:
        claude = self.start(Claude)
        github = self.connect(claude)
        task = {
            "description": "Audit",
            "prompt": "Audit the memo",
            "run_in_background": False,
        }
        claude.turn(
            "Write the memo",
            claude.save("### Next steps\n- Audit memo.py"),
            Call("Agent", task),
            claude.save("### Key context\n- The memo cites a retracted study"),
            Say("Audited."),
            Say("Done."),
        )
        [issue] = github.issues()
        self.assert_holds(github.checkpoints(issue)[-1], ["Audit memo.py", "retracted study"])

    def test_a_cleared_session_goes_on_with_its_issue(self) -> None:
        claude = self.start(Claude)
        github = self.connect(claude)
        claude.turn(
            "Write the memo",
            claude.save("### Next steps\n- Audit memo.py"),
            Say("Saved."),
        )
        claude.turn("/clear", resume=True)
        [issue] = github.issues()
        recall = f"ckpt-issue recall {issue['number']}"
        save = claude.save("### Next steps\n- Publish memo.py")
        claude.turn("Go on", claude.shell(recall), save, Say("Saved."), resume=True)

        self.assertIn(recall, injections(claude.model.seen())[0])
        [issue] = github.issues()
        self.assertIn("Publish memo.py", github.checkpoints(issue)[-1])

    def test_a_hook_delivers_what_was_saved_in_a_sandbox(self) -> None:
        codex = self.start(Codex)
        github = self.connect(codex)
        save = codex.save("### Next steps\n- Audit memo.py")
        codex.turn("Write the memo", save, Say("Saved."))

        self.assertIn("Process exited with code 0", codex.model.seen())
        self.assertIn("not delivered yet", codex.model.seen())
        [issue] = github.issues()
        self.assertIn("Audit memo.py", github.checkpoints(issue)[-1])
        self.assertEqual(codex.project.run("git", "status", "--short", "--", ".ckpt-issue"), "")
