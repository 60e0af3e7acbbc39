"""A receiver under steady load from many short sessions and a few endless ones: its last tenth against its first.

SOAK_SECONDS sets the length of the measured part. Before it, the receiver fills what it remembers up to its bounds.
"""

import os
import statistics
import time
from itertools import count

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from bench import load, process
from bench.lab import Figure
from gitplus.capture.serving import OPEN_LANES
from tests.support import otlp

SECONDS = float(os.environ.get("SOAK_SECONDS", 30))
ENDLESS = 3
SHORT_SPANS, ENDLESS_SPANS = 5, 20


def measure(lab):
    sandbox = lab.sandbox()
    with otlp.Server(sandbox, "--unsampled") as server:
        pid, turns = server.process.pid, _turns(server)
        for _ in range(OPEN_LANES + 100):
            sessions = next(turns)
        tenths = []
        for _ in range(10):
            start, cpu, before, files = time.perf_counter(), process.cpu_seconds(pid), sessions, []
            while (taken := time.perf_counter() - start) < SECONDS / 10:
                sessions = next(turns)
                files.append(process.open_files(pid))
            spans = (sessions - before) * (SHORT_SPANS + ENDLESS_SPANS)
            cost = (process.cpu_seconds(pid) - cpu) / spans * 1e6
            tenths.append((process.mebibytes(pid), statistics.median(files), spans / taken, cost))
        packs = len(list(sandbox.repo.glob(".git/objects/pack/*.pack")))
    found = sandbox.git("rev-list", "--count", "--grep=^invocation-telemetry", "--glob=refs/hub/trace/*")
    assert int(found) == sessions * (SHORT_SPANS + ENDLESS_SPANS), found

    yield Figure("records, all found afterwards", int(found), "records", f"{sessions:,} sessions, {packs} packs")
    bounds = [
        ("memory", "MiB", {"at_most": 1.1}),
        ("open files", "files", {"at_most": 1.25}),
        ("throughput", "spans/s", {"at_least": 0.8}),
        ("CPU time a span", "µs", {}),
    ]
    for (name, unit, bound), first, last in zip(bounds, tenths[0], tenths[-1], strict=True):
        yield Figure(f"{name}, last tenth", last / first, "x the first", f"{last:,.0f} / {first:,.0f} {unit}", **bound)


def _turns(server):
    """In each turn a new session begins and ends, and an endless one goes on. Yields how many there have been."""
    short, endless = (
        ExportTraceServiceRequest.FromString(otlp.as_protobuf(next(load.requests(1, spans))))
        for spans in (SHORT_SPANS, ENDLESS_SPANS)
    )
    for number in count(1):
        for session, request in ((f"short-{number}", short), (f"endless-{number % ENDLESS}", endless)):
            trace, now = os.urandom(16), time.time_ns()
            for span in request.resource_spans[0].scope_spans[0].spans:
                span.trace_id, span.span_id, span.parent_span_id = trace, os.urandom(8), os.urandom(8)
                span.start_time_unix_nano, span.end_time_unix_nano = now - otlp.SECOND, now
            status, answer, _ = server.post(request.SerializeToString(), headers={"gitplus-session": session})
            assert status == 200, answer
        yield number
