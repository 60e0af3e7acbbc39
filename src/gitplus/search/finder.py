"""Answers a search, newest first."""

import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from gitplus.errors import BadInput
from gitplus.ledger.derived import as_json
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.document import Document
from gitplus.search import index, words

KINDS = ("session", "task", "decision", "path", "tool", "model", "error", "content")
_LATEST = 253_402_300_799_000  # The end of the year 9999. A record's time is its signer's claim.
_SNIPPET = f"snippet(words, 0, '{words.OPEN}', '{words.CLOSE}', '…', 24)"


@dataclass(frozen=True)
class Query:
    """Every part that is given must hold. `names` are sessions or tasks.

    `tool`, `model` and `path` keep the sessions in which something of that kind has those words.
    """

    text: str = ""
    kinds: Collection[str] = ()
    names: Collection[str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    tool: str | None = None
    model: str | None = None
    path: str | None = None


class Hit(Document):
    """`matches` are half-open ranges of characters in `excerpt`. `at` is when the text was last recorded."""

    kind: str
    field: str
    record: str
    at: str
    excerpt: str
    matches: list[tuple[int, int]]
    session: str | None = None
    task: str | None = None


class Results(Document):
    """Its own JSON document. `total` counts the hits on all pages."""

    total: int
    results: list[Hit]


def search(store: Store, query: Query, limit: int = 20, offset: int = 0) -> Results:
    """One page of hits. Raises BadInput."""
    if unknown := set(query.kinds).difference(KINDS):
        raise BadInput(f"{min(unknown)[:40]!r} is no kind of result", f"Choose from {', '.join(KINDS)}.")
    match = words.expression(query.text)
    source = "words CROSS JOIN hits ON id = words.rowid" if match else "hits"
    conditions = {"words MATCH ?": match} if match else {}
    where = _conditions(query) | conditions
    chosen, values = f"FROM {source} WHERE {' AND '.join(where) or 1}", list(where.values())
    text = f"SELECT {_SNIPPET} FROM words WHERE words MATCH :match AND" if match else "SELECT text FROM words WHERE"

    def find(database: sqlite3.Connection) -> Results:
        [total] = database.execute(f"SELECT count(*) {chosen}", values).fetchone()
        page = f"SELECT id {chosen} ORDER BY last DESC, id DESC LIMIT ? OFFSET ?"
        hits = []
        for [place] in database.execute(page, [*values, min(limit, total), min(offset, total)]).fetchall():
            described = "SELECT ref, name, kind, field, record, last FROM hits WHERE id = ?"
            ref, name, kind, field, record, last = database.execute(described, [place]).fetchone()
            [marked] = database.execute(f"{text} rowid = :id", {"match": match, "id": place}).fetchone()
            session, task = (None, name) if ref.startswith(ids.TASK_REFS) else (name, None)
            at = ids.timestamp(min(max(last, 0), _LATEST))
            hits.append(Hit(kind, field, ids.qualify(record), at, *words.excerpt(marked), session, task))
        return Results(total, hits)

    return index.query(store, find)


def _conditions(query: Query) -> dict[str, object]:
    found: dict[str, object] = {}
    for column, allowed in (("kind", query.kinds or None), ("name", query.names)):
        if allowed is not None:
            found[f"{column} IN (SELECT value FROM json_each(?))"] = as_json(allowed)
    for condition, moment in (("last >= ?", query.since), ("first < ?", query.until)):
        if moment:
            found[condition] = int(moment.timestamp() * 1000)
    for kind, text in (("tool", query.tool), ("model", query.model), ("path", query.path)):
        if text and (match := words.expression(text)):
            having = f"SELECT name FROM words(?) AS w CROSS JOIN hits ON id = w.rowid WHERE kind = '{kind}'"
            found[f"name IN ({having})"] = match
    return found
