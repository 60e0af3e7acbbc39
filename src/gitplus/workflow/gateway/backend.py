"""A server that is reached by Streamable HTTP."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from urllib.request import getproxies_environment

import httpx2

from gitplus.capture.tap.proxy import Headers
from gitplus.capture.tap.server import upstream_client, upstream_tls
from gitplus.workflow.fetch import reading_proxies
from gitplus.workflow.gateway.calls import Call, Tracer
from gitplus.workflow.gateway.wire import Wire
from gitplus.workflow.headers import is_loopback

SESSION, VERSION = "mcp-session-id", "mcp-protocol-version"
_MAX_REDIRECTS = 3


class Backend:
    """`own` are the headers that the gateway was given. They beat the client's, and go to no other origin."""

    def __init__(self, url: str, own: dict[str, str], tracer: Tracer) -> None:
        self.url = httpx2.URL(url)
        self._own = {name.encode(): value.encode() for name, value in {"accept-encoding": "identity", **own}.items()}
        self._tracer = tracer
        self._send: Callable[[httpx2.Request], Awaitable[httpx2.Response]]
        if self.url.userinfo or (getproxies_environment().keys() - {"no"} and not is_loopback(url)):
            with reading_proxies():
                self._send = partial(upstream_client().send, stream=True)
        else:
            self._send = Wire(self.url, upstream_tls() if self.url.scheme == "https" else None).handle_async_request

    async def send(self, method: str, given: Headers, body: bytes, calls: list[Call]) -> httpx2.Response:
        """The open response. `given` have their names in lower case. Raises TransportError, having ended `calls`."""
        ours = self._own
        if calls and self._tracer.tracing:
            ours = {**ours, b"traceparent": calls[0].outbound.traceparent.encode()}
        stale = (b"content-length", b"tracestate") if calls and calls[0].link else (b"content-length",)
        headers = [*(pair for pair in given if pair[0] not in ours and pair[0] not in stale), *ours.items()]
        version = dict(headers).get(VERSION.encode(), b"").decode("latin-1")
        for call in calls:
            call.http_method = method
        try:
            response = await self._follow(method, headers, body)
        except httpx2.TransportError as error:
            self.end(calls, type(error).__name__)
            raise
        for call in calls:
            call.http_status, call.session = response.status_code, call.session or response.headers.get(SESSION, "")
            call.version = call.version or version
        return response

    def end(self, calls: list[Call], error: str) -> None:
        """End those that have no answer."""
        for call in calls:
            refused = call.http_status and call.http_status >= 300
            self._tracer.end(call, str(call.http_status) if refused else error)

    async def _follow(self, method: str, headers: Headers, body: bytes) -> httpx2.Response:
        """Servers often redirect `/mcp` to `/mcp/`."""
        response = await self._send(httpx2.Request(method, url := self.url, headers=headers, content=body))
        for _ in range(_MAX_REDIRECTS):
            if not (target := _moved(url, response)):
                break
            await response.aclose()
            response = await self._send(httpx2.Request(method, url := target, headers=headers, content=body))
        return response


def _moved(url: httpx2.URL, response: httpx2.Response) -> httpx2.URL | None:
    if response.status_code in (307, 308) and "location" in response.headers:
        with suppress(httpx2.InvalidURL):
            target = url.join(response.headers["location"])
            return target if (target.scheme, target.netloc) == (url.scheme, url.netloc) else None
    return None
