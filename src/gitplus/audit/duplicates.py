"""The one rule, for all producers, of when two sightings tell of the same thing.

In order of certainty: they are the same span; they carry the same provider or tool-call id; one call span lies
directly inside another; or they come from different sources and agree in time and in what they report.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, Generic

from gitplus.audit.ancestry import Ancestry, by_span
from gitplus.audit.merging import merged
from gitplus.audit.sightings import (
    CLOCK_STEP,
    S,
    Seen,
    SpanKey,
    Thing,
    duration,
    end_of,
    failed,
    interval,
    own_span,
    parent_span,
)
from gitplus.records.trace import AgentOperation, InvocationTelemetry, Sighting, ToolOperation

Call = Thing[InvocationTelemetry]

_SECOND = 1_000_000_000
_SAME_USAGE_WITHIN = 5 * _SECOND
_SAME_PRODUCER_WITHIN = _SECOND
_NEIGHBOURS = 16


class _Groups(Generic[S]):
    """Disjoint sets of sightings."""

    def __init__(self, groups: Iterable[list[Seen[S]]]) -> None:
        self._of = {seen.position: group for group in groups for seen in group}

    def of(self, seen: Seen[S]) -> list[Seen[S]]:
        return self._of[seen.position]

    def unite(self, one: Seen[S], other: Seen[S]) -> None:
        smaller, larger = sorted((self.of(one), self.of(other)), key=len)
        if smaller is not larger:
            larger += smaller
            self._of.update((seen.position, larger) for seen in smaller)

    def things(self, before: Iterable[Thing[S]] = ()) -> list[Thing[S]]:
        """Each set merged, in ledger order. Those of `before` that did not grow are not merged again."""
        kept = {thing.first.position: thing for thing in before if len(self.of(thing.first)) == len(thing.sightings)}
        distinct = {id(group): (position, group) for position, group in sorted(self._of.items(), reverse=True)}
        return [kept.get(position) or merged(group) for position, group in sorted(distinct.values())]


def identify(sightings: Sequence[Seen[S]]) -> list[Thing[S]]:
    """Merge the sightings that share a span or an id."""
    groups = _Groups([seen] for seen in sightings)
    spans: dict[Hashable, Seen[S]] = {}
    named: defaultdict[Hashable, list[Seen[S]]] = defaultdict(list)
    for seen in sightings:
        if (first := spans.setdefault(own_span(seen.fact) or _likeness(seen), seen)) is not seen:
            groups.unite(first, seen)
        for name in issued_ids(seen.fact):
            named[name].append(seen)
    for seen in sightings:
        if own_span(seen.fact) is None and (span := spans.get(parent_span(seen.fact))) and _logs_its_span(seen, span):
            groups.unite(span, seen)
    for namesakes in named.values():
        if len(namesakes) > 1:
            _unite_namesakes(groups, namesakes)
    return groups.things()


def issued_ids(fact: Sighting) -> list[tuple[str, str]]:
    """The ids that a provider gave to a call or a tool call."""
    if isinstance(fact, InvocationTelemetry) and fact.response:
        names = [("response", fact.response.id), ("request", fact.response.request_id)]
        return [(kind, name) for kind, name in names if name]
    if isinstance(fact, ToolOperation) and fact.tool.call_id:
        return [("tool", fact.tool.call_id)]
    return []


def token_pair(fact: InvocationTelemetry | AgentOperation) -> tuple[int, int] | None:
    """Input and output tokens, if any were counted."""
    usage = fact.usage
    return (
        (usage.input_tokens or 0, usage.output_tokens or 0)
        if usage and (usage.input_tokens or usage.output_tokens)
        else None
    )


def _likeness(seen: Seen[Sighting]) -> Hashable:
    """Equal for one log that reached two writers. Anything without a time of its own is like nothing else."""
    fact = seen.fact
    if fact.capture is None or fact.timing is None:
        return seen.position
    return repr((type(fact), fact.capture.producer, [getattr(fact, name) for name in fact.__struct_fields__[1:]]))


def _logs_its_span(log: Seen[S], span: Seen[S]) -> bool:
    """A log that was emitted in a span of its own kind tells of that span, unless it says otherwise."""
    if isinstance(log.fact, InvocationTelemetry) and isinstance(span.fact, InvocationTelemetry):
        return not contradict(log.fact, span.fact)
    return isinstance(log.fact, AgentOperation)


def _unite_namesakes(groups: _Groups[S], namesakes: list[Seen[S]]) -> None:
    """Local servers and mocks reuse ids, so two spans with one id must also have been open at the same time."""
    namesakes.sort(key=lambda seen: end_of(seen.fact))
    for place, seen in enumerate(namesakes):
        for earlier in reversed(namesakes[max(0, place - _NEIGHBOURS) : place]):
            if groups.of(earlier) is groups.of(seen):
                break
            if not any(_apart(a.fact, b.fact) for a in groups.of(earlier)[:4] for b in groups.of(seen)[:4]):
                groups.unite(earlier, seen)
                break


def _apart(one: Sighting, other: Sighting) -> bool:
    a, b = interval(one), interval(other)
    if (
        _source(one) == _source(other)
        and isinstance(one, InvocationTelemetry)
        and isinstance(other, InvocationTelemetry)
    ):
        mine, theirs = token_pair(one), token_pair(other)
        if mine and theirs and mine[0] != theirs[0]:
            return True
    if own_span(one) is None or own_span(other) in (None, own_span(one)) or a is None or b is None:
        return False
    return a[0] > b[1] or b[0] > a[1]


def unnest(calls: list[Call], ancestry: Ancestry, others: dict[SpanKey, Thing[Any]]) -> tuple[list[Call], list[Call]]:
    """Resolve call spans that lie directly inside others. Returns the calls, and the wrappers that sum them."""
    owners = others | by_span(calls)
    inside: defaultdict[Call, list[Call]] = defaultdict(list)
    for call in calls:
        if (outer := ancestry.enclosing(call, owners)) and isinstance(outer.fact, InvocationTelemetry):
            inside[outer].append(call)
    if not inside:
        return calls, []
    wrappers = []
    groups = _Groups(list(call.sightings) for call in calls)
    for outer, inner in inside.items():
        counted = [pair for call in inner if (pair := token_pair(call.fact))]
        total = (sum(pair[0] for pair in counted), sum(pair[1] for pair in counted))
        if len(outer.sightings) > 1 and len({span for seen in outer.sightings if (span := own_span(seen.fact))}) > 1:
            continue  # It is already one with the inner span that carries its id; the others are earlier tries.
        if len(counted) > 1 and (token_pair(outer.fact) in (None, total) or not issued_ids(outer.fact)):
            wrappers.append(outer)
        elif same := [call for call in inner if not _distinct_when_nested(outer.fact, call.fact)]:
            best = max(same, key=lambda call: (token_pair(call.fact) is not None, interval(call.fact) or (0, 0)))
            groups.unite(outer.first, best.first)
    demoted = {wrapper.first.position for wrapper in wrappers}
    things = groups.things(calls)
    is_wrapper = [any(seen.position in demoted for seen in thing.sightings) for thing in things]
    return [t for t, w in zip(things, is_wrapper, strict=True) if not w], [
        t for t, w in zip(things, is_wrapper, strict=True) if w
    ]


def _distinct_when_nested(outer: InvocationTelemetry, inner: InvocationTelemetry) -> bool:
    """Frameworks invent response ids and miscount tokens, so it takes both to tell a nested call from its parent."""
    mine, theirs = token_pair(outer), token_pair(inner)
    if mine and not theirs and failed(inner):
        return True
    return _differ(_response_id(outer), _response_id(inner)) and _differ(mine, theirs)


def pair_twins(calls: list[Call]) -> list[Call]:
    """Merge calls that different sources reported with nothing to join them on, closest in time first."""
    sources = {call: frozenset(_source(seen.fact) for seen in call.sightings) for call in calls}
    kinds = set(sources.values())
    if not any(one.isdisjoint(other) for one in kinds for other in kinds):
        return calls
    groups = _Groups(list(call.sightings) for call in calls)
    candidates = [(gap, a, b) for gap, a, b in _neighbours(calls) if sources[a].isdisjoint(sources[b])]
    for _, a, b in sorted(candidates, key=lambda found: (found[0], interval(found[1].fact))):
        pairs = [(x.fact, y.fact) for x in groups.of(a.first) for y in groups.of(b.first)]
        if _twins(a.fact, b.fact) and not any(_source(x) == _source(y) or contradict(x, y) for x, y in pairs):
            groups.unite(a.first, b.first)
    return groups.things(calls)


def _neighbours(calls: list[Call]) -> Iterator[tuple[int, Call, Call]]:
    """Pairs that ended close together: among those with the same usage, and around those with none."""
    timed = sorted(((span[1], call) for call in calls if (span := interval(call.fact))), key=lambda found: found[0])
    alike: defaultdict[tuple[int, int], list[tuple[int, Call]]] = defaultdict(list)
    for place, (end, call) in enumerate(timed):
        if pair := token_pair(call.fact):
            near = alike[pair][-_NEIGHBOURS:]
            alike[pair].append((end, call))
        else:
            near = timed[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]
        yield from ((abs(end - when), other, call) for when, other in near if abs(end - when) <= _SAME_USAGE_WITHIN)


def _twins(one: InvocationTelemetry, other: InvocationTelemetry) -> bool:
    a, b = interval(one) or (0, 0), interval(other) or (0, 0)
    nested = any(x[0] - CLOCK_STEP <= y[0] and y[1] <= x[1] + CLOCK_STEP for x, y in ((a, b), (b, a)))
    two_spans = all(own_span(fact) and duration(fact) for fact in (one, other))
    if token_pair(one) and token_pair(other):
        return nested or not two_spans
    if _source(one)[0] == _source(other)[0]:
        return abs(a[1] - b[1]) <= _SAME_PRODUCER_WITHIN or nested
    return nested and failed(one) and failed(other)


def contradict(one: InvocationTelemetry, other: InvocationTelemetry) -> bool:
    mine, theirs = dict(issued_ids(one)), dict(issued_ids(other))
    return (
        any(mine[kind] != theirs[kind] for kind in mine.keys() & theirs.keys())
        or _differ(token_pair(one), token_pair(other))
        or _differ(one.conversation, other.conversation)
        or _differ(_model_name(one), _model_name(other))
        or _differ(_answered(one), _answered(other))
    )


def _source(fact: Sighting) -> tuple[str | None, str | None, bool]:
    """One source reports a call once. A producer's logs that say how it ended and those that do not are two."""
    capture = fact.capture
    if capture is None:
        return None, None, False
    ends = capture.signal == "log" and isinstance(fact, InvocationTelemetry) and fact.outcome is not None
    return capture.producer or capture.transport, capture.signal, ends


def _answered(call: InvocationTelemetry) -> bool | None:
    if token_pair(call) or _response_id(call):
        return None if failed(call) else True
    return {"error": False, "ok": True}.get(call.outcome.status) if call.outcome else None


def _response_id(call: InvocationTelemetry) -> str | None:
    return call.response.id if call.response else None


def _model_name(call: InvocationTelemetry) -> str | None:
    """Routers put the provider in front, as in `openai/gpt-5`."""
    return call.model.requested.rpartition("/")[2] if call.model and call.model.requested else None


def _differ(one: object, other: object) -> bool:
    return one is not None and other is not None and one != other
