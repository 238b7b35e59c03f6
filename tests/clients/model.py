"""A model server on loopback that follows a script and records what it is asked.

The script says what the agent does; a dialect says it in one vendor's wire format. Unless a test
sets another, every summary leaves everything out, so whatever the next request still knows came
from the client or from a hook.
"""

from __future__ import annotations

import json
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Protocol

Json = dict[str, Any]

EMPTY_SUMMARY = "Some work took place earlier."


@dataclass(frozen=True)
class Say:
    """Ends the turn with a reply."""

    text: str
    tokens: int = 1_000


@dataclass(frozen=True)
class Call:
    """Calls one of the client's tools. `tokens` is the context size that the reply reports."""

    tool: str
    arguments: Json | str
    tokens: int = 1_000
    namespace: str | None = None


@dataclass(frozen=True)
class Hang:
    """Never answers, which holds the client in the middle of a turn."""


@dataclass(frozen=True)
class Meanwhile:
    """Happens elsewhere, while the client waits for the next step."""

    action: Callable[[], None]


Step = Say | Call | Hang | Meanwhile


@dataclass(frozen=True)
class Aftermath:
    """The text of the two requests that follow a compaction."""

    at_once: str
    after_a_tool: str


@dataclass(frozen=True)
class Response:
    content_type: str
    body: str


class Dialect(Protocol):
    def aside(self, path: str, request: Json) -> Response | None:
        """Answers a request that is no step of the agent: a token count or a title."""

    def wants_summary(self, path: str, request: Json) -> bool: ...

    def answer(self, path: str, request: Json, step: Say | Call, serial: int) -> Response: ...


def strings(value: Any) -> Iterator[str]:
    """Yields every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


class Model:
    def __init__(self, dialect: Dialect, *, compacts_in_background: bool = False) -> None:
        self.script: deque[Step] = deque()
        self.summary = EMPTY_SUMMARY
        self.requests: list[Json] = []
        """The agent's requests, without summaries and asides."""
        self.compactions: list[int] = []
        """For each compaction, the index in `requests` of the first request after it."""
        self.hanging = threading.Event()
        self._dialect = dialect
        self._compacts_in_background = compacts_in_background
        self._has_summarised = False
        self._closed = threading.Event()
        self._serial = 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}"

    def seen(self, index: int = -1) -> str:
        """Returns all the text of one request, as the model would read it."""
        return "\n".join(strings(self.requests[index]))

    def seen_after_compaction(self, number: int = -1) -> Aftermath:
        first = self.compactions[number]
        return Aftermath(self.seen(first), self.seen(first + 1))

    def close(self) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def respond(self, path: str, request: Json) -> Response | None:
        if aside := self._dialect.aside(path, request):
            return aside
        with self._lock:
            self._serial += 1
            serial = self._serial
            step = self._next_step(path, request)
        if isinstance(step, Hang):
            self.hanging.set()
            self._closed.wait()
            return None
        return self._dialect.answer(path, request, step, serial)

    def _next_step(self, path: str, request: Json) -> Say | Call | Hang:
        if self._dialect.wants_summary(path, request):
            self._has_summarised = True
            return Say(self.summary)
        if self._has_summarised and self._uses_summary(request):
            self._has_summarised = False
            self.compactions.append(len(self.requests))
        self.requests.append(request)
        while self.script:
            step = self.script.popleft()
            if not isinstance(step, Meanwhile):
                return step
            step.action()
        return Say("The script has ended.")

    def _uses_summary(self, request: Json) -> bool:
        """A client that works on while it compacts sends the whole conversation a little longer."""
        if not self._compacts_in_background:
            return True
        return len(request["messages"]) < len(self.requests[-1]["messages"])


def _handler(model: Model) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            response = model.respond(self.path, request)
            if response is None:
                return
            body = response.body.encode()
            self.send_response(200)
            self.send_header("Content-Type", response.content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler
