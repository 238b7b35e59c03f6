"""Inputs that could make a reader slow or greedy, each at any size."""

from __future__ import annotations

import itertools
from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    """`unit` is repeated between `head` and `tail`. In it, `§` counts up."""

    name: str
    file: str
    unit: str
    head: str = ""
    tail: str = ""

    def text(self, size: int) -> bytes:
        # `¶` in the head is a run of words that grows with the size.
        head = self.head.replace("¶", "word " * (size // 10)).encode()
        pieces, room = [head], size - len(head) - len(self.tail)
        for number in itertools.count():
            piece = self.unit.replace("§", str(number)).encode()
            room -= len(piece)
            if room < 0:
                break
            pieces.append(piece)
        return b"".join([*pieces, self.tail.encode()])

    def flags(self) -> list[str]:
        return ["--plan" if self.file == PLAN else "--from", self.file]


MD, YAML, JSON, PLAN = "notes.md", "state.yaml", "state.json", "plan.md"
NEXT, CONTEXT = "## Next steps\n", "## Key context\n"

SHAPES = [
    Shape("prose", MD, "The parser keeps line § for the error message. ", CONTEXT),
    Shape("steps", MD, "- Port module § of the lexer\n", NEXT),
    Shape("facts", MD, "- Fact § holds\n", CONTEXT),
    Shape("one-letter items", MD, "- a\n", NEXT),
    Shape("paragraphs", MD, "p§\n\n", CONTEXT),
    Shape("rules", MD, "- Never touch part §\n", "## Rules\n"),
    Shape("files", MD, "- src/f§.rs: edited\n", "## Files changed\n"),
    Shape("one key", MD, "- a.rs: change §\n", "## Files changed\n"),
    Shape("own sections", MD, "## Part §\ntext\n"),
    Shape("constraints", MD, "## Constraints\n- c§\n"),
    Shape("one heading again", MD, "## Next steps\n- s§\n"),
    Shape("subheadings", MD, "### Group §\n- a\n", NEXT),
    Shape("a long subheading", MD, "- s§\n", NEXT + "### ¶\n"),
    Shape("a long own heading", MD, "- s§\n", "## ¶\n"),
    Shape("labels", MD, "**Next steps:**\n- s§\n**Risk:**\nr\n"),
    Shape("fields", MD, "Next: step §\n"),
    Shape("tags", MD, "<next_action>s§</next_action>\n"),
    Shape("code spans", MD, "`a`,", CONTEXT),
    Shape("backticks", MD, "`a``b```", CONTEXT),
    Shape("mentions", MD, "@user§ #§ ", CONTEXT),
    Shape("brackets", MD, "[", CONTEXT),
    Shape("open links", MD, "[a](", CONTEXT),
    Shape("emphasis", MD, "*a _b ", CONTEXT),
    Shape("nested quotes", MD, "> ", CONTEXT, "a"),
    Shape("nested lists", MD, "- ", CONTEXT, "a"),
    Shape("deep lists", MD, "- " * 30 + "a\n", CONTEXT),
    Shape("link definitions", MD, "[l§]: https://h.example/§\n", CONTEXT),
    Shape("a table", MD, "| a§ | b |\n", CONTEXT + "| a | b |\n|---|---|\n"),
    Shape("a code block", MD, "let x§ = 1;\n", CONTEXT + "```\n", "```\n"),
    Shape("HTML", MD, "<a b='", CONTEXT),
    Shape("one word", MD, "x", CONTEXT),
    Shape("blank lines", MD, "\n", NEXT + "- a"),
    Shape("Chinese", MD, "- 第§步：移植解析器\n", NEXT),
    Shape("secrets", MD, "- password=hunter§x9Zq\n", CONTEXT),
    Shape("names of secrets", MD, "pw:", CONTEXT),
    Shape("paths", MD, "src/a§/b.rs ", CONTEXT),
    Shape("a long summary", MD, "Sentence §. ", "## Summary\n"),
    Shape("YAML steps", YAML, "    - step §\n", "progress:\n  next:\n"),
    Shape("YAML unknown keys", YAML, "key§: value\n", "failed: x\n"),
    Shape("YAML records", YAML, "- {decision: d§, rationale: r, by: me}\n", "decisions:\n"),
    Shape("YAML flow list", YAML, "a,", "failed: [", "a]"),
    Shape("YAML comments", YAML, "- a§ #fff\n", "failed:\n"),
    Shape("YAML issue numbers", YAML, " #1", "failed: close"),
    Shape("YAML anchors", YAML, "- &a§ x\n", "failed:\n"),
    Shape("YAML nesting", YAML, "[", "failed: "),
    Shape("JSON steps", JSON, '"step §",', '{"next_steps": [', '"end"]}'),
    Shape("JSON numbers", JSON, "1,", '{"failed": [', "1]}"),
    Shape("JSON unknown keys", JSON, '"k§": 1,', "{", '"failed": "x"}'),
    Shape("JSON one wide record", JSON, '"k§": 1,', '{"decisions": [{', '"decision": "x"}]}'),
    Shape("JSON escapes", JSON, "\\u00e9\\n", '{"failed": "', '"}'),
    Shape("JSON nesting", JSON, '{"a":'),
    Shape("plan boxes", PLAN, "- [x] Task §\n- [ ] Task\n"),
    Shape("plan rules", PLAN, "---\n- [~] a\n"),
    Shape("plan on one line", PLAN, "- [ ] "),
    Shape("plan front matter", PLAN, "key§: value\n", "---\n", "---\n- [ ] a"),
]
