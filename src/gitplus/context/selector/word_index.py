"""Which blobs hold which terms. It is keyed on blob ids, so any view can use it and no answer depends on its state.

Only committed blobs are indexed, and a term is kept as its checksum. Uncommitted ones are read at each call.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitplus import progress
from gitplus.context.selector import counting
from gitplus.context.selector.counting import ROUNDED_COUNTS
from gitplus.git.repository import Repository
from gitplus.ledger.derived import Derived

_BATCH_BYTES = 2**21
_SLACK = 3000
# Any change to how words are read, or become tokens, must change this text, which names the file.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS blobs (id INTEGER PRIMARY KEY, oid TEXT UNIQUE, length INTEGER);
CREATE TABLE IF NOT EXISTS widest (id INTEGER PRIMARY KEY, blobs INTEGER);
CREATE VIRTUAL TABLE IF NOT EXISTS words_1 USING fts5(tokens, content='', detail=none, columnsize=0, tokenize=ascii)
"""


class Occurrences(NamedTuple):
    """Each text blob has a number, and a length in terms. `holders` has a term's blobs by its rounded count in them."""

    numbers: dict[str, int]
    lengths: dict[int, int]
    holders: dict[str, dict[int, set[int]]]


def occurrences(
    repository: Repository,
    cache: Derived,
    terms: Sequence[str],
    committed: Collection[str],
    uncommitted: Collection[str],
) -> Occurrences:
    """Where `terms` occur in these blobs. Git reads `committed` fastest in the order of their paths."""
    found = cache.run(lambda database: _look_up(database, repository, terms, committed))
    present = ((oid, counts) for oid, counts in counting.counted(repository, uncommitted) if counts is not None)
    for number, (oid, counts) in enumerate(present):
        if counts and oid not in found.numbers:
            found.numbers[oid], found.lengths[-number] = -number, counts.total()
            for term in counts.keys() & found.holders.keys():
                found.holders[term][ROUNDED_COUNTS[counting.level(counts[term])]].add(-number)
    return found


def open_cache(checkout: Repository) -> Derived:
    """The index of a repository, in a folder of its own: nothing that a redaction erases is in it."""
    folder = checkout.git_dir / "gitplus" / "selector"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return Derived(folder, "words", _SCHEMA)


def _look_up(
    database: sqlite3.Connection,
    repository: Repository,
    terms: Sequence[str],
    wanted: Collection[str],
) -> Occurrences:
    tried: set[str] = set()
    while True:
        database.execute("BEGIN")  # Another process may empty the index, so all is read from one snapshot of it.
        rows = database.execute("SELECT oid, id, length FROM blobs").fetchall()
        lacking = set(wanted).difference((row[0] for row in rows), tried)
        if not lacking:
            break
        database.commit()
        [(widest,)] = database.execute("SELECT max(?, coalesce(max(blobs), 0)) FROM widest", [len(wanted)]).fetchall()
        database.execute("REPLACE INTO widest VALUES (1, ?)", [widest])
        database.commit()
        if len(rows) > 3 * widest + _SLACK:  # It is mostly old versions, which would slow every call.
            database.execute("DELETE FROM blobs")
            database.execute("INSERT INTO words_1 (words_1) VALUES ('delete-all')")
            database.commit()
        else:
            tried |= _index(database, repository, [oid for oid in wanted if oid in lacking])
    rows = [row for row in rows if row[2] and row[0] in wanted]
    lengths = {number: length for _, number, length in rows}

    def holders(token: str) -> set[int]:
        [found] = database.execute("SELECT json_group_array(rowid) FROM words_1 WHERE words_1 MATCH ?", [token])
        numbers: list[int] = json.loads(found[0])
        return lengths.keys() & numbers

    by_term = {term: {count: holders(counting.tokens({term: count})) for count in ROUNDED_COUNTS} for term in terms}
    return Occurrences({oid: number for oid, number, _ in rows}, lengths, by_term)


def _index(database: sqlite3.Connection, repository: Repository, oids: list[str]) -> set[str]:
    """Commits as it goes, so that an interrupted run is not lost. Returns the blobs that are not in the repository."""
    absent = set(oids)
    with progress.step("Indexing files", len(oids)) as reached:
        for batch in _batches(counting.rows(repository, oids)):
            with database:
                for oid, length, tokens in batch:
                    absent.remove(oid)
                    added = database.execute("INSERT OR IGNORE INTO blobs (oid, length) VALUES (?, ?)", [oid, length])
                    if added.rowcount:
                        database.execute("INSERT INTO words_1 (rowid, tokens) VALUES (?, ?)", [added.lastrowid, tokens])
            reached(len(oids) - len(absent))
    return absent


def _batches(rows: Iterable[counting.Row]) -> Iterator[list[counting.Row]]:
    """They are gathered before a write begins, so that another process seldom finds the index locked."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        if (size := size + len(row.oid) + len(row.tokens)) >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
