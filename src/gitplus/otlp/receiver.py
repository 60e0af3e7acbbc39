"""The OTLP receiver: HTTP and gRPC on one listening socket, served from a thread of its own."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from gitplus.errors import BadInput
from gitplus.otlp.http import SILENCE_SECONDS, Application
from gitplus.otlp.intake import Intake, Sink
from gitplus.otlp.switch import Switch

if TYPE_CHECKING:
    from gitplus.otlp.grpc_server import GrpcServer

_DRAIN_SECONDS = 5.0
_QUIET_SECONDS = 0.004
_QUIET_CHECKS = 3
_KEEP_ALIVE_SECONDS = 3600  # Node's exporters lose a batch if we close a connection as they reuse it.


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
        def connection() -> Switch:
            return Switch(self._http, self._grpc_port, SILENCE_SECONDS)

        server = await asyncio.get_running_loop().create_server(connection, sock=listener, ssl=tls, backlog=1024)
        await asyncio.wrap_future(self._stopping)
        await self._drain()
        server.close()
        if self._grpc:
            await asyncio.to_thread(self._grpc.stop, _DRAIN_SECONDS)
        await asyncio.to_thread(self._intake.close)

    async def _drain(self) -> None:
        """Wait for a quiet moment: a sender that has exited may have left a request in the kernel's buffers."""
        loop = asyncio.get_running_loop()
        deadline, quiet = loop.time() + _DRAIN_SECONDS, 0
        while quiet < _QUIET_CHECKS and loop.time() < deadline:
            await asyncio.sleep(_QUIET_SECONDS)
            quiet = 0 if self._application.active else quiet + 1

    def _grpc_port(self) -> int:
        if self._grpc is None:
            from gitplus.otlp.grpc_server import GrpcServer

            self._grpc = GrpcServer(self._intake)
        return self._grpc.port


def http_protocols(application: Callable[..., Any]) -> Callable[[], HttpToolsProtocol]:
    """Makes the protocol of each HTTP/1.1 connection to an ASGI application. It logs nothing, and adds no header."""
    for name in ("uvicorn", "asyncio"):  # The terminal is the agent's.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    config = Config(
        application,
        interface="asgi3",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    config.load()
    state = ServerState()
    return lambda: HttpToolsProtocol(config, state, {})


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    """A server context that offers HTTP/2 only to clients that speak nothing else, as gRPC's do."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise BadInput(f"Cannot use the TLS certificate: {error.strerror}", "Give a PEM chain and its key.") from None
    context.set_alpn_protocols(["http/1.1", "h2"])
    return context
