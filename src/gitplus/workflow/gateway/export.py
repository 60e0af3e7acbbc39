"""Makes, filters and sends spans from a thread of its own, so that no message waits for telemetry."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from threading import Event, Thread

from gitplus.capture.harness.trail import Trail
from gitplus.records.trace import GATEWAY_SCOPE
from gitplus.words import some
from gitplus.workflow.gateway.calls import Call, Tracer
from gitplus.workflow.gateway.spans import Route, spans_of
from gitplus.workflow.outlet import Outlet, Quiet
from gitplus.workflow.runtime import context
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.delivery import FLUSH_SECONDS
from gitplus.workflow.runtime.runner import Runner

MAX_WAITING = 50_000
_FAILURE = "gh_aw.export.failure"
_GATHER_SECONDS = 0.02
_CALLS_A_BATCH = 500
_SWITCH_SECONDS = 0.0002  # How long this thread may keep the interpreter from a message.


class Outbox:
    """Takes ended calls from any thread."""

    def __init__(self, runner: Runner, send: Callable[[list[Call]], None]) -> None:
        self._runner, self._send = runner, send
        self._waiting: deque[Call] = deque()
        self._wake, self._closing = Event(), Event()
        self._lost = self._sending = 0
        self._thread = Thread(target=self._work, name="spans", daemon=True)
        self._thread.start()

    def put(self, call: Call) -> None:
        if len(self._waiting) >= MAX_WAITING:
            self._lost += 1
        else:
            self._waiting.append(call)
        if not self._wake.is_set():
            self._wake.set()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(FLUSH_SECONDS + 0.5)
        if lost := self._lost + self._sending + len(self._waiting):
            self._runner.report(
                "gh_aw.export.overflow", f"The spans of {some(lost, 'MCP request')} were not sent in time"
            )

    def _work(self) -> None:
        while self._waiting or not self._closing.is_set():
            if not self._waiting:
                self._wake.wait()
                self._wake.clear()
            self._closing.wait(_GATHER_SECONDS)
            if calls := [self._waiting.popleft() for _ in range(min(len(self._waiting), _CALLS_A_BATCH))]:
                self._sending = len(calls)
                with self._runner.carrying_on(_FAILURE, f"The spans of {some(len(calls), 'MCP request')} were lost"):
                    self._send(calls)
                self._sending = 0


@contextmanager
def tracing(environ: Mapping[str, str], run: Trail | None, route: Route, secrets: Iterable[str]) -> Iterator[Tracer]:
    """A tracer whose spans go to the enclosing run, or else wait for the job's last step, or else are exported."""
    _, inherited = run.changes.get("TRACEPARENT", (None, None)) if run else (None, None)
    runner = Quiet({"TRACEPARENT": inherited or "", **environ})
    runner.mask(secrets)
    outlet = Outlet(runner, run, GATEWAY_SCOPE)

    def send(calls: list[Call]) -> None:
        for sampled in (True, False):
            if spans := [span for call in calls if call.parent.sampled == sampled for span in spans_of(call, route)]:
                outlet.send(spans, GATEWAY_SCOPE, sampled=sampled)

    def warn() -> None:
        runner.report("gh_aw.context.invalid", "A trace context is not valid, and was ignored")

    given = context.active(runner)
    if not given and runner.get("TRACEPARENT", context.TRACE_ID):
        warn()
    outbox = Outbox(runner, send) if outlet.leads_anywhere else None
    tracer = Tracer(
        given or Context.new_trace(),
        outbox.put if outbox else None,
        warn,
        one_trace=bool(given and runner.get(context.TRACE_ID) and not run),
        record_all=bool(run),
    )
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield tracer
    finally:
        tracer.close()
        if outbox:
            outbox.close()
        runner.sum_up()
