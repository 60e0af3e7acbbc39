"""The gateway's HTTP client, against servers that write their responses by hand."""

import asyncio
import ssl

import httpx2
import pytest

from gitplus.workflow.gateway.backend import Backend
from gitplus.workflow.gateway.calls import Tracer
from gitplus.workflow.runtime.context import Context
from tests.test_forward import tls  # noqa: F401
from tests.workflow.support import SPAN, TRACE

OK = b"HTTP/1.1 200 OK\r\n"
SIZED = OK + b"content-length: 2\r\n\r\nhi"


def fetch(*responses, context=None, login=""):
    """The bodies that came, and the requests' heads by connection. The server hangs up after its last response."""
    left, connections = list(responses), []

    async def serve(reader, writer):
        connections.append(heads := [])
        while left:
            heads.append(await reader.readuntil(b"\r\n\r\n"))
            writer.write(left.pop(0))
            await writer.drain()
        writer.close()

    async def ask():
        async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=context) as server:
            url = f"http{'s' * bool(context)}://{login}127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp?k=v"
            backend = Backend(url, {}, Tracer(Context(TRACE, SPAN), None))
            return [await (await backend.send("GET", [], b"", [])).aread() for _ in responses]

    return asyncio.run(ask()), connections


def test_every_framing_on_one_connection():
    large = b"x" * 20_000_000
    chunked = OK + b"transfer-encoding: chunked\r\n\r\n1\r\na\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(large), large)
    empty, hinted = b"HTTP/1.1 204 No Content\r\n\r\n", b"HTTP/1.1 103 Early Hints\r\nlink: x\r\n\r\n" + SIZED
    bodies, (heads,) = fetch(SIZED, chunked, empty, hinted, OK + b"\r\nto the end")
    assert bodies == [b"hi", b"a" + large, b"", b"hi", b"to the end"]
    assert heads[0].startswith(b"GET /mcp?k=v HTTP/1.1\r\nHost: 127.0.0.1:")


@pytest.mark.parametrize(
    "response", [SIZED[:-1], OK, b"nonsense", OK + b"transfer-encoding: chunked\r\n\r\n1\r\na\r\n"]
)
def test_a_response_that_breaks_off_is_an_error(response):
    with pytest.raises(httpx2.TransportError):
        fetch(response)


def test_a_login_in_the_url_becomes_a_header():
    assert b"Basic dTpw" in fetch(SIZED, login="u:p@")[1][0][0]


def test_the_servers_certificate_is_checked(tls, monkeypatch):  # noqa: F811
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*tls)
    with pytest.raises(httpx2.ConnectError):
        fetch(SIZED, context=context)
    monkeypatch.setenv("SSL_CERT_FILE", str(tls[0]))
    assert fetch(SIZED, SIZED, context=context)[0] == [b"hi"] * 2
