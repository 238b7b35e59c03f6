"""What the tests on real clients share."""

from __future__ import annotations

import html
import re
import unittest
from collections.abc import Callable
from typing import TypeVar

from agents import Agent
from project import Project

AnyAgent = TypeVar("AnyAgent", bound=Agent)


def injections(text: str) -> list[str]:
    """Returns what our hooks put into a request. Gemini CLI escapes angle brackets."""
    return re.findall(r"<ckpt-issue>.*?</ckpt-issue>", html.unescape(text), re.DOTALL)


def restores(text: str) -> list[str]:
    """Leaves out the reminder, which a client may carry across the compaction."""
    return [injection for injection in injections(text) if "was compacted" in injection]


class Case(unittest.TestCase):
    def start(self, kind: type[AnyAgent], project: Project | None = None) -> AnyAgent:
        """Returns a client with its own model, in `project` or a new one."""
        if project is None:
            project = Project()
            self.addCleanup(project.close)
        agent = kind(project)
        self.addCleanup(agent.model.close)
        return agent

    def assert_holds(self, text: str, facts: list[str]) -> None:
        missing = [fact for fact in facts if fact not in text]
        self.assertEqual(missing, [], "\n".join(injections(text)) or text[-3000:])


def in_each(
    *kinds: type[Agent], flags: tuple[str, ...] = ()
) -> Callable[[Callable[[Case, Agent], None]], Callable[[Case], None]]:
    """Runs a test once in each of these clients, after an `init` with `flags`."""

    def decorate(test: Callable[[Case, Agent], None]) -> Callable[[Case], None]:
        def run(case: Case) -> None:
            for kind in kinds:
                with case.subTest(kind.__name__):
                    agent = case.start(kind)
                    agent.install(*flags)
                    test(case, agent)

        return run

    return decorate
