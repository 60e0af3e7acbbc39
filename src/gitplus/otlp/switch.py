"""Lets one port take both transports, by a connection's first bytes.

A program that builds its own gRPC exporter reads the same endpoint variable as one that speaks HTTP.
"""

import asyncio
import resource
import socket
import ssl
from collections.abc import Awaitable, Callable

from gitplus.otlp import limits

_HTTP2_PREFACE = b"PRI "
_FILES_FOR_WRITING = 160
_FILES_A_CONNECTION = 3  # A relayed one.
_FEWEST_CONNECTIONS = 16


class Switchboard:
    """Takes a socket's connections. Past its capacity, the one that has been silent for longest makes room."""

    def __init__(
        self, http: Callable[[], asyncio.Protocol], grpc_port: Callable[[], Awaitable[int]], tls: ssl.SSLContext | None
    ) -> None:
        self.http = http
        self.grpc_port = grpc_port
        self.tls = tls
        self.lines: dict[_Line, None] = {}
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        fitting = limits.CONNECTIONS if files < 0 else (files - _FILES_FOR_WRITING) // _FILES_A_CONNECTION
        self._capacity = min(max(fitting, _FEWEST_CONNECTIONS), limits.CONNECTIONS)

    async def serve(self, listener: socket.socket) -> None:
        """Accept until cancelled."""
        listener.setblocking(False)
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # It hung up first, or the system is out of files.
                await asyncio.sleep(0.01)
                continue
            if len(self.lines) >= self._capacity:
                next(iter(self.lines)).cut()
            self.lines[_Line(self, client)] = None
            await asyncio.sleep(0)


class _Line(asyncio.Protocol):
    """One connection. It passes all on to the HTTP/1.1 protocol, or to a relay to the gRPC server's port."""

    def __init__(self, board: Switchboard, client: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        self._board = board
        self._first = b""
        self._client: asyncio.Transport | None = None
        self._inner: asyncio.Protocol | None = None
        self._timer = loop.call_later(limits.SILENCE_SECONDS, self.cut)
        self._step = loop.create_task(self._open(client))

    def cut(self) -> None:
        self.connection_lost(None)
        if self._client:
            self._client.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._client = transport

    def connection_lost(self, exc: Exception | None) -> None:
        self._board.lines.pop(self, None)
        self._timer.cancel()
        self._step.cancel()
        inner, self._inner = self._inner, None
        if inner:
            inner.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        assert self._client
        if self not in self._board.lines:
            return
        self._board.lines[self] = self._board.lines.pop(self)
        if self._inner:
            self._inner.data_received(data)
            return
        self._first += data
        if self._first.startswith(_HTTP2_PREFACE):
            self._client.pause_reading()
            self._step = asyncio.create_task(self._relay(self._client))
        elif not _HTTP2_PREFACE.startswith(self._first):
            self._hand_over(self._board.http(), self._client)

    def pause_writing(self) -> None:
        if self._inner:
            self._inner.pause_writing()

    def resume_writing(self) -> None:
        if self._inner:
            self._inner.resume_writing()

    async def _open(self, client: socket.socket) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: self, client, ssl=self._board.tls)
        except OSError:
            self.cut()

    async def _relay(self, client: asyncio.Transport) -> None:
        try:
            port = await asyncio.shield(self._board.grpc_port())
            server, _ = await asyncio.get_running_loop().create_connection(lambda: _Pipe(client), "127.0.0.1", port)
        except OSError:
            self.cut()
        else:
            self._hand_over(_Pipe(server), client)
            client.resume_reading()

    def _hand_over(self, inner: asyncio.Protocol, client: asyncio.Transport) -> None:
        self._timer.cancel()
        self._inner, first, self._first = inner, self._first, b""
        inner.connection_made(client)
        inner.data_received(first)


class _Pipe(asyncio.Protocol):
    """Copies what it receives to `peer`, at the pace that both sides allow."""

    def __init__(self, peer: asyncio.Transport) -> None:
        self._peer = peer

    def data_received(self, data: bytes) -> None:
        self._peer.write(data)

    def pause_writing(self) -> None:
        self._peer.pause_reading()

    def resume_writing(self) -> None:
        self._peer.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self._peer.close()
