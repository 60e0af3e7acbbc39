"""Ingest until durable and readable: one sender, waiting for each reply, beside a real MLflow."""

import gzip
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from bench import load
from bench.lab import Figure
from bench.peer import mlflow
from tests.support import otlp

BATCH = 500
ROUNDS = 5
REQUESTS_A_ROUND = 8
_GRPC_METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


def measure(lab):
    yield from _beside_mlflow(lab)
    yield from _other_ways(lab)


def _beside_mlflow(lab):
    """The two take turns on the same requests, so that a noisy machine slows them alike."""
    if lab.mlflow is None:
        raise SystemExit("The ingest suite needs --mlflow; `make bench` installs one.")
    warm_up, *bodies = map(otlp.as_protobuf, load.requests(1 + ROUNDS * REQUESTS_A_ROUND, BATCH))
    spans, sandbox = BATCH * len(bodies), lab.sandbox()
    with mlflow(lab.mlflow, lab.sandbox()) as peer:
        otlp.Server(lab.sandbox()).stop()  # So that the timed start reads compiled modules, as an installed one does.
        start = time.perf_counter()
        with otlp.Server(sandbox, "--session", "bench") as server:
            ready = time.perf_counter() - start
            _send(server.url, [warm_up])
            _send(peer.url, [warm_up], peer.headers)
            ours = theirs = 0
            for turn in range(ROUNDS):
                share = bodies[turn::ROUNDS]
                ours += _send(server.url, share)
                # Straight after the last reply, another process must find each Invocation as a commit of its own.
                found = int(sandbox.git("rev-list", "--count", "refs/hub/trace/bench"))
                assert found == BATCH * (1 + (turn + 1) * REQUESTS_A_ROUND), found
                time.sleep(1)  # Our merging ends before MLflow is timed.
                theirs += _send(peer.url, share, peer.headers)
            memory = _peak_mebibytes(server.process.pid)
        assert peer.stored_spans() == spans + BATCH
    session = sandbox.json("session", "show", "bench")
    assert (session["usage"]["invocations"], session["problems"]) == (spans + BATCH, [])

    rates = f"{spans / ours:,.0f} / {spans / theirs:,.0f} spans/s, MLflow {peer.version}"
    yield Figure("HTTP protobuf, 500-span requests", theirs / ours, "x MLflow", rates, at_least=8)
    yield Figure("receiver's peak memory", memory, "MiB", at_most=120)
    yield Figure("time to ready", ready, "s", f"MLflow {peer.ready_seconds:.1f} s", at_most=0.4)
    yield _disk("disk a record, after git gc", sandbox, spans + BATCH)


def _other_ways(lab):
    batches = list(load.requests(20, BATCH, seed=2))
    singles = [otlp.as_protobuf(request) for request in load.requests(600, 1, seed=3)]
    protobuf, json = [otlp.as_protobuf(batch) for batch in batches], [otlp.as_json(batch) for batch in batches]
    zipped = [gzip.compress(body) for body in protobuf]
    ways = {
        "HTTP protobuf, 500-span requests": (lambda url: _send(url, protobuf), 20 * BATCH),
        "HTTP protobuf with gzip": (lambda url: _send(url, zipped, {"Content-Encoding": "gzip"}), 20 * BATCH),
        "HTTP JSON": (lambda url: _send(url, json, {"Content-Type": "application/json"}), 20 * BATCH),
        "gRPC": (lambda url: _send_grpc(url, protobuf), 20 * BATCH),
        "single-span requests, one sender": (lambda url: _send(url, singles), len(singles)),
        "single-span requests, eight senders": (lambda url: _send_at_once(url, singles, 8), len(singles)),
    }
    for name, (send, spans) in ways.items():
        sandbox = lab.sandbox()
        with otlp.Server(sandbox, "--session", "bench") as server:
            taken = send(server.url)
        yield Figure(name, spans / taken, "spans/s")
        if name.endswith("one sender"):
            yield _disk("disk a record, from single-span requests", sandbox, spans)


def _send(url, bodies, headers=None):
    start = time.perf_counter()
    for body in bodies:
        status, answer, _ = otlp.post(url, body, headers=headers)
        assert status == 200, answer
    return time.perf_counter() - start


def _send_at_once(url, bodies, senders):
    start = time.perf_counter()
    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(lambda first: _send(url, bodies[first::senders]), range(senders)))
    return time.perf_counter() - start


def _send_grpc(url, bodies):
    with grpc.insecure_channel(url.removeprefix("http://")) as channel:
        grpc.channel_ready_future(channel).result(30)
        export, start = channel.unary_unary(_GRPC_METHOD), time.perf_counter()
        for body in bodies:
            export(body, metadata=[("authorization", f"Bearer {otlp.TOKEN}")])
        return time.perf_counter() - start


def _disk(name, sandbox, records):
    sandbox.git("gc", "--quiet")
    size = sum(path.stat().st_size for path in (sandbox.repo / ".git/objects/pack").iterdir())
    return Figure(name, size / records, "bytes", at_most=900)


def _peak_mebibytes(pid):
    """Linux only."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024
