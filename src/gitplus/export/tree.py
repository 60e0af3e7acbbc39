"""Gives the calls and operations of a session their places in traces: ids, parents and times."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gitplus.audit.ancestry import Ancestry
from gitplus.audit.sightings import SpanKey, Thing, flatten, interval, own_span
from gitplus.export import conventions
from gitplus.export.conventions import INTERNAL, Telling
from gitplus.export.rows import id_of
from gitplus.export.selection import Part, started
from gitplus.records.trace import Outcome

_HEX = re.compile("[0-9a-f]*[1-9a-f][0-9a-f]*").fullmatch
_ROOT: SpanKey = ("", "session")
"""Stands above all that came with no trace: what hooks, transcripts, the tap and most logs told."""
_UNRECORDED = Telling("unrecorded", INTERNAL, {})


@dataclass(slots=True)
class Node:
    """One span. `moved_from` is its true parent, if it was given another."""

    key: SpanKey
    parent: SpanKey | None
    start: int
    end: int
    telling: Telling
    outcome: Outcome | None = None
    moved_from: SpanKey | None = None


class Tree:
    """A thing that was a span keeps that span's ids. Any other gets ids from its record, the same in every export."""

    def __init__(self, part: Part) -> None:
        self._part, session = part, part.session
        self._ancestry = Ancestry(flatten(session.trace, {record.oid for record in session.trace}))
        rows = [row for row in session.projection.invocations if row.trust.counts]
        calls = [row.call for row in rows if row.call]
        others = [one.thing for one in (*session.projection.operations, *(o for row in rows for o in row.operations))]
        self._keys: dict[Thing[Any], SpanKey] = {}
        self._taken: set[SpanKey] = set()
        for thing in (*calls, *others):
            span, capture = own_span(thing.fact), thing.fact.capture
            if span is None or span in self._taken:
                span = (capture and capture.trace_id) or "", id_of(thing.first)
            self._keys[thing] = span
            self._taken.add(span)
        self._calls = {self._keys[call] for call in calls}
        self._fillers: dict[SpanKey, Node] = {}

    def nodes(self) -> Iterator[Node]:
        """The chosen things, then the spans above them of which only the ids were recorded."""
        for row, _ in self._part.invocations:
            if row.call:
                yield self._node(row.call, conventions.of_invocation(row, row.call.fact))
        for operation, home, _ in self._part.operations:
            yield self._node(operation.thing, conventions.of_operation(operation, home))
        yield from self._fillers.values()

    def trace_id(self, key: SpanKey) -> str:
        return _digits(key[0] or f"session {self._part.session.id}", 32)

    def span_id(self, key: SpanKey) -> str:
        return _digits(self.trace_id(key) if key is _ROOT else key[1], 16)

    def _node(self, thing: Thing[Any], telling: Telling) -> Node:
        fact, key = thing.fact, self._keys[thing]
        start = started(fact, thing.first)
        node = Node(key, None, start, (interval(fact) or (0, start))[1], telling, getattr(fact, "outcome", None))
        chain = [span for span in dict.fromkeys(self._ancestry.above(fact)) if span != key]
        missing = chain[-1] if chain and self._ancestry.is_broken(fact) else None
        if not key[0]:
            chain, missing = [*chain, _ROOT], None
        self._fill(chain, missing, node)
        # Backends take a call inside a call for a part of it, and leave its tokens out of their sums.
        outer = [place for place, span in enumerate(chain) if span in self._calls] if key in self._calls else []
        if outer:
            node.moved_from, chain = chain[0], chain[outer[-1] + 1 :]
        node.parent = chain[0] if chain else None
        return node

    def _fill(self, chain: list[SpanKey], missing: SpanKey | None, node: Node) -> None:
        """A span that never arrived is not made up: another service may have sent it."""
        for span, parent in zip(chain, [*chain[1:], None], strict=False):
            if filler := self._fillers.get(span):
                filler.start, filler.end = min(filler.start, node.start), max(filler.end, node.end)
            elif span not in self._taken and span != missing:
                telling = Telling(f"session {self._part.session.id}", INTERNAL, {}) if span is _ROOT else _UNRECORDED
                self._fillers[span] = Node(span, parent, node.start, node.end, telling)


def _digits(name: str, count: int) -> str:
    """`name` if it is a valid id, and else one that is derived from it."""
    return name if len(name) == count and _HEX(name) else hashlib.sha256(name.encode()).hexdigest()[:count]
