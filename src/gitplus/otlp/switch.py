"""Lets one port take both transports, by a connection's first bytes.

A program that builds its own gRPC exporter reads the same endpoint variable as one that speaks HTTP.
"""

import asyncio
from collections.abc import Callable

_HTTP2_PREFACE = b"PRI "


class Switch(asyncio.Protocol):
    """Hands a new connection to the HTTP/1.1 protocol, or relays it to the gRPC server's port."""

    def __init__(self, http: Callable[[], asyncio.Protocol], grpc_port: Callable[[], int], patience: float) -> None:
        self._http = http
        self._grpc_port = grpc_port
        self._patience = patience
        self._first = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._client = transport
        self._timer = asyncio.get_running_loop().call_later(self._patience, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        self._first += data
        if len(self._first) < len(_HTTP2_PREFACE):
            return
        self._timer.cancel()
        if self._first.startswith(_HTTP2_PREFACE):
            self._client.pause_reading()
            self._relaying = asyncio.ensure_future(self._relay())
            return
        protocol = self._http()
        self._client.set_protocol(protocol)
        protocol.connection_made(self._client)
        protocol.data_received(self._first)

    async def _relay(self) -> None:
        client, loop = self._client, asyncio.get_running_loop()
        server, _ = await loop.create_connection(lambda: _Pipe(client), "127.0.0.1", self._grpc_port())
        client.set_protocol(_Pipe(server))
        server.write(self._first)
        client.resume_reading()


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
