"""Writes tombstones: for a record, for a whole session or task, and for content that has grown old."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gitplus.audit.reader import Reader
from gitplus.batching import batched
from gitplus.errors import BadInput, GitPlusError
from gitplus.git import refs
from gitplus.ledger.history import find_record, read_histories, read_history, verified
from gitplus.ledger.parcel import scanner_for
from gitplus.ledger.removals import removed
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.privacy.labels import MAX_LABEL, label
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.payload import AllRedacted, Expired, Redacted
from gitplus.records.record import Record
from gitplus.records.trace import InvocationTelemetry
from gitplus.team import erasure, turn
from gitplus.team.moving import REFS_AT_ONCE
from gitplus.trust.capabilities import REDACT
from gitplus.trust.tombstones import is_mortal, named_objects
from gitplus.trust.verdicts import fates

_TARGETS_A_RECORD = 4000


@dataclass
class Redaction:
    """`inline` counts records in the reference format, whose text is in the chain. `others` were not ours to redact."""

    tombstones: list[str] = field(default_factory=list)
    records: int = 0
    inline: int = 0
    others: int = 0
    erased: erasure.Erased = field(default_factory=erasure.Erased)


def locate(store: Store, wanted: str, name: str | None) -> tuple[str, Record, list[Record]]:
    """The ref, the record and its history, for a commit id, or for a record's own id within the session `name`."""
    found = find_record(store.records, wanted)
    envelope = found.envelope if found else None
    name = name or (envelope and (envelope.session or envelope.task)) or ""
    for ref in (prefix + name for prefix in ids.RECORD_REFS if ids.is_session(name)):
        history = read_history(store.records, ref, refs.read(store.records, ref))
        for record in history:
            if (found and record.oid == found.oid) or (record.envelope and record.envelope.id == wanted):
                return ref, record, history
    raise BadInput(f"No record is called {wanted}", "`git+ session show --records` lists a session's records.")


def redact_record(writer: Writer, wanted: str, name: str | None, reason: str) -> Redaction:
    """Redact one record, with the other sightings of the same call, and erase their content here."""
    ref, record, history = locate(writer.store, wanted, name)
    if not is_mortal(record):
        raise BadInput(f"{wanted} is a tombstone, a join or a closing record", "Those cannot be redacted.")
    if not _ours(writer, [record]):
        raise _not_ours("That record was")
    reason, gone = _checked(writer.store, reason), fates(ref, history, writer.membership())
    same = _sightings(writer.store, ref, record)
    targets = _ours(writer, [other for other in history if other.oid in same])
    stones = [
        Redacted(target=r.envelope.id if r.envelope else "", target_commit=ids.qualify(r.oid), reason=reason)
        for r in targets
        if gone.get(r.oid) != "redacted"
    ]
    result = _carry_out(writer, {ref: stones}, targets, ())
    result.others = len(same) - len(targets)
    return result


def redact_all(writer: Writer, name: str, reason: str) -> Redaction:
    """Redact every record of a session or task that the key may, those that other clones still hold included."""
    store, stone = writer.store, AllRedacted(_checked(writer.store, reason))
    heads = {prefix + name: refs.read(store.records, prefix + name) for prefix in ids.RECORD_REFS}
    records = [r for ref, head in heads.items() for r in read_history(store.records, ref, head) if is_mortal(r)]
    if not (ours := _ours(writer, records)) and records:
        raise _not_ours("Its records were")
    session = [ids.SESSION_REFS + name, ids.TRACE_REFS + name]
    marked = {ref for ref, head in heads.items() if head}
    marked |= set(session) if marked.intersection(session) else set()
    result = _carry_out(writer, {ref: [stone] for ref in sorted(marked)}, ours, [name])
    result.others = len(records) - len(ours)
    return result


def collect(store: Store, open_writer: Callable[[], Writer], before: int | None) -> Redaction:
    """Expire the content of records issued `before` a millisecond, then erase all that tombstones name."""
    result = Redaction()
    with turn.alone(store):
        if before is not None and (old := _old(store, before)):
            writer = open_writer()
            ours = {ref: _ours(writer, verified(records)) for ref, records in old.items()}
            stones: dict[str, Sequence[Fact]] = {
                ref: [Expired([ids.qualify(r.oid) for r in batch]) for batch in batched(records, _TARGETS_A_RECORD)]
                for ref, records in ours.items()
            }
            for batch in batched([ref for ref in stones if stones[ref]], REFS_AT_ONCE):
                writer.append({ref: stones[ref] for ref in batch})
            result.records = sum(map(len, ours.values()))
            result.others = sum(map(len, old.values())) - result.records
        idle = [name for name, last in erasure.private_work(store).items() if before and last * 1000 < before]
        result.erased = erasure.erase(store, removed(store), thorough=True, also=idle)
        if own := erasure.private_store(store):
            own.prune()
    return result


def _sightings(store: Store, ref: str, record: Record) -> set[str]:
    """A call's text may hang from any of the records that tell of it."""
    if isinstance(record.fact, InvocationTelemetry):
        with Reader(store) as reader:
            for row in reader.session(ids.name_of(ref)).projection.invocations:
                if row.call and record.oid in (oids := {ids.bare(seen.record) for seen in row.call.sightings}):
                    return oids
    return {record.oid}


def _old(store: Store, before: int) -> dict[str, list[Record]]:
    gone, old = removed(store).records, {}
    heads = dict(sorted(refs.under(store.records, *ids.RECORD_REFS).items(), key=lambda item: ids.name_of(item[0])))
    for _, (ref, history) in zip(track("Reading", heads), read_histories(store.records, heads), strict=True):
        old[ref] = [
            record
            for record in (history if isinstance(history, list) else ())
            if record.envelope and record.oid not in gone and is_mortal(record) and named_objects(record)
            if (ids.milliseconds_of(record.envelope.issued_at) or before) < before
        ]
    return {ref: records for ref, records in old.items() if records}


def _carry_out(
    writer: Writer, stones: dict[str, Sequence[Fact]], targets: list[Record], whole: Sequence[str]
) -> Redaction:
    with turn.alone(writer.store):
        written = writer.append(stones)
        erased = erasure.erase(writer.store, removed(writer.store), also=whole)
    inline = sum(bool(record.envelope and record.envelope.parents is None) for record in targets)
    return Redaction([ids.qualify(oids[0]) for oids in written.values()], len(targets), inline, 0, erased)


def _ours(writer: Writer, records: list[Record]) -> list[Record]:
    key = writer.signer.fingerprint
    return records if writer.membership().may(key, REDACT) else [r for r in records if key in r.signers]


def _not_ours(subject: str) -> GitPlusError:
    return GitPlusError(f"{subject} signed by another key", f"Ask its signer, or a member who holds {REDACT}.")


def _checked(store: Store, reason: str) -> str:
    if label(reason) is None or scanner_for(store.checkout).finds(reason):
        raise BadInput(
            "The reason stays in the chain for good, so it cannot be this one",
            f"Give one line of at most {MAX_LABEL} characters, with no secret in it.",
        )
    return reason
