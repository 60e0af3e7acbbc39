"""The heads that checkpoints vouch for. They have a ref of their own, so a sync moves nothing that trust reads."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from gitplus.git import refs
from gitplus.ledger.derived import Derived, as_json
from gitplus.ledger.history import read_history
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.authority import Checkpoint
from gitplus.trust.membership import Membership
from gitplus.trust.verdict import Problem, Verdict
from gitplus.trust.verdicts import Judged, judge

MAX_HEADS = 1500
"""In one checkpoint record."""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS progress (head TEXT, authority TEXT);
CREATE TABLE IF NOT EXISTS heads (ref TEXT, head TEXT, PRIMARY KEY (ref, head)) WITHOUT ROWID
"""


def claims(judged: Judged) -> Iterator[tuple[str, str]]:
    """The refs and hex heads in checkpoints. A key that waits to be admitted may raise this alarm too."""
    for record, verdict in judged:
        if isinstance(record.fact, Checkpoint) and verdict in (Verdict.VERIFIED, Verdict.NOT_ADMITTED):
            yield from ((ref, ids.bare(head)) for ref, head in record.fact.heads.items())


def vouched(store: Store, membership: Membership | None, wanted: Collection[str] | None) -> dict[str, set[str]]:
    """The heads that the `wanted` refs, or all, must hold, from an index that reads each checkpoint once."""
    found: dict[str, set[str]] = defaultdict(set)
    head = refs.under(store.records, ids.CHECKPOINT_REF.rpartition("/")[0]).get(ids.CHECKPOINT_REF)
    if head is None or membership is None:
        return found

    def look_up(database: sqlite3.Connection) -> list[tuple[str, str]]:
        indexed, authority = database.execute("SELECT head, authority FROM progress").fetchone() or ("", "")
        if (indexed, authority) != (head, membership.rights):
            grew = (
                authority == membership.rights and store.records.ask("merge-base", "--is-ancestor", indexed, head) == ""
            )
            history = read_history(store.records, ids.CHECKPOINT_REF, head, [indexed] if grew else [])
            if not grew:
                database.execute("DELETE FROM heads")
            new = claims(judge(ids.CHECKPOINT_REF, history, membership))
            database.executemany("INSERT OR IGNORE INTO heads VALUES (?, ?)", new)
            database.execute("DELETE FROM progress")
            if all(record.form != "missing" for record in history):
                database.execute("INSERT INTO progress VALUES (?, ?)", [head, membership.rights])
        if wanted is None:
            return database.execute("SELECT ref, head FROM heads").fetchall()
        asked = "SELECT ref, head FROM heads WHERE ref IN (SELECT value FROM json_each(?))"
        return database.execute(asked, [as_json(wanted)]).fetchall()

    with Derived(store.state, "checkpoints", _SCHEMA) as derived:
        for ref, oid in derived.run(look_up):
            found[ref].add(oid)
    return found


def absences(ref: str, held: Collection[str], seen: Iterable[str], signed: Iterable[str]) -> list[Problem]:
    """The heads that `ref` should hold but does not: those `seen` in this clone, and those `signed` for."""
    kinds = dict.fromkeys(signed, Verdict.MISSING_LANE) | dict.fromkeys(seen, Verdict.REWOUND)
    gone = not held and ref.startswith(ids.RECORD_REFS)
    return [
        Problem(ids.qualify(oid), Verdict.MISSING_SESSION if gone else kind, ref=ref)
        for oid, kind in sorted(kinds.items())
        if oid not in held
    ]
