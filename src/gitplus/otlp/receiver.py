"""The OTLP receiver: HTTP and gRPC on one listening socket, served from a thread of its own."""

import asyncio
import socket
import ssl
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from gitplus.errors import BadInput
from gitplus.otlp.connection import http_protocols
from gitplus.otlp.http import Application
from gitplus.otlp.intake import Intake, Sink
from gitplus.otlp.switch import Switchboard

if TYPE_CHECKING:
    from gitplus.otlp.grpc_server import GrpcServer

_DRAIN_SECONDS = 5.0
_QUIET_SECONDS = 0.004
_QUIET_CHECKS = 3


class Receiver:
    """Serves until `stop`. Connections that were made before it started are waiting in the socket's backlog."""

    def __init__(self, listener: socket.socket, token: str, sink: Sink, tls: ssl.SSLContext | None = None) -> None:
        self._intake = Intake(sink, token)
        self._application = Application(self._intake)
        self._http = http_protocols(self._application)
        self._grpc: GrpcServer | None = None
        self._stopping: Future[None] = Future()
        self._thread = Thread(target=asyncio.run, args=[self._serve(listener, tls)], daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Take in what has already been sent, record it, and stop."""
        self._stopping.set_result(None)
        self._thread.join()

    async def _serve(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        accepting = asyncio.create_task(Switchboard(self._http, self._grpc_port, tls).serve(listener))
        await asyncio.wrap_future(self._stopping)
        await self._drain()
        accepting.cancel()
        await asyncio.wait([accepting])
        listener.close()
        if self._grpc:
            await self._grpc.stop(_DRAIN_SECONDS)
        await asyncio.to_thread(self._intake.close)

    async def _drain(self) -> None:
        """Wait for a quiet moment: a sender that has exited may have left a request in the kernel's buffers."""
        loop = asyncio.get_running_loop()
        deadline, quiet = loop.time() + _DRAIN_SECONDS, 0
        while quiet < _QUIET_CHECKS and loop.time() < deadline:
            await asyncio.sleep(_QUIET_SECONDS)
            quiet = 0 if self._application.active else quiet + 1

    async def _grpc_port(self) -> int:
        if self._grpc is None:
            from gitplus.otlp.grpc_server import GrpcServer

            self._grpc = GrpcServer(self._intake)
        return await self._grpc.port()


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    """A server context that offers HTTP/2 only to clients that speak nothing else, as gRPC's do."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise BadInput(f"Cannot use the TLS certificate: {error.strerror}", "Give a PEM chain and its key.") from None
    context.set_alpn_protocols(["http/1.1", "h2"])
    return context
