"""Which trace a job belongs to (section 7). A carrier is used whole or not at all."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from gitplus.workflow.loose import json_object
from gitplus.workflow.runtime import mirror
from gitplus.workflow.runtime.payload import Span
from gitplus.workflow.runtime.runner import Runner

TRACE_ID, PARENT_ID = "GITHUB_AW_OTEL_TRACE_ID", "GITHUB_AW_OTEL_PARENT_SPAN_ID"

_TRACE, _SPAN = r"((?!0{32})[0-9a-f]{32})", r"((?!0{16})[0-9a-f]{16})"
_TRACEPARENT = re.compile(rf"(?!ff)(?!00.{{54}})[0-9a-f]{{2}}-{_TRACE}-{_SPAN}-([0-9a-f]{{2}})(?:-.*)?").fullmatch
_IDS = re.compile(rf"{_TRACE}-{_SPAN}?").fullmatch


class Context(NamedTuple):
    """`span_id` is empty when only the trace is known."""

    trace_id: str
    span_id: str
    sampled: bool = True

    @classmethod
    def of(cls, span: Span) -> "Context":
        return cls(span.trace_id, span.span_id, bool(span.flags & 1))

    @classmethod
    def new_trace(cls) -> "Context":
        return cls(os.urandom(16).hex(), "")

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-{self.sampled:02x}"

    @property
    def variables(self) -> dict[str, str]:
        return {TRACE_ID: self.trace_id, PARENT_ID: self.span_id, "TRACEPARENT": self.traceparent}

    def child(self) -> "Context":
        return self._replace(span_id=os.urandom(8).hex())


def from_traceparent(text: str) -> Context | None:
    """A later version may have more fields, and version 00 may not."""
    found = _TRACEPARENT(text)
    return Context(found[1], found[2], bool(int(found[3], 16) & 1)) if found else None


def from_ids(trace: object, span: object, traceparent: str = "") -> Context | None:
    """gh-aw's two ids. They have no flags, so those come from a `traceparent` of the same trace."""
    found, standard = _IDS(f"{trace}-{span or ''}".lower()), from_traceparent(traceparent)
    if found is None:
        return None
    return Context(found[1], found[2] or "", standard.sampled if standard and standard.trace_id == found[1] else True)


def active(runner: Runner) -> Context | None:
    """The context that this step was given."""
    traceparent = runner.get("TRACEPARENT")
    return from_ids(runner.get(TRACE_ID), runner.get(PARENT_ID), traceparent) or from_traceparent(traceparent)


def incoming(runner: Runner, caller: dict[str, Any]) -> Context:
    """The parent of a job's setup span: an earlier job's, the caller's, the environment's, or none."""
    earlier, theirs, own = runner.get("GITPLUS_PARENT"), str(caller.get("traceparent") or ""), runner.get("TRACEPARENT")
    called, given = caller.get("otel_trace_id"), runner.get(TRACE_ID)
    carriers = (
        ("an earlier job", earlier, from_traceparent(earlier)),
        ("aw_context", called, from_ids(called, caller.get("otel_parent_span_id"), theirs)),
        ("aw_context", theirs, from_traceparent(theirs)),
        (TRACE_ID, given, from_ids(given, runner.get(PARENT_ID), own)),
        ("TRACEPARENT", own, from_traceparent(own)),
    )
    for carrier, present, context in carriers:
        if context:
            return context
        if present:
            runner.report("gh_aw.context.invalid", f"The trace context from {carrier} is not valid, and was ignored")
    return _trace_of_run(runner)


def event_of(runner: Runner) -> dict[str, Any]:
    """The payload of the event that started the run."""
    return json_object(mirror.read(Path(runner.get("GITHUB_EVENT_PATH"))))


def caller_of(runner: Runner, event: dict[str, Any]) -> dict[str, Any]:
    """The `aw_context` that a calling or dispatching workflow passed."""
    given = runner.get("GH_AW_SETUP_AW_CONTEXT") or _dispatched_with(event)
    if given and not json_object(given) and given != "{}":
        runner.report("gh_aw.context.invalid", "aw_context is not a JSON object, and was ignored")
    return json_object(given)


def is_dispatched(event: dict[str, Any], caller: dict[str, Any]) -> bool:
    """Whether `caller` started this run and went on. One that calls a workflow waits for it."""
    traced = caller.get("otel_trace_id") or caller.get("traceparent")
    return bool(traced) and caller == json_object(_dispatched_with(event))


def digest(*parts: str) -> str:
    """The hex digits from which ids are derived."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def _dispatched_with(event: dict[str, Any]) -> object:
    holders = (json_object(event.get(key)) for key in ("inputs", "client_payload"))
    return next((holder["aw_context"] for holder in holders if holder.get("aw_context")), "")


def _trace_of_run(runner: Runner) -> Context:
    """Jobs that start side by side have no one to hand them an id, so each derives the same one from the run."""
    if not runner.get("GITHUB_RUN_ID"):
        return Context.new_trace()
    run = (runner.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID", "RUN_ATTEMPT"))
    return Context(digest(*run)[:32], "")
