"""Whether a cited record is on its ref, is signed by a member, and still stands."""

from collections.abc import Collection

from gitplus.errors import TooLarge
from gitplus.git import refs
from gitplus.ledger.history import read_histories, read_records
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.document import Document
from gitplus.records.record import Record
from gitplus.records.session import SessionFact
from gitplus.trust import verdicts
from gitplus.trust.verdict import Verdict
from gitplus.work.reading import checked_membership, judge_some

NOT_HERE = "not-here"
NOT_A_RECORD = "not-a-record"


class Cited(Document):
    """`state` is a verdict, `expired`, `not-here` or `not-a-record`. The rest is given for a verified record alone."""

    record: str
    state: str
    type: str | None = None
    session: str | None = None
    task: str | None = None
    signer: str | None = None

    @property
    def is_false(self) -> bool:
        """Whether it is known to be no good, as opposed to withdrawn or out of reach."""
        return self.state not in (NOT_HERE, "expired", Verdict.MISSING_OBJECTS) and (
            self.state == NOT_A_RECORD or Verdict(self.state).is_damage
        )


def verify(store: Store, records: Collection[str]) -> dict[str, Cited]:
    """The standing of each qualified id."""
    found = {record: Cited(record, NOT_HERE) for record in records}
    oids = [ids.bare(record) for record in found if record.startswith(f"{store.records.object_format}:")]
    if not oids:
        return found
    membership, places = checked_membership(store), set[str]()
    for record in read_records(store.records, ids.TRACE_REFS, oids):
        name = record.envelope and (record.envelope.session or record.envelope.task)
        if name and ids.is_session(name):
            places.update(prefix + name for prefix in _folders(record))
        elif record.form != "missing":
            found[ids.qualify(record.oid)].state = NOT_A_RECORD
    for ref, history in read_histories(store.records, refs.read_many(store.records, sorted(places))):
        if isinstance(history, TooLarge):
            continue
        judged = judge_some(ref, history, membership, [r for r in history if ids.qualify(r.oid) in found])
        fates = verdicts.fates(ref, history, membership)
        for record, verdict in judged:
            name, envelope = ids.qualify(record.oid), record.envelope
            found[name] = Cited(name, fates.get(record.oid, verdict.value) if verdict.counts else verdict.value)
            if envelope and found[name].state == Verdict.VERIFIED:
                found[name] = Cited(name, verdict, envelope.type, envelope.session, envelope.task, record.signers[0])
    return found


def _folders(record: Record) -> tuple[str, ...]:
    """Where it may be. What a session said is checked without reading its trace, which may be long."""
    return (ids.SESSION_REFS,) if isinstance(record.fact, SessionFact) else ids.RECORD_REFS
