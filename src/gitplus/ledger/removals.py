"""The tombstone look-up: what has been removed, at a cost that does not grow with the number of records.

`redaction.json` keeps what the walk of each ref found, under that ref's head. It holds no judgement: which
tombstones count is folded from the trust log at every call. Whatever is in doubt is walked again.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from zlib import crc32

import msgspec

from gitplus.errors import TooLarge
from gitplus.git import refs
from gitplus.git.reader import Objects
from gitplus.ledger.history import ceiling, fold_membership, read_histories, verified, walk
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.payload import Tombstone
from gitplus.records.record import Record
from gitplus.trust import tombstones
from gitplus.trust.tombstones import Fate, Mark

_FEW = 64  # Up to this many new records are read one by one, on up to this many refs.


@dataclass
class Removed:
    """`records` is keyed by hex id, and `content` by session or task, then record. `unread` refs could hide more.

    `grounds` are the ids of all tombstones and of the trust log's head: while they stay, nothing more is removed.
    """

    records: dict[str, Fate] = field(default_factory=dict)
    content: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    redacted: set[str] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)
    grounds: set[str] = field(default_factory=set)

    def forbids(self, name: str) -> bool:
        """Whether bytes with this qualified id or render digest must not be stored. In doubt, none may be."""
        return bool(self.unread) or name in self.redacted


class _Entry(msgspec.Struct, omit_defaults=True, gc=False):
    head: str
    marks: tuple[Mark, ...] = ()


class _File(msgspec.Struct):
    key: str
    checksum: int
    refs: msgspec.Raw


_decode_entries = msgspec.json.Decoder(dict[str, _Entry]).decode


def removed(store: Store, name: str | None = None, read: Mapping[str, Sequence[Record]] | None = None) -> Removed:
    """What counted tombstones name, in one session or task or in all. `read` offers whole histories at hand."""
    records = store.records
    with Objects(records) as objects:
        objects.start()
        found = refs.under(records, "refs/meta/trust/", *(() if name else ids.RECORD_REFS))
        heads = {ref: head for ref, head in found.items() if ref.startswith(ids.RECORD_REFS)}
        if name:
            heads = {p + name: head for p in ids.RECORD_REFS if (head := refs.read(records, p + name))}
        if (genesis := found.get(ids.GENESIS_REF)) is None:
            return Removed(unread=set(heads))
        key = " ".join([str(records.objects_dir), genesis, *(str(ceiling(records, p)[1]) for p in ids.RECORD_REFS)])
        kept = _load(store, key)
        stale = {ref: head for ref, head in heads.items() if ref not in kept or kept[ref].head != head}
        fresh = _refresh(store, objects, stale, kept, read or {})
        if fresh:
            _save(store, key, {ref: e for ref, e in kept.items() if name or ref in heads} | _whole(fresh))
        result = Removed(unread={ref for ref, (_, whole) in fresh.items() if not whole})
        entries = kept | {ref: entry for ref, (entry, _) in fresh.items()}
        if marked := {ref: entries[ref].marks for ref in heads if entries[ref].marks}:
            membership = fold_membership(records, objects, genesis, found.get(ids.TRUST_LOG_REF))
            if not membership.founded or any(entry.form == "missing" for entry in membership.log):
                result.unread.add(ids.TRUST_LOG_REF)
            result.grounds = {membership.head or genesis, *(mark.oid for marks in marked.values() for mark in marks)}
            for ref, marks in marked.items():
                _count(result, ref, marks, list(tombstones.counted(marks, membership)))
    return result


def _count(result: Removed, ref: str, marks: Sequence[Mark], counted: list[tuple[tombstones.Target, Fate]]) -> None:
    for target, fate in counted:
        result.records[target.oid] = fate
        if target.objects:
            result.content.setdefault(ids.name_of(ref), {})[target.oid] = target.objects
        if fate == "redacted":
            result.redacted.update(target.objects)
    if any(target.lost and target.oid not in result.records for mark in marks for target in mark.targets):
        result.unread.add(ref)


def _refresh(
    store: Store, objects: Objects, stale: dict[str, str], kept: dict[str, _Entry], read: Mapping[str, Sequence[Record]]
) -> dict[str, tuple[_Entry, bool]]:
    """Each stale ref's entry, and whether its walk was whole."""
    fresh = {}
    for ref, head in stale.items():
        if (history := read.get(ref)) and history[-1].oid == head:
            fresh[ref] = _scan(ref, head, history)
        elif len(stale) <= _FEW and ref in kept and _only_grew(objects, ref, kept[ref].head, head):
            fresh[ref] = _Entry(head, kept[ref].marks), True
    for ref, walked in read_histories(store.records, {ref: head for ref, head in stale.items() if ref not in fresh}):
        fresh[ref] = (_Entry(stale[ref]), False) if isinstance(walked, TooLarge) else _scan(ref, stale[ref], walked)
    return fresh


def _only_grew(objects: Objects, ref: str, old: str, new: str) -> bool:
    """Whether a few records, none of them a tombstone, were added in a line after `old`."""
    with suppress(TooLarge):
        added = walk(objects, ref, new, ("", _FEW), [old])
        return all(r.form == "record" and len(r.parents) == 1 and not isinstance(r.fact, Tombstone) for r in added)
    return False


def _scan(ref: str, head: str, history: Sequence[Record]) -> tuple[_Entry, bool]:
    marks = []
    for stone, named in tombstones.tombstones(ref, history):
        named = [record for record in named if record.form == "missing" or tombstones.named_objects(record)]
        verified([stone, *named] if named else [])
        marks.append(tombstones.mark(stone, named))
    explained = {target.oid for mark in marks for target in mark.targets}
    whole = all(record.form != "missing" or record.oid in explained for record in history)
    return _Entry(head, tuple(marks)), whole


def _whole(fresh: dict[str, tuple[_Entry, bool]]) -> dict[str, _Entry]:
    """No ref moves when missing objects arrive, so a walk that lacked any is not kept."""
    return {
        ref: entry
        for ref, (entry, whole) in fresh.items()
        if whole and not any(target.lost for mark in entry.marks for target in mark.targets)
    }


def _load(store: Store, key: str) -> dict[str, _Entry]:
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        file = msgspec.json.decode((store.state / "redaction.json").read_bytes(), type=_File)
        if file.key == key and file.checksum == crc32(file.refs):
            return _decode_entries(file.refs)
    return {}


def _save(store: Store, key: str, entries: dict[str, _Entry]) -> None:
    """In place: a reader who meets a half-written file fails the checksum, and walks."""
    with suppress(OSError, UnicodeEncodeError):
        body = msgspec.json.encode(entries)
        store.state.mkdir(exist_ok=True)
        with open(os.open(store.state / "redaction.json", os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(msgspec.json.encode(_File(key, crc32(body), msgspec.Raw(body))))
            file.truncate()
