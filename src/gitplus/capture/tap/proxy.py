"""Passes requests to the agent's own provider, and replies back as they come. It changes no body and keeps nothing."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import httpx2

from gitplus.capture.exposure.formats import Api, api_at
from gitplus.capture.harness.tapping import upstream_url
from gitplus.capture.shapes import Json
from gitplus.otlp.http import Receive, Send

MAX_RECORDED_BYTES = 64 * 2**20
_OF_ONE_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding "
    b"upgrade http2-settings host expect".split()
)
_NOTED = (b"content-encoding", b"request-id", b"x-request-id")
Headers = list[tuple[bytes, bytes]]


@dataclass(eq=False)
class Exchange:
    """One HTTP request for a model call. Of its headers only `_NOTED` are kept, and of its URL only `in_path`.

    `failure` is the class of what broke the exchange off. Times are in nanoseconds since 1970.
    """

    api: Api
    in_path: Json
    body: bytes
    coding: str
    start: int
    status: int | None = None
    noted: dict[str, str] = field(default_factory=dict)
    chunks: list[bytes] = field(default_factory=list)
    size: int = 0
    first_chunk: int | None = None
    end: int = 0
    failure: str | None = None


class Proxy:
    """An ASGI application. A path's first part picks one of `upstreams`; nothing in a request can name another host.

    `on_event` hears of a model call twice, as it starts and once it has an `end`. It must be quick, and never raise.
    """

    def __init__(
        self, upstreams: Mapping[str, str], client: httpx2.AsyncClient, on_event: Callable[[Exchange, bool], None]
    ) -> None:
        self.active = 0
        self._upstreams, self._client, self._on_event = upstreams, client, on_event

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        start, headers = time.time_ns(), dict(scope["headers"])
        name, slash, rest = scope["raw_path"].decode("latin-1").removeprefix("/").partition("/")
        if name not in self._upstreams:
            return await _refuse(send, 404, "no such route")
        if b"websocket" in headers.get(b"upgrade", b"").lower():
            return await _refuse(send, 426, "WebSocket is not passed on; use HTTP")
        url = upstream_url(self._upstreams[name], slash + rest, scope["query_string"].decode("latin-1"))
        self.active += 1
        exchange = None
        try:
            content: bytes | AsyncIterator[bytes] = b""
            if scope["method"] == "POST" and (called := api_at(slash + rest)):
                content = b"".join([chunk async for chunk in request_body(receive)])
                exchange = Exchange(*called, content, headers.get(b"content-encoding", b"").decode("latin-1"), start)
            elif b"content-length" in headers or b"transfer-encoding" in headers:
                content = request_body(receive)
            request = httpx2.Request(scope["method"], url, headers=end_to_end(scope["headers"]), content=content)
            await self._relay(request, receive, send, exchange)
        finally:
            self.active -= 1
        return None

    async def _relay(self, request: httpx2.Request, receive: Receive, send: Send, exchange: Exchange | None) -> None:
        """When the agent hangs up, so do we: the provider then stops generating."""
        if exchange is None:
            return await self._forward(request, send, None)
        forwarding = asyncio.ensure_future(self._forward(request, send, exchange))
        hanging_up = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([forwarding, hanging_up], return_when=asyncio.FIRST_COMPLETED)
            if forwarding.done():
                forwarding.result()
        finally:
            hanging_up.cancel()
            if not exchange.end:
                exchange.end, exchange.failure = time.time_ns(), exchange.failure or "cancelled"
                forwarding.cancel()
            self._on_event(exchange, True)
        return None

    async def _forward(self, request: httpx2.Request, send: Send, exchange: Exchange | None) -> None:
        """A reply that breaks off raises, which closes the agent's connection as the provider closed ours."""
        if exchange:
            self._on_event(exchange, False)
        try:
            response = await self._client.send(request, stream=True)
        except httpx2.TransportError as error:
            if exchange:
                exchange.end, exchange.failure = time.time_ns(), type(error).__name__
            return await _refuse(send, 502, f"{request.url.host} did not answer ({type(error).__name__})")
        try:
            headers = end_to_end(response.headers.raw)
            if exchange:
                exchange.status = response.status_code
                exchange.noted = {n.lower().decode(): v.decode("latin-1") for n, v in headers if n.lower() in _NOTED}
            await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            async for chunk in response.aiter_raw():
                if exchange:
                    _keep(exchange, chunk)
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            if exchange:
                exchange.end = time.time_ns()
            await send({"type": "http.response.body"})
        except httpx2.TransportError as error:
            if exchange:
                exchange.failure = type(error).__name__
            raise
        finally:
            await response.aclose()
        return None


def _keep(exchange: Exchange, chunk: bytes) -> None:
    exchange.first_chunk = exchange.first_chunk or time.time_ns()
    exchange.size += len(chunk)
    if exchange.size <= MAX_RECORDED_BYTES:
        exchange.chunks.append(chunk)


async def request_body(receive: Receive) -> AsyncIterator[bytes]:
    more = True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ConnectionAbortedError
        more = message["more_body"]
        yield message["body"]


def end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    headers = list(headers)
    named = b",".join(value for name, value in headers if name.lower() == b"connection").lower().replace(b" ", b"")
    dropped = _OF_ONE_HOP.union(named.split(b","))
    return [(name, value) for name, value in headers if name.lower() not in dropped]


async def _refuse(send: Send, status: int, problem: str) -> None:
    """One error body that every provider's client understands."""
    error = {"type": "api_error", "code": status, "message": f"git+ tap: {problem}"}
    body = json.dumps({"type": "error", "error": error}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
