"""OTLP/HTTP, as an ASGI application."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from gitplus.errors import BadInput, GitPlusError, TooLarge
from gitplus.otlp import bodies, limits, replies
from gitplus.otlp.intake import SESSION_HEADER, Intake, Overloaded
from gitplus.otlp.request import CONTENT_TYPES, MAX_BODY_BYTES, SIGNALS, Encoding, Request, Signal

_ROUTE = re.compile(r"(?:/t/(?P<token>[^/]+))?/+v1/(?P<signal>\w+)/?").fullmatch
_SIGNALS: dict[str, Signal] = {signal: signal for signal in SIGNALS}
_ENCODINGS: dict[str, Encoding] = {media: encoding for encoding, media in CONTENT_TYPES.items()}
_EXTRA_HEADERS = {401: (b"www-authenticate", b"Bearer"), 405: (b"allow", b"POST"), 503: (b"retry-after", b"1")}

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]


class _Refusal(BadInput):
    def __init__(self, status: int, problem: str, remedy: str) -> None:
        super().__init__(problem, remedy)
        self.status = status


class Application:
    """Answers 200 once a request is durable, 503 if it should be sent again, and 4xx if it should not."""

    def __init__(self, intake: Intake) -> None:
        self.active = 0
        self._intake = intake
        self._arriving_bytes = 0

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        media = headers.get(b"content-type", b"").partition(b";")[0].strip().lower().decode("latin-1")
        encoding = _ENCODINGS.get(media)
        self.active += 1
        try:
            signal = self._route(scope, headers)
            request = await self._read(signal, encoding, headers, receive)
            receipt = await asyncio.wrap_future(self._intake.submit(request))
            status, body = 200, replies.success(signal, request.encoding, receipt)
        except GitPlusError as error:
            status, body = _status(error), replies.failure(encoding or "json", str(error))
        finally:
            self.active -= 1
        sent = [(b"content-type", CONTENT_TYPES[encoding or "json"].encode()), (b"content-length", b"%d" % len(body))]
        if status in _EXTRA_HEADERS:
            sent.append(_EXTRA_HEADERS[status])
        await send({"type": "http.response.start", "status": status, "headers": sent})
        await send({"type": "http.response.body", "body": body})

    def _route(self, scope: Mapping[str, Any], headers: dict[bytes, bytes]) -> Signal:
        route = _ROUTE(scope["path"])
        if route is None or route["signal"] not in _SIGNALS:
            raise _Refusal(404, "No such path", "Post to /v1/traces, /v1/logs or /v1/metrics.")
        if not self._intake.admits((route["token"] or "").encode() or headers.get(b"authorization", b"")):
            raise _Refusal(401, "The token is missing or wrong", "Send the header `Authorization: Bearer TOKEN`.")
        if scope["method"] != "POST":
            raise _Refusal(405, "Only POST is accepted", "")
        return _SIGNALS[route["signal"]]

    async def _read(
        self, signal: Signal, encoding: Encoding | None, headers: dict[bytes, bytes], receive: Receive
    ) -> Request:
        compression = headers.get(b"content-encoding", b"").strip().lower()
        try:
            if encoding is None:
                raise _Refusal(415, "Unknown content type", f"Send {' or '.join(_ENCODINGS)}.")
            if compression not in (b"", b"identity", b"gzip"):
                raise _Refusal(415, "Unknown content encoding", "Send gzip, or no compression.")
            if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
                raise bodies.too_large()
            body = await self._body(receive)
            if not body and b"upgrade" in headers:  # The parser then skips the body.
                raise _Refusal(400, "The connection cannot be upgraded", "Send plain HTTP/1.1, or gRPC.")
            body = bodies.gunzip(body) if compression == b"gzip" else body
        except GitPlusError as error:
            self._intake.refused(error)
            raise
        return Request(signal, encoding, body, headers.get(SESSION_HEADER.encode(), b"").decode("latin-1") or None)

    async def _body(self, receive: Receive) -> bytes:
        chunks, size, now = [], 0, asyncio.get_running_loop().time
        deadline = now() + limits.SILENCE_SECONDS
        try:
            while True:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
                if message["type"] == "http.disconnect":
                    raise BadInput("A sender hung up in the middle of a request")
                chunks.append(chunk := message["body"])
                size += len(chunk)
                self._arriving_bytes += len(chunk)
                deadline = min(deadline + len(chunk) / limits.SLOWEST_BYTES_A_SECOND, now() + limits.SILENCE_SECONDS)
                if size > MAX_BODY_BYTES:
                    raise bodies.too_large()
                if self._arriving_bytes > limits.WAITING_BYTES:
                    raise Overloaded
                if not message["more_body"]:
                    return b"".join(chunks)
        except TimeoutError:
            raise _Refusal(408, "The request stalled, or came too slowly", "Send it again.") from None
        finally:
            self._arriving_bytes -= size


def _status(error: GitPlusError) -> int:
    if isinstance(error, _Refusal):
        return error.status
    if isinstance(error, TooLarge):
        return 413
    return 400 if isinstance(error, BadInput) else 503
