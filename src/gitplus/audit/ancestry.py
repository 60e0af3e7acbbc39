"""Which span lies inside which, as far as the records tell."""

from collections.abc import Iterable, Iterator
from typing import Any

from gitplus.audit.sightings import Seen, SpanKey, Thing, own_span, parent_span
from gitplus.records.document import Fact
from gitplus.records.trace import Sighting, SpanLink

_MAX_DEPTH = 256  # Far past any real nesting. It also ends a cycle of parent ids.


class Ancestry:
    """The parent of each known span."""

    def __init__(self, facts: Iterable[Seen[Fact]]) -> None:
        self._parents: dict[SpanKey, SpanKey | None] = {}
        self._remote: set[SpanKey] = set()
        for seen in facts:
            fact = seen.fact
            if isinstance(fact, SpanLink):
                parent = (fact.trace_id, fact.parent_span_id) if fact.parent_span_id else None
                self._parents.setdefault((fact.trace_id, fact.span_id), parent)
            elif isinstance(fact, Sighting) and (span := own_span(fact)):
                self._parents[span] = parent = parent_span(fact)
                if parent and fact.capture and fact.capture.remote_parent:
                    self._remote.add(parent)

    def above(self, fact: Sighting) -> Iterator[SpanKey]:
        """The spans around a sighting, innermost first."""
        span = parent_span(fact)
        for _ in range(_MAX_DEPTH):
            if span is None:
                return
            yield span
            span = self._parents.get(span)

    def enclosing(self, thing: Thing[Any], owners: dict[SpanKey, Thing[Any]]) -> Thing[Any] | None:
        """The innermost of `owners` around `thing`."""
        for fact in (thing.fact, *(seen.fact for seen in thing.sightings if seen.fact is not thing.fact)):
            for span in self.above(fact):
                if (owner := owners.get(span)) and owner is not thing:
                    return owner
        return None

    def is_broken(self, fact: Sighting) -> bool:
        """Whether the way up from a sighting ends at a span that nothing is known of."""
        top = [None, *self.above(fact)][-1]
        return top is not None and top not in self._parents

    def missing_parents(self) -> int:
        """How many spans are named as a parent in their own process, but never arrived."""
        return len({parent for parent in self._parents.values() if parent} - self._parents.keys() - self._remote)


def by_span(things: Iterable[Thing[Any]]) -> dict[SpanKey, Thing[Any]]:
    """Each thing under the id of every span that tells of it."""
    return {span: thing for thing in things for seen in thing.sightings if (span := own_span(seen.fact))}
