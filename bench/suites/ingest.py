"""Ingest until durable and readable: one sender, waiting for each reply, beside a real MLflow."""

import gzip
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import grpc

from bench import load, process
from bench.lab import Figure
from bench.peer import mlflow
from gitplus.otlp.decode import decode
from gitplus.otlp.recode import GRPC_METHODS
from gitplus.otlp.request import CONTENT_TYPES
from tests.support import otlp

BATCH = 500
ROUNDS = 5
REQUESTS_A_ROUND = 8
SINGLES = 400
REAL_ROUNDS = 5
REAL = Path(os.environ.get("REAL_REQUESTS") or Path(otlp.__file__).parents[1] / "fixtures")
"""A folder with a folder of saved requests for each agent."""


def measure(lab):
    if lab.mlflow:
        with mlflow(lab.mlflow, lab.sandbox()) as peer:
            yield from _batches_beside(lab, peer)
            yield from _singles_beside(lab, peer)
    yield from _each_way(lab, f"{BATCH} spans", 16, BATCH)
    yield from _each_way(lab, "one span", SINGLES, 1)
    yield _real_agents(lab)


def _batches_beside(lab, peer):
    warm_up, *bodies = map(otlp.as_protobuf, load.requests(1 + ROUNDS * REQUESTS_A_ROUND, BATCH))
    spans, sandbox = BATCH * (1 + len(bodies)), lab.sandbox()
    otlp.Server(lab.sandbox()).stop()  # So that the timed start reads compiled modules, as an installed one does.
    start = time.perf_counter()
    with otlp.Server(sandbox, "--session", "bench") as server:
        ready = time.perf_counter() - start
        name = f"HTTP protobuf, {BATCH} spans a request"
        yield Figure(name, *_in_turns(sandbox, server, peer, warm_up, bodies, BATCH), at_least=8)
        memory = process.mebibytes(server.process.pid, "VmHWM")
    session = sandbox.json("session", "show", "bench")
    assert (session["usage"]["invocations"], session["problems"]) == (spans, [])
    yield Figure("receiver's peak memory", memory, "MiB", at_most=120)
    yield Figure("time to ready", ready, "s", f"MLflow {peer.ready_seconds:.1f} s", at_most=0.4)
    yield _disk("disk a record, after git gc", sandbox, spans)


def _singles_beside(lab, peer):
    warm_up, *bodies = map(otlp.as_protobuf, load.requests(1 + SINGLES, 1, seed=4))
    sandbox = lab.sandbox()
    with otlp.Server(sandbox, "--session", "bench") as server:
        yield Figure("HTTP protobuf, one span a request", *_in_turns(sandbox, server, peer, warm_up, bodies, 1))
    yield _disk("disk a record, from single-span requests", sandbox, 1 + SINGLES)


def _in_turns(sandbox, server, peer, warm_up, bodies, each):
    """The two take turns on the same requests, so that a noisy machine slows them alike."""
    stored, sent, ours, theirs = peer.stored_spans(), each, 0, 0
    _send(server.url, [warm_up])
    _send(peer.url, [warm_up], peer.headers)
    for turn in range(ROUNDS):
        share = bodies[turn::ROUNDS]
        ours += _send(server.url, share)
        sent += each * len(share)
        assert _recorded(sandbox) == sent  # Straight after the last reply, and by another process.
        time.sleep(0.5)  # Our merging ends before MLflow is timed.
        theirs += _send(peer.url, share, peer.headers)
    assert peer.stored_spans() == stored + sent
    spans = sent - each
    return theirs / ours, "x MLflow", f"{spans / ours:,.0f} / {spans / theirs:,.0f} spans/s, MLflow {peer.version}"


def _each_way(lab, size, count, each):
    requests = list(load.requests(count, each, seed=2))
    protobuf, json = list(map(otlp.as_protobuf, requests)), list(map(otlp.as_json, requests))
    ways = {
        "HTTP protobuf": (_send, protobuf),
        "HTTP protobuf, gzip": (
            partial(_send, headers={"Content-Encoding": "gzip"}),
            list(map(gzip.compress, protobuf)),
        ),
        "HTTP JSON": (partial(_send, headers={"Content-Type": "application/json"}), json),
        "gRPC": (_send_grpc, protobuf),
        "HTTP protobuf, eight senders": (_send_at_once, protobuf),
    }
    for name, (send, bodies) in ways.items():
        sandbox = lab.sandbox()
        with otlp.Server(sandbox, "--session", "bench") as server:
            cpu = process.cpu_seconds(server.process.pid)
            taken = send(server.url, bodies)
            cpu = process.cpu_seconds(server.process.pid) - cpu
            assert _recorded(sandbox) == count * each
        yield Figure(
            f"{size}: {name}", count * each / taken, "spans/s", f"{cpu / count / each * 1e6:,.0f} µs of CPU each"
        )


def _real_agents(lab):
    requests = list(load.real_requests(REAL.iterdir(), REAL_ROUNDS))
    signals = sum(len(group.items) for request in requests for group in decode(request).groups)
    sandbox = lab.sandbox()
    with otlp.Server(sandbox, "--session", "bench") as server:
        cpu = process.cpu_seconds(server.process.pid)
        taken = sum(
            _send(server.url, [request.body], {"Content-Type": CONTENT_TYPES[request.encoding]}, request.signal)
            for request in requests
        )
        cpu = (process.cpu_seconds(server.process.pid) - cpu) / len(requests) * 1e6
        detail = f"{signals / taken:,.0f} spans and logs/s, {_recorded(sandbox):,} records, {cpu:,.0f} µs of CPU each"
    return Figure("real agents' requests, as they sent them", len(requests) / taken, "requests/s", detail)


def _recorded(sandbox):
    return int(sandbox.git("rev-list", "--count", "refs/hub/trace/bench"))


def _send(url, bodies, headers=None, signal="traces"):
    start = time.perf_counter()
    for body in bodies:
        status, answer, _ = otlp.post(url, body, path=f"/v1/{signal}", headers=headers)
        assert status == 200, answer
    return time.perf_counter() - start


def _send_at_once(url, bodies, senders=8):
    start = time.perf_counter()
    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(lambda first: _send(url, bodies[first::senders]), range(senders)))
    return time.perf_counter() - start


def _send_grpc(url, bodies):
    with grpc.insecure_channel(url.removeprefix("http://")) as channel:
        grpc.channel_ready_future(channel).result(30)
        export, start = channel.unary_unary(GRPC_METHODS["traces"]), time.perf_counter()
        for body in bodies:
            export(body, metadata=[("authorization", f"Bearer {otlp.TOKEN}")])
        return time.perf_counter() - start


def _disk(name, sandbox, records):
    sandbox.git("gc", "--quiet")
    size = sum(path.stat().st_size for path in (sandbox.repo / ".git/objects/pack").iterdir())
    return Figure(name, size / records, "bytes", at_most=900)
