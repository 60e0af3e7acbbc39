"""Which call asked for a tool. Ids and ancestry decide; time only chooses among a tool's own siblings."""

from bisect import bisect_right
from collections import defaultdict
from typing import Any

from gitplus.audit.duplicates import Call, issued_ids
from gitplus.audit.sightings import SpanKey, Thing, own_span, parent_span, start_of
from gitplus.records.trace import InvocationTelemetry, ToolOperation

TOOL_STOPS = frozenset({"tool_calls", "tool_call", "tool-calls", "tool_use", "function_call"})


class Causes:
    """Finds the call behind a tool call, and says how it was found."""

    def __init__(self, calls: list[Call]) -> None:
        self._by_record = {seen.record: call for call in calls for seen in call.sightings}
        self._by_request = {name: call for call in calls for _, name in issued_ids(call.fact)}
        self._by_span: dict[SpanKey | None, Call] = {}
        self._siblings: defaultdict[SpanKey | None, list[Call]] = defaultdict(list)
        for call in sorted(calls, key=_start):
            spans = [seen.fact for seen in call.sightings if own_span(seen.fact)]
            self._by_span.update((own_span(fact), call) for fact in spans)
            for parent in {parent_span(fact) for fact in spans}:
                self._siblings[parent].append(call)

    def of(self, tool: Thing[ToolOperation]) -> tuple[Call, str] | None:
        """The call and the evidence: `record`, `request-id`, `parent-span`, or the derived `sibling-span`."""
        fact = tool.fact
        if fact.invocation and (call := self._by_record.get(fact.invocation)):
            return call, "record"
        if fact.request_id and (call := self._by_request.get(fact.request_id)):
            return call, "request-id"
        if (parent := parent_span(fact)) is None:
            return None
        if call := self._by_span.get(parent):
            return call, "parent-span"
        siblings = self._siblings.get(parent, [])
        earlier = bisect_right(siblings, _start(tool), key=_start)
        if earlier and stopped_for_a_tool(siblings[earlier - 1].fact):
            return siblings[earlier - 1], "sibling-span"
        return None


def stopped_for_a_tool(call: InvocationTelemetry) -> bool:
    return call.response is not None and not TOOL_STOPS.isdisjoint(call.response.finish_reasons or ())


def _start(thing: Thing[Any]) -> int:
    return start_of(thing.fact)
