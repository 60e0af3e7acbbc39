"""Which call an exposure belongs to. An id always decides: time only chooses within one conversation."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from gitplus.audit.duplicates import Call, issued_ids, token_pair
from gitplus.audit.sightings import Thing, conversation_of, failed, interval, own_span, parent_span
from gitplus.records.trace import REQUEST_LOG, ContextExposure

Exposure = Thing[ContextExposure]
_LOG_LAG = 10**9  # An agent may write a request to its log a little after it has sent it.


class Joined(NamedTuple):
    """`by` is the evidence: `record`, `response-id`, `request-id`, `span`, `usage` or `conversation`."""

    exposure: Exposure
    by: str


def join(exposures: Sequence[Exposure], calls: Sequence[Call]) -> tuple[dict[Call, list[Joined]], list[Exposure]]:
    """Each call's exposures, the surest first, and the exposures that have no call.

    A call has several if two routes saw it, or if it was tried again with another request.
    """
    if not exposures:
        return {}, []
    holders: defaultdict[Hashable, list[Call]] = defaultdict(list)
    for call in calls:
        for key in dict.fromkeys(_call_keys(call)):
            holders[key].append(call)
    joined: dict[Call, list[Joined]] = {}
    for exposure in exposures:
        for call in holders.get(("record", exposure.first.record), ()):
            joined.setdefault(call, []).append(Joined(exposure, "record"))
    placed = {one.exposure for ones in joined.values() for one in ones}
    for exposure in exposures:
        found = next((key for key in _exposure_keys(exposure.fact) if key in holders), None)
        if found and exposure not in placed:
            # Local servers and mocks reuse ids, and then calls and requests pair off in order.
            namesakes = holders[found]
            while len(namesakes) > 1 and namesakes[0] in joined:
                del namesakes[0]
            joined.setdefault(namesakes[0], []).append(Joined(exposure, found[0]))
            placed.add(exposure)
    rest = [exposure for exposure in exposures if exposure not in placed]
    troubled = (
        [call for call in calls if not token_pair(call.fact) or len(call.fact.attempts or ()) > 1] if rest else []
    )
    for exposure in sorted(rest, key=lambda exposure: interval(exposure.fact) or (0, 0)):
        if fitting := [call for call in troubled if _may_be_of(exposure.fact, call)]:
            best = min(fitting, key=lambda call: (call in joined, interval(call.fact)))
            joined.setdefault(best, []).append(Joined(exposure, "conversation"))
            placed.add(exposure)
    return joined, [exposure for exposure in rest if exposure not in placed]


def _call_keys(call: Call) -> Iterator[tuple[str, Hashable]]:
    for seen in call.sightings:
        if named := getattr(seen.fact, "exposure", None):
            yield "record", named
        if span := own_span(seen.fact):
            yield "span", span
    yield from ((f"{kind}-id", name) for kind, name in issued_ids(call.fact))
    if (conversation := conversation_of(call.fact)) and (tokens := token_pair(call.fact)):
        yield "usage", (conversation, tokens)


def _exposure_keys(fact: ContextExposure) -> Iterator[tuple[str, Hashable]]:
    """Codex's telemetry names no response, so its calls are known by conversation and exact token counts."""
    if answer := fact.answer:
        yield "response-id", answer.response_id
        yield "request-id", answer.request_id
        yield "usage", (conversation_of(fact), (answer.input_tokens, answer.output_tokens))
    if fact.capture and fact.capture.transport == REQUEST_LOG:
        yield "span", parent_span(fact)


def _may_be_of(fact: ContextExposure, call: Call) -> bool:
    """For a logged request that got no ids, and a call that failed or was tried again."""
    made, lasted = interval(fact), interval(call.fact)
    if not (made and lasted and fact.capture and fact.capture.transport == REQUEST_LOG and conversation_of(fact)):
        return False
    if fact.answer and (failed(call.fact) or token_pair(call.fact) or issued_ids(call.fact)):
        return False
    return (
        conversation_of(fact) == conversation_of(call.fact) and lasted[0] - _LOG_LAG <= made[0] <= lasted[1] + _LOG_LAG
    )
