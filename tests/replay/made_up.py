"""One invented session, in the shape of each client's transcript."""

import json
from pathlib import Path
from typing import Any

Record = dict[str, Any]

ROOT = "/home/zoë/shop"
REQUEST = "Make the basket round each price to whole cents before it adds the tax"
OPENING = "make the basket round each price to whole cents before it adds"
CORRECTION = "leave the vendor folder alone and wrap it instead"
SUMMARY = "The agent changed `basket.py`."


def said(role: str, content: str | list[Record], **fields: object) -> Record:
    message = {"role": role, "content": content}
    return {"type": role, "sessionId": "s-claude", "cwd": ROOT, "message": message, **fields}


def claude(calls_after: int = 10) -> list[Record]:
    records = [said("user", "hi"), said("user", REQUEST)]

    def call(name: str, error: str = "", **arguments: str) -> None:
        key = f"call-{len(records)}"
        use = {"type": "tool_use", "id": key, "name": name, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": key, "content": error or "ok"}
        records.append(said("assistant", [use]))
        records.append(said("user", [result | {"is_error": bool(error)}]))

    records.append(said("user", "<note>the client wrote this line, and the user did not</note>"))
    records.append(said("user", "a subagent was given this task by the agent", isSidechain=True))
    for path in (f"{ROOT}/tax/rates.py", f"{ROOT}/post/rates.py", "/elsewhere/notes.txt"):
        call("Read", file_path=path)
    call("Edit", file_path=f"{ROOT}/src/basket.py")
    refusal = f"The tool use was rejected. To tell you how to proceed, the user said:\n{CORRECTION}"
    call("Edit", refusal, file_path=f"{ROOT}/vendor/money.py")
    for command in ("pytest -q 2>&1 | tail -5", "make docs", "git status", "ls src", "ls tax"):
        call("Bash", command=command)
    records.append({"type": "system", "subtype": "compact_boundary"})
    records.append(said("user", SUMMARY, isCompactSummary=True))
    call("Read", file_path=f"{ROOT}/tax/rates.py")
    call("Bash", command="cd src && pytest -q")
    for _ in range(calls_after - 2):
        call("Bash", command="git status")
    return records


def codex() -> list[Record]:
    def item(**payload: str) -> Record:
        return {"type": "response_item", "payload": payload}

    def shell(command: str) -> Record:
        arguments = json.dumps({"cmd": command, "workdir": ROOT})
        return item(type="function_call", name="exec_command", arguments=arguments, call_id="c")

    patch = "*** Begin Patch\n*** Update File: src/basket.py\n@@\n-a\n+b\n*** End Patch"
    kept = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
        for text in ("# AGENTS.md for the shop", "carry on")
    ]
    work = [shell("sed -n 1,9p tax/rates.py"), shell("pytest -q"), *[shell("git status")] * 8]
    return [
        {"type": "session_meta", "payload": {"id": "s-codex", "cwd": ROOT}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": REQUEST}},
        item(type="custom_tool_call", name="apply_patch", input=patch, call_id="p"),
        *work,
        {"type": "compacted", "payload": {"message": "", "replacement_history": kept}},
        *work,
    ]


def write(path: Path, records: list[Record], tail: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records) + tail)
