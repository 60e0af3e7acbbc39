"""What the steps of one job share, and where its spans are kept until a trusted step sends them.

The mirror in gh-aw's folder can hold other jobs' lines: a runner may be reused, and a downloaded artifact may
replace it. So each job also keeps its own lines in a folder of its own, and exports and uploads those.
"""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from gitplus.otlp.request import Signal
from gitplus.otlp.signals import STATUS_ERROR
from gitplus.workflow.names import JOB_FOLDER, STARTED
from gitplus.workflow.runtime import attributes, mirror, payload
from gitplus.workflow.runtime.context import Context, active
from gitplus.workflow.runtime.payload import INTERNAL, SCOPE, Payload, Scope, Span, Status, pairs
from gitplus.workflow.runtime.runner import Runner

WAITING, SENT = "waiting.jsonl", "sent.jsonl"
MIRROR_FAILURE = "gh_aw.mirror.write_failure"

built_in = re.compile(r"gh-aw\.(.+)\.(setup|conclusion|agent)").fullmatch
"""Reads the job and the phase from a built-in span's name."""

_STATE = "job.json"
_CLOCK_TICK = 10**7
"""A file's time comes from a coarser clock than ours."""


class Job(msgspec.Struct):
    """`context` is that of the setup span. `started` is when that span ended, in nanoseconds."""

    context: Context
    started: int
    resource: dict[str, Any]
    common: dict[str, Any] = {}
    version: str = ""
    adopted: bool = False
    setup: Payload | None = None
    delivered: list[int] = []
    """The endpoints that have the setup span."""
    diagnostics: list[dict[str, Any]] = []
    root: Context | None = None
    """The run's span, at Level 3."""

    @property
    def since(self) -> int:
        """A file that is older than this is an earlier job's."""
        return self.started - _CLOCK_TICK

    def save(self, runner: Runner) -> None:
        with runner.carrying_on(MIRROR_FAILURE, "The job's state was not saved"):
            mirror.replace(folder_of(runner, self.context) / _STATE, payload.encode(self))

    def wrap(self, *spans: Span) -> Payload:
        version = self.version or str(self.resource.get("service.version", ""))
        return Payload.of(self.resource, Scope(SCOPE, version), list(spans))

    def in_lines(self, spans: Iterable[tuple[Scope, Span]]) -> Iterator[Payload]:
        """Spans of any scope, under this job's resource, in payloads of a modest size."""
        scopes = defaultdict(list)
        for scope, one in spans:
            scopes[scope.name, scope.version].append(one)
        for (name, version), group in scopes.items():
            yield from Payload.lines(self.resource, Scope(name, version), group)


def folder_of(runner: Runner, setup: Context) -> Path:
    return runner.temp / "gitplus" / f"job-{setup.span_id}"


def load(folder: Path) -> Job | None:
    try:
        return msgspec.json.decode(mirror.read(folder / _STATE), type=Job)
    except payload.UNREADABLE:
        return None


def stand_in(runner: Runner, setup: Context) -> Job:
    """What the variables tell of a job whose state cannot be read."""
    given, now = runner.get(STARTED), time.time_ns()
    return Job(setup, min(int(given[:20]) * 10**6, now) if given.isdecimal() else now, attributes.resource(runner))


def current(runner: Runner) -> Job | None:
    """The job that this step is in, if that job is instrumented. A lost state is no leave to export directly."""
    if not runner.get(JOB_FOLDER):
        return None
    state = load(folder := Path(runner.get(JOB_FOLDER)))
    if state is None and (given := active(runner)):
        return stand_in(runner, given._replace(span_id=folder.name.removeprefix("job-")))
    return state


def built_in_name(runner: Runner, phase: str) -> str:
    return f"gh-aw.{runner.job}.{phase}"


def span(
    name: str,
    own: Context,
    parent: str,
    times: tuple[int, int],
    told: Mapping[str, Any],
    kind: int = INTERNAL,
    error: tuple[str, str] | None = None,
) -> Span:
    """`error` is a low-cardinality type and a message. Success leaves the status unset."""
    return Span(
        own.trace_id,
        own.span_id,
        name,
        *times,
        parent_span_id=parent,
        kind=kind,
        flags=int(own.sampled),
        status=Status(STATUS_ERROR, error[1]) if error else Status(),
        attributes=pairs({"error.type": error and error[0], **told}),
    )


def record(runner: Runner, spans: Payload, copy: Path | None = None, *, to_mirror: bool = True) -> Payload:
    """Filter `spans`, and write them to the mirror and to the job's `copy`."""
    line = payload.encode(runner.redactor.payload(spans))
    if to_mirror:
        with runner.carrying_on(MIRROR_FAILURE, f"{runner.mirror} was not written"):
            mirror.append(runner.mirror, line, rotate=True)
    if copy:
        with runner.carrying_on(MIRROR_FAILURE, "Spans were lost, since the job's own mirror was not written"):
            mirror.append(copy, line)
    return spans


def record_encoded(runner: Runner, signal: Signal, line: bytes) -> None:
    """Write metrics or logs, which have been filtered, beside the mirror."""
    with runner.carrying_on(MIRROR_FAILURE, f"The mirror of {signal} was not written"):
        mirror.append(runner.folder / mirror.name_for(signal), line, rotate=True)


def read(path: Path) -> tuple[list[Payload], int]:
    """The payloads in a mirror, and how many of its lines are something else."""
    found, unreadable = [], 0
    for line in mirror.lines(path):
        try:
            found.append(payload.decode(line))
        except payload.UNREADABLE:
            unreadable += 1
    return found, unreadable
