"""The tree of a content ref: `XX/RECORD-OBJECT`, where XX starts the record's id and the entry points at OBJECT.

An entry's name says all there is to it, so two trees merge by union, and content dies with its own record alone.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from gitplus.git.objects import parse_commit
from gitplus.git.pack import BLOB, COMMIT, TREE, Pack
from gitplus.git.reader import Objects
from gitplus.records import ids

SUBJECT = "Keep the erasable content of "
_MODES = {BLOB: b"100644", TREE: b"40000"}
_KINDS = {mode: kind for kind, mode in _MODES.items()}
_FOLDER = re.compile(r"[0-9a-f]{2}").fullmatch
_HEX = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}").fullmatch


class Entry(NamedTuple):
    """One object of one record, by hex ids."""

    record: str
    oid: str
    kind: int


class ContentTree:
    """The tree at one tip. What is not in the form above is ignored."""

    def __init__(self, objects: Objects, tip: str | None) -> None:
        self._objects = objects
        self._size = len(tip or "") // 2
        commit = objects.get(tip, b"commit") if tip else None
        listed = self._list(parse_commit(commit).tree) if commit else ()
        self.folders = {name: oid for name, oid, kind in listed if kind == TREE and _FOLDER(name)}

    def entries(self, folders: Iterable[str] | None = None) -> set[Entry]:
        """The entries in some folders, or in all."""
        found = set()
        for folder in self.folders.keys() & (self.folders if folders is None else set(folders)):
            for name, oid, kind in self._list(self.folders[folder]):
                record, _, named = name.partition("-")
                if kind and named == oid and record.startswith(folder) and _HEX(record):
                    found.add(Entry(record, oid, kind))
        return found

    def _list(self, tree: str) -> Iterable[tuple[str, str, int | None]]:
        data, start = self._objects.get(tree, b"tree") or b"", 0
        while (end := data.find(b"\0", start)) > 0:
            mode, _, name = data[start:end].partition(b" ")
            start = end + 1 + self._size
            yield name.decode("latin-1"), data[end + 1 : start].hex(), _KINDS.get(mode)


def write_tree(pack: Pack, entries: Collection[Entry], untouched: Mapping[str, str]) -> str:
    """Add the tree of `entries`, and of the `untouched` folders that none of them is in."""
    listings: dict[str, list[bytes]] = {}
    for record, oid, kind in sorted(entries):
        line = b"%b %b\0%b" % (_MODES[kind], f"{record}-{oid}".encode(), bytes.fromhex(oid))
        listings.setdefault(record[:2], []).append(line)
    folders = {folder: bytes.fromhex(oid) for folder, oid in untouched.items()}
    folders |= {folder: pack.add(TREE, b"".join(lines)) for folder, lines in listings.items()}
    root = pack.add(TREE, b"".join(b"40000 %b\0%b" % (folder.encode(), oid) for folder, oid in sorted(folders.items())))
    return root.hex()


def write_commit(pack: Pack, name: str, person: bytes, tree: str) -> str:
    """Add the parentless commit that a content ref points at."""
    moment = b"%b %d +0000" % (person, ids.now_ms() // 1000)
    head = b"tree %b\nauthor %b\ncommitter %b\n" % (tree.encode(), moment, moment)
    return pack.add(COMMIT, head + f"\n{SUBJECT}{name}\n".encode()).hex()
