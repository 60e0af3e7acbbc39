"""Reads sessions. Every interface goes through here."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Self

from gitplus.audit import coverage, shares, summaries, totals
from gitplus.audit.coverage import Coverage
from gitplus.audit.prices import Prices
from gitplus.audit.projection import Invocation, Projection, project
from gitplus.audit.session import Session, moment
from gitplus.audit.sightings import flatten
from gitplus.audit.totals import Totals
from gitplus.errors import TooLarge
from gitplus.git import refs
from gitplus.git.reader import Objects
from gitplus.ledger import checkpoints, heads_seen, pin
from gitplus.ledger.content import Contents
from gitplus.ledger.history import read_histories, read_history, read_membership, verified
from gitplus.ledger.parcel import MAX_CONTENT_BYTES
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.record import Record
from gitplus.trust import verdicts
from gitplus.trust.tombstones import Fate
from gitplus.trust.verdict import Problem, Verdict
from gitplus.work import sessions
from gitplus.work.sessions import Work

_FEW = 8
_WITHOUT_RIGHT = (Verdict.NOT_ADMITTED, Verdict.REVOKED)
_Expected = tuple[dict[str, set[str]], dict[str, set[str]]]
"""The heads that refs must hold: those seen in this clone, and those that checkpoints name."""


class Reader:
    """Reads sessions against the authority and prices of the moment at which it was made."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.membership = read_membership(store.records)
        pin.check(self.membership, pin.pinned(store))
        self.prices = Prices(store.checkout.config, store.state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.prices.close()

    def __reduce__(self) -> tuple[type["Reader"], tuple[Store]]:
        """Another process gets a plain reader of the same store."""
        return Reader, (self.store,)

    def history(self, ref: str, head: str | None) -> list[Record]:
        """A ref's records up to `head`. A reader that lasts may keep those that it has checked."""
        return read_history(self.store.records, ref, head)

    def session(self, name: str) -> Session:
        """The session as its refs are now, with every signature checked."""
        expected = self._expected(both := _refs_of(name))
        return self._assemble(name, {ref: self._current(ref) for ref in both}, expected)

    def sessions(self, names: Sequence[str]) -> Iterator[Session]:
        """The same for each of the names, in order. Many are read with few processes."""
        if len(names) <= _FEW:
            yield from map(self.session, names)
            return
        records, wanted = self.store.records, [ref for name in names for ref in _refs_of(name)]
        expected = self._expected(set(wanted))
        heads = refs.read_many(records, [*wanted, *(ids.CONTENT_REFS + name for name in names)])
        walks = read_histories(records, {ref: heads[ref] for ref in wanted if ref in heads})
        with Objects(records, MAX_CONTENT_BYTES) as objects:
            for name in names:
                histories = {}
                for ref in _refs_of(name):
                    walked = next(walks)[1] if ref in heads else []
                    if isinstance(walked, TooLarge):
                        raise walked
                    histories[ref] = verified(walked)
                yield self._assemble(name, histories, expected, (objects, heads.get(ids.CONTENT_REFS + name)))

    def outline(self, name: str) -> Session:
        """The session without its Invocations. The trace is not read if a summary is true of it as it is now."""
        work_ref, ref = both = _refs_of(name)
        seen, signed = expected = self._expected(both)
        if not (head := refs.read(self.store.records, ref)):
            return self.session(name)
        session = self._assemble(name, {work_ref: self._current(work_ref)}, expected)
        session.summary = summaries.current(session.judged, head, self.membership)
        summary = session.summary and session.summary[1]
        usage = summary and shares.total(summary.shares, summary.invocations, self.prices)
        if not (summary and usage and summaries.holds(self.store, head, seen[ref] | signed[ref])):
            return self.session(name)
        session.usage = usage if summary.invocations else session.usage
        session.coverage = Coverage(summary.coverage, [])
        session.order_attested &= summary.order_attested
        session.started_at = _started_at(name, list(filter(None, [session.started_at, summary.started_at])))
        return session

    def _current(self, ref: str) -> list[Record]:
        return self.history(ref, refs.read(self.store.records, ref))

    def _expected(self, wanted: Collection[str]) -> _Expected:
        return heads_seen.recall(self.store, wanted), checkpoints.vouched(self.store, self.membership, wanted)

    def _assemble(
        self,
        name: str,
        read: dict[str, list[Record]],
        expected: _Expected,
        lent: tuple[Objects, str | None] | None = None,
    ) -> Session:
        work_ref, trace_ref = both = _refs_of(name)
        (seen, signed), histories = expected, {ref: read.get(ref, []) for ref in both}
        by_ref = {ref: verdicts.judge(ref, histories[ref], self.membership) for ref in both}
        history, work_records, trace_records = histories[trace_ref], by_ref[work_ref], by_ref[trace_ref]
        judged = [*work_records, *trace_records]
        problems: list[Problem] = []
        fates: dict[str, Fate] = {}
        for ref in read:
            problems += verdicts.problems(ref, by_ref[ref])
            problems += checkpoints.absences(ref, {record.oid for record in histories[ref]}, seen[ref], signed[ref])
            fates |= verdicts.fates(ref, histories[ref], self.membership)
        trusted = [record for record, verdict in trace_records if verdict.counts]
        facts = list(flatten(history, {record.oid for record in trusted}))
        lasting = {record.envelope.writer for record in trusted if record.envelope and record.envelope.writer}
        projection = project(facts)
        assessed = coverage.assess(facts, lasting, projection, sum(problem.ref == trace_ref for problem in problems))
        problems += verdicts.unclosed(trace_ref, trace_records)

        with Contents(self.store, name, fates, lent) as contents:
            work = sessions.fold(contents.unveil(record for record, verdict in work_records if verdict.counts))
            doubted = [record for record, verdict in work_records if verdict in _WITHOUT_RIGHT]
            untrusted = sessions.fold(contents.unveil(doubted)) if doubted else None
        usage = self._priced(projection.invocations) if projection.invocations else _declared(work)
        unadmitted = self._add_unadmitted(projection, history, trace_records)
        envelopes = [r.envelope for r, v in judged if (v.counts or v is Verdict.NOT_ADMITTED) and r.envelope]
        return Session(
            name,
            work,
            projection,
            assessed,
            usage,
            unadmitted,
            problems,
            verified=sum(verdict is Verdict.VERIFIED for _, verdict in judged),
            order_attested=all(envelope.parents is not None for envelope in envelopes),
            started_at=_started_at(name, [envelope.issued_at for envelope in envelopes]),
            store=self.store,
            fates=fates,
            judged=judged,
            trace_head=history[-1].oid if history else None,
            trace=trusted,
            untrusted_work=untrusted,
        )

    def _priced(self, invocations: Sequence[Invocation]) -> Totals:
        for row in invocations:
            if row.call:
                row.cost = self.prices.cost(row.call.fact.model, row.call.fact.usage, moment(row))
        return totals.total(invocations)

    def _add_unadmitted(
        self, projection: Projection, history: list[Record], judged: list[tuple[Record, Verdict]]
    ) -> Totals | None:
        """They are projected apart, so that they cannot change what a trusted record says."""
        waiting = {record.oid for record, verdict in judged if verdict is Verdict.NOT_ADMITTED}
        if not waiting:
            return None
        apart = project(list(flatten(history, waiting)))
        for lane in apart.lanes:
            lane.id, lane.parent = _marked(lane.id), lane.parent and _marked(lane.parent)
        for row in apart.invocations:
            row.trust, row.lane = Verdict.NOT_ADMITTED, _marked(row.lane)
            for operation in row.operations:
                operation.lane = _marked(operation.lane)
        projection.lanes += apart.lanes
        projection.invocations += apart.invocations
        return self._priced(apart.invocations)


def _refs_of(name: str) -> tuple[str, str]:
    return ids.SESSION_REFS + name, ids.TRACE_REFS + name


def _marked(lane: str) -> str:
    return f"{lane} (not admitted)"


def _started_at(name: str, issued: list[str]) -> str | None:
    """A session that was imported has the time of its beginning in its id."""
    named = ids.id_time(name)
    times = {*issued, *([ids.timestamp(named)] if named and named <= ids.now_ms() else [])}
    return min(times, key=lambda time: ids.milliseconds_of(time) or math.inf, default=None)


def _declared(work: Work) -> Totals:
    """What `session.produced` records say, for a session that has no trace."""
    return Totals(
        input_tokens=totals.known_sum(usage.input_tokens for usage in work.usage),
        output_tokens=totals.known_sum(usage.output_tokens for usage in work.usage),
    )
