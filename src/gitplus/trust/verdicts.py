"""Judges the records of one ref. Only a record whose verdict `counts` may be shown or summed as trusted."""

from collections.abc import Iterable, Sequence

from gitplus.records import ids
from gitplus.records.authority import Revoke
from gitplus.records.payload import Envelope, Join, Tombstone
from gitplus.records.record import Record
from gitplus.records.trace import WriterClosed
from gitplus.trust import order, tombstones
from gitplus.trust.capabilities import REDACT, needed_for
from gitplus.trust.log import Event
from gitplus.trust.membership import Membership
from gitplus.trust.tombstones import Fate
from gitplus.trust.verdict import Problem, Verdict

__all__ = ["Judged", "Verdict", "fates", "judge", "problems", "unclosed"]

Judged = list[tuple[Record, Verdict]]
_REDACTABLE = frozenset(
    {
        Verdict.VERIFIED,
        Verdict.MISSING_OBJECTS,
        Verdict.UNKNOWN_TYPE,
        Verdict.UNKNOWN_SIGNER,
        Verdict.NOT_ADMITTED,
        Verdict.REVOKED,
    }
)


def judge(ref: str, history: Sequence[Record], membership: Membership | None, earlier: Iterable[Record] = ()) -> Judged:
    """A verdict for each record of `history`, which is in topological order and must not repeat the `earlier` ones.

    A record at a break in the order is listed twice. Unsigned joins say nothing, nor does the reference's policy.
    """
    bench = _Bench(ref, history, membership)
    signed = [r for r in history if r.form != "join" and (r.signatures or r.form != "record" or ref != ids.POLICY_REF)]
    said = {record.payload for record in earlier}
    verdicts = {}
    for record in signed:
        verdict = bench.authenticity(record)
        if verdict not in (Verdict.ALTERED, Verdict.MISSING_OBJECTS, Verdict.UNKNOWN_SIGNER):
            verdict = Verdict.REPEATED if record.payload in said else verdict
            said.add(record.payload)
        verdicts[record.oid] = verdict
    # 6. It stands where it was signed to stand. A break is said beside the record's own verdict, and hides none.
    breaks = order.breaks(history, verdicts)
    # 7. No tombstone names it.
    for oid, fate in fates(ref, history, membership).items():
        if fate == "redacted" and verdicts.get(oid) in _REDACTABLE:
            verdicts[oid] = Verdict.REDACTED
    judged = []
    for record in signed:
        judged.append((record, verdicts[record.oid]))
        if record.oid in breaks:
            judged.append((record, breaks[record.oid]))
    return judged


def fates(ref: str, history: Sequence[Record], membership: Membership | None) -> dict[str, Fate]:
    """The records that counted tombstones name."""
    marks = [tombstones.mark(stone, named) for stone, named in tombstones.tombstones(ref, history)]
    return {target.oid: fate for target, fate in tombstones.counted(marks, membership)} if membership else {}


def problems(ref: str, judged: Judged) -> list[Problem]:
    """The verdicts that need saying."""
    return [
        Problem(ids.qualify(record.oid), verdict, next(iter(record.signers), None), ref)
        for record, verdict in judged
        if verdict is not Verdict.VERIFIED
    ]


def unclosed(ref: str, judged: Judged) -> list[Problem]:
    """The last record of each lasting writer that has not ended with its closing record."""
    last = {r.envelope.writer: r for r, v in judged if v.counts and r.envelope and type(r.fact) is not Join}
    cut = (record for writer, record in last.items() if writer and not isinstance(record.fact, WriterClosed))
    return problems(ref, [(record, Verdict.NOT_CLOSED) for record in cut])


class _Bench:
    """What judging one ref's records shares."""

    def __init__(self, ref: str, history: Sequence[Record], membership: Membership | None) -> None:
        self._ref = ref
        self._history = history
        self._membership = membership
        self._capability = needed_for(ref)
        self._accepted: dict[str, set[str]] = {}
        self._standings: dict[object, Verdict] = {}

    def authenticity(self, record: Record) -> Verdict:
        # 1. The objects are there.
        if record.form == "missing":
            return Verdict.MISSING_OBJECTS
        # 2. A signature is good for the payload.
        if not record.signers:
            return Verdict.ALTERED
        if (envelope := record.envelope) is None:
            return Verdict.UNREADABLE
        # 3. It was signed for this repository and this session.
        if self._membership is None:
            return Verdict.UNKNOWN_SIGNER
        if not self._membership.binds(envelope.repo):
            return Verdict.WRONG_REPOSITORY
        if not tombstones.is_bound(self._ref, envelope):
            return Verdict.WRONG_SESSION
        # 4. One signer had the right to write it. A join claims nothing, and the trust log is judged by its fold.
        claims = type(record.fact) is not Join and self._ref != ids.TRUST_LOG_REF
        if claims and (standing := self._standing(record, envelope, self._membership)) is not Verdict.VERIFIED:
            return standing
        # 5. This version understands it.
        return Verdict.VERIFIED if record.fact else Verdict.UNKNOWN_TYPE

    def _standing(self, record: Record, envelope: Envelope, membership: Membership) -> Verdict:
        def accepted(event: Event) -> bool:
            return record.oid in self._accepted_by(event)

        # Only an expiry looks at a record's time, and only a revocation at its place.
        time = envelope.issued_at if membership.has_expiries else None
        alike = (record.signers, envelope.trust_head, envelope.repo, time, type(record.fact))
        if known := self._standings.get(alike):
            return known
        needs = (self._capability, REDACT) if isinstance(record.fact, Tombstone) else (self._capability,)
        found = [membership.standing(key, envelope, need, accepted) for key in record.signers for need in needs]
        verdict = Verdict.VERIFIED if Verdict.VERIFIED in found else found[0]
        if not self._accepted:
            self._standings[alike] = verdict
        return verdict

    def _accepted_by(self, event: Event) -> set[str]:
        if event.oid not in self._accepted:
            assert isinstance(event.fact, Revoke)
            self._accepted[event.oid] = found = set(map(ids.bare, event.fact.accepts or ()))
            for record in reversed(self._history):
                if record.oid in found:
                    found.update(record.parents)
        return self._accepted[event.oid]
