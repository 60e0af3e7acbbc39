"""Checks each exposure of a session: its signature, then its pack, view and render, each on its own."""

from typing import NamedTuple

from gitplus.audit.reader import Reader
from gitplus.context.evidence import Evidence, Finding, Standing
from gitplus.git import refs
from gitplus.ledger.history import read_history
from gitplus.records import ids
from gitplus.records.context_pack import View
from gitplus.records.document import Document
from gitplus.records.record import Record
from gitplus.records.trace import ContextExposure
from gitplus.trust import verdicts
from gitplus.trust.verdict import Problem, Verdict


class Check(Document):
    """`state` is a `Standing`, or for a signature a verdict that is no damage."""

    state: str
    detail: str | None = None


class Checked(Document, kw_only=True):
    """`invocation` is the call that named the exposure. There is none if the call never reported."""

    record: str
    signature: Check
    pack: Check
    view: Check
    render: Check
    pack_id: str | None = None
    render_digest: str | None = None
    repository_view: View | None = None
    items: int | None = None
    invocation: str | None = None

    @property
    def checks(self) -> dict[str, Check]:
        return {"signature": self.signature, "pack": self.pack, "view": self.view, "render": self.render}


class Report(NamedTuple):
    """`damage` is what is wrong with the rest of the trace, where an exposure may have been."""

    exposures: list[Checked]
    damage: list[Problem]
    unexposed_calls: int

    @property
    def ok(self) -> bool:
        states = {check.state for exposure in self.exposures for check in exposure.checks.values()}
        return not self.damage and Standing.WRONG not in states


def exposures_of(reader: Reader, name: str) -> list[tuple[Record, Verdict]]:
    """A session's exposure records in order, whatever their verdicts."""
    ref, records = ids.TRACE_REFS + name, reader.store.records
    found: dict[str, tuple[Record, Verdict]] = {}
    for record, verdict in verdicts.judge(ref, read_history(records, ref, refs.read(records, ref)), reader.membership):
        if record.envelope and record.envelope.type == ContextExposure.__struct_config__.tag:
            found.setdefault(record.oid, (record, verdict))
    return list(found.values())


def check(reader: Reader, name: str, only: str | None = None, render: bytes | None = None) -> Report:
    """All of a session's exposures, or the one that the record `only` is or names. `render` replaces a retained one."""
    session = reader.session(name)
    rows = session.projection.invocations
    calls = {row.exposure.first.record: row.first.record for row in rows if row.call and row.exposure}
    wanted = {only, *(record for row in rows if only in row.records for record in row.records)}
    with Evidence(reader.store, name, session.fates) as evidence:
        checked = [
            _checked(evidence, record, verdict, render, calls.get(ids.qualify(record.oid)))
            for record, verdict in exposures_of(reader, name)
            if only is None or ids.qualify(record.oid) in wanted
        ]
    if only:
        return Report(checked, [], 0)
    told = {(exposure.record, exposure.signature.detail) for exposure in checked}
    damage = [p for p in session.problems if p.kind.is_damage and (p.record, p.kind) not in told]
    return Report(checked, damage, sum(not row.exposure and not row.aggregate for row in rows))


def _checked(evidence: Evidence, record: Record, verdict: Verdict, given: bytes | None, call: str | None) -> Checked:
    fact = record.fact if isinstance(record.fact, ContextExposure) else None
    pack = view = render = Finding(Standing.WRONG, "The record cannot be read")
    if fact:
        pack = evidence.pack(record.oid, fact)
        view, render = evidence.view(record.oid, fact, pack), evidence.render(record.oid, fact, given)
    return Checked(
        record=ids.qualify(record.oid),
        signature=Check(Standing.WRONG, verdict) if verdict.is_damage else Check(verdict),
        pack=Check(*pack[:2]),
        view=Check(*view[:2]),
        render=Check(*render[:2]),
        pack_id=fact.pack if fact else None,
        render_digest=fact.render_digest if fact else None,
        repository_view=pack.pack.view if pack.pack else None,
        items=len(pack.pack.items) if pack.pack else None,
        invocation=call,
    )
