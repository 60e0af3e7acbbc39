"""Judges the records of one ref. Only a record whose verdict `counts` may be shown or summed as trusted."""

from collections.abc import Sequence
from enum import StrEnum

from gitplus.records import ids
from gitplus.records.authority import Grant, Revoke
from gitplus.records.payload import Envelope
from gitplus.records.record import Record
from gitplus.trust.membership import Membership, allows

_CAPABILITIES = {ids.TRACE_REFS: "hub.trace", ids.SESSION_REFS: "hub.session"}


class Verdict(StrEnum):
    """What a reader found out about one record."""

    VERIFIED = "verified"
    ALTERED = "altered"
    MISSING_OBJECTS = "missing-objects"
    UNREADABLE = "unreadable"
    UNKNOWN_SIGNER = "unknown-signer"
    NOT_ADMITTED = "signer-not-admitted"
    REVOKED = "revoked"
    WRONG_REPOSITORY = "wrong-repository"
    WRONG_SESSION = "wrong-session"
    REPEATED = "repeated"
    REORDERED = "reordered"
    NOT_CLOSED = "not-closed"

    @property
    def counts(self) -> bool:
        """Whether what the record says can be relied on. A record in the wrong place was still signed as it is."""
        return self in (Verdict.VERIFIED, Verdict.REORDERED)


def judge(ref: str, history: Sequence[Record], membership: Membership | None) -> list[tuple[Record, Verdict]]:
    """A verdict for each record of `history`, which is in topological order. Unsigned joins say nothing."""
    prefix, _, name = ref.rpartition("/")
    capability = _CAPABILITIES[prefix + "/"]
    seen: set[tuple[str, tuple[str, ...]]] = set()
    judged = []
    for record in history:
        if record.form == "join":
            continue
        verdict = _authenticity(record, name, capability, membership)
        if verdict is Verdict.VERIFIED and (envelope := record.envelope):
            verdict = _place(record, envelope, (envelope.id, record.signers) in seen)
            seen.add((envelope.id, record.signers))
        judged.append((record, verdict))
    return judged


def _authenticity(record: Record, session: str, capability: str, membership: Membership | None) -> Verdict:
    # 1. The objects are there.
    if record.form == "missing":
        return Verdict.MISSING_OBJECTS
    # 2. A signature is good for the payload.
    if not record.signers:
        return Verdict.ALTERED
    if (envelope := record.envelope) is None:
        return Verdict.UNREADABLE
    # 3. It was signed for this repository and this session.
    if membership is None:
        return Verdict.UNKNOWN_SIGNER
    if envelope.repo != membership.repo_id:
        return Verdict.WRONG_REPOSITORY
    if envelope.session != session:
        return Verdict.WRONG_SESSION
    # 4. One signer had the right to write it.
    standings = [_standing(signer, envelope, capability, membership) for signer in record.signers]
    if Verdict.VERIFIED not in standings:
        return standings[0]
    # 5. This version understands it.
    return Verdict.VERIFIED if record.fact else Verdict.UNREADABLE


def _standing(signer: str, envelope: Envelope, capability: str, membership: Membership) -> Verdict:
    member = membership.members.get(signer)
    if member is None:
        return Verdict.UNKNOWN_SIGNER
    visible = membership.visible(envelope.trust_head)
    grant, revoked = None, False
    for entry, event in member.events:
        known = visible is None or entry in visible
        if isinstance(event, Grant) and known:
            grant, revoked = event, revoked and visible is None
        elif isinstance(event, Revoke) and (known or event.reason == "compromised"):
            revoked = True
    if revoked:
        return Verdict.REVOKED
    return Verdict.VERIFIED if grant and allows(grant, capability, envelope.issued_at) else Verdict.NOT_ADMITTED


def _place(record: Record, envelope: Envelope, repeated: bool) -> Verdict:
    if repeated:
        return Verdict.REPEATED
    if envelope.parents is not None and tuple(map(ids.bare, envelope.parents)) != record.parents:
        return Verdict.REORDERED
    return Verdict.VERIFIED
