"""Keeps the search index level with the refs. A ref is read again when it, its content or the authority changes."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from gitplus.git.reader import kinds
from gitplus.ledger import entries
from gitplus.ledger.derived import Derived
from gitplus.ledger.entries import Entries, Entry
from gitplus.ledger.store import Store
from gitplus.parallel import spread
from gitplus.records import ids
from gitplus.search import words
from gitplus.work.reading import Refs

if TYPE_CHECKING:
    from gitplus.search.harvest import Found
    from gitplus.search.terms import Term

    _Harvest = tuple[dict[Term, Found], set[str]]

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
_REFS_A_PROCESS = 300


def query(store: Store, work: Callable[[sqlite3.Connection], _T]) -> _T:
    """Run `work` on the tables of `_SCHEMA`, once they are up to date."""

    def refreshed(database: sqlite3.Connection) -> _T:
        current = Refs(store, *ids.RECORD_REFS)  # With the file open: a redaction that comes later takes it away.
        kept = Entries(database, current.membership)
        awaited = database.execute("SELECT ref, oid FROM awaited").fetchall()
        arrived = kinds(store.checkout, {oid for _, oid in awaited})
        kept.forget({ref for ref, oid in awaited if oid in arrived})
        keys = {ref: current.key(ref) for ref in current.heads}
        kept.refresh("Indexing", keys, lambda stale: spread(_read, current, stale, _REFS_A_PROCESS), _remember)
        database.execute("BEGIN")  # One state for all that `work` asks.
        return work(database)

    with Derived(store.state, "search", _SCHEMA, _PATIENCE) as derived:
        return derived.run(refreshed)


def _read(current: Refs, stale: Sequence[str]) -> "Iterator[Entry[_Harvest]]":
    from gitplus.search.harvest import Harvester, telling

    with Harvester(current.store) as harvester:
        for reading in current.read(stale, telling):
            yield Entry.of(reading.judged, reading.whole, harvester.harvest(reading))


def _remember(database: sqlite3.Connection, ref: str, harvest: "_Harvest") -> None:
    found, awaited = harvest
    database.executemany("INSERT INTO awaited VALUES (?, ?)", ((ref, oid) for oid in awaited))
    for (kind, field, text), seen in found.items():
        row = [ref, ids.name_of(ref), kind, field, seen.record, seen.first, seen.last]
        place = database.execute("INSERT INTO hits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        texts = [words.indexed(text), words.humps(text) if kind in _NAMES else ""]
        database.execute("INSERT INTO words (rowid, text, humps) VALUES (?, ?, ?)", [place, *texts])
