"""Adds what the tap saw to the calls that telemetry reported. The tap records each HTTP request on its own."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from gitplus.audit.duplicates import Call, contradict, issued_ids, token_pair
from gitplus.audit.merging import merged
from gitplus.audit.pairing import LOG_SLACK, Offer, nearest, overlap, pair_off
from gitplus.audit.sightings import Seen, Thing, end_of, failed, interval
from gitplus.records.trace import TAP, Attempt, InvocationTelemetry, Timing

Request = Seen[InvocationTelemetry]
_NEIGHBOURS = 8


def is_request(seen: Request) -> bool:
    return seen.fact.capture is not None and seen.fact.capture.transport == TAP


def add(calls: list[Call], requests: Sequence[Request]) -> list[Call]:
    """A request is the call that reported it. Failed ones that none did are attempts at the call of their exposure."""
    if not requests:
        return calls
    twins = pair_off(_offers(calls, requests))
    paired = set(twins.values())
    found = [call for call in calls if call not in paired]
    earlier: defaultdict[str | None, list[Request]] = defaultdict(list)
    last = {request.fact.exposure: request for request in requests}
    for request in requests:
        fact, twin = request.fact, twins.get(request.position)
        if twin or token_pair(fact) or not failed(fact) or not fact.exposure or last[fact.exposure] is request:
            found.append(_united(twin, [*earlier.pop(fact.exposure, ()), request]))
        else:
            earlier[fact.exposure].append(request)
    return sorted(found, key=lambda call: call.first.position)


def _offers(calls: list[Call], requests: Sequence[Request]) -> Iterator[Offer[int, Call]]:
    """By the provider's ids, then by equal usage, then as having none; always overlapping, and closest first."""
    holders: defaultdict[Hashable, list[Call]] = defaultdict(list)
    for call in sorted(calls, key=lambda call: end_of(call.fact)):
        for key in _keys(call.fact):
            holders[key].append(call)
    for request in requests:
        fact = request.fact
        # A call may have been reported without the usage that the tap saw.
        for key in dict.fromkeys([*_keys(fact), None]):
            for call in nearest(holders.get(key, []), fact, _NEIGHBOURS):
                named = key in issued_ids(fact)
                if overlap(call.fact, fact, LOG_SLACK, untimed=named) and (named or not contradict(call.fact, fact)):
                    doubt = 0 if named else 1 if key else 2, abs(end_of(call.fact) - end_of(fact)), request.position
                    yield Offer(doubt, request.position, call)


def _united(call: Call | None, requests: list[Request]) -> Call:
    fact, first = requests[-1].fact, interval(requests[0].fact)
    outcomes = filter(None, (request.fact.outcome for request in requests))
    fact = replace(fact, attempts=[Attempt(index, one.status, one.error_type) for index, one in enumerate(outcomes, 1)])
    if len(requests) > 1 and first:
        fact = replace(fact, timing=Timing(first[0], end_of(fact)))
    if call:
        fact = merged([replace(call.first, fact=call.fact), replace(requests[-1], fact=fact)]).fact
    return Thing(fact, sorted([*(call.sightings if call else ()), *requests], key=lambda seen: seen.position))


def _keys(fact: InvocationTelemetry) -> Iterator[Hashable]:
    yield from issued_ids(fact)
    yield token_pair(fact)
