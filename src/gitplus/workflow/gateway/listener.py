"""Stands between a client and a server that both speak Streamable HTTP. Responses pass byte for byte, as they come."""

import asyncio
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx2

from gitplus.capture.tap.proxy import end_to_end, request_body
from gitplus.otlp.connection import http_protocols
from gitplus.otlp.http import Receive, Send
from gitplus.workflow.gateway.backend import SESSION, Backend
from gitplus.workflow.gateway.body import Body
from gitplus.workflow.gateway.calls import Call, Tracer
from gitplus.workflow.gateway.messages import MAX_BYTES, Frame, failure
from gitplus.workflow.gateway.spans import PATH
from gitplus.workflow.headers import is_loopback

_METHODS = ("POST", "GET", "DELETE", "OPTIONS")


class Listener:
    """An ASGI application with one path. Nothing in a request can name another server."""

    def __init__(self, backend: Backend, tracer: Tracer) -> None:
        self._backend, self._tracer = backend, tracer

    async def serve(self, listener: socket.socket) -> None:
        server = await asyncio.get_running_loop().create_server(http_protocols(self), sock=listener, backlog=1024)
        try:
            await asyncio.Future()
        finally:
            server.close()

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        told = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        # The server sees its own name as the host, so only we can tell that a web page has rebound a name to us.
        if not (is_loopback(f"http://{told.get('host', '')}") and is_loopback(told.get("origin", "http://localhost"))):
            return await _refuse(send, 403, "only this machine's own programs and pages are served")
        if scope["path"].rstrip("/") != PATH or scope["method"] not in _METHODS:
            return await _refuse(send, 404, f"the endpoint is {PATH}")
        body = bytearray()
        async for chunk in request_body(receive):
            body += chunk
            if len(body) > MAX_BYTES:
                return await _refuse(send, 413, f"a message may have {MAX_BYTES // 2**20} MiB")
        frame, session, parent = Frame(bytes(body)), told.get(SESSION, ""), told.get("traceparent", "")
        calls = self._tracer.from_client(frame, session, parent) or [self._tracer.begin("", None, parent)]
        watching = asyncio.create_task(self._watch(receive, calls, asyncio.current_task()))
        try:
            with suppress(asyncio.CancelledError):
                await self._forward(scope, frame, session, calls, send)
        finally:
            watching.cancel()
        return None

    async def _watch(self, receive: Receive, calls: list[Call], forwarding: asyncio.Task[Any] | None) -> None:
        """Closing the stream is how a client cancels, so the server must see it too."""
        await receive()
        self._backend.end(calls, "cancelled" if calls[0].method else "")
        if forwarding:
            forwarding.cancel()

    async def _forward(
        self, scope: Mapping[str, Any], frame: Frame, session: str, calls: list[Call], send: Send
    ) -> None:
        """A reply that breaks off raises, which closes the client's connection as the server closed ours."""
        try:
            response = await self._backend.send(scope["method"], end_to_end(scope["headers"]), frame.encode(), calls)
        except httpx2.TransportError as error:
            return await _refuse(send, 502, f"{self._backend.url.host} did not answer ({type(error).__name__})")
        body = Body(response)
        try:
            if not calls[0].method:
                self._backend.end(calls, "")
            headers = end_to_end(response.headers.raw)
            await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            async for chunk in response.aiter_raw():
                # A client may hang up as soon as it has the declared length, and has then not cancelled.
                complete = response.headers.get("content-length") == str(response.num_bytes_downloaded)
                for data in [*body.feed(chunk), *(body.rest() if complete else ())]:
                    self._tracer.from_server(Frame(data), session, calls)
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            for data in body.rest():
                self._tracer.from_server(Frame(data), session, calls)
            unread = body.overflowed or "content-encoding" in response.headers
            if not body.last_event:  # Otherwise the client may resume the stream, and be answered there.
                self._backend.end(calls, "" if unread else "connection_closed")
            await send({"type": "http.response.body"})
        except httpx2.TransportError as error:
            if not body.last_event:
                self._backend.end(calls, type(error).__name__)
            raise
        finally:
            await response.aclose()
        return None


async def _refuse(send: Send, status: int, problem: str) -> None:
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": failure(None, problem)})
