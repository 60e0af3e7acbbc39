"""Keeps the search index level with the refs. A ref is read again when it, its content or the authority changes."""

import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from gitplus.git.reader import kinds
from gitplus.ledger import entries
from gitplus.ledger.derived import Derived
from gitplus.ledger.entries import Entries, Entry
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.search import words
from gitplus.work.reading import Refs

if TYPE_CHECKING:
    from gitplus.search.harvest import Found
    from gitplus.search.terms import Term

_T = TypeVar("_T")

# The comment names the rules of the harvest: change it with them, and every index is rebuilt.
_SCHEMA = f"""-- rules 1
{entries.SCHEMA}
CREATE TABLE IF NOT EXISTS awaited (ref TEXT, oid TEXT, PRIMARY KEY (ref, oid)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS hits (
    id INTEGER PRIMARY KEY, ref TEXT, name TEXT, kind TEXT, field TEXT, record TEXT, first INTEGER, last INTEGER);
CREATE INDEX IF NOT EXISTS hits_by_ref ON hits (ref);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, humps, tokenize = 'unicode61 remove_diacritics 2');
CREATE TRIGGER IF NOT EXISTS forgetting AFTER DELETE ON entries BEGIN
    DELETE FROM words WHERE rowid IN (SELECT id FROM hits WHERE ref = old.name);
    DELETE FROM hits WHERE ref = old.name;
    DELETE FROM awaited WHERE ref = old.name;
END
"""
_NAMES = ("path", "tool", "model", "error")
_PATIENCE = 3


def query(store: Store, work: Callable[[sqlite3.Connection], _T]) -> _T:
    """Run `work` on the tables of `_SCHEMA`, once they are up to date."""

    def refreshed(database: sqlite3.Connection) -> _T:
        current = Refs(store, *ids.RECORD_REFS)  # With the file open: a redaction that comes later takes it away.
        kept = Entries(database, current.membership)
        awaited = database.execute("SELECT ref, oid FROM awaited").fetchall()
        arrived = kinds(store.checkout, {oid for _, oid in awaited})
        kept.forget({ref for ref, oid in awaited if oid in arrived})
        kept.refresh("Indexing", {ref: current.key(ref) for ref in current.heads}, partial(_read, database, current))
        database.execute("BEGIN")  # One state for all that `work` asks.
        return work(database)

    with Derived(store.state, "search", _SCHEMA, _PATIENCE) as derived:
        return derived.run(refreshed)


def _read(database: sqlite3.Connection, current: Refs, stale: list[str]) -> Iterator[Entry]:
    from gitplus.search.harvest import Harvester, telling

    with Harvester(current.store) as harvester:
        for reading in current.read(stale, telling):
            write = partial(_remember, database, reading.ref, *harvester.harvest(reading))
            yield Entry(reading.judged, reading.whole, write)


def _remember(database: sqlite3.Connection, ref: str, found: "dict[Term, Found]", awaited: set[str]) -> None:
    database.executemany("INSERT INTO awaited VALUES (?, ?)", ((ref, oid) for oid in awaited))
    for (kind, field, text), seen in found.items():
        row = [ref, ids.name_of(ref), kind, field, seen.record, seen.first, seen.last]
        place = database.execute("INSERT INTO hits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        texts = [words.indexed(text), words.humps(text) if kind in _NAMES else ""]
        database.execute("INSERT INTO words (rowid, text, humps) VALUES (?, ?, ?)", [place, *texts])
