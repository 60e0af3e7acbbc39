"""Chooses which unrecorded spans to keep a link for: only the ancestors of recorded ones.

Children mostly arrive before their parents, but not always, so both sides are remembered for a while.
"""

from collections.abc import Iterable
from itertools import islice

from gitplus.records.document import Fact
from gitplus.records.trace import Sighting, SpanLink

_REMEMBERED = 20_000

_Key = tuple[str, str | None, str]
"""A session, a trace id and a span id."""


class Lineage:
    """Memory is bounded. Forgetting can make coverage look worse than it is, never better."""

    def __init__(self) -> None:
        self._wanted: dict[_Key, None] = {}
        self._unwritten: dict[_Key, SpanLink] = {}

    def links(self, session: str, facts: Iterable[Sighting], bystanders: list[SpanLink]) -> list[SpanLink]:
        """The links that are now known to be needed."""
        self._unwritten.update(((session, link.trace_id, link.span_id), link) for link in bystanders)
        parents = {
            (session, capture.trace_id, parent): None
            for fact in facts
            if (capture := fact.capture)
            and (parent := capture.span_id if capture.signal == "log" else capture.parent_span_id)
        }
        self._wanted |= parents
        arrived = (key for link in bystanders if (key := (session, link.trace_id, link.span_id)) in self._wanted)
        pending = [*parents, *arrived]
        needed: dict[_Key, SpanLink] = {}
        while pending:
            span = pending.pop()
            if span not in needed and (link := self._unwritten.get(span)):
                needed[span] = link
                if link.parent_span_id:
                    pending.append((session, link.trace_id, link.parent_span_id))
                    self._wanted[pending[-1]] = None
        return list(needed.values())

    def written(self, session: str, facts: Iterable[Fact]) -> None:
        """Forget the links that are now durable, and the oldest of the rest."""
        for fact in facts:
            if type(fact) is SpanLink:
                self._unwritten.pop((session, fact.trace_id, fact.span_id), None)
        for memory in (self._wanted, self._unwritten):
            if len(memory) > 2 * _REMEMBERED:
                for key in list(islice(memory, len(memory) - _REMEMBERED)):
                    del memory[key]
