"""Merges the sightings of one thing into one fact. The result does not depend on the order of arrival."""

from typing import Any, TypeVar

import msgspec

from gitplus.audit.sightings import S, Seen, Thing, duration, own_span
from gitplus.records.trace import Attempt, InvocationTelemetry, Outcome, Sighting, Usage

_D = TypeVar("_D", bound=msgspec.Struct)


def merged(sightings: list[Seen[S]]) -> Thing[S]:
    """Where sightings disagree, the one closest to the wire wins: a span, and of two spans the inner one."""
    if len(sightings) == 1:
        return Thing(sightings[0].fact, sightings)
    facts = sorted((seen.fact for seen in sightings), key=_distance_from_wire)
    fact = facts[0]
    for other in facts[1:]:
        fact = _filled(fact, other)
    longest = max(facts, key=lambda one: (own_span(one) is not None and duration(one) is not None, duration(one) or 0))
    chosen: dict[str, Any] = {"capture": facts[0].capture}
    if longest.timing and fact.timing:
        chosen["timing"] = _filled(longest.timing, fact.timing)
    if hasattr(fact, "outcome"):
        chosen["outcome"] = _outcome([outcome for one in facts if (outcome := getattr(one, "outcome", None))])
    if calls := [one for one in facts if isinstance(one, InvocationTelemetry)]:
        chosen["usage"] = _usage([call.usage for call in calls if call.usage])
        chosen["attempts"] = max((call.attempts for call in calls), key=_detail)
    return Thing(msgspec.structs.replace(fact, **chosen), sorted(sightings, key=lambda seen: seen.position))


def _detail(attempts: list[Attempt] | None) -> tuple[int, int]:
    return len(attempts or ()), sum(attempt.status != "unset" for attempt in attempts or ())


def _distance_from_wire(fact: Sighting) -> tuple[object, ...]:
    capture, took = fact.capture, duration(fact)
    usage = fact.usage if isinstance(fact, InvocationTelemetry) else None
    return (
        usage is not None and usage.source == "estimated",
        own_span(fact) is None,
        capture is None or capture.transport != "otel",
        took if took is not None and own_span(fact) else float("inf"),
        -(usage.output_tokens or 0) if usage else 0,  # A streamed call's count grows from one report to the next.
        msgspec.json.encode(fact),
    )


def _filled(first: _D, second: _D) -> _D:
    """`first`, with what it does not know taken from `second`."""
    changes = {}
    for name in first.__struct_fields__:
        mine, theirs = getattr(first, name), getattr(second, name)
        if theirs is not None and mine != theirs:
            if mine is None:
                changes[name] = theirs
            elif isinstance(mine, msgspec.Struct) and type(mine) is type(theirs):
                changes[name] = _filled(mine, theirs)
    return msgspec.structs.replace(first, **changes) if changes else first


def _outcome(outcomes: list[Outcome]) -> Outcome | None:
    """A failure that any sighting saw is a failure, as when only a log knows a command's exit status."""
    ranks = {"error": 0, "ok": 1, "unset": 2}
    return min(outcomes, key=lambda outcome: (ranks[outcome.status], outcome.error_type is None), default=None)


def _usage(usages: list[Usage]) -> Usage | None:
    """Details are borrowed only from a sighting that counts the same input."""
    usages = sorted(usages, key=lambda usage: not (usage.input_tokens or usage.output_tokens))
    best = usages[0] if usages else None
    for other in usages[1:]:
        if best and other.source == best.source and best.input_tokens in (None, other.input_tokens):
            best = _filled(best, other)
    return best
