"""HTTP/1.1 connections to an ASGI application. Uvicorn bounds neither the size of headers nor the time they take."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from gitplus.otlp import limits

_KEEP_ALIVE_SECONDS = 3600  # Node's exporters lose a batch if we close a connection as they reuse it.


def http_protocols(application: Callable[..., Any]) -> Callable[[], asyncio.Protocol]:
    """Makes the protocol of each connection. It logs nothing, and adds no header."""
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
    return lambda: _Connection(config, state, {})


class _Connection(HttpToolsProtocol):
    _header_bytes = 0
    _header_timer: asyncio.TimerHandle | None = None

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > limits.HEADER_BYTES:
            self.send_400_response(f"The headers are over {limits.HEADER_BYTES >> 10} KiB.")
        elif self._header_bytes and not self._header_timer and (not self.cycle or self.cycle.response_complete):
            refusal = f"The headers took over {limits.SILENCE_SECONDS:g} seconds."
            self._header_timer = self.loop.call_later(limits.SILENCE_SECONDS, self.send_400_response, refusal)

    def on_headers_complete(self) -> None:
        self._past_headers()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._past_headers()
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._past_headers()
        super().on_message_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._past_headers()
        self._unset_keepalive_if_required()  # After a reset, Uvicorn's timer would hold the connection for an hour.
        super().connection_lost(exc)

    def _past_headers(self) -> None:
        self._header_bytes = 0
        if self._header_timer:
            self._header_timer.cancel()
            self._header_timer = None
