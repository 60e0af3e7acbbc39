"""`git+ export` in each format, beside reading and verifying the same sessions, and its memory as history grows."""

import json
import shutil

from bench import load
from bench.lab import Figure
from bench.process import spent
from gitplus.capture import routing
from gitplus.capture.recorder import Recorder
from gitplus.otlp.request import Request

CALLS = 50
NAMES = ("calls.parquet", "calls.csv", "calls.jsonl", "spans.otlp.jsonl")


def measure(lab):
    sandbox, peaks = lab.sandbox(), []
    for sessions in (range(300), range(300, 1200)):
        fill(sandbox, sessions)
        shutil.rmtree(sandbox.repo / ".git" / "gitplus")
        _, reading, _ = spent(sandbox, "usage")
        for name in NAMES[: 1 if peaks else None]:
            _, seconds, peak = spent(sandbox, "export", "-o", name)
            calls, size = sessions.stop * CALLS, (sandbox.repo / name).stat().st_size
            detail = f"{calls / seconds:,.0f} calls a CPU-second, {size / calls:.0f} bytes a call, {peak:.0f} MiB"
            yield Figure(f"export {calls:,} calls to {name}", seconds / reading, "x indexing", detail)
            peaks.append(peak)
    yield Figure("memory at four times the history", peaks[-1] / peaks[0], "x")
    yield lab.against_python(
        "export one session of 1,200", sandbox, lambda: sandbox.gitplus("export", "--csv", "s7"), runs=3
    )


def fill(sandbox, sessions, calls=CALLS):
    """Record a session for each number, many to a pack."""
    made = zip(sessions, load.requests(len(sessions), calls, seed=sessions.start), strict=True)
    with sandbox.writer() as writer:
        recorder, waiting = Recorder(writer, routing.by_signal, None), []
        for number, request in made:
            waiting.append(Request("traces", "json", json.dumps(request).encode(), f"s{number}"))
            if len(waiting) == 100 or number == sessions[-1]:
                recorder.record(waiting)
                waiting = []
        recorder.close("unknown", [])
