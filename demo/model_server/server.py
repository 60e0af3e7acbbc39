"""The HTTP side: pick the provider's format by path, take the next reply, and note the call."""

import json
import re
import threading
import time
from collections import deque
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit

from demo.model_server import anthropic, gemini, openai_chat, openai_responses
from demo.model_server.script import Answer, Call, Json, Reply, Usage

FORMATS = {
    r"/chat/completions$": openai_chat,
    r"/responses$": openai_responses,
    r"/messages$": anthropic,
    r"/models/(?P<model>[^/:]+):(generateContent|(?P<stream>streamGenerateContent))$": gemini,
}
SNAPSHOT = "-20260101"
"""Added to the requested model's name, so that an audit which confuses the two models shows it."""


class ModelServer(ThreadingHTTPServer):
    """Serves while its `with` block lasts.

    The script answers, in order, the requests that offer tools. Any other request is an agent's side errand, such as
    naming a session; it gets a plain reply, as does a request past the script's end. All are in `ledger`,
    and their bodies in `requests`.
    """

    def __init__(self, script: Iterable[Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = deque(script)
        self.thinking_seconds = 0.0
        self.ledger: list[Call] = []
        self.requests: list[Json] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: Json, writes_cache: bool) -> Answer:
        model, offers_tools = request["model"], bool(request.get("tools"))
        with self._lock:
            self.requests.append(request)
            reply = self.script.popleft() if offers_tools and self.script else Reply()
            number = len(self.ledger) + 1
            answer = Answer(number, model + SNAPSHOT, reply, Usage.of_call(number, writes_cache, reply.padding))
            served = (answer.model, answer.usage, reply.stop) if reply.status == 200 else (None, None, None)
            self.ledger.append(Call(number, model, reply.status, *served))
            return answer


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_GET(self) -> None:
        self._refuse(404, "Only model calls are served.")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        matches = [(match, provider) for pattern, provider in FORMATS.items() if (match := re.search(pattern, path))]
        if not matches:
            return self.do_GET()
        ((match, provider),) = matches
        request = json.loads(body) | match.groupdict()
        answer = self.server.answer(request, writes_cache=provider is anthropic)
        time.sleep(self.server.thinking_seconds)
        if answer.reply.status != 200:
            return self._refuse(answer.reply.status, answer.reply.text, answer.number)
        if request.get("stream"):
            return self._send(200, "text/event-stream", "".join(map(_event, provider.stream(answer))), answer.number)
        return self._send(200, "application/json", json.dumps(provider.whole(answer)), answer.number)

    def _refuse(self, status: int, message: str, number: int = 0) -> None:
        """One error body that every provider's client understands."""
        error = {"type": "error", "error": {"type": "api_error", "code": status, "message": message}}
        self._send(status, "application/json", json.dumps(error), number)

    def _send(self, status: int, content_type: str, text: str, number: int) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        for name in ("Request-Id", "X-Request-Id"):
            self.send_header(name, f"req_{number}")
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        """The ledger is the log."""


def _event(data: Json | str) -> str:
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
