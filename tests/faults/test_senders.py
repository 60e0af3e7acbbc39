"""Slow, idle, numerous and oversized senders get a refusal, and hold up nobody else."""

import gzip
import resource
import select
import socket
from contextlib import ExitStack, suppress
from threading import Event
from urllib.parse import urlsplit

import grpc
import pytest

from gitplus.capture import routing
from gitplus.capture.recorder import Recorder
from gitplus.otlp import limits
from gitplus.otlp.listen import listen
from gitplus.otlp.receiver import Receiver
from gitplus.otlp.recode import GRPC_METHODS
from gitplus.otlp.request import MAX_BODY_BYTES
from tests.support import otlp
from tests.support.wreckage import eventually

BEARER = [("authorization", f"Bearer {otlp.TOKEN}")]
HEAD = f"POST /t/{otlp.TOKEN}/v1/traces HTTP/1.1\r\nContent-Type: application/x-protobuf\r\n".encode()
TRACES = GRPC_METHODS["traces"]


class Station:
    def __init__(self, url, recorder):
        self.url = url
        self.recorder = recorder

    def channel(self):
        return grpc.insecure_channel(self.url.removeprefix("http://"))


@pytest.fixture
def station(sandbox):
    """A receiver in this process, so that a test can shorten its patience."""
    listener, url = listen()
    with sandbox.writer() as writer:
        receiver = Receiver(listener, otlp.TOKEN, recorder := Recorder(writer, routing.fixed("s"), None))
        yield Station(url, recorder)
        receiver.stop()
        recorder.close()


def connect(url):
    return socket.create_connection((urlsplit(url).hostname, urlsplit(url).port), timeout=60)


def call():
    return otlp.as_protobuf(otlp.traces(otlp.chat()))


def answer(connection):
    with suppress(ConnectionError):
        return connection.recv(4096)
    return b""


@pytest.mark.parametrize(
    ("opening", "drip", "refusal"),
    [
        (b"", b"", b""),
        (b"PR", b"", b""),
        (HEAD + b"X-Slow: ", b"x", b"400"),
        (HEAD + b"Content-Length: 9999999\r\n\r\n", b"x", b"408"),
        (HEAD + b"Content-Length: 9\r\n\r\n", b"", b"408"),
    ],
    ids=["silent", "half a preface", "trickled headers", "trickled body", "no body"],
)
def test_a_slow_sender_is_cut_off(station, monkeypatch, opening, drip, refusal):
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.3)
    with connect(station.url) as slow, suppress(ConnectionError):
        slow.sendall(opening)
        eventually(lambda: select.select([slow], [], [], 0)[0] or slow.sendall(drip))
        assert answer(slow)[9:12] in (refusal, b"")  # On a busy machine it is cut off before its first byte is read.
    monkeypatch.undo()
    assert otlp.post(station.url, call())[0] == 200


@pytest.mark.parametrize("opening", [HEAD, HEAD + b"Transfer-Encoding: chunked\r\n\r\n0\r\n"], ids=["head", "trailer"])
def test_endless_headers_are_refused(station, opening):
    with connect(station.url) as endless:
        endless.sendall(opening + b"X-Endless: ")
        with pytest.raises(ConnectionError):
            endless.sendall(b"x" * 2**26)


def test_a_request_whose_body_the_parser_would_skip_is_not_acknowledged(station):
    status, body, _ = otlp.post(station.url, call(), headers={"Connection": "Upgrade", "Upgrade": "h2c"})
    assert (status, station.recorder.lost_requests) == (400, 1)
    assert b"upgraded" in body


def test_more_idle_connections_than_there_are_files_lock_nobody_out(sandbox):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))

    with otlp.Server(sandbox, "--session", "s", preexec_fn=few_files) as server, ExitStack() as crowd:
        for number in range(210):
            idle = crowd.enter_context(connect(server.url))
            idle.sendall([b"", HEAD, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"][number % 3])
        server.send(call())
        with grpc.insecure_channel(server.url.removeprefix("http://")) as channel:
            channel.unary_unary(TRACES)(call(), metadata=BEARER, timeout=60)
    assert len(sandbox.audit()["invocations"]) == 2


def test_stalled_grpc_calls_hold_up_nobody_and_are_cut_off(station, monkeypatch):
    over = Event()

    def nothing():
        over.wait()
        yield from ()

    with station.channel() as channel, ExitStack() as cleanup:
        cleanup.callback(over.set)
        stall = channel.stream_unary(TRACES).future
        stalled = [stall(nothing(), metadata=BEARER) for _ in range(40)]
        channel.unary_unary(TRACES)(call(), metadata=BEARER, timeout=60)
        assert not any(waiting.done() for waiting in stalled)
        assert stall(nothing()).code() == grpc.StatusCode.UNAUTHENTICATED
        monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.1)
        assert stall(nothing(), metadata=BEARER).code() == grpc.StatusCode.UNAVAILABLE


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip], ids=["plain", "gzip"])
def test_an_oversized_grpc_request_is_refused_and_counted(station, compression):
    with station.channel() as channel:
        export = channel.unary_unary(TRACES)
        refused = export.future(bytes(MAX_BODY_BYTES + 1), metadata=BEARER, compression=compression)
        assert refused.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        eventually(lambda: station.recorder.lost_requests == 1)
        export(call(), metadata=BEARER)


def test_bombs_are_refused(station):
    as_json, zipped = {"Content-Type": "application/json"}, {"Content-Encoding": "gzip"}
    spans = b'{"resourceSpans": [{"scopeSpans": [{"spans": [%b{}]}]}]}' % (b"{}," * limits.PARTS)
    bombs = [
        (gzip.compress(bytes(2**20)) * 10_000, zipped, 413),  # 10 GiB
        (gzip.compress(b"\n\0" * (limits.PARTS + 1), 1), zipped, 413),
        (gzip.compress(spans, 1), zipped | as_json, 413),
        (b"\x28\xb5\x2f\xfd", {"Content-Encoding": "zstd"}, 415),
        (iter([bytes(2**20)] * 65), {}, 413),
    ]
    assert [otlp.post(station.url, body, headers=sent)[0] for body, sent, _ in bombs] == [bomb[2] for bomb in bombs]
    assert station.recorder.lost_requests == len(bombs)
    assert otlp.post(station.url, call())[0] == 200


def test_a_bomb_in_a_file_costs_only_that_file(sandbox):
    (sandbox.repo / "bomb.jsonl.gz").write_bytes(gzip.compress(b"x" * 2**20) * 10_000)
    (sandbox.repo / "good.pb").write_bytes(call())
    assert "over 64 MiB" in sandbox.gitplus("ingest", "bomb.jsonl.gz", "good.pb", status=2).stderr
    assert len(sandbox.audit()["invocations"]) == 1
