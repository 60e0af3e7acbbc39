"""How whole a session's capture is. `complete` needs positive evidence; silence is `unknown`."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from gitplus.audit.projection import Projection
from gitplus.audit.sightings import Seen
from gitplus.records.document import Fact
from gitplus.records.trace import IMPORT, REPORTED, TRANSCRIPT, TraceHealth, WriterClosed
from gitplus.words import some

_REASONS = {
    "agent-killed": "The agent was killed, so its last telemetry may not have been sent.",
    "agent-failed": "The agent exited with a failure status, so its last telemetry may not have been sent.",
    "request-refused": "The receiver refused a request that it could not read.",
    "write-failed": "A request could not be written, and was not sent again.",
    "sdk-limits": "The SDK's limits cut attributes or events from a recorded span.",
    "snapshot-failed": "A snapshot failed, so changes to the work tree may be missing.",
    "exposure-lost": "What some calls were shown could not be recorded.",
    "call-lost": "A call that passed through the tap could not be recorded.",
    "hook-lost": "A hook's event could not be recorded.",
    "transcript-unread": "The agent's transcript could not be read in full.",
    "malformed": "",  # The count of dropped signals says it.
    REPORTED: "",  # A doubt, and no loss.
}


class Coverage(NamedTuple):
    level: Literal["complete", "degraded", "unknown"]
    reasons: list[str]


def open_writers(facts: Sequence[Seen[Fact]], lasting: set[str]) -> list[Seen[Fact]]:
    """The last fact of each lasting writer that has not ended with its closing record."""
    last = {seen.strand: seen for seen in facts if seen.strand in lasting}
    return [seen for seen in last.values() if not isinstance(seen.fact, WriterClosed)]


def assess(facts: Sequence[Seen[Fact]], lasting: set[str], projection: Projection, set_aside: int) -> Coverage:
    """`lasting` are the writers that owe a closing record; `set_aside` counts records that cannot be relied on."""
    reports = [seen for seen in facts if isinstance(seen.fact, TraceHealth)]
    distinct = {s.fact.request or s.record: s.fact for s in reports if isinstance(s.fact, TraceHealth)}
    losses, doubts = _reported_losses(list(distinct.values())), []
    if set_aside:
        losses.append(f"{some(set_aside, 'record')} cannot be relied on.")
    if any(invocation.aggregate for invocation in projection.invocations):
        losses.append("An agent's totals stand in for calls that were not reported one by one.")
    if unanswered := sum(invocation.call is None for invocation in projection.invocations):
        losses.append(f"{some(unanswered, 'exposure')} had no call reported.")

    if running := open_writers(facts, lasting):
        doubts.append(f"{some(len(running), 'writer')} did not close: still recording, or cut short.")
    elif projection.missing_parents:
        losses.append(f"{some(projection.missing_parents, 'parent span')} never arrived.")
    vouched = {seen.strand for seen in reports if isinstance(seen.fact, TraceHealth) and seen.fact.sampling == "none"}
    if not projection.invocations:
        doubts.insert(0, _nothing_captured(projection, list(distinct.values())))
    elif transcribed := _from_transcripts(projection):
        doubts.insert(0, transcribed)
    elif any(REPORTED in (report.reasons or ()) for report in distinct.values()):
        doubts.insert(0, "Reported by a CI job, from files that its agent could have edited.")
    elif not running and not (vouched and vouched >= lasting):
        doubts.append("Nothing says whether the telemetry was sampled or filtered on its way here.")
    return Coverage("degraded" if losses else "unknown" if doubts else "complete", doubts + losses)


def _from_transcripts(projection: Projection) -> str | None:
    captures = (row.call.fact.capture for row in projection.invocations if row.call)
    transports = {capture.transport for capture in captures if capture and capture.signal == TRANSCRIPT}
    if not transports:
        return None
    how = "Imported" if IMPORT in transports else "Read"
    return f"{how} from the agent's transcript, which can be edited and leaves out side calls such as titles."


def _nothing_captured(projection: Projection, reports: list[TraceHealth]) -> str:
    transports = {op.thing.fact.capture.transport for op in projection.operations if op.thing.fact.capture}
    if "otel" not in transports and "hook" in transports | {report.source for report in reports}:
        return "Nothing was captured of the model calls: the agent fired hooks, but sent no telemetry."
    return "Nothing was captured of the model calls: no telemetry told of one."


def _reported_losses(reports: list[TraceHealth]) -> list[str]:
    losses = []
    if dropped := sum(report.dropped for report in reports):
        losses.append(f"{some(dropped, 'signal')} dropped or rejected.")
    if unread := sum(report.unrecognized or 0 for report in reports):
        losses.append(f"{some(unread, 'signal')} counted tokens but could not be understood.")
    for sampling in sorted({report.sampling for report in reports} - {"none", "unknown"}):
        losses.append(f"The telemetry was sampled ({sampling}).")
    reasons = Counter(reason for report in reports for reason in report.reasons or ())
    losses += filter(None, (_REASONS.get(reason, f"Capture reported: {reason}.") for reason in reasons))
    if any(report.transformed for report in reports):
        losses.append("The telemetry was changed or filtered before it arrived.")
    return losses
