"""What the index keeps of one session."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from gitplus.audit import copies, outcomes, rollup
from gitplus.audit.reader import Reader
from gitplus.audit.session import Session, moment
from gitplus.audit.totals import Totals
from gitplus.ledger.entries import Entry
from gitplus.records import ids
from gitplus.records.document import Document
from gitplus.records.session import OutcomeEvaluated
from gitplus.records.trace import InvocationTelemetry
from gitplus.trust.verdicts import Verdict


class Summary(Document):
    """One line of `session list`. `usage` leaves out the calls of a transcript that another session holds."""

    id: str
    coverage: str
    usage: Totals
    problems: int
    started_at: str | None = None
    agent: str | None = None
    branches: list[str] = msgspec.field(default_factory=list)
    imported: bool = False
    verdicts: list[Verdict] = msgspec.field(default_factory=list)


class Rows(NamedTuple):
    summary: Summary
    calls: bytes
    keys: list[copies.Key]
    redacted: list[InvocationTelemetry]
    evaluations: Sequence[OutcomeEvaluated]
    traces: list[str]


def read(reader: Reader, names: Sequence[str]) -> Iterator[Entry[Rows]]:
    """Each session's entry, with every signature checked."""
    return (Entry.of(session.judged, session.lasting, _rows(session)) for session in reader.sessions(names))


def write(database: sqlite3.Connection, name: str, rows: Rows) -> None:
    summary = rows.summary
    started = ids.milliseconds_of(summary.started_at or "")
    branch, complete = next(iter(summary.branches), None), summary.coverage == "complete"
    row = [name, summary.agent, branch, complete, started and started // 1000, msgspec.json.encode(summary)]
    database.execute("INSERT INTO sessions VALUES (?, NULL, ?, ?, ?, ?, ?, NULL)", row)
    rollup.remember(database, name, rows.calls)
    copies.remember(database, name, rows.keys)
    copies.remember_redacted(database, name, rows.redacted)
    outcomes.remember(database, name, rows.evaluations, rows.traces)


def _rows(session: Session) -> Rows:
    summary = Summary(
        session.id,
        session.coverage.level,
        session.usage,
        sum(problem.kind is not Verdict.REDACTED for problem in session.problems),
        session.started_at,
        session.agent,
        session.work.branches,
        session.imported,
        sorted({problem.kind for problem in session.problems}),
    )
    calls, keys = [], list[copies.Key]()
    for place, invocation in enumerate(session.projection.invocations):
        if invocation.call and invocation.trust is Verdict.VERIFIED:
            fact = invocation.call.fact
            calls.append(rollup.Call(place, moment(invocation), fact.model, fact.usage, fact.outcome))
            told = [seen.fact for seen in invocation.call.sightings if isinstance(seen.fact, InvocationTelemetry)]
            keys += copies.keys(session.id, place, fact, told or [fact])
    erased = (record.fact for record, verdict in session.judged if verdict is Verdict.REDACTED)
    redacted = [fact for fact in erased if isinstance(fact, InvocationTelemetry)]
    return Rows(summary, rollup.packed(calls), keys, redacted, session.work.evaluations, outcomes.traces(session))
