"""Requests to GitHub. A socket's timeout starts again with each byte, so the whole reply has a deadline here."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread
from typing import Any

import httpx2

from gitplus.errors import BadInput

MAX_REPLY_BYTES = 2**25


@contextmanager
def reading_proxies() -> Iterator[None]:
    """For making a client, which is when httpx reads the proxy variables."""
    try:
        yield
    except (ValueError, ImportError, httpx2.InvalidURL):
        raise BadInput(
            "A proxy variable names no http:// or https:// proxy", "Check HTTPS_PROXY and ALL_PROXY."
        ) from None


def fetch(through: httpx2.Client, method: str, url: str, body: Any, seconds: float) -> tuple[httpx2.Response, bytes]:
    """A reply and its content. `body` is sent as JSON. Raises httpx2.RequestError."""
    reply: Future[tuple[httpx2.Response, bytes]] = Future()

    def ask() -> None:
        try:
            with through.stream(method, url, json=body, timeout=seconds) as response:
                content = bytearray()
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        raise httpx2.ReadError("the reply is too long")
            reply.set_result((response, bytes(content)))
        except Exception as error:
            reply.set_exception(error)

    Thread(target=ask, daemon=True).start()
    try:
        return reply.result(seconds)
    except TimeoutError:
        raise httpx2.ReadTimeout("the reply did not end in time") from None
    except (httpx2.InvalidURL, ValueError):
        raise httpx2.LocalProtocolError("the address or a header is not valid") from None
