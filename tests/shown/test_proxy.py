"""The tap between a client and an upstream that are both plain sockets, so that every byte is in sight."""

import gzip
import json
import socket
import sys
from queue import SimpleQueue
from urllib.parse import urlsplit

import brotli
import pytest

from gitplus.capture.harness.tapping import Routes
from gitplus.capture.tap import calls
from gitplus.capture.tap.server import Tap
from gitplus.otlp.listen import listen
from tests.shown.logging_agent import zstd

CODINGS = {"gzip": gzip.compress, "br": brotli.compress, "zstd": zstd.compress}
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


class Wire:
    def __init__(self, upstream, base):
        self.upstream, self.base, self.ended = upstream, urlsplit(base), SimpleQueue()
        self.sockets = []

    def send(self, line, headers=b"", body=b""):
        self.client = self._held(socket.create_connection((self.base.hostname, self.base.port)))
        head = line.format(self.base.path).encode() + b" HTTP/1.1\r\nHost: tap\r\n" + headers
        self.client.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)

    def accept(self, until):
        self.server = self._held(self.upstream.accept()[0])
        return read(self.server, until)

    def _held(self, opened):
        opened.settimeout(30)
        self.sockets.append(opened)
        return opened


def read(source, until):
    """Up to the bytes `until`, or to the end if that is None."""
    data = b""
    while (until is None or until not in data) and (more := source.recv(65536)):
        data += more
    return data


@pytest.fixture
def wire():
    (upstream, upstream_url), (listener, url) = listen(), listen()
    upstream.settimeout(30)
    routes, interval = Routes(url), sys.getswitchinterval()
    found = Wire(upstream, routes.to(f"{upstream_url}/gateway/v1"))
    tap = Tap(listener, routes.upstreams)
    tap.send_to(lambda exchange, ended: ended and found.ended.put(exchange))
    yield found
    for opened in (*found.sockets, upstream):
        opened.close()
    tap.stop()
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("coding", CODINGS)
def test_compressed_bytes_and_headers_pass_unchanged_and_are_still_read(wire, coding):
    asked = CODINGS[coding](json.dumps({"model": "m", "input": "é"}).encode())
    answer = CODINGS[coding](json.dumps({"id": "resp_1", "usage": {"input_tokens": 7}}).encode())
    headers = b"authorization: Bearer k\r\nx-twice: 1\r\nx-twice: 2\r\ncontent-encoding: %b\r\n" % coding.encode()
    wire.send("POST {}/responses?a=%2F&a=b+c", headers + b"Connection: x-hop\r\nX-Hop: 1\r\n", asked)
    host = b"Host: 127.0.0.1:%d\r\n" % wire.upstream.getsockname()[1]
    assert wire.accept(asked) == (
        b"POST /gateway/v1/responses?a=%2F&a=b+c HTTP/1.1\r\n"
        + (host + headers + b"content-length: %d\r\n\r\n" % len(asked) + asked)
    )
    reply = b"HTTP/1.1 200 OK\r\nset-cookie: a=1\r\nset-cookie: b=2\r\ncontent-encoding: %b\r\n" % coding.encode()
    reply += b"content-length: %d\r\n\r\n" % len(answer) + answer
    wire.server.sendall(reply)
    assert read(wire.client, answer) == reply
    exchange = wire.ended.get(timeout=30)
    assert [piece.text for piece in calls._prompt(exchange).pieces] == ["é"]
    assert calls._answer(exchange).fields["input"] == 7
    assert "Bearer" not in repr(exchange)


def test_each_event_arrives_before_the_next_is_sent(wire):
    wire.send("POST {}/messages", body=b"{}")
    wire.accept(b"{}")
    wire.server.sendall(CHUNKED)
    for number in range(3):
        wire.server.sendall(b"9\r\ndata: %d\n\n\r\n" % number)
        assert b"data: %d\n\n" % number in read(wire.client, b"\n\n")


def test_a_stream_that_breaks_off_breaks_off_for_the_agent(wire):
    wire.send("POST {}/messages", body=b"{}")
    wire.accept(b"{}")
    wire.server.sendall(CHUNKED + b"2\r\nhi\r\n")
    wire.server.close()
    assert read(wire.client, None).endswith(b"2\r\nhi\r\n")
    assert wire.ended.get(timeout=30).failure == "RemoteProtocolError"


def test_when_the_agent_hangs_up_the_provider_hears_of_it(wire):
    wire.send("POST {}/messages", body=b"{}")
    wire.accept(b"{}")
    wire.client.close()
    assert read(wire.server, None) == b""
    assert wire.ended.get(timeout=30).failure == "cancelled"


def test_a_provider_that_does_not_answer_is_a_502(wire):
    wire.send("POST {}/messages", body=b"{}")
    wire.accept(b"{}")
    wire.server.close()
    assert read(wire.client, b"}}").startswith(b"HTTP/1.1 502")


def test_other_requests_and_redirects_pass_unrecorded(wire):
    wire.send("PUT {}/files", body=b"upload")
    assert wire.accept(b"upload").startswith(b"PUT /gateway/v1/files HTTP")
    wire.server.sendall(reply := b"HTTP/1.1 307 Temporary Redirect\r\nlocation: /moved\r\ncontent-length: 0\r\n\r\n")
    assert read(wire.client, b"\r\n\r\n") == reply
    assert wire.ended.empty()


@pytest.mark.parametrize(
    ("line", "headers", "status"),
    [
        ("GET {}/responses", b"Connection: Upgrade\r\nUpgrade: websocket\r\n", b"426"),
        ("POST /v1/messages", b"", b"404"),
        ("POST /", b"", b"404"),
    ],
)
def test_what_is_declined_reaches_nobody(wire, line, headers, status):
    wire.send(line, headers)
    assert read(wire.client, b"}}").split()[1] == status
    wire.upstream.setblocking(False)
    with pytest.raises(BlockingIOError):
        wire.upstream.accept()
