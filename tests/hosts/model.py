"""A scripted model on loopback, which speaks the streaming protocols of the clients."""

from __future__ import annotations

import json
import threading
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, NamedTuple, Union

Json = Any


class Call(NamedTuple):
    """A tool call. Codex's patch tool takes bare text in place of an object."""

    tool: str
    arguments: dict[str, Json] | str


# Text ends the model's turn.
Step = Union[Call, str]


def anthropic(step: Step, n: int) -> list[Json]:
    block: Json
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{n}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{n}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    reason = "end_turn" if isinstance(step, str) else "tool_use"
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(step: Step, n: int) -> list[Json]:
    item: Json
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    else:
        item = {"call_id": f"call_{n}", "name": step.tool}
        if isinstance(step.arguments, str):
            item.update(type="custom_tool_call", input=step.arguments)
        else:
            item.update(type="function_call", arguments=json.dumps(step.arguments))
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{n}"}},
    ]


def google(step: Step, _n: int) -> list[Json]:
    part: Json = {"text": step}
    if isinstance(step, Call):
        part = {"functionCall": {"name": step.tool, "args": step.arguments}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


ROUTES = {"/v1/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}


def strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


class Model(HTTPServer):
    """Answers each request with the script's next step, and with "done" once it has run out."""

    def __init__(self, script: dict[str, Step]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = script
        self.requests: list[Json] = []

    def __enter__(self) -> Model:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: Json) -> Step:
        # Clients also ask for titles and summaries, and offer no tools when they do.
        if not request.get("tools"):
            return "done"
        self.requests.append(request)
        steps = list(self.script.values())[len(self.requests) - 1 :]
        return steps[0] if steps else "done"

    def heard(self) -> dict[str, str]:
        """The first request as "start", then what each step brought back, under the step's name.

        A step after which the client ended has no entry.
        """
        heard = {}
        before: Counter[str] = Counter()
        for name, request in zip(["start", *self.script], self.requests):
            now = Counter(strings(request))
            heard[name] = "\n".join(now - before)
            before = now
        return heard


class Handler(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.split("?")[0]
        render = next((render for suffix, render in ROUTES.items() if path.endswith(suffix)), None)
        if render is None:
            self.send_error(404)
            return
        step = self.server.answer(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in render(step, len(self.server.requests)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
