"""Makes, filters and sends spans from a thread of its own, so that no message waits for telemetry."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from threading import Event, Thread

from gitplus import __version__
from gitplus.capture.harness import sdk
from gitplus.capture.harness.trail import Trail
from gitplus.otlp.destination import Destination
from gitplus.records.trace import GATEWAY_SCOPE
from gitplus.workflow import headers
from gitplus.workflow.gateway.calls import Call, Tracer
from gitplus.workflow.gateway.spans import Route, spans_of
from gitplus.workflow.runtime import attributes, context, endpoints, job
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.delivery import deliver
from gitplus.workflow.runtime.payload import Payload, Scope
from gitplus.workflow.runtime.runner import Runner

MAX_WAITING = 50_000
FLUSH_SECONDS = 3
_FAILURE = "gh_aw.export.failure"
_GATHER_SECONDS = 0.02
_CALLS_A_BATCH = 500
_SWITCH_SECONDS = 0.0002  # How long this thread may keep the interpreter from a message.


class _Quiet(Runner):
    """Stdout belongs to the protocol, stderr ends up in the client's own log, and a gateway can run for weeks."""

    def command(self, name: str, value: str = "") -> None:
        return None

    def report(self, event: str, message: str, severity: str = "warning", **fields: int | str) -> None:
        if sum(told["event"] == event for told in self.diagnostics) < 5:
            super().report(event, message, severity, **fields)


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
            self._runner.report("gh_aw.export.overflow", f"The spans of {lost} MCP request(s) were not sent in time")

    def _work(self) -> None:
        while self._waiting or not self._closing.is_set():
            if not self._waiting:
                self._wake.wait()
                self._wake.clear()
            self._closing.wait(_GATHER_SECONDS)
            if calls := [self._waiting.popleft() for _ in range(min(len(self._waiting), _CALLS_A_BATCH))]:
                self._sending = len(calls)
                with self._runner.carrying_on(_FAILURE, f"The spans of {len(calls)} MCP request(s) were lost"):
                    self._send(calls)
                self._sending = 0


@contextmanager
def tracing(environ: Mapping[str, str], run: Trail | None, route: Route, secrets: Iterable[str]) -> Iterator[Tracer]:
    """A tracer whose spans go to the enclosing run, or else wait for the job's last step, or else are exported."""
    _, inherited = run.changes.get("TRACEPARENT", (None, None)) if run else (None, None)
    runner = _Quiet({"TRACEPARENT": inherited or "", **environ})
    endpoints.mask(runner)
    runner.mask([*secrets, *([run.token] if run else [])])
    state = None if run else job.current(runner)
    targets = {} if state else _targets(runner, run)
    mirrored = not run and bool(runner.in_actions or runner.get("GITPLUS_WORKFLOW_DIR"))
    resource = state.resource if state else _resource(runner)

    def send(calls: list[Call]) -> None:
        for sampled in (True, False):
            spans = [span for call in calls if call.parent.sampled == sampled for span in spans_of(call, route)]
            if not spans:
                continue
            payload = Payload.of(resource, Scope(GATEWAY_SCOPE, __version__), spans)
            if state or mirrored:
                job.record(runner, payload, job.folder_of(runner, state.context) / job.WAITING if state else None)
            else:
                runner.redactor.payload(payload)
            if sampled:
                deliver(runner, {place: (to, [payload]) for place, to in targets.items()}, FLUSH_SECONDS)

    def warn() -> None:
        runner.report("gh_aw.context.invalid", "A trace context is not valid, and was ignored")

    given = context.active(runner)
    if not given and runner.get("TRACEPARENT", context.TRACE_ID):
        warn()
    outbox = Outbox(runner, send) if state or targets or mirrored else None
    tracer = Tracer(
        given or Context(os.urandom(16).hex(), ""),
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


def _targets(runner: Runner, run: Trail | None) -> dict[int, Destination]:
    """A workflow's variables follow the workflow's rules, and the standard ones an SDK's."""
    if run:
        return {1: Destination(run.url, headers={"authorization": f"Bearer {run.token}"})}
    if runner.get(headers.ENDPOINTS, "GH_AW_OTLP_IF_MISSING"):
        return endpoints.resolve(runner).usable
    route = sdk.route(runner.environ)
    found = route.destinations.get("traces") if route else None
    return {1: found} if found else {}


def _resource(runner: Runner) -> dict[str, object]:
    if runner.in_actions:
        return attributes.resource(runner)
    return {"service.name": GATEWAY_SCOPE, "service.version": __version__, **attributes.own_resource(runner)}
