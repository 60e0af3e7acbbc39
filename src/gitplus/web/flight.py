"""A session laid out for the page: its rows in the order of the signed history, and the lane that each stands in."""

from functools import cached_property
from threading import Lock

import msgspec

from gitplus.audit import shown
from gitplus.audit.grid import FileRow, grid
from gitplus.audit.projection import Invocation, Operation
from gitplus.audit.session import Session
from gitplus.audit.sightings import failed
from gitplus.records.record import Record
from gitplus.records.trace import AgentOperation
from gitplus.trust.verdict import Verdict

MAX_COLUMNS = 8


class Entry(msgspec.Struct, eq=False):
    """One row. `number` counts Invocations from 1; an operation has that of the last Invocation above it.

    `above` and `below` are the columns whose lines enter and leave the row. `fork` is that of the lane's parent.
    """

    id: str
    subject: Invocation | Operation
    index: int
    number: int
    column: int = 0
    above: tuple[int, ...] = ()
    below: tuple[int, ...] = ()
    fork: int | None = None


class Flight:
    """Everything is worked out when it is first asked for, since the index reads sessions that nobody looks at."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._lock = Lock()

    def with_content(self) -> "Flight":
        """Also read what each Invocation was shown, and which files it changed."""
        with self._lock:
            shown.attach(self.session, always=True)
        return self

    @cached_property
    def entries(self) -> list[Entry]:
        projection = self.session.projection
        placed: list[tuple[int, str, Invocation | Operation]] = []
        # Those that wait to be admitted were projected apart, and follow the rest.
        last = max((row.first.position for row in projection.invocations), default=0)
        for operation in filter(_tells, projection.operations):
            first = operation.thing.first
            placed.append((first.position, first.record + f".{first.index}" * (first.index is not None), operation))
            last = max(last, first.position)
        for row in projection.invocations:
            placed.append(
                (row.first.position + (last + 1) * (row.trust is not Verdict.VERIFIED), row.first.record, row)
            )
        entries, number = [], 0
        for index, (_, name, subject) in enumerate(sorted(placed, key=lambda one: one[0])):
            number += isinstance(subject, Invocation)
            entries.append(Entry(name, subject, index, number))
        lay_out(entries, {lane.id: lane.parent for lane in projection.lanes})
        return entries

    @cached_property
    def by_id(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in self.entries}

    @cached_property
    def calls(self) -> list[Entry]:
        """The entries that are Invocations."""
        return [entry for entry in self.entries if isinstance(entry.subject, Invocation)]

    @cached_property
    def records(self) -> dict[str, tuple[Record, Verdict]]:
        """Each record by hex id, with its own verdict."""
        return {record.oid: (record, verdict) for record, verdict in reversed(self.session.judged)}

    @cached_property
    def files(self) -> list[FileRow]:
        return grid(self.session.projection)

    def find(self, wanted: str) -> Entry | None:
        """The entry with this id, or the first that this record tells of."""
        return self.by_id.get(wanted) or next((one for one in self.entries if wanted in _records(one.subject)), None)


def _records(subject: Invocation | Operation) -> list[str]:
    if isinstance(subject, Operation):
        return [seen.record for seen in subject.thing.sightings]
    return subject.records + [record for operation in subject.operations for record in _records(operation)]


def _tells(operation: Operation) -> bool:
    """The run of an agent only wraps the calls that are drawn anyway, unless it failed."""
    fact = operation.thing.fact
    return not isinstance(fact, AgentOperation) or failed(fact)


def lay_out(entries: list[Entry], parents: dict[str, str | None]) -> None:
    """A lane keeps its column from its first row to its last. Past MAX_COLUMNS, lanes share the last one."""
    last = {entry.subject.lane: entry for entry in entries}
    columns: dict[str, int] = {}
    holders = [0] * MAX_COLUMNS
    drawn: tuple[int, ...] = ()
    for entry in entries:
        lane, entry.above = entry.subject.lane, drawn
        begins, ends = lane not in columns, last[lane] is entry
        if begins:
            entry.fork = columns.get(parents.get(lane) or "")
            columns[lane] = holders.index(0) if 0 in holders else MAX_COLUMNS - 1
        entry.column = columns.pop(lane) if ends else columns[lane]
        if begins != ends:
            holders[entry.column] += begins - ends
            drawn = tuple(column for column, count in enumerate(holders) if count)
        entry.below = drawn
