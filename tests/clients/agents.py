"""Drives each real client, headless, against a scripted model."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from dialects import Anthropic, ChatCompletions, Google, OpenAi
from model import Call, Dialect, Hang, Json, Model, Step
from project import Project, tool

PATIENCE = 180
MADE_UP_KEY = "scripted"
SHARED_CACHE = tempfile.TemporaryDirectory(prefix="ckpt-cache-")
"""Copilot CLI unpacks over 200 MB at its first start."""
atexit.register(SHARED_CACHE.cleanup)


class Agent(ABC):
    name: str
    dialect: Dialect
    full_context: int
    """A context size at which the client compacts by itself."""
    compacts_in_background = False
    mcp_prefix: str
    """What stands before the name of one of our MCP server's tools."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.model = Model(self.dialect, compacts_in_background=self.compacts_in_background)
        self.env = self.configure()

    @abstractmethod
    def configure(self) -> dict[str, str]:
        """Points the client at the model, and returns the variables that it needs."""

    @abstractmethod
    def arguments(self, prompt: str, resume: bool) -> list[str]: ...

    @abstractmethod
    def shell(self, command: str) -> Call: ...

    @abstractmethod
    def write(self, path: str) -> Call: ...

    @abstractmethod
    def todos(self, items: list[str]) -> list[Call]: ...

    def install(self, *flags: str) -> None:
        self.project.ckpt("init", "--client", self.name, *flags)

    def save(self, notes: str) -> Call:
        """Saves as the skill says to, with the notes on standard input."""
        return self.shell(f"ckpt-issue save --from - <<'NOTES'\n{notes}\nNOTES")

    def mcp(self, name: str, **arguments: object) -> Call:
        return Call(self.mcp_prefix + name, arguments)

    def compaction(self, then: str = "true") -> list[Call]:
        """A step that fills the context, and `then`, the first command after the compaction."""
        fill = replace(self.shell(f"echo {uuid.uuid4().hex}"), tokens=self.full_context)
        # Claude Code writes its summary to the transcript a moment later. A real model is slower.
        return [fill, self.shell(f"sleep 0.3; {then}")]

    def summarise_as(self, text: str) -> None:
        self.model.summary = text

    def turn(self, prompt: str, *script: Step, resume: bool = False) -> str:
        """Runs the client for one turn, and returns what it printed."""
        with self._running(self.arguments(prompt, resume), script) as process:
            output, _ = process.communicate(timeout=PATIENCE)
        self._require_finished(process, output)
        return output

    def _require_finished(self, process: subprocess.Popen[str], output: str) -> None:
        if process.returncode != 0 or self.model.script:
            left = len(self.model.script)
            raise AssertionError(
                f"{self.name} exited {process.returncode}, {left} steps early:\n{output}"
            )

    @contextlib.contextmanager
    def mid_turn(self, prompt: str, *script: Step, resume: bool = False) -> Iterator[None]:
        """Holds the client after the script's last step, and kills it on leaving."""
        self.model.hanging.clear()
        with self._running(self.arguments(prompt, resume), (*script, Hang())):
            if not self.model.hanging.wait(PATIENCE):
                raise AssertionError(f"{self.name} never reached the end of its script")
            yield

    @contextlib.contextmanager
    def _running(
        self, arguments: list[str], script: tuple[Step, ...], stdin: int = subprocess.DEVNULL
    ) -> Iterator[subprocess.Popen[str]]:
        self.model.script.extend(script)
        with subprocess.Popen(
            [tool(self.name), *arguments],
            cwd=self.project.repo,
            env=self.project.env | self.env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)


class Claude(Agent):
    name = "claude"
    dialect = Anthropic()
    full_context = 990_000
    allowed_tools = "Bash,Write,Agent"
    mcp_prefix = "mcp__ckpt-issue__"

    def configure(self) -> dict[str, str]:
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": MADE_UP_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        permissions = [
            "--allowedTools",
            self.allowed_tools,
            "--permission-mode",
            "acceptEdits",
        ]
        return [*permissions, *["--continue"] * resume, "-p", prompt]

    def hosted_turn(self, prompt: str, *script: Step, refusal: str) -> list[Json]:
        """Resumes for one turn over the interface that an IDE uses, and returns the client's events.

        The user refuses each call that needs permission, with the words in `refusal`.
        """
        arguments = [
            *("--continue", "-p", "--verbose", "--permission-mode", "default"),
            *("--input-format", "stream-json", "--output-format", "stream-json"),
            *("--permission-prompt-tool", "stdio"),
        ]
        lines, events = [], []
        with self._running(arguments, script, subprocess.PIPE) as process:
            assert process.stdin and process.stdout
            watchdog = threading.Timer(PATIENCE, os.killpg, (process.pid, signal.SIGKILL))
            watchdog.daemon = True
            watchdog.start()
            message = {"type": "user", "message": {"role": "user", "content": prompt}}
            print(json.dumps(message), file=process.stdin, flush=True)
            for line in process.stdout:
                lines.append(line)
                if not line.startswith("{"):
                    continue
                events.append(event := json.loads(line))
                if event["type"] == "control_request":
                    response = {
                        "subtype": "success",
                        "request_id": event["request_id"],
                        "response": {"behavior": "deny", "message": refusal},
                    }
                    message = {"type": "control_response", "response": response}
                    print(json.dumps(message), file=process.stdin, flush=True)
                elif event["type"] == "result":
                    process.stdin.close()
            process.wait()
            watchdog.cancel()
        self._require_finished(process, "".join(lines))
        return events

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def write(self, path: str) -> Call:
        return Call("Write", {"file_path": str(self.project.repo / path), "content": "pass\n"})

    def todos(self, items: list[str]) -> list[Call]:
        return [Call("TaskCreate", {"subject": item, "description": "-"}) for item in items]


class Codex(Agent):
    name = "codex"
    dialect = OpenAi()
    full_context = 190_000

    def configure(self) -> dict[str, str]:
        config = f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            model_auto_compact_token_limit = 150000
            tools.update_plan.enabled = true
            features.plugins = false
            analytics.enabled = false

            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.model.url}/v1"
            wire_api = "responses"
            env_key = "SCRIPTED_KEY"

            [projects."{self.project.repo}"]
            trust_level = "trusted"
        """
        self.project.write(self.project.home / ".codex/config.toml", config)
        return {"SCRIPTED_KEY": MADE_UP_KEY}

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        # The flag stands in for the approval that a user gives in `/hooks`.
        options = ["--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"]
        return ["exec", *options, *["resume", "--last"] * resume, prompt]

    def mcp(self, name: str, **arguments: object) -> Call:
        return Call(name, arguments, namespace="mcp__ckpt_issue")

    def shell(self, command: str) -> Call:
        return Call("exec_command", {"cmd": command})

    def write(self, path: str) -> Call:
        return Call(
            "apply_patch",
            f"*** Begin Patch\n*** Add File: {path}\n+pass\n*** End Patch\n",
        )

    def todos(self, items: list[str]) -> list[Call]:
        return [
            Call(
                "update_plan",
                {"plan": [{"step": item, "status": "pending"} for item in items]},
            )
        ]


class Gemini(Agent):
    name = "gemini"
    dialect = Google()
    full_context = 400_000
    mcp_prefix = "mcp_ckpt-issue_"

    def configure(self) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"compressionThreshold": 0.2},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.project.write(self.project.home / ".gemini/settings.json", settings)
        return {
            "GEMINI_API_KEY": MADE_UP_KEY,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return [
            "--model",
            "gemini-2.5-pro",
            "--yolo",
            *["--resume", "latest"] * resume,
            "-p",
            prompt,
        ]

    def summarise_as(self, text: str) -> None:
        super().summarise_as(f"<state_snapshot>\n{text}\n</state_snapshot>")

    def shell(self, command: str) -> Call:
        return Call("run_shell_command", {"command": command})

    def write(self, path: str) -> Call:
        return Call("write_file", {"file_path": path, "content": "pass\n"})

    def todos(self, items: list[str]) -> list[Call]:
        return [
            Call(
                "write_todos",
                {"todos": [{"description": item, "status": "pending"} for item in items]},
            )
        ]


class Copilot(Agent):
    name = "copilot"
    dialect = ChatCompletions("summary of the conversation")
    full_context = 170_000
    compacts_in_background = True
    mcp_prefix = "ckpt-issue-"

    def configure(self) -> dict[str, str]:
        return {
            "XDG_CACHE_HOME": SHARED_CACHE.name,
            "COPILOT_OFFLINE": "true",
            "COPILOT_MODEL": "scripted",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": MADE_UP_KEY,
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "200000",
            # Stands in for the user's trust in the folder, too.
            "COPILOT_ALLOW_ALL": "true",
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return [*["--continue"] * resume, "-p", prompt]

    def compaction(self, then: str = "true") -> list[Call]:
        fill, after = super().compaction(then)
        # The summary is written during this command.
        return [fill, self.shell("sleep 1"), after]

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "-"})

    def write(self, path: str) -> Call:
        (self.project.repo / path).parent.mkdir(exist_ok=True)
        return Call("create", {"path": str(self.project.repo / path), "file_text": "pass\n"})

    def todos(self, items: list[str]) -> list[Call]:
        rows = ", ".join(f"('todo-{n}', '{item}')" for n, item in enumerate(items))
        query = f"INSERT INTO todos (id, title) VALUES {rows}"
        return [Call("sql", {"description": "-", "query": query})]


class CopilotOnClaudesHooks(Copilot):
    def install(self, *flags: str) -> None:
        self.project.ckpt("init", "--client", "claude", *flags)


class CopilotOnBothHooks(Copilot):
    def install(self, *flags: str) -> None:
        self.project.ckpt("init", "--client", "claude,copilot", *flags)


class OpenCode(Agent):
    name = "opencode"
    dialect = ChatCompletions("<template>")
    full_context = 199_000
    mcp_prefix = "ckpt-issue_"

    def configure(self) -> dict[str, str]:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": MADE_UP_KEY},
            "models": {"scripted": {"limit": {"context": 200_000, "output": 8_000}}},
        }
        config = {"model": "scripted/scripted", "provider": {"scripted": provider}}
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            # Or it waits 75 seconds for its package of plugin types.
            "npm_config_offline": "true",
        }

    def arguments(self, prompt: str, resume: bool) -> list[str]:
        return ["run", *["--continue"] * resume, prompt]

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command})

    def write(self, path: str) -> Call:
        return Call("write", {"filePath": str(self.project.repo / path), "content": "pass\n"})

    def todos(self, items: list[str]) -> list[Call]:
        todos = [{"content": item, "status": "pending", "priority": "high"} for item in items]
        return [Call("todowrite", {"todos": todos})]


EVERY_CLIENT = (Claude, Codex, Gemini, Copilot, OpenCode)
