"""What tombstones name, which needs no trust and may be kept, and which of them count, which is judged afresh."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from gitplus.records import ids
from gitplus.records.authority import Revoke
from gitplus.records.document import Document
from gitplus.records.payload import AllRedacted, Envelope, Expired, Join, Redacted, Tombstone
from gitplus.records.record import Record
from gitplus.records.trace import Batch, ContextExposure, Mutation, ToolOperation, WorkspaceTransition, WriterClosed
from gitplus.trust.capabilities import REDACT
from gitplus.trust.log import Event
from gitplus.trust.membership import Membership
from gitplus.trust.verdict import Verdict

Fate = Literal["redacted", "expired"]


class Target(Document):
    """A record that a tombstone names. `lost` says that its payload is gone, as the reference's `gc` leaves it."""

    oid: str
    signers: tuple[str, ...]
    objects: list[str]
    lost: bool = False


class Mark(Document):
    """A tombstone that binds to its ref."""

    oid: str
    fate: Fate
    signers: tuple[str, ...]
    envelope: Envelope
    targets: list[Target]


def is_bound(ref: str, envelope: Envelope) -> bool:
    """Whether a record was signed for the session or task that `ref` belongs to."""
    if not ref.startswith(ids.RECORD_REFS):
        return envelope.session is None and envelope.task is None
    return (envelope.task if ref.startswith(ids.TASK_REFS) else envelope.session) == ids.name_of(ref)


def is_mortal(record: Record) -> bool:
    """Whether a tombstone can name the record. Those that only give the history its shape cannot be redacted."""
    return record.form != "join" and not isinstance(record.fact, Tombstone | Join | WriterClosed)


def named_objects(record: Record) -> list[str]:
    """The qualified ids and digests of a record's content."""
    named = list(record.envelope.content.values()) if record.envelope and record.envelope.content else []
    for fact in record.fact.entries if isinstance(record.fact, Batch) else [record.fact]:
        match fact:
            case ContextExposure():
                named += [fact.pack, fact.render_digest]
            case WorkspaceTransition():
                named += [fact.before_tree, fact.after_tree]
            case ToolOperation(mutation=Mutation() as mutation):
                named += filter(None, [mutation.before_tree, mutation.after_tree])
    return list(dict.fromkeys(named))


def tombstones(ref: str, history: Sequence[Record]) -> Iterator[tuple[Record, list[Record]]]:
    """Each tombstone that binds to `ref`, with the records that it names."""
    stones = [r for r in history if isinstance(r.fact, Tombstone) and r.envelope and is_bound(ref, r.envelope)]
    if not stones:
        return
    mortal = {r.oid: r for r in history if is_mortal(r)}
    by_id = {record.envelope.id: record for record in mortal.values() if record.envelope}
    for stone in stones:
        match stone.fact:
            case Redacted(target=name, target_commit=commit):
                named = [mortal.get(ids.bare(commit)) or by_id.get(name)]
            case Expired(targets=commits):
                named = [mortal.get(ids.bare(commit)) for commit in commits]
            case AllRedacted():
                later = {stone.oid}
                later.update(record.oid for record in history if not later.isdisjoint(record.parents))
                named = [record for oid, record in mortal.items() if oid not in later]
        yield stone, [record for record in named if record]


def mark(stone: Record, named: Iterable[Record]) -> Mark:
    """What is worth keeping of a tombstone and its targets, whose signatures have been checked."""
    assert stone.envelope
    targets = [Target(r.oid, r.signers, named_objects(r), r.form == "missing") for r in named]
    return Mark(
        stone.oid, "expired" if isinstance(stone.fact, Expired) else "redacted", stone.signers, stone.envelope, targets
    )


def counted(marks: Iterable[Mark], membership: Membership) -> Iterator[tuple[Target, Fate]]:
    """The targets that their tombstone had the right to remove: the signer's own, or any with `hub.redact`.

    Redactions come last, so that they win in a mapping.
    """
    for found in sorted(marks, key=lambda found: found.fate):
        if membership.binds(found.envelope.repo):
            over_all = _may_redact(found, membership)
            signers = set(found.signers)
            yield from ((t, found.fate) for t in found.targets if over_all or signers.intersection(t.signers))


def _may_redact(found: Mark, membership: Membership) -> bool:
    def accepted(event: Event) -> bool:
        return isinstance(event.fact, Revoke) and ids.qualify(found.oid) in (event.fact.tombstones or ())

    return any(membership.standing(key, found.envelope, REDACT, accepted) is Verdict.VERIFIED for key in found.signers)
