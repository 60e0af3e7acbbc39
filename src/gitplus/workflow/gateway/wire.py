"""HTTP/1.1 straight on asyncio, for a server that no proxy stands before. httpx's own pool adds over 1 ms a request."""

import asyncio
import ssl
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import cast

import httptools
import httpx2

_IDLE_SECONDS = 30
_MAX_IDLE = 16
_MAX_HEAD_BYTES = 2**17
_CHUNKS_AHEAD = 16


class Wire(httpx2.AsyncBaseTransport):
    """Keeps connections to one origin. A response that is closed before its end closes its connection."""

    def __init__(self, url: httpx2.URL, tls: ssl.SSLContext | None) -> None:
        self._host, self._port, self._tls = url.raw_host.decode(), url.port or (443 if tls else 80), tls
        self._idle: deque[tuple[float, _Connection]] = deque()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        connection = self._reused() or await self._connect()
        try:
            return await connection.ask(request)
        except BaseException:
            connection.transport.abort()
            raise

    def _reused(self) -> "_Connection | None":
        while self._idle:
            since, connection = self._idle.pop()
            if not connection.transport.is_closing() and asyncio.get_running_loop().time() - since < _IDLE_SECONDS:
                return connection
            connection.transport.abort()
        return None

    async def _connect(self) -> "_Connection":
        loop = asyncio.get_running_loop()
        try:
            made = await loop.create_connection(lambda: _Connection(self._keep), self._host, self._port, ssl=self._tls)
        except (OSError, UnicodeError) as error:
            raise httpx2.ConnectError(type(error).__name__) from None
        return made[1]

    def _keep(self, connection: "_Connection") -> None:
        self._idle.append((asyncio.get_running_loop().time(), connection))
        if len(self._idle) > _MAX_IDLE:
            self._idle.popleft()[1].transport.abort()


class _Connection(asyncio.Protocol, httpx2.AsyncByteStream):
    """One request at a time, and the body of its response. The `on_` methods are the parser's."""

    def __init__(self, keep: Callable[["_Connection"], None]) -> None:
        self._keep, self._changed = keep, asyncio.Event()
        self._headers: list[tuple[bytes, bytes]] = []
        self._chunks: deque[bytes] = deque()
        self._status = self._head_bytes = 0
        self._whole, self._lost, self._reusable = True, False, False

    async def ask(self, request: httpx2.Request) -> httpx2.Response:
        self._parser = httptools.HttpResponseParser(self)
        self._status, self._head_bytes, self._whole, self._reusable = 0, 0, False, False
        lines = [b"%b %b HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
        lines += map(b": ".join, request.headers.raw)
        self.transport.write(b"\r\n".join([*lines, b"", request.content]))
        while not self._status:
            await self._change()
        return httpx2.Response(self._status, headers=self._headers, stream=self, request=request)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self._chunks or not self._whole:
            if self._chunks:
                yield self._chunks.popleft()
            else:
                await self._change()

    async def aclose(self) -> None:
        self._chunks.clear()
        if self._reusable and not self._lost:
            self.transport.resume_reading()
            self._keep(self)
        else:
            self.transport.abort()

    async def _change(self) -> None:
        if self._lost:
            raise httpx2.RemoteProtocolError("the connection closed before the response was whole")
        self.transport.resume_reading()
        self._changed.clear()
        await self._changed.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        """A body that declares no length ends with its connection."""
        framed = any(name.lower() in (b"content-length", b"transfer-encoding") for name, _ in self._headers)
        self._whole |= bool(self._status) and not framed and error is None
        self._lost = True
        self._changed.set()

    def data_received(self, data: bytes) -> None:
        if self._whole:
            return self.transport.abort()
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            return self.transport.abort()
        self._head_bytes += 0 if self._status else len(data)
        if self._head_bytes > _MAX_HEAD_BYTES:
            self.transport.abort()
        elif len(self._chunks) > _CHUNKS_AHEAD:
            self.transport.pause_reading()
        return self._changed.set()

    def on_message_begin(self) -> None:
        if self._whole:
            self._reusable = False
            raise ValueError("a response that was not asked for")
        self._headers = []

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name, value))

    def on_headers_complete(self) -> None:
        self._status = status if (status := self._parser.get_status_code()) >= 200 else 0

    def on_body(self, body: bytes) -> None:
        self._chunks.append(body)

    def on_message_complete(self) -> None:
        self._whole = bool(self._status)
        self._reusable = self._whole and self._parser.should_keep_alive()
