"""The tombstone look-up: what has been removed, at a cost that does not grow with the number of records.

`redaction.json` keeps what was found on the refs that are loose or have tombstones, and `redaction-packed.json` on the
others, which need no look until Git packs refs again. Neither holds a judgement: which tombstones count is folded from
the trust log at every call. Whatever is in doubt is walked again.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gitplus.errors import TooLarge
from gitplus.git import refs
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.ledger.container import payload_name
from gitplus.ledger.history import ceiling, fold_membership, open_record, read_histories, verified, walk
from gitplus.ledger.marks_file import Entry, MarksFile
from gitplus.ledger.store import Store
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.payload import Tombstone
from gitplus.records.record import Record
from gitplus.trust import tombstones
from gitplus.trust.membership import Membership
from gitplus.trust.tombstones import Fate, Mark

_FEW = 64  # Up to this many new records are read one by one, on up to this many refs.


@dataclass
class Removed:
    """`records` is keyed by hex id, and `content` by session or task, then record. `unread` refs could hide more.

    `grounds` are, by session or task, the ids of its tombstones, of their signers' grants and revocations, and of what
    they remove: while they stay, nothing more is removed there.
    """

    records: dict[str, Fate] = field(default_factory=dict)
    content: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    redacted: set[str] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)
    grounds: dict[str, set[str]] = field(default_factory=dict)

    def forbids(self, name: str) -> bool:
        """Whether bytes with this qualified id or render digest must not be stored. In doubt, none may be."""
        return bool(self.unread) or name in self.redacted


def removed(store: Store, name: str | None = None, read: Mapping[str, Sequence[Record]] | None = None) -> Removed:
    """What counted tombstones name, in one session or task or in all. `read` offers whole histories at hand."""
    records = store.records
    with Objects(records) as objects:
        objects.start()
        wanted = [prefix + name for prefix in ids.RECORD_REFS] if name else None
        if (genesis := refs.read(records, ids.GENESIS_REF)) is None:
            return Removed(
                unread=set(refs.read_many(records, wanted) if wanted else refs.under(records, *ids.RECORD_REFS))
            )
        key = " ".join([str(records.objects_dir), genesis, *(str(ceiling(records, p)[1]) for p in ids.RECORD_REFS)])
        entries, unread = _look(store, objects, key, wanted, read or {})
        result = Removed(unread=unread)
        if marked := {ref: entry.marks for ref, entry in entries.items() if entry.marks}:
            membership = fold_membership(records, objects, genesis, refs.read(records, ids.TRUST_LOG_REF))
            if not membership.founded or any(entry.form == "missing" for entry in membership.log):
                result.unread.add(ids.TRUST_LOG_REF)
            for ref, marks in marked.items():
                _count(result, ref, marks, membership)
    return result


def _look(
    store: Store, objects: Objects, key: str, wanted: list[str] | None, read: Mapping[str, Sequence[Record]]
) -> tuple[dict[str, Entry], set[str]]:
    """The entries of the refs that could hold a tombstone, and those of them that could not be read whole."""
    records, near = store.records, MarksFile(store.state / "redaction.json", key)
    loose, packed = ({}, "") if wanted else refs.loose_under(records, *ids.RECORD_REFS)
    far = None
    if wanted:
        heads = refs.read_many(records, wanted)
    elif packed and packed == near.packed:
        heads = refs.read_many(records, [ref for ref, entry in near.entries.items() if entry.marks]) | loose
    else:
        heads, far = refs.under(records, *ids.RECORD_REFS), MarksFile(store.state / "redaction-packed.json", key)
    kept = (far.entries if far else {}) | near.entries
    stale = {ref: head for ref, head in heads.items() if ref not in kept or kept[ref].head != head}
    fresh = _refresh(store, objects, stale, kept, read)
    entries = {ref: fresh[ref][0] if ref in fresh else kept[ref] for ref in heads}
    # No ref moves when missing objects arrive, so a walk that lacked any is not kept.
    short = {ref for ref, (entry, whole) in fresh.items() if not whole or _lacks_target(entry)}
    lasting = {ref: entry for ref, entry in entries.items() if ref not in short}
    if far:
        far.save({ref: entry for ref, entry in lasting.items() if ref not in loose})
        near.save(
            {ref: entry for ref, entry in lasting.items() if entry.marks or ref in loose}, "" if short else packed
        )
    else:
        near.save(near.entries | lasting, near.packed)
    return entries, {ref for ref, (_, whole) in fresh.items() if not whole}


def _count(result: Removed, ref: str, marks: Sequence[Mark], membership: Membership) -> None:
    grounds = result.grounds.setdefault(ids.name_of(ref), set())
    grounds.update((mark.oid for mark in marks), membership.events_of({key for mark in marks for key in mark.signers}))
    for target, fate in tombstones.counted(marks, membership):
        grounds.add(target.oid)
        result.records[target.oid] = fate
        if target.objects:
            result.content.setdefault(ids.name_of(ref), {})[target.oid] = target.objects
        if fate == "redacted":
            result.redacted.update(target.objects)
    if any(target.lost and target.oid not in result.records for mark in marks for target in mark.targets):
        result.unread.add(ref)


def _refresh(
    store: Store, objects: Objects, stale: dict[str, str], kept: dict[str, Entry], read: Mapping[str, Sequence[Record]]
) -> dict[str, tuple[Entry, bool]]:
    """Each stale ref's entry, and whether its walk was whole."""
    fresh = {}
    for ref, head in stale.items():
        if (history := read.get(ref)) and history[-1].oid == head:
            fresh[ref] = _scan(ref, head, history)
        elif len(stale) <= _FEW and ref in kept and _only_grew(store.records, objects, ref, kept[ref], head):
            fresh[ref] = Entry(head, kept[ref].marks), True
    left = {ref: head for ref, head in stale.items() if ref not in fresh}
    for _, (ref, walked) in zip(
        track("Looking for tombstones", left), read_histories(store.records, left), strict=True
    ):
        fresh[ref] = (Entry(stale[ref]), False) if isinstance(walked, TooLarge) else _scan(ref, stale[ref], walked)
    return fresh


def _only_grew(records: Repository, objects: Objects, ref: str, kept: Entry, new: str) -> bool:
    """Whether records were only added, none a tombstone. One that was joined in could be named by an older one."""
    try:
        added = walk(objects, ref, new, ("", _FEW), [kept.head])
    except TooLarge:
        if records.ask("merge-base", "--is-ancestor", kept.head, new) is None:
            return False
        if (listed := records.ask("rev-list", new, f"^{kept.head}")) is None:
            return False
        with Objects(records) as many:
            many.preload(listed.split(), "--no-walk")
            added = [open_record(many, payload_name(ref), oid) for oid in listed.split()]
    if kept.marks and any(len(record.parents) != 1 for record in added):
        return False
    whole = all(record.form == "record" and not isinstance(record.fact, Tombstone) for record in added)
    return whole and any(kept.head in record.parents for record in added)


def _scan(ref: str, head: str, history: Sequence[Record]) -> tuple[Entry, bool]:
    marks = []
    for stone, named in tombstones.tombstones(ref, history):
        named = [record for record in named if record.form == "missing" or tombstones.named_objects(record)]
        verified([stone, *named] if named else [])
        marks.append(tombstones.mark(stone, named))
    explained = {target.oid for mark in marks for target in mark.targets}
    whole = all(record.form != "missing" or record.oid in explained for record in history)
    return Entry(head, tuple(marks)), whole


def _lacks_target(entry: Entry) -> bool:
    return any(target.lost for mark in entry.marks for target in mark.targets)
