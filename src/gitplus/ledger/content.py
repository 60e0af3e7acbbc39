"""The shared content of a session or task: what its records name, hanging from `refs/hub/content/NAME`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

import msgspec

from gitplus.errors import StorageError
from gitplus.git import refs
from gitplus.git.files import locks
from gitplus.git.objects import identity
from gitplus.git.pack import BLOB, Pack
from gitplus.git.reader import Objects
from gitplus.git.shelf import Shelf
from gitplus.ledger import content_tree
from gitplus.ledger.content_tree import ContentTree, Entry
from gitplus.ledger.parcel import MAX_CONTENT_BYTES, TEXT, Parcel
from gitplus.ledger.removals import removed
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.document import Content
from gitplus.records.record import Record
from gitplus.trust.tombstones import Fate

_RACES = 10


class State(StrEnum):
    """Content that is not there is never damage."""

    PRESENT = "present"
    REDACTED = "redacted"
    EXPIRED = "expired"
    NOT_SHARED = "not-shared"


class Reading(NamedTuple):
    """`data` is there for a blob that is present. A tree that is present can be read by its id."""

    state: State
    data: bytes | None = None


class Contents:
    """Reads one session's or task's content. `fates`, from `trust.verdicts.fates`, are otherwise looked up.

    To read many with one process, lend each the same objects and give it its content ref's tip, as `lent`.
    """

    def __init__(
        self,
        store: Store,
        name: str,
        fates: Mapping[str, Fate] | None = None,
        lent: tuple[Objects, str | None] | None = None,
    ) -> None:
        self._store = store
        self._name = name
        self._fates = removed(store, name).records if fates is None else fates
        self._objects = lent[0] if lent else Objects(store.records, MAX_CONTENT_BYTES)
        self._lent = lent
        if lent:
            self._tree = ContentTree(*lent)
        self._folders: dict[str, dict[tuple[str, str], int]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._lent:
            self._objects.__exit__()

    def read(self, record: str, named: str) -> Reading:
        """The object `named` by a record. Both ids may be qualified."""
        record, oid = ids.bare(record), ids.bare(named)
        if fate := self._fates.get(record):
            return Reading(State(fate))
        if record[:2] not in self._folders:
            self._folders[record[:2]] = {(e.record, e.oid): e.kind for e in self._tree.entries([record[:2]])}
        kind = self._folders[record[:2]].get((record, oid))
        data = self._objects.get(oid, b"blob") if kind == BLOB else None
        return Reading(State.NOT_SHARED if kind is None or (kind == BLOB and data is None) else State.PRESENT, data)

    def unveil(self, records: Iterable[Record]) -> Iterator[tuple[Record, State]]:
        """The records with the text that `Parcel.veil` took out of their facts, where it is present."""
        for record in records:
            named = record.envelope and record.envelope.content and record.envelope.content.get(TEXT)
            state, data = self.read(record.oid, named) if named else Reading(State.PRESENT)
            if data and record.fact:
                names = {field.name: field.encode_name for field in msgspec.structs.fields(record.fact)}
                with suppress(msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
                    text = msgspec.json.decode(data, type=dict[str, object])
                    whole = msgspec.to_builtins(record.fact) | {names[name]: text[name] for name in text.keys() & names}
                    record = msgspec.structs.replace(record, fact=msgspec.convert(whole, type(record.fact)))
            yield record, state

    @cached_property
    def _tree(self) -> ContentTree:
        return ContentTree(self._objects, refs.read(self._store.records, ids.CONTENT_REFS + self._name))


def writing(store: Store, patience: float = 10) -> AbstractContextManager[bool]:
    """Held from a content commit's writing until its ref has moved, so that `gc` does not take it for an old one."""
    return locks([store.state / "content.lock"], patience)


def share(store: Store, name: str, named: Mapping[str, Content | None], parcel: Parcel) -> None:
    """Hang what the parcel holds of each record's content from the ref. `named` is keyed by the records' hex ids."""
    wanted = [(record, oid) for record, roles in named.items() for oid in (roles or {}).values() if oid in parcel.held]
    if any(oid in parcel.unsalted for _, oid in wanted):
        gone = removed(store)
        wanted = [
            (r, oid) for r, oid in wanted if oid not in parcel.unsalted or not (gone.forbids(oid) or r in gone.records)
        ]
    if wanted:
        added = {Entry(record, ids.bare(oid), parcel.held[oid]) for record, oid in wanted}
        _add(store, name, added, [part for oid in {oid for _, oid in wanted} for part in parcel.objects[oid]])


def _add(store: Store, name: str, added: set[Entry], parts: Sequence[tuple[int, bytes]]) -> None:
    records, ref = store.records, ids.CONTENT_REFS + name
    with writing(store), refs.turn(records, [ref]) as my_turn, Objects(records) as objects:
        for _ in range(_RACES):
            tree = ContentTree(objects, tip := refs.read(records, ref))
            pack = Pack(records.object_format, {})
            for kind, data in parts:
                pack.add(kind, data)
            entries = added | tree.entries(entry.record[:2] for entry in added)
            commit = content_tree.write_commit(
                pack, name, identity(store.checkout), content_tree.write_tree(pack, entries, tree.folders)
            )
            Shelf(records).install(pack)
            with suppress(refs.Moved):
                return refs.move(records, {ref: refs.Move(tip, commit)}, my_turn=my_turn)
    raise StorageError(f"Other writers keep moving {ref}", "Try again.")
