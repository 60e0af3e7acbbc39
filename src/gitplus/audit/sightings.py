"""The facts of a trace as the projection handles them: where each was recorded, and which tell of one thing."""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

import msgspec

from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.record import Record
from gitplus.records.trace import Batch, Locator, Outcome, Reference, Sighting

F = TypeVar("F", bound=Fact, covariant=True)
S = TypeVar("S", bound=Sighting)

CLOCK_STEP = 2_000_000
"""Nanoseconds. Some SDKs round times to a millisecond."""
SpanKey = tuple[str, str]
"""A trace id and a span id."""


class Seen(msgspec.Struct, Generic[F], gc=False):
    """One fact. `position` is its place in the ledger, and `strand` names who wrote it."""

    fact: F
    record: str
    index: int | None
    position: int
    strand: str
    issued_at: str


class Thing(msgspec.Struct, Generic[S], eq=False):
    """A call, a tool call or an agent run. `fact` merges its sightings, which are in ledger order."""

    fact: S
    sightings: list[Seen[S]]

    @property
    def first(self) -> Seen[S]:
        """The sighting that gives it its id and its place."""
        return self.sightings[0]


def flatten(history: Iterable[Record], wanted: set[str]) -> Iterator[Seen[Fact]]:
    """The facts of the `wanted` records, with batches opened up.

    A strand is a lasting writer, or else a run of one key's one-off appends, which ends where the history forks.
    """
    tips: dict[str, dict[str, str]] = {}  # For each commit, the strands that its first child may continue.
    position = 0
    for record in history:
        strands: dict[str, str] = {}
        for parent in reversed(record.parents):
            strands |= tips.pop(parent, {})
        tips[record.oid] = strands
        if record.oid not in wanted or record.envelope is None or record.fact is None:
            continue
        strand = record.envelope.writer or strands.setdefault(record.signers[0], record.oid[:16])
        batched = isinstance(record.fact, Batch)
        for index, fact in enumerate(record.fact.entries if isinstance(record.fact, Batch) else [record.fact]):
            yield Seen(
                fact, ids.qualify(record.oid), index if batched else None, position, strand, record.envelope.issued_at
            )
            position += 1


def own_span(fact: Sighting) -> SpanKey | None:
    """The span that this sighting is. A log is no span."""
    capture = fact.capture
    if capture is None or capture.span_id is None or capture.signal == "log":
        return None
    return capture.trace_id or "", capture.span_id


def parent_span(fact: Sighting) -> SpanKey | None:
    """The span that this sighting happened in."""
    capture = fact.capture
    parent = capture and (capture.span_id if capture.signal == "log" else capture.parent_span_id)
    return (capture.trace_id or "", parent) if capture and parent else None


def conversation_of(fact: Sighting) -> str | None:
    return fact.conversation.external_id if fact.conversation else None


def failure_of(fact: Fact | None) -> str | None:
    """The class of its error, or the conventions' `_OTHER` if it names none. None if it did not fail."""
    outcome: Outcome | None = getattr(fact, "outcome", None)
    return outcome.error_type or "_OTHER" if outcome and outcome.status == "error" else None


def failed(fact: Fact | None) -> bool:
    return failure_of(fact) is not None


def place_of(reference: Reference | None) -> tuple[str | None, int | None]:
    """The `record` and `index` of the fact that another names."""
    return (reference.record, reference.index) if isinstance(reference, Locator) else (reference, None)


def interval(fact: Sighting) -> tuple[int, int] | None:
    """When it started and ended. If only one of the two is known, it stands for both."""
    timing = fact.timing
    end = timing and (timing.end_unix_nano or timing.start_unix_nano)
    return (min(timing.start_unix_nano or end, end), end) if timing and end else None


def start_of(fact: Sighting) -> int:
    """A time to sort by: 0 if none is known."""
    return (interval(fact) or (0, 0))[0]


def end_of(fact: Sighting) -> int:
    return (interval(fact) or (0, 0))[1]


def duration(fact: Sighting) -> int | None:
    """Nanoseconds from start to end, if both are known and in order."""
    timing = fact.timing
    if timing is None or not timing.start_unix_nano or not timing.end_unix_nano:
        return None
    return timing.end_unix_nano - timing.start_unix_nano if timing.end_unix_nano >= timing.start_unix_nano else None
