"""Chooses what an export holds. By default its calls are exactly those that `usage` sums."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from gitplus.audit import usage
from gitplus.audit.copies import places
from gitplus.audit.finding import Heads, find_session, heads_of, newest_first, no_sessions
from gitplus.audit.index import Index
from gitplus.audit.listing import Filter, chosen
from gitplus.audit.projection import Invocation, Operation
from gitplus.audit.reader import Reader
from gitplus.audit.session import Session, moment
from gitplus.audit.sightings import Seen, interval
from gitplus.errors import BadInput
from gitplus.git.objects import id_lines
from gitplus.ledger.store import Store
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.trace import Sighting
from gitplus.trust.verdict import Verdict

COPY, NO_CALL = "copy", "no-call"
"""Why `usage` does not count an Invocation. The third reason is the verdict `signer-not-admitted`."""
SECOND = 10**9


@dataclass(frozen=True)
class Selection:
    """`sessions` is None for all of them. The times bound each call and operation, and `until` itself is outside."""

    sessions: Sequence[str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    agent: str | None = None
    branch: str | None = None
    revisions: str | None = None
    uncounted: bool = False


@dataclass
class Exported:
    """What an export held. `left_out` counts the Invocations that `usage` does not, by reason.

    `damaged` names the sessions that fail `verify`; only their verified records were read.
    """

    rows: int = 0
    sessions: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    damaged: list[str] = field(default_factory=list)


class Part(NamedTuple):
    """What is chosen of one session, each with the reason why it is not counted, if it is not."""

    session: Session
    invocations: list[tuple[Invocation, str | None]]
    operations: list[tuple[Operation, Invocation | None, str | None]]


def parts(store: Store, wanted: Selection, tally: Exported) -> Iterator[Part]:
    """The chosen sessions, oldest first. A wrong choice raises BadInput now, and not at the first step."""
    if wanted.since and wanted.until and wanted.since.timestamp() >= wanted.until.timestamp():
        raise BadInput("The time to export ends before it begins", "Give an --until that is later than --since.")
    if not (heads := heads_of(store)):
        raise no_sessions(store)
    with Reader(store) as reader:
        return _read(store, _names(reader, heads, wanted), heads, wanted, tally)


def started(fact: Sighting, first: Seen[Any]) -> int:
    """The nanosecond at which something began, or else was recorded."""
    if when := interval(fact):
        return when[0]
    return min(max(0, ids.milliseconds_of(first.issued_at) or 0) * 10**6, 2**63 - 1)


def _names(reader: Reader, heads: Heads, wanted: Selection) -> list[str]:
    store, index = reader.store, Index(reader)
    names = set(heads) if wanted.sessions is None else {find_session(store, name)[0] for name in wanted.sessions}
    if wanted.revisions:
        from gitplus.links.why import sessions_in

        names.intersection_update(sessions_in(store, wanted.revisions))
    if wanted.agent or wanted.branch:
        names &= {one.id for one in chosen(store, index.summaries(), Filter(wanted.branch, wanted.agent))}
    if wanted.since and not wanted.sessions:
        # A writer's clock may be behind its agent's, so the index has the last word on calls.
        names &= _written_since(store, heads, wanted.since).union(usage.report(index, "session", wanted.since).rows)
    present = {name: heads[name] for name in names & heads.keys()}
    return [*sorted(names - heads.keys()), *reversed(newest_first(store, present))]


def _written_since(store: Store, heads: Heads, since: datetime) -> set[str]:
    tips = {trace: name for name, (_, trace) in heads.items() if trace}
    asked = ("rev-list", "--no-walk", "--ignore-missing", f"--max-age={max(0, int(since.timestamp()))}", "--stdin")
    found = store.records.git(*asked, stdin=id_lines(tips)) if tips else b""
    return {tips[tip] for tip in found.decode().split()}


def _read(store: Store, names: list[str], heads: Heads, wanted: Selection, tally: Exported) -> Iterator[Part]:
    with Reader(store) as reader:
        index = Index(reader)
        copies = index.query(places)
        for name, session in zip(track("Exporting sessions", names), reader.sessions(names), strict=True):
            if session.trace_head and session.trace_head != heads.get(name, ("", ""))[1]:
                heads, copies = heads_of(store), index.query(places)  # It has grown since we asked.
            if any(problem.kind.is_damage for problem in session.problems):
                tally.damaged.append(name)
            part = _choose(session, copies.get(name, set()), wanted, tally)
            if part.invocations or part.operations:
                tally.sessions += 1
                yield part


def _choose(session: Session, copies: set[int], wanted: Selection, tally: Exported) -> Part:
    start = int(wanted.since.timestamp()) if wanted.since else 0
    end = int(wanted.until.timestamp()) if wanted.until else math.inf
    part = Part(session, [], [])

    def take(operations: list[Operation], home: Invocation | None, reason: str | None) -> None:
        timed = ((one, started(one.thing.fact, one.thing.first) // SECOND) for one in operations)
        part.operations.extend((one, home, reason) for one, second in timed if start <= second < end)

    for place, row in enumerate(session.projection.invocations):
        reason = COPY if place in copies else _why_uncounted(row)
        within = start <= moment(row) < end
        if reason and not wanted.uncounted:
            tally.left_out.update([reason] * within)
            continue
        if within:
            part.invocations.append((row, reason))
        if row.operations:
            take(row.operations, row, reason)
    take(session.projection.operations, None, None)
    part.operations.sort(key=lambda entry: entry[0].thing.first.position)
    return part


def _why_uncounted(row: Invocation) -> str | None:
    if row.trust is not Verdict.VERIFIED:
        return row.trust.value
    return None if row.call else NO_CALL
