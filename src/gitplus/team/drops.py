"""Finds the records that were dropped after the first break in a ref's order, where `trust.order` cannot see.

An edit gives every later commit a new id. But all that was in such a commit is signed, except its author, so its old
id can be worked out again. A signed parent that is no record's old id is then gone. That is said only where another
record of the same signer and author proves, by its hash, that the working out is right.
"""

import re
from collections.abc import Collection, Sequence

from gitplus.git.objects import object_id, parse_commit
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.records import ids
from gitplus.records.record import Record
from gitplus.trust.order import signed_parents

_AUTHOR = re.compile(rb"^author (.*) (\d{1,12}) \S+$", re.MULTILINE)


def after_the_first(repository: Repository, history: Sequence[Record], known: Collection[str]) -> list[Record]:
    """The records that each follow a later drop. `known` are heads that the ref is known to have had."""
    signed = {record.oid: record for record in history if record.signers}
    places = {oid: signed_parents(record) for oid, record in signed.items()}
    moved = {oid: place for oid, place in places.items() if place not in (None, signed[oid].parents)}
    named = {*known, *(parent for place in places.values() for parent in place or ())}
    accounted, hands, proven = {record.oid for record in history}, {}, set()
    with Objects(repository) as objects:
        for oid in moved:
            author, old_ids = _as_written(repository, signed[oid], objects.get(oid, b"commit") or b"")
            hands[oid] = (signed[oid].signers, author)
            accounted |= old_ids
            if old_ids & named:
                proven.add(hands[oid])
    return [
        signed[oid]
        for oid, place in moved.items()
        if not accounted.issuperset(place or ()) and moved.keys() & (parents := signed[oid].parents)
        if all(parent in signed and (parent not in moved or hands[parent] in proven) for parent in parents)
    ]


def _as_written(repository: Repository, record: Record, commit: bytes) -> tuple[bytes, set[str]]:
    """The commit's author, and the ids that it may have had. A writer dates it just before it dates the payload."""
    if not (author := _AUTHOR.search(commit)) or not (envelope := record.envelope):
        return b"", set()
    issued = (ids.milliseconds_of(envelope.issued_at) or 0) // 1000
    links = "\nparent ".join([parse_commit(commit).tree, *(signed_parents(record) or ())]).encode()
    subject = f"{envelope.type} {envelope.id}".encode()
    stamps = (b"%b %d +0000" % (author[1], second) for second in (issued, issued - 1, int(author[2])))
    texts = (b"tree %b\nauthor %b\ncommitter %b\n\n%b\n" % (links, stamp, stamp, subject) for stamp in stamps)
    return author[1], {object_id(repository.object_format, b"commit", text) for text in texts}
