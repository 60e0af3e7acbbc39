"""Custom spans, from Python, from the shell and from the JavaScript helpers.

A step that writes one holds no credential. In an instrumented job its span waits for the last step, which does.
"""

import json
import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gitplus.errors import BadInput
from gitplus.otlp.signals import CLIENT
from gitplus.workflow.names import ENDPOINT
from gitplus.workflow.runtime import attributes as standard
from gitplus.workflow.runtime import context, endpoints, job
from gitplus.workflow.runtime.delivery import FLUSH_SECONDS, deliver
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.payload import Payload
from gitplus.workflow.runtime.runner import Runner

FAILURE = "gh_aw.span.failure"

is_tool_name = re.compile(r"[\w.:/-][\w .:/-]{0,99}", re.ASCII).fullmatch


def log_span(
    tool: str,
    attributes: Mapping[str, Any] | None = None,
    *,
    start_ms: float | None = None,
    end_ms: float | None = None,
    trace_id: str | None = None,
    parent_span_id: str | None = None,
    endpoint: str | None = None,
    is_error: bool = False,
    error_message: str = "",
) -> str | None:
    """Record the span `<tool>.run` in the current trace, and return its id. Times are milliseconds since 1970.

    It never raises, and does nothing without a trace. `endpoint` replaces the workflow's endpoints for this span.
    """
    runner = Runner(os.environ)
    with runner.carrying_on(FAILURE, "A custom span was lost"):
        endpoints.mask(runner)
        parent = active = context.active(runner)
        if trace_id or parent_span_id:
            trace = trace_id or (active and active.trace_id)
            above = parent_span_id or (active.span_id if active and active.trace_id == trace else "")
            if not (parent := context.from_ids(trace, above, runner.get("TRACEPARENT"))):
                runner.report("gh_aw.context.invalid", "A custom span was lost: its trace or parent id is not valid")
        if parent is None:
            return None
        if not is_tool_name(tool):
            raise BadInput("name its tool with up to 100 letters, digits and . _ - : /")
        now, own = time.time_ns(), parent.child()
        end = now if end_ms is None else _nanoseconds(end_ms)
        times = (min(now, end) if start_ms is None else _nanoseconds(start_ms), end)
        error = ("_OTHER", str(error_message or "")) if is_error else None
        span = job.span(f"{tool}.run", own, parent.span_id, times, attributes or {}, CLIENT, error)
        state = job.current(runner) or Job(parent, now, standard.resource(runner))
        submit(runner, state.wrap(span), [endpoint] if endpoint else [], sampled=parent.sampled)
        return own.span_id
    return None


def command_span(
    tool: str,
    argv: Sequence[str],
    attributes: Mapping[str, Any],
    start_ms: float | None,
    end_ms: float | None,
    error: str | None,
) -> int:
    """Record a span, around `argv` if there is one, and return the status to exit with."""
    status, told = 0, dict(attributes)
    if argv:
        from gitplus.capture.child import Child, exit_like

        start_ms = start_ms or time.time() * 1000
        status = exit_like(Child(argv, os.environ).wait())
        told |= {"process.exit.code": status} | ({"error.type": "nonzero_exit"} if status else {})
    failed = error is not None or status != 0
    log_span(tool, told, start_ms=start_ms, end_ms=end_ms, is_error=failed, error_message=error or "")
    return status


def submit(runner: Runner, spans: Payload, urls: list[str], *, sampled: bool, mirrored: bool = False) -> None:
    """Mirror `spans` and see that they are sent: to `urls`, or with none, to the workflow's endpoints.

    A URL that is not the workflow's own never gets the workflow's headers.
    """
    state = job.current(runner)
    others = [url for url in urls if url != runner.get(ENDPOINT)]
    ours = len(others) < len(urls) or not urls
    copy = job.folder_of(runner, state.context) / (job.WAITING if ours else job.SENT) if state else None
    job.record(runner, spans, copy, to_mirror=not mirrored)
    if sampled:
        usable = endpoints.resolve(runner).usable if ours and state is None else {}
        listed = {destination.url: destination for destination in usable.values()}
        targets = {url: endpoints.destination(url, {}) for url in others} | listed
        deliver(runner, {place: (to, [spans]) for place, to in enumerate(targets.values(), 1)}, FLUSH_SECONDS)


def parse_attributes(given: Iterable[str]) -> dict[str, Any]:
    """`KEY=TEXT` is text, and `KEY:=JSON` is a number, a boolean or a list. Raises BadInput."""
    told = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        try:
            told[key.removesuffix(":")] = json.loads(value) if key.endswith(":") else value
        except (ValueError, RecursionError):
            equals = ""
        if not (equals and key.removesuffix(":")):
            raise BadInput("An attribute is not KEY=TEXT or KEY:=JSON", "Write, for example, -a tool.items:=3.")
    return told


def _nanoseconds(milliseconds: float) -> int:
    nanoseconds = round(milliseconds * 1000) * 1000
    if not 0 <= nanoseconds < 2**63:
        raise BadInput("its times are not milliseconds since 1970")
    return nanoseconds
