"""The replay benchmark, on made-up transcripts. Run it with `.ci/suites/replay`."""

import os
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from dataclasses import replace
from pathlib import Path

import made_up
import transcripts
from hooks import Output, Sandbox
from made_up import CORRECTION, OPENING, Record
from score import Score, table
from truth import Case, cases

SCRIPTS = Path(__file__).resolve().parents[2] / "benches/replay"
BINARY = os.environ["CKPT_BIN"]


class Scratch(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.home / "transcripts"
        self.folder.mkdir()
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "CANARY": "inherited"}

    def cases(self, records: list[Record]) -> list[Case]:
        made_up.write(self.folder / "session.jsonl", records)
        (transcript,) = transcripts.find(self.folder, Counter())
        return list(cases(transcript))

    def script(self, name: str, *args: str | Path, status: int = 0) -> str:
        """Returns stdout after a success, and stderr after a failure."""
        command = [sys.executable, "-B", SCRIPTS / name, *args]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        if status:
            self.assertEqual(done.stdout, "")
        return done.stderr if status else done.stdout

    def bench(self, *args: str | Path, binary: str | Path = BINARY, status: int = 0) -> str:
        return self.script("run.py", self.folder, "--binary", binary, *args, status=status)

    def stub(self, body: str) -> Path:
        """Returns a stand-in for the binary, and gives it a session to replay."""
        made_up.write(self.folder / "session.jsonl", made_up.claude())
        path = self.home / "stub"
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path


class Cases(Scratch):
    def test_claude_facts(self) -> None:
        (case,) = self.cases(made_up.claude())
        self.assertEqual((case.client, case.session), ("claude", "s-claude"))
        self.assertEqual((case.summary, len(case.boundary)), (made_up.SUMMARY, 2))
        expected = {
            "files it went back to": {"tax/rates.py"},
            "commands it ran again": {"pytest -q"},
            "files it had edited": {"basket.py"},
            "the user's requests": {OPENING},
            "the user's corrections": {CORRECTION},
        }
        self.assertEqual(case.facts, expected)

    def test_codex_facts(self) -> None:
        (case,) = self.cases(made_up.codex())
        self.assertEqual((case.client, case.session), ("codex", "s-codex"))
        self.assertEqual(case.summary, "carry on")
        expected = {
            "files it went back to": {"rates.py"},
            "commands it ran again": {"pytest -q"},
            "files it had edited": {"basket.py"},
            "the user's requests": {OPENING},
            "the user's corrections": set(),
        }
        self.assertEqual(case.facts, expected)

    def test_each_compaction_is_a_case(self) -> None:
        self.assertEqual(len(self.cases(made_up.claude() * 2)), 2)

    def test_a_call_after_the_thirtieth_is_not_counted(self) -> None:
        use = {"type": "tool_use", "id": "x", "name": "Bash", "input": {"command": "make docs"}}
        for calls, counted in ((29, True), (30, False)):
            (case,) = self.cases([*made_up.claude(calls), made_up.said("assistant", [use])])
            self.assertEqual("make docs" in case.facts["commands it ran again"], counted)


class Scoring(Scratch):
    def test_table_of_given_texts(self) -> None:
        (case,) = self.cases(made_up.claude())
        score = Score()
        score.add(case, Output("- src/basket.py\n- `PYTEST  -q`", "rates.py"))
        score.add(case, Output(f"- {CORRECTION}", f"tax/rates.py {made_up.REQUEST}"))
        expected = [
            "|  | the summary alone | with hooks | recall alone |",
            "|---|--:|--:|--:|",
            "| *Claude Code, 2 compactions* |  |  |  |",
            "| files it went back to (2) | 0% | 0% | 50% |",
            "| commands it ran again (2) | 0% | 50% | 0% |",
            "| files it had edited (2) | 100% | 100% | 0% |",
            "| the user's requests (2) | 0% | 0% | 50% |",
            "| the user's corrections (2) | 0% | 50% | 0% |",
            "| median characters | 30 | 40 | 46 |",
            "| added items that the summary had (3) |  | 33% |  |",
        ]
        self.assertEqual(table({"claude": score}).splitlines(), expected)


class BadInput(Scratch):
    def test_what_is_passed_over_is_counted(self) -> None:
        damage = '{"cut off\n[1]\n{"type": "user", "message": 7}\n\n'
        made_up.write(self.folder / "shop/a.jsonl", made_up.claude(), damage)
        sidechain = [record | {"isSidechain": True} for record in made_up.claude()]
        made_up.write(self.folder / "shop/a/subagents/b.jsonl", sidechain)
        made_up.write(self.folder / "history.jsonl", [{"type": "user", "content": "hello"}])
        (self.folder / "noise.jsonl").write_bytes(b"\xff\x00\xfe")
        (self.folder / "notes.md").write_text("hello")
        self.assertIn(
            "Transcripts: 1. Compactions: 1, of which 1 scored. "
            "Passed over: damaged lines (3), other files (3), subagents' files (1).",
            self.bench(),
        )

    def test_an_empty_folder_says_where_transcripts_are(self) -> None:
        self.assertRegex(self.bench(status=1), r"no compaction to score.*\nhint: .*\.claude")

    def test_a_short_session_says_what_is_needed(self) -> None:
        made_up.write(self.folder / "a.jsonl", made_up.claude(calls_after=9))
        self.assertRegex(self.bench(status=1), r"1, of which 0 scored.\nhint: .*10 tool calls")

    def test_a_missing_folder_or_binary_is_named(self) -> None:
        self.assertIn("absent is not a program", self.bench(binary=self.home / "absent", status=2))
        self.folder.rmdir()
        self.assertIn("transcripts is not a folder", self.bench(status=2))

    def test_a_failing_binary_fails_the_run(self) -> None:
        for body, message in {
            "echo broken >&2; exit 9": "exited with 9: broken",
            'test "$1" = hook': "recall` exited with 1",
            "echo '{'": "reply is not JSON",
            'rm "$HOME/transcript.jsonl"; mkdir "$HOME/transcript.jsonl"; '
            f'exec "{BINARY}" "$@"': "the PreCompact hook failed",
        }.items():
            with self.subTest(message):
                self.assertIn(message, self.bench(binary=self.stub(body), status=1))

    def test_a_recorded_path_stays_in_the_scratch_project(self) -> None:
        (case,) = self.cases(made_up.claude())
        case = replace(case, paths={"a/../../outside", "a/inside"})
        Sandbox(Path(BINARY), case, self.home).create_project()
        self.assertTrue((self.home / "project/a/inside").exists())
        self.assertFalse((self.home / "outside").exists())


class Runs(Scratch):
    def test_the_binary_restores_a_request_that_the_summary_lost(self) -> None:
        made_up.write(self.folder / "shop/a.jsonl", made_up.claude())
        made_up.write(self.folder / "2030/01/02/rollout-b.jsonl", made_up.codex())
        report = self.bench("--write", self.home / "out")
        self.assertEqual(report.count("| the user's requests (1) | 0% | 100% | 100% |"), 2, report)
        self.assertNotIn("basket", report)
        saved = [path.read_text().lower() for path in (self.home / "out").iterdir()]
        self.assertEqual([OPENING in text for text in saved], [True] * 4)

    def test_misses_are_listed_only_on_request(self) -> None:
        silent = self.stub('test "$1" = hook || exit 3')
        self.assertNotIn(OPENING, self.bench(binary=silent))
        report = self.bench("--misses", binary=silent)
        self.assertIn(f"- 001-claude-s-claude, with hooks, the user's requests: {OPENING}", report)
        self.assertNotIn("with hooks, files it had edited", report)

    def test_the_binary_inherits_nothing(self) -> None:
        self.bench(binary=self.stub(f'test -z "$CANARY" && test "$HOME" != "{self.home}"'))

    def test_corpus_takes_the_longest_copy_of_a_compacted_session(self) -> None:
        def git(*args: str | Path) -> None:
            user = ["-c", "user.name=owner", "-c", "user.email=owner@example.com"]
            subprocess.run(["git", *user, *args], cwd=self.folder, env=self.env, check=True)

        out, clone = self.home / "out", self.home / "clone"
        self.assertIn("with the branch", self.script("corpus.py", out, self.folder, status=2))
        made_up.write(self.folder / "1/full.jsonl", made_up.codex()[:-1])
        made_up.write(self.folder / "2/full.jsonl", made_up.codex())
        made_up.write(self.folder / "3/full.jsonl", made_up.claude()[:5])
        git("init", "--quiet", "--initial-branch", "entire/checkpoints/v1")
        git("add", ".")
        git("commit", "--quiet", "--message", "Sessions")
        git("switch", "--quiet", "--create", "main")
        git("clone", "--quiet", ".", clone)
        self.script("corpus.py", out, clone)
        written = {path.name: path.read_text() for path in out.iterdir()}
        self.assertEqual(written, {"s-codex.jsonl": (self.folder / "2/full.jsonl").read_text()})
