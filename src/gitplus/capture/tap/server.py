"""Serves the tap from a thread of its own. It depends on nothing that records, so it outlives any failure there."""

import asyncio
import os
import socket
import ssl
import sys
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy
from threading import Lock, Thread

import httpx2

from gitplus.capture.tap.proxy import Exchange, Proxy
from gitplus.otlp.connection import http_protocols

_DRAIN_SECONDS = 1.0
_HELD_AT_MOST = 64
_SWITCH_SECONDS = 0.0005  # How long recording may keep the interpreter from a call that is passing through.
_EXTRA_AUTHORITIES = ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CODEX_CA_CERTIFICATE")
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
Listener = Callable[[Exchange, bool], None]


class Tap:
    """`upstreams` may still be filled in after this is made. `calls` counts the model requests that came."""

    def __init__(self, listener: socket.socket, upstreams: Mapping[str, str]) -> None:
        self.calls = 0
        self._held: deque[tuple[Exchange, bool]] = deque(maxlen=_HELD_AT_MOST)
        self._listener: Listener | None = None
        self._lock = Lock()
        self._client = upstream_client()
        self._proxy = Proxy(upstreams, self._client, self._tell)
        self._protocols = http_protocols(self._proxy)
        self._stopping: Future[None] = Future()
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._thread = Thread(target=asyncio.run, args=[self._serve(listener)], name="tap", daemon=True)
        self._thread.start()

    def send_to(self, listener: Listener) -> None:
        """Name what records. The first few calls have waited for it."""
        with self._lock:
            self._listener = listener
            while self._held:
                listener(*self._held.popleft())

    def stop(self) -> None:
        """Give the calls in flight a moment, then cut them off."""
        if not self._stopping.done():
            self._stopping.set_result(None)
            self._thread.join()

    def _tell(self, exchange: Exchange, ended: bool) -> None:
        self.calls += not ended
        with self._lock, suppress(Exception):
            if self._listener:
                self._listener(exchange, ended)
            else:
                self._held.append((exchange, ended))

    async def _serve(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        async with self._client:
            server = await loop.create_server(self._protocols, sock=listener, backlog=1024)
            await asyncio.wrap_future(self._stopping)
            server.close()
            deadline = loop.time() + _DRAIN_SECONDS
            while self._proxy.active and loop.time() < deadline:
                await asyncio.sleep(0.005)


def upstream_client() -> httpx2.AsyncClient:
    """It uses the user's proxy and certificate settings, as the agent would have. Time limits are the agent's own."""
    return httpx2.AsyncClient(
        verify=upstream_tls(),
        timeout=None,
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=30),
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        mounts={f"all://{host}": None for host in _LOOPBACK},
    )


def upstream_tls() -> ssl.SSLContext:
    context = httpx2.create_ssl_context()
    for name in _EXTRA_AUTHORITIES:
        with suppress(KeyError, OSError):
            context.load_verify_locations(os.environ[name])
    return context
