"""Keeps what is folded from each session or task until it could differ."""

import sqlite3
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec

from gitplus.ledger import entries
from gitplus.ledger.derived import Derived
from gitplus.ledger.entries import Entries, Entry
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.work.reading import Reading, Refs

_T = TypeVar("_T")
# The comment names the rules of the folds: change it with them, and every cache is rebuilt.
_SCHEMA = f"""-- rules 2
{entries.SCHEMA}
CREATE TABLE IF NOT EXISTS folds (ref TEXT PRIMARY KEY, value BLOB);
CREATE TRIGGER IF NOT EXISTS forgetting AFTER DELETE ON entries BEGIN DELETE FROM folds WHERE ref = old.name; END
"""


def folded(store: Store, prefix: str, kind: type[_T], fold: Callable[[Reading], _T]) -> dict[str, _T]:
    """What `fold` makes of each ref under `prefix`, by name. Only those that changed are read."""
    noun, decode = prefix.split("/")[2], msgspec.json.Decoder(kind).decode

    def refreshed(database: sqlite3.Connection) -> dict[str, _T]:
        current = Refs(store, prefix)  # With the file open: a redaction that comes later takes this file away.

        def read(stale: list[str]) -> Iterator[Entry[bytes]]:
            for reading in current.read(stale):
                yield Entry.of(reading.judged, reading.whole, msgspec.json.encode(fold(reading)))

        keys = {ref: current.key(ref) for ref in current.heads}
        Entries(database, current.membership).refresh(f"Reading {noun}s", keys, read, _remember)
        return {ids.name_of(ref): decode(value) for ref, value in database.execute("SELECT ref, value FROM folds")}

    with Derived(store.state, f"{noun}-folds", _SCHEMA) as derived:
        return derived.run(refreshed)


def _remember(database: sqlite3.Connection, ref: str, value: bytes) -> None:
    database.execute("INSERT INTO folds VALUES (?, ?)", [ref, value])
