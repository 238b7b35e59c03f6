"""The vendors' wire formats, as far as their clients need them."""

from __future__ import annotations

import json

from model import Call, Json, Response, Say, strings


def _json(value: Json) -> Response:
    return Response("application/json", json.dumps(value))


def _events(*events: Json) -> Response:
    frames = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response("text/event-stream", "".join(frames))


class Anthropic:
    """`POST /v1/messages`."""

    def aside(self, path: str, request: Json) -> Response | None:
        if "count_tokens" in path:
            return _json({"input_tokens": 1_000})
        if not request.get("tools") and not self.wants_summary(path, request):
            return self.answer(path, request, Say("Untitled"), 0)
        return None

    def wants_summary(self, path: str, request: Json) -> bool:
        latest = strings(request["messages"][-2:])
        return any("create a detailed summary of" in text for text in latest)

    def answer(self, path: str, request: Json, step: Say | Call, serial: int) -> Response:
        block: Json
        if isinstance(step, Say):
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": step.text}
        else:
            block = {
                "type": "tool_use",
                "id": f"toolu_{serial}",
                "name": step.tool,
                "input": {},
            }
            delta = {
                "type": "input_json_delta",
                "partial_json": json.dumps(step.arguments),
            }
        usage = {"input_tokens": step.tokens, "output_tokens": 10}
        message = {
            "id": f"msg_{serial}",
            "type": "message",
            "role": "assistant",
            "content": [],
        }
        stop = "end_turn" if isinstance(step, Say) else "tool_use"
        return _events(
            {
                "type": "message_start",
                "message": message | {"model": request["model"], "usage": usage},
            },
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        )


class OpenAi:
    """`POST /v1/responses`."""

    def aside(self, path: str, request: Json) -> Response | None:
        return None

    def wants_summary(self, path: str, request: Json) -> bool:
        return any(
            "CONTEXT CHECKPOINT COMPACTION" in text for text in strings(request["input"][-1])
        )

    def answer(self, path: str, request: Json, step: Say | Call, serial: int) -> Response:
        item: Json
        if isinstance(step, Say):
            content = [{"type": "output_text", "text": step.text}]
            item = {
                "type": "message",
                "id": f"msg_{serial}",
                "role": "assistant",
                "content": content,
            }
        elif isinstance(step.arguments, str):
            item = {
                "type": "custom_tool_call",
                "name": step.tool,
                "input": step.arguments,
            }
        else:
            item = {
                "type": "function_call",
                "name": step.tool,
                "arguments": json.dumps(step.arguments),
            }
        if isinstance(step, Call):
            item["call_id"] = f"call_{serial}"
            if step.namespace:
                item["namespace"] = step.namespace
        usage = {
            "input_tokens": step.tokens,
            "output_tokens": 10,
            "total_tokens": step.tokens + 10,
        }
        return _events(
            {"type": "response.created", "response": {"id": f"resp_{serial}"}},
            {"type": "response.output_item.done", "item": item},
            {
                "type": "response.completed",
                "response": {"id": f"resp_{serial}", "usage": usage},
            },
        )


class Google:
    """`POST /v1beta/models/MODEL:streamGenerateContent`, and `:generateContent` for summaries."""

    def aside(self, path: str, request: Json) -> Response | None:
        return _json({"totalTokens": 1_000}) if ":countTokens" in path else None

    def wants_summary(self, path: str, request: Json) -> bool:
        return ":generateContent" in path

    def answer(self, path: str, request: Json, step: Say | Call, serial: int) -> Response:
        part: Json
        if isinstance(step, Say):
            part = {"text": step.text}
        else:
            part = {"functionCall": {"name": step.tool, "args": step.arguments}}
        reply = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": step.tokens,
                "candidatesTokenCount": 10,
                "totalTokenCount": step.tokens + 10,
            },
        }
        if self.wants_summary(path, request):
            return _json(reply)
        return Response("text/event-stream", f"data: {json.dumps(reply)}\n\n")


class ChatCompletions:
    """`POST /v1/chat/completions`."""

    def __init__(self, summary_prompt: str) -> None:
        """`summary_prompt` is a phrase of the client's request for a summary."""
        self._summary_prompt = summary_prompt

    def aside(self, path: str, request: Json) -> Response | None:
        if not request.get("tools") and not self.wants_summary(path, request):
            return self.answer(path, request, Say("Untitled"), 0)
        return None

    def wants_summary(self, path: str, request: Json) -> bool:
        return any(self._summary_prompt in text for text in strings(request["messages"][-1]))

    def answer(self, path: str, request: Json, step: Say | Call, serial: int) -> Response:
        message: Json = {"role": "assistant"}
        if isinstance(step, Say):
            message["content"] = step.text
        else:
            function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
            message["tool_calls"] = [call]
        end = {"index": 0, "finish_reason": "stop" if isinstance(step, Say) else "tool_calls"}
        usage = {
            "prompt_tokens": step.tokens,
            "completion_tokens": 10,
            "total_tokens": step.tokens + 10,
        }
        head = {"id": f"chat_{serial}", "created": 1, "model": request["model"]}
        if not request.get("stream"):
            return _json(head | {"choices": [end | {"message": message}], "usage": usage})
        chunks = [
            head | {"choices": [{"index": 0, "delta": message}]},
            head | {"choices": [end | {"delta": {}}], "usage": usage},
        ]
        frames = [*map(json.dumps, chunks), "[DONE]"]
        return Response("text/event-stream", "".join(f"data: {frame}\n\n" for frame in frames))
