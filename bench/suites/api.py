"""Each documented call of the Python API, in a small repository and a large one. `exporter` times the exporter."""

import os
import sys
from unittest import mock

from opentelemetry.sdk.trace import TracerProvider

import gitplus
from bench import history, load
from bench.lab import Figure
from bench.suites.exporter import CALL
from gitplus.api import context

STARTS = {
    "import gitplus": "import gitplus",
    "load the readers": "from gitplus import read_session",
    "load the context functions": "from gitplus.api import context",
    "load LedgerExporter and the SDK": "from gitplus import LedgerExporter",
    "load the SDK alone": "import opentelemetry.sdk.trace.export",
}


def measure(lab):
    small, large = lab.sandbox(), lab.sandbox()
    for name, code in STARTS.items():
        yield lab.against_python(name, small, lambda code=code: small.run(sys.executable, "-c", code), runs=5)
    with mock.patch.dict(os.environ, small.env, clear=True):
        calls = [_calls(*sized) for sized in ((small, 10, 20), (large, 500, 2000))]
        for name in calls[0]:
            few, many = lab.seconds(calls[0][name], calls[1][name], runs=5)
            yield Figure(f"{name}, large / small", many / few, "x", f"{many * 1000:.1f} ms / {few * 1000:.1f} ms")
        yield _binding(lab, small)


def _calls(sandbox, sessions, size):
    """`sessions` of 20 records, one more of `size` calls, and `size` files."""
    repo, key = sandbox.repo, sandbox.home / ".config" / "gitplus" / "key"
    for number in range(size):
        (repo / f"module{number}.py").write_text(f"def refresh_token_{number}():\n    return {number}\n")
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Start")
    one = history.fill(sandbox, sessions, 20)[0]
    load.fill(sandbox, "sized", size)
    recording, segments = (
        {"repo": repo, "key": key, "session": "shown"},
        [context.Segment("user", context.PLAIN_TEXT, b"x")],
    )
    briefing = context.for_task("refresh_token_7", **recording | {"session": "audited"})
    return {
        "sessions": lambda: gitplus.sessions(repo),
        "usage": lambda: gitplus.usage("model", repo=repo),
        "read_session of 20 records": lambda: gitplus.read_session(one, repo),
        "read_session of 2,000 calls or 20": lambda: gitplus.read_session("sized", repo),
        "rows of one such session": lambda: list(gitplus.rows(sessions="sized", repo=repo)),
        "context.for_task": lambda: context.for_task("refresh_token_7", **recording),
        "context.expose": lambda: context.expose(["module7.py"], segments, **recording),
        "context.why": lambda: context.why(briefing, repo=repo),
        "context.audit": lambda: context.audit("audited", repo=repo),
    }


def _binding(lab, sandbox):
    """A framework's spans, then the call's, which holds a long prompt."""
    key = sandbox.home / ".config" / "gitplus" / "key"
    briefing = context.for_task("refresh", session="bound", repo=sandbox.repo, key=key)
    marked, plain, told = TracerProvider(), TracerProvider(), CALL | {"gen_ai.input.messages": "x" * 100_000}

    def call(provider):
        tracer = provider.get_tracer("bench")
        for attributes in (*[{"step": "prepare"}] * 10, told):
            tracer.start_span("span", attributes=attributes).end()

    def bound():
        with context.bind(briefing, marked):
            call(marked)

    taken, bare = lab.seconds(bound, lambda: call(plain), runs=101)
    return Figure(
        "context.bind around 11 spans", taken / bare, "x unbound", f"{taken * 1e6:.0f} us / {bare * 1e6:.0f} us"
    )
