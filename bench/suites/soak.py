"""A receiver under steady load from many short sessions and a few endless ones: its last tenth against its first.

SOAK_SECONDS sets the length of the load. Before it, a receiver fills what it remembers up to its bounds. The first
tenth is that of a second receiver, which takes turns with the old one, so that a noisy machine slows them alike.
"""

import os
import statistics
import time
from contextlib import ExitStack
from itertools import count

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from bench import load, process
from bench.lab import Figure
from gitplus.capture.serving import OPEN_LANES
from tests.support import otlp

SECONDS = float(os.environ.get("SOAK_SECONDS", 20))
ENDLESS = 3
SHORT_SPANS, ENDLESS_SPANS = 5, 20


class _Loaded:
    """A receiver that is past its warm-up, and what its measured turns took."""

    def __init__(self, sandbox, cleanup):
        self.sandbox = sandbox
        server = cleanup.enter_context(otlp.Server(sandbox, "--unsampled"))
        self.pid, self.turns = server.process.pid, _turns(server)
        for _ in range(OPEN_LANES + 100):
            self.sessions = next(self.turns)
        self.taken, self.files, self.cpu = [], [], None

    def measure_turn(self):
        self.cpu = self.cpu or process.cpu_seconds(self.pid)
        start = time.perf_counter()
        self.sessions = next(self.turns)
        self.taken.append(time.perf_counter() - start)
        self.files.append(process.open_files(self.pid))

    def figures(self):
        spans = len(self.taken) * (SHORT_SPANS + ENDLESS_SPANS)
        cost = (process.cpu_seconds(self.pid) - self.cpu) / spans * 1e6
        return process.mebibytes(self.pid), statistics.median(self.files), spans / sum(self.taken), cost


def measure(lab):
    with ExitStack() as cleanup:
        young, old = _Loaded(lab.sandbox(), cleanup), _Loaded(lab.sandbox(), cleanup)
        start = time.perf_counter()
        while time.perf_counter() < start + 0.9 * SECONDS:
            next(old.turns)
        while time.perf_counter() < start + 1.1 * SECONDS or not old.taken:
            young.measure_turn()
            old.measure_turn()
        tenths = young.figures(), old.figures()
        packs = len(list(old.sandbox.repo.glob(".git/objects/pack/*.pack")))
    found = int(old.sandbox.git("rev-list", "--count", "--grep=^invocation-telemetry", "--glob=refs/hub/trace/*"))
    assert found == old.sessions * (SHORT_SPANS + ENDLESS_SPANS), found

    yield Figure("records, all found afterwards", found, "records", f"{old.sessions:,} sessions, {packs} packs")
    bounds = [
        ("memory", "MiB", {"at_most": 1.1}),
        ("open files", "files", {"at_most": 1.25}),
        ("throughput", "spans/s", {"at_least": 0.8}),
        ("CPU time a span", "µs", {}),
    ]
    for (name, unit, bound), first, last in zip(bounds, *tenths, strict=True):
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
