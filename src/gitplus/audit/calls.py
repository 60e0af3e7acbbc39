"""From the sightings of a trace to its logical calls, each exactly once."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from typing import Any

import msgspec

from gitplus.audit import duplicates, tapped
from gitplus.audit.ancestry import Ancestry, by_span
from gitplus.audit.duplicates import Call, token_pair
from gitplus.audit.sightings import Seen, Thing, conversation_of, end_of, failed, interval, own_span, start_of
from gitplus.records.trace import (
    RUN_TOTALS_MAPPING,
    AgentOperation,
    Attempt,
    InvocationAttempt,
    InvocationTelemetry,
    Operation,
    Timing,
)

Run = Thing[AgentOperation]
Try = Thing[InvocationAttempt]
_RETRIED_CLIENT_ERRORS = ("401", "408", "409", "429")


def logical_calls(
    sightings: Sequence[Seen[InvocationTelemetry]], tries: list[Try], others: list[Thing[Any]], ancestry: Ancestry
) -> tuple[list[Call], list[Run]]:
    """The calls, and the call spans that turned out to be wrappers. `others` are the tool calls and agent runs."""
    requests = list(filter(tapped.is_request, sightings))
    reported = list(filterfalse(tapped.is_request, sightings)) if requests else sightings
    calls, wrappers = duplicates.unnest(duplicates.identify(reported), ancestry, by_span(others))
    calls = tapped.add(_with_attempts(duplicates.pair_twins(calls), tries), requests)
    return calls, [_as_run(wrapper) for wrapper in wrappers]


def stand_ins(runs: list[Run], calls: list[Call], ancestry: Ancestry) -> dict[Run, Call]:
    """Agent runs whose totals must count as a call, because no call or run inside them was seen."""
    totals = [run for run in runs if token_pair(run.fact)]
    if not totals:
        return {}
    inner: list[Thing[Any]] = [*calls, *totals]
    occupied = {span for thing in inner for seen in thing.sightings for span in ancestry.above(seen.fact)}
    # A call whose way up is lost, or that has none, may belong to any run that was open at the time.
    adrift: defaultdict[str | None, list[int]] = defaultdict(list)
    for call in calls:
        trace = call.fact.capture.trace_id if call.fact.capture else None
        if trace is None or ancestry.is_broken(call.fact):
            adrift[trace].append(end_of(call.fact))
    for ends in adrift.values():
        ends.sort()
    empty = [run for run in totals if own_span(run.fact) not in occupied and not _may_hold(run, adrift)]
    summing = _summing_their_neighbours(totals, inner, ancestry)
    return {run: _as_call(run) for run in empty if run not in summing}


def _summing_their_neighbours(totals: list[Run], inner: list[Thing[Any]], ancestry: Ancestry) -> set[Run]:
    """A workflow's agent span is made after the fact, so a proxy's or an agent's calls are its siblings."""
    jobs = {
        run for run in totals if run.fact.capture and (run.fact.capture.mapping or "").startswith(RUN_TOTALS_MAPPING)
    }
    if not jobs:
        return jobs
    owners = by_span(jobs)
    starts: defaultdict[str | None, list[int]] = defaultdict(list)
    for thing in inner:
        if thing not in jobs and thing.fact.capture and not ancestry.enclosing(thing, owners):
            starts[thing.fact.capture.trace_id].append(start_of(thing.fact))
    for times in starts.values():
        times.sort()
    return {run for run in jobs if run.fact.capture and _any_during(run, starts[run.fact.capture.trace_id])}


def _any_during(run: Run, times: list[int]) -> bool:
    start, end = interval(run.fact) or (0, 0)
    return start > 0 and bisect_left(times, start) < bisect_left(times, end + 1)


def _may_hold(run: Run, adrift: dict[str | None, list[int]]) -> bool:
    if run.fact.capture and run.fact.capture.trace_id and run.fact.capture.trace_id in adrift:
        return True
    return _any_during(run, adrift.get(None, []))


def _with_attempts(calls: list[Call], tries: list[Try]) -> list[Call]:
    """Give each series of requests to the call that ended next in its conversation, or make it a call of its own."""
    if not tries:
        return calls
    timeline: defaultdict[str | None, list[Thing[Any]]] = defaultdict(list)
    things: list[Thing[Any]] = [*tries, *calls]
    for thing in sorted(things, key=lambda thing: end_of(thing.fact)):
        timeline[conversation_of(thing.fact)].append(thing)
    found = [call for events in timeline.values() for call in _along(events)]
    return sorted(found, key=lambda call: call.first.position)


def _along(events: list[Thing[Any]]) -> Iterator[Call]:
    series: list[Try] = []
    for thing in events:
        if isinstance(thing.fact, InvocationTelemetry):
            yield _retried(thing, series) if series else thing
            series = []
            continue
        if series and not _is_retry(series[-1].fact, thing.fact):
            yield _unanswered(series)
            series = []
        series.append(thing)
    if series:
        yield _unanswered(series)


def _is_retry(earlier: InvocationAttempt, later: InvocationAttempt) -> bool:
    error = earlier.outcome.error_type or ""
    final = not failed(earlier) or (error.startswith("4") and error not in _RETRIED_CLIENT_ERRORS)
    traces = {fact.capture.trace_id for fact in (earlier, later) if fact.capture and fact.capture.trace_id}
    return not final and len(traces) < 2


def _retried(call: Call, series: list[Try]) -> Call:
    attempts = [
        Attempt(index, one.fact.outcome.status, one.fact.outcome.error_type) for index, one in enumerate(series, 1)
    ]
    start, end = interval(series[0].fact), interval(call.fact)
    timing = Timing(start[0], end[1]) if start and end else call.fact.timing
    fact = msgspec.structs.replace(
        call.fact, attempts=attempts, timing=timing, model=call.fact.model or series[0].fact.model
    )
    sightings: list[Seen[Any]] = [*call.sightings, *(seen for one in series for seen in one.sightings)]
    return Thing(fact, sorted(sightings, key=lambda seen: seen.position))


def _unanswered(series: list[Try]) -> Call:
    last = series[-1].fact
    outcome = last.outcome if failed(last) else None
    return _retried(Thing(InvocationTelemetry(outcome=outcome, **_shared(last, "model")), []), series)


def _as_run(call: Call) -> Run:
    operation = call.fact.operation or Operation("chat")
    sightings: list[Any] = call.sightings
    return Thing(AgentOperation(operation=operation, **_shared(call.fact, "model", "usage", "outcome")), sightings)


def _as_call(run: Run) -> Call:
    sightings: list[Any] = run.sightings
    return Thing(InvocationTelemetry(**_shared(run.fact, "operation", "model", "usage", "outcome")), sightings)


def _shared(fact: object, *names: str) -> dict[str, Any]:
    return {name: getattr(fact, name) for name in ("capture", "agent", "conversation", "timing", *names)}
