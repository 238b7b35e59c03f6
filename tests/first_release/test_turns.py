"""The first release and this one take turns on one issue."""

from dataclasses import replace

from pair import FIRST, Pair, PairCase, on
from rig import Clone, Json

RULES = [
    "Never add a runtime dependency",
    "Ask @teammate before touching #1 or Vec<T>",
    "Check with:\n```sh\nmake check # all of it\n```",
    "Keep three things:\nthe API\n\n- the schema\n- the CLI",
    "Do not write\n### Next steps\nin a note",
]
RULE_FLAGS = [f"--rule={rule}" for rule in RULES]
NOTES = {
    "context": ["The pool has ten connections", "@teammate owns #1"],
    "decisions": ["Use Postgres: it survives a restart"],
    "failed": ["A lock in the process: there are six workers"],
}
FLAGS = {"context": "--context", "decisions": "--decision", "failed": "--failed"}
NOTE_FLAGS = [f"{FLAGS[key]}={text}" for key, texts in NOTES.items() for text in texts]
SUMMARY = "Store refund keys, so that a retried request never pays a customer twice."


class Turns(PairCase):
    def assert_holder(self, pair: Pair, session: str | None) -> None:
        old, new = (issue["holder"] for [issue] in pair.both("list"))
        # A later release may add keys.
        self.assertEqual(old, new and {key: new[key] for key in old})
        self.assertEqual(new and new["session"], session)

    def assert_same_checkpoint(self, pair: Pair, *args: str) -> Json:
        """Checks that both read one unedited checkpoint alike, and returns it."""
        old, new = pair.both("recall", *args)
        self.assertEqual((old["edited"], new["edited"]), (False, False))
        # The first release has the rules as a section of a person's own, in their markdown.
        self.assertEqual(
            *(
                [section["heading"] for section in each["checkpoint"].pop("other")]
                for each in (old, new)
            )
        )
        self.assertEqual(
            old["checkpoint"], {key: new["checkpoint"][key] for key in old["checkpoint"]}
        )
        return new["checkpoint"]

    @on("github", "local")
    def test_an_old_save_that_replaces_the_rules_loses_none(self, pair: Pair) -> None:
        issue = pair.start(pair.new, "Start", "--rule", "Never push")
        notes = pair.old.path.parent / "notes.md"
        notes.write_text("### Rules\n- Ask first\n")
        pair.turn(pair.old, "save", "--issue", issue, "--takeover", "--from", str(notes))
        for step in range(10):
            pair.turn(pair.old, "save", f"Step {step}")
        for _ in range(2):
            _, new = pair.both("recall", issue)
            self.assertEqual(new["checkpoint"]["rules"], ["Never push", "Ask first"])

    @on("github", "local")
    def test_both_agree_on_the_holder(self, pair: Pair) -> None:
        issue = pair.start(pair.new, "Start", *RULE_FLAGS)
        self.assert_holder(pair, "new")
        for holder, other in [(pair.new, pair.old), (pair.old, pair.new)]:
            names = [clone.env["CKPT_ISSUE_SESSION"] for clone in (holder, other)]
            turns = [
                (holder, ["save", "One"], 0, names[0]),
                (holder, ["save", "Two"], 0, names[0]),
                (other, ["claim", issue], 5, names[0]),
                (holder, ["release"], 0, None),
                (other, ["claim", issue], 0, names[1]),
                (holder, ["claim", issue], 5, names[1]),
                (holder, ["save", "Three", "--issue", issue, "--takeover"], 0, names[0]),
                (holder, ["save", "Four"], 0, names[0]),
                (other, ["claim", issue, "--takeover"], 0, names[1]),
            ]
            for clone, args, code, expected in turns:
                pair.turn(clone, *args, code=code)
                self.assert_holder(pair, expected)

    @on("github", "local")
    def test_no_rule_or_note_is_lost(self, pair: Pair) -> None:
        issue = pair.start(pair.new, "Start", *RULE_FLAGS, *NOTE_FLAGS)
        rules, context = list(RULES), list(NOTES["context"])
        for number, clone in enumerate(
            [pair.old, pair.old, pair.new, pair.new, pair.old, pair.new]
        ):
            context.append(f"Fact {number}")
            flags = [f"Step {number}", "--context", context[-1], "--issue", issue, "--takeover"]
            if clone is pair.new:
                rules.append(f"Rule {number}")
                flags += ["--rule", rules[-1]]
            pair.turn(clone, "save", *flags)
            checkpoint = self.assert_same_checkpoint(pair, issue)
            expected = NOTES | {"rules": rules, "context": context, "next": [f"Step {number}"]}
            self.assertEqual({key: checkpoint[key] for key in expected}, expected)
            recall = pair.old.ckpt("recall", issue)
            self.assertEqual([word for word in " ".join(rules).split() if word not in recall], [])

    @on("github", "local")
    def test_a_dropped_note_stays_away(self, pair: Pair) -> None:
        issue = pair.start(pair.old, "Start", "--decision", "Use Redis", *NOTE_FLAGS)
        take = ["save", "--issue", issue, "--takeover"]
        pair.turn(pair.new, *take, "--rule", "Never deploy on Friday", "--rule", RULES[0])
        pair.turn(pair.old, *take, "Read the rules")
        pair.turn(pair.new, *take, "--drop", "redis", "--drop", "friday")
        for number, clone in enumerate([*[pair.old] * 6, pair.new]):
            pair.turn(clone, *take, f"Step {number}")
            checkpoint = self.assert_same_checkpoint(pair, issue)
            self.assertEqual(
                (checkpoint["decisions"], checkpoint["rules"]), (NOTES["decisions"], RULES[:1])
            )

    @on("github")
    def test_a_dropped_comment_stays_away(self, pair: Pair) -> None:
        assert pair.github
        issue = pair.start(pair.new, "Start")
        for body in ("Do not upper-case the names", "Sort the rows"):
            pair.github.control("add_comment", issue=int(issue), body=body, author="teammate")
        pair.turn(pair.new, "save", "--drop", "upper-case")
        for number, clone in enumerate([*[pair.old] * 12, pair.new, pair.new]):
            pair.turn(clone, "save", f"Step {number}", "--issue", issue, "--takeover")
            self.assertNotIn("upper-case", pair.old.ckpt("recall", issue))
            for reader in (pair.new, self.clone(pair.github, "owner", "fresh")):
                comments = reader.json("recall", issue)["comments"]
                self.assertEqual([comment["body"] for comment in comments], ["Sort the rows"])

    @on("github")
    def test_the_first_release_reads_a_folded_issue(self, pair: Pair) -> None:
        assert pair.github
        issue = pair.start(pair.old, "Read api/keys.py", "--summary", SUMMARY, *NOTE_FLAGS)
        unfolded = [pair.old.json("recall", issue)["checkpoint"]]
        for flags in (RULE_FLAGS, ["--drop=pool", "--done=Fix `a --> b` for @teammate"], []):
            step = f"Edit api/step_{len(unfolded)}.py"
            pair.turn(pair.new, "save", step, "--issue", issue, "--takeover", *flags)
            unfolded.append(pair.old.json("recall", issue)["checkpoint"])
        comments = pair.github.control("comments", issue=int(issue))
        folds = sum("<details>" in comment["body"] for comment in comments)
        self.assertEqual(folds, 3 if pair.old.path == pair.new.path else 2)

        # A fresh clone has no copy from before the folds.
        for old in (pair.old, replace(self.clone(pair.github, "teammate", "fresh"), binary=FIRST)):
            for checkpoint in unfolded:
                read = old.json("recall", issue, "--checkpoint", checkpoint["id"])
                self.assertEqual((read["checkpoint"], read["edited"]), (checkpoint, False))
            ids = [entry["checkpoint"] for entry in old.json("log", issue)]
            self.assertEqual(ids, [checkpoint["id"] for checkpoint in reversed(unfolded)])
            self.assertIn("0 errors, 0 warnings", old.ckpt("lint", "--strict", issue))

    def outbox(self, clone: Clone) -> dict[str, bytes]:
        files = (clone.path / ".git/ckpt-issue/outbox").rglob("*")
        return {str(file): file.read_bytes() for file in files if file.is_file()}

    def test_the_first_release_refuses_a_queued_rule_and_leaves_it_whole(self) -> None:
        pair = self.pair("github", clones=1)
        issue = pair.start(pair.new, "Start", "--decision", "Use Redis")
        pair.new.ckpt("--offline", "save", *RULE_FLAGS, "--drop", "redis")
        queued = self.outbox(pair.new)
        self.assertEqual(len(queued), 1)

        same_session = replace(pair.new, binary=FIRST)
        for old in (same_session, pair.old):
            for args in (["sync"], ["save", "Step"]):
                self.assertIn("newer", old.ckpt("--json", *args, code=1))
                self.assertLessEqual(queued.items(), self.outbox(old).items())

        pair.new.ckpt("sync")
        checkpoint = self.assert_same_checkpoint(pair, issue)
        self.assertEqual((checkpoint["rules"], checkpoint["decisions"]), (RULES, []))

    def test_code_that_was_handed_over_outlasts_a_save_by_the_first_release(self) -> None:
        pair = self.pair("local", clones=1)
        pair.new.run("git", "commit", "--allow-empty", "--message=Start")
        (pair.new.path / "lexer.rs").write_text("begun")
        issue = pair.new.json("handoff", "Finish the lexer")["issue"]
        self.assertIsNone(pair.old.json("list")[0]["holder"])
        pair.old.ckpt("save", "--issue", issue, "--context", "It is a stream")
        pair.old.ckpt("release")

        self.assertIn("It is a stream", pair.new.ckpt("resume", issue, "--worktree", "../second"))
        self.assertEqual((pair.new.path.parent / "second/lexer.rs").read_text(), "begun")
