"""The first release and this one, set up to share an issue."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from rig import Case, Clone, Json, Server

FIRST = os.environ["CKPT_FIRST_BIN"]


@dataclass
class Pair:
    old: Clone
    new: Clone
    github: Server | None

    def turn(self, clone: Clone, *args: str, code: int = 0) -> None:
        """Runs a command. Local issues then reach the other clone through git."""
        clone.ckpt(*args, code=code)
        other = self.new if clone is self.old else self.old
        if self.github is None and other.path != clone.path:
            clone.run("git", "add", "--all")
            clone.run("git", "commit", "--allow-empty", "--message=Take a turn")
            other.run("git", "pull", "--ff-only", str(clone.path), "main")

    def start(self, clone: Clone, *flags: str) -> str:
        """Saves to a new issue, and returns its id."""
        self.turn(clone, "save", *flags)
        return clone.json("status")["issue"]

    def both(self, *args: str) -> tuple[Json, Json]:
        return self.old.json(*args), self.new.json(*args)


class PairCase(Case):
    def local_clone(self, account: str, session: str) -> Clone:
        home = self.scratch()
        (home / ".gitconfig").write_text(
            f"[user]\nname = {account}\nemail = {account}@example.com\n"
        )
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
        clone = Clone(
            home / "api", env | {"CKPT_ISSUE_KEYRING": "0", "CKPT_ISSUE_SESSION": session}
        )
        clone.path.mkdir()
        clone.run("git", "init", "--initial-branch=main")
        return clone

    def pair(self, tracker: str, clones: int) -> Pair:
        """One clone has two sessions of one account. Two clones have an account each."""
        github = self.forge("github") if tracker == "github" else None

        def clone(account: str, session: str) -> Clone:
            if github:
                return self.clone(github, account, session)
            return self.local_clone(account, session)

        new = clone("owner", "new")
        if clones == 1:
            old = replace(new, env=new.env | {"CKPT_ISSUE_SESSION": "old"}, binary=FIRST)
            return Pair(old, new, github)
        pair = Pair(replace(clone("teammate", "old"), binary=FIRST), new, github)
        if github is None:
            (new.path / ".ckpt-issue.toml").write_text('local.dir = "issues"\n')
            pair.turn(new, "status")
        return pair


def on(*trackers: str) -> Callable[[Callable[..., None]], Callable[[PairCase], None]]:
    """Runs a test on each tracker, in one clone and in two."""

    def decorate(test: Callable[..., None]) -> Callable[[PairCase], None]:
        def run(case: PairCase) -> None:
            for tracker in trackers:
                for clones in (1, 2):
                    with case.subTest(tracker=tracker, clones=clones):
                        test(case, case.pair(tracker, clones))

        return run

    return decorate
