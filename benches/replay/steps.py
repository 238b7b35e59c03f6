"""Reads a transcript's records as steps: one for each tool call and each typed message.

The product has its own readers. These share no code with them, so that a mistake there shows as
a miss here.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]

# Clients and their extensions write these in the user's name.
NOT_TYPED = (
    "<",
    "# Context from my IDE",
    "[Request interrupted",
    "Base directory for this skill",
    "Caveat:",
    "Implement the following plan",
    "Operation stopped by hook",
)
REFUSAL = re.compile(r"tool use was rejected.*?the user said:\s*(.+)", re.DOTALL)
SHELL_READ = re.compile(
    r"(?:^|&& |; )(?:sed -n \S+|cat|nl -ba|head(?: -n)?(?: -?\d+)?) ([\w./@-]+\.\w+)"
)
PATCHED = re.compile(r"^\*\*\* (?:Add|Update) File: (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Step:
    read: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    command: str = ""
    typed: str = ""
    correction: str = ""
    """What the user typed when refusing this call."""


def blocks(record: Record) -> list[Record]:
    content = (record.get("message") or {}).get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(record: Record) -> str:
    return "\n".join(block["text"] for block in blocks(record) if block.get("type") == "text")


def typed_steps(text: str) -> Iterator[Step]:
    if (text := text.strip()) and not text.startswith(NOT_TYPED):
        yield Step(typed=text)


def claude_steps(records: list[Record]) -> Iterator[Step]:
    refusals = {
        block["tool_use_id"]: said[1]
        for record in records
        for block in blocks(record)
        if block.get("is_error") and (said := REFUSAL.search(str(block.get("content"))))
    }
    for record in records:
        if record.get("type") == "user" and not (
            record.get("isMeta") or record.get("isCompactSummary")
        ):
            yield from typed_steps(text_of(record))
        for call in (block for block in blocks(record) if block.get("type") == "tool_use"):
            path, correction = call["input"].get("file_path"), refusals.get(call["id"], "")
            edits = call["name"] in ("Edit", "Write", "MultiEdit") and not correction
            yield Step(
                read=(path,) if path and call["name"] == "Read" else (),
                edited=(path,) if path and edits else (),
                command=call["input"].get("command", "") if call["name"] == "Bash" else "",
                correction=correction,
            )


def codex_steps(records: list[Record]) -> Iterator[Step]:
    for item in (record.get("payload") or {} for record in records):
        if item.get("type") == "user_message":
            yield from typed_steps(item.get("message", ""))
        elif item.get("type") == "custom_tool_call":
            yield Step(edited=tuple(PATCHED.findall(item.get("input", ""))))
        elif item.get("type") == "function_call" and item.get("name") == "exec_command":
            try:
                arguments = json.loads(item["arguments"])
            except ValueError:
                continue
            command, folder = arguments.get("cmd", ""), arguments.get("workdir") or ""
            read = (
                os.path.normpath(os.path.join(folder, path)) for path in SHELL_READ.findall(command)
            )
            yield Step(read=tuple(read), command=command)


def kept_messages(compaction: Record) -> str:
    """What the user typed, among the messages that Codex carries over a compaction."""
    history = compaction["payload"].get("replacement_history") or []
    kept = (item for item in history if item.get("role") == "user")
    texts = (part.get("text", "") for item in kept for part in item["content"])
    return "\n".join(text for text in texts if not text.startswith(("<", "# AGENTS.md")))


def is_compaction(record: Record) -> bool:
    return bool(record.get("isCompactSummary")) or record.get("type") == "compacted"


def summary_of(compaction: Record) -> str:
    """Codex encrypts its summary, so there this is only the user's messages, which it keeps."""
    if compaction.get("type") == "compacted":
        return kept_messages(compaction)
    return text_of(compaction)


def folder_of(record: Record) -> str:
    """The working folder that the record names, if any."""
    holder = record["payload"] if record.get("type") == "session_meta" else record
    return holder.get("cwd") or ""


STEPS = {"claude": claude_steps, "codex": codex_steps}
